"""Where an output may be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..._errors import warn
from ..fitted import Fitted
from ..tables.messages import printable


def checked_output(output: str | os.PathLike[str], inputs: Iterable[Path]) -> Path:
    """The path, unless writing there would replace an input or something that is not a file."""
    path, name = Path(output).expanduser(), printable(os.fspath(output))
    if path.exists():
        if not path.is_file():
            raise ValueError(f"'{name}' is a folder or a device. Name a file.")
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise ValueError(f"{name} is an input, and would be overwritten. Choose another name.")
    return path


def output_of(fitted: Fitted, output: str | os.PathLike[str]) -> Path:
    """`checked_output`, against the files that were analysed."""
    return checked_output(output, [] if fitted.rows is None else fitted.rows.table.files)


def warn_of_suffix(path: Path, content: str, *suffixes: str) -> None:
    if path.suffix and path.suffix.lower() not in suffixes:
        warn(
            f"{printable(path.name)} will hold {content} all the same. Name it {printable(path.stem)}{suffixes[0]}."
        )
