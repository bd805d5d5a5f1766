"""`arraypca transform`."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._analysis.analysis import Analysis, record_of
from .._analysis.diagnostics.rotation import Rotated, rotate
from .._analysis.fitted import Fitted
from .._analysis.new_rows import OPTIONS, with_new_rows
from .._analysis.output.score_files import Scores, score_file, write_csv
from .._analysis.rotation import choice_of
from .._analysis.row_results import RowResults
from .._load import load
from .asking import answered_by_command
from .process import require_other_output, writing_output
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
    options, files = options_of(arguments, ("missing", "backend", *OPTIONS)), input_files(arguments)
    output: AbstractContextManager[Callable[[Scores], None]]
    if arguments.out is None:
        output = _standard_output()
    else:
        inputs = [Path(arguments.model).expanduser(), *files.paths]
        output = score_file(Path(arguments.out).expanduser(), arguments.dtype or "float64", inputs)
    with output as write, showing_progress(), answered_by_command(arguments):
        with_new_rows(fitted, files, options, lambda rows: write(_scores(rows, rotated, arguments.rotate)))


def _scores(rows: RowResults, rotated: Rotated | None, only_rotated: object) -> Scores:
    label, *names = rows.header
    plain = 0 if only_rotated else len(names)
    blocks = (
        (labels, scores if rotated is None else np.hstack([scores[:, :plain], scores @ rotated.from_scores]))
        for labels, scores in rows.labelled_scores()
    )
    components = [*names[:plain], *(() if rotated is None else rotated.solution.names)]
    table, column = rows.prepared.table, rows.prepared.recipe.label
    label_type = pa.int64() if column is None else table.arrow_types.get(column)
    return Scores(label, label_type, [*map(str, components)], blocks)


@contextmanager
def _standard_output() -> Iterator[Callable[[Scores], None]]:
    """As `score_file`. A fault on the last line must not leave scores that look complete."""
    with tempfile.TemporaryFile() as spool:

        def write(scores: Scores) -> None:
            spool.seek(0)
            spool.truncate()
            write_csv(scores, spool, for_excel=False, for_terminal=sys.stdout.isatty())

        yield write
        spool.seek(0)
        with writing_output():
            shutil.copyfileobj(spool, sys.stdout.buffer)


def _rotation(fitted: Fitted, asked: str | bool | None) -> Rotated | None:
    if asked is None and fitted.provenance.rotation is None:
        return None
    choice = choice_of(asked if isinstance(asked, str) else None, fitted)
    if choice is None:
        raise ValueError("The analysis was saved without a rotation. Name one, as in --rotate varimax.")
    return rotate(fitted, choice)
