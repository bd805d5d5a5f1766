"""Refusing a workbook that would not fit in memory, before any of it is parsed."""

import re
from collections.abc import Iterator
from functools import partial
from zipfile import ZipFile

MOST_BYTES = 500_000_000
MOST_CELLS = 20_000_000
# A block without a tag is inside one value. Excel itself allows 32,767 characters.
_BLOCK = 1 << 20
_REMEDY = "Save the sheet as CSV, which has no such limit."


def check_archive(archive: ZipFile, source: str) -> None:
    parts = {part.filename: part.file_size for part in archive.infolist() if part.filename.endswith(".xml")}
    if (size := sum(parts.values())) > MOST_BYTES:
        raise ValueError(
            f"{source} unpacks to {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} MB. {_REMEDY}"
        )
    for name in parts:
        previous, strings = b"", 0
        for block in _blocks(archive, name):
            if len(block) == _BLOCK and b"<" not in block:
                cells = (
                    _users(archive, strings - 1) if strings else re.findall(rb'<c r="(\w+)"', previous)[::-1]
                )
                place = next((f"cell {cell.decode()}" for cell in cells), name)
                raise ValueError(f"{source}, {place} holds over a megabyte of text. Shorten it, or clear it.")
            previous, strings = block, strings + (previous[-3:] + block).count(b"<si>")


def check_cells(count: int, place: str) -> None:
    if count > MOST_CELLS:
        raise ValueError(f"{place} spans more than the limit of {MOST_CELLS:,} cells. {_REMEDY}")


def _blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as part:
        yield from iter(partial(part.read, _BLOCK), b"")


def _users(archive: ZipFile, string: int) -> Iterator[bytes]:
    """The cells that hold this entry of the workbook's list of strings."""
    pattern = re.compile(rb'<c r="(\w+)"[^>]* t="s"[^>]*><v>%d</v>' % string)
    for name in archive.namelist():
        for block in _blocks(archive, name) if "worksheets/" in name else ():
            yield from pattern.findall(block)
