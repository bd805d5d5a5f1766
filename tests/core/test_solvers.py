import math

import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import (
    assert_close,
    assert_orthonormal,
    assert_same_fit,
    correlated,
    fit_with,
    svd_pca,
    with_singular_values,
)
from sklearn.datasets import load_breast_cancer

from arraypca import PCA
from arraypca._core import eigen
from arraypca._core.request import Plan
from arraypca._core.solvers.choice import choose
from arraypca._costs import Job

SOLVERS = ["covariance", "gram", "krylov", "qr"]
KRYLOV_BOUND = {"float32": 1e-4, "float64": 1e-8}


@pytest.mark.parametrize("shape", [(120, 70), (70, 120)])
@pytest.mark.parametrize("options", ["plain", "standardized and weighted"])
def test_solvers_agree_signs_included(library, dtype, rng, shape, options):
    values = (with_singular_values(0.8 ** np.arange(60), *shape) + 0.5).astype(dtype)
    standardize = options != "plain"
    weights = rng.integers(0, 4, shape[0]) if standardize else None
    eigenvalues, components = svd_pca(values, weights, standardize=standardize)
    largest = np.argmax(np.abs(components) >= 0.999 * np.abs(components).max(axis=1, keepdims=True), axis=1)
    components = components * np.sign(components[np.arange(len(components)), largest])[:, None]
    tolerance = KRYLOV_BOUND[dtype.name]
    fits = [
        fit_with(solver, library.convert(values), 4, weights, standardize=standardize) for solver in SOLVERS
    ]
    assert [fit.solver_ for fit in fits] == SOLVERS
    for fit in fits:
        assert_allclose(to_numpy(fit.explained_variance_), eigenvalues[:4], rtol=tolerance)
        assert_close(fit.components_, components[:4], tolerance)
        assert_same_fit(fit, fits[0], tolerance)
        assert float(fit.noise_variance_) == pytest.approx(float(fits[0].noise_variance_), rel=tolerance)


@pytest.mark.parametrize("shape", [(400, 12), (13, 400)])
@pytest.mark.parametrize("name", ["auto", "full"])
def test_ill_conditioned(library, dtype, shape, name):
    smallest, bound = (1e-3, 1e-3) if dtype == "float32" else (1e-7, 1e-8)
    values = with_singular_values(np.geomspace(1, smallest, 12), *shape).astype(dtype)
    pca = PCA(12, svd_solver=name).fit(library.convert(values))
    assert_allclose(to_numpy(pca.explained_variance_), svd_pca(values)[0][:12], rtol=bound)
    assert_orthonormal(pca.components_, 1e-6 if dtype == "float32" else 1e-13)
    assert pca.rank_ == 12


def test_whitening_down_to_1e_minus_10():
    pca = PCA(whiten=True)
    scores = pca.fit_transform(with_singular_values(10.0 ** -np.arange(0, 11, 2), 500))
    assert pca.rank_ == 6
    assert_allclose(scores.var(axis=0, ddof=1), 1, rtol=1e-4)


