"""Ranks as shares of the total weight, so that a row of weight 2 ranks as two rows would."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array

# A summary has about so many points, and each stands for at least so many rows.
_POINTS, _FEWEST_ROWS = 200, 5
# The points of a rating scale are no secret.
_SCALE_POINTS = 11


class Ranks(NamedTuple):
    """Ascending values of a column, each with the share of the weight below it and half of its own."""

    values: Array
    shares: Array

    def of(self, values: Array) -> Array:
        """Linear between the points, and level beyond them. A blank stays one."""
        return np.where(np.isnan(values), np.nan, np.interp(values, self.values, self.shares))


def mid_ranks(weights: Array) -> Array:
    """From the weight of each distinct value, in ascending order."""
    return (np.cumsum(weights) - weights / 2) / weights.sum()


def ranks_of(column: Array, weights: Array) -> tuple[Ranks, Ranks]:
    """Of the values that are present: exactly, and a summary that does not give the values away.

    The summary keeps both ends and each value that many rows share. The others are pooled with their neighbours.
    """
    present = ~np.isnan(column)
    values, places, rows = np.unique(column[present], return_inverse=True, return_counts=True)
    masses = np.bincount(places, weights[present])
    exact = Ranks(values, mid_ranks(masses))
    least = max(_FEWEST_ROWS, len(places) // _POINTS)
    is_kept = (rows >= least) | (len(values) <= min(_SCALE_POINTS, len(places) // 2))
    is_kept[[0, -1]] = True
    # A pool ends when it is full, or at a value that is kept.
    filled = np.cumsum(np.where(is_kept, 0, rows))
    filled -= np.maximum.accumulate(np.where(is_kept, filled, 0))
    pools = np.cumsum(is_kept | (np.diff((filled - 1) // least, prepend=-1) != 0)) - 1
    sizes = np.bincount(pools, masses)
    shown = (np.bincount(pools, is_kept) > 0) | (np.bincount(pools) > 1) & (
        np.bincount(pools, rows) >= least - 1
    )
    firsts = values[np.searchsorted(pools, np.arange(len(sizes)))]
    means = firsts + np.bincount(pools, masses * (values - firsts[pools])) / sizes
    return exact, Ranks(means[shown], mid_ranks(sizes)[shown])


def places_of(values: Array) -> Array:
    """For each column, each row's place among its distinct values. Blanks come last."""
    return np.array([np.unique(column, return_inverse=True)[1] for column in values.T])


def reranked(places: Array, weights: Array) -> Array:
    """The ranks of a column whose rows have these `places_of`, under other weights."""
    return mid_ranks(np.bincount(places, weights))[places]


def pairwise_correlations(values: Array, weights: Array) -> Array:
    """Spearman's, with each pair of columns ranked anew over the rows that have both. NaN where there is none."""
    places, present, matrix = places_of(values), ~np.isnan(values.T), np.eye(values.shape[1])
    for one, other in zip(*np.triu_indices(len(matrix), 1), strict=True):
        shared = weights * (present[one] & present[other])
        with np.errstate(all="ignore"):
            x, y = (reranked(places[column], shared) - 0.5 for column in (one, other))
            matrix[one, other] = matrix[other, one] = (
                shared @ (x * y) / np.sqrt(shared @ x**2 * (shared @ y**2))
            )
    return matrix
