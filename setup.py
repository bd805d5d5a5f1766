"""The C++ kernels. All other settings are in pyproject.toml."""

import os
import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NATIVE = "src/arraypca/_kernels/native"
# Contraction only lets a product and a sum round once. Nothing is reordered, as fast-math would.
OPTIONS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=fast", "-fvisibility=hidden"]
# Free-threaded Python 3.14 has no stable ABI, so each such version gets a build of its own.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
WINDOWS_TARGET = {
    "win-amd64": "x86_64-windows-gnu",
    "win-arm64": "aarch64-windows-gnu",
    "win32": "x86-windows-gnu",
}.get(sysconfig.get_platform())


class BuildForWindows(build_ext):
    """MSVC has neither GCC's vector types nor its choice of instructions by function, so Zig's Clang compiles.

    pip fetches it, so users need no compiler of their own. It also runs on Linux, as .ci/windows does it.
    """

    def get_ext_filename(self, fullname):
        if STABLE_ABI:
            return os.path.join(*fullname.split(".")) + ".pyd"
        return super().get_ext_filename(fullname)

    def build_extension(self, ext):
        path = self.get_ext_fullpath(ext.name)
        os.makedirs(self.build_temp, exist_ok=True)
        built = os.path.join(self.build_temp, os.path.basename(path))  # An import library appears beside it.
        self.spawn(
            [
                *(sys.executable, "-m", "ziglang", "c++", "-target", WINDOWS_TARGET, "-shared", "-s"),
                *ext.extra_compile_args,
                *(f"-D{name}={value}" for name, value in ext.define_macros),
                *(f"-I{folder}" for folder in self.include_dirs),
                *ext.sources,
                *(f"-L{folder}" for folder in self.library_dirs if os.path.isdir(folder)),
                "-lpython3" if STABLE_ABI else f"-lpython3{sys.version_info.minor}t",
                *("-o", built),
            ]
        )
        self.mkpath(os.path.dirname(path))
        self.copy_file(built, path)


setup(
    ext_modules=[
        Extension(
            "arraypca._kernels._compiled",
            sorted(glob(f"{NATIVE}/*.cpp")),
            depends=sorted(glob(f"{NATIVE}/*.hpp")),
            extra_compile_args=OPTIONS,
            # Windows' two kinds of Python share their headers, which must be told the kind.
            define_macros=[("Py_LIMITED_API", "0x030B0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1")],
            py_limited_api=STABLE_ABI,
            # Without a working compiler the package still installs, and says so when it runs. A release must not.
            optional="CIBUILDWHEEL" not in os.environ,
        )
    ],
    cmdclass={"build_ext": BuildForWindows} if WINDOWS_TARGET else {},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
