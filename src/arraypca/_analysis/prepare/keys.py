"""Columns of numbers that name or order the rows instead of measuring them, judged on the first rows."""

import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..tables.table import Floats

_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|idx|uid|key|code|zip)$|^id[^a-z]|^(?:nr|#|row)\.?$|^[^_]+[ _]no\.?$|^unnamed: )"
    r"|[a-z]I[dD]$|(?:番号|コード|.No\.?)$"
)
# As in "UV index" and the gas NO, these also name measurements.
_DOUBTFUL_ID_NAME = re.compile(r"(?:^|[^a-z])index$|^no\.?$", re.IGNORECASE)
_YEAR_NAME = re.compile(r"year|yr|年度?", re.IGNORECASE)
_FEWEST_ROWS, _MANY_ROWS = 8, 20
# Fewer sorted values than this cannot tell an even spread from a bell.
_UNITS_FOR_A_SHAPE = 150
_YEARS = (1700, 2200)
# From 1985 to 2096, in seconds.
_UNIX_TIMES = (5e8, 4e9)


def non_measurements(
    names: Sequence[Hashable], rows: Floats, first: Hashable
) -> Iterator[tuple[Hashable, str]]:
    """Each such column, and what it looks like. `first` is the table's first column."""
    with np.errstate(all="ignore"):
        steps = np.diff(rows, axis=0)
        whole: Any = ~(rows % 1 > 0).any(axis=0)
        ordered: Any = ~(steps < 0).any(axis=0) | ~(steps > 0).any(axis=0)
    for field in np.flatnonzero(whole | ordered).tolist() if len(rows) >= 3 else ():
        name, values = names[field], rows[:, field]
        values = values[~np.isnan(values)]
        if whole[field] and _is_called_id(unicodedata.normalize("NFKC", str(name)), values, ordered[field]):
            yield name, "an ID"
        elif len(values) < _FEWEST_ROWS or np.abs(values).max() > 2**53:
            continue
        elif whole[field] and _is_date(values, bool(_YEAR_NAME.fullmatch(str(name)))):
            yield name, "a date"
        elif whole[field] and _is_key(values, name == first):
            yield name, "an ID"
        elif _is_even(values):
            yield name, "an axis, such as time or wavelength"


def _is_called_id(name: str, values: Floats, ordered: bool) -> bool:
    if len(values) <= 2 or values.max() <= 1:
        return False
    if _DOUBTFUL_ID_NAME.search(name):
        return ordered or len(np.unique(values)) == len(values) >= _MANY_ROWS
    return bool(_ID_NAME.search(name))


def _is_date(values: Floats, is_called_year: bool) -> bool:
    """As 203107, 20310731, years in order, or rising Unix times."""
    least, greatest = values.min(), values.max()
    if least < _YEARS[0]:
        return False
    steps = np.diff(values)
    if greatest <= _YEARS[1]:
        in_order = (
            np.mean((steps == 0) | (steps == np.median(steps))) >= 0.75 or np.mean(np.abs(steps) <= 1) >= 0.75
        )
        return bool(is_called_year or (in_order and len(np.unique(values)) > 2))
    for days in (1, 100):
        years, months = values // (100 * days), values // days % 100
        if _within(years, *_YEARS) and _within(months, 1, 12) and (days == 1 or _within(values % 100, 1, 31)):
            return True
    is_time = any(_within(values / unit, *_UNIX_TIMES) for unit in (1, 1000))
    return bool(is_time and (steps >= 0).all() and greatest < 1.25 * least)


def _is_key(values: Floats, is_first: bool) -> bool:
    count, distinct, steps = len(values), len(np.unique(values)), np.diff(values)
    if is_first and (steps >= 0).all() and _counts_units(values):
        return True
    if distinct < 0.9 * count:
        return False
    # Measurements that lie this close together would repeat.
    if (steps == 1).all() or (distinct == count >= _MANY_ROWS and np.ptp(values) < 1.5 * count):
        return True
    if values.min() < 1000:
        return False
    if is_first and (steps > 0).all() and np.median(steps) <= 3:
        return True
    texts = [f"{value:.0f}" for value in values]
    # Only names are sorted as text, with a short one after a long one.
    unsorted = sum(before > after for before, after in pairwise(texts))
    shortened = sum(before < after and len(before) > len(after) for before, after in pairwise(texts))
    if unsorted <= 0.05 * count and shortened > max(1, unsorted):
        return True
    is_long = np.median(values) >= 1e5 and np.mean(values % 10 == 0) < 0.5
    return bool(is_first and is_long and (np.mean(steps > 0) >= 0.7 or len(set(map(len, texts))) == 1))


def _counts_units(rising: Floats) -> bool:
    """Whether each value has equally many rows, and the values are spread evenly. Sorted measurements bunch."""
    units, rows = np.unique(rising, return_counts=True)
    if len(units) < _FEWEST_ROWS or np.mean(rows == np.median(rows)) < 0.9:
        return False
    if len(units) < _UNITS_FOR_A_SHAPE:
        return bool(np.median(rows) > 1 and (np.diff(units) == 1).all())
    places = (units - units[0]) / (units[-1] - units[0])
    # Kolmogorov's test, which nine uniform samples in ten pass.
    return bool(np.abs(places - np.linspace(0, 1, len(units))).max() < 1.2 / np.sqrt(len(units)))


def _is_even(values: Floats) -> bool:
    """Rounding, the lengths of months and weekends make the steps of an axis a little uneven."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    usual = np.median(steps)
    return bool(steps.min() >= 0 < usual and np.mean(np.abs(steps - usual) <= 0.13 * usual) >= 0.75)


def _within(values: Floats, least: float, greatest: float) -> bool:
    return bool(least <= values.min() and values.max() <= greatest)
