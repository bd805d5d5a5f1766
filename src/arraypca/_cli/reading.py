"""The table that the arguments name."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from .._analysis.prepare.rows import on_progress
from .._tables.files import open_files
from .._tables.frames import FrameTable
from .._tables.table import ReadOptions, Table
from .stderr import RowCounter

EXAMPLE_CLASSES = {"breast_cancer": "diagnosis", "iris": "species", "wine": "cultivar"}


def open_input(arguments: Namespace) -> Table:
    options = ReadOptions(**{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)})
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
