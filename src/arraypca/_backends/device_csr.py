"""Sparse rows whose entries are on a device."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .base import Array, Backend


@dataclass(frozen=True)
class DeviceCsr:
    """CSR without repeated entries, under SciPy's names."""

    backend: Backend
    data: Array
    indices: Array
    #: On the host, so that choosing rows does not wait for the device. It starts at 0.
    indptr: Array
    n_columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_columns

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def view(self, rows: slice) -> Self:
        starts = self.indptr[rows.start : rows.stop + 1]
        return self._with(slice(starts[0], starts[-1]), starts - starts[0])

    def __getitem__(self, rows: Array) -> Self:
        """A copy of the rows that a slice or an array on the host chooses."""
        firsts, lengths = self.indptr[:-1][rows], np.diff(self.indptr)[rows]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        rows_of, entries = self._row_of_each(starts), self.backend.xp.arange(starts[-1])
        return self._with(entries + self.backend.from_host(firsts - starts[:-1])[rows_of], starts)

    def toarray(self) -> Array:
        dense = self.backend.xp.zeros(self.shape, dtype=self.dtype)
        dense[self._row_of_each(self.indptr), self.indices] = self.data
        return dense

    def _row_of_each(self, starts: Array) -> Array:
        xp, ends = self.backend.xp, self.backend.from_host(starts[1:].astype(np.int64))
        return xp.searchsorted(ends, xp.arange(starts[-1]), side="right")

    def _with(self, entries: Array, starts: Array) -> Self:
        return replace(self, data=self.data[entries], indices=self.indices[entries], indptr=starts)
