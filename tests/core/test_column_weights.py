"""A weight w is a column multiplied by √w after centring and standardizing. Weight 0 leaves the column out."""

import json
import pickle
from copy import deepcopy
from pathlib import Path

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from libraries import polars as pl
from libraries import to_numpy
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca
from sklearn.base import clone
from sklearn.datasets import load_wine

import arraypca
from arraypca import PCA, Moments

DATA = correlated(120, 48)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 5, 48) * (np.arange(48) % 6 != 0)
KEPT = WEIGHTS > 0
HOLED = np.where(KEPT, DATA, np.nan)


def prepared(values, standardize=False, weights=WEIGHTS):
    centred = values - values.mean(axis=0)
    return (centred / (values.std(axis=0, ddof=1) if standardize else 1) * np.sqrt(weights))[:, weights > 0]


def check(pca, values=DATA, tolerance=1e-8):
    z = prepared(values, pca.standardize)
    eigenvalues, vectors = svd_pca(z)
    components, loadings = to_numpy(pca.components_), to_numpy(pca.loadings_)
    assert_eigenvalues(pca, eigenvalues, tolerance)
    assert_allclose(
        to_numpy(pca.explained_variance_ratio_), eigenvalues[:3] / eigenvalues.sum(), rtol=tolerance
    )
    assert_allclose(np.abs(components[:, KEPT]), np.abs(vectors[:3]), atol=10 * tolerance)
    scores = z @ components[:, KEPT].T
    assert_allclose(loadings[KEPT], np.corrcoef(z.T, scores.T)[:-3, -3:], atol=10 * tolerance)
    assert not components[:, ~KEPT].any()
    assert not loadings[~KEPT].any()
    assert pca.n_features_in_ == 48
    return scores


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_every_solver_in_every_library(library, solver, standardize):
    rows, tolerance = library.array(HOLED), 1e-8 if library.has_float64 else 1e-4
    pca = fit_with(solver, rows, 3, standardize=standardize, column_weights=library.array(WEIGHTS))
    scores = check(pca, tolerance=tolerance if library.has_float64 else 1e-4)
    assert_close(pca.transform(rows), scores, tolerance)
    assert np.isnan(to_numpy(pca.inverse_transform(pca.transform(rows)))[:, ~KEPT]).all()


@pytest.mark.parametrize("run", ["scaled", "unscaled"])
def test_factominer(run):
    expected = json.loads((Path(__file__).parents[1] / "reference" / "column_weights.json").read_text())[run]
    wine = load_wine().data[:, :11]
    pca = PCA(3, standardize=run == "scaled", ddof=0, column_weights=np.arange(1, 12) / 4).fit(wine)
    signs = np.sign((pca.loadings_ * expected["var.cor"]).sum(axis=0))
    assert_allclose(pca.explained_variance_, expected["eigenvalue"][:3], rtol=1e-9)
    assert_allclose(pca.loadings_ * signs, expected["var.cor"], atol=1e-9)
    assert_allclose(100 * pca.components_.T**2, expected["var.contrib"], atol=1e-9)
    assert_allclose(pca.transform(wine[:10]) * signs, expected["ind.coord"], atol=1e-9)


def test_offloaded(target):
    pca = PCA(3, column_weights=WEIGHTS, backend=target.backend).fit(HOLED.astype("float32"))
    assert_close(pca.transform(HOLED.astype("float32")), check(pca, tolerance=1e-4), 1e-4)


def in_file(values, folder):
    with h5py.File(folder / "rows.h5", "w") as file:
        file["rows"] = values
    return h5py.File(folder / "rows.h5")["rows"]


CONTAINERS = {
    "by columns": lambda values, _: np.asfortranarray(values),
    "masked": lambda values, _: np.ma.masked_invalid(values),
    "pandas": lambda values, _: pd.DataFrame(values).astype({0: object}).fillna({0: "text"}),
    "polars": lambda values, _: pl.DataFrame(values),
    "sparse": lambda values, _: scipy.sparse.csr_array(values),
    "dask": lambda values, _: da.from_array(values, chunks=(50, 20)),
    "file": in_file,
}


