import dask.array as da
import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca

from arraypca import PCA, Moments


def flipped_like(expected, actual):
    return expected * np.sign(np.sum(expected * to_numpy(actual), axis=1))[:, None]


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
@pytest.mark.parametrize("standardize", [False, True])
def test_every_solver_and_backend(library, dtype, rng, solver, standardize):
    values, weights = correlated(90, 60, offset=0.3).astype(dtype), rng.integers(0, 3, 90)
    values[:, 5] = 0.5  # Constant, and so a column like any other.
    pca = fit_with(solver, library.convert(values), 3, weights, standardize=standardize, center=False)
    eigenvalues, components = svd_pca(values, weights, standardize=standardize, center=False)
    assert_eigenvalues(pca, eigenvalues)
    assert_close(
        pca.components_, flipped_like(components[:3], pca.components_), 1e-3 if dtype == "float32" else 1e-7
    )
    assert not to_numpy(pca.mean_).any()


def in_batches(pca, values):
    for batch in np.array_split(values, 7):
        pca.partial_fit(batch)
    return pca


@pytest.mark.parametrize("shape", [(200, 12), (20, 150)])
@pytest.mark.parametrize(
    "fit",
    [
        PCA.fit,
        in_batches,
        lambda pca, values: pca.fit(values[:10]).partial_fit(values[10:]),
        lambda pca, values: pca.fit(iter(np.array_split(values, 3))),
        lambda pca, values: pca.fit(scipy.sparse.csr_array(values)),
        lambda pca, values: pca.fit(da.from_array(values, chunks=(7, -1))),
        lambda pca, values: pca.fit_moments(Moments.of(values[:5]) + Moments.of(values[5:])),
    ],
)
def test_every_source_meets_the_definitions(shape, fit):
    values = np.maximum(correlated(*shape, offset=0.2), 0)
    pca = fit(PCA(4, center=False, standardize=True), values)
    scale = np.sqrt((values**2).sum(axis=0) / (len(values) - 1))
    assert_allclose(pca.scale_, scale, rtol=1e-13)
    assert_allclose(pca.singular_values_, np.linalg.svd(values / scale)[1][:4], rtol=1e-12)
    scores = pca.transform(values)
    assert_close(scores, values / scale @ pca.components_.T, 1e-13)
    cosines = (values / np.linalg.norm(values, axis=0)).T @ (scores / np.linalg.norm(scores, axis=0))
    assert_close(pca.loadings_, cosines, 1e-11)


@pytest.mark.parametrize("fit", [PCA.fit, in_batches])
def test_no_rank_is_lost_to_a_mean(fit):
    values = correlated(9, 40)
    pca = fit(PCA(center=False), values)
    assert pca.rank_ == 9
    assert_close(pca.inverse_transform(pca.transform(values)), values, 1e-13)


@pytest.mark.parametrize("fit", [PCA.fit, in_batches])
@pytest.mark.parametrize("shape", [(500, 8), (30, 400)])
def test_a_large_mean_does_not_hide_the_other_components(fit, shape):
    values = correlated(*shape, offset=300).astype("float32")
    pca = fit(PCA(5, center=False), values)
    assert pca.rank_ == 5
    assert_allclose(pca.explained_variance_, svd_pca(values, center=False)[0][:5], rtol=1e-3)


def test_one_row_is_enough():
    assert_allclose(PCA(center=False, ddof=0).fit([[3, 4]]).singular_values_, [5])
    with pytest.raises(ValueError, match="n_components=2"):
        PCA(2, center=False, ddof=0).fit([[3, 4]])


def test_only_a_column_of_zeros_cannot_be_standardized():
    with pytest.warns(UserWarning, match="Column 2 is 0 in every row"):
        PCA(center=False, standardize=True).fit([[1, 2, 0], [1, 3, 0], [1, 5, 0]])
