"""The number of components with the greatest evidence under probabilistic PCA.

T. P. Minka, "Automatic choice of dimensionality for PCA", NIPS 2000: the Laplace approximation.
"""

import math

from .._backends import Array, namespace

TIED = 1e-6


def most_likely_count(values: Array, n_rows: float) -> int:
    """Choose from 1 to d − 1, given all d eigenvalues, positive and descending."""
    xp, size = namespace(values), values.shape[0]
    logs = xp.log(values)
    tails = xp.flip(xp.cumulative_sum(xp.flip(values)))

    def log_gaps(larger: Array, smaller: Array) -> float:
        """Σ log(1 − smaller/larger). A tie would be infinite evidence, so it gets the sampling error's size."""
        gaps = 1 - smaller / larger
        return float(xp.sum(xp.log(xp.where(gaps < TIED, math.sqrt(2 / n_rows), gaps))))

    evidence = []
    log_prior = log_kept = log_curvature = 0.0
    for count in range(1, size):
        newest, left = count - 1, size - count
        log_newest, noise = float(logs[newest]), float(tails[count]) / left
        log_prior += math.lgamma((left + 1) / 2) - math.log(math.pi) * (left + 1) / 2 - math.log(2)
        log_kept += log_newest
        # Each pair (i, j) with i kept adds log(λᵢ − λⱼ) + log(1/λ̂ⱼ − 1/λᵢ), where λ̂ is the noise if j is not kept.
        log_curvature += left * log_newest + log_gaps(values[newest], values[count:])
        log_curvature += log_gaps(values[:newest], values[newest]) - newest * log_newest
        log_against_noise = left * (log_gaps(values[:count], noise) - count * math.log(noise))
        pairs = size * count - count * (count + 1) / 2
        evidence.append(
            log_prior
            - n_rows / 2 * (log_kept + left * math.log(noise))
            + (pairs + count) / 2 * math.log(2 * math.pi / n_rows)
            - (log_curvature + log_against_noise) / 2
        )
    return 1 + evidence.index(max(evidence))
