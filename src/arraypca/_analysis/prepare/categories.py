"""What the cells of a column of categories mean."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tables.cells import is_missing
from ..tables.codes import MissingCodes

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,30})(?:[.,]0{1,2})?")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]{0,6})\.[0-9]{0,6}[1-9]")
# "None" and "null" are missing numbers, but may well be the names of categories.
_BLANKS = frozenset(["", "NA", "#N/A", "<NA>", "NaN"])


def factorized(cells: NDArray[Any]) -> tuple[NDArray[np.int64], list[Hashable]]:
    """Each cell's place among the distinct values, -1 for a blank; and those values."""
    each = cells.tolist()
    values = [cell for cell in dict.fromkeys(each) if not (cell is None or cell in _BLANKS)]
    places = dict.fromkeys((None, *_BLANKS), -1) | {value: place for place, value in enumerate(values)}
    return np.fromiter(map(places.__getitem__, each), np.int64, len(each)), values


def in_order(values: Iterable[Any], declared: Sequence[Hashable] | None) -> list[Hashable]:
    """As the table declares them, or else sorted."""
    values, places = list(values), {value: place for place, value in enumerate(declared or ())}
    try:
        values.sort()
    except TypeError:
        values.sort(key=str)
    return sorted(values, key=lambda value: places.get(value, len(places)))


def categories(
    cells: NDArray[Any], codes: MissingCodes, labels: Collection[str], *, are_numbers: bool
) -> NDArray[Any]:
    """With None for the codes of missing values and for their `labels`, and numbers as numbers."""
    if not (codes or are_numbers):
        return cells
    meanings = {
        cell: _category(cell) if are_numbers else cell
        for cell in set(cells.tolist())
        if not (cell is None or cell in labels or codes.matches(cell))
    }
    return np.fromiter(map(meanings.get, cells.tolist()), object, len(cells))


def _category(cell: Any) -> Any:
    """1, 1.0 and "1" are one category. Text that a number would not spell so stays: "007" and "250.10" are names."""
    if isinstance(cell, str):
        if whole := _WHOLE.fullmatch(cell):
            return int(whole[1])
        if _FRACTION.fullmatch(cell):
            return float(cell)
        return None if is_missing(cell) else cell
    if isinstance(cell, float) and not math.isfinite(cell):
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
