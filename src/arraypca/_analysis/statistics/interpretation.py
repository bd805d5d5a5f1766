"""How well the components represent each column and row, and how much each shaped them.

F is a score, v an eigenvector, λ an eigenvalue and w a row's weight. `squares` is Σ w·F² for each component,
which is λ times the divisor, and 0 for a component that is rounding noise.
"""

import numpy as np

from ..._backends import Array
from ..core import Model


def by_component(loadings: Array) -> Array:
    """The order of the rows by the component on which each loads most, and then by how much."""
    sizes = np.nan_to_num(np.abs(loadings))
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def score_squares(model: Model) -> Array:
    return model.score_deviations() ** 2 * model.divisor


def row_cos2(scores: Array, residuals: Array) -> Array:
    """F² over the squared distance from the centre. `residuals` is what the components leave of that."""
    squares = scores * scores
    return share(squares, np.sum(squares, axis=1, keepdims=True) + residuals[:, None])


def row_contributions(scores: Array, weights: Array, squares: Array) -> Array:
    return share(weights[:, None] * scores * scores, squares)


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 where there is nothing to share."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)
