"""What one cell holds: a number as people write it, a missing value, a date or a word."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse, islice
from typing import Literal

from ..findings import Finding, UnsettledError, question
from .messages import option, quoted
from .typed import ERRORS, limit_in, take_apart

Kind = Literal["number", "text", "date", "empty"]
MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None"])
_DECISIVE_LEAD = 1000
_SPEAKS_FOR_COMMA = re.compile(r",|\.\d{3}\.")
_PLACEHOLDER = re.compile(
    r"[-‐–—―ー.?*/_…]+|:(?: [a-z]{1,3})?|n[./]? ?[ad]\.?|missing|欠[測損]", re.IGNORECASE
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '’])\d{{3}}(?:(?P=mark)\d{{3}})*"
    mantissa = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{mantissa})(?:[eE][+-]?\d+)?", re.ASCII)


_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]*)?")
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}日?(?:[ T].*)?|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}")
# Alone, these number the items of a list, or name a class.
_ITEM = re.compile(r"\(\d{1,3}\)|\d{1,2}(?: [a-fn-z]|[-*]+)")
# Full NFKC would also turn 10² into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord(char): ord(plain) for char, plain in zip("−￥\u00a0\u202f\u2009", "-¥   ", strict=True)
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


def digits_in(cell: str) -> str:
    """Without a unit, a sign or a flag; and as it stands if it is no number with those."""
    text = tidied(cell)
    typed = None if _PLAIN.fullmatch(text) else take_apart(text)
    return typed.digits if typed else limit_in(text) or text


def is_value(cell: str) -> bool:
    """Whether the cell is a number, plain or as people type it, or a limit of detection."""
    return is_number(cell) or is_number(digits_in(cell)) or limit_in(tidied(cell)) is not None


def is_word(cell: str) -> bool:
    return not is_value(cell) and not is_missing(cell) and tidied(cell) not in ERRORS


def is_placeholder(cell: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(tidied(cell)))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(tidied(cell)))


def _is_void(cell: str | None) -> bool:
    return not cell or is_missing(cell) or is_placeholder(cell) or tidied(cell) in ERRORS


def holds_nothing(cells: Iterable[str | None]) -> bool:
    """Whether there are only blanks and placeholders such as "-", which say nothing of a column's kind."""
    return all(map(_is_void, cells))


def kind_of_values(cells: Iterable[str | None], *, as_is: bool) -> Kind:
    """The kind of a column that starts out holding nothing, from its first values."""
    return kind_of(islice(filterfalse(_is_void, cells), 1000), as_is=as_is)


def column_name(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def kind_of(cells: Iterable[str | None], *, as_is: bool = False) -> Kind:
    """The kind of a column, from a sample of it. With `as_is`, one without a plain number is text.

    A few words do not make a column text, nor does one word used often ("n.d.", "-"): setting such a column
    aside would change the result, whereas reading it as numbers stops at the word.
    """
    if all(map(_PLAIN.fullmatch, present := [*filter(None, cells)])) and present:
        return "number"
    present = [cell for cell in present if not is_missing(cell)]
    if not present:
        return "empty"
    words = [cell for cell in present if not is_number(cell)]
    if len(words) < len(present) or not (as_is or all(_ITEM.fullmatch(tidied(cell)) for cell in words)):
        words = [cell for cell in words if not is_value(cell)]
    distinct_words = len(set(words))
    if 2 * len(words) <= len(present) or (distinct_words <= 2 and len(set(present)) > 2 * distinct_words):
        return "number"
    if len(words) < len(present) and holds_nothing(words):
        return "number"
    return "date" if all(map(is_date, words)) else "text"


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
        elif not any(digits_in(cell).lstrip("+-").isdigit() for cell in cells):
            continue
        raise AmbiguousNumberError(place(column, row), cells[row], "," if delimiter == ";" else ".")
    return None


def proven_mark(columns: Sequence[Sequence[str]], place: Callable[[int, int], str]) -> str | None:
    """As `decimal_mark`, where no custom can be relied on: any ambiguous value needs another to settle it."""
    shown, ambiguous = _evidence(columns)
    if ambiguous and not shown:
        column, row = ambiguous[0]
        raise AmbiguousNumberError(place(column, row), columns[column][row], ",")
    return shown


def shown_mark(columns: Sequence[Sequence[str]]) -> str | None:
    return _evidence(columns)[0]


def grouped_by_custom(columns: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """Where no value shows the mark: the columns in which every value is like 5,442, and the row of the first."""
    return [
        (column, row)
        for column, row in _evidence(columns)[1]
        if "," in tidied(columns[column][row])
        and not any(digits_in(cell).lstrip("+-").isdigit() for cell in columns[column])
    ]


def ambiguity(place: str, cell: str) -> str:
    text = digits_in(cell)
    mark = "," if "," in text else "."
    return (
        f"{place}: {quoted(tidied(cell))} could be {text.replace(mark, '')} or a number near "
        f"{text.partition(mark)[0]}, and no other value settles it."
    )


def mark_question(finding: str, likelier: str) -> Finding:
    text = f"{finding} Name the decimal mark: {option('decimal', 'point')} or {option('decimal', 'comma')}."
    return question(text, decimal="point" if likelier == "." else "comma")


class AmbiguousNumberError(UnsettledError):
    def __init__(self, place: str, cell: str, likelier: str) -> None:
        self.finding = ambiguity(place, cell)
        super().__init__([mark_question(self.finding, likelier)])


def has_marks(cells: Sequence[str]) -> bool:
    text = tidied("".join(cells))
    return "," in text or "." in text


def _evidence(columns: Sequence[Sequence[str]]) -> tuple[str | None, list[tuple[int, int]]]:
    """The mark that most values need, and each column's first value that reads differently with each mark."""
    votes = {".": 0, ",": 0}
    ambiguous: dict[int, int] = {}
    # Without a comma, or two points in one cell, nothing can outvote the first point.
    is_contested = _SPEAKS_FOR_COMMA.search(tidied("\n".join(map("\n".join, columns))))
    for column, cells in enumerate(columns):
        if abs(votes["."] - votes[","]) > (_DECISIVE_LEAD if is_contested else 0):
            break
        for row, text in enumerate(map(digits_in, cells) if has_marks(cells) else ()):
            if "," in text or "." in text:
                fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
                if len(fits) == 1:
                    votes[fits[0]] += 1
                elif fits:
                    ambiguous.setdefault(column, row)
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, list(ambiguous.items())


def _groups_thousands(cells: Sequence[str], mark: str) -> bool:
    # With three fixed decimals 900 would be written 900,000; with as few as needed, 1,250 would be 1,25.
    texts = [digits_in(cell) for cell in cells]
    return any(text.isdigit() for text in texts) and any(mark in text and text[-1] == "0" for text in texts)
