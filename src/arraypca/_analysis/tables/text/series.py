"""Whether a row of numbers is a row of column names: years, wavelengths, doses or times."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from ..cells import is_number, parse_number


def is_series(cells: Sequence[str]) -> bool:
    """Whether the numbers among the cells run like years, in even steps, or one way for long."""
    values = _values(cells)
    if not _direction(values):
        return False
    if all(value.is_integer() and 1900 <= value <= 2100 for value in values):
        return True
    steps = [after - before for before, after in pairwise(values)]
    return len(steps) >= 7 or (len(steps) >= 2 and math.isclose(min(steps), max(steps)))


def is_sorted(cells: Sequence[str]) -> bool:
    return bool(_direction(_values(cells)))


def is_uneven_series(cells: Sequence[str], others: Sequence[Sequence[str]], *, labelled: bool) -> bool:
    """Whether the cells run one way, as few other rows do, and are unlike those rows in a second respect.

    Order alone will not do: one in three rows of three measurements is sorted.
    """
    values, rows = _values(cells), [_values(other) for other in others]
    below = [value for row in rows for value in row]
    direction = _direction(values)
    if len(values) < 3 or len(rows) < 2 or not below or not direction:
        return False
    if 3 * sum(_direction(row) == direction for row in rows) > len(rows):
        return False
    low, high = min(below), max(below)
    beyond = [max(low - value, value - high) for value in values]
    digits = [*map(_digits, values)]
    return (
        min(beyond) > 0
        or max(beyond) > high - low
        or fmean(digits) <= 0.6 * fmean(map(_digits, below))
        or (labelled and direction > 0 and len(values) >= 4 and fmean(digits) <= 1.5)
    )


def is_at_home(cells: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether most numbers are as their columns' are, unless together they are too orderly for chance."""
    values = _values(cells)
    if len(values) != len(cells) or len(values) > 4 or values == [1, 2, 3, 4] or len(others) < 8:
        return False
    # So few names, if they fell, would be round.
    if len(values) == 3 and _direction(values) < 0 and max(map(_digits, values)) > 2:
        return True
    columns = map(_values, zip(*others, strict=False))
    return len(values) <= 2 * sum(
        bool(column) and max(min(column) - value, value - max(column)) <= max(column) - min(column)
        for value, column in zip(values, columns, strict=False)
    )


def is_unlike(cells: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether the cells are distinct whole numbers, and most lie far from columns that have fractions."""
    if not (len(set(cells)) == len(cells) >= 2 and all(cell.strip().isdecimal() for cell in cells)):
        return False
    far = 0
    for cell, column in zip(cells, map(_values, zip(*others, strict=False)), strict=False):
        if len(column) >= 5 and 2 * sum(map(float.is_integer, column)) < len(column):
            low, high = min(column), max(column)
            far += max(low - int(cell), int(cell) - high) > high - low
    return far >= 2 and 2 * far > len(cells)


def _values(cells: Sequence[str]) -> list[float]:
    parsed = (parse_number(cell.replace(",", "."), ".") for cell in cells if is_number(cell))
    return [value for value in parsed if value is not None]


def _direction(values: Sequence[float]) -> int:
    """1 if the values rise throughout, -1 if they fall throughout, and 0 otherwise."""
    signs = {(after > before) - (after < before) for before, after in pairwise(values)}
    return signs.pop() if len(signs) == 1 else 0


def _digits(value: float) -> int:
    return max(1, len(f"{abs(value):.9e}".partition("e")[0].replace(".", "").rstrip("0")))
