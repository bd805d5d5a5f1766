"""What one cell holds: a number as people write it, a missing value, a date or a word."""

import math
import re
import shlex
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import filterfalse, islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .messages import option, printable, quoted

# An amount is a number with a unit or a currency sign: text, but probably not meant as such.
Kind = Literal["number", "amount", "text", "date", "empty"]
MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None"])
_DECISIVE_LEAD = 1000
_PLACEHOLDER = re.compile(
    r"[-‐–—―ー.?*/_]+|n\.? ?[ad]\.?|missing|< ?(?:lo[dq]|[\d.,]+)|欠[測損]", re.IGNORECASE
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '’])\d{{3}}(?:(?P=mark)\d{{3}})*"
    mantissa = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{mantissa})(?:[eE][+-]?\d+)?", re.ASCII)


_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]*)?")
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}日?(?:[ T].*)?|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}")
_AMOUNT = re.compile(r"-?[$€£¥￥] ?-?[\d.,' ]+|-?[\d.,' ]+(?:[%€$円]|[kM]?[gm]|°C)")
_OTHER_NEGATIVE = re.compile(r"\([\d.,' ]+\)|[\d.,' ]+-|[▲△–][\d.,' ]+")
# Full NFKC would also turn 10² into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord(char): ord(plain) for char, plain in zip("−\u00a0\u202f\u2009", "-   ", strict=True)
}


def tidied(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_NARROW)).strip()


def is_missing(cell: str) -> bool:
    return tidied(cell) in MISSING


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN if it is missing, `None` if it is no number."""
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    text = tidied(cell)
    if text in MISSING:
        return math.nan
    return float(text.translate(_TO_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else None


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    if _PLAIN.fullmatch(cell):
        return True
    text = tidied(cell)
    return bool(_PATTERNS["."].fullmatch(text) or _PATTERNS[","].fullmatch(text))


def is_word(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def _is_void(cell: str | None) -> bool:
    return not cell or is_missing(cell) or bool(_PLACEHOLDER.fullmatch(tidied(cell)))


def holds_nothing(cells: Iterable[str | None]) -> bool:
    """Whether there are only blanks and placeholders such as "-", which say nothing of a column's kind."""
    return all(map(_is_void, cells))


def kind_of_values(cells: Iterable[str | None]) -> Kind:
    """The kind of a column that starts out holding nothing, from its first values."""
    return kind_of(islice(filterfalse(_is_void, cells), 1000))


