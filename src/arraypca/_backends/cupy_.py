"""CuPy. Imported only when CuPy is asked for or a CuPy array has been seen."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cupy
import cupyx
from array_api_compat import cupy as cupy_namespace

from .._errors import BackendUnavailableError
from .base import Array, native
from .cuda import CudaBackend
from .device_csr import DeviceCsr
from .host import HOST

#: CuPy compiles every kernel to flush float32 subnormals to 0, even in a cast. This one goes by their bits.
WIDENING = """
__device__ inline double widened(float value) {
  const int bits = __float_as_int(value);
  const double subnormal = (bits & 0x007fffff) * 1.401298464324817e-45;
  return bits & 0x7f800000 ? double(value) : bits < 0 ? -subnormal : subnormal;
}
"""
_widen = cupy.ElementwiseKernel(
    "float32 x", "float64 y", "y = widened(x)", "widen_float32", preamble=WIDENING
)


class CupyLink:
    def __init__(self) -> None:
        self._compute = cupy.cuda.get_current_stream()
        self._copies = cupy.cuda.Stream(non_blocking=True)

    def pinned(self, size: int, dtype: str) -> Array:
        return cupyx.empty_pinned(size, dtype=dtype)

    def buffer(self, size: int, dtype: str) -> Array:
        return cupy.empty(size, dtype=dtype)

    def mark(self) -> Any:
        return self._compute.record()

    def wait(self, event: Any) -> None:
        self._compute.wait_event(event)

    def upload(self, pinned: Array, buffer: Array, after: Any) -> Any:
        self._copies.wait_event(after)
        buffer.set(pinned, stream=self._copies)
        return self._copies.record()

    def download(self, buffer: Array, pinned: Array, after: Any) -> Any:
        self._copies.wait_event(after)
        buffer.get(stream=self._copies, out=pinned, blocking=False)
        return self._copies.record()

    def drain(self) -> None:
        self._copies.synchronize()


class CupyBackend(CudaBackend):
    memory_errors = (cupy.cuda.memory.OutOfMemoryError,)
    has_cuda_kernels = True
    flushed_types = ("float32",)

    def __init__(self, index: int) -> None:
        super().__init__(f"cupy:{index}" if index else "cupy", cupy_namespace, cupy.cuda.Device(index), HOST)
        self.index = index

    def link(self) -> CupyLink:
        return CupyLink()

    @property
    def has_exact_float32(self) -> bool:
        return os.environ.get("CUPY_TF32", "0") in ("", "0")

    @contextmanager
    def _settings(self) -> Iterator[None]:
        # Work runs on the current device, not the array's, and decompositions fail silently by default.
        with cupy.cuda.Device(self.index), cupyx.errstate(linalg="raise"):
            yield

    def free_bytes(self) -> int:
        with self.active():
            pool = cupy.get_default_memory_pool()
            free = int(self.device.mem_info[0] + pool.free_bytes())
            return min(free, int(pool.get_limit() - pool.used_bytes())) if pool.get_limit() else free

    def release_memory(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def accepts(self, name: str) -> bool:
        return name in ("uint16", "uint32") or super().accepts(name)

    def exportable(self, array: Array) -> Array:
        # PyTorch aborts the process on a negative stride.
        return array.copy() if min(array.strides, default=0) < 0 else array

    def cast(self, array: Array, name: str) -> Array:
        if array.dtype == name:
            return array
        with self.active():
            if array.dtype == "float32" and name == "float64":
                return _widen(array, cupy.empty_like(array, name))
            return array.astype(name)

    def to_host(self, array: Array) -> Array:
        with self.active():
            return array.get()

    def from_host(self, array: Array) -> Array:
        with self.active():
            return cupy.asarray(native(array))

    def sparse(self, matrix: Any) -> Any:
        from cupyx.scipy.sparse import csr_matrix

        if not isinstance(matrix, DeviceCsr):
            parts = (matrix.data, matrix.indices, matrix.indptr)
            return csr_matrix(tuple(cupy.asarray(part) for part in parts), shape=matrix.shape)
        # CuPy would wait for the device to check these parts, and again to learn that they are canonical.
        here = csr_matrix(matrix.shape, dtype=matrix.dtype)
        here.data, here.indices = matrix.data, matrix.indices
        here.indptr, here.has_canonical_format = cupy.asarray(matrix.indptr, matrix.indices.dtype), True
        return here

    def triangular_factor(self, matrix: Array) -> Array:
        return cupy.linalg.qr(matrix, mode="r")


on_device = cache(CupyBackend)


def of(array: Array) -> CupyBackend:
    return on_device(int(array.device.id))


def named(device: str) -> CupyBackend:
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise BackendUnavailableError(
            f"CuPy found no usable NVIDIA GPU and driver ({error}). Check that `nvidia-smi` lists a card, "
            "that CUDA_VISIBLE_DEVICES does not hide it, and that the driver supports CuPy's CUDA version."
        ) from error
    index = int(device) if device else cupy.cuda.runtime.getDevice()
    if index >= count:
        raise BackendUnavailableError(
            f"There is no GPU number {index}: CuPy sees {count}, numbered from 0. Choose one of those."
        )
    return _probed(on_device(index))


@cache
def _probed(backend: CupyBackend) -> CupyBackend:
    # A driver is enough to count devices. Only a kernel and a product show that the toolkit is there.
    try:
        with backend.active():
            ones = cupy.ones((2, 2))
            float((ones @ ones + ones)[0, 0])
    except MemoryError as error:
        raise BackendUnavailableError(
            f"GPU {backend.index} has no free memory ({error}). Free some, or choose another with 'cupy:N'."
        ) from error
    except Exception as error:
        raise BackendUnavailableError(
            f"CuPy sees a GPU but cannot compute on it ({error}). The CUDA toolkit is probably missing: "
            "pip install 'cupy-cuda13x[ctk]', or 'cupy-cuda12x[ctk]' for a CUDA 12 driver."
        ) from error
    return backend
