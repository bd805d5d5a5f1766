"""The C++ kernels. All other settings are in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

NATIVE = "src/arraypca/_kernels/native"

setup(
    ext_modules=[
        Extension(
            "arraypca._kernels._native",
            sorted(glob(f"{NATIVE}/*.cpp")),
            depends=sorted(glob(f"{NATIVE}/*.hpp")),
            # Contraction only lets a product and a sum round once. Nothing is reordered, as fast-math would.
            extra_compile_args=["-std=c++17", "-O3", "-g0", "-ffp-contract=fast", "-fvisibility=hidden"],
            # Without a working compiler the package still installs, and runs its portable kernels.
            optional=True,
        )
    ]
)
