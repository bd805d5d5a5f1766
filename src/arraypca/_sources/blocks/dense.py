"""Dense rows."""

from dataclasses import replace
from typing import Self

import numpy as np

from ... import _kernels as kernels
from ..._backends import Array, dtype_name, itemsize, move, spans
from ..block import Block

# Enough rows that their mean is rarely off by a third of a standard deviation in any column.
_SAMPLE_ROWS = 256
_CANDIDATES = 64


class DenseBlock(Block):
    def widened(self) -> Self:
        precise = self.backend.precise
        residue = None if self.residue is None else move(self.residue, precise)
        return replace(super().widened(), rows=move(self.rows, precise), residue=residue)

    def guess_mean(self) -> Array:
        backend = self.backend
        size = _SAMPLE_ROWS * (8 if backend.accelerated else 1)
        if self.weights is None:
            step = max(1, self.n_rows // size)
            sample = self.rows[step // 2 :: step, :]
        else:  # Rows are drawn in proportion to their weights, from among more that are evenly spaced.
            step = max(1, self.n_rows // (_CANDIDATES * size))
            reached = np.cumsum(self.weights[::step])
            size = min(size, 4 * self.n_rows)
            picks = step * np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])
            sample = backend.take_rows(self.rows, picks)
        first = self.widen(backend.cast(sample[0, :], self.precision))
        total = kernels.moments(kernels.Rows(backend, sample, self.precision, first), diagonal=True).total
        return self.rounded(first + total / sample.shape[0])

    def refuse_nonfinite(self) -> None:
        if "float" not in dtype_name(self.rows):
            return
        xp = self.backend.xp
        for span in spans(self.n_rows, self.backend.chunk_rows(self.n_columns * itemsize(self.precision), 1)):
            chunk = self.rows[span, :]
            if not bool(xp.all(xp.isfinite(chunk))):
                values = self.backend.to_host(chunk)
                row, column = np.argwhere(~np.isfinite(values))[0]
                empty = len(values) > 1 and not np.isfinite(values[:, column]).any()
                self.place.refuse(values[row, column], span.start + row, column, empty)
