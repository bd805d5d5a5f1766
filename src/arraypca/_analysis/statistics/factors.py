"""Active categories. Each is a column of 0 and 1, standardized and then weighted as FAMD and MCA have it.

p is a category's share of the rows, and r its column's correlation with a score. Every result follows from those.
"""

import numpy as np

from ..._backends import Array
from .interpretation import share


def column_weights(means: Array, variances: Array, sizes: list[int]) -> Array:
    """For the numbers, and then the categories of factors that have these `sizes`. `variances` divide by Σw.

    A category counts 1 - p, so that it is divided by √p and each factor adds one less than its size to the total
    variance. With factors alone, all is divided by their number.
    """
    numbers = len(means) - sum(sizes)
    weights = np.r_[np.ones(numbers), share(variances[numbers:], means[numbers:])]
    # A constant column has no variance whatever its weight.
    return np.where(weights > 0, weights, 1.0) / (1 if numbers else len(sizes))


def by_variable(table: Array, sizes: list[int]) -> Array:
    """The rows of the numbers as they are, and the sum over each factor's categories."""
    numbers = len(table) - sum(sizes)
    return np.add.reduceat(table, np.cumsum([0, *[1] * numbers, *sizes])[:-1]) if sizes else table


def centroids(correlations: Array, shares: Array, variances: Array, score_deviations: Array) -> Array:
    """Each category's mean score, which is its covariance with the score over p."""
    return correlations * share(np.sqrt(variances), shares)[:, None] * score_deviations
