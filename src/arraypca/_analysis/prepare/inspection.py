"""What the first pass learns of the values as they are written, for the descriptives and the warnings."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..statistics.descriptives import Descriptives
from ..tables.table import Floats, TableRows
from .codes import Ends
from .edges import Edges, part_of

SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 1 << 21


class Inspection:
    """`names` are the active columns, of which there are `n_active`, and then the supplementary numbers."""

    def __init__(self, names: list[Hashable], n_active: int) -> None:
        self.names, self._n_active = names, n_active
        self.descriptives, self.ends = Descriptives(len(names)), Ends(len(names))
        self.sample_size = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(names))
        self.first_rows: Floats = np.empty((0, n_active))
        self.edges = Edges()

    def add(self, rows: TableRows, weights: Floats | None, labels: Any) -> None:
        values, active = rows.numbers[:, : len(self.names)], rows.numbers[:, : self._n_active]
        if (room := self.sample_size - len(self.first_rows)) > 0:
            self.first_rows = np.concatenate([self.first_rows, active[:room]])
        self.edges.add(part_of(rows.unit, active, rows.positions, labels))
        if weights is not None:
            values, weights = values[weights > 0], weights[weights > 0]
        if len(values):
            self.ends.update(values, self.descriptives.update(values, weights))
