"""`clip`: standardize, clip, and then a plain PCA. tests/clients compares it with scanpy itself."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from memory import measured_memory
from oracle import assert_close, assert_eigenvalues, fit_with, svd_pca

import arraypca
from arraypca import PCA, Moments

LIMIT = 2.5


def counts(n_rows=200, n_columns=12):
    """With outliers, and a column so full that 0 is beyond its lower bound."""
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.gamma(0.4, 1, (n_rows, 1)) * rng.gamma(1, 1, n_columns)).astype(float)
    values[:, 1] = rng.poisson(400, n_rows)
    values[3, 1] = 0
    return values


def by_hand(values, new=None, weights=None, limit=LIMIT):
    mean = np.average(values, axis=0, weights=weights)
    deviations = np.sqrt(np.cov(values.T, fweights=weights).diagonal())
    return np.clip(
        ((values if new is None else new) - mean) / np.where(deviations, deviations, 1), -limit, limit
    )


def check(pca, values, given, tolerance=1e-11, weights=None, limit=LIMIT):
    clipped = by_hand(values, weights=weights, limit=limit)
    variances, components = svd_pca(clipped, weights)
    components = components[:3] * np.sign(np.sum(components[:3] * to_numpy(pca.components_), axis=1))[:, None]
    assert_eigenvalues(pca, variances)
    assert_close(pca.explained_variance_ratio_, variances[:3] / variances.sum(), tolerance)
    scores = (clipped - np.average(clipped, axis=0, weights=weights)) @ components.T
    assert_close(pca.transform(given), scores, tolerance)
    return clipped, scores


def test_each_library(library, dtype):
    values, tolerance = counts(), 1e-11 if dtype == np.float64 else 1e-4
    given = library.array(values, dtype)
    pca = PCA(3, standardize=True, clip=LIMIT).fit(given)
    _, scores = check(pca, values, given, tolerance)
    assert_close(pca.projection()(given), scores, tolerance)
    assert_close(pca.scale_, values.std(axis=0, ddof=1), tolerance)
    np.testing.assert_array_equal(to_numpy(given), values)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_each_solver_with_weights(kind, solver, small_blocks):
    small_blocks(7)
    values = counts(30, 40) + np.eye(30)[np.arange(40) % 2 + 1].T if solver == "gram" else counts(60)
    weights = np.arange(len(values)) % 3
    pca = fit_with(solver, kind(values), 3, weights, standardize=True, clip=LIMIT)
    check(pca, values, kind(values), 1e-6 if solver == "krylov" else 1e-11, weights)


def test_sparse_rows_on_each_backend(target):
    values = counts().astype("float32")
    given = scipy.sparse.csr_array(values)
    check(
        PCA(3, standardize=True, clip=LIMIT, backend=target.backend).fit(given),
        values.astype(float),
        given,
        1e-4,
    )


@pytest.mark.parametrize("first_column", [0, 2])
def test_sparse_rows_on_a_device(cupy, first_column):
    import cupyx.scipy.sparse

    values = counts()[:, first_column:]
    given = cupyx.scipy.sparse.csr_matrix(scipy.sparse.csr_matrix(values))
    check(PCA(3, standardize=True, clip=LIMIT).fit(given), values, given)


def test_repeated_entries_add_up_before_they_are_clipped():
    values = counts()
    half = scipy.sparse.csr_array(values / 2)
    given = scipy.sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), half.shape)
    check(PCA(3, standardize=True, clip=0.5).fit(given), values, given, limit=0.5)
    assert given.nnz == 2 * half.nnz


def test_dask():
    values = counts()
    given = pytest.importorskip("dask.array").from_array(values, chunks=(70, 5))
    check(PCA(3, standardize=True, clip=LIMIT).fit(given), values, values)
    assert_close(
        (pca := PCA(3, standardize=True, clip=LIMIT)).fit_transform(given).compute(),
        pca.transform(values),
        1e-12,
    )


@pytest.mark.parametrize(("dtype", "offset"), [("int64", 2**60 + 1), ("float64", 1e12), ("float32", 1e6)])
def test_a_large_offset_costs_no_digits(dtype, offset):
    values = counts() * 4
    given = values.astype(dtype) + np.array(offset, dtype)
    tolerance, pca = 1e-4 if dtype == "float32" else 1e-11, PCA(3, standardize=True, clip=LIMIT).fit(given)
    _, scores = check(pca, values, given, tolerance)
    assert_close(pca.projection()(given), scores, tolerance)


def test_every_use_of_new_rows_clips_them_at_the_fitted_bounds():
    values, new = counts(), counts(20) * 30 - 40
    pca, plain = PCA(3, standardize=True, clip=LIMIT).fit(values), PCA(3).fit(by_hand(values))
    for method in ("transform", "hotelling_t2", "reconstruction_error"):
        assert_close(getattr(pca, method)(new), getattr(plain, method)(by_hand(values, new)), 1e-11)
    densities = plain.score_samples(by_hand(values, new)) - np.log(values.std(axis=0, ddof=1)).sum()
    assert_close(pca.score_samples(new), densities, 1e-11)
    assert_close(pca.transform(new, out=np.empty((20, 3))), pca.transform(new), 1e-14)
    whole = PCA(standardize=True, clip=LIMIT).fit(values)
    restored = by_hand(values) * values.std(axis=0, ddof=1) + values.mean(axis=0)
    assert_close(whole.inverse_transform(whole.transform(values)), restored, 1e-12)


def test_constant_columns_and_those_left_out():
    values = counts()
    given = np.column_stack([values, np.full(200, 3.0), np.full(200, np.nan)])
    with pytest.warns(UserWarning, match="Column 12 is constant"):
        pca = PCA(3, standardize=True, clip=LIMIT, column_weights=np.arange(14) < 13).fit(given)
    expected = PCA(3).fit_transform(by_hand(values))
    for scores in (
        pca.transform(given),
        pca.projection()(given),
        pickle.loads(pickle.dumps(pca)).transform(given),
    ):
        assert_close(scores, expected, 1e-11)
    assert pca.mean_[12] == 3


def test_without_centring():
    values = counts()
    clipped = np.minimum(values / np.sqrt((values**2).sum(axis=0) / 199), LIMIT)
    assert_eigenvalues(
        PCA(3, standardize=True, center=False, clip=LIMIT).fit(values), svd_pca(clipped, center=False)[0]
    )


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
def test_infinity_is_not_clipped(kind):
    values = counts()
    pca = PCA(3, standardize=True, clip=LIMIT).fit(values)
    values[5, 2] = np.inf
    for method in (pca.transform, pca.fit):
        with pytest.raises(ValueError, match="infinity at row 5, column 2"):
            method(kind(values))


def test_sparse_rows_are_not_made_dense(rng):
    given = scipy.sparse.random_array((40_000, 300), density=0.005, format="csr", random_state=rng)
    with measured_memory() as memory:
        PCA(3, standardize=True, clip=10).fit_transform(given)
    assert memory.peak < 8 * 40_000 * 300 / 8


def test_what_cannot_clip_is_refused():
    values, pca = counts(), PCA(3, standardize=True, clip=LIMIT)
    batches = iter([values])
    for method, given in (
        (pca.fit, batches),
        (pca.partial_fit, values),
        (pca.fit_moments, Moments.of(values)),
    ):
        with pytest.raises(ValueError, match="read the rows twice"):
            method(given)
    assert next(batches) is values
    with pytest.raises(ValueError, match=r"projection\(\)"):
        pca.fit(values).to_sklearn()
    with pytest.raises(ValueError, match="would move the bounds"):
        pca.set_params(clip=None).partial_fit(values)
    with pytest.raises(ValueError, match="needs standardize=True"):
        PCA(clip=10).fit(values)
    for limit in (0, -1, np.nan, True, "10"):
        with pytest.raises(ValueError, match="'clip' parameter"):
            PCA(standardize=True, clip=limit).fit(values)


def test_saved_files(tmp_path):
    values = counts()
    PCA(3, standardize=True, clip=np.float32(LIMIT)).fit(values).save(tmp_path / "clipped.npz")
    for path in (tmp_path / "clipped.npz", Path(__file__).parents[1] / "saved" / "clipped-3.npz"):
        loaded = arraypca.load(path)
        assert loaded.clip == LIMIT
        check(loaded, values, values)
