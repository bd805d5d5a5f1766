"""Excel workbooks."""

import io
import re
import warnings
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, cast
from zipfile import BadZipFile, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from ..findings import Finding, doubt
from .cells import is_value, shown_mark
from .messages import listed, option, printable, quoted
from .table import ReadOptions, TableRows
from .text.layout import find_layout
from .text.records import RecordTable, take_sample
from .text.sample import Record, is_blank_table, usual_rows
from .text.skipping import LineSkipper
from .workbook_limits import check_archive, check_cells

_FORMULA_ROWS = _TOP_ROWS = 100
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_EMPTY_FILL = re.compile(rb"<(\w+:|)fill\s*(?:/>|>\s*</\1fill>)")
# Cells beyond this many empty columns are no part of the table.
_WIDEST_GAP = 50


class _Sheet(NamedTuple):
    title: str
    #: Of each row that has values, from column A to its last.
    records: list[Record]
    #: How many values each column has.
    filled: Counter[int]
    decimal: str | None


class _Parts(ZipFile):
    """Gives openpyxl two forms that are legal, but that it does not know, in the forms that it does."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._is_strict = False
        self._is_strict = b"purl.oclc.org/ooxml" in self.read("_rels/.rels")

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        part = super().open(name, *arguments, **options)
        if not (self._is_strict or name == "xl/styles.xml"):
            return part
        with part:
            content = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", part.read())
        return io.BytesIO(_EMPTY_FILL.sub(rb"<\1fill><\1patternFill/></\1fill>", content))


class SheetTable(RecordTable):
    """One worksheet, held in memory, since parsing it again would take seconds."""

    options = frozenset(["decimal", "header", "row_names", "sheet", "skip_lines"])

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        with _workbook(path, source, formulas=False) as book:
            chosen, found = _choose_sheet(book, source, options)
            sheet, records, filled, decimal = _read_sheet(chosen, source, options.decimal)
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

        sample, complete = take_sample(self._records)
        try:
            if not usual_rows(sample) and not is_blank_table(sample):
                raise ValueError(f"{place} holds no numbers.")
            layout = find_layout(
                sample, source, f"{place}, row", ",", replace(options, decimal=decimal), complete=complete
            )
        except ValueError as error:
            for other in (finding.text for finding in found if not finding.is_certain):
                error.add_note(other)
            raise
        super().__init__(source, layout, reading, options)
        self.found += [*found, *(skipper.doubts if skipper else ())]
        if strays:
            self.found.append(
                doubt(f"Ignored, as far to the side of the table in {place}: {listed(strays, 5)}.")
            )
        empty = {field: name for field, name in enumerate(self.names, margin) if self.kinds[name] == "empty"}
        formulas = _formula_fields(path, source, sheet, layout.first_line) if empty else set()
        if unsaved := [quoted(name) for field, name in empty.items() if field in formulas]:
            text = (
                f"Set aside as empty, because {source} holds formulas there but no values: {listed(unsaved)}. "
                "Open it in a spreadsheet program and save it, which computes them."
            )
            self.found.append(doubt(text))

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
            reader = ExcelReader(file, read_only=True, data_only=not formulas)
            reader.archive = _Parts(file)
            reader.read()
            yield reader.wb
        except (BadZipFile, EOFError, LookupError, OSError, SyntaxError, zlib.error) as error:
            raise ValueError(
                f"{source} is a zip file, but no readable xlsx workbook ({error}). Save it as xlsx or CSV."
            ) from None


def _formula_fields(path: Path, source: str, title: str, first_row: int) -> set[int]:
    with _workbook(path, source, formulas=True) as book:
        book[title].reset_dimensions()
        rows = book[title].iter_rows(min_row=first_row, max_row=first_row + _FORMULA_ROWS)
        return {field for row in rows for field, cell in enumerate(row) if cell.data_type == "f"}


def _choose_sheet(book: Any, source: str, options: ReadOptions) -> tuple[Any, list[Finding]]:
    """The one that is named, or else the first visible one with a table."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        # Some programs record a wrong size, at which reading would stop.
        sheet.reset_dimensions()
    if options.sheet is not None:
        if options.sheet not in sheets:
            raise ValueError(
                f"{source} has no sheet {quoted(options.sheet)}, only {listed([*map(quoted, sheets)])}."
            )
        return sheets[options.sheet], []
    tops = {title: [*islice(_filled_rows(sheet), _TOP_ROWS)] for title, sheet in sheets.items()}
    filled = [title for title in sheets if tops[title]]
    if not filled:
        raise ValueError(f"{source} is empty.")
    visible = [title for title in filled if sheets[title].sheet_state == "visible"] or filled
    tables = [] if options.as_is else [title for title in visible if _has_table(tops[title])]
    title = (tables or visible)[0]
    if len(visible) == 1:
        return sheets[title], []
    if len(tables) == 1:
        return sheets[title], [Finding("sheet", quoted(title))]
    text = (
        f"{source} has the sheets {listed([*map(quoted, visible)])}, and {quoted(title)} is read. "
        f"Choose another with {option('sheet')}."
    )
    return sheets[title], [doubt(text)]


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[int], Sequence[Any]]]:
    """Each row that has values: its number, the fields that have them, and its cells up to the last of those."""
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if used := [field for field, cell in enumerate(row) if cell not in (None, "")]:
            yield line, used, row[: used[-1] + 1]


def _has_table(rows: Sequence[tuple[int, list[int], Sequence[Any]]]) -> bool:
    return sum(sum(is_value(str(cells[field])) for field in used) > 1 for _, used, cells in rows) > 1


def _read_sheet(sheet: Any, source: str, decimal: str | None) -> _Sheet:
    rows: list[tuple[int, Any]] = []
    counts: Counter[int] = Counter()
    size = 0
    for line, used, cells in _filled_rows(sheet):
        check_cells(size := size + len(cells), f"{source}, sheet {printable(sheet.title)}")
        counts.update(used)
        rows.append((line, cells))
    if decimal is None:
        # A cell that is a number has no mark, so only those that are text can show it.
        typed = [cell for _, cells in rows for cell in cells if isinstance(cell, str) and is_value(cell)]
        decimal = shown_mark([typed]) or (None if any("," in cell for cell in typed) else ".")
    for offset, (line, cells) in enumerate(rows):
        rows[offset] = Record(line, [_text(cell, decimal or ".") for cell in cells])
    return _Sheet(sheet.title, cast(list[Record], rows), counts, decimal)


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
    return "" if cell is None else unescape(str(cell))
