import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.decomposition
from oracle import assert_close, correlated, svd_pca
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError

from arraypca import PCA, IncrementalPCA, TruncatedSVD

WINE = load_wine(as_frame=True).data
ESTIMATORS = [
    PCA(4),
    PCA(4, standardize=True, whiten=True, ddof=0),
    PCA(0.9, standardize=True, center=False),
    IncrementalPCA(4, whiten=True),
    TruncatedSVD(4),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_same_transform_without_arraypca(library, estimator):
    values = WINE.to_numpy()
    ours = sklearn.clone(estimator).fit(library.array(values))
    pickled = pickle.dumps(ours.to_sklearn())
    assert not any(name in pickled for name in (b"arraypca", b"torch", b"jax", b"cupy", b"array_api_strict"))
    theirs, scores, tolerance = (
        pickle.loads(pickled),
        ours.transform(values),
        1e-12 if library.has_float64 else 1e-5,
    )
    assert_close(theirs.transform(values), scores, tolerance)
    assert_close(theirs.inverse_transform(scores), ours.inverse_transform(scores), tolerance)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_names_output_and_edits_carry_over_and_skops_trusts_it(estimator):
    skops = pytest.importorskip("skops.io")
    ours = sklearn.clone(estimator).set_output(transform="pandas").fit(WINE)
    ours.components_[0] *= -1
    theirs = skops.loads(skops.dumps(ours.to_sklearn()))
    pd.testing.assert_frame_equal(theirs.transform(WINE), ours.transform(WINE))
    with pytest.raises(ValueError, match="same order"):
        theirs.transform(WINE.iloc[:, ::-1])


@pytest.mark.parametrize("unit", [1, 1e-9])
@pytest.mark.parametrize("standardize", [False, True])
def test_whitening_small_units_and_components_of_no_variance(unit, standardize):
    values = (np.tile(correlated(50, 3), 2) * unit).astype("float32")
    ours = PCA(whiten=True, standardize=standardize).fit(values)
    scores = ours.to_sklearn().transform(values)
    assert scores.dtype == np.float32
    assert_close(scores.var(axis=0, ddof=1), np.repeat([1.0, 0.0], 3), 1e-5)
    assert_close(scores, ours.transform(values), 1e-5)


def test_a_standardized_model_takes_sparse_rows():
    rows = scipy.sparse.csr_array(np.maximum(correlated(50, 8, offset=0), 0))
    ours = PCA(3, standardize=True).fit(rows)
    assert_close(ours.to_sklearn().transform(rows), ours.transform(rows), 1e-13)


def test_it_is_small_and_shares_no_array():
    ours = PCA(2).fit(correlated(400, 200))
    theirs = ours.to_sklearn()
    assert type(theirs) is sklearn.decomposition.PCA
    assert len(pickle.dumps(theirs)) < 8000
    assert not np.shares_memory(theirs.components_, ours.components_)


def test_scikit_learn_can_continue_a_stream():
    values = correlated(60, 4)
    theirs = IncrementalPCA().partial_fit(values[:30]).to_sklearn().partial_fit(values[30:])
    assert_close(theirs.explained_variance_, svd_pca(values)[0], 1e-12)


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
def test_before_a_fit(kind):
    with pytest.raises(NotFittedError, match=f"This {kind.__name__} instance"):
        kind().to_sklearn()
