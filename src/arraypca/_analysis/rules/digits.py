"""How finely a number is written, which is how much it means when it equals another."""

import numpy as np
from numpy.typing import NDArray

from ..tables.table import Floats

_POWERS = 10.0 ** np.arange(-12, 13)
# What float32 keeps.
_RELATIVE = 2e-7


def last_place(values: Floats) -> Floats:
    """The unit of the last digit that is not 0: 0.01 for 4.03, and 100 for 1,200."""
    sizes = np.abs(values)[..., None]
    with np.errstate(all="ignore"):
        units = sizes / _POWERS
        fits = (np.abs(units - np.round(units)) <= _RELATIVE * units) & (units >= 0.5)
    return np.asarray(np.maximum(np.where(fits, _POWERS, 0).max(axis=-1), _RELATIVE * sizes[..., 0]))


def are_rounded(values: Floats, errors: Floats) -> NDArray[np.bool_]:
    """Whether each value is so round that rounding explains its error."""
    units = values / 10 ** np.ceil(np.log10(errors / 0.51))
    return np.asarray(~(np.abs(units - np.round(units)) > _RELATIVE * np.abs(units)))


def spelled(value: float) -> int | float:
    """With the digits that were typed, if the value was stored as float32."""
    if value.is_integer() and abs(value) < 2**53:
        return int(value)
    with np.errstate(over="ignore"):
        return float(str(np.float32(value))) if float(np.float32(value)) == value else value
