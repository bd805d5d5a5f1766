"""Device and pinned memory. All device memory lies in one range, so any address tells what it is."""

import ctypes
import mmap

import numpy as np

from .building import native
from .state import DEVICES, Fault, current, record, settings

_RANGE_BYTES = 2**42
# Left unused on both sides of an allocation, so that a stray write is reported and harms nothing.
_GAP_BYTES = 2**20
_MAP_NORESERVE, _MEMORY_ALLOCATION_ERROR = 0x4000, 2

_range = mmap.mmap(-1, _RANGE_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
_start = ctypes.addressof(ctypes.c_char.from_buffer(_range))
_next = _start + _GAP_BYTES
_reserved = [{} for _ in range(DEVICES)]
_pinned = {}
native().set_device_memory(_start, _RANGE_BYTES)


def free_and_total():
    return settings.memory_bytes - sum(_reserved[current.device].values()), settings.memory_bytes


def reserve(size):
    global _next
    if size > free_and_total()[0]:
        from cupy_backends.cuda.api.runtime import CUDARuntimeError

        raise CUDARuntimeError(_MEMORY_ALLOCATION_ERROR)
    address, _next = _next, _next + (size // _GAP_BYTES + 2) * _GAP_BYTES
    _reserved[current.device][address] = size
    return address


def release(address):
    (size,) = (reserved.pop(address) for reserved in _reserved if address in reserved)
    _range.madvise(mmap.MADV_DONTNEED, address - _start, size)


def allocate_array(size):
    """CuPy's pool does the work, but only here is an array's exact size known."""
    import cupy

    pointer = cupy.get_default_memory_pool().malloc(size)
    if size:
        native().add_allocation(pointer.ptr, size, pointer.mem.size, current.device)
        if settings.arithmetic:
            ctypes.memset(pointer.ptr, 0xFF, size)  # NaN, so that reading before writing shows.
        record().peak_bytes = max(record().peak_bytes, bytes_in_use() - record().bytes_at_start)
    return pointer


def bytes_in_use():
    import cupy

    here, total = current.device, 0
    for current.device in range(DEVICES):
        total += cupy.get_default_memory_pool().used_bytes()
    current.device = here
    return total


def pin(size, _flags):
    pages = mmap.mmap(-1, size)
    address = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    _pinned[address] = pages
    return address


def unpin(address):
    del _pinned[address]


def is_pinned(address):
    return any(start <= address < start + len(pages) for start, pages in list(_pinned.items()))


def is_on_a_device(address):
    return 0 <= address - _start < _RANGE_BYTES


def check(address, size, device):
    """A `device` of None allows any."""
    owner = native().device_of(address, size)
    if owner < 0:
        raise Fault(f"An access to {size} bytes at {address:#x} is out of bounds.")
    if device not in (None, owner):
        raise Fault(f"Device {device} was used on the memory of device {owner}.")


def copy(target, origin, size):
    for address in filter(is_on_a_device, (target, origin)):
        check(address, size, None)
        record().bytes_moved += size
    if not is_on_a_device(origin):
        record().bytes_uploaded += size
    if not is_on_a_device(target):
        record().bytes_downloaded += size
    ctypes.memmove(target, origin, size)


def fill(address, value, size, _stream=0):
    vector(address, size, "uint8")[:] = value
    record().bytes_moved += size


def vector(address, count, dtype):
    """Memory of the current device, as a NumPy array."""
    if not count:
        return np.empty(0, dtype)
    check(address, count * np.dtype(dtype).itemsize, current.device)
    return np.frombuffer(_range, dtype, count, address - _start)


def matrices(address, shape, leading, dtype, count=1, step=0):
    """A stack of column-major matrices."""
    (rows, columns), size = shape, np.dtype(dtype).itemsize
    if leading < max(1, rows) or max(*shape, leading) >= 2**31:
        raise Fault(f"NVIDIA's libraries refuse a {rows} × {columns} matrix with columns {leading} apart.")
    values = vector(address, (count - 1) * step + (columns - 1) * leading + rows, dtype)
    return np.lib.stride_tricks.as_strided(values, (count, *shape), (step * size, size, leading * size))


def matrix(address, shape, leading, dtype):
    return matrices(address, shape, leading, dtype)[0]


def scalar(address, dtype):
    """One that a routine takes from the host by its address."""
    return np.frombuffer(ctypes.string_at(address, np.dtype(dtype).itemsize), dtype)[0]
