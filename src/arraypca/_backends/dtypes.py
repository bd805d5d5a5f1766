"""Data types by name, the one description that all libraries share."""

import re
from functools import cache
from typing import Any

import numpy as np

EPSILON = {name: float(np.finfo(name).eps) for name in ("float32", "float64")}
TINY = {name: float(np.finfo(name).tiny) for name in EPSILON}
HUGE = {name: float(np.finfo(name).max) for name in EPSILON}


def dtype_name(array: Any) -> str:
    kind: Any = type(array.dtype)
    return _name(kind, array.dtype)


@cache
def _name(kind: type, dtype: Any) -> str:
    # `kind` keeps the cache from comparing the types of different libraries, which some warn about.
    return getattr(dtype, "name", None) or str(dtype).rpartition(".")[2]


def is_complex(array: Any) -> bool:
    """It needs no cache, which PyTorch's compiler would warn of."""
    dtype = array.dtype
    return (
        dtype.kind == "c" if isinstance(dtype, np.dtype) else "complex" in str(dtype)
    )  # NumPy's str is slow.


def wider_dtype(first: str, second: str) -> str:
    return max(first, second, key=itemsize)


@cache
def itemsize(name: str) -> int:
    bits = re.search(r"\d+", name)
    return max(1, int(bits[0]) // 8) if bits else 1
