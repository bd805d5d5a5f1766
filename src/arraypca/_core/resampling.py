"""Making the components of resampled data comparable, and turning their spread into intervals."""

import math
from collections.abc import Callable

from .._backends import Array, backend_of, namespace

# A component counts as mixed with another when the cosine between them passes this in one resample of 20.
# Two exactly tied components of 500 rows are caught 99 times in 100.
_MIXED_COSINE, _MIXED_SHARE = 0.4, 0.05


def align(original: Array, resampled: Array, assign: Callable[[Array], Array]) -> tuple[Array, Array, Array]:
    """Match resampled unit eigenvectors (rows) to the original ones.

    `assign` gives, for each row of a matrix, the column that makes the total over distinct columns largest.
    For each original component, the result has the number of its match, the sign to give that match, and
    the match's largest cosine with any other original component.
    """
    xp = namespace(original)
    cosines = original @ resampled.T
    order = assign(cosines**2)
    cosines = xp.take(cosines, order, axis=1)
    signs = xp.where(xp.linalg.diagonal(cosines) < 0, -1.0, xp.ones_like(cosines[0, :]))
    others = 1 - xp.eye(cosines.shape[0], dtype=cosines.dtype, device=backend_of(cosines).device)
    return order, signs, xp.max(xp.abs(cosines) * others, axis=0)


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
    xp = namespace(estimate)
    eps = float(xp.finfo(estimate.dtype).eps)

    def log_odds(ratios: Array) -> Array:
        ratios = xp.clip(ratios, eps**2, 1 - eps)
        return xp.log(ratios) - xp.log1p(-ratios)

    lower, upper = percentile_interval(log_odds(resampled), confidence)
    centre = log_odds(estimate)
    return xp.exp(-xp.logaddexp(upper - 2 * centre, 0.0)), xp.exp(-xp.logaddexp(lower - 2 * centre, 0.0))


def quantile(draws: Array, probability: float) -> Array:
    """Along the first axis. The i-th smallest of n draws stands at i / (n + 1), which a new draw bears out."""
    ordered, count = namespace(draws).sort(draws, axis=0), draws.shape[0]
    position = min(max(probability * (count + 1) - 1, 0), count - 1)
    below, above = ordered[math.floor(position), ...], ordered[math.ceil(position), ...]
    return below + (above - below) * (position % 1)
