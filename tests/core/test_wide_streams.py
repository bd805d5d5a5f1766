import pickle

import dask.array as da
import numpy as np
import pytest
import scipy.sparse
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import (
    assert_close,
    assert_eigenvalues,
    assert_same_fit,
    correlated,
    svd_pca,
    with_singular_values,
)

import arraypca
from arraypca import PCA
from arraypca._config import limited

WIDE = correlated(40, 300)


def streamed(pca, values, parts=5):
    for batch in np.array_split(values, parts):
        pca.partial_fit(batch)
    return pca


@pytest.mark.parametrize("standardize", [False, True])
def test_exact_before_and_after_the_rows_outnumber_the_columns(library, dtype, rng, standardize):
    values = correlated(100, 40, offset=1e4 if dtype == "float32" else 1e9)
    values = (values + np.linspace(0, 5, 100)[:, None] * rng.random(40)).astype(dtype)  # The mean drifts.
    weights = np.r_[np.ones(9), np.zeros(6), rng.random(85) * 3]
    pca = PCA(4, standardize=standardize)
    for start, stop in ((0, 9), (9, 15), (15, 16), (16, 30), (30, 55), (55, 55), (55, 100)):
        pca.partial_fit(library.convert(values[start:stop]), sample_weight=weights[start:stop])
        assert_eigenvalues(pca, svd_pca(values[:stop], weights[:stop], standardize=standardize)[0])
    assert library.holds(pca.components_)


@pytest.mark.parametrize("n_components", [None, 3, 0.7])
@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, da.from_array])
def test_every_result_is_that_of_one_fit(n_components, kind):
    values = WIDE.copy()
    values[:, 7] = 0.1
    expected, pca = PCA(n_components).fit(values), PCA(n_components)
    for batch in np.split(values, 4):
        pca.partial_fit(kind(batch))
    for actual in (pca, PCA(n_components).fit(iter(np.split(values, 40)))):
        assert (actual.n_components_, actual.rank_) == (expected.n_components_, expected.rank_)
        assert_close(actual.transform(values), expected.transform(values), 1e-11)
        assert_close(actual.loadings_, expected.loadings_, 1e-11)
        assert_allclose(actual.noise_variance_, expected.noise_variance_, rtol=1e-11)


def test_small_components_are_resolved_since_nothing_was_squared():
    singular = np.array([1, 1e-2, 1e-4, 1e-6])
    pca = streamed(PCA(6), with_singular_values(singular, 30, 200))
    assert pca.rank_ == 4
    assert_allclose(pca.singular_values_[:4], singular, rtol=1e-8)


def test_memory_follows_the_rows(rng):
    values = rng.standard_normal((32, 150_528), "float32")
    with measured_memory() as memory:
        variances = streamed(PCA(2), values).explained_variance_
    assert memory.peak < 5 * values.nbytes
    assert_allclose(variances, svd_pca(values)[0][:2], rtol=1e-5)


def test_continuing_after_a_gram_fit_whose_buffer_is_reused(library):
    buffer = WIDE[:25].astype(library.finest)
    pca = PCA(3).fit(library.convert(buffer))
    assert pca.solver_ == "gram"
    buffer[:] = 0
    assert_eigenvalues(pca.partial_fit(library.array(WIDE[25:])), svd_pca(WIDE)[0])


def test_a_large_fit_keeps_no_copy_and_says_so():
    with limited(memory_budget=3 * WIDE.nbytes):
        pca = PCA(3).fit(WIDE)
    assert len(pickle.dumps(pca)) < WIDE.nbytes / 2
    with pytest.raises(ValueError, match="partial_fit from the start"):
        pca.partial_fit(WIDE)


@pytest.mark.parametrize("first", [0, 1, 20])
def test_saving_and_pickling_between_batches(tmp_path, rng, first):
    values, weights = WIDE + 1e9, rng.random(40) + 1
    pca = PCA(3, standardize=True).partial_fit(values[:first], sample_weight=weights[:first])
    pca.save(tmp_path / "model.npz", resumable=True)
    pca = arraypca.load(tmp_path / "model.npz").partial_fit(values[first:30], sample_weight=weights[first:30])
    pca = pickle.loads(pickle.dumps(pca)).partial_fit(values[30:], sample_weight=weights[30:])
    assert_eigenvalues(pca, svd_pca(values, weights, standardize=True)[0])


def test_a_resumable_file_holds_an_orthogonal_factor(tmp_path):
    PCA(3).fit(WIDE).save(tmp_path / "model.npz", resumable=True)
    rows = np.load(tmp_path / "model.npz")["factor/rows"]
    assert_close(rows.T @ rows / 39, np.cov(WIDE.T), 1e-13)
    assert_close(rows @ rows.T, np.diag(np.sum(rows**2, axis=1)), 1e-13)


@pytest.mark.parametrize("batch", [WIDE[:3, :9], WIDE[:3] * np.nan, WIDE[:3] * 1e200])
def test_a_rejected_batch_changes_nothing(batch):
    pca = PCA(2).partial_fit(WIDE[:10])
    with pytest.raises(ValueError, match=r"features|NaN|too large"):
        pca.partial_fit(batch)
    assert_same_fit(pca.partial_fit(WIDE[10:]), PCA(2).fit(WIDE), 1e-12)


def test_rows_that_do_not_fit_are_refused_and_the_fit_stays():
    pca = PCA(2).partial_fit(WIDE)
    with limited(memory_budget=WIDE.nbytes), pytest.raises(MemoryError, match="IncrementalPCA"):
        pca.partial_fit(WIDE)
    assert_eigenvalues(pca, svd_pca(WIDE)[0])
