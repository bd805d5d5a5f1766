"""The smallest variation that a type tells from its own rounding, as a share of the values' size.

A table has one resolution, a float; or if its columns differ in type, a vector of them.
"""

from .base import Array
from .dtypes import EPSILON
from .transfer import namespace

# Half types only store, which rounds by half a unit. The others also hold sums, such as a total of percentages,
# and float64 ones that were written with 15 digits.
_RESOLUTIONS = {
    "bfloat16": 2.0**-8,
    "float16": 2.0**-11,
    "float32": 1.25 * EPSILON["float32"],
    "float64": 4 * EPSILON["float64"],
}
_RESOLUTIONS |= {f"complex{2 * bits}": _RESOLUTIONS[f"float{bits}"] for bits in (16, 32, 64)}
# Below this, float16 has a fixed spacing. The like in other types is too small for a variance anyway.
_SMALLEST_NORMAL_HALF = 2.0**-14


def resolution_of(dtype: str) -> float:
    """0 for integers, and for the floats that are longer than float64, whose digits are all kept."""
    return _RESOLUTIONS.get(dtype, 0.0)


def resolution_of_columns(resolution: Array, columns: Array) -> Array:
    return resolution if isinstance(resolution, float) else resolution[columns]


def coarser(first: Array, second: Array) -> Array:
    if isinstance(first, float) and isinstance(second, float):
        return max(first, second)
    first, second = first + 0 * second, second + 0 * first
    return namespace(first).maximum(first, second)


def rounding_of(resolution: Array, means: Array, deviations: Array) -> Array:
    """The deviation that rounding alone can give to each column."""
    xp, half = namespace(means), _RESOLUTIONS["float16"]
    sizes = xp.hypot(means, deviations)
    if not isinstance(resolution, float):
        return resolution * xp.where(resolution == half, sizes + _SMALLEST_NORMAL_HALF, sizes)
    return resolution * (sizes + _SMALLEST_NORMAL_HALF if resolution == half else sizes)
