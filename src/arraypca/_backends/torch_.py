"""PyTorch. Imported only when PyTorch is asked for or a tensor has been seen."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from array_api_compat import torch as torch_namespace

from .._errors import BackendUnavailableError
from .base import Array, Backend, native
from .cuda import STAGED_BYTES, CudaBackend
from .dtypes import dtype_name
from .host import HOST
from .threads import spans

# On M1 and M2 chips, a product that sums 32,767 terms or more is reported to be silently wrong.
_LONGEST_APPLE_SUM = 2**14


class TorchBackend(Backend):
    has_float64 = True
    mutable = True

    def __init__(self, device: Any) -> None:
        name = {"cpu": "torch", "mps": "torch:mps", "cuda": f"torch:{device}".removesuffix(":0")}
        super().__init__(name.get(device.type, "input"), torch_namespace, device, HOST)
        self.accelerated = device.type != "cpu"
        self.queued = self.accelerated and self.has_float64
        self.multiplies_sparse = device.type in ("cpu", "cuda")
        self.memory_errors = (torch.OutOfMemoryError,) if self.accelerated else ()

    @property
    def has_exact_float32(self) -> bool:
        settings = torch.backends.cuda if self.device.type == "cuda" else torch.backends.mkldnn
        precision = getattr(getattr(settings, "matmul", None), "fp32_precision", None)  # New in PyTorch 2.9.
        return (precision or torch.get_float32_matmul_precision()) in ("none", "ieee", "highest")

    @contextmanager
    def _settings(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(torch.no_grad())
            if self.device.type == "cuda":
                stack.enter_context(torch.cuda.device(self.device))
            if torch.amp.is_autocast_available(self.device.type):
                stack.enter_context(torch.autocast(self.device.type, enabled=False))
            yield

    def to_host(self, array: Array) -> Array:
        if dtype_name(array) not in np.sctypeDict or array.dtype == torch.bfloat16:
            array = array.float()
        return array.numpy(force=True)

    def from_host(self, array: Array) -> Array:
        array = native(array)
        if not array.flags.writeable or any(step < 0 or step % array.itemsize for step in array.strides):
            array = array.copy()  # PyTorch cannot share such memory.
        return torch.from_numpy(array).to(self.device, non_blocking=self.device.type == "cuda")

    def sparse(self, matrix: Any) -> Any:
        entries = matrix.tocoo()
        positions = self.from_host(np.stack([entries.row, entries.col]).astype(np.int64))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.sparse_coo_tensor(
                positions, self.from_host(entries.data), matrix.shape, check_invariants=False
            )

    def triangular_factor(self, matrix: Array) -> Array:
        return torch.linalg.qr(matrix, mode="r").R


class AppleBackend(TorchBackend):
    has_float64 = False
    has_exact_float32 = True

    def multiply(self, left: Array, right: Array) -> Array:
        # A transposed left operand is reported to give wrong results too, depending on the allocator's state.
        parts = spans(max(1, left.shape[-1]), _LONGEST_APPLE_SUM)
        return sum(left[..., part].contiguous() @ right[..., part, :] for part in parts)


class TorchLink:
    def __init__(self, device: Any) -> None:
        self._device = device
        self._compute = torch.cuda.current_stream(device)
        self._copies = torch.cuda.Stream(device)

    def pinned(self, size: int, dtype: str) -> Array:
        return torch.empty(size, dtype=getattr(torch, dtype), device="cpu", pin_memory=True).numpy()

    def buffer(self, size: int, dtype: str) -> Array:
        return torch.empty(size, dtype=getattr(torch, dtype), device=self._device)

    def mark(self) -> Any:
        return self._compute.record_event()

    def wait(self, event: Any) -> None:
        self._compute.wait_event(event)

    def upload(self, pinned: Array, buffer: Array, after: Any) -> Any:
        return self._copy(torch.from_numpy(pinned), buffer, after)

    def download(self, buffer: Array, pinned: Array, after: Any) -> Any:
        return self._copy(buffer, torch.from_numpy(pinned), after)

    def _copy(self, values: Array, target: Array, after: Any) -> Any:
        self._copies.wait_event(after)
        with torch.cuda.stream(self._copies):
            target.copy_(values, non_blocking=True)
        return self._copies.record_event()

    def drain(self) -> None:
        self._copies.synchronize()


class TorchCudaBackend(TorchBackend, CudaBackend):
    def __init__(self, device: Any) -> None:
        super().__init__(device)
        self.index = device.index
        self.native_kernels = "cuda" if find_spec("cupy") else None  # CuPy compiles and launches them.

    def link(self) -> TorchLink:
        return TorchLink(self.device)

    def stream_handle(self) -> int:
        return int(torch.cuda.current_stream(self.device).cuda_stream)

    def memory_of(self, array: Array) -> tuple[int, ...] | None:
        # The sign of a lazily negated view is not in its memory.
        return None if array.is_neg() else (array.data_ptr(), *array.stride())

    def to_host_all(self, arrays: list[Array]) -> list[Array]:
        # A copy that does not block goes to pinned memory, which the results should not hold on to.
        copies = [array.detach().to("cpu", non_blocking=array.nbytes < STAGED_BYTES) for array in arrays]
        torch.cuda.current_stream(self.device).synchronize()
        return [self.to_host(copy.clone() if copy.is_pinned() else copy) for copy in copies]

    def exportable(self, array: Array) -> Array:
        return array.detach()

    def _svd_here(self, matrix: Array) -> tuple[Array, ...]:
        # The default is Jacobi's method, which PyTorch's docs advise against for ill-conditioned matrices.
        return tuple(torch.linalg.svd(matrix, full_matrices=False, driver="gesvd"))

    def free_bytes(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + cached)

    def release_memory(self) -> None:
        torch.cuda.empty_cache()


@cache
def on_device(device: Any) -> TorchBackend:
    kinds: dict[str, type[TorchBackend]] = {"cuda": TorchCudaBackend, "mps": AppleBackend}
    return kinds.get(device.type, TorchBackend)(device)


def of(array: Array) -> TorchBackend:
    if array.layout != torch.strided:
        raise TypeError("Sparse tensors are not supported. Pass a SciPy sparse matrix, or call .to_dense().")
    return on_device(array.device)


def named(device: str) -> TorchBackend:
    kind, _, number = (device or "cpu").partition(":")
    if kind == "cpu":
        return on_device(torch.device("cpu"))
    if kind == "mps":
        if not torch.backends.mps.is_available():
            raise BackendUnavailableError("PyTorch finds no Apple GPU. Use backend='torch' for the CPU.")
        return on_device(torch.device("mps", 0))
    if not torch.backends.cuda.is_built():
        raise BackendUnavailableError(
            "This PyTorch was built without CUDA. Install a CUDA build: pip install --force-reinstall torch, "
            "with the index that pytorch.org gives for your driver."
        )
    if not torch.cuda.is_available():
        raise BackendUnavailableError(
            "PyTorch found no usable NVIDIA GPU and driver. Check that `nvidia-smi` lists a card, and that "
            "CUDA_VISIBLE_DEVICES does not hide it."
        )
    index, count = int(number) if number else torch.cuda.current_device(), torch.cuda.device_count()
    if index >= count:
        raise BackendUnavailableError(
            f"There is no GPU number {index}: PyTorch sees {count}, numbered from 0. Choose one of those."
        )
    return on_device(torch.device("cuda", index))
