"""Sparse rows. Only the mostly filled columns get an anchor, since a column with one is stored in full."""

import numpy as np

from ... import _kernels as kernels
from ..._backends import Array, Backend, backend_of
from ..block import Block


class SparseBlock(Block):
    """`rows` is a SciPy CSR array or a `DeviceCsr`. It may share the input's memory."""

    @property
    def _keeper(self) -> Backend:
        """Where the stored values are."""
        return backend_of(self.rows.data)

    @property
    def allowed_drift(self) -> float:
        # Products of the stored values are float64. One bit of them spares an anchor up to half-filled columns.
        sparse = kernels.multiplies_stored_values(kernels.Rows(self.backend, self.rows, self.precision))
        return 1 / 2 if sparse else super().allowed_drift

    def guess_mean(self) -> Array:
        xp = self._keeper.xp
        z = self._about(xp.zeros(self.n_columns), None)._replace(backend=self._keeper)
        sums = kernels.moments(z, diagonal=True)
        mean, squares = sums.total / self.n_rows, sums.products / self.n_rows
        return self.rounded(self.widen(xp.where(mean**2 > self.allowed_drift * squares, mean, 0.0)))

    def refuse_nonfinite(self) -> None:
        xp = self._keeper.xp
        faults = xp.nonzero(~xp.isfinite(self.rows.data))[0]
        if faults.size:
            entry = int(faults[0])
            row = int(np.searchsorted(self.rows.indptr, entry, side="right")) - 1
            self.place.refuse(float(self.rows.data[entry]), row, int(self.rows.indices[entry]))
