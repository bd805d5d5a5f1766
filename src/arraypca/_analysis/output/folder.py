"""What `--out` writes."""

from collections.abc import Hashable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..._errors import warn
from .. import frames
from ..diagnostics import outliers
from ..diagnostics.bootstrap import Bootstrap
from ..diagnostics.requested import RequestedChecks
from ..diagnostics.rotation import Rotated, rotated_scores
from ..fitted import Fitted
from ..row_results import ROW_TABLES, own_rows
from . import plots
from .spreadsheet import Sheet

_EXCEL_ROWS = 1 << 20
# Each table, the headings of its labels, and what makes it.
_RESULTS = {
    "summary": (["component"], frames.summary),
    "descriptives": (["column"], frames.descriptives),
    "eigenvectors": (["column"], frames.eigenvectors),
    "loadings": (["column"], frames.loadings),
    "communalities": (["column"], frames.communalities),
    "variable_cos2": (["column"], frames.variable_cos2),
    "variable_contributions": (["column"], frames.variable_contributions),
    "supplementary_loadings": (["column"], frames.supplementary_loadings),
    "category_scores": (["column", "category"], frames.category_scores),
    "category_v_tests": (["column", "category"], frames.category_v_tests),
}
_CHECKS = (
    "rotated_summary",
    "rotated_loadings",
    "rotated_correlations",
    "rotated_scores",
    "bootstrap_ratios",
    "bootstrap_loadings",
    "influence",
)

FILE_NAMES = [*(f"{name}.csv" for name in (*_RESULTS, "rows", *ROW_TABLES, *_CHECKS)), *plots.FILE_NAMES]


def write_folder(
    fitted: Fitted, checks: RequestedChecks, folder: Path, color: Hashable | None, lang: str
) -> None:
    """`folder` is a new, empty one."""
    tables = {name: (headings, make(fitted)) for name, (headings, make) in _RESULTS.items()}
    for name, (headings, frame) in (tables | _check_tables(fitted, checks)).items():
        frame = frame.to_frame() if frame.ndim == 1 else frame
        if len(frame):
            labels = (
                [frame.index.get_level_values(level) for level in range(2)] if headings[1:] else [frame.index]
            )
            with open(folder / f"{name}.csv", "wb") as file:
                Sheet(file, [*headings, *frame.columns], for_excel=True).write(labels, frame.to_numpy())
    _write_rows(fitted, folder)
    plots.save_all(fitted, checks, folder, color, lang)


def _check_tables(fitted: Fitted, checks: RequestedChecks) -> dict[str, tuple[list[Any], Any]]:
    tables: dict[str, tuple[list[Any], Any]] = {}
    row = own_rows(fitted).header[0]
    if isinstance(rotated := checks.rotation, Rotated):
        tables["rotated_summary"] = ["component"], rotated.summary
        tables["rotated_loadings"] = ["column"], rotated.loadings
        tables["rotated_correlations"] = ["component"], rotated.correlations
        tables["rotated_scores"] = [row], rotated_scores(fitted, rotated)
    if isinstance(checks.intervals, Bootstrap):
        tables["bootstrap_ratios"] = ["component"], checks.intervals.ratios.astype(float)
        tables["bootstrap_loadings"] = ["component", "column"], checks.intervals.loadings.astype(float)
    if checks.diagnostics:
        tables["influence"] = [row], outliers.influence(fitted)
    return tables


def _write_rows(fitted: Fitted, folder: Path) -> None:
    """The per-row tables, a block at a time."""
    rows = own_rows(fitted)
    with ExitStack() as stack:
        files = [stack.enter_context(open(folder / f"{name}.csv", "wb")) for name in ROW_TABLES]
        sheets = [Sheet(file, rows.header, for_excel=True) for file in files]
        for labels, tables in rows.labelled_blocks(ROW_TABLES):
            for sheet, values in zip(sheets, tables, strict=True):
                sheet.write([labels], values)
    header, blocks = rows.joined_blocks()
    with open(folder / "rows.csv", "wb") as file:
        sheet = Sheet(file, header, for_excel=True)
        for cells, scores in blocks:
            sheet.write(cells, scores)
    if fitted.provenance.rows_used >= _EXCEL_ROWS:
        warn(f"scores.csv is complete, but Excel shows only its first {_EXCEL_ROWS:,} lines.")
