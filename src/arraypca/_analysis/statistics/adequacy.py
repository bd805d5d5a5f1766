"""Whether the columns are correlated enough for components to summarize them."""

import numpy as np

from ..._backends import Array


def is_singular(correlation: Array) -> bool:
    """Whether rounding alone could account for the smallest eigenvalue, or move it by a thousandth."""
    eigenvalues = np.linalg.eigvalsh(correlation)
    return bool(eigenvalues[0] <= 1e3 * np.finfo(correlation.dtype).eps * eigenvalues[-1])


def kaiser_meyer_olkin(correlation: Array) -> tuple[float, Array]:
    """Squared correlations as a share of those plus squared partial correlations: overall, and by column."""
    precision = np.linalg.inv(correlation)
    roots = np.sqrt(np.linalg.diagonal(precision))
    off_diagonal = 1 - np.eye(len(correlation))
    plain = np.sum(off_diagonal * correlation**2, axis=0)
    both = plain + np.sum(off_diagonal * (precision / roots[:, None] / roots) ** 2, axis=0)
    # As a column's correlations vanish they equal its partial ones, so an uncorrelated column gets one half.
    by_column = np.where(both > 0, plain, 0.5) / np.where(both > 0, both, 1.0)
    total = float(np.sum(both))
    return float(np.sum(plain)) / total if total else 0.5, by_column


def sphericity(correlation: Array, rows: float) -> tuple[float, int]:
    """Bartlett's χ² against the hypothesis that no columns are correlated, and its degrees of freedom."""
    d = correlation.shape[0]
    log_determinant = float(np.linalg.slogdet(correlation).logabsdet)
    return max(0.0, -(rows - 1 - (2 * d + 5) / 6) * log_determinant), d * (d - 1) // 2
