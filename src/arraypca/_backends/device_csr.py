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
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        return self._with(self.backend.from_host(entries), starts)

    def toarray(self) -> Array:
        xp = self.backend.xp
        dense = xp.zeros(self.shape, dtype=self.dtype)
        ends = self.backend.from_host(self.indptr[1:].astype(np.int64))
        dense[xp.searchsorted(ends, xp.arange(self.nnz), side="right"), self.indices] = self.data
        return dense

    def _with(self, entries: Array, starts: Array) -> Self:
        return replace(self, data=self.data[entries], indices=self.indices[entries], indptr=starts)
