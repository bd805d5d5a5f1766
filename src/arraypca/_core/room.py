"""How much memory there is, and how much of it to spend on rows that cannot be read again."""

import math
from typing import NamedTuple

from .._backends import Backend, itemsize
from .._costs import square_bytes
from .._errors import amount
from .discarded import SKETCH_ROWS

# Up to here everything fits, and asking how much memory is free would slow a small fit.
_COLUMNS_THAT_FIT = 1000
# `fit` copies wide rows only up to this size, which is that of the covariance of 4,096 columns.
_COPIED_BYTES = 2**27
# Where truncating is allowed, exactness is worth a factor of this size, or the matrix of this many columns.
_EXACT_BYTES, _EXACT_COLUMNS = 2**30, 8192
# The work of a truncation grows with the cube of the factor's height.
_TALLEST_FACTOR = 4096
# Directions are kept beyond those asked for, since one that is discarded early may turn out to be large.
_FEWEST_SPARE = 50
# For each value of the directions that a solver finds, with the rows that are made of them.
_DIRECTION_BYTES = 32


class Truncation(NamedTuple):
    """A factor of more than `tallest` rows is cut to its `kept` leading directions."""

    tallest: int
    kept: int


def free_bytes(n_columns: int, backend: Backend) -> float:
    return backend.precise.free_bytes() if n_columns > _COLUMNS_THAT_FIT else math.inf


def matrix_is_affordable(n_rows: int | None, n_columns: int, free: float, may_truncate: bool) -> bool:
    """For a batch of `n_rows`. One that is as large as the matrix shows that its size is no burden."""
    modest = not may_truncate or n_columns <= max(_EXACT_COLUMNS, n_rows or 0)
    return modest and square_bytes(n_columns) <= free


def copy_is_affordable(n_rows: int, n_columns: int, precision: str, backend: Backend) -> bool:
    """Of the rows of a fit, in case more follow."""
    size = n_rows * n_columns * itemsize(precision)
    return n_rows < n_columns and size <= _COPIED_BYTES and 4 * size <= free_bytes(n_columns, backend)


def truncation(count: int, n_columns: int, precision: str, free: float, batch_rows: int = 0) -> Truncation:
    """For `count` components. `free` includes what the factor holds now."""
    # A truncation holds the factor and its last batch twice, the directions, and three sketches.
    row_bytes, direction_bytes = n_columns * itemsize(precision), n_columns * _DIRECTION_BYTES
    spare = free - 2 * batch_rows * row_bytes - 3 * SKETCH_ROWS * n_columns * 8 - direction_bytes
    kept = max(count + 1, int(min(count + max(count, _FEWEST_SPARE), spare / 2 / direction_bytes)))
    wanted = max(min(_EXACT_BYTES // row_bytes, _TALLEST_FACTOR), 2 * kept)
    return Truncation(tallest=max(kept, int(min(wanted, spare / 4 / row_bytes))), kept=kept)


def require_room(held: int, further: int, free: float) -> None:
    """For a factor that is to grow by `further` bytes. Solving makes one more copy of it."""
    if held + 2 * further > free:
        raise MemoryError(
            f"Keeping these rows exactly needs about {amount(held + 2 * further)} more, and "
            f"{amount(free)} is free. Pass data that can be read again, such as a memory map, to fit; or "
            "give smaller batches to IncrementalPCA, which keeps only the leading directions."
        )
