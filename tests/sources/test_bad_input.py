import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import polars as pl
from oracle import assert_same_fit, blas_limits, correlated
from sklearn.exceptions import NotFittedError

from arraypca import PCA

GOOD = correlated(300, 6)


def spoiled(value):
    values = GOOD.copy()
    values[217, 4] = value
    return values


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_bad_value_is_located(library, small_blocks, value, word):
    small_blocks(100)
    data, message = library.array(spoiled(value)), f"{word} at row 217, column 4"
    with pytest.raises(ValueError, match=message):
        PCA().fit(data)
    with pytest.raises(ValueError, match=message):
        PCA().fit(data, sample_weight=np.arange(300) % 5)
    pca = PCA(2).fit(library.array(GOOD))
    for method in (pca.transform, pca.score_samples, pca.hotelling_t2, pca.reconstruction_error):
        with pytest.raises(ValueError, match=message):
            method(data)


def frame_with(value, dtype=object):
    column = pd.Series([1, 2, value, 4], dtype=dtype)
    return pd.DataFrame({"a": [1, 3, 2, 5], "b": column})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ma.masked_invalid(spoiled(np.nan)), "masked value at row 217, column 4"),
        (list(np.ma.masked_greater(spoiled(99), 98)), "masked value at row 217, column 4"),
        (scipy.sparse.csc_array(spoiled(np.nan)), "NaN at row 217, column 4"),
        (frame_with(None, "Int64"), r"NaN at row 2, column 1 \('b'\)"),
        (frame_with(None, "Float32"), r"NaN at row 2, column 1 \('b'\)"),
        (frame_with(None), r"NaN at row 2, column 1 \('b'\)"),
        (frame_with(None, "category"), r"NaN at row 2, column 1 \('b'\)"),
        (frame_with("n/a"), r"'n/a' at row 2, column 1 \('b'\)"),
        (pd.DataFrame({"a": [1.0, 2], "b": ["x", "y"]}), r"'x' at row 0, column 1 \('b'\)"),
        (pd.DataFrame({"a": [1.0, 2], "b": pd.to_datetime([0, 1])}), r"Column 1 \('b'\) of X holds times"),
        ([[1, 2], [3, "x"]], "'x' at row 1, column 1"),
        ([[1, 2], [3, None]], "NaN at row 1, column 1"),
        ([[1, 2], [3]], "equally long"),
        ([GOOD, GOOD], r"iter\(X\)"),
        (np.array([["1", "2"], ["3", "4"]]), "holds text"),
        (GOOD.astype(complex), "Complex data not supported"),
        (GOOD[:0], r"0 sample\(s\)"),
        (GOOD[:1], "1 sample, but a variance needs at least two rows"),
        (GOOD[:, :0], r"0 feature\(s\)"),
        (GOOD[:, 0], "Expected 2D array, got 1D"),
        (pd.Series(GOOD[:, 0]), "Expected 2D array, got 1D"),
        (GOOD.reshape(10, 30, 6), "dim 3"),
        (iter([]), "no batches"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_bad_data(data, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(data)


@pytest.mark.parametrize("data", [b"rows", None, {"a": [1, 2]}])
def test_not_data(data):
    with pytest.raises(TypeError, match="PCA takes an array"):
        PCA().fit(data)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.r_[np.ones(299), -1], "-1.0 at row 299"),
        (np.r_[1, np.nan, np.ones(298)], "nan at row 1"),
        (np.ones(5), r"shape \(5,\), expected \(300,\)"),
        (np.ones((300, 1)), "one for each row"),
        (np.zeros(300), "weights are zero"),
        (np.r_[0.5, np.full(299, 1e-12)], "ddof=0"),
        (["heavy"] * 300, "real number"),
        (np.ones(300, complex), "real number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(GOOD, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_components", value) for value in (-1, 1.0, 1.5, 0.0, "all", True, 7, np.nan)],
        *[("copy", 1), ("whiten", "yes"), ("svd_solver", "fast"), ("tol", -1), ("iterated_power", -1)],
        *[("n_oversamples", 0), ("power_iteration_normalizer", "qr"), ("random_state", "x")],
        *[("standardize", None), ("ddof", -1), ("ddof", 300), ("backend", "gpu"), ("backend", "cupy:x")],
    ],
)
def test_bad_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        PCA(**{name: value}).fit(GOOD)


def test_wrong_number_of_columns():
    pca = PCA(2).fit(GOOD)
    with pytest.raises(ValueError, match="X has 5 features, but PCA is expecting 6"):
        pca.transform(GOOD[:, :5])
    with pytest.raises(ValueError, match="X has 6 columns, but inverse_transform takes the scores of the 2"):
        pca.inverse_transform(GOOD)


def test_not_fitted():
    for use in (
        lambda pca: pca.transform(GOOD),
        lambda pca: pca.loadings_,
        lambda pca: pca.save("never.npz"),
    ):
        with pytest.raises(NotFittedError):
            use(PCA())
    assert not hasattr(PCA(), "components_")
    assert not hasattr(PCA(), "loadings_")


def test_failed_fit_changes_nothing(rng):
    pca = PCA(2).fit(pd.DataFrame(GOOD, columns=list("abcdef")))
    bad = rng.random((400_000, 20))
    bad[10, 3] = np.nan
    before, limits = bad.copy(), blas_limits()
    with pytest.raises(ValueError, match="row 10, column 3") as caught:
        pca.fit(bad)
    # While the exception, and so its frames, are still alive.
    assert blas_limits() == limits, caught
    assert np.array_equal(bad, before, equal_nan=True)
    assert (list(pca.feature_names_in_), pca.n_features_in_) == (list("abcdef"), 6)
    assert_same_fit(pca, PCA(2).fit(GOOD), 1e-12)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, 2, 4], "b": [1, None, 3]}, r"NaN at row 1, column 1 \('b'\)"),
        ({"a": [1.0, 2, 4], "b": [True, None, False]}, r"NaN at row 1, column 1 \('b'\)"),
        ({"a": [1.0, 2], "b": ["x", "y"]}, r"'x' at row 0, column 1 \('b'\)"),
    ],
)
def test_a_polars_frame_is_refused_with_the_place(columns, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(pl.DataFrame(columns))


@pytest.mark.parametrize("solver", ["auto", "arpack", "randomized", "full", "covariance_eigh"])
@pytest.mark.parametrize("n_columns", [5, 500])
def test_no_rows_with_any_solver(solver, n_columns):
    with pytest.raises(ValueError, match="0 sample"):
        PCA(2, svd_solver=solver).fit(np.empty((0, n_columns)))
