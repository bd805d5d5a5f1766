"""CuPy. Imported only when CuPy is asked for or a CuPy array has been seen."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cupy
import cupyx
import numpy as np
from array_api_compat import cupy as cupy_namespace
from cupy._core import _routines_linalg as products

from .._errors import BackendUnavailableError
from .base import Array, Backend, native
from .cuda import STAGED_BYTES, CudaBackend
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
    memory_errors = (MemoryError,)  # Other allocators, such as RMM's, do not raise CuPy's subclass.
    native_kernels = "cuda"
    flushed_types = ("float32",)

    def __init__(self, index: int) -> None:
        super().__init__(f"cupy:{index}" if index else "cupy", cupy_namespace, cupy.cuda.Device(index), HOST)
        self.index = index

    def link(self) -> CupyLink:
        return CupyLink()

    def stream_handle(self) -> int:
        return int(cupy.cuda.get_current_stream(self.index).ptr)

    def memory_of(self, array: Array) -> tuple[int, ...] | None:
        if any(number % array.itemsize for number in (array.data.ptr, *array.strides)):
            return None
        return array.data.ptr, *(step // array.itemsize for step in array.strides)

    @property
    def has_exact_float32(self) -> bool:
        # CuPy reads CUPY_TF32 once, and a program can change the setting later.
        with self.active():
            kind = products.compute_type_to_str(products.get_compute_type("float32"))
        return not kind.endswith(("TF32", "BF16", "FP16"))

    @contextmanager
    def _settings(self) -> Iterator[None]:
        # Work runs on the current device, not the array's, and decompositions fail silently by default.
        with cupy.cuda.Device(self.index), cupyx.errstate(linalg="raise"):
            yield

    def free_bytes(self) -> int:
        with self.active():
            pool, (free, total) = cupy.get_default_memory_pool(), self.device.mem_info
            if _has_foreign_allocator():
                return int(total)  # What its pool has to spare is unknown, so only trying shows what fits.
            free = int(free + pool.free_bytes())
            return min(free, int(pool.get_limit() - pool.used_bytes())) if pool.get_limit() else free

    def release_memory(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def accepts(self, name: str, origin: Backend) -> bool:
        return name in ("uint16", "uint32") or super().accepts(name, origin)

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
        return self.to_host_all([array])[0]

    def to_host_all(self, arrays: list[Array]) -> list[Array]:
        # A copy into ordinary memory is a wait of its own. Beside a large copy, that is nothing.
        pinned = [
            cupyx.empty_like_pinned(array, order="C") if array.nbytes < STAGED_BYTES else None
            for array in arrays
        ]
        with self.active():
            copies = [array.get(out=out, blocking=False) for array, out in zip(arrays, pinned, strict=True)]
            cupy.cuda.get_current_stream().synchronize()
        return [copy if out is None else copy.copy() for copy, out in zip(copies, pinned, strict=True)]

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

    def stacked_inner(self, left: Array, right: Array) -> Array:
        # Before 14.3, CuPy's own product copies a transposed stack.
        from cupy_backends.cuda.libs import cublas

        assert left.dtype == right.dtype
        (count, length, height), width = left.shape, right.shape[2]
        result = cupy.empty((count, height, width), left.dtype)
        (first, first_by_row), (second, second_by_row) = map(_for_blas, (right, left))
        one, zero = np.ones((), left.dtype), np.zeros((), left.dtype)
        multiply = cublas.sgemmStridedBatched if left.dtype == "float32" else cublas.dgemmStridedBatched
        # cuBLAS reads by columns, so it is asked for the transpose of each product.
        multiply(
            *(self.device.cublas_handle, int(not first_by_row), int(second_by_row), width, height, length),
            *(one.ctypes.data, *_blas_layout(first, first_by_row), *_blas_layout(second, second_by_row)),
            *(zero.ctypes.data, result.data.ptr, width, height * width, count),
        )
        return result

    def triangular_factor(self, matrix: Array) -> Array:
        return cupy.linalg.qr(matrix, mode="r")


def _for_blas(stack: Array) -> tuple[Array, bool]:
    """The stack, copied only if cuBLAS cannot read its layout; and whether its matrices lie row by row."""
    (step, down, across), size = stack.strides, stack.itemsize
    if step >= 0 and down == size and across >= stack.shape[1] * size:
        return stack, False
    by_row = step >= 0 and across == size and down >= stack.shape[2] * size
    return stack if by_row else stack.copy(), True


def _blas_layout(stack: Array, by_row: bool) -> tuple[int, int, int]:
    """The address, the leading dimension, and the step from matrix to matrix."""
    return (
        stack.data.ptr,
        stack.strides[1 if by_row else 2] // stack.itemsize,
        stack.strides[0] // stack.itemsize,
    )


def _has_foreign_allocator() -> bool:
    try:
        return not isinstance(cupy.cuda.alloc(1).mem, cupy.cuda.memory.PooledMemory | cupy.cuda.Memory)
    except MemoryError:
        return False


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
            'pip install "cupy-cuda13x[ctk]", or "cupy-cuda12x[ctk]" for a CUDA 12 driver.'
        ) from error
    return backend
