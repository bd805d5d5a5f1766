import numpy as np
import pytest
import sklearn.decomposition
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, correlated, fit_with, svd_pca, with_singular_values
from scipy.stats import multivariate_normal

from arraypca import PCA, AccuracyWarning


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("count", [2, 6])
def test_score_is_the_gaussian_density(library, standardize, count):
    values = correlated(300, 6) * np.arange(1, 7)
    eigenvalues, vectors = svd_pca(values, standardize=standardize)
    eigenvalues[count:] = eigenvalues[count:].mean() if count < 6 else 0
    scale = values.std(axis=0, ddof=1) if standardize else np.ones(6)
    covariance = (vectors.T * eigenvalues) @ vectors * np.outer(scale, scale)
    data, tolerance = library.array(values), 1e-11 if library.has_float64 else 1e-4
    pca = PCA(count, standardize=standardize).fit(data)
    expected = multivariate_normal(values.mean(axis=0), covariance).logpdf(values)
    assert_close(pca.get_covariance(), covariance, tolerance)
    assert_close(pca.get_precision(), np.linalg.inv(covariance), tolerance)
    assert_close(pca.score_samples(data), expected, tolerance)
    assert pca.score(data) == pytest.approx(expected.mean(), rel=tolerance)
    assert library.holds(pca.get_precision())


def test_whitening_does_not_change_the_model(rng):
    values = rng.standard_normal((200, 2)) * [3, 1]
    white = PCA(whiten=True).fit(values)
    assert_allclose(white.get_covariance(), np.cov(values.T))
    assert white.score(values) == PCA().fit(values).score(values)


@pytest.mark.filterwarnings("ignore:Column 2 is constant")
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("third", ["constant", "sum"])
@pytest.mark.parametrize("count", [2, 3])
def test_singular_covariance(rng, standardize, third, count):
    values = rng.standard_normal((100, 3)) * [1, 5, 0] + 2
    if third == "sum":
        values[:, 2] = values[:, 0] + values[:, 1]
    pca = PCA(count, standardize=standardize).fit(values)
    expected = multivariate_normal(values.mean(axis=0), np.cov(values.T), allow_singular=True)
    with pytest.warns(AccuracyWarning, match="singular"):
        assert_allclose(pca.score_samples(values), expected.logpdf(values))
    with pytest.warns(AccuracyWarning, match="singular"):
        assert_close(pca.get_precision(), np.linalg.pinv(np.cov(values.T), rcond=1e-10), 1e-11)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov"])
@pytest.mark.parametrize(("precision", "noise"), [("float32", 1e-4), ("float64", 1e-9)])
def test_tiny_noise_variance_is_measured(solver, precision, noise):
    values = with_singular_values(np.r_[3, 2, 1, np.full(57, noise)], 200).astype(precision)
    assert fit_with(solver, values, 3).noise_variance_ == pytest.approx(
        svd_pca(values)[0][3:].mean(), rel=1e-3
    )


@pytest.mark.parametrize("seed", range(20))
def test_mle_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    n_rows, rank = rng.integers(15, 200), rng.integers(1, 8)
    values = rng.standard_normal((n_rows, rank)) @ rng.standard_normal((rank, 12)) * rng.uniform(0.1, 1)
    values += rng.standard_normal(values.shape)
    assert PCA("mle").fit(values).n_components_ == sklearn.decomposition.PCA("mle").fit(values).n_components_


def test_mle_with_tied_eigenvalues(library):
    assert PCA("mle").fit(library.array(np.vstack([np.eye(4), -np.eye(4)]))).n_components_ == 1
    two_equal = with_singular_values(np.array([30, 30, 1, 1, 1, 1.0]), 300)
    assert PCA("mle").fit(library.array(two_equal)).n_components_ == 2


def test_mle_sets_a_constant_column_aside(rng):
    values = rng.standard_normal((300, 2)) @ rng.standard_normal((2, 8)) + rng.standard_normal((300, 8)) / 10
    assert PCA("mle").fit(np.column_stack([values, np.ones(300)])).n_components_ == 2


@pytest.mark.parametrize("standardize", [False, True])
def test_outlier_statistics(library, small_blocks, standardize):
    small_blocks(100)
    values = correlated(300, 6) * np.arange(1, 7)
    eigenvalues, vectors = svd_pca(values, standardize=standardize)
    scores = (values - values.mean(axis=0)) / (values.std(axis=0, ddof=1) if standardize else 1) @ vectors.T
    data, tolerance = library.array(values), 1e-11 if library.has_float64 else 1e-4
    pca = PCA(2, standardize=standardize).fit(data)
    assert_close(pca.hotelling_t2(data), np.sum(scores[:, :2] ** 2 / eigenvalues[:2], axis=1), tolerance)
    assert_close(pca.reconstruction_error(data), np.sum(scores[:, 2:] ** 2, axis=1), tolerance)
    assert library.holds(pca.hotelling_t2(data))


def test_small_residuals_do_not_cancel(library):
    values = with_singular_values(np.array([30, 20, 1e-2, 1e-2, 1e-2, 1e-2]), 300).astype("float32")
    data = library.convert(values)
    assert to_numpy(PCA(2).fit(data).reconstruction_error(data)).sum() == pytest.approx(4e-4, rel=1e-3)
