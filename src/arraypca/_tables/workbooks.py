"""Excel workbooks."""

import warnings
import zlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl

from .messages import listed, printable, quoted
from .table import ReadOptions, TableRows
from .text.layout import find_layout
from .text.records import RecordTable, take_sample
from .text.sample import Record

_FORMULA_ROWS = 100


class SheetTable(RecordTable):
    """One worksheet, held in memory: Excel bounds its size, and parsing it again would take seconds."""

    options = frozenset(["decimal", "header", "row_names", "sheet"])

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        decimal = options.decimal or "."
        sheet, visible, margin, self._records = _read_sheet(path, source, options.sheet, decimal)
        sample, complete = take_sample(self._records)
        unit = f"{source}, sheet {printable(sheet)}, row"
        layout = find_layout(sample, source, unit, ",", replace(options, decimal=decimal), complete=complete)
        super().__init__(source, layout, [("format", "xlsx"), ("sheet", sheet)])
        empty = {field: name for field, name in enumerate(self.names, margin) if self.kinds[name] == "empty"}
        formulas = _formula_fields(path, source, sheet, layout.first_line) if empty else set()
        if unsaved := [quoted(name) for field, name in empty.items() if field in formulas]:
            self.doubts.append(
                f"Set aside as empty, because {source} holds formulas there but no values: {listed(unsaved)}. "
                "Open it in a spreadsheet program and save it, which computes them."
            )
        if options.sheet is None and len(visible) > 1:
            self.doubts.append(
                f"{source} has the sheets {listed([*map(quoted, visible)])}. "
                "The first is read; --sheet chooses another."
            )

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        for start in range(self.layout.first_line - 1, len(self._records), self.rows_per_block):
            yield self.rows_from(self._records[start : start + self.rows_per_block], numbers, texts)


@contextmanager
def _workbook(path: Path, source: str, *, formulas: bool) -> Iterator[Any]:
    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore", UserWarning)
        try:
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


def _read_sheet(
    path: Path, source: str, wanted: str | None, decimal: str
) -> tuple[str, list[str], int, list[Record]]:
    """The title of the sheet read, those of all visible sheets with values, its first used column, and its rows."""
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
        rows = [[_text(cell, decimal) for cell in row] for row in sheets[title].iter_rows(values_only=True)]

    used = [field for row in rows for field in _used_ends(row)]
    first, last = min(used, default=0), max(used, default=0)
    padded = (row + [""] * (last + 1 - len(row)) for row in rows)
    return title, visible, first, [Record(line, row[first : last + 1]) for line, row in enumerate(padded, 1)]


def _used_ends(row: Sequence[str]) -> list[int]:
    used = [field for field, cell in enumerate(row) if cell]
    return used[:1] + used[-1:]


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return "" if cell is None else str(cell)
