"""What each array library does its own way: probing, transfers, threads and faster native calls."""

from .base import Array, Backend
from .choice import available_backends, backend_of, backend_status, is_array, resolve
from .dtypes import EPSILON, HUGE, TINY, dtype_name, itemsize
from .host import HOST
from .transfer import as_numpy, move, move_all, namespace

__all__ = [
    "EPSILON",
    "HOST",
    "HUGE",
    "TINY",
    "Array",
    "Backend",
    "as_numpy",
    "available_backends",
    "backend_of",
    "backend_status",
    "dtype_name",
    "is_array",
    "itemsize",
    "move",
    "move_all",
    "namespace",
    "resolve",
]
