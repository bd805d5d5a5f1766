"""Each column's own statistics, over the values that are present, gathered a block at a time."""

import numpy as np

from ..._backends import Array
from ..core import LEAST_FREEDOM, Summary
from .interpretation import share

DESCRIPTIVES = ("count", "blanks", "mean", "deviation", "minimum", "maximum")


class Descriptives:
    def __init__(self, width: int) -> None:
        self.rows = 0
        self.counts, self.weights, self.means, self.scatter = np.zeros((4, width))
        #: Σw²/Σw.
        self.typical = np.zeros(width)
        self.least, self.greatest = np.full((2, width), np.nan)

    def update(self, values: Array, weights: Array | None) -> Array:
        """Add rows of positive weight. Gives their own least and greatest values, as two rows."""
        extremes = np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])
        self.least, self.greatest = np.fmin(self.least, extremes[0]), np.fmax(self.greatest, extremes[1])
        self.rows += len(values)
        count = total = len(values)
        with np.errstate(all="ignore"):  # A column whose logarithm is analysed may be too large to square.
            means = values.sum(axis=0) / count
            if weights is None and not np.isnan(means).any():
                centred = weighted = values - means
            else:
                present = ~np.isnan(values)
                shares = present if weights is None else present * weights[:, None]
                count, total = present.sum(axis=0), shares.sum(axis=0)
                means = share(np.nansum(shares * values, axis=0), total)
                centred = np.where(present, values - means, 0.0)
                weighted = shares * centred
            gap, joined = means - self.means, share(total, self.weights + total)
            self.scatter += np.einsum("ij,ij->j", weighted, centred) + gap * gap * self.weights * joined
            self.means += gap * joined
            typical = 1.0 if weights is None else weights @ share(shares, total)
            self.typical += (typical - self.typical) * joined
        self.counts += count
        self.weights += total
        return extremes

    def after_complete(self, summary: Summary, extremes: Array) -> "Descriptives":
        """These columns after others of the same rows, which have no blanks and are known by their moments."""
        width, both = summary.n_columns, Descriptives(0)
        both.rows = summary.n_used
        both.counts = np.r_[np.full(width, summary.n_used), self.counts]
        both.weights = np.r_[np.full(width, summary.weight), self.weights]
        both.typical = np.r_[np.full(width, summary.typical_weight), self.typical]
        both.means = np.r_[summary.centre.mean, self.means]
        both.scatter = np.r_[summary.variances * summary.weight, self.scatter]
        both.least, both.greatest = np.r_[extremes[0], self.least], np.r_[extremes[1], self.greatest]
        return both

    def table(self, ddof: float) -> Array:
        """Columns × `DESCRIPTIVES`."""
        lost = ddof * np.minimum(self.typical, 1)
        divisors = np.where(self.weights * (1 - LEAST_FREEDOM) > lost, self.weights - lost, np.nan)
        deviations = np.sqrt(np.where(self.least == self.greatest, 0.0, self.scatter) / divisors)
        means = np.clip(self.means, self.least, self.greatest)
        return np.column_stack(
            [self.counts, self.rows - self.counts, means, deviations, self.least, self.greatest]
        )
