"""From CUDA source to a launch. Where a real module holds machine code, a simulated one holds the source."""

import ctypes
import math
import re

from . import building, memory
from .state import Fault, current, record, settings

_ONE_THREAD, _THREAD_AFTER_THREAD, _BARRIER_TO_BARRIER = range(3)
_MOST_THREADS, _MOST_BLOCKS = 1024, (2**31 - 1, 65_535, 65_535)
# These two are written in a card's own instructions.
_UNUSABLE_HEADERS = re.compile(r"#include .cupy/(atomics|hip_workaround)\.cuh.")

_modules, _functions = [None], [None]  # No handle is 0.


def as_module(source, options=(), *_more, name_expressions=None, **_):
    """In the place of CuPy's call to NVRTC."""
    import cupy

    definitions = [f"#define {option[2:].replace('=', ' ', 1)}" for option in options if option[:2] == "-D"]
    source = re.sub(
        r"extern (__shared__ .*)\[\];", r"\1[4096];", source
    )  # Its size is set at launch on a card.
    module = cupy.cuda.function.Module()
    module.load("\n".join([*definitions, _UNUSABLE_HEADERS.sub("", source)]).encode())
    module._set_mapping({name: name for name in name_expressions or ()})
    return module


def load_module(image):
    _modules.append(image.decode())
    return len(_modules) - 1


def find_function(module, name):
    _functions.append((_modules[module], name))
    return len(_functions) - 1


def launch(function, *arguments):
    (source, name), grid, block, values = _functions[function], arguments[:3], arguments[3:6], arguments[8]
    if not 0 < math.prod(block) <= _MOST_THREADS or not all(map(_is_within, grid, _MOST_BLOCKS)):
        raise Fault(f"{name} cannot be launched as {grid} blocks of {block} threads.")
    if not settings.arithmetic:
        return
    native, cupys_own = building.native(), "cupy/carray.cuh" in source
    if not cupys_own:
        record().launches.append((name, arguments[7]))
    watched = record().counts_bytes or not cupys_own
    compiled = building.kernel(source, name, watched)
    sizes = (ctypes.c_uint * 6)(*grid, *block)
    # CuPy has float32 subnormals flushed to 0. This processor can only flush those of both types at once.
    flushes = "float32" in name or bool(re.search(r"#define \w+ float\n", source))
    native.start_watching(current.device)
    native.launch(compiled, values, sizes, _schedule(source), settings.backwards, flushes)
    if watched:
        record().bytes_moved += native.take_bytes_moved()
    if address := native.first_fault():
        memory.check(address, 1, current.device)
        raise Fault(f"An access of {name} at {address:#x} is out of bounds.")


def _is_within(size, limit):
    return 0 < size <= limit


def _schedule(source):
    if "__sync" in source or "__shfl" in source:
        return _BARRIER_TO_BARRIER
    # An elementwise kernel strides over its whole array, with however few threads.
    return _ONE_THREAD if "CUPY_FOR" in source and "Idx" not in source else _THREAD_AFTER_THREAD
