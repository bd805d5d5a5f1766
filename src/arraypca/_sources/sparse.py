"""A SciPy sparse matrix as a source."""

from collections.abc import Iterable, Iterator
from typing import Any

import scipy.sparse

from .._backends import Array, Backend
from .base import Source
from .block import Block, Place
from .local import LocalSource
from .readers import Reader
from .sparse_block import SparseBlock, sharing

_BLOCK_VALUES = 2**20
# A sparse product adds a column's values one by one, so float32 blocks stay short.
_BLOCK_ROWS = {"float32": 2**12, "float64": 2**15}


class SparseSource(LocalSource):
    def __init__(
        self, reader: Reader, weights: Array | None, backend: Backend, progress: bool, place: Place
    ) -> None:
        super().__init__(reader, weights, backend, progress, place)
        self._matrix = scipy.sparse.csr_array(reader.data)
        self._by_column: Any = None
        self.density = max(1, self._matrix.nnz) / max(1, self.n_rows * self.n_columns)
        if backend.has_float64 and self.density * _BLOCK_ROWS["float32"] < 32:
            self._computed_in = "float64"  # Short blocks would hold fewer values than their results.

    def for_many_passes(self) -> Source:
        return self

    def _workers(self, result_size: int) -> int:
        # Sparse products have no threads of their own to fall back on.
        return min(self.backend.workers(0), max(1, 2**24 // max(1, result_size)))

    def _block_rows(self, result_size: int, width: int) -> int:
        values = max(_BLOCK_VALUES * (8 if self.backend.accelerated else 1), result_size // 2)
        return min(
            _BLOCK_ROWS[self._computed_in], int(values / max(self.n_columns * (self.density or 1), width))
        )

    def _blocks(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[Block]:
        for values, _, weights, place in self._windows(windows):
            yield SparseBlock(
                self.backend, values, weights, self._computed_in, self.precision, self._exact, place
            )

    def _read(self, rows: slice, columns: slice, kept: Array | None) -> tuple[Any, None]:
        if columns != slice(None):
            if self._by_column is None:
                self._by_column = self._matrix.tocsc()
            values = self._by_column[:, columns].tocsr()
        elif self._matrix.has_canonical_format:
            values = _view(self._matrix, rows)
        else:
            values = self._matrix[rows]  # A copy, since adding up repeated entries reorders them.
        values.sum_duplicates()
        return values if kept is None else values[kept], None


def _view(matrix: Any, rows: slice) -> Any:
    """Rows of a canonical CSR array without the copy that SciPy's slicing makes."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    shape, stored = (len(starts) - 1, matrix.shape[1]), slice(starts[0], starts[-1])
    view = sharing(type(matrix), shape, matrix.data[stored], matrix.indices[stored], starts - starts[0])
    view.has_canonical_format = True
    return view
