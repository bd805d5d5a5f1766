"""SciPy and cuSPARSE trust a sparse matrix's indices, and crash or corrupt memory on one that is out of range."""

from copy import copy
from typing import Any, NoReturn

import numpy as np

from ..._backends import Array


def checked(matrix: Any) -> Any:
    """A SciPy or CuPy matrix that is safe to convert and multiply. It may share the original's memory."""
    if matrix.format in ("csr", "csc", "bsr"):
        matrix = copy(matrix)
        matrix.indices, matrix.indptr = _as_indices(matrix.indices), _as_indices(matrix.indptr)
        _check_compressed(matrix)
    elif matrix.format == "coo":
        for indices, size, axis in zip(
            (matrix.row, matrix.col), matrix.shape, ("row", "column"), strict=True
        ):
            _check_range(_as_indices(indices), size, axis)
    else:  # These keep no arrays of indices, so converting them does not follow one.
        matrix = matrix.tocsr()
        _check_compressed(matrix)
    return matrix


def _as_indices(values: Array) -> Array:
    """Loaders assign arrays of any type, which SciPy's constructors would have converted."""
    if values.dtype in (np.int32, np.int64):
        return values
    with np.errstate(invalid="ignore"):
        indices = values.astype(np.int64)
    if (indices != values).any():
        _refuse(f"it holds the index {values[(indices != values).argmax()]}")
    return indices


def _check_compressed(matrix: Any) -> None:
    sizes = np.floor_divide(matrix.shape, getattr(matrix, "blocksize", 1))
    (outer, inner), axis = (sizes[::-1], "row") if matrix.format == "csc" else (sizes, "column")
    check_starts(matrix.indptr, outer, min(len(matrix.indices), len(matrix.data)))
    _check_range(matrix.indices[: int(matrix.indptr[-1])], int(inner), axis)


def check_starts(starts: Array, count: int, stored: int) -> None:
    """Of `count` rows or columns, among this many stored values."""
    if starts.shape != (count + 1,):
        _refuse(f"its indptr has {starts.size} entries, where its shape calls for {count + 1}")
    if starts[0] != 0 or starts[-1] > stored or (starts[1:] < starts[:-1]).any():
        _refuse(f"its indptr does not rise from 0 to at most the {stored} values that it stores")


def _check_range(indices: Array, size: int, axis: str) -> None:
    # Read as unsigned, a negative index is a huge one, so one pass finds both.
    unsigned = indices.view(indices.dtype.str.replace("i", "u"))
    if indices.size and int(unsigned.max()) >= min(size, np.iinfo(indices.dtype).max + 1):
        index = indices[unsigned.argmax()]
        _refuse(f"it holds the {axis} index {index}, which is out of the range 0 to {size - 1}")


def _refuse(cause: str) -> NoReturn:
    raise ValueError(
        f"The sparse matrix X is malformed: {cause}. Build it again with the right shape, and with indices "
        "that count from 0."
    )
