"""How often the data is read: no more than the documented bounds call for."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, assert_orthonormal, correlated, fit_with, svd_pca, with_singular_values

from arraypca import PCA
from arraypca._config import limited
from arraypca._core import lanczos
from arraypca._core.request import Request
from arraypca._core.solvers import choice, qr
from arraypca._core.solvers.choice import choose
from arraypca._core.solvers.flatness import looks_flat
from arraypca._costs import Job
from arraypca._sources import open_source


def test_well_conditioned_data_is_read_once(passes):
    PCA().fit(correlated(1000, 20).astype("float32"))
    assert len(passes) == 1


@pytest.mark.parametrize("standardize", [False, True])
def test_wide_data_is_read_twice(library, dtype, rng, passes, standardize):
    values = (correlated(40, 2500) * rng.uniform(0.1, 10, 2500)).astype(dtype)
    weights = rng.integers(0, 3, 40)
    with limited(memory_budget=0):  # With memory to spare, small data is also copied, for partial_fit.
        pca = fit_with("gram", library.convert(values), 5, weights, standardize=standardize)
    assert len(passes) == 2
    expected = svd_pca(values, weights, standardize=standardize)[0][:5]
    assert_allclose(to_numpy(pca.explained_variance_), expected, rtol=1e-5 if dtype == "float32" else 1e-12)


def test_wide_data_whose_blocks_differ_in_units(small_blocks):
    small_blocks(1024)
    values = (correlated(30, 4096) * np.repeat([1e-30, 1e15, 0, 1e14], 1024)).astype("float32")
    assert_allclose(fit_with("gram", values, 3).explained_variance_, svd_pca(values)[0][:3], rtol=1e-5)


def test_wide_data_with_no_weight_is_refused():
    with pytest.raises(ValueError, match="All sample weights are zero"):
        PCA(2).fit(correlated(10, 300), sample_weight=np.zeros(10))


def test_an_image_with_a_noise_floor_is_read_once(rng, passes):
    deviations = np.r_[np.geomspace(3900, 100, 6), np.full(54, 5)]
    values = np.rint(with_singular_values(deviations * 100, 10_000) + 20_000).astype("uint16")
    expected = svd_pca(values.astype(float))[0][:10]
    assert expected[0] / expected[9] > 5e5
    pca = PCA(10).fit(values)
    assert (pca.solver_, len(passes)) == ("covariance", 1)
    assert_allclose(pca.explained_variance_, expected, rtol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_tall_data_is_refined_by_one_pass_of_products(rng, passes, monkeypatch, form, standardize):
    monkeypatch.setattr(qr, "solve", None)
    values = with_singular_values(np.geomspace(1, 1e-7, 40), 3000) + 1e-3
    weights = rng.integers(0, 4, 3000)
    pca = PCA(standardize=standardize).fit(form(values), sample_weight=weights)
    assert (pca.solver_, len(passes), pca.rank_) == ("qr", 2, 40)
    assert_allclose(pca.explained_variance_, svd_pca(values, weights, standardize=standardize)[0], rtol=1e-8)
    assert_orthonormal(pca.components_, 1e-13)


def test_refining_by_products_agrees_with_reflections_on_columns_in_any_units():
    values = with_singular_values(np.geomspace(1, 1e-4, 12), 2000) * np.geomspace(1e6, 1e-6, 12)
    values = np.c_[values, np.full(2000, 3.0)]
    pca, reflected = PCA(12).fit(values), PCA(12, svd_solver="full").fit(values)
    assert pca.rank_ == reflected.rank_
    kept = slice(pca.rank_)
    assert_allclose(pca.explained_variance_[kept], svd_pca(values)[0][kept], rtol=1e-8)
    assert_close(pca.loadings_[:, kept], reflected.loadings_[:, kept], 1e-7)


def counts(rng, n_cells, n_genes):
    """Twenty kinds of cell, so that most of 50 components are noise; scaled to 10,000 a cell, then logged."""
    markers = rng.lognormal(0, 1, (20, n_genes)) ** (rng.random((20, n_genes)) < 0.1)
    drawn = rng.poisson((rng.lognormal(-3.2, 1.5, n_genes) * markers)[rng.integers(0, 20, n_cells)])
    return np.log1p(drawn * 1e4 / drawn.sum(axis=1, keepdims=True)).astype("float32")


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
def test_a_sample_tells_flat_from_falling(rng, form):
    falling = rng.standard_normal((1000, 1500)) * np.arange(1, 1501) ** -0.5
    for count in (1, 10, 50):
        assert not looks_flat(open_source(form(falling)), Request(), count)
        assert looks_flat(open_source(form(falling)), Request(standardize=True), count)
        assert looks_flat(open_source(form(rng.standard_normal((1000, 1500)))), Request(), count)
    assert looks_flat(open_source(form(counts(rng, 1000, 1500))), Request(), 50)


def test_single_cells_go_straight_to_the_covariance(rng, passes, monkeypatch):
    """With the costs of a job at which Krylov would win if the spectrum fell."""
    large = Job(100_000, 2000, 50, "float32", 0.08)
    assert choose(large).solver == "krylov"
    monkeypatch.setattr(choice, "choose", lambda job, name: choose(large._replace(flat=job.flat), name))
    values = counts(rng, 2000, 1500)
    pca = PCA(50).fit(scipy.sparse.csr_array(values))
    assert (pca.solver_, len(passes)) == ("covariance", 1)
    assert_allclose(pca.explained_variance_, svd_pca(values)[0][:50], rtol=1e-4)
    values[0, 5] = np.nan
    with pytest.raises(ValueError, match="NaN at row 0, column 5"):
        PCA(50).fit(values)


def test_krylov_shares_its_own_products_among_threads(monkeypatch):
    monkeypatch.setattr(lanczos, "_THREADED_PRODUCTS", 0)
    values = correlated(500, 300)
    assert_allclose(fit_with("krylov", values, 8).explained_variance_, svd_pca(values)[0][:8], rtol=1e-8)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_one_row_follows_the_same_rules_as_many(precision):
    values = correlated(2000, 8, offset=1e4).astype(precision)
    pca = PCA(3, standardize=True, whiten=True).fit(values)

    def assert_same():
        assert pca.transform(values[:1]).dtype == precision
        assert_allclose(pca.transform(values[:1]), pca.transform(values)[:1], atol=1e-5)
        return pca.transform(values[:1])

    before = assert_same()
    pca.explained_variance_ *= 4
    assert_allclose(assert_same(), before / 2, rtol=1e-5)
    pca.components_[0] *= -1
    assert_allclose(assert_same(), before / 2 * [-1, 1, 1], rtol=1e-5)
    pca.mean_[:] = values[0]
    assert not assert_same().any()
    values[0, 2] = np.inf
    with pytest.raises(ValueError, match="infinity at row 0, column 2"):
        pca.transform(values[:1])
