"""Whether the C++ extension is in use, and with which instruction set."""

import math
import os
import sys
from functools import cache
from importlib import import_module
from typing import Any

from .._backends.base import Array
from .._errors import warn

_AVX2_BYTES = 32
# On Windows, pip fetches a compiler itself.
_COMPILER_STEP = {"win32": "", "darwin": "run xcode-select --install, and then "}
_ANY_COMPILER_STEP = "install GCC or Clang with C++, and Python's headers; then "

_compiled: Any
try:
    _compiled = import_module("._compiled", __package__)
except ImportError as error:
    _compiled, _absence = None, str(error)

#: Those that this processor can run, fastest first.
INSTRUCTION_SETS: list[str] = [] if _compiled is None else _compiled.instruction_sets().split()


def portable_is_forced() -> bool:
    setting = os.environ.get("ARRAYPCA_KERNELS")
    if setting and setting != "portable":
        raise ValueError(f"ARRAYPCA_KERNELS={setting!r} is not valid. Set it to 'portable', or unset it.")
    return bool(setting)


def instruction_set() -> str | None:
    """The one that the compiled kernels run on, or None if only the portable kernels run."""
    if portable_is_forced():
        return None
    if not INSTRUCTION_SETS:
        _warn_once_of_absence()
        return None
    return INSTRUCTION_SETS[0]


@cache
def _warn_once_of_absence() -> None:
    """pip hides the output of a build that succeeds, so this is where users learn of it."""
    warn(
        f"arraypca's CPU kernels are {status()}. Results are as accurate, but fits can take several times as "
        "long. To accept that without this warning, set ARRAYPCA_KERNELS=portable."
    )


def status() -> str:
    """Which kernels NumPy data runs on; if not the compiled ones, then why, and the remedy."""
    if not INSTRUCTION_SETS:
        return (
            f"portable, because the compiled ones are not installed ({_absence}). To get them, "
            f"{_COMPILER_STEP.get(sys.platform, _ANY_COMPILER_STEP)}install arraypca again with pip's "
            "--force-reinstall --no-deps --no-cache-dir -v, which shows the compiler's messages"
        )
    if portable_is_forced():
        return "portable, because ARRAYPCA_KERNELS=portable is set"
    return f"compiled ({INSTRUCTION_SETS[0]})"


def take_scratch_peak() -> int:
    """The most bytes that the kernels have held since the last call. tracemalloc does not see them."""
    return 0 if _compiled is None else int(_compiled.take_scratch_peak())


def run(kernel: str, *arrays: Array | None, row_bytes: float = math.inf) -> None:
    """native/entries.hpp says what each kernel takes. `row_bytes` is the length of a row of its result."""
    # A row that fits one of AVX2's vectors would leave half of AVX-512's empty, at twice the cost.
    narrow = row_bytes <= _AVX2_BYTES and INSTRUCTION_SETS[:2] == ["avx512", "avx2"]
    _compiled.run(INSTRUCTION_SETS[1 if narrow else 0], kernel, *arrays)
