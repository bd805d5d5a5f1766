"""A CuPy sparse matrix as a source that stays on its device."""

from functools import cached_property
from typing import Any

from .._backends import Array, DeviceCsr, split_wide_values
from .block import Block, Place
from .sparse import SparseSource
from .sparse_check import checked

# Fewer and longer blocks than on the host, since each costs some launches and a wait.
_LONGER_BLOCKS = 4


class DeviceSparseSource(SparseSource):
    def _as_csr(self, matrix: Any) -> DeviceCsr:
        try:
            with self.backend.active():
                matrix = checked(matrix).tocsr()
                if not matrix.has_canonical_format:
                    matrix = matrix.copy()  # Adding up repeated entries reorders them.
                    matrix.sum_duplicates()
                return self._on_device(matrix, matrix.shape[1])
        except self.backend.memory_errors as error:
            raise MemoryError(
                f"{self.backend.name} has no room to check X and to copy it as CSR with sorted indices ({error}). "
                f"Free some memory, or pass X.get() with backend={self.backend.name!r}."
            ) from None

    def _on_device(self, compressed: Any, n_columns: int) -> DeviceCsr:
        starts = self.backend.to_host(compressed.indptr)
        rows = DeviceCsr(self.backend, compressed.data, compressed.indices, starts, n_columns)
        return rows.view(slice(0, len(starts) - 1))  # Without any entries beyond the last row's.

    def _needs_float64(self) -> bool:
        return False  # The sparse kernels widen for themselves, and dense chunks are best left narrow.

    def _block_rows(self, result_size: int, width: int) -> int:
        return _LONGER_BLOCKS * super()._block_rows(result_size, width)

    @cached_property
    def _columns(self) -> DeviceCsr:
        """The transpose."""
        return self._on_device(self.backend.sparse(self._matrix).tocsc(), self.n_rows)

    def _read(self, rows: slice, columns: slice, kept: Array | None) -> tuple[Any, Array | None]:
        if columns == slice(None):
            return super()._read(rows, columns, kept)
        values = self._columns.view(columns).toarray().T
        return split_wide_values(
            values if kept is None else self.backend.take_rows(values, kept), self._computed_in
        )

    def _block(self, residue: Array | None, weights: Array | None, place: Place, values: Any) -> Block:
        make = super()._block if isinstance(values, DeviceCsr) else self._dense_block
        return make(residue, weights, place, values)
