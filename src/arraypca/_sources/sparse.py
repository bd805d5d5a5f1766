"""A SciPy sparse matrix as a source."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

from .._backends import Array, Backend
from .base import Source
from .block import Block, Place
from .local import LocalSource
from .readers import Reader
from .sparse_block import SparseBlock

_BLOCK_VALUES = 2**20
# A sparse product adds a column's values one by one in float32, so blocks stay short.
_BLOCK_ROWS = 2**15


class SparseSource(LocalSource):
    def __init__(
        self, reader: Reader, weights: Array | None, backend: Backend, progress: bool, place: Place
    ) -> None:
        super().__init__(reader, weights, backend, progress, place)
        self._matrix = scipy.sparse.csr_array(reader.data)
        self._by_column: Any = None
        self.density = max(1, self._matrix.nnz) / max(1, self.n_rows * self.n_columns)

    def for_many_passes(self) -> Source:
        return self

    def _workers(self, result_size: int) -> int:
        # Sparse products have no threads of their own to fall back on.
        return min(self.backend.workers(0), max(1, 2**24 // max(1, result_size)))

    def _block_rows(self, result_size: int, width: int) -> int:
        values = max(_BLOCK_VALUES * (8 if self.backend.accelerated else 1), result_size // 2)
        return min(_BLOCK_ROWS, int(values / max(self.n_columns * (self.density or 1), width)))

    def _blocks(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[Block]:
        for values, _, weights, place in self._windows(windows):
            yield SparseBlock(
                self.backend, values, weights, self._computed_in, self.precision, self._exact, place
            )

    def _read(self, rows: slice, columns: slice, kept: Array | None) -> tuple[Any, None]:
        if columns == slice(None):
            values = self._matrix[rows]  # Slices are copies, so blocks may reorder their entries.
        else:
            if self._by_column is None:
                self._by_column = self._matrix.tocsc()
            values = self._by_column[:, columns].tocsr()
        if values.dtype == np.bool_:
            values.sum_duplicates()  # As booleans, before a cast would make two of True into 2.
        return values if kept is None else values[kept], None
