"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace

from .._analysis.analysis import Analysis, record_of
from .._analysis.output.spreadsheet import Sheet
from .._analysis.prepare.shaping import repeated_skips
from .._analysis.row_results import new_rows
from .._load import load
from .reading import missing_codes, open_input, showing_progress


def run(arguments: Namespace) -> None:
    analysis = load(arguments.model)
    if not isinstance(analysis, Analysis):
        raise ValueError(
            f"{arguments.model} holds a {type(analysis).__name__}, which is for use in Python. "
            "This command needs a file from `arraypca analyze --save`."
        )
    fitted = record_of(analysis)
    codes = missing_codes(arguments, fitted.provenance.na_values)
    table = open_input(arguments, codes, repeated_skips(fitted.provenance))
    rows = new_rows(fitted, table, arguments.missing, arguments.backend, codes)
    # A fault on the last line must not leave scores that look complete.
    with tempfile.TemporaryFile() as spool:
        with showing_progress():
            sheet = Sheet(spool, rows.header, for_excel=False, for_terminal=sys.stdout.isatty())
            for labels, (scores,) in rows.labelled_blocks(["scores"]):
                sheet.write([labels], scores)
        rows.warn_of_blanks()
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
