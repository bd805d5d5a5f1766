"""Columns of numbers that name, order or group the rows instead of measuring them, judged on the first rows."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, permutations
from typing import Any, NamedTuple

import numpy as np

from ..findings import Finding, doubt
from ..tables.messages import listed, option, quoted
from ..tables.table import Floats, Table
from . import CERTAIN

_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|idx|uid|code|zip)$|^id[^a-z\d]+[a-z]|^unnamed: )|[a-z]I[dD]$|(?:番号|コード)$"
)
# As in "UV index", "leaf no." and the gas NO, these also name measurements.
_DOUBTFUL_ID_NAME = re.compile(r"(?:^|[^a-z])(?:index|key|no\.?|nr\.?)$|^(?:#|row)$", re.IGNORECASE)
_DATE_NAME = re.compile(
    r"(?:.*[^a-z])?(?:date|datetime|timestamp|datum|fecha)|day|time|.*日付|.*年月日|日時", re.IGNORECASE
)
_YEAR_NAME = re.compile(r"year|yr|jahr|année|año|年度?", re.IGNORECASE)
_FEWEST_ROWS, _MANY_ROWS = 8, 20
# More values than a rating scale has, and more than a factor of a design.
_SCALE_POINTS, _MOST_LEVELS = 11, 30
# Fewer sorted values than this cannot tell an even spread from a bell.
_UNITS_FOR_A_SHAPE = 150
_YEARS = (1700, 2200)
# From 1954 to 2091, in a spreadsheet's days; and from 1985 to 2096, in seconds.
_SERIAL_DAYS, _UNIX_TIMES = (2e4, 7e4), (5e8, 4e9)
_CALENDAR_STEPS = [{1}, {1, 3}, {7}, {28, 29, 30, 31}, {89, 90, 91, 92}, {365, 366}]
_LOOKS = {
    "key": "an ID",
    "date": "a date",
    "axis": "an axis, such as time or wavelength",
    "design": "a design's codes",
    "nominal": "categories",
}


class _Runs(NamedTuple):
    """A column that counts in equal runs, as in 1 1 2 2 3 3, and perhaps starts again."""

    levels: int
    length: int
    #: That sorted measurements would fall into runs so equal.
    chance: float


def non_measurements(
    names: Sequence[Hashable], rows: Floats, first: Hashable, further: Floats | None = None
) -> Iterator[Finding]:
    """`first` is the table's first column. `further` has some values from beyond these rows, in no order."""
    with np.errstate(all="ignore"):
        steps = np.diff(rows, axis=0)
        whole: Any = ~(rows % 1 > 0).any(axis=0)
        ordered: Any = ~(steps < 0).any(axis=0) | ~(steps > 0).any(axis=0)
    # Among many columns, some look so by chance.
    bound, runs, found = CERTAIN / max(1, len(names) / 100), {}, {}
    for field, name in enumerate(names if len(rows) >= 3 else ()):
        called = unicodedata.normalize("NFKC", name) if isinstance(name, str) else ""
        if not (whole[field] or ordered[field] or _DATE_NAME.fullmatch(called)):
            continue
        values = rows[:, field][~np.isnan(rows[:, field])]
        # A long table that is sorted by year or by subject starts with too few of them to judge by.
        if further is not None and _is_named(called) and len(np.unique(values)) <= _SCALE_POINTS:
            values = np.r_[values, np.setdiff1d(further[:, field][~np.isnan(further[:, field])], values)]
        if len(values) < 3 or not values.min() < values.max() <= 2**53:
            continue
        counted = _runs(values) if whole[field] else None
        if looks := _date(called, values, counted, bound) or (
            _key(called, values, counted, bound, is_first=name == first) if whole[field] else None
        ):
            found[name] = looks
        elif len(values) >= _FEWEST_ROWS and ordered[field] and _is_even(values):
            found[name] = "axis", False
        if counted and len(values) == len(rows):
            runs[name] = counted
    for name in _crossed(runs, bound):
        if not found.get(name, ("", False))[1]:
            found[name] = "design" if runs[name].levels <= _MOST_LEVELS else "key", True
    for name, (kind, is_certain) in found.items():
        if is_certain:
            distinct = len(np.unique(rows[:, names.index(name)]))
            yield Finding(kind, quoted(name), columns=(name,), names_rows=distinct == len(rows))
        else:
            yield suspected(name, kind)


