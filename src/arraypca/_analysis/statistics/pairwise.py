"""Covariances and correlations in which each pair of columns uses the rows that have both."""

import numpy as np

from ..._backends import Array
from .interpretation import share

# A column whose scatter over a pair's rows is below this share of its squares does not vary there.
_FLAT = 1e-13
# Those of psych's cor.smooth.
_NO_EIGENVALUE, _SMALL_EIGENVALUE = 1e-12, 1e-10


def smoothed(correlations: Array, floor: float = _SMALL_EIGENVALUE) -> Array:
    """With the negative eigenvalues raised to `floor`, and the diagonal scaled back to 1."""
    values, vectors = np.linalg.eigh(correlations)
    factor = vectors * np.sqrt(np.where(values < _NO_EIGENVALUE, floor, values))
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    return factor @ factor.T


class PairSums:
    """Entry (i, j) of each matrix is a weighted sum over the rows that have both columns."""

    def __init__(self, width: int) -> None:
        self.weights, self._sums, self._squares, self._products = np.zeros((4, width, width))
        # Values are summed relative to one near their middle, so that a large offset costs no digits.
        self._anchor = np.full(width, np.nan)

    def update(self, values: Array, weights: Array) -> None:
        present = ~np.isnan(values) & (weights[:, None] > 0)
        for column in np.flatnonzero(np.isnan(self._anchor) & present.any(axis=0)):
            self._anchor[column] = np.median(values[present[:, column], column])
        shifted, counted = np.where(present, values - self._anchor, 0.0), present * weights[:, None]
        self.weights += present.T @ counted
        self._sums += shifted.T @ counted
        self._squares += (shifted * shifted).T @ counted
        self._products += shifted.T @ (shifted * weights[:, None])

    @property
    def means(self) -> Array:
        return self._anchor + np.diagonal(share(self._sums, self.weights))

    @property
    def flat(self) -> Array:
        """Where column i varies, but not over the rows that it shares with j, which varies too."""
        flat = self._own_scatter == 0
        varies = ~np.diagonal(flat)
        return flat & varies[:, None] & varies

    def covariance(self, ddof: float) -> Array:
        return self._scatter / (self.weights - ddof)

    def scaled_correlation(self, ddof: float) -> Array:
        """The correlations, each times the deviations of its two whole columns."""
        roots, deviations = np.sqrt(self._own_scatter), np.sqrt(np.diagonal(self.covariance(ddof)))
        return share(self._scatter, roots * roots.T) * deviations[:, None] * deviations

    @property
    def _scatter(self) -> Array:
        return self._products - self._sums * share(self._sums.T, self.weights)

    @property
    def _own_scatter(self) -> Array:
        scatter = self._squares - self._sums * share(self._sums, self.weights)
        return np.where(scatter > _FLAT * self._squares, scatter, 0.0)
