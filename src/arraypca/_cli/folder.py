"""What `--out` writes."""

from contextlib import ExitStack
from pathlib import Path

from .._analysis import Analysis, plots
from .._analysis.rows import ROW_TABLES
from .._analysis.trust.explanation import Extras
from .._errors import warn
from .._store import replacing
from .extras import TABLE_NAMES, as_tables
from .spreadsheet import Sheet

_EXCEL_ROWS = 1 << 20
# Each table, and the heading of its labels.
_TABLES = {
    "summary": ["component"],
    "eigenvectors": ["column"],
    "loadings": ["column"],
    "communalities": ["column"],
    "variable_cos2": ["column"],
    "variable_contributions": ["column"],
    "supplementary_loadings": ["column"],
    "category_scores": ["column", "category"],
    "category_v_tests": ["column", "category"],
}

FILE_NAMES = [*(f"{name}.csv" for name in (*_TABLES, *ROW_TABLES, *TABLE_NAMES)), *plots.FILE_NAMES]


def write_folder(analysis: Analysis, extras: Extras, folder: Path, color: object, lang: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables = {name: (headings, getattr(analysis, name)) for name, headings in _TABLES.items()}
    for name, (headings, frame) in (tables | as_tables(analysis, extras)).items():
        frame = frame.to_frame() if frame.ndim == 1 else frame
        # An empty table is written only over one that an earlier run has left.
        if len(frame) or (folder / f"{name}.csv").exists():
            labels = (
                [frame.index.get_level_values(level) for level in range(2)] if headings[1:] else [frame.index]
            )
            with replacing(folder / f"{name}.csv") as file:
                Sheet(file, [*headings, *frame.columns], for_excel=True).write(labels, frame.to_numpy())
    _write_rows(analysis, folder)
    plots.save_all(analysis, extras, folder, color, lang)


def _write_rows(analysis: Analysis, folder: Path) -> None:
    """All the per-row tables in one pass, a block at a time."""
    rows = analysis._rows
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(folder / f"{name}.csv")) for name in ROW_TABLES]
        sheets = [Sheet(file, rows.header, for_excel=True) for file in files]
        for labels, tables in rows.labelled_blocks(ROW_TABLES):
            for sheet, values in zip(sheets, tables, strict=True):
                sheet.write([labels], values)
    if analysis._account.rows_used >= _EXCEL_ROWS:
        warn(f"scores.csv is complete, but Excel shows only its first {_EXCEL_ROWS:,} lines.")
