"""Tables made of records of text cells: delimited files and worksheets."""

import math
import re
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ...findings import Finding, UnsettledError, question
from ..cells import Kind, kind_of_values, proven_mark
from ..messages import quoted
from ..table import DECIMAL_COMMA, ReadOptions, Table, TableRows
from .layout import Layout, skip_advice
from .sample import SAMPLE_CELLS, Record, holds_data, is_remark
from .skipping import spelled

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
        self, source: str, layout: Layout, facts: list[tuple[str, str]], options: ReadOptions
    ) -> None:
        row_names = layout.names[0] if layout.levels else None
        super().__init__(
            source,
            layout.names,
            layout.kinds,
            facts + layout.reading,
            row_names=row_names,
            named=layout.has_header,
        )
        self.layout, self.reading = layout, options.among(layout.names)
        self.found, self.subheads = [*layout.findings], layout.subheads
        self._end = math.inf
        """The line on which the remarks below the table start, once they have been met."""
        self.number_readers = [options.number_reader()]
        self.levels = [*layout.names[: layout.levels]]
        # Undecided until a value shows it. The rows before that value read the same with either mark.
        self.decimal = layout.decimal or ("." if layout.presumes_point else None)
        self.settle_kinds(layout.unsettled, self._kind_of)

    def _kind_of(self, name: Hashable, cells: Iterable[str | None]) -> Kind:
        values = self.reading.codes.of(name).without_words([*filter(None, cells)])
        return kind_of_values(values, as_is=self.reading.as_is)

    def distrust_point(self) -> None:
        if self.layout.presumes_point:
            self.decimal = self.layout.decimal

    def lines_to_skip(self, positions: Sequence[int], at_end: bool) -> list[int]:
        # Counted from the end, they hold for a longer export too.
        after = self.last_line() + 1 if at_end else 0
        return [int(line) - after for line in positions]

    @abstractmethod
    def last_line(self) -> int:
        """The number of the last that is not blank, skipped or not."""

    def rows_from(
        self, records: Iterable[Record], numbers: Sequence[Hashable], texts: Sequence[Hashable]
    ) -> TableRows:
        shape = self.layout.shape
        kept = [
            record
            for record in records
            if holds_data(record.cells, shape.delimiter) and record.line < self._end
        ]
        try:
            return self._parsed(kept, numbers, texts)
        except ValueError as error:
            remarks = [record for record in kept if is_remark(record, shape.width)]
            if self.reading.as_is or not remarks:
                raise
            if not re.match(rf"{re.escape(shape.unit)} {remarks[0].line}\b", str(error)):
                raise
            # Lines without values cannot be rows, if they end the table. Inside it they may be damaged ones.
            lines = [line for record in remarks for line in record.lines]
            if kept[-len(remarks) :] != remarks or lines[-1] < self.last_line():
                # Other files would lose a row with that number.
                if len(self.origin.paths) > 1:
                    raise
                raise UnsettledError([question(str(error), skip_lines=[*remarks[0].lines])]) from None
        self._end = lines[0]
        self.found.append(Finding("remarks", f"{shape.unit} {spelled(lines)}"))
        return self.rows_from(kept, numbers, texts)

    def _parsed(
        self, kept: list[Record], numbers: Sequence[Hashable], texts: Sequence[Hashable]
    ) -> TableRows:
        shape, codes = self.layout.shape, self.reading.codes
        columns = list(zip(*map(shape.fit, kept), strict=True)) or [()] * shape.width
        numeric = [
            codes.of(name).without_words(columns[field])
            for name, field in zip(numbers, self.offsets_of(numbers), strict=True)
        ]
        if self.decimal is None:
            self.decimal = proven_mark(
                numeric,
                lambda column, row: f"{shape.unit} {kept[row].line}, column {quoted(numbers[column])}",
            )
            if self.decimal == ",":
                self.readings[0][1].append(DECIMAL_COMMA)
        matrix = self.number_readers[0].parse(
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
