"""C++ into shared libraries, which are kept between runs."""

import ctypes
import fcntl
import hashlib
import importlib.util
import subprocess
import sysconfig
from functools import cache
from pathlib import Path

from .state import Fault

HERE = Path(__file__).parent
_CUPY = Path(importlib.util.find_spec("cupy").origin).parent
_COMMON = ["-std=c++17", "-fPIC", "-fno-strict-aliasing"]
# Each library keeps its own copy of what several define under one name, such as a type or shared memory.
_KERNEL = [*_COMMON, "-w", "-fpermissive", "-fno-gnu-unique", "-fvisibility=hidden"]
_KERNEL += [f"-I{HERE / 'include'}", f"-I{_CUPY / '_core' / 'include'}"]
_WATCHED = ["-O2", "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"]


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _folder():
    sources = [path.read_bytes() for path in sorted([*HERE.rglob("*.h"), *HERE.rglob("*.cpp")])]
    version = _digest(sources, (_CUPY / "_version.py").read_bytes(), Path(__file__).read_bytes())
    folder = HERE.parents[1] / "build" / "cuda-simulator" / version
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _compile(*arguments, source=None):
    result = subprocess.run(["g++", *map(str, arguments)], input=source, capture_output=True, text=True)
    if result.returncode:
        raise Fault(f"The simulator cannot compile this:\n{result.stderr[:3000]}")


def _built(name, build):
    """Test processes share the folder, so one builds while the others wait."""
    path = _folder() / name
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = path.with_name(f"draft-{name}")
            build(draft)
            draft.rename(path)
    return path


@cache
def native():
    """Its functions keep the interpreter's lock, so only one kernel runs at a time."""
    options = [*_COMMON, "-O2", "-shared", "-Wall", "-Werror", "-isystem", sysconfig.get_path("include")]
    path = _built("native.so", lambda path: _compile(*options, *HERE.glob("native/*.cpp"), "-o", path))
    library = ctypes.PyDLL(path, ctypes.RTLD_GLOBAL)
    word, flag = ctypes.c_uint64, ctypes.c_bool
    for name, result, parameters in [
        ("launch", None, [ctypes.c_void_p] * 3 + [ctypes.c_int, flag, flag]),
        ("set_device_memory", None, [word, word]),
        ("add_allocation", None, [word, word, word, ctypes.c_int]),
        ("device_of", ctypes.c_int, [word, word]),
        ("first_fault", word, []),
        ("take_bytes_moved", word, []),
        ("entry_point", ctypes.c_void_p, [ctypes.py_object, ctypes.c_long, flag]),
    ]:
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


@cache
def kernel(source, name, watched):
    """The address of a `Kernel`, as include/threads.h has it."""
    options = [*_KERNEL, *(_WATCHED if watched else ["-O1"])]
    header = _built(
        f"language-{_digest(options)}.gch",
        lambda path: _compile(*options, "-x", "c++-header", HERE / "include" / "cuda_language.h", "-o", path),
    )
    source += f"""
        static void enter(void** arguments) {{ call_with({name}, arguments); }}
        __attribute__((visibility("default"))) Kernel compiled_kernel = {{enter, __start_shared, __stop_shared}};
    """

    def build(path):
        code = path.with_suffix(".o")
        _compile(*options, "-include", header.with_suffix(""), "-c", "-xc++", "-", "-o", code, source=source)
        _compile("-shared", code, "-o", path)  # A step of its own, or g++ would link the real sanitizer.
        code.unlink()

    library = ctypes.CDLL(_built(f"{_digest(source, options)}.so", build))
    return ctypes.addressof(ctypes.c_char.in_dll(library, "compiled_kernel"))
