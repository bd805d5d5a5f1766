"""A sparse matrix as a source. Its rows are kept on the host, unless a subclass keeps them elsewhere."""

from collections.abc import Iterable, Iterator
from typing import Any

import scipy.sparse

from .._backends import Array, Backend, backend_of, kernels
from .._backends.kernels.portable_sparse import CHUNK_ROWS
from .base import Source
from .block import Block, Place
from .local import LocalSource
from .readers import Reader, sparse_on_host
from .sparse_block import SparseBlock
from .sparse_check import checked

# A block is a view, so it can be long enough for making and merging results to cost little.
_BLOCK_VALUES, _VALUES_A_RESULT = 2**22, 16
_BLOCK_ROWS = 2**17


class SparseSource(LocalSource):
    def __init__(
        self, reader: Reader, weights: Array | None, backend: Backend, progress: bool, place: Place
    ) -> None:
        super().__init__(reader, weights, backend, progress, place)
        self._matrix = self._as_csr(reader.data)
        self._by_column: Any = None
        self.density = max(1, self._matrix.nnz) / max(1, self.n_rows * self.n_columns)
        if self._needs_float64():
            self._computed_in = "float64"

    def _as_csr(self, matrix: Any) -> Any:
        """It shares the memory of a matrix that is CSR already."""
        return scipy.sparse.csr_array(checked(sparse_on_host(matrix)))

    def _needs_float64(self) -> bool:
        # The short chunks of float32 would hold fewer values than their results.
        return self.backend.has_float64 and (self.density or 0) * CHUNK_ROWS["float32"] < 32

    def for_many_passes(self) -> Source:
        return self

    def _spaced_rows(self, rows: slice) -> Array:
        values = self._matrix[rows].toarray()
        return backend_of(values).cast(values, self.precision)

    def _workers(self, result_size: int) -> int:
        # Sparse products have no threads of their own to fall back on.
        return min(self.backend.workers(0), max(1, 2**24 // max(1, result_size)))

    def _block_rows(self, result_size: int, width: int) -> int:
        values = _BLOCK_VALUES if self._drops_rows else max(_BLOCK_VALUES, _VALUES_A_RESULT * result_size)
        return min(_BLOCK_ROWS, int(values / max(self.n_columns * (self.density or 1), width)))

    def _blocks(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[Block]:
        for values, residue, weights, place in self._windows(windows):
            yield self._block(residue, weights, place, values)

    def _block(self, residue: Array | None, weights: Array | None, place: Place, values: Any) -> Block:
        return SparseBlock(
            self.backend, values, weights, self._computed_in, self.precision, self._exact, place
        )

    def _read(self, rows: slice, columns: slice, kept: Array | None) -> tuple[Any, Array | None]:
        if columns != slice(None):
            if self._by_column is None:
                self._by_column = self._matrix.tocsc()
            values = self._by_column[:, columns].tocsr()
        else:
            values = kernels.sparse_view(self._matrix, rows)
        return values if kept is None else values[kept], None
