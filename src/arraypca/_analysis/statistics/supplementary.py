"""Columns that are related to the components without shaping them, and means of columns with blanks.

Everything is a sum over blocks of rows. A blank is NaN, and leaves its row out for that column alone.
"""

import numpy as np

from ..._backends import Array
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
        present = ~np.isnan(values) & (weights[:, None] > 0)
        largest = np.max(np.where(present, values, -np.inf), axis=0)
        self._anchor = largest if self._anchor is None else np.where(self.counts > 0, self._anchor, largest)
        shifted = np.where(present, values - self._anchor, 0.0)
        cell_weights = np.where(present, weights[:, None], 0.0)
        self.counts = self.counts + np.sum(cell_weights, axis=0)
        self._sums = self._sums + np.sum(cell_weights * shifted, axis=0)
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
        shifted, cell_weights = self._columns.update(values, weights)
        weighted = cell_weights * shifted
        self._column_squares = self._column_squares + np.sum(weighted * shifted, axis=0)
        self._score_sums = self._score_sums + cell_weights.T @ scores
        self._score_squares = self._score_squares + cell_weights.T @ (scores * scores)
        self._products = self._products + weighted.T @ scores

    def value(self, squares: Array) -> Array:
        """Columns × components: 0 where either is constant, NaN for a column without values."""
        counts, offsets = self._columns.counts[:, None], self._columns.offsets[:, None]
        column_scatter = np.maximum(self._column_squares[:, None] - counts * offsets * offsets, 0.0)
        score_scatter = self._score_squares - self._score_sums * share(self._score_sums, counts)
        varies = (score_scatter > _FLAT * self._score_squares) & (squares > 0)
        spread = np.sqrt(column_scatter) * np.sqrt(np.where(varies, score_scatter, 0.0))
        correlations = np.clip(share(self._products - offsets * self._score_sums, spread), -1.0, 1.0)
        return np.where(counts > 0, correlations, np.nan)


def category_sums(scores: Array, weights: Array, codes: Array, count: int) -> Array:
    """For each code below `count`, Σw followed by Σ w·F. The code -1 is a blank."""
    sums = np.zeros((count + 1, 1 + scores.shape[1]))  # The blanks land in the extra, last row.
    np.add.at(sums, codes, np.column_stack([weights, weights[:, None] * scores]))
    return sums[:count]


def centroids(sums: Array) -> Array:
    return sums[:, 1:] / sums[:, :1]


def eta_squared(sums: Array, squares: Array) -> Array:
    """The share of each score's scatter that lies between a column's categories. `squares` is Σ w·F² in each."""
    overall = sums[:, 1:].sum(axis=0) ** 2 / sums[:, 0].sum()
    between, total = (sums[:, 1:] * centroids(sums)).sum(axis=0) - overall, squares.sum(axis=0) - overall
    return np.clip(share(between, np.where(total > _FLAT * squares.sum(axis=0), total, 0.0)), 0.0, 1.0)


def v_tests(sums: Array, squares: Array, total_weight: float) -> Array:
    """How many standard errors each centroid lies from 0, were its rows drawn at random without replacement."""
    sizes = sums[:, :1]
    if total_weight <= 1 + _FLAT:
        return np.full_like(sums[:, 1:], np.nan)
    others = np.where(sizes < total_weight * (1 - _FLAT), total_weight - sizes, 0.0)
    variances = squares / total_weight / sizes * others / (total_weight - 1)
    return share(centroids(sums), np.sqrt(variances))


def reveals(members: Array, n_rows: int) -> Array:
    """For the categories of a column: those of one row. Scores sum to 0, so a single row that is left out could be
    told from the others' means, and then the smallest of those is left out with it."""
    marks = members == 1
    if n_rows - members[~marks].sum() == 1 and not marks.all():
        marks[np.where(marks, np.inf, members).argmin()] = True
    return marks


def orientation(correlations: Array) -> Array:
    """The signs that make these correlations positive. Rounding noise turns nothing."""
    return np.where(correlations < -_FLAT, -1.0, 1.0)
