"""Control limits: the T² and Q that a new Gaussian row exceeds only with a given probability.

Components are chosen for fitting their own rows well, so a new row has smaller scores and a larger residual
than the eigenvalues suggest. Both limits allow for that. Eigenvalues here are the whole spectrum, with the
divisor n − 1.
"""

import math

import numpy as np

from ..._backends import Array

SPARE_ROWS = 4
"""The residual's third moment needs this many rows more than there are components."""

# In simulations with 10 to 300 columns, the 99% limit of Q flags about 2% of new rows at this value.
_MOST_OVERFIT = 0.2


def t2_limit(eigenvalues: Array, kept: int, rows: float, confidence: float) -> float:
    """Hotelling's limit for a new row, which is exact when every component is kept, less the overfit."""
    from scipy.special import fdtri

    exact = kept * (rows**2 - 1) / (rows * (rows - kept)) * float(fdtri(kept, rows - kept, confidence))
    return exact * float(np.mean(_carried_over(eigenvalues, kept, rows)))


def q_limit(eigenvalues: Array, kept: int, rows: float, confidence: float, *, standardized: bool) -> float:
    """Q is a weighted sum of χ² variables. This is the quantile of the χ² with its first three moments."""
    from scipy.special import chdtri

    residual = eigenvalues[kept:]
    # The centre is an estimate too, and so are the scales.
    inflation = (rows + 1) / rows * ((rows - 1) / (rows - 3) if standardized else 1)
    mean = (float(np.sum(residual)) + _lost(eigenvalues, kept, rows)) * inflation

    # A sample's eigenvalues are more spread than the truth. These estimates of the true weights' sums of
    # squares and cubes are unbiased under a Wishart law; equal weights bound them from below.
    shares = residual / np.sum(residual)
    squares, cubes, m = float(np.sum(shares**2)), float(np.sum(shares**3)), rows - 1 - kept
    second = max(m**2 * (squares - 1 / m) / ((m - 1) * (m + 2)), 1 / residual.shape[0])
    third = m**4 * (cubes - 3 * squares / m + 2 / m**2) / ((m - 1) * (m - 2) * (m + 2) * (m + 4))
    third = max(third, second**2)
    # Widened by the error of `mean`, and by the part of the residual that grows with the row's own scores.
    second = second * (1 + 1 / m) + kept / (rows - 1) ** 2

    freedom = second**3 / third**2
    return mean * max(
        0.0, 1 + (float(chdtri(freedom, 1 - confidence)) - freedom) * math.sqrt(second / freedom)
    )


def is_overfitted(eigenvalues: Array, kept: int, rows: float) -> bool:
    """Whether the overfit is too large to allow for, as when many of the kept components are noise.

    The allowance is right to first order. What it misses grows as its square, and matters once that is a
    good part of Q's standard deviation. Both are taken relative to the residual variance.
    """
    residual = eigenvalues[kept:]
    total = float(np.sum(residual))
    if not total:
        return False
    squares = float(np.sum((residual / total) ** 2)) - 1 / (rows - 1 - kept)
    spread = math.sqrt(2 * max(squares, 1 / residual.shape[0]))
    return (_lost(eigenvalues, kept, rows) / total) ** 2 > _MOST_OVERFIT * spread


def _lost(eigenvalues: Array, kept: int, rows: float) -> float:
    """The variance that the kept components hold in their own rows, but leave to the residual of new ones."""
    return float(np.sum(eigenvalues[:kept] * (1 - _carried_over(eigenvalues, kept, rows))))


def _carried_over(eigenvalues: Array, kept: int, rows: float) -> Array:
    """For each kept component, the share of its variance that new rows will show.

    This is Ledoit and Péché's formula, 1 / |1 + Σ μ / (λ − μ) / (n − 1)|², with μ running over the dropped
    eigenvalues. An imaginary part, an eighth of μ's standard error, keeps the gap of a tie from vanishing.
    """
    if kept == eigenvalues.shape[0]:
        return np.ones_like(eigenvalues)
    relative = eigenvalues[kept:] / eigenvalues[:kept][:, None]
    gaps, blur = 1 - relative, relative * math.sqrt(2 / rows) / 8
    pulls = relative / (gaps**2 + blur**2) / (rows - 1)
    return 1 / ((1 + np.sum(pulls * gaps, axis=1)) ** 2 + np.sum(pulls * blur, axis=1) ** 2)
