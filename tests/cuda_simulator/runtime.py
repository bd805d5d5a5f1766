"""CUDA's runtime and driver, as CuPy's compiled modules call them. Everything is done at once, in order."""

import atexit
import ctypes
import itertools

from . import kernels, memory
from .building import native
from .state import DEVICES, NAME, current, record

_VERSION = 12090
# By cudaDeviceAttr: an H100's most threads in a block, warp size, multiprocessors and compute capability.
_ATTRIBUTES = {1: 1024, 10: 32, 16: 132, 75: 9, 76: 0}
_DEVICE_TO_HOST, _INVALID_DEVICE = 2, 101

new_handle = map(int, itertools.count(1000)).__next__


def _create(*_):
    return new_handle()


def _ignore(*_):
    return None


def _wait(*_):
    record().waits += 1


def _set_device(device):
    if not 0 <= device < DEVICES:
        from cupy_backends.cuda.api.runtime import CUDARuntimeError

        raise CUDARuntimeError(_INVALID_DEVICE)
    current.device = device


def _copy_and_wait(target, origin, size, _kind):
    memory.copy(target, origin, size)
    _wait()


def _copy_in_stream(target, origin, size, kind, _stream):
    memory.copy(target, origin, size)
    if kind == _DEVICE_TO_HOST and not memory.is_pinned(target):
        _wait()


def _copy_between_devices(target, _target_device, origin, _origin_device, size, _stream=0):
    memory.copy(target, origin, size)


def _attributes_of(address):
    from cupy_backends.cuda.api.runtime import PointerAttributes

    return PointerAttributes(current.device, address, address, int(memory.is_pinned(address)))


_RUNTIME = {
    "_ensure_context": _ignore,
    "driverGetVersion": lambda: _VERSION,
    "runtimeGetVersion": lambda: _VERSION,
    "getDeviceCount": lambda: DEVICES,
    "getDevice": lambda: current.device,
    "setDevice": _set_device,
    "getDeviceProperties": lambda _: {"name": NAME.encode(), "warpSize": 32, "major": 9, "minor": 0},
    "deviceGetAttribute": lambda attribute, _: _ATTRIBUTES.get(attribute, 0),
    # As on consumer cards, which makes CuPy refuse an array that is not on the current device.
    "deviceCanAccessPeer": lambda *_: False,
    "malloc": memory.reserve,
    "free": memory.release,
    "memGetInfo": memory.free_and_total,
    "hostAlloc": memory.pin,
    "freeHost": memory.unpin,
    "pointerGetMemoryType": memory.is_pinned,
    "pointerGetAttributes": _attributes_of,  # Older releases ask this instead.
    "memcpy": _copy_and_wait,
    "memcpyAsync": _copy_in_stream,
    **dict.fromkeys(["memcpyPeer", "memcpyPeerAsync"], _copy_between_devices),
    **dict.fromkeys(["memset", "memsetAsync"], memory.fill),
    **dict.fromkeys(["deviceSynchronize", "streamSynchronize", "eventSynchronize"], _wait),
    **dict.fromkeys(["streamCreate", "streamCreateWithFlags", "streamCreateWithPriority"], _create),
    **dict.fromkeys(["eventCreate", "eventCreateWithFlags"], _create),
    **dict.fromkeys(["streamDestroy", "streamWaitEvent", "eventDestroy", "eventRecord"], _ignore),
    **dict.fromkeys(["streamQuery", "streamIsCapturing", "streamGetFlags", "eventQuery"], lambda _: 0),
}
_DRIVER = {
    "ctxGetCurrent": lambda: 1,
    "moduleLoadData": kernels.load_module,
    "moduleGetFunction": kernels.find_function,
    "moduleUnload": _ignore,
    "funcGetAttribute": lambda *_: 1024,
    "launchKernel": kernels.launch,
}


def install():
    """Cython modules find each other's functions in a table, which they read when they are imported."""
    from cupy_backends.cuda.api import driver, runtime

    for module, functions in ((runtime, _RUNTIME), (driver, _DRIVER)):
        for name, function in functions.items():
            setattr(module, name, function)
            if capsule := module.__pyx_capi__.get(name):  # Older releases have fewer.
                _set_pointer(capsule, _entry_point(function, _signature(capsule).decode()))
    atexit.register(native().stop_calling_python)


_signature = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)
# From a 64-bit word, whose upper half is rubbish if the type is shorter.
_CONVERSIONS = {
    "PyObject *": lambda word: ctypes.cast(word, ctypes.py_object).value,
    "int": lambda word: ctypes.c_int(word).value,
    "unsigned int": lambda word: ctypes.c_uint(word).value,
}


def _entry_point(function, signature):
    result, _, parameters = (part.strip() for part in signature.removesuffix(")").partition("("))
    kinds = [kind for kind in parameters.split(", ") if kind != "void" and "__pyx_" not in kind]
    conversions = [_CONVERSIONS.get(kind, int) for kind in kinds]

    def handler(*words):
        return function(*(convert(word) for convert, word in zip(conversions, words, strict=False)))

    return native().entry_point(handler, -1 if result == "int" else 0, result.endswith("*"))
