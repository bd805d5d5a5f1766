"""Values with more digits than a float holds, such as int64 nanoseconds, as exact sums of two floats."""

from .base import Array
from .choice import backend_of
from .dtypes import dtype_name, itemsize
from .transfer import is_tensor

_MANTISSA_BITS = {"float32": 24, "float64": 53}


def may_be_wide(dtype: str, precision: str) -> bool:
    if "int" in dtype:
        return 8 * itemsize(dtype) > _MANTISSA_BITS[precision]
    return itemsize(dtype) > 8


def lacks_arithmetic(rows: Array) -> bool:
    """PyTorch can cast its longer unsigned types, and do little else with them."""
    return is_tensor(rows) and str(rows.dtype).endswith(("uint16", "uint32", "uint64"))


def split_wide_values(rows: Array, precision: str) -> tuple[Array, Array | None]:
    """The rows unchanged and None if casting them is exact; else their nearest floats and the remainders."""
    dtype, bits = dtype_name(rows), _MANTISSA_BITS[precision]
    if not may_be_wide(dtype, precision):
        return rows, None
    backend = backend_of(rows)
    if "int" not in dtype:
        nearest = backend.cast(rows, precision)
        return nearest, backend.cast(rows - nearest, precision)
    if lacks_arithmetic(rows):
        signed = backend.cast(rows, "int64")  # Values from 2⁶³ wrap round, and are far too long for float32.
        if precision == "float32":
            return split_wide_values(signed, precision)
        high, low = (backend.cast(part & (2**32 - 1), precision) for part in (signed >> 32, signed))
        return _exact_sum(high * 2.0**32, low)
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
    return _exact_sum(backend.cast(rows ^ low_bits, precision), backend.cast(low_bits, precision))


def _exact_sum(high: Array, low: Array) -> tuple[Array, Array]:
    nearest = high + low
    return nearest, low - (nearest - high)