def suspected(name: Hashable, kind: str) -> Finding:
    return doubt(
        f"Column {quoted(name)} looks like {_LOOKS[kind]}, but is analysed as a measurement. Give it as "
        f"{option('label')}, leave it out with {option('exclude')}, or name it in {option('columns')}."
    )


def declared_nominal(table: Table, names: Sequence[Hashable]) -> Iterator[Finding]:
    """SPSS calls any column with few values nominal unless it is told otherwise, the items of a scale among them."""
    judged = set(names)
    nominal = [name for name in table.nominal if name in judged]
    scales = {name: tuple(table.value_labels.get(name, {}).items()) for name in nominal}
    shared = Counter(scales.values())
    is_telling = len(judged) - len(nominal) >= 2
    items = [name for name in nominal if shared[scales[name]] >= 3 or not is_telling]
    yield from (Finding("nominal", quoted(name), columns=(name,)) for name in nominal if name not in items)
    if labelled := [quoted(name) for name in items if name in table.coded]:
        text = (
            f"Declared nominal, but analysed as measurements: {listed(labelled)}. "
            f"Give any that are not ratings as {option('categorical')}."
        )
        yield Finding("nominal", text, is_certain=False)


def _is_named(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _DATE_NAME.fullmatch(name) or _YEAR_NAME.fullmatch(name))


def _runs(values: Floats) -> _Runs | None:
    starts = np.r_[0, np.flatnonzero(np.diff(values)) + 1]
    lengths, met = np.diff(starts, append=len(values)), values[starts]
    # The first rows of a table, or of a year, may cut the runs at both ends short.
    length, levels = int(lengths.max()), int(np.ptp(met)) + 1
    if (lengths[1:-1] != length).any() or levels > len(met):
        return None
    steps = np.diff(met) % levels
    if not ((steps == 1).all() or (steps == levels - 1).all()):
        return None
    count = int(np.count_nonzero(lengths == length))
    rows = count * length
    return _Runs(
        levels,
        length,
        math.exp(math.lgamma(rows + 1) - count * math.lgamma(length + 1) - rows * math.log(count)),
    )


def _crossed(runs: dict[Hashable, _Runs], bound: float) -> set[Hashable]:
    """Those of which one goes through all its values for each value of another. One alone could be a dose."""
    pairs = permutations(runs.items(), 2) if len(runs) < _MOST_LEVELS else ()
    return {
        name
        for (outer, slow), (inner, fast) in pairs
        if slow.length % (fast.length * fast.levels) == 0 and fast.chance < bound
        for name in (outer, inner)
    }


def _date(name: str, values: Floats, runs: _Runs | None, bound: float) -> tuple[str, bool] | None:
    """As years, 203107, 20310731, a spreadsheet's serial numbers or Unix times; and whether that is certain."""
    if values.min() < _YEARS[0]:
        return None
    steps, is_whole, is_named = np.diff(values), not (values % 1).any(), bool(_DATE_NAME.fullmatch(name))
    is_long = len(values) >= _FEWEST_ROWS
    if values.max() <= _YEARS[1]:
        if _YEAR_NAME.fullmatch(name) or is_named or (runs and runs.chance / 10 < bound):
            return "date", True
        if not is_whole:
            return ("date", True) if len(values) >= _MANY_ROWS and _is_even(values, 1) else None
        in_order = (
            max(np.mean((steps == 0) | (steps == np.median(steps))), np.mean(np.abs(steps) <= 1)) >= 0.75
        )
        return ("date", False) if is_long and in_order and len(np.unique(values)) > 2 else None
    for days in (1, 100) if is_whole else ():
        years, months = values // (100 * days), values // days % 100
        if _within(years, *_YEARS) and _within(months, 1, 12) and (days == 1 or _within(values % 100, 1, 31)):
            return "date", is_named or len(np.unique(values)) >= _FEWEST_ROWS or bool(
                is_long and np.ptp(years)
            )
    if _within(values, *_SERIAL_DAYS):
        gaps = {*np.abs(steps).tolist()}
        is_calendar = len(values) > _SCALE_POINTS and any(gaps <= usual for usual in _CALENDAR_STEPS)
        return ("date", True) if is_calendar or (is_named and name.lower() != "time") else None
    if any(_within(values / unit, *_UNIX_TIMES) for unit in (1, 1000)) and values.max() < 1.25 * values.min():
        if is_named or (is_long and _is_even(values, 1)):
            return "date", True
        return ("date", False) if is_long and is_whole and (steps >= 0).all() else None
    return None


