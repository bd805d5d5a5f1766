"""What CuPy and PyTorch share on an NVIDIA GPU."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

from . import staging
from .base import MIB, Array, Backend
from .threads import spans

# Below this, setting up streams and threads costs more than overlapping saves.
STAGED_BYTES = 4 * MIB
# Below this many columns, launching the kernels of a decomposition takes longer than LAPACK does.
_DEVICE_ALGEBRA = 200
# cuSOLVER's eigh is reported to fail from about 25,000². Its SVD is silently wrong from 19,000², and refuses a
# long side of 50,000 however short the other. These leave a margin.
_LARGEST_EIGH, _LARGEST_SVD = 20_000, 15_000
# Narrower products are bound by memory, and each panel reads the rows again. Panels are whole tiles of cuBLAS's.
_NARROWEST_TRIANGLE, _PANELS, _TILE = 768, 4, 128


class CudaBackend(Backend, ABC):
    accelerated = True
    queued = True
    has_float64 = True
    mutable = True
    multiplies_sparse = True
    copied_block_bytes = 128 * MIB
    resident_block_bytes = 2048 * MIB

    #: The device's number.
    index: int

    @abstractmethod
    def link(self) -> staging.Link: ...

    @abstractmethod
    def stream_handle(self) -> int:
        """Of the stream that the caller's library is queueing its work on."""

    @abstractmethod
    def memory_of(self, array: Array) -> tuple[int, ...] | None:
        """The array's address, then its strides in values; or None if a kernel cannot read it where it lies."""

    def algebra(self, size: int) -> Backend:
        return self if size >= _DEVICE_ALGEBRA else self.host

    def inner(self, left: Array, right: Array) -> Array:
        """A symmetric product takes only the panels that cover its lower triangle.

        SYRK has no batched form, and one short run at a time would leave most of a card idle.
        """
        size = left.shape[1]
        if left is not right or size < _NARROWEST_TRIANGLE:
            return super().inner(left, right)
        product = self.zeros((size, size))
        for panel in spans(size, max(1, size // _PANELS // _TILE) * _TILE):
            part = super().inner(left[:, panel], left[:, : panel.stop])
            product[: panel.stop, panel] = self.cast(part, "float64").T
            product[panel, : panel.start] = part[:, : panel.start]
        return product

    def leading_eigenpairs(self, matrix: Array, count: int) -> tuple[Array, Array]:
        if matrix.shape[0] <= _LARGEST_EIGH:
            return super().leading_eigenpairs(matrix, count)
        values, vectors = self.host.leading_eigenpairs(self.to_host(matrix), count)
        return self.from_host(values), self.from_host(vectors)

    def svd(self, matrix: Array) -> tuple[Array, ...]:
        if max(matrix.shape) <= _LARGEST_SVD:
            return self._svd_here(matrix)
        return tuple(map(self.from_host, self.host.svd(self.to_host(matrix))))

    def _svd_here(self, matrix: Array) -> tuple[Array, ...]:
        return super().svd(matrix)

    def accepts(self, name: str, origin: Backend) -> bool:
        # The staging buffers are NumPy arrays, which have no bfloat16.
        return (
            name in ("float16", "int64")
            or (name == "bfloat16" and origin is self)
            or super().accepts(name, origin)
        )

    def adopt(self, array: Array, origin: Backend) -> Array:
        with self.active():
            if isinstance(origin, CudaBackend) and origin.index == self.index:
                return self.xp.from_dlpack(origin.exportable(array))
            return super().adopt(array, origin)

    def exportable(self, array: Array) -> Array:
        """The array in a form that DLPack can hand to the other library."""
        return array

    def arrivals(self, blocks: Iterable[Array], origin: Backend) -> Iterator[Array]:
        blocks = iter(blocks)
        first = next(blocks, None)
        if first is None:
            return
        blocks = chain([first], blocks)
        if origin is self.host and first.nbytes >= STAGED_BYTES:
            with self.active():
                uploads = staging.upload(self.link(), blocks)
            with closing(uploads):
                yield from self._stepped(uploads)
        else:
            yield from super().arrivals(blocks, origin)

    def _stepped(self, arrays: Iterator[Array]) -> Iterator[Array]:
        """Enter the device for each step alone, since the caller runs in between."""
        while True:
            with self.active():
                array = next(arrays, None)
            if array is None:
                return
            yield array

    def deliver(self, results: Iterable[Array], home: Backend, n_rows: int) -> Array:
        if home.accelerated:
            return super().deliver(results, home, n_rows)
        return home.from_host(staging.download(self.link(), iter(results), n_rows))
