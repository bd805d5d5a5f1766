"""The one rule by which names of columns, labels of rows and categories match, whatever their type or container."""

import math
import re
import unicodedata
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

# What one program writes and another leaves out: the fraction of a whole number, and midnight.
_NEEDLESS_END = re.compile(r"(-?\d+)\.0|(\d{4}-\d\d-\d\d)[ T]00:00(?::00(?:\.0+)?)?")


def spelling(name: Any) -> str:
    """Names match if these are equal. So do 3, 3.0 and "3"; a date and its text; composed and decomposed accents."""
    text = unicodedata.normalize("NFC", str(_plain(name)).strip())
    match = _NEEDLESS_END.fullmatch(text)
    return match[1] or match[2] if match else text


def _plain(name: Any) -> Any:
    if isinstance(name, tuple):
        return tuple(_plain(item) if isinstance(item, Number | tuple) else spelling(item) for item in name)
    if isinstance(name, float | np.floating):
        value = float(name)
        if value.is_integer():
            return int(value)
        # A coordinate that was stored as float32 has the digits that were typed.
        return (
            float(str(np.float32(value)))
            if abs(value) < 1e30 and float(np.float32(value)) == value
            else value
        )
    return name.item() if isinstance(name, np.integer) else name


def difference(expected: Sequence[Any] | None, found: Sequence[Any] | None) -> str | None:
    """How the columns found differ from those expected, if they do.

    A table without names is taken on trust, and so is one that only numbers its columns, unless a name has moved.
    """
    if expected is None or found is None or len(expected) != len(found) or list(expected) == list(found):
        return None
    before, after = ([*map(spelling, names)] for names in (expected, found))
    places = [place for place, name in enumerate(before) if name != after[place]]
    known, is_numbered = set(before), [*map(str, range(len(before)))] in (before, after)
    places = [
        place
        for place in places
        if after[place] in known or not (is_numbered or _are_near(expected[place], found[place]))
    ]
    if not places:
        return None
    place, order = places[0], " They are in another order." * (sorted(before) == sorted(after))
    return f"column {place}, counting from 0, is {found[place]!r}, where {expected[place]!r} was expected.{order}"


def _are_near(first: Any, second: Any) -> bool:
    """As two ways of computing the coordinates of one grid are."""
    are_fractions = all(isinstance(each, float | np.floating) and each % 1 for each in (first, second))
    return are_fractions and math.isclose(first, second, rel_tol=1e-6)


def pooled_names(
    earlier: Sequence[Any] | None, later: Sequence[Any] | None, subject: str
) -> Sequence[Any] | None:
    """The column names of both tables together."""
    if earlier is not None and later is not None:
        require_width(len(earlier), len(later), subject)
    if fault := difference(earlier, later):
        raise ValueError(
            f"{subject} has other columns: {fault} Give every part the same columns in the same order."
        )
    return later if earlier is None else earlier


def require_width(expected: int, found: int, subject: str) -> None:
    if found != expected:
        raise ValueError(
            f"{subject} has {found} columns, but {expected} were expected. Give every part the same columns."
        )


def require_same_order(rows: Any, given: Any, subject: str) -> None:
    """For values that go by position. Both are pandas indexes, or None for what has no labels."""
    if rows is None or given is None or len(rows) != len(given) or rows.equals(given):
        return
    before, after = ([*map(spelling, labels)] for labels in (rows, given))
    if before != after and sorted(before) == sorted(after):
        raise ValueError(
            f"The index of {subject} has the rows' labels in another order. Put it in their order, as with "
            ".loc[X.index]; or to go by position, pass .to_numpy()."
        )


def listed(items: Sequence[str], limit: int = 12) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
