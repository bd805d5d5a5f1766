"""A sparse matrix whose rows are kept on the host."""

from copy import copy
from functools import cached_property
from typing import Any

import scipy.sparse

from ... import _kernels as kernels
from ..._backends import Array, Backend, dtype_name
from ..._kernels import Block
from ..._kernels.portable_sparse import CHUNK_ROWS
from ..containers import sparse_on_host
from .base import ALL, Arithmetic, Reader, Window
from .checks import check_dtype
from .sparse_check import checked

# A block is a view, so it can be long enough for making and merging results to cost little.
_BLOCK_VALUES, _VALUES_A_RESULT = 2**22, 16
_BLOCK_ROWS, _SORTED_VALUES = 2**17, 2**20
# The workers' results together hold at most this many numbers.
_RESULT_VALUES = 2**24
# A chunk with fewer values than this in a column holds less than its result does.
_FEWEST_COLUMN_VALUES = 32


class SparseReader(Reader):
    density: float

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        self.dtype = check_dtype(dtype_name(matrix))
        self._hold(self._as_csr(matrix))

    def _hold(self, rows: Any) -> None:
        self._by_row, self.shape = rows, rows.shape
        self.density = max(1, rows.nnz) / max(1, self.shape[0] * self.shape[1])
        vars(self).pop("_by_column", None)

    def with_columns(self, columns: Array) -> Reader:
        # Copied once, since finding their values takes longer than a pass over them does.
        narrow = copy(self)
        narrow._hold(self._columns_of_rows(columns))  # noqa: SLF001
        return narrow

    def kept_on(self, backend: Backend) -> Reader:
        # Each pass would sort the rows again. A copy that is no larger than a block is sorted once.
        if (
            not self.in_memory
            or self._by_row.nnz > _SORTED_VALUES
            or getattr(self._by_row, "has_canonical_format", True)
        ):
            return self
        kept, rows = copy(self), self._by_row.copy()
        rows.sum_duplicates()
        kept._hold(rows)  # noqa: SLF001
        return kept

    def _columns_of_rows(self, columns: Array) -> Any:
        return self._by_row[:, columns]

    def _as_csr(self, matrix: Any) -> Any:
        """It shares the memory of a matrix that is CSR already."""
        return scipy.sparse.csr_array(checked(sparse_on_host(matrix)))

    @cached_property
    def _by_column(self) -> Any:
        return self._by_row.tocsc()

    def block(self, window: Window, arithmetic: Arithmetic) -> Block:
        values = self._rows(window.rows) if window.columns == ALL else self._columns(window.columns)
        return self._make(values if window.kept is None else values[window.kept], window, arithmetic)

    def _rows(self, rows: slice) -> Any:
        return kernels.sparse_view(self._by_row, rows)

    def _columns(self, columns: slice) -> Any:
        is_whole = self.in_memory and columns == slice(0, self.shape[1])
        return self._by_row if is_whole else self._by_column[:, columns].tocsr()

    def block_rows(self, arithmetic: Arithmetic, result_size: int, width: int, drops_rows: bool) -> int:
        values = _BLOCK_VALUES if drops_rows else max(_BLOCK_VALUES, _VALUES_A_RESULT * result_size)
        return min(_BLOCK_ROWS, int(values / max(self.shape[1] * self.density, width)))

    def workers(self, backend: Backend, result_size: int) -> int:
        # Sparse products have no threads of their own to fall back on.
        return min(backend.workers(0), max(1, _RESULT_VALUES // max(1, result_size)))

    def dense_rows(self, rows: slice) -> Array:
        return self._by_row[rows].toarray()

    def needs_float64(self, backend: Backend) -> bool:
        # The chunks of float32 are the shorter.
        too_empty = self.density * CHUNK_ROWS["float32"] < _FEWEST_COLUMN_VALUES
        return (too_empty and backend.has_float64) or super().needs_float64(backend)
