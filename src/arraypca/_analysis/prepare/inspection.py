"""What the first pass learns of the values as they are written, for the descriptives and the rules."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rules.codes import Ends
from ..rules.stray import Rows, StrayRows
from ..statistics.descriptives import Descriptives
from ..tables.table import Floats, Table, TableRows

SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 1 << 21


class Inspection:
    """`names` are the active columns, of which there are `n_active`, and then the supplementary numbers."""

    def __init__(self, table: Table, names: list[Hashable], n_active: int, *, for_rules: bool) -> None:
        self.names, self.active, self._for_rules = names, names[:n_active], for_rules
        self.descriptives, self.ends, self.stray = (
            Descriptives(len(names)),
            Ends(len(names)),
            StrayRows(table),
        )
        self.sample_size = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(names))
        self.first_rows: Floats = np.empty((0, n_active))
        self.first_labels: list[Any] = []

    @property
    def has_sample(self) -> bool:
        return len(self.first_rows) == self.sample_size

    def add(self, rows: TableRows, offsets: NDArray[np.int64], weights: Floats | None, labels: Any) -> None:
        """`labels` has None for each row, if the table has none."""
        values, active = rows.numbers[:, : len(self.names)], rows.numbers[:, : len(self.active)]
        if (room := self.sample_size - len(self.first_rows)) > 0:
            self.first_rows = np.concatenate([self.first_rows, active[:room]])
            self.first_labels += labels[:room].tolist()
        if weights is not None:
            values, weights = values[weights > 0], weights[weights > 0]
        extremes = (
            self.descriptives.update(values, weights) if len(values) else np.zeros((2, len(self.names)))
        )
        if self._for_rules:
            largest = np.abs(extremes[:, : len(self.active)]).max(axis=0)
            self.stray.add(rows.unit, Rows(active, offsets, rows.positions, labels), largest)
            self.ends.update(values, extremes)
