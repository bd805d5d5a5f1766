"""The estimator inside scikit-learn's own machinery and checks."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import libraries
import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from libraries import polars as pl
from oracle import assert_close, assert_same_fit, correlated
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from arraypca import PCA, IncrementalPCA, TruncatedSVD

ANY_NAMESPACE = "transform accepts an array of any library, whichever was fitted"


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks(
    [PCA(), PCA(2), PCA(standardize=True, whiten=True), PCA(center=False), IncrementalPCA(), TruncatedSVD()],
    expected_failed_checks=lambda _: {"check_array_api_same_namespace": ANY_NAMESPACE},
)
def test_estimator_checks(estimator, check):
    if "sample_weight_equivalence" in check.func.__name__:
        # The check's data has fewer rows than columns, so repeating rows changes min(n, d).
        estimator = clone(estimator).set_params(n_components=2)
    if check.keywords.get("array_namespace") == "cupy" and isinstance(reason := libraries.find("cupy"), str):
        pytest.skip(reason)
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
def test_checks_that_check_estimator_leaves_out(name, kind):
    getattr(estimator_checks, name)(kind.__name__, kind())


@pytest.mark.parametrize("module", ["pca", "incremental_pca", "truncated_svd"])
def test_scikit_learns_own_pca_tests(tmp_path, module):
    paths = [str(Path(__file__).parent), *map(os.path.abspath, sys.path)]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "rebind_pca", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [*command, "--pyargs", f"sklearn.decomposition.tests.test_{module}"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-8000:]
    print(result.stdout.splitlines()[-1])


def test_parameters_are_scikit_learns_and_a_few_more():
    theirs = sklearn.decomposition.PCA().get_params()
    ours = {"standardize": False, "clip": None, "center": True, "column_weights": None, "ddof": 1}
    assert PCA().get_params() == theirs | ours | {"backend": None}
    for kind in (IncrementalPCA, TruncatedSVD):
        assert kind().get_params() == getattr(sklearn.decomposition, kind.__name__)().get_params() | {
            "backend": None
        }
    assert not issubclass(PCA, sklearn.decomposition.PCA)


def test_grid_search_over_a_pipeline():
    data, classes = load_iris(return_X_y=True, as_frame=True)
    searches = [
        GridSearchCV(make_pipeline(kind(), LogisticRegression()), {"pca__n_components": [1, 2]}).fit(
            data, classes
        )
        for kind in (PCA, sklearn.decomposition.PCA)
    ]
    assert_close(*(search.cv_results_["mean_test_score"] for search in searches), 1e-12)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_names(frame):
    values = correlated(30, 3)
    data = frame({"height": values[:, 0], "flat": np.ones(30), "age": values[:, 2].astype("float32")})
    with pytest.warns(UserWarning, match="Column 'flat' is constant"):
        pca = PCA(2, standardize=True).set_output(transform="pandas").fit(data)
    assert list(pca.feature_names_in_) == ["height", "flat", "age"]
    assert list(pca.transform(data).columns) == ["pca0", "pca1"]
    with pytest.raises(ValueError, match="same order"):
        pca.transform(data[["age", "flat", "height"]])
    assert not hasattr(pca.fit(values), "feature_names_in_")


def test_pickles_hold_numpy_arrays(library):
    data = library.array(correlated(300, 6))
    pca = PCA(2, standardize=True).fit(data)
    pickled = pickle.dumps(pca)
    assert not any(name in pickled for name in (b"torch._", b"jax._", b"cupy._", b"array_api_strict"))
    loaded = pickle.loads(pickled)
    assert type(loaded.components_) is type(loaded.loadings_) is np.ndarray
    assert library.holds(pca.components_)
    assert_same_fit(loaded, pca, 0)
    assert_close(loaded.transform(data), pca.transform(data), 0)


@pytest.mark.parametrize("whiten", [False, True])
def test_edited_attributes_take_effect_as_in_scikit_learn(whiten):
    values = correlated(50, 4)
    results = []
    for kind in (PCA, sklearn.decomposition.PCA):
        pca = kind(3, whiten=whiten).fit(values)
        pca.components_[0] *= -1
        pca.components_, pca.explained_variance_ = pca.components_[:2], pca.explained_variance_[:2] * 4
        pca.mean_ = np.zeros(4)
        results.append(np.hstack([pca.transform(values), pca.inverse_transform(values[:, :2])]))
    assert_close(*results, 1e-12)


def test_attributes_set_by_hand_are_enough_to_transform():
    values = correlated(50, 4)
    theirs, ours = sklearn.decomposition.PCA(2, whiten=True).fit(values), PCA(whiten=True)
    for name in ("components_", "mean_", "explained_variance_"):
        setattr(ours, name, getattr(theirs, name))
    assert_close(ours.transform(values), theirs.transform(values), 1e-12)
    assert_close(ours.inverse_transform(values[:, :2]), theirs.inverse_transform(values[:, :2]), 1e-12)


def test_loadings_and_score_follow_edits():
    values = correlated(50, 4)
    ours, theirs = PCA(3).fit(values), sklearn.decomposition.PCA(3).fit(values)
    ours.noise_variance_ = theirs.noise_variance_ = 0.1
    assert ours.score(values) == pytest.approx(theirs.score(values))
    loadings = ours.loadings_
    ours.components_ = ours.components_[1:]
    assert_close(ours.loadings_, loadings[:, 1:], 1e-12)


def test_an_earlier_transform_does_not_hide_an_edit_in_place():
    values = correlated(50, 4)
    used, unused = (PCA(3, whiten=True).fit(values) for _ in range(2))
    used.explained_variance_ = unused.explained_variance_ = None
    used.transform(values)
    for pca in (used, unused):
        pca.components_[0] *= 2
    assert np.array_equal(used.transform(values), unused.transform(values))


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
def test_attributes_set_by_hand_work_in_a_pipeline(kind):
    values, made = correlated(50, 4), kind()
    made.components_, made.mean_ = np.eye(2, 4), np.zeros(4)
    assert_close(make_pipeline("passthrough", made).transform(values), values[:, :2], 1e-15)


def test_routed_weights_reach_pca_only_on_request(rng):
    (data, classes), weights = load_iris(return_X_y=True), rng.random(150)
    with sklearn.config_context(enable_metadata_routing=True):
        classifier = LogisticRegression().set_fit_request(sample_weight=True)
        for pca, used in ((PCA(2), None), (PCA(2).set_fit_request(sample_weight=True), weights)):
            make_pipeline(pca, classifier).fit(data, classes, sample_weight=weights)
            assert_close(pca.mean_, np.average(data, axis=0, weights=used), 1e-14)


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
@pytest.mark.parametrize("shape", [(50, 4), (8, 30)])
def test_a_copy_keeps_its_library_and_a_deep_one_shares_nothing(library, kind, shape):
    data = library.array(correlated(*shape))
    fitted = kind(2).fit(data)
    before = libraries.to_numpy(fitted.transform(data))
    for twin in (copy.copy(fitted), copy.deepcopy(fitted)):
        assert library.holds(twin.components_)
        assert_close(twin.transform(data), before, 0)
    if library.name in ("numpy", "torch"):
        twin.components_[0] *= -1
        assert_close(twin.transform(data), before * [-1, 1], 1e-15)
    if kind is not TruncatedSVD:
        assert library.holds(twin.partial_fit(data).components_)
    assert_close(fitted.transform(data), before, 0)


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
def test_a_narrower_batch_is_blamed_for_its_columns(kind):
    values = correlated(50, 4)
    with pytest.raises(ValueError, match=f"X has 1 features, but {kind.__name__} is expecting 4"):
        kind(2).fit(values).partial_fit(values[:, :1])


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA, TruncatedSVD])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2, 3], [4, np.nan, 6]], "NaN at row 1, column 1"),
        (np.ones((0, 3)), "0 sample"),
        (np.ones((3, 0)), "0 feature"),
        (np.ones((3, 1)), "n_components=2"),
        (np.ones(3), "Reshape"),
        (np.eye(3) * 1j, "Complex"),
        (np.eye(3) * 1e200, "too large or too small"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_fit(kind, data, message):
    values = correlated(50, 4)
    fitted = kind(2).fit(values)
    before = fitted.transform(values)
    with pytest.raises(ValueError, match=message):
        fitted.fit(data)
    assert_close(fitted.transform(values), before, 0)
