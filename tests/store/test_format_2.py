"""The files of format 2 in tests/saved hold what `examples` gave, saved and pickled."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import assert_eigenvalues, svd_pca
from sklearn.datasets import load_digits, load_iris

import arraypca
from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD
from arraypca._config import limited

IRIS = load_iris(as_frame=True).data
DIGITS = load_digits().data[:60]
RELEASED = Path(__file__).parents[1] / "saved"


def examples():
    with limited(memory_budget=150_000):
        truncated = IncrementalPCA(2).partial_fit(DIGITS[:40])
    return {
        "uncentred": PCA(2, center=False, standardize=True).fit(IRIS),
        "wide-stream": PCA(3).partial_fit(DIGITS[:20], sample_weight=np.full(20, 2.0)),
        "incremental": IncrementalPCA(2, whiten=True).partial_fit(IRIS[:75]),
        "truncated": truncated,
        "svd": TruncatedSVD(2).fit(IRIS),
        "moments": Moments.of(IRIS),
    }


def check_examples(loaded):
    assert_eigenvalues(loaded["uncentred"], svd_pca(IRIS, standardize=True, center=False)[0])
    weights = np.r_[np.full(20, 2.0), np.ones(40)]
    assert_eigenvalues(loaded["wide-stream"].partial_fit(DIGITS[20:]), svd_pca(DIGITS, weights)[0])
    assert_eigenvalues(loaded["incremental"].partial_fit(IRIS[75:]), svd_pca(IRIS)[0])
    assert_allclose(loaded["incremental"].var_, IRIS.var(ddof=0))
    assert_eigenvalues(loaded["truncated"], svd_pca(DIGITS[:40])[0])
    assert_eigenvalues(loaded["truncated"].partial_fit(DIGITS[40:]), svd_pca(DIGITS)[0], rtol=1e-3)
    singular = np.linalg.svd(IRIS, compute_uv=False)[:2]
    assert_allclose(np.linalg.norm(loaded["svd"].transform(IRIS), axis=0), singular)
    assert_allclose(loaded["moments"].covariance(), IRIS.cov())


def test_format_2_opens():
    check_examples({name: arraypca.load(RELEASED / f"{name}-2.npz") for name in examples()})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickles_of_format_2_load():
    check_examples(pickle.loads((RELEASED / "format-2.pkl").read_bytes()))


def test_an_analysis_of_format_2_opens():
    analysis = arraypca.load(RELEASED / "analysis-2.npz")
    assert_allclose(analysis.transform(IRIS).var(), np.linalg.eigvalsh(IRIS.corr())[:1:-1])


def test_column_weights_of_format_2_open():
    """The file holds PCA(2, column_weights=[4, 0, 1, 9]).partial_fit(IRIS[:75])."""
    pca = arraypca.load(RELEASED / "column-weights-2.npz")
    scaled = IRIS.to_numpy()[:, [0, 2, 3]] * [2, 1, 3]
    assert_eigenvalues(pca, svd_pca(scaled[:75])[0])
    assert_eigenvalues(pca.partial_fit(IRIS[75:]), svd_pca(scaled)[0])
