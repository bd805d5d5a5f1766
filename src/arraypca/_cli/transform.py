"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace

from .._analysis.analysis import Analysis, record_of
from .._analysis.diagnostics.rotation import Rotated, rotate
from .._analysis.fitted import Fitted
from .._analysis.output.spreadsheet import Sheet
from .._analysis.prepare.shaping import expected_names, repeated_skips
from .._analysis.row_results import new_rows
from .._errors import warn
from .._load import load
from .process import require_other_output
from .reading import missing_codes, open_input, showing_progress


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
    codes = missing_codes(arguments, fitted.provenance.na_values)
    table = open_input(arguments, codes, repeated_skips(fitted.provenance), expected_names(fitted.provenance))
    rows = new_rows(fitted, table, arguments.missing, arguments.backend, codes)
    # A fault on the last line must not leave scores that look complete.
    with tempfile.TemporaryFile() as spool:
        with showing_progress():
            header = rows.header if rotated is None else [rows.header[0], *rotated.loadings.columns]
            sheet = Sheet(spool, header, for_excel=False, for_terminal=sys.stdout.isatty())
            for labels, (scores,) in rows.labelled_blocks(["scores"]):
                sheet.write([labels], scores if rotated is None else scores @ rotated.from_scores)
        rows.warn_of_blanks()
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)


def _rotation(fitted: Fitted, asked: str | bool | None) -> Rotated | None:
    shown = fitted.provenance.rotation
    if asked is None:
        if shown:
            warn(
                f"These scores are not rotated. For those of the rotation that was shown, add --rotate {shown}."
            )
        return None
    method = asked if isinstance(asked, str) else shown
    if method is None:
        raise ValueError("The analysis was saved without a rotation. Name one, as in --rotate varimax.")
    return rotate(fitted, method)
