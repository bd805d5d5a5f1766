"""Counts, masks and shares, on every route."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import correlated, fit_with

import arraypca
from arraypca import PCA, Moments, analyze, decompose

SEEDS, SHAPES = st.integers(0, 2**16), st.sampled_from([(20, 3), (40, 9), (12, 30)])


def spectrum(matrix):
    return np.linalg.eigvalsh(matrix)[:-3:-1]


def in_parts(values, weights, rng):
    cuts = np.sort(rng.integers(0, len(values) + 1, 3))
    return zip(np.split(values, cuts), np.split(weights, cuts), strict=True)


def by_every_route(values, weights, rng):
    stream = PCA(2)
    for rows, part in in_parts(values, weights, rng):
        stream.partial_fit(rows, sample_weight=part)
    moments = sum(Moments.of(*part) for part in in_parts(values, weights, rng))
    fits = [
        *(fit_with(solver, values, 2, weights) for solver in ("covariance", "gram", "qr")),
        PCA(2).fit(scipy.sparse.csr_array(values), sample_weight=weights),
        PCA(2).fit(iter(np.array_split(values, 3)), sample_weight=weights),
        PCA(2).fit_moments(moments),
        stream,
    ]
    return [
        *(pca.explained_variance_ for pca in fits),
        spectrum(moments.covariance()),
        decompose(values, 2, sample_weight=weights).explained_variance,
        analyze(values, 2, standardize=False, weights=weights).summary["eigenvalue"][:2],
    ]


@given(SEEDS, SHAPES, st.sampled_from([1, 0.5, 1e-3, 1e-200, None]))
def test_shares_give_numpys_result_at_any_scale(seed, shape, scale):
    rng = np.random.default_rng(seed)
    values, weights = correlated(*shape, seed), rng.random(shape[0])
    expected = spectrum(np.cov(values.T, aweights=weights))
    for found in by_every_route(values, weights * (scale or 1 / weights.sum()), rng):
        assert_allclose(found, expected, rtol=1e-11)


@given(SEEDS, SHAPES)
def test_whole_weights_equal_repeated_rows(seed, shape):
    rng = np.random.default_rng(seed)
    values, weights = correlated(*shape, seed), np.r_[1, 1, 1, rng.integers(0, 4, shape[0] - 3)]
    for found in by_every_route(values, weights, rng):
        assert_allclose(found, spectrum(np.cov(values.repeat(weights, axis=0).T)), rtol=1e-11)


def test_equal_shares_give_the_unweighted_fit(library, dtype):
    values = library.convert(correlated(200, 6).astype(dtype))
    for count in (2, "mle"):
        plain, weighted = (PCA(count).fit(values, sample_weight=weight) for weight in (None, 1 / 200))
        for name in ("explained_variance_", "singular_values_", "noise_variance_"):
            assert_allclose(to_numpy(getattr(weighted, name)), to_numpy(getattr(plain, name)), rtol=1e-5)
    found = decompose(values, 2, sample_weight=np.full(200, 1e-60)).explained_variance
    assert_allclose(to_numpy(found), spectrum(np.cov(correlated(200, 6).T)), rtol=1e-4)


def test_shares_on_dask_and_through_a_file(rng, tmp_path):
    da = pytest.importorskip("dask.array")
    values, weights = correlated(90, 4), rng.dirichlet(np.ones(90))
    expected = spectrum(np.cov(values.T, aweights=weights))
    assert_allclose(
        PCA(2).fit(da.from_array(values, (25, 4)), sample_weight=weights).explained_variance_, expected
    )
    PCA(2).partial_fit(values[:50], sample_weight=weights[:50]).save(tmp_path / "half.npz")
    resumed = arraypca.load(tmp_path / "half.npz").partial_fit(values[50:], sample_weight=weights[50:])
    assert_allclose(resumed.explained_variance_, expected)


def test_nearly_all_the_weight_on_one_row_is_an_error():
    values, weights = correlated(20, 3), np.r_[0.9, np.full(19, 1e-15)]
    for fit in (PCA().fit, decompose):
        with pytest.raises(ValueError, match="count as 1 by their weights"):
            fit(values, sample_weight=weights)


@pytest.mark.parametrize("missing", ["drop", "pairwise", "iterative"])
def test_an_analysis_does_not_depend_on_the_scale_of_shares(rng, missing):
    table = pd.DataFrame(correlated(80, 5) + 2 * rng.standard_normal((80, 1))).add_prefix("x")
    table = table.mask(rng.random(table.shape) < 0.02).assign(group=rng.choice(["a", "b"], 80))
    plain, shared = (
        analyze(table, 2, supplementary="group", missing=missing, weights=weights)
        for weights in (None, np.full(80, 1 / 80))
    )
    for name in ("summary", "descriptives", "category_v_tests", "row_contributions", "bartlett"):
        assert_allclose(getattr(shared, name), getattr(plain, name), rtol=1e-9)
    assert_allclose(shared.control_limits(), plain.control_limits())
    assert shared.suggested_components.equals(plain.suggested_components)


def test_a_weight_that_rounding_took_below_zero_is_zero():
    values, weights = correlated(30, 3), np.cos(np.deg2rad(np.float32([0, 60, 90])))
    values[:, 2] = np.nan
    assert weights[2] < 0
    expected = spectrum(np.cov((values[:, :2] * weights[:2].astype(float) ** 0.5).T))
    assert_allclose(PCA(2, column_weights=weights).fit(values).explained_variance_, expected)
    assert_allclose(PCA().fit([[0.0], [3.0], [np.nan]], sample_weight=weights).mean_, 1, rtol=1e-6)
