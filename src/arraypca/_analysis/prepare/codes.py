"""Values that recur far outside the rest of their column, as codes for a missing value do."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..tables.codes import MissingCodes
from ..tables.table import Floats

# A column may have four codes at an end, such as 96 to 99.
_DEPTH = 5
# The gap to the other values, as a multiple of their range, from which a value is far. Doses a factor of 10
# apart reach 10. A value that looks like a code needs less: 9 on a scale from 1 to 5, or 8 beside it.
_FAR, _FAR_IF_NEGATIVE, _FAR_IF_NINES, _FAR_IF_EIGHT = 12.0, 2.0, 1.0, 0.75
_NINES = [
    *(round(10.0**digits - step, 2) for digits in range(2, 10) for step in (1, 2, 3, 4, 0.1, 0.01)),
    *(float(digit * length) for digit in "78" for length in range(2, 6)),
    9.0,
]
# A code is also of another size than the values, so 9 is none among 7, 8 and 9, nor 99 among the nineties.
_LEAST_SHARE = 0.25
# In fewer rows than the second, a scale from 1 to 9 can lack 6 and 7 by chance.
_FEWEST_ROWS, _FEWEST_ROWS_FOR_EIGHT = 6, 30


class Code(NamedTuple):
    value: float
    #: The columns in which it stands apart from the rest, and those known to have it among the rest.
    apart: list[int]
    ordinary: list[int]


class Ends:
    """The outermost distinct values at both ends of each column, and whether each occurs more than once."""

    def __init__(self, width: int) -> None:
        # The low end is negated, so that at both ends the outermost is the largest.
        self._values = np.full((2, width, _DEPTH), -np.inf)
        self._recurs = np.zeros((2, width, _DEPTH), bool)
        self._rows = 0

    def update(self, values: Floats, extremes: Floats) -> None:
        self._rows += len(values)
        for sign, extreme, kept, recurs in zip((-1, 1), extremes, self._values, self._recurs, strict=True):
            outermost = sign * extreme[:, None]
            is_news = (outermost[:, 0] > kept[:, -1]) & ~((outermost == kept) & recurs).any(axis=1)
            if not len(fields := np.flatnonzero(is_news)):
                continue
            twice = np.where(recurs[fields], kept[fields], -np.inf)
            # After the first block, few rows reach as far out as those that are kept.
            columns, bounds = values.T[fields], sign * kept[fields, -1:]
            reaching = (columns >= bounds if sign > 0 else columns <= bounds).any(axis=0)
            pool = np.concatenate([sign * columns[:, reaching], kept[fields], twice], axis=1)
            for depth in range(_DEPTH):
                kept[fields, depth] = largest = np.fmax.reduce(pool, axis=1)
                hits = np.flatnonzero(pool == largest[:, None])
                recurs[fields, depth] = np.bincount(hits // pool.shape[1], minlength=len(fields)) > 1
                pool.flat[hits] = -np.inf

    def codes(self, first_rows: Floats) -> list[Code]:
        """`first_rows` are of the first columns."""
        values = np.where(np.isfinite(self._values), self._values, np.nan) * np.reshape([-1, 1], (2, 1, 1))
        with np.errstate(all="ignore"):
            gaps = self._gaps_of_usual_codes(values)
            # A value that no column has twice must recur in another, and lie far out whatever it looks like.
            recurring, lone = _far(values, gaps, 0) & self._recurs, _far(values, gaps, _FAR)
            apart = recurring | lone | _beyond_gap(values)
        found, columns = np.unique(values[(recurring | lone) & (values != 0)], return_counts=True)
        recurs = (columns > 1) | np.isin(found, values[recurring])
        # Among many short columns, some look so by chance.
        is_likely = (
            recurs & (columns >= values.shape[1] / (10 * max(self._rows, 1))) & (self._rows >= _FEWEST_ROWS)
        )
        codes = []
        for code in found[is_likely][:5]:
            has_it, is_apart = ((where & (values == code)).any(axis=(0, 2)) for where in (True, apart))
            has_it[: first_rows.shape[1]] |= (first_rows == code).any(axis=0)
            fields = (np.flatnonzero(which).tolist() for which in (is_apart, has_it & ~is_apart))
            codes.append(Code(float(code), *fields))
        return codes

    def _gaps_of_usual_codes(self, values: Floats) -> Floats:
        """The gap that each value needs if it looks like a code, and infinity if it does not."""
        nines = np.isin(np.abs(values), MissingCodes(_NINES).numbers) | np.isin(values, (-7, -8))
        gaps = np.where(nines & ((values < 0) == np.reshape([True, False], (2, 1, 1))), _FAR_IF_NINES, np.inf)
        if self._rows >= _FEWEST_ROWS_FOR_EIGHT:
            gaps[1, (values[1, :, :2] == (9, 8)).all(axis=1), 1] = _FAR_IF_EIGHT
        return gaps


def _far(values: Floats, usual_gaps: Floats, least_gap: float) -> np.ndarray:
    """Which values lie beyond a wide gap. Both ends are cut together, since codes at one widen the range."""
    far, (low, high) = np.zeros(values.shape, bool), values
    known = np.concatenate([low, np.where(high > np.fmax.reduce(low, axis=1)[:, None], high, np.nan)], axis=1)
    steps = np.abs(np.diff(values))
    for cuts in product(range(_DEPTH), repeat=2):
        least, greatest = low[:, cuts[0]], high[:, cuts[1]]
        apart = greatest > least
        others = ((known >= least[:, None]) & (known <= greatest[:, None])).sum(axis=1)
        for end, cut in enumerate(cuts):
            if cut:
                outer, gap = values[end, :, cut - 1], steps[end, :, cut - 1]
                # Values that do not look like codes must be clearly fewer than the others.
                needed = np.where(others >= cut + 2, _FAR, np.inf)
                needed = np.where((outer < 0) & (end == 0) & (greatest > 0), _FAR_IF_NEGATIVE, needed)
                needed = np.minimum(needed, usual_gaps[end, :, cut - 1])
                apart &= gap >= np.maximum(needed, least_gap) * (greatest - least)
                apart &= gap >= _LEAST_SHARE * np.abs(outer)
        for end, cut in enumerate(cuts):
            far[end, apart, :cut] = True
    return far


def _beyond_gap(values: Floats) -> np.ndarray:
    """Which values lie beyond a gap that is wider than all the steps known inside it, together."""
    beyond = np.zeros(values.shape, bool)
    for cut in range(1, _DEPTH - 2):  # One step inside would be too few to judge by.
        inner = values[..., cut]
        is_gap = np.abs(values[..., cut - 1] - inner) > np.abs(inner - values[..., -1])
        beyond[is_gap, :cut] = True
    return beyond