@pytest.mark.parametrize("solver", ["auto", "gram", "krylov"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container(container, solver, tmp_path, small_blocks):
    small_blocks(37)
    rows = CONTAINERS[container](HOLED, tmp_path)
    if solver == "auto" or (container, solver) == ("dask", "gram"):
        pca = PCA(3, column_weights=WEIGHTS).fit(rows)
    else:
        pca = fit_with(solver, rows, 3, column_weights=WEIGHTS)
    assert_close(np.asarray(pca.transform(rows)), check(pca), 1e-8)


def test_sparse_rows_on_a_device(cupy):
    import cupyx.scipy.sparse

    rows = cupyx.scipy.sparse.csr_matrix(scipy.sparse.csr_matrix(HOLED))
    pca = PCA(3, column_weights=WEIGHTS).fit(rows)
    assert_close(pca.transform(rows), check(pca), 1e-8)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("n_rows", [30, 120])
def test_streams_moments_files_and_pickles(n_rows, standardize, tmp_path):
    values, holed = DATA[:n_rows], HOLED[:n_rows]
    pca = PCA(3, standardize=standardize, column_weights=WEIGHTS)
    check(clone(pca).fit(iter(np.array_split(holed, 4))), values)
    check(clone(pca).fit_moments(Moments.of(values)), values)
    for started in (clone(pca).partial_fit(holed[:20]), clone(pca).fit(holed[:20])):
        started.save(tmp_path / "model.npz", resumable=True)
        loaded = arraypca.load(tmp_path / "model.npz")
        for copy in (deepcopy(loaded), pickle.loads(pickle.dumps(loaded))):
            assert_array_equal(copy.column_weights, WEIGHTS)
            assert_close(copy.transform(holed), started.transform(holed), 1e-12)
            check(copy.partial_fit(holed[20:]), values)


def test_only_the_positive_weights_may_change_between_batches():
    pca = PCA(3, column_weights=KEPT).partial_fit(HOLED[:60])
    with pytest.raises(ValueError, match="weight 0 have changed"):
        pca.set_params(column_weights=None).partial_fit(DATA[60:])
    check(pca.set_params(column_weights=WEIGHTS).partial_fit(HOLED[60:]))


@pytest.mark.parametrize("whiten", [False, True])
def test_what_is_done_with_rows(whiten):
    pca = PCA(3, standardize=True, whiten=whiten, column_weights=WEIGHTS).fit(HOLED)
    z, components = prepared(DATA, True), pca.components_[:, KEPT]
    units = DATA.std(axis=0, ddof=1)[KEPT] / np.sqrt(WEIGHTS[KEPT])
    near = z @ components.T @ components
    assert_close(
        pca.inverse_transform(pca.transform(HOLED))[:, KEPT], near * units + DATA.mean(0)[KEPT], 1e-12
    )
    assert_allclose(pca.reconstruction_error(HOLED), ((z - near) ** 2).sum(axis=1))
    assert pca.hotelling_t2(HOLED).sum() == pytest.approx(3 * 119)
    values = svd_pca(z)[0]
    noise = values[3:].mean()
    expected = ((components.T * (values[:3] - noise)) @ components + noise * np.eye(40)) * np.outer(
        units, units
    )
    assert_close(pca.get_covariance()[np.ix_(KEPT, KEPT)], expected, 1e-12)
    assert_close(pca.get_precision()[np.ix_(KEPT, KEPT)], np.linalg.inv(expected), 1e-10)
    gaussian = scipy.stats.multivariate_normal(DATA.mean(axis=0)[KEPT], expected)
    assert_allclose(pca.score_samples(HOLED), gaussian.logpdf(DATA[:, KEPT]))
    assert_close(pca.to_sklearn().transform(DATA), pca.transform(HOLED), 1e-12)
    assert_close(pca.projection()(HOLED), pca.transform(HOLED), 1e-12)
    assert_allclose(
        pca.projection().inverse(pca.transform(HOLED)), pca.inverse_transform(pca.transform(HOLED))
    )


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_weights_that_undo_extreme_units(solver):
    units = np.geomspace(1e-12, 1e12, 48)
    pca = fit_with(solver, (DATA * units).astype("float32"), 3, column_weights=units**-2)
    assert_eigenvalues(pca, svd_pca(DATA)[0])


def test_weights_of_one_change_nothing():
    assert_same_fit(PCA(3, column_weights=np.ones(48)).fit(DATA), PCA(3).fit(DATA), 1e-13)


def test_without_centring():
    pca = PCA(3, center=False, column_weights=WEIGHTS).fit(HOLED)
    assert_allclose(pca.singular_values_, np.linalg.svd(DATA * np.sqrt(WEIGHTS), compute_uv=False)[:3])


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array, pd.DataFrame, da.from_array])
def test_a_fault_is_named_by_its_own_column(container):
    values = HOLED.copy()
    values[7, 20] = np.inf
    with pytest.raises(ValueError, match=r"infinity at row 7, column 20\b"):
        PCA(3, column_weights=WEIGHTS).fit(container(values))


@pytest.mark.parametrize("container", [np.asarray, np.ma.masked_invalid])
def test_an_empty_column_is_pointed_to_a_weight_of_0(container):
    with pytest.raises(ValueError, match=r"column 0.*column_weights"):
        PCA(3).fit(container(HOLED))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(47), "each of the 48 columns"),
        (np.ones((6, 8)), r"shape \(6, 8\)"),
        (["a"] * 48, "one number"),
        (-WEIGHTS, "for column 1 "),
        (WEIGHTS * np.nan, "nan for column 0"),
        (np.zeros(48), "only zeros"),
        (pd.Series(WEIGHTS, [f"c{47 - i}" for i in range(48)]), "in their order"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        PCA(3, column_weights=weights).fit(pd.DataFrame(DATA).add_prefix("c"))
