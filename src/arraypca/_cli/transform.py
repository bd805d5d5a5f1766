"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace

from .._analysis import Analysis
from .._load import load
from .reading import open_input, showing_progress
from .spreadsheet import Sheet


def run(arguments: Namespace) -> None:
    analysis = load(arguments.model)
    if not isinstance(analysis, Analysis):
        raise ValueError(
            f"{arguments.model} holds a {type(analysis).__name__}, which is for use in Python. "
            "This command needs a file from `arraypca analyze --save`."
        )
    rows = analysis._new_rows(open_input(arguments), arguments.missing, arguments.backend)
    # A fault on the last line must not leave scores that look complete.
    with tempfile.TemporaryFile() as spool:
        with showing_progress():
            sheet = Sheet(spool, rows.header, for_excel=False, for_terminal=sys.stdout.isatty())
            for labels, (scores,) in rows.labelled_blocks(["scores"]):
                sheet.write([labels], scores)
        rows.warn_of_blanks()
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
