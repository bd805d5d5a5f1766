import json
from pathlib import Path

import numpy as np
import pytest
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, assert_orthonormal, correlated
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from arraypca import PCA

R = json.loads((Path(__file__).parents[1] / "reference" / "prcomp.json").read_text())


def test_breast_cancer(library):
    pca = PCA(standardize=True).fit(library.array(load_breast_cancer().data))
    tolerance = 1e-8 if library.has_float64 else 1e-5
    values = to_numpy(pca.explained_variance_)
    assert_allclose(values[:2], [13.28160768, 5.69135461], atol=tolerance)
    assert values.sum() == pytest.approx(30, abs=tolerance)
    assert_allclose(
        to_numpy(pca.explained_variance_ratio_)[:3], [0.44272026, 0.18971182, 0.09393163], atol=tolerance
    )
    assert_allclose(to_numpy(pca.components_)[0, :3], [0.21890244, 0.10372458, 0.22753729], atol=tolerance)
    assert to_numpy(pca.cumulative_variance_ratio_)[1] == pytest.approx(0.63243208, abs=tolerance)


@pytest.mark.parametrize("ddof", [0, 1])
def test_iris_standardized_sums_to_the_number_of_columns(ddof):
    values = PCA(standardize=True, ddof=ddof).fit(load_iris().data).explained_variance_
    assert_allclose(values, [2.9185, 0.9140, 0.1468, 0.0207], atol=5e-5)
    assert values.sum() == pytest.approx(4, abs=1e-13)


def test_iris_loadings():
    assert_allclose(PCA(1).fit(load_iris().data).loadings_[:, 0], [0.897, -0.399, 0.998, 0.967], atol=5e-4)


@pytest.mark.parametrize("standardize", [False, True])
def test_wine_agrees_with_r(standardize):
    expected = R["scaled" if standardize else "unscaled"]
    pca = PCA(standardize=standardize).fit(load_wine().data[:, :11])
    assert_allclose(pca.explained_variance_, np.square(expected["sdev"]), rtol=1e-9)
    rotation = np.array(expected["rotation"]).T
    turned = rotation * np.sign(np.sum(rotation * pca.components_[:3], axis=1))[:, None]
    assert_allclose(pca.components_[:3], turned, atol=1e-9)


@pytest.mark.parametrize("standardize", [False, True])
def test_loadings_are_correlations_with_the_scores(library, standardize):
    values = load_wine().data
    data = library.array(values)
    pca = PCA(4, standardize=standardize)
    scores = to_numpy(pca.fit_transform(data))
    assert_close(
        pca.loadings_, np.corrcoef(values.T, scores.T)[:13, 13:], 1e-10 if library.has_float64 else 1e-4
    )


def test_components_diagonalize_the_covariance():
    values = correlated(300, 6)
    pca = PCA().fit(values)
    assert_close(
        pca.components_ @ np.cov(values.T) @ pca.components_.T, np.diag(pca.explained_variance_), 1e-13
    )
    assert_close(pca.singular_values_, np.linalg.svd(values - values.mean(axis=0), compute_uv=False), 1e-13)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_round_trip(library, dtype, whiten, standardize):
    values = correlated(300, 6) * np.arange(1, 7)
    pca = PCA(whiten=whiten, standardize=standardize)
    scores = pca.fit_transform(library.array(values, dtype))
    tolerance = 1e-5 if dtype == "float32" else 1e-12
    expected = np.eye(6) if whiten else np.diag(to_numpy(pca.explained_variance_))
    assert_close(np.cov(to_numpy(scores).T), expected, tolerance)
    assert_close(pca.inverse_transform(scores), values, tolerance)
    assert to_numpy(scores).dtype == to_numpy(pca.components_).dtype == to_numpy(pca.mean_).dtype == dtype


def test_weights_are_frequencies(library):
    pca = PCA().fit(library.array([[0.0], [3.0]]), sample_weight=library.array([2, 1], np.int32))
    assert_allclose([to_numpy(pca.mean_)[0], to_numpy(pca.explained_variance_)[0]], [1, 3], rtol=1e-6)
    assert pca.n_samples_ == 2


def test_fraction_must_be_strictly_exceeded():
    rows = np.vstack(
        [np.diag([2.0, 1, 1, 1, 1]), -np.diag([2.0, 1, 1, 1, 1])]
    )  # The first ratio is exactly ½.
    assert [PCA(share).fit(rows).n_components_ for share in (0.49, 0.5, 0.99)] == [1, 2, 5]


def test_fraction_next_to_one(rng):
    assert PCA(1 - 1e-9).fit(rng.standard_normal((100, 5), np.float32)).n_components_ == 5


@pytest.mark.parametrize("constant", [0.0, 0.1, 1e9 + 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_constant_column(library, rng, small_blocks, constant, weighted):
    small_blocks(100)
    values = np.column_stack([rng.standard_normal(300), np.full(300, constant), rng.standard_normal(300)])
    with pytest.warns(UserWarning, match="Column 1 is constant") as caught:
        pca = PCA(standardize=True).fit(
            library.array(values), sample_weight=rng.random(300) if weighted else None
        )
    assert [warning.filename for warning in caught] == [__file__]
    assert to_numpy(pca.explained_variance_).sum() == pytest.approx(2, rel=1e-6)
    assert to_numpy(pca.explained_variance_)[2] == 0
    assert to_numpy(pca.scale_)[1] == 1
    assert not to_numpy(pca.loadings_)[1].any()
    assert pca.rank_ == 2


def test_all_constant(library):
    data = library.array(np.ones((30, 3)))
    pca = PCA(whiten=True).fit(data)
    assert not to_numpy(pca.explained_variance_).any()
    assert not to_numpy(pca.explained_variance_ratio_).any()
    assert_orthonormal(pca.components_, 1e-6)
    assert pca.rank_ == 0
    assert not to_numpy(pca.transform(data)).any()
    assert PCA(0.9).fit(data).n_components_ == 1


def test_signs_of_tied_entries_survive_shuffling(rng):
    values = rng.standard_normal((50, 2)) @ [[1, 0.5], [0, 1]]
    for seed in range(100):
        shuffled = np.random.default_rng(seed).permutation(values)
        assert_allclose(PCA(standardize=True).fit(shuffled).components_ * 2**0.5, [[1, 1], [1, -1]])


def test_no_components():
    values = correlated(20, 3)
    pca = PCA(0).fit(values)
    assert pca.transform(values).shape == (20, 0)
    assert_allclose(pca.inverse_transform(np.empty((2, 0))), [values.mean(axis=0)] * 2)
    assert pca.noise_variance_ == pytest.approx(values.var(axis=0, ddof=1).mean())
