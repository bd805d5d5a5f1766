"""Every way from a fit to scores gives those of `transform`, or an error."""

import pickle

import numpy as np
import pytest
import sklearn.decomposition
from hypothesis import given
from hypothesis import strategies as st
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, correlated

from arraypca import PCA, IncrementalPCA, TruncatedSVD

TIMES = 1_700_000_000_000_000_000 + (100 * correlated(80, 3)).astype(np.int64)


def scores_of(pca, rows):
    """From the public attributes, and rows that are centred without rounding."""
    centred = (rows - rows[0]).astype(float)
    centred = (centred - centred.mean(axis=0)) / (1 if pca.scale_ is None else pca.scale_)
    return centred @ pca.components_.T / (np.sqrt(pca.explained_variance_) if pca.whiten else 1)


@given(
    st.integers(0, 2**16),
    st.sampled_from(
        [("float32", 1, 0), ("float32", 0.01, 1e3), ("float32", 1e-12, 0), ("float64", 1e-3, 1.7e9)]
    ),
    st.booleans(),
    st.booleans(),
)
def test_every_route_agrees(seed, kind, standardize, whiten):
    dtype, size, offset = kind
    rows = (size * correlated(60, 5, seed) + offset).astype(dtype)
    pca = PCA(3, standardize=standardize, whiten=whiten).fit(rows)
    for route in (
        pca.transform,
        pca.projection(),
        pca.to_sklearn().transform,
        pickle.loads(pickle.dumps(pca)).transform,
    ):
        assert_close(route(rows), scores_of(pca, rows), 1e-5 if dtype == "float32" else 1e-10)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_nanosecond_times(dtype):
    rows = TIMES.astype(dtype) + np.array(2**63 * (dtype == "uint64"), dtype)
    pca = PCA(2).fit(rows)
    for like in (None, rows):
        assert_close(pca.projection(like)(rows), scores_of(pca, rows.astype(object)), 1e-12)
    with pytest.raises(ValueError, match="Subtract a typical value"):
        pca.to_sklearn()


def test_a_projection_at_a_large_offset_in_every_library(library):
    rows = (2**30 + 10 * correlated(50, 3)).astype("int32")
    pca, given = PCA(2).fit(rows), library.convert(rows)
    if "strict" in library.name:  # It multiplies no integers with floats.
        rows = (1e3 + 0.01 * correlated(50, 3)).astype("float32")
        pca, given = PCA(2).fit(rows), library.convert(rows)
    assert_close(to_numpy(pca.projection(like=given)(given)), scores_of(pca, rows), 1e-5)


def test_a_projection_of_small_float16():
    rows = (1e-6 * correlated(200, 4, offset=0)).astype("float16")
    pca = PCA(2, whiten=True).fit(rows)
    project = pca.projection(like=rows)
    assert project(rows).dtype == project.inverse(project(rows)).dtype == np.float16
    assert_close(project(rows), scores_of(pca, rows.astype(float)), 1e-3)


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("name", ["mean_", "components_", "singular_values_", "var_"])
@pytest.mark.parametrize("copied", [False, True])
def test_incremental_pca_continues_from_an_edit_as_scikit_learn_does(name, copied):
    rows = correlated(120, 4)
    ours, theirs = (
        kind(4).partial_fit(rows[:60]) for kind in (IncrementalPCA, sklearn.decomposition.IncrementalPCA)
    )
    for pca in (ours, theirs):
        getattr(pca, name)[0] *= 1.5
    ours = pickle.loads(pickle.dumps(ours)) if copied else ours
    for pca in (ours, theirs):
        pca.partial_fit(rows[60:])
    for result in ("mean_", "var_", "explained_variance_"):
        assert_allclose(getattr(ours, result), getattr(theirs, result))


def test_reversing_a_component_costs_a_stream_nothing():
    rows = correlated(120, 8)
    pca = IncrementalPCA(2).partial_fit(rows[:60])
    pca.components_[1] *= -1
    assert_allclose(
        pca.partial_fit(rows[60:]).explained_variance_, np.linalg.eigvalsh(np.cov(rows.T))[:-3:-1]
    )


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
def test_fit_transform_of_a_subclass_as_in_scikit_learn(kind):
    def run(base):
        class Doubling(base):
            def fit(self, X, y=None):
                return super().fit(2 * X + 1)

        return np.abs(Doubling(3).fit_transform(correlated(12, 3)))

    assert_allclose(run(kind), run(getattr(sklearn.decomposition, kind.__name__)), atol=1e-9)


@pytest.mark.parametrize("offset", [0, 50])
@pytest.mark.parametrize("streamed", [False, True])
def test_truncated_svd_takes_a_share(offset, streamed):
    rows = correlated(100, 30, offset=offset)
    shares = (rows @ np.linalg.svd(rows)[2].T).var(axis=0) / rows.var(axis=0).sum()
    svd = TruncatedSVD(0.9).fit(iter(np.split(rows, 4)) if streamed else rows)
    assert_allclose(svd.explained_variance_ratio_, shares[: np.argmax(shares.cumsum() > 0.9) + 1])
    assert svd.transform(rows).shape[1] == len(svd.singular_values_) == len(svd.explained_variance_)


def test_lazy_scores_are_those_of_the_model_as_it_was():
    da = pytest.importorskip("dask.array")
    rows = correlated(40, 4)
    pca = PCA(2).fit(rows)
    expected, lazy = scores_of(pca, rows), pca.transform(da.from_array(rows, 10))
    pca.components_ *= -1
    assert_allclose(lazy.compute(), expected)
