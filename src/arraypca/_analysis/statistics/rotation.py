"""Varimax, promax and oblimin. Each gives the k × k matrix that turns the d × k loadings into the rotated ones."""

from collections.abc import Callable
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ..._backends import Array

MOST_SWEEPS = 5_000
_PROMAX_POWER = 4
# The sweeps' cost, as d·k² each, after which a quasi-Newton method takes over; and its steps between two checks.
_SWEEPS_COST, _STEPS = 1e7, 250
# Such a method compares values of the criterion, and so can find only half of the digits.
_SETTLED = 1e-6
_MOST_POLISHED = 12


def varimax(loadings: Array, normalize: bool = True) -> tuple[Array, bool]:
    """The orthogonal turn that maximizes the variance of the squared loadings, and whether it converged.

    This is Kaiser's method, by default with his normalization: each pair of components in turn takes the best angle in
    its plane. The usual iteration on singular vectors can instead stall on a symmetric pattern. Pairs that
    share no component move at once, and change partners as the players of a round-robin tournament do.
    """
    normalized, k = _normalized(loadings, normalize), loadings.shape[1]
    d = len(normalized)
    # The turn so far rides below the loadings, so that one rotation moves both.
    columns = np.concatenate([normalized, np.eye(k)])
    affordable = int(_SWEEPS_COST / max(d * k * k, 1))
    for _ in range(min(MOST_SWEEPS, affordable)):
        columns, largest = _swept(columns, d)
        if not largest:
            return columns[d:, :], True
    for _ in range(2 * MOST_SWEEPS // _STEPS):
        columns, largest = _swept(columns @ _uphill(columns[:d]), d)
        if largest <= _SETTLED:
            return columns[d:, :], True
    return columns[d:, :], False


def _normalized(loadings: Array, normalize: bool) -> Array:
    lengths = np.linalg.norm(loadings, axis=1)
    if not normalize:  # The tolerances are for loadings near 1.
        return loadings / lengths.max()
    # A column that the components miss altogether has no direction to normalize.
    return loadings[lengths > 0] / lengths[lengths > 0][:, None]


def _swept(columns: Array, d: int) -> tuple[Array, float]:
    """After each pair has taken its best angle; and the largest of those."""
    k, tolerance = columns.shape[1], 100 * d * np.finfo(columns.dtype).eps
    half, next_round, largest = k // 2, np.array(_next_round(k)), 0.0
    for _ in range(k - 1 + k % 2):
        x, y = columns[:, :half], columns[:, half : 2 * half]
        angles = _best_angles(x[:d, :], y[:d, :], tolerance)
        largest = max(largest, float(np.abs(angles).max(initial=0)))
        cos, sin = np.cos(angles), np.sin(angles)
        turned = [x * cos + y * sin, y * cos - x * sin, columns[:, 2 * half :]]
        columns = np.take(np.concatenate(turned, axis=1), next_round, axis=1)
    return columns, largest


def _uphill(loadings: Array) -> Array:
    """A turn towards the nearest maximum of the varimax criterion, as the Cayley transform of X − Xᵀ."""
    identity = np.eye(loadings.shape[1])

    def criterion(x: Array) -> tuple[float, Array]:
        inverse = np.linalg.inv(identity - x + x.T)
        rotated = loadings @ (2 * inverse - identity)
        spread = rotated * rotated
        spread -= spread.mean(axis=0)
        slope = 2 * inverse.T @ (loadings.T @ (rotated * spread)) @ inverse.T
        return -float(np.vdot(spread, spread)) / 4, slope.T - slope

    x = _minimum(criterion, 0 * identity, _STEPS)
    return 2 * np.linalg.inv(identity - x + x.T) - identity


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than a small rotation does."""
    return ThreadpoolController()


def _minimum(criterion: Callable[[Array], tuple[float, Array]], start: Array, steps: int) -> Array:
    """Of a function of a matrix, which also gives its gradient."""
    from scipy.optimize import minimize

    def flat(x: Array) -> tuple[float, Array]:
        value, slope = criterion(x.reshape(start.shape))
        return value, slope.ravel()

    options = {"maxiter": steps, "ftol": 0, "gtol": 0}
    # NumPy and SciPy each have a BLAS, whose waiting threads would take turns at starving the other's.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(
            start.shape
        )


def _polished(slope: Callable[[Array], Array], x: Array) -> Array:
    """One step of Newton's method finds the digits that comparing values cannot. It costs k² slopes."""
    if len(x) > _MOST_POLISHED:
        return x
    first, steps = slope(x).ravel(), _SETTLED * np.eye(x.size).reshape(-1, *x.shape)
    curvature = np.array([slope(x + step).ravel() - first for step in steps]).T / _SETTLED
    # The lengths of the columns of x do not matter, so some directions have no curvature.
    better = x - np.linalg.lstsq(curvature, first, rcond=1e-4)[0].reshape(x.shape)
    return better if np.abs(slope(better)).max() < np.abs(first).max() else x


def _next_round(k: int) -> list[int]:
    """Where each seat's next occupant sits now. Seat i faces seat i + k // 2; an odd one out waits."""
    half = k // 2
    ring = [*range(half), *range(k - 1, half - 1, -1)]
    if k % 2 == 0:
        ring = ring[1:]
    source = dict(zip(ring, ring[-1:] + ring[:-1], strict=True))
    return [source.get(seat, seat) for seat in range(k)]


def _best_angles(x: Array, y: Array, tolerance: float) -> Array:
    """For each column of x with the same column of y, the turn that maximizes the criterion."""
    u, v = x * x - y * y, 2 * x * y
    u, v = u - np.mean(u, axis=0), v - np.mean(v, axis=0)
    # Turning by φ makes the criterion a constant plus curvature·cos 4φ + slope·sin 4φ.
    slope, curvature = 2 * np.sum(u * v, axis=0), np.sum(u * u - v * v, axis=0)
    settled = (np.abs(slope) <= tolerance) & (curvature >= -tolerance)
    return np.where(settled, 0.0, np.atan2(slope, curvature) / 4)


def promax(varimax_loadings: Array) -> Array:
    """The oblique turn from the varimax loadings towards their fourth powers, signs kept.

    It is scaled so that the rotated components have unit variance.
    """
    loadings = varimax_loadings / np.max(np.abs(varimax_loadings))
    # A target column's size drops out in the last line; unit size keeps the powers from underflowing.
    target = loadings / np.max(np.abs(loadings), axis=0)
    q, r = np.linalg.qr(loadings)
    turn = np.linalg.solve(r, q.T @ (np.sign(target) * np.abs(target) ** _PROMAX_POWER))
    return turn * np.linalg.norm(np.linalg.inv(turn), axis=1)


def oblimin(loadings: Array, varimax_turn: Array, normalize: bool = True) -> tuple[Array, bool]:
    """The oblique turn of direct oblimin with δ = 0, and whether it converged.

    It minimizes the products of each column's squared loadings on different components. There may be several
    minima, so it starts both from the components and from varimax.
    """
    normalized = _normalized(loadings, normalize)

    def turn_of(x: Array) -> Array:
        return score_turn(x / np.linalg.norm(x, axis=0))

    def criterion(x: Array) -> tuple[float, Array]:
        lengths, turn = np.linalg.norm(x, axis=0), turn_of(x)
        axes, rotated = x / lengths, normalized @ turn
        squares = rotated * rotated
        others = (squares.sum(axis=1, keepdims=True) - squares) / len(rotated)
        slope = -turn @ (rotated * others).T @ rotated
        return float(np.vdot(squares, others)) / 4, (slope - axes * np.sum(axes * slope, axis=0)) / lengths

    found = (_minimum(criterion, start, MOST_SWEEPS) for start in (np.eye(len(varimax_turn)), varimax_turn))
    # A start that is symmetric may stay at a saddle, where the criterion is higher.
    best = min(found, key=lambda x: criterion(x)[0])
    best = _polished(lambda x: criterion(x)[1], best / np.linalg.norm(best, axis=0))
    return turn_of(best), bool(np.abs(criterion(best)[1]).max() < _SETTLED)


def score_turn(turn: Array) -> Array:
    """The matrix that turns unit-variance scores, so that scores times loadings stay what they were."""
    return np.linalg.inv(turn).T


def component_correlations(turn: Array) -> Array:
    weights = score_turn(turn)
    return weights.T @ weights


def component_variances(loadings: Array, turn: Array) -> Array:
    """Each rotated component's variance. Correlated ones split what they share, so the total is kept."""
    rotated = loadings @ turn
    return np.sum(component_correlations(turn) * (rotated.T @ rotated), axis=0)