def test_breast_cancer_in_float32_has_full_rank(library):
    values = load_breast_cancer().data.astype("float32")
    pca = PCA().fit(library.convert(values))
    assert pca.rank_ == 30
    assert_allclose(to_numpy(pca.explained_variance_), svd_pca(values)[0], rtol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_rank_of_dependent_columns(rng, solver, precision, offset):
    values = (rng.standard_normal((90, 3)) @ rng.standard_normal((3, 60)) + offset).astype(precision)
    pca = fit_with(solver, values, 6, whiten=True)
    assert (pca.rank_, pca.noise_variance_) == (3, 0)
    assert_orthonormal(pca.components_, 1e-6)
    assert not pca.transform(values)[:, 3:].any()


@pytest.mark.parametrize("n_rows", [10, 1000, 100_000])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_rank_of_a_repeated_column(n_rows, precision):
    for seed in range(10):
        column = np.random.default_rng(seed).standard_normal((n_rows, 1)).astype(precision)
        assert PCA().fit(np.hstack([column, 3 * column])).rank_ == 1


def test_wide_data_builds_no_square_of_columns(rng):
    values = rng.standard_normal((20, 60_000)) + 5
    with measured_memory() as memory:
        pca = PCA().fit(values)
    assert memory.peak < 100e6
    assert (pca.solver_, pca.rank_, np.count_nonzero(pca.explained_variance_)) == ("gram", 19, 19)
    assert_allclose(pca.explained_variance_[:19], svd_pca(values)[0][:19], rtol=1e-12)
    assert_orthonormal(pca.components_, 1e-13)


SPECTRA = {
    "flat": np.linspace(1, 0.98, 150),
    "repeated": np.r_[np.full(4, 3.0), np.full(30, 2.0), np.linspace(1.9, 1, 116)],
    "cluster at the cut": np.r_[
        np.geomspace(5, 2.1, 6), 2 + 1e-4 * np.arange(8, 0, -1), np.linspace(1.99, 1, 136)
    ],
    "all equal": np.ones(150),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_krylov_on_hard_spectra(spectrum, precision):
    values = with_singular_values(SPECTRA[spectrum], 600, 400).astype(precision)
    pca = fit_with("krylov", values, 8)
    assert_allclose(pca.explained_variance_, SPECTRA[spectrum][:8] ** 2 / 599, rtol=KRYLOV_BOUND[precision])
    assert_orthonormal(pca.components_, 1e-6 if precision == "float32" else 1e-13)


CROWDS = {
    **SPECTRA,
    "falling": np.arange(1, 151) ** -0.5,
    "low rank": np.linspace(2, 1, 41),
    **{
        f"{copies} within {spread}": np.r_[3, 2 + np.linspace(spread, 0, copies), np.linspace(1.5, 1, 100)]
        for copies in (7, 16, 17, 30)
        for spread in (0, 1e-9, 1e-7, 1e-5, 1e-3)
    },
}


@pytest.mark.parametrize("spectrum", CROWDS)
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_narrow_krylov_steps_miss_no_copy_of_a_value(spectrum, precision):
    values = with_singular_values(CROWDS[spectrum], 450, 300).astype(precision)
    pca = fit_with("krylov", values, 40, width=16)
    assert_allclose(pca.explained_variance_, CROWDS[spectrum][:40] ** 2 / 449, rtol=KRYLOV_BOUND[precision])
    assert_orthonormal(pca.components_, 1e-6 if precision == "float32" else 1e-13)


def test_narrow_krylov_steps_in_every_library(library):
    values = correlated(300, 200).astype("float32")
    pca = fit_with("krylov", library.array(values), 30, width=16, backend=library.backend)
    assert_allclose(to_numpy(pca.explained_variance_), svd_pca(values)[0][:30], rtol=1e-4)


def test_krylov_steps_are_narrow_only_where_passes_are_cheap():
    job = Job(30_000, 30_000, 100, density=0.005)
    assert choose(job).width == 16
    assert choose(job._replace(in_memory=False)).width is None


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_krylov_alone_copes_with_a_dominant_column(rng, precision):
    values = correlated(400, 150)
    values[:, 7] = 1.7e9 + rng.uniform(0, 3e7, 400)
    values = values.astype(precision)
    pca = fit_with("krylov", values, 5)
    dominant_first = values[:, np.r_[7, 0:7, 8:150]]  # The order in which an SVD keeps the small values.
    expected = svd_pca(dominant_first)[0]
    assert_allclose(pca.explained_variance_, expected[:5], rtol=KRYLOV_BOUND[precision])
    assert pca.noise_variance_ == pytest.approx(expected[5:].mean(), rel=1e-4)
    assert PCA(5, svd_solver="randomized").fit(values).solver_ == "krylov"


def test_krylov_hands_over_on_a_flat_spectrum(rng, passes):
    values = rng.standard_normal((2000, 500))
    pca = PCA(5, svd_solver=Plan("krylov", "covariance", 6)).fit(values)
    assert pca.solver_ == "covariance"
    assert 4 <= len(passes) <= 9
    assert_allclose(pca.explained_variance_, svd_pca(values)[0][:5], rtol=1e-12)


def test_an_iteration_that_does_not_converge_never_returns_what_it_has(rng, monkeypatch):
    monkeypatch.setattr(eigen, "MAX_ROUNDS", 3)
    values = rng.standard_normal((600, 400))
    with pytest.raises(ArithmeticError, match=r"did not converge.*Raise tol"):
        fit_with("krylov", values, 5)
    pca = PCA(5, svd_solver=Plan("krylov", "covariance")).fit(values)
    assert pca.solver_ == "covariance"
    assert_allclose(pca.explained_variance_, svd_pca(values)[0][:5], rtol=1e-12)


def test_tol_loosens_krylov(passes):
    values = correlated(600, 400)
    exact = fit_with("krylov", values, 5)
    strict = len(passes)
    loose = fit_with("krylov", values, 5, tol=1e-2)
    assert len(passes) - strict < strict
    assert_allclose(loose.explained_variance_, exact.explained_variance_, rtol=1e-2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_fraction_with_each_solver(solver):
    values = correlated(300, 200)
    ratios = np.cumsum(1 / np.arange(1, 201)) / np.sum(1 / np.arange(1, 201))
    assert fit_with(solver, values, 0.7).n_components_ == np.argmax(ratios > 0.7) + 1


@pytest.mark.parametrize("name", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
def test_fits_repeat_exactly(rng, name):
    values = rng.standard_normal((600, 100))
    pca = PCA(5, svd_solver=name)
    assert np.array_equal(pca.fit_transform(values), PCA(5, svd_solver=name).fit(values).transform(values))
    assert_allclose(pca.explained_variance_, svd_pca(values)[0][:5], rtol=1e-12)


@pytest.mark.parametrize(
    ("job", "solver"),
    [
        (Job(10**6, 100, 10), "covariance"),
        (Job(100_000, 1536, 256, "float32"), "covariance"),
        (Job(1000, 50_000, 200, "float32"), "gram"),
        (Job(20_000, 4096, 50, "float32"), "krylov"),
        (Job(200_000, 100_000, 20, density=5e-4), "krylov"),
        (Job(200_000, 100_000, 0.5, density=5e-4, free_bytes=2e10), "krylov"),
        (Job(None, 5000, 5, rereadable=False), "covariance"),
        (Job(None, 100_000, 5, has_column_blocks=False, in_memory=False), "krylov"),
        (Job(50, 100_000, None, has_column_blocks=False, free_bytes=2e10), "qr"),
    ],
)
def test_choice(job, solver):
    assert choose(job).solver == solver


def test_no_handover_to_a_solver_that_does_not_fit():
    assert choose(Job(200_000, 100_000, 20, free_bytes=2e10)).fallback_rounds == math.inf


def test_a_job_too_large_is_refused_at_once(passes):
    data = scipy.sparse.csr_array((3_000_000, 2_000_000))
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*smaller count for n_components"):
        PCA().fit(data)
    with pytest.raises(MemoryError, match="svd_solver='auto'"):
        PCA(2, svd_solver="covariance_eigh").fit(data)
    assert not passes


@pytest.mark.parametrize("solver", SOLVERS)
def test_rank_does_not_depend_on_the_solver_or_on_other_columns(rng, solver):
    values = (rng.integers(0, 3, (200, 3)) + 1e6).astype("float32")
    twice = rng.standard_normal((200, 1), "float32").repeat(2, axis=1)
    assert fit_with(solver, values, 3).rank_ == 3
    assert fit_with(solver, np.hstack([values, twice]), 5).rank_ == 4


@pytest.mark.parametrize("name", ["randomized", "arpack"])
def test_a_huge_tol_still_finds_the_leading_components(name):
    values = correlated(2000, 200)
    assert_allclose(
        PCA(3, svd_solver=name, tol=0.5).fit(values).explained_variance_, svd_pca(values)[0][:3], rtol=1e-3
    )
