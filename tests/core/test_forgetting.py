"""``Moments * factor``, against NumPy's weighted moments."""

import pickle

import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, correlated

from arraypca import PCA, Moments


def test_forgetting_weighs_each_batch_by_its_age(library):
    rows, moments = (correlated(120, 4) + np.arange(120)[:, None] / 20).astype(library.finest), 0
    for batch in np.split(rows, 12):
        moments = 0.8 * moments + Moments.of(library.array(batch))
    weights, tolerance = np.repeat(0.8 ** np.arange(12)[::-1], 10), 1e-12 if library.has_float64 else 1e-5
    covariance = np.cov(rows.T, aweights=weights)
    assert moments.count == pytest.approx(weights.sum(), rel=1e-14)
    assert_close(moments.mean, np.average(rows, axis=0, weights=weights), tolerance)
    assert_close(pickle.loads(pickle.dumps(moments)).covariance(), covariance, tolerance)
    assert_eigenvalues(PCA(2).fit_moments(moments), np.linalg.eigvalsh(covariance)[::-1])


def test_a_whole_factor_repeats_the_rows():
    rows = correlated(20, 3)
    moments = Moments.of(rows)
    for tripled in (moments * 3, np.float32(3) * moments):
        assert_close(tripled.covariance(), np.cov(np.repeat(rows, 3, axis=0).T), 1e-13)
    assert moments.count == 20


def test_forgotten_rows_leave_no_trace_in_the_digits():
    rows = correlated(20, 3) * 1e-3
    moments, batch = Moments.of(rows + 1e12), Moments.of(rows)
    for _ in range(400):
        moments = 0.6 * moments + batch
    assert_close(moments.mean, rows.mean(axis=0), 1e-13)
    assert_close(moments.covariance(0), np.cov(rows.T, ddof=0), 1e-12)


def test_no_weight_is_no_rows():
    rows = correlated(20, 3)
    for nothing in (
        0 * Moments.of(rows + 5),
        1e-200 * (1e-200 * Moments.of(rows + 5)),
        0.5 * Moments.of(rows[:0]),
    ):
        assert nothing.count == 0
        assert_close((nothing + Moments.of(rows)).covariance(), np.cov(rows.T), 1e-13)


def test_bad_factors():
    moments = Moments.of(correlated(20, 3))
    for factor in (-0.5, np.nan, np.inf, 1e308):
        with pytest.raises(ValueError, match=r"multipl"):
            moments * factor
    for factor in (moments, 1j, "2", np.ones(3)):
        with pytest.raises(TypeError):
            moments * factor
