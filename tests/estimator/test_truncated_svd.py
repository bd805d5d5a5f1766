import pickle

import dask.array as da
import numpy as np
import pytest
import scipy.sparse
import sklearn.decomposition
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, correlated

import arraypca
from arraypca import TruncatedSVD

RESULTS = ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_")


@pytest.mark.parametrize("shape", [(300, 40), (30, 200)])
@pytest.mark.parametrize("algorithm", ["randomized", "arpack"])
@pytest.mark.parametrize(
    "kind",
    [np.asarray, scipy.sparse.csc_array, da.from_array, lambda values: iter(np.array_split(values, 5))],
)
def test_equal_to_scikit_learns_arpack(shape, algorithm, kind):
    values = np.maximum(correlated(*shape, offset=0), 0)
    ours = TruncatedSVD(5, algorithm=algorithm).fit(kind(values))
    theirs = sklearn.decomposition.TruncatedSVD(5, algorithm="arpack", random_state=0).fit(values)
    for name in RESULTS:
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-9)
    scores = theirs.transform(values)
    assert_close(ours.transform(values), scores, 1e-9)
    assert_close(ours.inverse_transform(scores), theirs.inverse_transform(scores), 1e-9)


def test_variances_do_not_cancel_beside_a_large_mean(library, dtype):
    values = correlated(300, 6, offset=1e3 if dtype == "float32" else 1e6).astype(dtype)
    svd = TruncatedSVD(3).fit(library.convert(values))
    assert all(library.holds(getattr(svd, name)) for name in RESULTS)
    centred = values - values.astype(float).mean(axis=0)
    expected = (centred @ np.linalg.svd(values.astype(float))[2][:3].T).var(axis=0)
    assert_allclose(to_numpy(svd.explained_variance_), expected, rtol=1e-4 if dtype == "float32" else 1e-8)


def test_few_rows_give_few_components_as_in_scikit_learn():
    assert TruncatedSVD(5).fit_transform(correlated(3, 8)).shape == (3, 3)
    assert_allclose(TruncatedSVD().fit([[3, 4]]).singular_values_, [5])
    assert not TruncatedSVD().fit(np.zeros((3, 3))).explained_variance_ratio_.any()


def test_saving_and_pickling(library, tmp_path):
    values = correlated(50, 6)
    svd = TruncatedSVD(3, random_state=1).fit(library.array(values))
    svd.save(tmp_path / "svd.npz")
    for loaded in (arraypca.load(tmp_path / "svd.npz"), pickle.loads(pickle.dumps(svd))):
        assert loaded.get_params() == svd.get_params()
        for name in RESULTS:
            np.testing.assert_array_equal(getattr(loaded, name), to_numpy(getattr(svd, name)), strict=True)
        assert_close(loaded.transform(values), svd.transform(values), 0)
