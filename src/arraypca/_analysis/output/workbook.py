"""The tables as one xlsx file."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from numbers import Real
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from ..._errors import warn
from ..._store import replacing
from ..diagnostics.requested import RequestedChecks
from ..fitted import Fitted
from ..tables.messages import printable
from . import tables
from .paths import WORKBOOK, warn_of_suffix
from .typesetting import width

_EXCEL_COLUMNS = 1 << 14
_WIDTHS = (12, 40)
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel reads _x0041_ as the letter A, unless its first character is itself written so.
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(fitted: Fitted, checks: RequestedChecks, path: Path) -> None:
    warn_of_suffix(path, "an Excel workbook", ".xlsx")
    if fitted.kept + len(fitted.provenance.named("supplementary")) + 2 > _EXCEL_COLUMNS:
        raise ValueError(
            f"A sheet has at most {_EXCEL_COLUMNS:,} columns. Keep fewer components, or use --out."
        )
    if fitted.rows is not None and fitted.provenance.rows_used >= tables.EXCEL_ROWS:
        warn(
            f"A sheet has at most {tables.EXCEL_ROWS:,} rows, so the per-row tables are left out. --out writes them."
        )
        fitted = replace(fitted, rows=None)
    book = Workbook(write_only=True)
    with replacing(path, WORKBOOK) as file:
        try:
            for stretch in tables.stretches(fitted, checks):
                sheet = book[stretch.name] if stretch.name in book else _started(book, stretch)
                for *labels, values in zip(
                    *(cells.tolist() for cells in stretch.labels), stretch.values.tolist(), strict=True
                ):
                    sheet.append([_cell(sheet, value) for value in (*labels, *values)])
            with ZipFile(file, "w", ZIP_DEFLATED) as archive:
                ExcelWriter(book, archive).write_data()
        except BaseException:
            _discard(book)
            raise


def _discard(book: Any) -> None:
    """Each sheet has a temporary file, and two generators that would fail again as they are collected."""
    for sheet in book.worksheets:
        rows, writer = sheet._rows, sheet._writer  # noqa: SLF001
        for end in (rows and rows.close, writer and writer.close, writer and writer.cleanup):
            with suppress(Exception):
                end()


def _started(book: Any, stretch: tables.Stretch) -> Any:
    sheet = book.create_sheet(stretch.name)
    for field, (name, cells) in enumerate(zip_longest(stretch.header, stretch.labels, fillvalue=())):
        longest = max(width(str(cell)) for cell in (name, *cells[:200]))
        sheet.column_dimensions[get_column_letter(field + 1)].width = min(
            max(longest + 2, _WIDTHS[0]), _WIDTHS[1]
        )
    sheet.freeze_panes = "B2"
    header = [_cell(sheet, str(name)) for name in stretch.header]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    return sheet


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or isinstance(value, float):
        return value if value is not None and math.isfinite(value) else None
    if isinstance(value, Real) and abs(float(value)) < _LARGEST_EXACT:
        return value
    text = _NOT_IN_XML.sub(lambda match: printable(match[0]), str(value))
    cell = WriteOnlyCell(sheet, _LIKE_AN_ESCAPE.sub("_x005F_", text))
    # Otherwise "=1+1" would be a formula and "#N/A" an error, now or once the cell is edited.
    cell.data_type, cell.number_format = "s", "@"
    return cell
