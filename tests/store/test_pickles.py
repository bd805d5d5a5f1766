import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import assert_eigenvalues, assert_same_fit, svd_pca
from sklearn.datasets import load_iris

from arraypca import PCA, Moments

IRIS = load_iris(as_frame=True).data
RELEASED = Path(__file__).parents[1] / "saved"


def examples():
    """What the files in tests/saved hold, each written by the commit in its name."""
    edited = PCA(2).fit(IRIS.to_numpy())
    edited.components_ *= -1
    edited.note = "mine"
    return {
        "pca": PCA(2, standardize=True).fit(IRIS),
        "partial-fit": PCA(2, standardize=True).partial_fit(IRIS[:75]),
        "moments": Moments.of(IRIS),
        "edited": edited,
        "wide": PCA(2, whiten=True).fit(IRIS.to_numpy("float32").T),
    }


def check_examples(loaded):
    rows, correlation = IRIS.to_numpy(), np.linalg.eigvalsh(IRIS.corr())[::-1]
    assert_allclose(loaded["pca"].transform(IRIS).var(axis=0, ddof=1), correlation[:2])
    assert_allclose(loaded["pca"].loadings_, np.corrcoef(rows.T, loaded["pca"].transform(IRIS).T)[:4, 4:])
    assert list(loaded["pca"].feature_names_in_) == list(IRIS.columns)
    assert loaded["pca"].partial_fit(IRIS).n_samples_ == 300
    assert_eigenvalues(loaded["partial-fit"].partial_fit(IRIS[75:]), correlation)
    assert_allclose((loaded["moments"] + loaded["moments"]).covariance(ddof=0), IRIS.cov(ddof=0))
    with pytest.raises(ValueError, match="columns"):
        loaded["moments"] + Moments.of(IRIS.iloc[:, ::-1])
    assert_allclose(loaded["edited"].transform(rows), -PCA(2).fit_transform(rows), atol=1e-12)
    assert loaded["edited"].note == "mine"
    assert_eigenvalues(loaded["wide"], svd_pca(rows.T)[0])
    assert_allclose(loaded["wide"].transform(rows.T).var(axis=0, ddof=1), 1, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("file", sorted(RELEASED.glob("pickles-*.pkl")), ids=lambda file: file.stem)
def test_released_pickles_load_and_pickle_again(file):
    check_examples(pickle.loads(file.read_bytes()))
    check_examples(pickle.loads(pickle.dumps(pickle.loads(file.read_bytes()))))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_names_only_public_classes(protocol):
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    check_examples(Watcher(io.BytesIO(pickle.dumps(examples(), protocol))).load())
    assert {name for name in named if "arraypca" in name} == {"arraypca.PCA", "arraypca.Moments"}


def test_skops_round_trip():
    skops = pytest.importorskip("skops.io")
    check_examples(skops.loads(skops.dumps(examples()), trusted=["arraypca.PCA", "arraypca.Moments"]))


def test_names_of_any_type_survive():
    frame = IRIS.set_axis(pd.date_range("2020-01-01", periods=4), axis=1)
    pca = pickle.loads(pickle.dumps(PCA(2).partial_fit(frame[:75])))
    with pytest.raises(ValueError, match="columns"):
        pca.partial_fit(frame.iloc[75:, ::-1])
    assert_same_fit(pca.partial_fit(frame[75:]), PCA(2).fit(frame), 1e-12)


def test_a_pickle_from_a_newer_release_says_so():
    state = Moments.of(IRIS).__getstate__() | {"arraypca_format": 99}
    with pytest.raises(ValueError, match="newer arraypca"):
        object.__new__(Moments).__setstate__(state)


def test_pickled_projections_and_decompositions_of_a_release():
    loaded, rows = pickle.loads((RELEASED / "functions-e4df275.pkl").read_bytes()), IRIS.to_numpy(copy=True)
    assert_allclose(np.cov(loaded["projection"](rows).T), np.eye(2), atol=1e-12)
    groups = rows.reshape(3, 50, 4)
    expected = [svd_pca(group, standardize=True)[0][:2] for group in groups]
    assert_allclose(loaded["decomposition"].transform(groups).var(axis=1, ddof=1), expected)
    rows[:, 1], narrow = np.nan, loaded["projection without a column"]
    assert_allclose(narrow.inverse(narrow(rows)), rows)


@pytest.mark.parametrize("first_import", ["pickle", "arraypca._analysis.analysis"])
def test_the_first_releases_pickles_open_in_a_new_process(first_import):
    code = f"import pickle, sys, {first_import}; print(pickle.load(sys.stdin.buffer)['moments'].count)"
    pickled = (RELEASED / "pickles-89617b9.pkl").read_bytes()
    assert float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], input=pickled)) == 150
