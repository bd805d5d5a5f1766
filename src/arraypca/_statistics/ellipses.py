"""Ellipses at 95% around Gaussian points in a plane."""

import numpy as np

from .._backends import Array

KINDS = ("data", "mean")
_OUTSIDE = 0.05


def ellipse(points: Array, weights: Array, kind: str, corners: int = 120) -> Array | None:
    """The outline that holds a new row ("data") or the true centre ("mean"); None for fewer than three rows.

    Both follow from Hotelling's T², so they are exact for few rows too.
    """
    count = float(weights.sum())
    if count < 3 or np.count_nonzero(weights) < 3:
        return None
    # The F quantile has a closed form in two dimensions.
    t2 = (count - 1) * np.expm1(-2 * np.log(_OUTSIDE) / (count - 2))
    squared_radius = t2 * ((kind == "data") + 1 / count)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=weights, ddof=0) * count / (count - 1))
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return (
        np.average(points, 0, weights) + circle @ axes * np.sqrt(squared_radius * variances.clip(0)) @ axes.T
    )
