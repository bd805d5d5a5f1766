"""Integers too long for float64, for whatever takes a table as one array of floats."""

from collections.abc import Hashable
from functools import reduce
from numbers import Integral
from operator import getitem
from typing import Any

import numpy as np

from .._backends import Array
from .containers import is_arrow, is_frame

LONGEST_EXACT = 2**53
# Values that span fewer of float64's steps than this lose over a millionth of their variance to its rounding.
_FEWEST_STEPS = 2**12


def may_have_rounded(values: Array) -> bool:
    """Whether NumPy may have dropped digits of integers, as it made this array of a table that also has floats."""
    return bool(
        values.dtype == np.float64
        and values.ndim > 1
        and values.size
        and np.abs(values).max() >= LONGEST_EXACT
    )


def is_coarse(least: Any, greatest: Any) -> Any:
    """Whether float64 has too few steps between these values to hold the integers there."""
    size = np.maximum(np.abs(least), np.abs(greatest))
    # A column without values has infinite bounds, whose spacing is an invalid operation on Windows.
    step = np.spacing(np.where(np.isfinite(size), size, 0))
    return (size >= LONGEST_EXACT) & (greatest - least < _FEWEST_STEPS * step)


def require_kept_digits(rows: Any, values: Array) -> None:
    """Of nested lists, or the columns of a frame. Rounded, they may even be equal, and so pass for a constant."""
    if not may_have_rounded(values):
        return
    for *item, column in np.argwhere(is_coarse(values.min(axis=-2), values.max(axis=-2))).tolist():
        cells = _column_of(reduce(getitem, item, rows), column)
        if len({int(cell) for cell in cells if isinstance(cell, Integral)}) > 1:
            raise lost_digits_error(column)


def _column_of(rows: Any, column: int) -> Any:
    if is_frame(rows):
        return np.asarray(
            rows.iloc[:, column]
            if hasattr(rows, "iloc")
            else rows.column(column)
            if is_arrow(rows)
            else rows.to_series(column)
        )
    return [row[column] for row in rows]


def lost_digits_error(name: Hashable) -> ValueError:
    return ValueError(
        f"The values of column {name!r} differ only in digits that float64 rounds. Subtract a typical value from "
        "them first, or leave the column out."
    )
