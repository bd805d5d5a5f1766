"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace

import numpy as np

from .._analysis.analysis import Analysis, record_of
from .._analysis.diagnostics.rotation import Rotated, rotate
from .._analysis.fitted import Fitted
from .._analysis.new_rows import OPTIONS, with_new_rows
from .._analysis.output.spreadsheet import Sheet
from .._analysis.row_results import RowResults
from .._load import load
from .asking import answered_by_command
from .process import require_other_output
from .reading import input_files, options_of, showing_progress


def run(arguments: Namespace) -> None:
    require_other_output([arguments.model])
    analysis = load(arguments.model)
    if not isinstance(analysis, Analysis):
        raise ValueError(
            f"{arguments.model} holds a {type(analysis).__name__}, which is for use in Python. "
            "This command needs a file from `arraypca analyze --save`."
        )
    fitted = record_of(analysis)
    rotated = _rotation(fitted, arguments.rotate)
    options = options_of(arguments, ("missing", "backend", *OPTIONS))
    # A fault on the last line must not leave scores that look complete.
    with tempfile.TemporaryFile() as spool:

        def write(rows: RowResults) -> None:
            spool.seek(0)
            spool.truncate()
            label, *names = rows.header
            plain = 0 if arguments.rotate else len(names)
            header = [label, *names[:plain], *(() if rotated is None else rotated.loadings.columns)]
            sheet = Sheet(spool, header, for_excel=False, for_terminal=sys.stdout.isatty())
            for labels, (scores,) in rows.labelled_blocks(["scores"]):
                sheet.write(
                    [labels],
                    scores
                    if rotated is None
                    else np.hstack([scores[:, :plain], scores @ rotated.from_scores]),
                )

        with showing_progress(), answered_by_command(arguments):
            with_new_rows(fitted, input_files(arguments), options, write)
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)


def _rotation(fitted: Fitted, asked: str | bool | None) -> Rotated | None:
    shown = fitted.provenance.rotation
    if asked is None and shown is None:
        return None
    method = asked if isinstance(asked, str) else shown
    if method is None:
        raise ValueError("The analysis was saved without a rotation. Name one, as in --rotate varimax.")
    return rotate(fitted, method)
