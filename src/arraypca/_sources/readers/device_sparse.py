"""A CuPy sparse matrix that stays on its device."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._backends import Array, Backend, DeviceCsr, split_wide_values
from ..._kernels import Block
from .base import ALL, Arithmetic, Window
from .sparse import SparseReader
from .sparse_check import checked

# Fewer and longer blocks than on the host, since each costs some launches and a wait.
_LONGER_BLOCKS = 4


class DeviceSparseReader(SparseReader):
    def _as_csr(self, matrix: Any) -> DeviceCsr:
        try:
            with self.home.active():
                matrix = checked(matrix).tocsr()
                if not matrix.has_canonical_format:
                    matrix = matrix.copy()  # Adding up repeated entries reorders them.
                    matrix.sum_duplicates()
                return self._on_device(matrix, matrix.shape[1])
        except self.home.memory_errors as error:
            raise MemoryError(
                f"{self.home.name} has no room to check X and to copy it as CSR with sorted indices ({error}). "
                f"Free some memory, or pass X.get() with backend={self.home.name!r}."
            ) from None

    def _on_device(self, compressed: Any, n_columns: int) -> DeviceCsr:
        starts = self.home.to_host(compressed.indptr)
        rows = DeviceCsr(self.home, compressed.data, compressed.indices, starts, n_columns)
        return rows.view(slice(0, len(starts) - 1))  # Without any entries beyond the last row's.

    def _columns_of_rows(self, columns: Array) -> DeviceCsr:
        home, rows, places = self.home, self._by_row, np.full(self.shape[1], -1, np.int32)
        places[columns] = np.arange(len(columns))
        with home.active():
            indices = home.from_host(places)[rows.indices]
            (kept,) = home.xp.nonzero(indices >= 0)
            starts = home.to_host(home.xp.searchsorted(kept, home.from_host(rows.indptr)))
            narrow = home.sparse(
                DeviceCsr(
                    home, rows.data[kept], indices[kept], starts.astype(rows.indptr.dtype), len(columns)
                )
            )
            narrow.has_canonical_format = narrow.has_sorted_indices = bool((np.diff(columns) > 0).all())
            return self._as_csr(narrow)

    @cached_property
    def _by_column(self) -> DeviceCsr:
        """The transpose."""
        return self._on_device(self.home.sparse(self._by_row).tocsc(), self.shape[0])

    def block(self, window: Window, arithmetic: Arithmetic) -> Block:
        if window.columns == ALL:
            return super().block(window, arithmetic)
        values = self._by_column.view(window.columns).toarray().T
        if window.kept is not None:
            values = self.home.take(values, window.kept, axis=0)
        values, residue = split_wide_values(values, arithmetic.precision)
        return self._make(values, window, arithmetic, residue)

    def block_rows(self, arithmetic: Arithmetic, result_size: int, width: int, drops_rows: bool) -> int:
        return _LONGER_BLOCKS * super().block_rows(arithmetic, result_size, width, drops_rows)

    def needs_float64(self, backend: Backend) -> bool:
        # However empty it is: the sparse kernels widen for themselves, and dense chunks are best left narrow.
        return not backend.has_exact_float32
