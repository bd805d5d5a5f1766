"""Filling blanks from the components: Josse and Husson's regularized iterative PCA.

Fit, fill, and fit again until the filled values stand still. A component is shrunk by the share of its
variance that noise would explain, which keeps the filled values from overfitting the present ones.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._backends import Array, spans
from ..core import Model

MOST_ROUNDS = 1_000
# In standard deviations of the column, for the filled value that moves most.
TOLERANCE = 1e-6
_BATCH_VALUES = 2**22


class Filler(NamedTuple):
    """All that is needed to fill a row, of the fitted table or a new one."""

    mean: Array
    scale: Array
    #: k × d: unit eigenvectors, each times the root of the share of its variance that is not noise.
    directions: Array


class Iteration(NamedTuple):
    filler: Filler
    rounds: int
    #: How far the filled values moved in the last round.
    change: float


def iterate(
    values: Array, start: Array, count: int, fit: Callable[[Array, int], Model], tolerance: float = TOLERANCE
) -> Iteration:
    """Start the NaNs of `values` at `start`, and refine them with `count` components."""
    filled, rounds, change = np.where(np.isnan(values), start, values), 0, math.inf
    while change > tolerance and rounds < MOST_ROUNDS:
        model = fit(filled, count + 1)
        filler = _shrunk(model, count)
        earlier, filled = filled, complete(filler, values)
        spreads = np.sqrt(model.column_variances) * filler.scale
        moved = np.abs(filled - earlier).max(axis=0)
        change = float(np.max(moved / np.where(spreads > 0, spreads, math.inf)))
        rounds += 1
    return Iteration(filler, rounds, change)


def complete(filler: Filler, values: Array) -> Array:
    """The rows, with each NaN replaced by the value that the shrunk components would reproduce.

    With W the directions and z the row, that value is Wᵀu, where (I − WWᵀ + WₒWₒᵀ) u = Wₒzₒ and ₒ keeps the
    present columns. Solving this outright leaves the rounds only the components to settle.
    """
    mean, scale, directions = filler
    k, d = directions.shape
    # The floor settles a row with fewer values than components, when the data have no noise.
    noise_shares = np.maximum(1 - np.sum(directions**2, axis=1), 100 * d * np.finfo(values.dtype).eps)
    parts = [values[:0]]
    for span in spans(len(values), max(1, _BATCH_VALUES // (k * d))):
        rows = values[span]
        blank = np.isnan(rows)
        systems = (~blank[:, None, :] * directions) @ directions.T + np.diag(noise_shares)
        present = np.where(blank, 0.0, (rows - mean) / scale)
        scores = np.linalg.solve(systems, (present @ directions.T)[:, :, None])[:, :, 0]
        parts.append(np.where(blank, mean + scale * (scores @ directions), rows))
    return np.concatenate(parts)


def _shrunk(model: Model, count: int) -> Filler:
    """From a model with one component more than `count`, whose eigenvalue caps the noise."""
    n, preparation = model.sample_size, model.preparation
    d = int(np.count_nonzero(model.column_variances))
    kept = model.eigenvalues[:count]
    residual = max(0.0, float(np.sum(model.column_variances) - np.sum(kept)))
    noise = float(model.eigenvalues[count])
    if d > count and n - 1 > count:
        noise = min(noise, n * d / min(d, n - 1) * residual / ((n - 1 - count) * (d - count)))
    shares = (kept - noise) / np.where(kept > 0, kept, 1.0)
    return Filler(
        preparation.centre.mean,
        1 / preparation.multipliers,
        model.components[:count, :] * np.sqrt(shares)[:, None],
    )