def column_name(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def kind_of(cells: Iterable[str | None]) -> Kind:
    """The kind of a column, from a sample of it.

    A few words do not make a column text, nor does one word used often ("n.d.", "-"): setting such a column
    aside would change the result, whereas reading it as numbers stops at the word.
    """
    present = [cell for cell in cells if cell and not is_missing(cell)]
    if not present:
        return "empty"
    words = [cell for cell in present if not is_number(cell)]
    distinct_words = len(set(words))
    if 2 * len(words) <= len(present) or (distinct_words <= 2 and len(set(present)) > 2 * distinct_words):
        return "number"
    if len(words) < len(present) and holds_nothing(words):
        return "number"
    words = [tidied(cell) for cell in words]
    if all(_AMOUNT.fullmatch(cell) or _OTHER_NEGATIVE.fullmatch(cell) for cell in words):
        return "number" if len(words) < len(present) else "amount"
    return "date" if all(map(_DATE.fullmatch, words)) else "text"


def decimal_mark(
    columns: Sequence[Sequence[str]], delimiter: str, place: Callable[[int, int], str]
) -> str | None:
    """The decimal mark that a sample of these numeric columns shows. `place(column, row)` words an error."""
    shown, ambiguous = _evidence(columns)
    # Where commas separate the fields, the point rules.
    if shown or delimiter == ",":
        return shown
    for column, row in ambiguous:
        cells = columns[column]
        mark, other = (",", ".") if "," in tidied(cells[row]) else (".", ",")
        if mark == "," or delimiter == ";":
            if any(_groups_thousands(cells, mark) for cells in columns):
                return other
        # Outside semicolon files, a column of nothing but 1.234 has three fixed decimals.
        elif not any(tidied(cell).lstrip("+-").isdigit() for cell in cells):
            continue
        raise AmbiguousNumberError(place(column, row), cells[row])
    return None


def proven_mark(columns: Sequence[Sequence[str]], place: Callable[[int, int], str]) -> str | None:
    """As `decimal_mark`, where no custom can be relied on: any ambiguous value needs another to settle it."""
    shown, ambiguous = _evidence(columns)
    if ambiguous and not shown:
        column, row = ambiguous[0]
        raise AmbiguousNumberError(place(column, row), columns[column][row])
    return shown


class AmbiguousNumberError(ValueError):
    def __str__(self) -> str:
        return f"{self.finding} Name the decimal mark: --decimal point or --decimal comma."

    @property
    def finding(self) -> str:
        place, cell = self.args[0], tidied(self.args[1])
        mark = "," if "," in cell else "."
        return (
            f"{place}: {quoted(cell)} could be {cell.replace(mark, '')} or a number near "
            f"{cell.partition(mark)[0]}, and no other value settles it."
        )


def has_marks(cells: Sequence[str]) -> bool:
    text = tidied("".join(cells))
    return "," in text or "." in text


def _evidence(columns: Sequence[Sequence[str]]) -> tuple[str | None, list[tuple[int, int]]]:
    """The mark that most values need, and each column's first value that reads differently with each mark."""
    votes = {".": 0, ",": 0}
    ambiguous: dict[int, int] = {}
    for column, cells in enumerate(columns):
        if abs(votes["."] - votes[","]) > _DECISIVE_LEAD:
            break
        for row, text in enumerate(map(tidied, cells) if has_marks(cells) else ()):
            if "," in text or "." in text:
                fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
                if len(fits) == 1:
                    votes[fits[0]] += 1
                elif fits:
                    ambiguous.setdefault(column, row)
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, list(ambiguous.items())


def _groups_thousands(cells: Sequence[str], mark: str) -> bool:
    # With three fixed decimals 900 would be written 900,000; with as few as needed, 1,250 would be 1,25.
    texts = [tidied(cell) for cell in cells]
    return any(text.isdigit() for text in texts) and any(mark in text and text[-1] == "0" for text in texts)


def parse_columns(
    columns: Sequence[Sequence[str]],
    height: int,
    names: Sequence[Hashable],
    decimal: str,
    place: Callable[[int], str],
    other_mark_remedy: str | None = None,
    row_remedy: Callable[[int], str] = lambda _: "",
) -> NDArray[np.float64]:
    """Columns of cells as a matrix. The first cell that is no number stops the reading."""
    matrix = np.empty((height, len(columns)))
    strays = []
    for column, cells in enumerate(columns):
        values = [parse_number(cell, decimal) for cell in cells]
        if None in values:
            strays.append((values.index(None), column))
        else:
            matrix[:, column] = values
    if strays:
        row, column = min(strays)
        cell = columns[column][row]
        start = f"{place(row)}, column {quoted(names[column])}: {quoted(cell.strip())} is not a number"
        if is_number(cell):
            mark, other = ("point", "comma") if decimal == "." else ("comma", "point")
            remedy = other_mark_remedy or f"Write all numbers one way, or pass --decimal {other}."
            raise ValueError(f"{start} with a decimal {mark}. {remedy}")
        raise ValueError(
            f"{start}. Correct it; or if it stands for a missing value, use {_code_option(cell)}; or leave "
            f"the column out with {option('exclude')}.{row_remedy(row)}"
        )
    return matrix


def _code_option(cell: str) -> str:
    word = printable(cell.strip(), 60)
    # Padding is ignored, and keeps the word from being taken for a flag, a list or a range.
    return f"na_values= (--na-values {shlex.quote(' ' + word if re.search('^-|[,:]', word) else word)})"
