"""Lines into records, and which separator does it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..cells import is_word
from .sample import SPACES, Record, is_blank_table, numeric_fields, usual_rows

# A full-width or no-break space belongs to a name or a number, and separates nothing.
_SPACED_FIELD = re.compile(r'"((?:[^"\\]|""|\\.)*)"(?=[ \t\n]|$)|([^ \t\n]+)')
_SEPARATOR_NOTICE = re.compile(r'"?sep=(.)"?\s*')
_LINE_OR_BLANK_LINES = re.compile(r"[ \t\n]*\n|[^\n]+\n?")


def lines_of(text: str) -> Iterator[str]:
    """Each line with its ending. A run of blank ones, which may be millions long, comes as one."""
    return (match[0] for match in _LINE_OR_BLANK_LINES.finditer(text))


def split(lines: Iterable[str], delimiter: str, first_line: int, unit: str) -> Iterator[Record]:
    """Records with the line on which each starts. Takes no line beyond the record that it yields."""
    number = first_line
    if delimiter == SPACES:
        for line in lines:
            fields = [] if line.isspace() else _SPACED_FIELD.findall(line)
            yield Record(
                number, [bare or text.replace('\\"', '"').replace('""', '"') for text, bare in fields]
            )
            number += line.count("\n")
        return

    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield "\n" if len(taken) == 1 and line.isspace() else line

    try:
        for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1:
                # The lenient reader lets a stray quote swallow the rows below it.
                next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield Record(number, cells)
            number += "".join(taken).count("\n")
            taken.clear()
    except csv.Error as error:
        raise ValueError(
            f"{unit} {number}: a quote is not closed, or a field is too long ({error}). "
            "Close or remove the quote, or name the separator with --delimiter."
        ) from None


def find_delimiter(lines: Sequence[str], *, ragged: bool = False) -> str:
    """The separator that cuts these lines into an even table with numbers in it."""
    if lines and (notice := _SEPARATOR_NOTICE.fullmatch(lines[0])):
        return notice[1]
    # A triangle makes no even table. Its first row may have only a name.
    for delimiter in "\t;," if ragged and lines else "":
        if delimiter in lines[0] and sum(delimiter not in line for line in lines) <= 1:
            return delimiter
    merits = {delimiter: _merit(lines, delimiter) for delimiter in ("\t", ";", "|", ",", SPACES)}
    if merits["\t"].is_table:
        # Tabs may be mixed with spaces, to line the columns up.
        return SPACES if merits[SPACES] == (True, True, 1.0) and merits["\t"].numeric_share < 1 else "\t"
    # Numbers and names contain commas and spaces far more often than they contain these.
    for delimiter in ";|":
        if merits[delimiter].is_table and merits[delimiter][:2] >= merits[","][:2]:
            return delimiter
    best = max(",", SPACES, key=merits.__getitem__)
    if merits[best].is_table:
        return best
    return next((full_width for full_width in "，\u3000" if _merit(lines, full_width).has_header), best)


class _Merit(NamedTuple):
    is_table: bool
    has_header: bool
    numeric_share: float


def _merit(lines: Sequence[str], delimiter: str) -> _Merit:
    if delimiter != SPACES and not any(delimiter in line for line in lines):
        return _Merit(False, False, 0.0)
    records = []
    # The sample may end inside a quoted field; a real fault is reported when the file is read.
    with suppress(ValueError):
        for record in split(lines, delimiter, 1, ""):
            if any(cell.strip() for cell in record.cells):
                records.append(record)
    rows = usual_rows(records)
    numeric = numeric_fields(rows)
    if not rows and is_blank_table(records):
        return _Merit(True, True, 0.0)
    if not numeric or len(rows[0]) < 2:
        return _Merit(False, False, 0.0)
    last = records[-len(rows) :]
    is_table = 2 * sum(len(cells) > 1 for _, cells in last) > len(last)
    has_header = any(
        len(cells) >= max(2, numeric[-1]) and all(map(is_word, cells[1:])) for _, cells in records
    )
    return _Merit(is_table, has_header, len(numeric) / len(rows[0]))
