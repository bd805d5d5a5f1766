"""Whether the C++ extension is in use, and with which instruction set."""

import math
import os
from importlib import import_module
from typing import Any

from .._backends.base import Array

_AVX2_BYTES = 32

_native: Any
try:
    _native = import_module("._native", __package__)
except ImportError as error:
    _native, _absence = None, str(error)

#: Those that this processor can run, fastest first.
INSTRUCTION_SETS: list[str] = [] if _native is None else _native.instruction_sets().split()


def portable_is_forced() -> bool:
    setting = os.environ.get("ARRAYPCA_KERNELS")
    if setting and setting != "portable":
        raise ValueError(f"ARRAYPCA_KERNELS={setting!r} is not valid. Set it to 'portable', or unset it.")
    return bool(setting)


def instruction_set() -> str | None:
    """The one that the compiled kernels run on, or None if only the portable kernels run."""
    return None if portable_is_forced() or not INSTRUCTION_SETS else INSTRUCTION_SETS[0]


def status() -> str:
    """Which kernels NumPy data runs on; if not the compiled ones, then why, and the remedy."""
    if name := instruction_set():
        return f"compiled ({name})"
    if INSTRUCTION_SETS:
        return "portable, because ARRAYPCA_KERNELS=portable is set"
    return (
        f"portable, because the compiled ones are not installed ({_absence}). For more speed, install GCC or "
        "Clang with C++, and Python's headers; then install arraypca again, with pip's --no-cache-dir"
    )


def run(kernel: str, *arrays: Array | None, row_bytes: float = math.inf) -> None:
    """native/entries.hpp says what each kernel takes. `row_bytes` is the length of a row of its result."""
    # A row that fits one of AVX2's vectors would leave half of AVX-512's empty, at twice the cost.
    narrow = row_bytes <= _AVX2_BYTES and INSTRUCTION_SETS[:2] == ["avx512", "avx2"]
    _native.run(INSTRUCTION_SETS[1 if narrow else 0], kernel, *arrays)
