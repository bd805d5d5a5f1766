"""Columns that are related to the components without shaping them, and means of columns with blanks.

Everything is a sum over blocks of rows. A blank is NaN, and leaves its row out for that column alone.
"""

import math

from .._backends import Array, backend_of, namespace
from .interpretation import share

# Scores that vary by less than this share of their size, over the rows where a column is present, are equal.
_FLAT = 1e-12


class PresentMeans:
    """Weighted column means over the values that are present.

    Values are summed relative to one of them, so that a large offset costs no digits and a constant column
    has exactly its value as its mean.
    """

    def __init__(self) -> None:
        self._anchor: Array = None
        self._sums: Array = 0.0
        self.counts: Array = 0.0

    def update(self, values: Array, weights: Array) -> tuple[Array, Array]:
        """Add a block. Gives its values less the anchor and its weights, both 0 at blanks."""
        xp = namespace(values)
        zeros = xp.zeros_like(values)
        present = ~xp.isnan(values) & (weights[:, None] > 0)
        largest = xp.max(xp.where(present, values, zeros - math.inf), axis=0)
        self._anchor = largest if self._anchor is None else xp.where(self.counts > 0, self._anchor, largest)
        shifted = xp.where(present, values - self._anchor, zeros)
        cell_weights = xp.where(present, weights[:, None], zeros)
        self.counts = self.counts + xp.sum(cell_weights, axis=0)
        self._sums = self._sums + xp.sum(cell_weights * shifted, axis=0)
        return shifted, cell_weights

    @property
    def offsets(self) -> Array:
        return share(self._sums, self.counts)

    @property
    def means(self) -> Array:
        """Not finite for a column without values."""
        return self._anchor + self.offsets


class Correlations:
    """The correlation of each of some columns with each score."""

    def __init__(self) -> None:
        self._columns = PresentMeans()
        self._column_squares: Array = 0.0
        self._score_sums: Array = 0.0
        self._score_squares: Array = 0.0
        self._products: Array = 0.0

    def update(self, values: Array, scores: Array, weights: Array) -> None:
        xp = namespace(values)
        shifted, cell_weights = self._columns.update(values, weights)
        weighted = cell_weights * shifted
        self._column_squares = self._column_squares + xp.sum(weighted * shifted, axis=0)
        self._score_sums = self._score_sums + cell_weights.T @ scores
        self._score_squares = self._score_squares + cell_weights.T @ (scores * scores)
        self._products = self._products + weighted.T @ scores

    def value(self, squares: Array) -> Array:
        """Columns × components: 0 where either is constant, NaN for a column without values."""
        xp = namespace(squares)
        counts, offsets = self._columns.counts[:, None], self._columns.offsets[:, None]
        zeros = xp.zeros_like(self._products)
        column_scatter = xp.clip(self._column_squares[:, None] - counts * offsets * offsets, min=0.0)
        score_scatter = self._score_squares - self._score_sums * share(self._score_sums, counts)
        varies = (score_scatter > _FLAT * self._score_squares) & (squares > 0)
        spread = xp.sqrt(column_scatter) * xp.sqrt(xp.where(varies, score_scatter, zeros))
        correlations = xp.clip(share(self._products - offsets * self._score_sums, spread), min=-1.0, max=1.0)
        return xp.where(counts > 0, correlations, zeros + math.nan)


def category_sums(scores: Array, weights: Array, codes: Array, count: int) -> Array:
    """For each code below `count`, Σw followed by Σ w·F. A negative code is a blank."""
    xp = namespace(scores)
    order = xp.argsort(codes)
    terms = xp.take(xp.concat([weights[:, None], weights[:, None] * scores], axis=1), order, axis=0)
    sizes = xp.searchsorted(
        xp.take(codes, order), xp.arange(count + 1, dtype=codes.dtype, device=backend_of(codes).device)
    )
    # The standard has no scatter-add. Differences of one running sum would drown a light category after a
    # heavy one, so runs of equal codes are summed by doubling.
    sorted_codes = xp.take(codes, order)[:, None]
    longest, step = int(xp.max(sizes[1:] - sizes[:-1])), 1
    while step < longest:
        same = sorted_codes[step:, :] == sorted_codes[:-step, :]
        ahead = xp.where(same, terms[step:, :], xp.zeros_like(terms[step:, :]))
        terms = xp.concat([terms[:-step, :] + ahead, terms[-step:, :]])
        step *= 2
    return xp.take(terms, sizes[:-1], axis=0)


def centroids(sums: Array) -> Array:
    return sums[:, 1:] / sums[:, :1]


def v_tests(sums: Array, squares: Array, total_weight: float) -> Array:
    """How many standard errors each centroid lies from 0, were its rows drawn at random without replacement."""
    xp = namespace(sums)
    sizes = sums[:, :1]
    if total_weight <= 1 + _FLAT:
        # Weights that add up to 1 do not say how many rows there are.
        return xp.zeros_like(sums[:, 1:]) + math.nan
    others = xp.where(sizes < total_weight * (1 - _FLAT), total_weight - sizes, xp.zeros_like(sizes))
    variances = squares / total_weight / sizes * others / (total_weight - 1)
    return share(centroids(sums), xp.sqrt(variances))


def orientation(correlations: Array) -> Array:
    """The signs that make these correlations positive. Rounding noise turns nothing."""
    xp = namespace(correlations)
    ones = xp.ones_like(correlations)
    return xp.where(correlations < -_FLAT, -ones, ones)
