"""What the first pass learns of the values as they are written, for the descriptives and the rules."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Finding
from ..rules.codes import Ends
from ..rules.stray import Rows, StrayRows
from ..statistics.descriptives import DESCRIPTIVES, Descriptives
from ..tables.table import Floats, Table, TableRows

SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 1 << 21


class Inspection:
    """`names` are the active columns, of which there are `n_active`, and then the supplementary numbers.

    `drops` says that the rows with blanks will not be analysed.
    """

    def __init__(
        self, table: Table, names: list[Hashable], n_active: int, *, for_rules: bool, drops: bool = False
    ) -> None:
        self.names, self.active, self._for_rules = names, names[:n_active], for_rules and n_active > 0
        self.descriptives, self.ends, self.stray = (
            Descriptives(len(names)),
            Ends(len(names)),
            StrayRows(table),
        )
        self.sample_size = min(SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(names)))
        self._complete = Descriptives(len(names)) if drops else None
        self.first_rows: Floats = np.empty((0, n_active))
        self.first_labels: list[Any] = []
        self._as_written, self._placed = StrayRows(table), np.empty(0, np.int64)

    @property
    def has_sample(self) -> bool:
        return len(self.first_rows) == self.sample_size

    def described(self, ddof: float) -> Floats:
        """The descriptives of the rows analysed, with the blanks of all."""
        table: Floats = self.descriptives.table(ddof)
        if self._complete is not None:
            table = np.where(np.array(DESCRIPTIVES) == "blanks", table, self._complete.table(ddof))
        return table

    def stray_rows(self) -> list[Finding]:
        found = self.stray.findings()
        if any(finding.is_act for finding in found):
            return found
        acts = [
            each
            for each in self._as_written.findings()
            if each.kind == "summaries" and each.rows[0] not in self._placed
        ]
        return acts or found

    def add_as_written(self, rows: TableRows, offsets: NDArray[np.int64], labels: Any, placed: Any) -> None:
        """A spreadsheet's total takes in the codes for a missing value, and the rows that are `placed` here."""
        if self._for_rules:
            active = (rows.numbers if rows.coded is None else rows.coded)[:, : len(self.active)]
            self._placed, largest = placed, np.fmax.reduce(np.abs(active))
            self._as_written.add(rows.unit, Rows(active, offsets, rows.positions, labels), largest)

    def add(
        self,
        rows: TableRows,
        offsets: NDArray[np.int64],
        weights: Floats | None,
        labels: Any,
        complete: Any = None,
    ) -> None:
        """`labels` has None for each row, if the table has none. `complete` is None if all the rows are."""
        values, active = rows.numbers[:, : len(self.names)], rows.numbers[:, : len(self.active)]
        if (room := self.sample_size - len(self.first_rows)) > 0:
            self.first_rows = np.concatenate([self.first_rows, active[:room]])
            self.first_labels += labels[:room].tolist()
        if self._complete is not None:
            used = np.ones(len(values), bool) if complete is None else complete
            if (used := used if weights is None else used & (weights > 0)).any():
                self._complete.update(values[used], None if weights is None else weights[used])
        if weights is not None:
            values, weights = values[weights > 0], weights[weights > 0]
        extremes = (
            self.descriptives.update(values, weights) if len(values) else np.zeros((2, len(self.names)))
        )
        if self._for_rules:
            largest = np.abs(extremes[:, : len(self.active)]).max(axis=0)
            self.stray.add(rows.unit, Rows(active, offsets, rows.positions, labels), largest)
            self.ends.update(values, extremes)
