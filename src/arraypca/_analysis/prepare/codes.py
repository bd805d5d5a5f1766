"""Values that recur far outside the rest of their column, as codes for a missing value do."""

from itertools import product

import numpy as np

from ..._tables.codes import MissingCodes
from ..._tables.table import Floats

# A column may have four codes at an end, such as 96 to 99.
_DEPTH = 5
# The gap to the other values, as a multiple of their range, from which a value is far. Doses a factor of 10
# apart reach 10. A value that looks like a code needs less: 9 on a scale from 1 to 5.
_FAR, _FAR_IF_NEGATIVE, _FAR_IF_NINES = 12.0, 2.0, 1.0
_NINES = [
    *(round(10.0**digits - step, 2) for digits in range(2, 10) for step in (1, 2, 3, 4, 0.1, 0.01)),
    *(float(digit * length) for digit in "78" for length in range(2, 6)),
    9.0,
]
_FEWEST_ROWS = 6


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
            pool = np.concatenate([sign * values.T[fields], kept[fields], twice], axis=1)
            for depth in range(_DEPTH):
                kept[fields, depth] = largest = np.fmax.reduce(pool, axis=1)
                hits = np.flatnonzero(pool == largest[:, None])
                recurs[fields, depth] = np.bincount(hits // pool.shape[1], minlength=len(fields)) > 1
                pool.flat[hits] = -np.inf

    def codes(self) -> dict[float, list[int]]:
        """Each suspect value, and every column that has it at an end."""
        values = np.where(np.isfinite(self._values), self._values, np.nan) * np.reshape([-1, 1], (2, 1, 1))
        with np.errstate(all="ignore"):
            nines = np.isin(np.abs(values), MissingCodes(_NINES).numbers) | np.isin(values, (-7, -8))
            # A value that no column has twice must recur in another, and lie far out whatever it looks like.
            recurring, lone = _far(values, nines, 0) & self._recurs, _far(values, nines, _FAR)
        found, columns = np.unique(values[(recurring | lone) & (values != 0)], return_counts=True)
        recurs = (columns > 1) | np.isin(found, values[recurring])
        # Among many short columns, some look so by chance.
        is_likely = (
            recurs & (columns >= values.shape[1] / (10 * max(self._rows, 1))) & (self._rows >= _FEWEST_ROWS)
        )
        return {
            float(code): np.flatnonzero((values == code).any(axis=(0, 2))).tolist()
            for code in found[is_likely][:5]
        }


def _far(values: Floats, nines: np.ndarray, least_gap: float) -> np.ndarray:
    """Which values lie beyond a wide gap. Both ends are cut together, since codes at one widen the range."""
    far, (low, high) = np.zeros(values.shape, bool), values
    for cuts in product(range(_DEPTH), repeat=2):
        least, greatest = low[:, cuts[0]], high[:, cuts[1]]
        apart = greatest > least
        for end, cut in enumerate(cuts):
            if cut:
                outer, inner = values[end, :, cut - 1], values[end, :, cut]
                # A value that does not look like a code must stand alone, against at least three others.
                needed = np.where(
                    (cut == 1) & (low[:, min(cuts[0] + 1, _DEPTH - 1)] < greatest), _FAR, np.inf
                )
                needed = np.where((outer < 0) & (least >= 0), _FAR_IF_NEGATIVE, needed)
                needed = np.where(nines[end, :, cut - 1] & ((outer < 0) == (end == 0)), _FAR_IF_NINES, needed)
                apart &= np.abs(outer - inner) >= np.maximum(needed, least_gap) * (greatest - least)
        for end, cut in enumerate(cuts):
            far[end, apart, :cut] = True
    return far
