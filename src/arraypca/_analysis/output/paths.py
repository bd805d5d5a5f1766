"""Where an output may be written."""

import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from ..._errors import warn
from ..._store import Output, require_replaceable
from ..tables.messages import printable

# Every release's report starts so.
_REPORT_HEAD = re.compile(
    rb"<!DOCTYPE html>.*img-src data:; style-src 'unsafe-inline'; script-src 'sha256-", re.DOTALL
)
_HEAD_BYTES = 1024


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_REPORT_HEAD.match(file.read(_HEAD_BYTES).lstrip()))


def _is_workbook(path: Path) -> bool:
    """One that its owner has saved again may hold their work."""
    from .tables import NAMES

    try:
        with zipfile.ZipFile(path) as book:
            sheets = {*re.findall(r'<sheet\b[^>]* name="([^"]*)"', book.read("xl/workbook.xml").decode())}
            with book.open("xl/worksheets/sheet1.xml") as first:
                # We write sheets as streams, and whatever saves one again states its size.
                is_edited = b"<dimension" in first.read(4 * _HEAD_BYTES)
    except (zipfile.BadZipFile, KeyError, UnicodeError):
        return False
    return not is_edited and {"summary", "eigenvectors"} <= sheets <= {*NAMES, "about"}


REPORT = Output("a report that arraypca wrote", _is_report)
WORKBOOK = Output("a workbook as arraypca wrote it", _is_workbook)


def checked_output(output: str | os.PathLike[str], kind: Output | None, inputs: Iterable[Path]) -> Path:
    """The path, unless writing there would replace an input, or anything but an output of this kind."""
    path, name = Path(output).expanduser(), printable(os.fspath(output))
    if path.exists():
        if not path.is_file():
            raise ValueError(f"'{name}' is a folder or a device. Name a file.")
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise ValueError(f"{name} is an input, and would be overwritten. Choose another name.")
        if kind is not None:
            require_replaceable(path, kind)
    return path


def warn_of_suffix(path: Path, content: str, *suffixes: str) -> None:
    if path.suffix and path.suffix.lower() not in suffixes:
        warn(
            f"{printable(path.name)} will hold {content} all the same. Name it {printable(path.stem)}{suffixes[0]}."
        )