def _key(
    name: str, values: Floats, runs: _Runs | None, bound: float, *, is_first: bool
) -> tuple[str, bool] | None:
    count, distinct, steps = len(values), len(np.unique(values)), np.diff(values)
    is_rising, counts_rows = bool((steps > 0).all()), runs is not None and runs.levels == count
    if _ID_NAME.search(name) and values.max() > 1:
        return "key", distinct > _SCALE_POINTS or distinct == count or values.min() >= 1000
    is_called = bool(_DOUBTFUL_ID_NAME.search(name))
    if is_called and counts_rows:
        return "key", True
    if count < _FEWEST_ROWS:
        return None
    if runs and runs.levels >= (_SCALE_POINTS + 1 if counts_rows else _MANY_ROWS):
        # Few measurements start where counting does.
        return "key", runs.chance / (10 if values.min() in (0, 1) else 1) < bound
    # A counter from which rows were deleted, or one that starts again.
    if steps.all() and distinct >= _MANY_ROWS and np.mean(steps == 1) >= 0.8 and (is_first or is_called):
        return "key", True
    if values.min() >= 1000 and distinct >= 0.9 * count:
        texts = [f"{value:.0f}" for value in values]
        # Only names are sorted as text, with a short one after a long one.
        unsorted = sum(before > after for before, after in pairwise(texts))
        shortened = sum(before < after and len(before) > len(after) for before, after in pairwise(texts))
        if unsorted <= 0.05 * count and shortened > max(1, unsorted):
            return "key", shortened > 2 * unsorted + 2 and count >= _MANY_ROWS
        is_long = np.median(values) >= 1e5 and np.mean(values % 10 == 0) < 0.5
        if is_first and is_long and (np.mean(steps > 0) >= 0.7 or len(set(map(len, texts))) == 1):
            return "key", False
        if is_first and is_rising and np.median(steps) <= 3:
            return "key", False
    # Measurements that lie this close together would repeat. Ranks do not.
    is_dense = distinct == count >= _MANY_ROWS and (is_called or np.ptp(values) < 1.5 * count)
    return ("key", False) if counts_rows or is_dense or (is_first and _counts_units(values)) else None


def _counts_units(values: Floats) -> bool:
    """Whether each value has equally many rows, and the values rise evenly. Sorted measurements bunch."""
    units, rows = np.unique(values, return_counts=True)
    if (np.diff(values) < 0).any() or len(units) < _FEWEST_ROWS or np.mean(rows == np.median(rows)) < 0.9:
        return False
    if len(units) < _UNITS_FOR_A_SHAPE:
        return bool(np.median(rows) > 1 and (np.diff(units) == 1).all())
    places = (units - units[0]) / (units[-1] - units[0])
    # Kolmogorov's test, which nine uniform samples in ten pass.
    return bool(np.abs(places - np.linspace(0, 1, len(units))).max() < 1.2 / np.sqrt(len(units)))


def _is_even(values: Floats, share: float = 0.75) -> bool:
    """Rounding, the lengths of months and weekends make the steps of an axis a little uneven."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    usual = np.median(steps)
    return bool(steps.min() >= 0 < usual and np.mean(np.abs(steps - usual) <= 0.13 * usual) >= share)


def _within(values: Floats, least: float, greatest: float) -> bool:
    return bool(least <= values.min() and values.max() <= greatest)
