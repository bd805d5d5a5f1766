"""Tables made of records of text cells: delimited files and worksheets."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ..cells import kind_of_values, parse_columns, proven_mark
from ..codes import MissingCodes
from ..messages import quoted
from ..table import DECIMAL_COMMA, Table, TableRows
from .layout import Layout, skip_advice
from .sample import SAMPLE_CELLS, Record, holds_data
from .skipping import skip_flag

# Cells and records that together make a sample. A very wide table must do with fewer records.
_ENOUGH = [(SAMPLE_CELLS, 20), (10 * SAMPLE_CELLS, 6)]


def take_sample(records: Iterable[Record]) -> tuple[list[Record], bool]:
    """The first non-empty records, and whether they are all there is."""
    sample: list[Record] = []
    cells = 0
    for record in records:
        if any(cell.strip() for cell in record.cells):
            if any(cells > size and len(sample) >= count for size, count in _ENOUGH):
                return sample, False
            sample.append(record)
            cells += len(record.cells)
    return sample, True


class RecordTable(Table):
    def __init__(
        self, source: str, layout: Layout, reading: list[tuple[str, str]], codes: MissingCodes
    ) -> None:
        row_names = layout.names[0] if layout.levels else None
        facts = reading + layout.reading
        super().__init__(
            source, layout.names, layout.kinds, facts, row_names=row_names, named=layout.has_header
        )
        self.layout, self.codes = layout, codes
        self.doubts = layout.doubts
        self.levels = [*layout.names[: layout.levels]]
        # Undecided until a value shows it. The rows before that value read the same with either mark.
        self.decimal = layout.decimal or ("." if layout.presumes_point else None)
        self.settle_kinds(
            layout.unsettled, lambda cells: kind_of_values(codes.without_words([*filter(None, cells)]))
        )

    def distrust_point(self) -> None:
        if self.layout.presumes_point:
            self.decimal = self.layout.decimal

    def how_to_skip(self, unit: str, positions: Sequence[int], at_end: bool) -> str:
        # Counted from the end, they hold for a longer export too.
        after = self.last_line() + 1 if at_end else 0
        return f"pass {skip_flag([line - after for line in positions])}"

    @abstractmethod
    def last_line(self) -> int:
        """The number of the last that is not blank, skipped or not."""

    def rows_from(
        self, records: Iterable[Record], numbers: Sequence[Hashable], texts: Sequence[Hashable]
    ) -> TableRows:
        shape = self.layout.shape
        kept = [record for record in records if holds_data(record.cells, shape.delimiter)]
        columns = list(zip(*map(shape.fit, kept), strict=True)) or [()] * shape.width
        numeric = [self.codes.without_words(columns[field]) for field in self.offsets_of(numbers)]
        if self.decimal is None:
            self.decimal = proven_mark(
                numeric,
                lambda column, row: f"{shape.unit} {kept[row].line}, column {quoted(numbers[column])}",
            )
            if self.decimal == ",":
                self.readings[0][1].append(DECIMAL_COMMA)
        matrix = parse_columns(
            numeric,
            len(kept),
            numbers,
            self.decimal or ".",
            lambda row: f"{shape.unit} {kept[row].line}",
            row_remedy=lambda row: skip_advice(kept[row]),
        )
        lines = np.array([record.line for record in kept], dtype=np.int64)
        return TableRows(
            matrix, [text_array(columns[field]) for field in self.offsets_of(texts)], lines, shape.unit
        )


def text_array(cells: Iterable[str]) -> np.ndarray:
    return np.array([cell.strip() or None for cell in cells], dtype=object)
