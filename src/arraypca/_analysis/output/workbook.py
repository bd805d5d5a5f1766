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

import numpy as np
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.writer.excel import ExcelWriter

from ..._errors import warn
from ..._store import replacing
from ..diagnostics.requested import RequestedChecks
from ..fitted import Fitted
from ..language import translate
from ..tables.messages import printable
from . import tables
from .about import about, contents
from .account import title_of
from .document import Facts, Paragraph, Section
from .paths import WORKBOOK, warn_of_suffix
from .typesetting import width
from .wording.workbook import HEADINGS, PHRASES

_EXCEL_COLUMNS = 1 << 14
_WIDTHS, _ABOUT_WIDTHS = (12, 40), (32, 100)
_LONGEST_TEXT = 255
_SHARES = ("ratio", "cumulative")
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel reads _x0041_ as the letter A, unless its first character is itself written so.
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(fitted: Fitted, checks: RequestedChecks, path: Path, lang: str, title: str | None) -> None:
    headings, sections = translate(HEADINGS, lang), about(fitted, checks, lang)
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
            first, numbers = book.create_sheet("about"), {}
            for stretch in tables.stretches(fitted, checks):
                if stretch.name not in book:
                    numbers[stretch.name] = _number_cells(_started(book, stretch, headings, fitted), stretch)
                sheet, cells = book[stretch.name], numbers[stretch.name]
                for *labels, values in zip(
                    *(cells.tolist() for cells in stretch.labels), stretch.values.tolist(), strict=True
                ):
                    for cell, value in zip(cells, values, strict=True):
                        cell.value = value if math.isfinite(value) else None
                    sheet.append([*(_cell(sheet, label) for label in labels), *cells])
            listing = Section(
                translate(PHRASES, lang)["contents"], [Facts(contents([*numbers], checks, lang))]
            )
            _write_about(first, title_of(fitted, lang, title), [*sections, listing], book)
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


def _write_about(sheet: Any, title: str, sections: list[Section], book: Any) -> None:
    def styled(text: str, **font: Any) -> Any:
        cell = _cell(sheet, text)
        cell.font, cell.alignment = Font(**font), Alignment(wrap_text=not font.get("b"), vertical="top")
        # A cell of the text format shows only #### if it is long.
        cell.number_format = "General" if len(text) > _LONGEST_TEXT else cell.number_format
        return cell

    for letter, size in zip("AB", _ABOUT_WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = size
    sheet.sheet_view.showGridLines = False
    sheet.append([styled(title, b=True, size=14)])
    for section in sections:
        sheet.append([])
        sheet.append([styled(section.title, b=True, size=12)])
        for element in section.elements:
            if isinstance(element, Paragraph):
                sheet.append([None, styled(element.text, size=11)])
            for name, text in element.items if isinstance(element, Facts) else ():
                cell = styled(name, size=11)
                if section is sections[-1] and name in book:
                    cell.hyperlink, cell.font = (
                        Hyperlink("", location=f"{name}!A1"),
                        Font(size=11, u="single", color="0563C1"),
                    )
                sheet.append([cell, styled(text, size=11)])


def _number_cells(sheet: Any, stretch: tables.Stretch) -> list[Any]:
    """One for each column of values. Rows are written as they come, so the same cells serve for all."""
    cells = []
    for name, values in zip(stretch.header[len(stretch.labels) :], stretch.values.T, strict=True):
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        is_share = stretch.name.endswith(("contributions", "ratios")) or (
            stretch.name.endswith("summary") and name in _SHARES
        )
        has_units = stretch.name.endswith(("summary", "descriptives", "scores", "rows", "influence"))
        cells.append(cell := WriteOnlyCell(sheet))
        if name == "reliable" or (
            stretch.name in ("descriptives", "category_sizes") and not (sizes % 1).any()
        ):
            cell.number_format = "#,##0"
        elif is_share:
            cell.number_format = "0.000%" if stretch.name == "row_contributions" else "0.0%"
        else:
            cell.number_format = "0.000E+00" if 0 < sizes.max(initial=0) < 0.01 and has_units else "#,##0.000"
    return cells


def _started(book: Any, stretch: tables.Stretch, headings: dict[str, str], fitted: Fitted) -> Any:
    own = (
        {*fitted.provenance.roles, *fitted.provenance.column_labels.values()}
        if stretch.name in ("rows", "correlations")
        else ()
    )
    sheet = book.create_sheet(stretch.name)
    for field, (name, cells) in enumerate(zip_longest(stretch.header, stretch.labels, fillvalue=())):
        longest = max(width(str(cell)) for cell in (name, *cells[:200]))
        sheet.column_dimensions[get_column_letter(field + 1)].width = min(
            max(longest + 2, _WIDTHS[0]), _WIDTHS[1]
        )
    sheet.freeze_panes = "B2"
    header = [_cell(sheet, str(name if name in own else headings.get(name, name))) for name in stretch.header]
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
