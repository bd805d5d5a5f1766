"""Values with more digits than a float holds, such as int64 nanoseconds, as exact sums of two floats."""

from .base import Array
from .choice import backend_of
from .dtypes import dtype_name, itemsize

_MANTISSA_BITS = {"float32": 24, "float64": 53}


def may_be_wide(dtype: str, precision: str) -> bool:
    if "int" in dtype:
        return 8 * itemsize(dtype) > _MANTISSA_BITS[precision]
    return itemsize(dtype) > 8


def split_wide_values(rows: Array, precision: str) -> tuple[Array, Array | None]:
    """The rows unchanged and None if casting them is exact; else their nearest floats and the remainders."""
    dtype, bits = dtype_name(rows), _MANTISSA_BITS[precision]
    if not may_be_wide(dtype, precision):
        return rows, None
    backend = backend_of(rows)
    if "int" not in dtype:
        nearest = backend.cast(rows, precision)
        return nearest, backend.cast(rows - nearest, precision)
    if not backend.queued:
        largest = max(int(backend.xp.max(rows)), -int(backend.xp.min(rows)))
        if largest <= 2**bits:
            return rows, None
        if largest >= 2 ** (2 * bits):
            raise ValueError(
                f"The integer {largest} has too many digits for a backend without float64. "
                'Subtract each column\'s smallest value first, or use backend="numpy".'
            )
    low_bits = rows & (2 ** min(8 * itemsize(dtype) - bits, bits) - 1)
    high, low = backend.cast(rows ^ low_bits, precision), backend.cast(low_bits, precision)
    nearest = high + low
    return nearest, low - (nearest - high)
