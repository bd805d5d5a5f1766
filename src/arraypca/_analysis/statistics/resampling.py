"""Making the components of resampled data comparable, and turning their spread into intervals."""

import numpy as np

from ..._backends import Array

# A component counts as mixed with another when the cosine between them passes this in one resample of 20.
# Two exactly tied components of 500 rows are caught 99 times in 100.
_MIXED_COSINE, _MIXED_SHARE = 0.4, 0.05
# The usual bound below which two patterns of loadings count as different.
_LEAST_CONGRUENCE = 0.85


def align(original: Array, resampled: Array) -> tuple[Array, Array, Array]:
    """Match resampled unit eigenvectors (rows) to the original ones.

    For each original component, the result has the number of its match, the sign to give that match, and
    the match's largest cosine with any other original component.
    """
    from scipy.optimize import linear_sum_assignment

    cosines = original @ resampled.T
    order = linear_sum_assignment(cosines**2, maximize=True)[1]
    cosines = cosines[:, order]
    signs = np.where(cosines.diagonal() < 0, -1.0, 1.0)
    others = 1 - np.eye(len(cosines))
    return order, signs, np.max(np.abs(cosines) * others, axis=0)


def match(original: Array, resampled: Array) -> tuple[Array, Array, Array]:
    """As `align`, for columns of rotated loadings. The last result is each match's congruence: their cosine."""
    original, resampled = (loadings / np.linalg.norm(loadings, axis=0) for loadings in (original, resampled))
    order, signs, _ = align(original.T, resampled.T)
    return order, signs, np.sum(original * resampled[:, order], axis=0) * signs


def stays_congruent(congruences: Array) -> Array:
    return quantile(congruences, _MIXED_SHARE) >= _LEAST_CONGRUENCE


def keeps_identity(stray_cosines: Array) -> Array:
    """For each component, whether it stayed itself across the resamples (the first axis)."""
    return quantile(stray_cosines, 1 - _MIXED_SHARE) <= _MIXED_COSINE


def percentile_interval(resampled: Array, confidence: float) -> tuple[Array, Array]:
    return quantile(resampled, (1 - confidence) / 2), quantile(resampled, (1 + confidence) / 2)


def ratio_interval(estimate: Array, resampled: Array, confidence: float) -> tuple[Array, Array]:
    """The percentile interval, mirrored about the estimate on the scale of log odds.

    Sampling pushes large ratios up and small ones down, and resampling does so again. Plain percentiles
    would double that bias; mirroring removes it.
    """
    eps = float(np.finfo(estimate.dtype).eps)

    def log_odds(ratios: Array) -> Array:
        ratios = np.clip(ratios, eps**2, 1 - eps)
        return np.log(ratios) - np.log1p(-ratios)

    lower, upper = percentile_interval(log_odds(resampled), confidence)
    centre = log_odds(estimate)
    return np.exp(-np.logaddexp(upper - 2 * centre, 0.0)), np.exp(-np.logaddexp(lower - 2 * centre, 0.0))


def quantile(draws: Array, probability: float) -> Array:
    """Along the first axis. The i-th smallest of n draws stands at i / (n + 1), which a new draw bears out."""
    return np.quantile(draws, probability, axis=0, method="weibull") + 0.0  # Never -0.
