"""What each array library does its own way: probing, transfers, threads and faster native calls."""

from .base import Array, Backend
from .choice import available_backends, backend_of, backend_status, gpu_is_started, is_array, resolve
from .device_csr import DeviceCsr
from .dtypes import EPSILON, HUGE, TINY, dtype_name, is_complex, itemsize, wider_dtype
from .host import HOST
from .threads import spans
from .transfer import arrays_in, as_numpy, at_home, in_c_order, move, move_all, namespace, with_mask
from .wide_values import lacks_arithmetic, may_be_wide, split_wide_values
