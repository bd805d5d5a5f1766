"""Text in a terminal's cells, of which a Japanese character takes two."""

import re
import unicodedata
from collections.abc import Sequence

# Where a line may break: between words, and between Japanese characters except before a closing mark.
_UNBREAKABLE = re.compile(r" *(?:[!-˿]+|.)[、。）]*")


def width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    return sum(
        0
        if unicodedata.category(char) in ("Mn", "Me", "Cf")
        else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells in columns: the first flush left, the others flush right."""
    widths = [max(map(width, cells)) for cells in zip(*rows, strict=True)]
    return [
        "  ".join(
            " " * (size - width(cell)) + cell if field else padded(cell, size)
            for field, (cell, size) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def shortened(text: str, limit: int) -> str:
    if width(text) > limit:
        # Long names tend to differ at one end or the other.
        keep = min(limit // 2, len(text))
        while width(short := f"{text[:keep]}…{text[-keep:]}") > limit:
            keep -= 1
        return short
    return text


def wrapped(items: Sequence[str], limit: int) -> list[str]:
    lines = list(items[:1])
    for item in items[1:]:
        if width(f"{lines[-1]}, {item},") > limit:
            lines[-1] += ","
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return lines


def paragraph(text: str, limit: int) -> list[str]:
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and width(lines[-1] + piece) > limit:
            lines.append(piece.lstrip(" "))
        else:
            lines[-1] += piece
    return lines


def folded(text: str, limit: int) -> list[str]:
    """As `paragraph`, but a word that is too long is broken too: after an underscore or the like, if it has one."""
    lines = []
    for line in paragraph(text, limit):
        while width(line) > limit + 1:
            end = max(line.rfind(mark, limit // 3, limit) for mark in "_-./") + 1 or limit
            lines.append(line[:end])
            line = line[end:]
        lines.append(line)
    return lines


def padded(text: str, size: int) -> str:
    return text + " " * (size - width(text))
