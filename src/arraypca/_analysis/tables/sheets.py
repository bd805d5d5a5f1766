"""Excel workbooks."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import openpyxl

from ..messages import listed, printable, quoted
from .base import ReadOptions, Rows
from .layout import Record, find_layout
from .records import RecordTable, take_sample


class SheetTable(RecordTable):
    """One worksheet, held in memory: Excel bounds its size, and parsing it again would take seconds."""

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        decimal = options.decimal or "."
        sheet, visible, self._records = _read_sheet(path, source, options.sheet, decimal)
        sample, complete = take_sample(self._records)
        unit = f"{source}, sheet {printable(sheet)}, row"
        layout = find_layout(sample, source, unit, ",", replace(options, decimal=decimal), complete=complete)
        super().__init__(source, layout, [("format", "xlsx"), ("sheet", sheet)])
        if options.sheet is None and len(visible) > 1:
            self.doubts.append(
                f"{source} has the sheets {listed([*map(quoted, visible)])}. "
                "The first is read; --sheet chooses another."
            )

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[Rows]:
        for start in range(self.layout.first_line - 1, len(self._records), self.rows_per_block):
            yield self.rows_from(self._records[start : start + self.rows_per_block], numbers, texts)


def _read_sheet(
    path: Path, source: str, wanted: str | None, decimal: str
) -> tuple[str, list[str], list[Record]]:
    """The title of the sheet read, those of all visible sheets with values, and its rows."""
    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore", UserWarning)
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (BadZipFile, KeyError, OSError, SyntaxError) as error:
            raise ValueError(
                f"{source} is a zip file, but no readable xlsx workbook ({error}). Save it as xlsx or CSV."
            ) from None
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
    return title, visible, [Record(line, row[first : last + 1]) for line, row in enumerate(padded, 1)]


def _used_ends(row: Sequence[str]) -> list[int]:
    used = [field for field, cell in enumerate(row) if cell]
    return used[:1] + used[-1:]


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return "" if cell is None else str(cell)
