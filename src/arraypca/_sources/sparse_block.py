"""SciPy sparse rows. Only the mostly filled columns get an anchor, since a column with one is stored in full."""

from dataclasses import dataclass

import numpy as np

from .._backends import HOST, Array, kernels
from .block import Block


@dataclass(frozen=True)
class SparseBlock(Block):
    """`rows` is a CSR array on the host. It may share the input's memory."""

    @property
    def allowed_drift(self) -> float:
        # Products of the stored values are float64. One bit of them spares an anchor up to half-filled columns.
        density = self.rows.nnz / (self.n_rows * self.n_columns)
        sparse = kernels.has_sparse_moments(density, self.precision, kernels.are_compiled(self.backend))
        return 1 / 2 if sparse else super().allowed_drift

    def guess_mean(self) -> Array:
        z = self._about(np.zeros(self.n_columns), None)._replace(backend=HOST)
        sums = kernels.moments(z, diagonal=True)
        mean, squares = sums.total / self.n_rows, sums.products / self.n_rows
        return self.rounded(self.widen(np.where(mean**2 > self.allowed_drift * squares, mean, 0.0)))

    def refuse_nonfinite(self) -> None:
        faults = np.flatnonzero(~np.isfinite(self.rows.data))
        if faults.size:
            row = int(np.searchsorted(self.rows.indptr, faults[0], side="right")) - 1
            self.place.refuse(self.rows.data[faults[0]], row, self.rows.indices[faults[0]])
