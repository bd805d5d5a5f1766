"""Excel workbooks."""

import warnings
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.utils import get_column_letter

from .messages import listed, printable, quoted
from .table import ReadOptions, TableRows
from .text.layout import find_layout
from .text.records import RecordTable, take_sample
from .text.sample import Record, is_blank_table, usual_rows
from .text.skipping import LineSkipper
from .workbook_limits import check_archive, check_cells

_FORMULA_ROWS = 100
# Cells beyond this many empty columns are no part of the table.
_WIDEST_GAP = 50


class _Sheet(NamedTuple):
    title: str
    #: The titles of all visible sheets that have values.
    visible: list[str]
    #: Of each row that has values, from column A to its last.
    records: list[Record]
    #: How many values each column has.
    filled: Counter[int]


class SheetTable(RecordTable):
    """One worksheet, held in memory, since parsing it again would take seconds."""

    options = frozenset(["decimal", "header", "row_names", "sheet", "skip_lines"])

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        decimal = options.decimal or "."
        sheet, visible, records, filled = _read_sheet(path, source, options.sheet, decimal)
        place, reading = f"{source}, sheet {printable(sheet)}", [("format", "xlsx"), ("sheet", sheet)]
        margin, stop = _table_columns(filled)
        strays = [
            f"{get_column_letter(field + 1)}{line}"
            for line, cells in records
            for field in (*range(min(margin, len(cells))), *range(stop, len(cells)))
            if cells[field]
        ]
        check_cells(len(records) * (stop - margin), place)
        for _, cells in records:
            cells[:] = cells[margin:stop] + [""] * (stop - max(margin, len(cells)))
        self._records = [record for record in records if any(record.cells)]
        self._last_line, skipper = self._records[-1].line if self._records else 0, None
        if options.skip_lines:
            skipper = LineSkipper(options.skip_lines, place, lambda _: self._last_line)
            self._records = [row for row in self._records if not skipper.skips(row.line, ",".join(row.cells))]
            reading += skipper.reading

        others = f"{source} has the sheets {listed([*map(quoted, visible)])}." if len(visible) > 1 else ""
        sample, complete = take_sample(self._records)
        try:
            if not usual_rows(sample) and not is_blank_table(sample):
                raise ValueError(f"{place} holds no numbers.")
            layout = find_layout(
                sample, source, f"{place}, row", ",", replace(options, decimal=decimal), complete=complete
            )
        except ValueError as error:
            raise ValueError(f"{error} {others} Choose one with --sheet." if others else error) from None
        super().__init__(source, layout, reading, options.codes)
        self.doubts += skipper.doubts if skipper else []
        if strays:
            self.doubts.append(f"Ignored, as far to the side of the table in {place}: {listed(strays, 5)}.")
        empty = {field: name for field, name in enumerate(self.names, margin) if self.kinds[name] == "empty"}
        formulas = _formula_fields(path, source, sheet, layout.first_line) if empty else set()
        if unsaved := [quoted(name) for field, name in empty.items() if field in formulas]:
            self.doubts.append(
                f"Set aside as empty, because {source} holds formulas there but no values: {listed(unsaved)}. "
                "Open it in a spreadsheet program and save it, which computes them."
            )
        if options.sheet is None and others:
            self.doubts.append(f"{others} The first is read. Choose another with --sheet.")

    def last_line(self) -> int:
        return self._last_line

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        first = bisect_left(self._records, self.layout.first_line, key=lambda record: record.line)
        for start in range(first, len(self._records), self.rows_per_block):
            yield self.rows_from(self._records[start : start + self.rows_per_block], numbers, texts)


@contextmanager
def _workbook(path: Path, source: str, *, formulas: bool) -> Iterator[Any]:
    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore", UserWarning)
        try:
            check_archive(ZipFile(file), source)
            # Sheets are parsed only as they are read.
            yield openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
        except (BadZipFile, EOFError, LookupError, OSError, SyntaxError, zlib.error) as error:
            raise ValueError(
                f"{source} is a zip file, but no readable xlsx workbook ({error}). Save it as xlsx or CSV."
            ) from None


def _formula_fields(path: Path, source: str, title: str, first_row: int) -> set[int]:
    with _workbook(path, source, formulas=True) as book:
        book[title].reset_dimensions()
        rows = book[title].iter_rows(min_row=first_row, max_row=first_row + _FORMULA_ROWS)
        return {field for row in rows for field, cell in enumerate(row) if cell.data_type == "f"}


def _read_sheet(path: Path, source: str, wanted: str | None, decimal: str) -> _Sheet:
    with _workbook(path, source, formulas=False) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            # Some programs record a wrong size, at which reading would stop.
            sheet.reset_dimensions()
        filled = [
            title
            for title, sheet in sheets.items()
            if any(cell is not None for row in sheet.iter_rows(values_only=True) for cell in row)
        ]
        if wanted is not None and wanted not in sheets:
            raise ValueError(
                f"{source} has no sheet {quoted(wanted)}, only {listed([*map(quoted, sheets)])}."
            )
        if not filled:
            raise ValueError(f"{source} is empty.")
        visible = [title for title in filled if sheets[title].sheet_state == "visible"] or filled
        title = wanted or visible[0]
        records, size = [], 0
        counts: Counter[int] = Counter()
        for line, row in enumerate(sheets[title].iter_rows(values_only=True), 1):
            if used := [field for field, cell in enumerate(row) if cell not in (None, "")]:
                check_cells(size := size + used[-1] + 1, f"{source}, sheet {printable(title)}")
                counts.update(used)
                records.append(Record(line, [_text(cell, decimal) for cell in row[: used[-1] + 1]]))
    return _Sheet(title, visible, records, counts)


def _table_columns(filled: Counter[int]) -> tuple[int, int]:
    """The start and stop of the fullest run of columns."""
    runs = [[field] for field in sorted(filled)[:1]] or [[0]]
    for before, field in pairwise(sorted(filled)):
        if field - before > _WIDEST_GAP:
            runs.append([])
        runs[-1].append(field)
    fullest = max(runs, key=lambda run: sum(filled[field] for field in run))
    return fullest[0], fullest[-1] + 1


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return "" if cell is None else str(cell)
