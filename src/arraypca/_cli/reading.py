"""The table that the arguments name."""

import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .._analysis.prepare.rows import on_progress
from .._analysis.tables.cells import holds_nothing, is_number
from .._analysis.tables.codes import TypedKey
from .._analysis.tables.files import Files
from .._analysis.tables.opening import NamedFrame
from .._analysis.tables.ranges import TypedColumns
from .arguments import LIST_OPTIONS
from .process import require_other_output
from .stderr import RowCounter
from .wildcards import expanded

_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
_FOR_COLUMNS = re.compile(r"([^ <>=].*)=([^=]+)", re.DOTALL)
EXAMPLE_CLASSES = {"breast_cancer": "diagnosis", "iris": "species", "wine": "cultivar"}


def options_of(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The flags as the arguments of `analyze` or `transform` that have the same names."""
    options = {name: getattr(arguments, name) for name in names if name in arguments}
    options |= {name: TypedColumns(options[name]) for name in LIST_OPTIONS if options.get(name)}
    return options | {
        "na_values": [code for typed in arguments.na_values or () for code in _codes_for(typed)]
    }


def _codes_for(typed: str) -> list[Any]:
    if match := _FOR_COLUMNS.fullmatch(typed):
        return [{TypedKey(match[1]): _codes_in(match[2])}]
    return [*_codes_in(typed)]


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
                f'put a space before it: " {code}".'
            )
    return codes


def input_files(arguments: Namespace) -> Files:
    names = expanded(arguments.files)
    require_other_output(names)
    files = Files(names)
    require_other_output(map(str, files.paths))  # With the parts of folders, and without the names of arrays.
    return files


def example(name: str) -> NamedFrame:
    from sklearn import datasets

    data = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = data.data.assign(**{EXAMPLE_CLASSES[name]: data.target_names[data.target].tolist()})
    return NamedFrame(frame, name)


@contextmanager
def showing_progress() -> Iterator[None]:
    counter = RowCounter()
    token = on_progress.set(counter)
    try:
        yield
    finally:
        on_progress.reset(token)
        counter.erase()
