"""Ellipses around Gaussian points in a plane."""

import numpy as np

from ..._backends import Array

KINDS = ("data", "mean")
# Around three rows, a data ellipse reaches out 33 deviations, and shrinks the rows of the plot to a dot.
FEWEST_ROWS = 4


def ellipse(
    points: Array, weights: Array, kind: str, confidence: float = 0.95, corners: int = 120
) -> Array | None:
    """The outline that holds a new row ("data") or the true centre ("mean"); None for too few rows.

    Both follow from Hotelling's T², so they are exact for few rows too.
    """
    count = float(weights.sum())
    if count < FEWEST_ROWS or np.count_nonzero(weights) < FEWEST_ROWS:
        return None
    # The F quantile has a closed form in two dimensions.
    t2 = (count - 1) * np.expm1(-2 * np.log1p(-confidence) / (count - 2))
    squared_radius = t2 * ((kind == "data") + 1 / count)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=weights, ddof=0) * count / (count - 1))
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return (
        np.average(points, 0, weights) + circle @ axes * np.sqrt(squared_radius * variances.clip(0)) @ axes.T
    )
