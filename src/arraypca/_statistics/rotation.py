"""Varimax and promax. Each gives the k × k matrix that turns the d × k loadings into the rotated ones."""

import numpy as np

from .._backends import Array

MOST_SWEEPS = 5_000
_PROMAX_POWER = 4


def varimax(loadings: Array) -> tuple[Array, bool]:
    """The orthogonal turn that maximizes the variance of the squared loadings, and whether it converged.

    This is Kaiser's method, with his normalization: each pair of components in turn takes the best angle in
    its plane. The usual iteration on singular vectors can instead stall on a symmetric pattern. Pairs that
    share no component move at once, and change partners as the players of a round-robin tournament do.
    """
    k = loadings.shape[1]
    lengths = np.linalg.norm(loadings, axis=1)
    # A column that the components miss altogether has no direction to normalize.
    present = lengths > 0
    normalized = loadings[present] / lengths[present][:, None]
    d = normalized.shape[0]
    tolerance = 100 * d * np.finfo(loadings.dtype).eps

    # The turn so far rides below the loadings, so that one rotation moves both.
    columns = np.concatenate([normalized, np.eye(k)])
    half, waiting = k // 2, k % 2
    next_round = np.array(_next_round(k))
    for _ in range(MOST_SWEEPS):
        moved = False
        for _ in range(k - 1 + waiting):
            x, y = columns[:, :half], columns[:, half : 2 * half]
            angles = _best_angles(x[:d, :], y[:d, :], tolerance)
            moved = moved or bool(np.any(angles != 0))
            cos, sin = np.cos(angles), np.sin(angles)
            turned = [x * cos + y * sin, y * cos - x * sin, columns[:, 2 * half :]]
            columns = np.take(np.concatenate(turned, axis=1), next_round, axis=1)
        if not moved:
            break
    return columns[d:, :], not moved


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
