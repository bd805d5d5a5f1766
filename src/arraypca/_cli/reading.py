"""The table that the arguments name."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields

from .._analysis.prepare.rows import on_progress
from .._tables.cells import is_number
from .._tables.codes import MissingCodes
from .._tables.files import open_files
from .._tables.frames import FrameTable
from .._tables.table import ReadOptions, Skips, Table
from .stderr import RowCounter

EXAMPLE_CLASSES = {"breast_cancer": "diagnosis", "iris": "species", "wine": "cultivar"}


def missing_codes(arguments: Namespace, earlier: Sequence[str] = ()) -> MissingCodes:
    """Commas separate values, unless they could be part of a number, which `MissingCodes` refuses."""
    typed = ([value] if is_number(value) else value.split(",") for value in arguments.na_values or ())
    return MissingCodes([*earlier, *(code for codes in typed for code in codes)])


def open_input(arguments: Namespace, codes: MissingCodes, skips: Skips | None = None) -> Table:
    if arguments.skip_lines is not None:
        skips = Skips(arguments.skip_lines) if arguments.skip_lines else None
    flags = {field.name: getattr(arguments, field.name, None) for field in fields(ReadOptions)}
    return open_files(arguments.files, ReadOptions(**flags | {"skip_lines": skips, "codes": codes}))  # type: ignore[arg-type]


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
