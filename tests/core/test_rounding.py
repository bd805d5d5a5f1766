"""What lies within the rounding of the input's type is no signal; and small real variation is."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import correlated, fit_with, svd_pca
from sklearn.datasets import load_breast_cancer

from arraypca import PCA, AccuracyWarning, IncrementalPCA, Moments, analyze, decompose

NANOSECONDS = 1_700_000_000_000_000_000


def with_total(rng, n_rows, n_columns, dtype="float64"):
    """Other columns, and then a total of percentages."""
    parts = rng.random((n_rows, 7)).astype(dtype)
    total = (100 * parts / parts.sum(axis=1, keepdims=True)).sum(axis=1)
    assert np.ptp(total) > 0
    return np.column_stack([correlated(n_rows, n_columns).astype(dtype), total])


ROUTES = {
    **{
        name: lambda rows, name=name: fit_with(name, rows, 2, standardize=True)
        for name in ("covariance", "gram", "krylov", "qr")
    },
    "stream": lambda rows: PCA(2, standardize=True).fit(iter(np.array_split(rows, 5))),
    "sparse": lambda rows: PCA(2, standardize=True).fit(scipy.sparse.csr_array(rows)),
    "moments": lambda rows: PCA(2, standardize=True).fit_moments(
        pickle.loads(pickle.dumps(Moments.of(rows)))
    ),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shape", [(200, 40), (50, 90)])
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_a_total_is_a_constant_column(rng, route, shape, kind):
    rows = with_total(rng, *shape, kind)
    with pytest.warns(UserWarning, match=f"Column {shape[1]} is constant"):
        pca = ROUTES[route](rows)
    assert_allclose(pca.explained_variance_, svd_pca(rows[:, :-1], standardize=True)[0][:2], rtol=1e-4)
    assert (pca.scale_[-1], *pca.loadings_[-1]) == (1, 0, 0)


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_each_column_is_judged_by_its_own_type(rng, kind, tmp_path):
    table = pd.DataFrame(correlated(100, 2), columns=["a", "b"]).assign(
        total=with_total(rng, 100, 2, kind)[:, -1]
    )
    table["fine"] = 1 + 1e-9 * rng.standard_normal(100)
    expected = svd_pca(table.drop(columns="total"), standardize=True)[0]
    table.to_parquet(tmp_path / "table.parquet")
    for fit in (
        lambda: PCA(3, standardize=True).fit(table).explained_variance_,
        lambda: PCA(3, standardize=True).fit(pa.table(table)).explained_variance_,
        lambda: analyze(table).summary["eigenvalue"][:3],
        lambda: analyze(table, missing="pairwise").summary["eigenvalue"][:3],
        lambda: analyze(tmp_path / "table.parquet").summary["eigenvalue"][:3],
    ):
        with pytest.warns(UserWarning, match="'total' is constant"):
            assert_allclose(fit(), expected)
    assert_allclose(decompose(table, 3, standardize=True).explained_variance, expected)


def test_decompose_does_not_scale_a_total(library, dtype, rng):
    for shape in ((60, 4), (10, 20)):
        rows = with_total(rng, *shape, dtype)
        found = decompose(library.convert(rows), 3, standardize=True)
        assert_allclose(
            to_numpy(found.explained_variance), svd_pca(rows[:, :-1], standardize=True)[0][:3], rtol=1e-4
        )
        assert to_numpy(found.scale)[-1] == 1


def test_small_real_variation_stays(rng):
    rows = correlated(100, 3)
    expected = svd_pca(rows, standardize=True)[0]
    for values in (rows * 1e-30, (rows * 1e-12).astype("float32"), rows + 1.7e9):
        pca = PCA(standardize=True).fit(values)
        assert_allclose(pca.explained_variance_, expected, rtol=1e-5)
        assert pca.rank_ == decompose(values, standardize=True).rank == 3


@pytest.mark.parametrize(
    "container",
    [list, pd.DataFrame, lambda rows: np.array(rows, object), lambda rows: pa.table(pd.DataFrame(rows))],
)
def test_long_integers_beside_floats_keep_their_digits(container):
    rows = container([[NANOSECONDS + step, 0.5 * (step % 2)] for step in range(50)])
    pca = PCA(standardize=True).fit(rows)
    assert_allclose(pca.scale_[0] ** 2, 212.5)
    assert_allclose(pca.transform(rows).var(axis=0, ddof=1), pca.explained_variance_)
    assert pca.rank_ == 2


def test_long_integers_are_refused_where_they_would_be_rounded():
    rows = [[NANOSECONDS + step, 0.5] for step in range(50)]
    for fit, data in (
        (decompose, rows),
        (decompose, [rows]),
        (decompose, pd.DataFrame(rows)),
        (analyze, iter([rows])),
    ):
        with pytest.raises(ValueError, match="column 0 differ only in digits"):
            fit(data)


def test_unix_times_in_float32_stay_until_they_are_rounding(rng):
    def times(seconds):
        return np.column_stack([correlated(500, 2), 1.7e9 + rng.uniform(0, seconds, 500)]).astype("float32")

    assert_allclose(PCA(1, whiten=True).fit_transform(times(1200)).var(ddof=1), 1, rtol=1e-5)
    with pytest.warns(AccuracyWarning, match="100% of the variance lie within the rounding"):
        assert not PCA(1, whiten=True).fit_transform(times(200)).any()


@pytest.mark.parametrize("shape", [(2000, 64), (70, 64), (40, 600)])
@pytest.mark.parametrize("size", [1, 1e-6])
def test_the_rounding_of_float16_is_not_whitened(rng, shape, size):
    rows = (size * rng.standard_normal((shape[0], 8)) @ rng.standard_normal((8, shape[1]))).astype("float16")
    for pca in (PCA(16, whiten=True), IncrementalPCA(16, whiten=True)):
        assert_allclose(pca.fit_transform(rows).var(axis=0, ddof=1), np.arange(16) < 8, atol=1e-3)
        assert pca.rank_ == 8
    assert decompose(rows, 16).rank == analyze(rows, 16).row_contributions.any().sum() == 8


def test_the_rounding_of_bfloat16_tensors_is_not_whitened_by_torch(rng):
    torch = pytest.importorskip("torch")
    rows = torch.tensor(rng.standard_normal((500, 8)) @ rng.standard_normal((8, 64))).bfloat16()
    assert PCA(16, whiten=True).fit(rows).rank_ == decompose(rows, 16).rank == 8


def test_rounding_that_is_larger_than_a_real_component(rng):
    rows = with_total(rng, 100, 2, "float32") * np.float32([1, 1e-8, 1])
    pca = pickle.loads(pickle.dumps(PCA(whiten=True).fit(rows)))
    assert pca.rank_ == 2
    assert_allclose(pca.transform(rows).var(axis=0, ddof=1), [1, 0, 1], atol=1e-4)


def test_decompose_is_as_accurate_in_every_library(library):
    rows = load_breast_cancer().data.astype("float32")
    assert_allclose(
        to_numpy(decompose(library.convert(rows)).explained_variance), svd_pca(rows)[0], rtol=1e-2
    )
