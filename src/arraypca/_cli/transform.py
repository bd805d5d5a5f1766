"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace

from .._analysis.analysis import Analysis, record_of
from .._analysis.output.spreadsheet import Sheet
from .._analysis.row_results import new_rows
from .._load import load
from .reading import open_input, showing_progress


def run(arguments: Namespace) -> None:
    analysis = load(arguments.model)
    if not isinstance(analysis, Analysis):
        raise ValueError(
            f"{arguments.model} holds a {type(analysis).__name__}, which is for use in Python. "
            "This command needs a file from `arraypca analyze --save`."
        )
    rows = new_rows(record_of(analysis), open_input(arguments), arguments.missing, arguments.backend)
    # A fault on the last line must not leave scores that look complete.
    with tempfile.TemporaryFile() as spool:
        with showing_progress():
            sheet = Sheet(spool, rows.header, for_excel=False, for_terminal=sys.stdout.isatty())
            for labels, (scores,) in rows.labelled_blocks(["scores"]):
                sheet.write([labels], scores)
        rows.warn_of_blanks()
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
