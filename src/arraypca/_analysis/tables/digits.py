"""Integers too long for float64, in which an analysis computes."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np

from ..._sources.readers.sliced import LONGEST_EXACT
from .messages import quoted

# Values that span fewer of float64's steps than this lose over a millionth of their variance to its rounding.
_FEWEST_STEPS = 2**12


def is_coarse(least: Any, greatest: Any) -> Any:
    """Whether float64 has too few steps between these values to hold the integers there."""
    size = np.maximum(np.abs(least), np.abs(greatest))
    return (size >= LONGEST_EXACT) & (greatest - least < _FEWEST_STEPS * np.spacing(size))


def lost_digits_error(name: Hashable) -> ValueError:
    return ValueError(
        f"The values of column {quoted(name)} differ only in digits that float64 rounds. Subtract a typical value "
        "from them first, or leave the column out."
    )


def require_kept_digits(name: Hashable, given: Any, rounded: Any) -> None:
    """Rounded, they may even be equal, and so pass for a constant."""
    if (
        is_coarse(rounded.min(), rounded.max())
        and len({int(v) for v in given if isinstance(v, Integral)}) > 1
    ):
        raise lost_digits_error(name)
