"""Rows that are named by several columns together."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from .cells import Kind
from .table import ROW_NAMES, Table, TableRows


def with_joined_levels(table: Table) -> Table:
    return _JoinedLevels(table) if len(table.levels) > 1 else table


class _JoinedLevels(Table):
    """The table with one more column, which labels each row with all of its levels."""

    def __init__(self, table: Table) -> None:
        kinds: list[Kind] = ["text", *table.kinds.values()]
        super().__init__(table.source, [ROW_NAMES, *table.names], kinds, row_names=ROW_NAMES)
        self.readings, self.found, self.files = table.readings, table.found, table.files
        self.number_readers, self.subheads, self.arrow_types = (
            table.number_readers,
            table.subheads,
            table.arrow_types,
        )
        self._table, self.narrow_types, self.vectors = table, table.narrow_types, table.vectors

    def distrust_point(self) -> None:
        self._table.distrust_point()

    def lines_to_skip(self, positions: Sequence[int], at_end: bool) -> list[int]:
        return self._table.lines_to_skip(positions, at_end)

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        levels = self._table.levels if ROW_NAMES in texts else []
        stored = [name for name in dict.fromkeys([*texts, *levels]) if name != ROW_NAMES]
        if ROW_NAMES in numbers:
            raise ValueError(f"The row names of {self.source} are not numbers. Choose other columns.")
        for rows in self._table.read(numbers, stored):
            columns = dict(zip(stored, rows.texts, strict=True))
            parts = zip(*(columns[level] for level in levels), strict=True)
            joined = [", ".join("" if cell is None else str(cell) for cell in cells) for cells in parts]
            columns[ROW_NAMES] = np.array(joined, dtype=object)
            yield replace(rows, texts=[columns[name] for name in texts])
