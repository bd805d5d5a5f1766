"""Filling blanks from the components: Josse and Husson's regularized iterative PCA.

Fit, fill, and fit again until the filled values stand still. A component is shrunk by the share of its
variance that noise would explain, which keeps the filled values from overfitting the present ones.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._backends import HOST, Array, backend_of, dtype_name, move, namespace
from .model import Model

MOST_ROUNDS = 1_000
# In standard deviations of the column, for the filled value that moves most.
TOLERANCE = 1e-6
_BATCH_VALUES = 2**22


class Filler(NamedTuple):
    """All that is needed to fill a row, of the fitted table or a new one. Arrays are on the host."""

    mean: Array
    scale: Array
    #: k × d: unit eigenvectors, each times the root of the share of its variance that is not noise.
    directions: Array


class Outcome(NamedTuple):
    filler: Filler
    rounds: int
    #: How far the filled values moved in the last round.
    change: float


def iterate(values: Array, means: Array, count: int, fit: Callable[[Array, int], Model]) -> Outcome:
    """Start the NaNs of `values` at `means`, and refine them with `count` components."""
    xp = namespace(values)
    filled, rounds, change = xp.where(xp.isnan(values), means, values), 0, math.inf
    while change > TOLERANCE and rounds < MOST_ROUNDS:
        model = fit(filled, count + 1)
        filler = _shrunk(model, count)
        earlier, filled = filled, complete(filler, values)
        spreads = HOST.xp.sqrt(model.column_variances) * filler.scale
        moved = move(xp.max(xp.abs(filled - earlier), axis=0), HOST)
        change = float(HOST.xp.max(moved / HOST.xp.where(spreads > 0, spreads, math.inf)))
        rounds += 1
    return Outcome(filler, rounds, change)


def complete(filler: Filler, values: Array) -> Array:
    """The rows, with each NaN replaced by the value that the shrunk components would reproduce.

    With W the directions and z the row, that value is Wᵀu, where (I − WWᵀ + WₒWₒᵀ) u = Wₒzₒ and ₒ keeps the
    present columns. Solving this outright leaves the rounds only the components to settle.
    """
    xp, backend = namespace(values), backend_of(values)
    mean, scale, directions = (move(part, backend, dtype_name(values)) for part in filler)
    k, d = directions.shape
    # The floor settles a row with fewer values than components, when the data have no noise.
    noise_shares = xp.clip(1 - xp.sum(directions**2, axis=1), min=100 * d * xp.finfo(values.dtype).eps)
    ridge = xp.eye(k, dtype=values.dtype, device=backend.device) * noise_shares
    parts, step = [], max(1, _BATCH_VALUES // (k * d))
    for start in range(0, values.shape[0], step):
        rows = values[start : min(start + step, values.shape[0]), :]
        blank = xp.isnan(rows)
        systems = (xp.astype(~blank, values.dtype)[:, None, :] * directions) @ directions.T + ridge
        present = xp.where(blank, 0.0, (rows - mean) / scale)
        scores = xp.linalg.solve(systems, (present @ directions.T)[:, :, None])[:, :, 0]
        parts.append(xp.where(blank, mean + scale * (scores @ directions), rows))
    return xp.concat(parts)


def _shrunk(model: Model, count: int) -> Filler:
    """From a model with one component more than `count`, whose eigenvalue caps the noise."""
    xp, n = HOST.xp, model.weight
    d = int(xp.count_nonzero(model.column_variances))
    kept = model.eigenvalues[:count]
    residual = max(0.0, float(xp.sum(model.column_variances) - xp.sum(kept)))
    noise = float(model.eigenvalues[count])
    if d > count and n - 1 > count:
        noise = min(noise, n * d / min(d, n - 1) * residual / ((n - 1 - count) * (d - count)))
    shares = (kept - noise) / xp.where(kept > 0, kept, 1.0)
    return Filler(model.centre.mean, 1 / model.factor, model.components[:count, :] * xp.sqrt(shares)[:, None])
