"""The table that the arguments name."""

import re
from argparse import Namespace
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from .._analysis.prepare.rows import on_progress
from .._analysis.prepare.square import DASHES
from .._analysis.tables.cells import holds_nothing, is_number
from .._analysis.tables.codes import MissingCodes
from .._analysis.tables.files import open_files
from .._analysis.tables.frames import FrameTable
from .._analysis.tables.table import ReadOptions, Skips, Table
from .process import require_other_output
from .stderr import RowCounter

_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
EXAMPLE_CLASSES = {"breast_cancer": "diagnosis", "iris": "species", "wine": "cultivar"}


def missing_codes(arguments: Namespace, earlier: Sequence[str] = ()) -> MissingCodes:
    return MissingCodes(
        [*earlier, *(code for typed in arguments.na_values or () for code in _codes_in(typed))]
    )


def _codes_in(typed: str) -> list[str]:
    """Commas separate codes, but not in a phrase, or in what could be one number, such as 98,99 or <0,5."""
    if typed.startswith(" ") or is_number(typed):
        return [typed]
    codes = typed.split(",")
    if not all(map(is_number, codes)):
        codes = [code for code in _COMMA_OUTSIDE_NUMBER.split(typed) if code]
    if " " in typed and not holds_nothing(code for code in codes if not is_number(code)):
        return [typed]
    for code in codes:
        if ":" in code and all(map(is_number, code.split(":"))):
            raise ValueError(
                f"--na-values takes no range, such as {code}. Give each code; or if a cell holds that very text, "
                f"put a space before it: ' {code}'."
            )
    return codes


def open_input(
    arguments: Namespace, codes: MissingCodes, earlier: Skips | None = None, expected: Sequence[Hashable] = ()
) -> Table:
    typed = arguments.skip_lines or []
    skips = None if 0 in typed else earlier
    if lines := [line for line in typed if line]:
        skips = replace(skips, lines=lines) if skips else Skips(lines)
    if is_matrix := getattr(arguments, "n_observations", None) is not None:
        codes = MissingCodes([*codes.texts, *DASHES])
    flags = ReadOptions(
        **{name: getattr(arguments, name) for name in vars(ReadOptions()) if name in arguments}
    )
    require_other_output(arguments.files)
    options = replace(flags, skip_lines=skips, codes=codes, ragged=is_matrix, expected=expected)
    return open_files(arguments.files, options)


def open_example(name: str) -> Table:
    from sklearn import datasets

    data = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = data.data.assign(**{EXAMPLE_CLASSES[name]: data.target_names[data.target].tolist()})
    return FrameTable(frame, name)


@contextmanager
def showing_progress() -> Iterator[None]:
    counter = RowCounter()
    token = on_progress.set(counter)
    try:
        yield
    finally:
        on_progress.reset(token)
        counter.erase()
