"""How many components stand for more than noise, and which of them can be told apart."""

import math

import numpy as np

from ..._backends import Array, spans
from .resampling import quantile

# Rounding must not decide whether an eigenvalue that equals its threshold exceeds it.
_TIE = 1e-9
_PERCENTILE = 0.95
# A draw costs d·r², so large tables get fewer; their noise also varies less. With 19, the largest is the
# 95th percentile.
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWS_COST = 499, 19, 1e9
_BATCH_VALUES = 1 << 21
# Below this share of the largest, an eigenvalue is rounding error.
_NEGLIGIBLE = 1e-24


def noise_thresholds(variances: Array, freedom: int) -> Array:
    """The 95th percentile of each ratio in independent columns with these variances, from a fixed seed."""
    d, rank = len(variances), min(len(variances), freedom)
    draws = int(np.clip(_DRAWS_COST / (d * rank**2), _FEWEST_DRAWS, _MOST_DRAWS))
    random, ratios = np.random.default_rng(0), []
    for batch in spans(draws, max(1, _BATCH_VALUES // (d * rank))):
        size = batch.stop - batch.start
        normals = random.standard_normal((size, d, rank))
        chi_squares = random.chisquare(float(freedom) - np.arange(rank), (size, rank))
        ratios.append(_noise_ratios(normals, chi_squares, np.sqrt(variances)))
    return quantile(np.concatenate(ratios), _PERCENTILE)


def _noise_ratios(normals: Array, chi_squares: Array, deviations: Array) -> Array:
    """The contribution ratios of independent Gaussian columns, for a batch of samples that are never formed.

    By Bartlett's decomposition, the scatter matrix of n such rows is distributed as A Aᵀ, where A is
    d × r with r = min(d, n − 1), standard normal below the diagonal, and zero above. Its i-th diagonal entry,
    from 0, is the root of a χ² with n − 1 − i degrees of freedom. So the cost does not grow with n.

    `normals` is draws × d × r and `chi_squares` draws × r. Each column is given exactly the standard
    deviation in `deviations`, as shuffling the real columns would. The result is draws × r, descending.
    """
    _, d, r = normals.shape
    factors = np.tril(normals, k=-1) + np.eye(d, r) * np.sqrt(chi_squares)[:, None, :]
    shares = deviations / np.linalg.norm(deviations)
    factors = factors * (shares[:, None] / np.linalg.norm(factors, axis=-1, keepdims=True))
    return np.flip(np.linalg.eigvalsh(factors.mT @ factors), axis=-1)


def leading_above(ratios: Array, thresholds: Array | float) -> int:
    """How many components pass their thresholds before the first that fails. Never fewer than one."""
    passed = ratios > thresholds * (1 + _TIE)
    return max(1, int(np.logical_and.accumulate(passed).sum()))


def significant(eigenvalues: Array) -> Array:
    return eigenvalues[eigenvalues > _NEGLIGIBLE * float(eigenvalues[0])]


def inseparable_runs(eigenvalues: Array, kept: int, rows: float) -> list[tuple[int, int]]:
    """The first and last number of each run of components that sampling error could swap with their neighbours.

    An eigenvalue's standard error is about λ·√(2/n), and in a run the error bars overlap (North's rule).
    The first component dropped counts, since it may as well have been the last one kept.
    """
    values = significant(eigenvalues[: kept + 1])
    this, following = values[:-1], values[1:]
    runs: list[tuple[int, int]] = []
    for number in np.flatnonzero(this - following < (this + following) * math.sqrt(2 / rows)) + 1:
        first = runs.pop()[0] if runs and runs[-1][1] == number else int(number)
        runs.append((first, int(number) + 1))
    return runs
