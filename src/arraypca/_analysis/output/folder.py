"""What `--out` writes."""

from contextlib import ExitStack
from pathlib import Path

from ..._errors import warn
from ..diagnostics.requested import RequestedChecks
from ..fitted import Fitted
from . import plots, tables
from .spreadsheet import Sheet

FILE_NAMES = [*(f"{name}.csv" for name in tables.NAMES), *plots.FILE_NAMES]


def write_folder(
    fitted: Fitted, checks: RequestedChecks, folder: Path, look: plots.Look, paper: plots.Paper
) -> None:
    """`folder` is a new, empty one."""
    sheets: dict[str, Sheet] = {}
    with ExitStack() as stack:
        for name, header, labels, values in tables.stretches(fitted, checks):
            if name not in sheets:
                sheets[name] = Sheet(
                    stack.enter_context(open(folder / f"{name}.csv", "wb")), header, for_excel=True
                )
            sheets[name].write(labels, values)
    if "scores" in sheets and fitted.provenance.rows_used >= tables.EXCEL_ROWS:
        warn(f"scores.csv is complete, but Excel shows only its first {tables.EXCEL_ROWS:,} lines.")
    plots.save_all(fitted, checks, folder, look, paper)
