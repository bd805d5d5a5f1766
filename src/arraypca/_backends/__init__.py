"""What each array library does its own way: probing, transfers, threads and faster native calls."""

from .base import Array, Backend
from .choice import available_backends, backend_of, backend_status, gpu_is_started, is_array, resolve
from .device_csr import DeviceCsr
from .dtypes import EPSILON, HUGE, TINY, dtype_name, itemsize
from .host import HOST
from .threads import spans
from .tracing import (
    beside,
    carries_gradient,
    device_of,
    full_precision,
    has_float64,
    is_traced,
    require_untraced,
    rounds_products,
    uncompiled,
    untraced,
)
from .transfer import as_numpy, move, move_all, namespace, with_mask
from .wide_values import may_be_wide, split_wide_values

__all__ = [
    "EPSILON",
    "HOST",
    "HUGE",
    "TINY",
    "Array",
    "Backend",
    "DeviceCsr",
    "as_numpy",
    "available_backends",
    "backend_of",
    "backend_status",
    "beside",
    "carries_gradient",
    "device_of",
    "dtype_name",
    "full_precision",
    "gpu_is_started",
    "has_float64",
    "is_array",
    "is_traced",
    "itemsize",
    "may_be_wide",
    "move",
    "move_all",
    "namespace",
    "require_untraced",
    "resolve",
    "rounds_products",
    "spans",
    "split_wide_values",
    "uncompiled",
    "untraced",
    "with_mask",
]
