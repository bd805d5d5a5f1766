"""Expected values, computed without arraypca, and data with chosen spectra."""

import numpy as np
from libraries import to_numpy
from threadpoolctl import threadpool_info

BOUND = {"float32": 1e-4, "float64": 1e-12}


def svd_pca(values, weights=None, *, standardize=False, ddof=1, center=True):
    """Eigenvalues and components from a float64 SVD of the values, centred in two steps."""
    values = np.asarray(values)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    values, weights = values[weights > 0], weights[weights > 0]
    if center and values.dtype.kind in "iu":
        values = values.astype(object)
        values = values - values[np.argmax(weights)]
    centred = values.astype(np.float64)
    for _ in range(3 if center else 0):
        centred = centred - np.average(centred, axis=0, weights=weights)
    weights = weights / min(1, np.average(weights, weights=weights))
    centred = centred * np.sqrt(weights / (weights.sum() - ddof))[:, None]
    if standardize:
        centred = centred / np.linalg.norm(centred, axis=0)
    _, singular, components = np.linalg.svd(centred, full_matrices=False)
    return singular**2, components


def with_singular_values(singular, n_rows, n_columns=None, seed=0):
    """Centred data whose singular values are exactly these, in random directions."""
    rng = np.random.default_rng(seed)
    left = rng.standard_normal((n_rows, len(singular)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    right = np.linalg.qr(rng.standard_normal((n_columns or len(singular), len(singular))))[0]
    return (left * singular) @ right.T


def correlated(n_rows, n_columns, seed=0, offset=3.0):
    """Variances fall as 1/rank, in random directions, around a mean that is not 0."""
    rank = min(n_rows - 1, n_columns)
    return with_singular_values(np.sqrt(n_rows / np.arange(1, rank + 1)), n_rows, n_columns, seed) + offset


def assert_eigenvalues(pca, expected, rtol=None):
    """Every kept eigenvalue within a factor 100 of the largest meets the bound for its type."""
    actual = to_numpy(pca.explained_variance_)
    expected = expected[: len(actual)]
    large = expected >= expected[0] / 100
    np.testing.assert_allclose(actual[large], expected[large], rtol=rtol or BOUND[actual.dtype.name])


def assert_close(actual, expected, tolerance):
    """Equal to within a share of the largest entry."""
    expected = to_numpy(expected)
    assert to_numpy(actual).shape == expected.shape
    np.testing.assert_allclose(to_numpy(actual), expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_fit(actual, expected, tolerance):
    for name in ("explained_variance_", "explained_variance_ratio_", "components_", "loadings_", "mean_"):
        assert_close(getattr(actual, name), getattr(expected, name), tolerance)


def assert_orthonormal(components, tolerance):
    components = to_numpy(components).astype(float)
    np.testing.assert_allclose(components @ components.T, np.eye(len(components)), atol=tolerance)


def fit_with(solver, data, n_components=None, sample_weight=None, *, width=None, **options):
    """Fit with one of our solvers, wherever it would not be chosen, and check that it ran."""
    from arraypca import PCA
    from arraypca._core.request import Plan

    pca = PCA(n_components, svd_solver=Plan(solver, width=width), **options).fit(
        data, sample_weight=sample_weight
    )
    assert pca.solver_ in (solver, "qr" if solver == "covariance" else solver)  # Which a QR may have refined.
    return pca


def exact_eigenvalues_of_flags(flags):
    """From products in integers, since on long rows of two values an SVD is itself 1e-12 off."""
    ones, n_rows = flags.astype(np.int64), len(flags)
    totals = ones.sum(axis=0)
    if n_rows >= len(totals):
        matrix = (n_rows * (ones.T @ ones) - np.outer(totals, totals)) / n_rows
    else:
        centred = n_rows * ones - totals
        matrix = centred @ centred.T / n_rows**2
    return np.linalg.eigvalsh(matrix)[::-1] / (n_rows - 1)


def blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
