"""The files of format 3 in tests/saved hold what `examples` gave, saved and pickled."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import assert_eigenvalues, svd_pca
from sklearn.datasets import load_digits, load_iris

import arraypca
from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD, analyze

IRIS = load_iris(as_frame=True).data.set_axis([400, 500, 600, 700], axis=1).astype({400: "float32"})
DIGITS = load_digits().data[:60]
SHARES = np.linspace(0.1, 0.9, 150)
RELEASED = Path(__file__).parents[1] / "saved"
NAMES = ("shares", "wide", "wide-stream", "incremental", "svd", "moments", "analysis")


def examples():
    labelled = pd.Series([4.0, 1, 1, 9], IRIS.columns)
    fits = (
        PCA(2, column_weights=labelled).partial_fit(IRIS[:75], sample_weight=SHARES[:75]),
        PCA(3).fit(DIGITS.astype("float32")),
        PCA(3).partial_fit(DIGITS[:20]),  # Saved as resumable.
        IncrementalPCA(20).partial_fit(DIGITS[:21]),
        TruncatedSVD(2).fit(IRIS),
        Moments.of(IRIS, SHARES),
        analyze(IRIS, 2, columns=[400, 500, 600], orient=700, weights=SHARES),
    )
    return dict(zip(NAMES, fits, strict=True))


def check_examples(loaded):
    shares = loaded["shares"].partial_fit(IRIS[75:], sample_weight=SHARES[75:])
    assert_eigenvalues(shares, np.linalg.eigvalsh(np.cov((IRIS * [2, 1, 1, 3]).T, aweights=SHARES))[::-1])
    assert list(shares.column_weights.index) == list(IRIS.columns)
    assert_allclose(loaded["wide"].transform(DIGITS).var(axis=0, ddof=1), svd_pca(DIGITS)[0][:3], rtol=1e-5)
    for name, seen in (("wide-stream", 20), ("incremental", 21)):
        assert_eigenvalues(loaded[name].partial_fit(DIGITS[seen:]), svd_pca(DIGITS)[0], rtol=1e-11)
    singular = np.linalg.svd(IRIS, compute_uv=False)[:2]
    assert_allclose(np.linalg.norm(loaded["svd"].transform(IRIS), axis=0), singular)
    for name in ("shares", "svd"):
        with pytest.raises(ValueError, match="same order"):
            loaded[name].transform(IRIS.iloc[:, ::-1])
    assert_allclose(loaded["moments"].covariance(), np.cov(IRIS.T, aweights=SHARES))
    rotated = loaded["analysis"].rotate().transform(IRIS)
    products = np.cov(rotated.T, IRIS[700], aweights=SHARES)
    assert_allclose(products[:2, :2], np.eye(2), atol=1e-9)
    assert (products[2] > 0).all()


def test_format_3_opens():
    check_examples({name: arraypca.load(RELEASED / f"{name}-3.npz") for name in NAMES})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickles_of_format_3_load():
    # One example is left out, since it holds a series, and pandas promises nothing of its own pickles.
    loaded = pickle.loads((RELEASED / "format-3.pkl").read_bytes())
    check_examples({"shares": arraypca.load(RELEASED / "shares-3.npz"), **loaded})


def mixed_table():
    table = IRIS.assign(
        kind=load_iris().target_names[load_iris().target], share=[f"{x}%" for x in SHARES[::-1] ** 9]
    )
    return pd.concat([table, IRIS.sum().to_frame("All").T])


def test_the_decisions_categories_ranks_and_names_of_format_3_open():
    # These hold analyze(mixed_table(), 2, columns=[400, 600, "share", "kind"], ranks=True, flip=1, names="Size"), and
    # analyze(IRIS, 2) saved with rotate("oblimin", normalize=False, flip=2, names=["Petals"]).
    mixed, rotated = (arraypca.load(RELEASED / f"{name}-analysis-3.npz") for name in ("mixed", "rotated"))
    with pytest.warns(UserWarning, match="left out"):
        scores = mixed.transform(mixed_table())
    assert (list(scores), len(scores)) == (["Size", "PC2"], 150)
    assert_allclose(scores["Size"].corr(IRIS[600].rank()), mixed.loadings.loc[600, "Size"], atol=0.01)
    assert_allclose(scores.groupby(load_iris().target).mean(), mixed.category_scores, atol=0.02)
    scores = rotated.transform(IRIS)
    assert list(scores) == ["PC1", "PC2", "Petals", "RC2"]
    assert scores["RC2"].corr(IRIS[500]) < -0.9


def test_the_examples_of_today_are_as_good():
    check_examples(pickle.loads(pickle.dumps(examples())))
