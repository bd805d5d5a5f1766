"""The real CuPy over a simulated CUDA runtime, on x86-64 Linux with g++. It is not a GPU.

g++ compiles each kernel's own source, and NumPy and SciPy stand in for NVIDIA's libraries. That shows CuPy's
dispatch, casts, indexing, memory pool and device checks, what our kernels compute and touch, and how much is
moved, allocated and waited for. It cannot show speed, asynchrony, CUB, or the numerics of NVIDIA's libraries.
"""

import os
import sys

from .state import DEVICES, NAME, Fault, recording, settings

__all__ = ["DEVICES", "NAME", "Fault", "is_running", "recording", "settings", "start"]


def start():
    """Take the runtime's place for the rest of this process."""
    if is_running():
        return
    if "cupy" in sys.modules:
        raise RuntimeError("The simulator must start before CuPy is imported.")
    os.environ["CUPY_ACCELERATORS"] = ""  # CUB's code is in the wheel as machine code for real cards.

    from . import kernels, libraries, memory, runtime

    runtime.install()
    libraries.install()

    import cupy

    cupy.cuda.compiler._compile_module_with_cache = kernels.as_module
    cupy.cuda.set_allocator(memory.allocate_array)
    libraries.install_extensions(cupy)
    settings.running = True


def is_running():
    return settings.running
