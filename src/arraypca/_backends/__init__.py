"""What each array library does its own way: probing, transfers, threads and faster native calls."""

from .base import Array, Backend
from .choice import available_backends, backend_of, backend_status, gpu_is_started, is_array, resolve
from .device_csr import DeviceCsr
from .dtypes import EPSILON, HUGE, TINY, dtype_name, itemsize, wider_dtype
from .host import HOST
from .threads import spans
from .tracing import (
    beside,
    broadcasting,
    carries_gradient,
    device_of,
    full_precision,
    has_float64,
    is_traced,
    require_untraced,
    rounds_products,
    stacked_eigh,
    uncompiled,
    untraced,
)
from .transfer import arrays_in, as_numpy, move, move_all, namespace, with_mask
from .wide_values import lacks_arithmetic, may_be_wide, split_wide_values

__all__ = [
    "EPSILON",
    "HOST",
    "HUGE",
    "TINY",
    "Array",
    "Backend",
    "DeviceCsr",
    "arrays_in",
    "as_numpy",
    "available_backends",
    "backend_of",
    "backend_status",
    "beside",
    "broadcasting",
    "carries_gradient",
    "device_of",
    "dtype_name",
    "full_precision",
    "gpu_is_started",
    "has_float64",
    "is_array",
    "is_traced",
    "itemsize",
    "lacks_arithmetic",
    "may_be_wide",
    "move",
    "move_all",
    "namespace",
    "require_untraced",
    "resolve",
    "rounds_products",
    "spans",
    "split_wide_values",
    "stacked_eigh",
    "uncompiled",
    "untraced",
    "wider_dtype",
    "with_mask",
]
