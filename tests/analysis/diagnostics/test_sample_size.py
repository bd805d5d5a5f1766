"""No check may be fed by a weight's scale, or by values that were filled in."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outcomes import asked

from arraypca import analyze, load


def bartlett(correlations, size):
    width = len(correlations)
    return -(size - 1 - (2 * width + 5) / 6) * np.linalg.slogdet(correlations)[1]


@pytest.mark.parametrize(
    ("weights", "kind", "is_kish"),
    [
        (lambda rng: rng.uniform(5000, 15000, 200), None, True),
        (lambda rng: rng.integers(5000, 15000, 200), "sampling", True),
        (lambda rng: rng.integers(1, 9, 200), None, False),
        (lambda rng: rng.integers(1, 9, 200), "sampling", True),
        (lambda rng: rng.uniform(1, 9, 200), "counts", False),
    ],
)
def test_the_size_that_weights_stand_for(rng, tmp_path, weights, kind, is_kish):
    noise, w = rng.normal(size=(200, 8)), weights(rng)
    covariance = np.cov(noise.T, aweights=w)
    correlations = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    size = w.sum() ** 2 / (w @ w) if is_kish else w.sum()
    result = analyze(noise, 2, weights=w, weight_kind=kind)
    result.save(tmp_path / "model.npz")
    for each in (result, load(tmp_path / "model.npz")):
        assert_allclose(each.bartlett.statistic, bartlett(correlations, size))


def test_large_whole_weights_are_asked_about_only_where_the_size_matters(rng):
    noise, weights = rng.normal(size=(200, 20)), rng.integers(5000, 15000, 200)
    _, options = asked(noise, n_components="parallel", weights=weights)
    assert (options["weight_kind"], analyze(noise, **options).loadings.shape[1]) == ("sampling", 1)
    result = analyze(noise, 2, weights=weights)
    with pytest.raises(ValueError, match="--weight-kind"):
        _ = result.bartlett


def test_the_bootstrap_and_v_tests_ignore_the_scale_of_sampling_weights(rng):
    frame = pd.DataFrame(rng.normal(size=(60, 4))).assign(team=["a", "b"] * 30)
    weights = rng.uniform(0.5, 1.5, 60)
    small, large = (analyze(frame, 2, supplementary="team", weights=weights * scale) for scale in (1, 1e4))
    assert_allclose(small.category_v_tests, large.category_v_tests)
    assert_allclose(*(each.bootstrap(40, seed=1).ratios[["lower", "upper"]] for each in (small, large)))


@pytest.mark.parametrize("missing", ["mean", "iterative"])
def test_noise_with_blanks_stays_noise(rng, missing):
    values = []
    for _ in range(6):
        noise = np.where(rng.random((120, 8)) < 0.25, np.nan, rng.normal(size=(120, 8)))
        result = analyze(noise, 2, missing=missing)
        values.append(result.bartlett.pvalue)
    assert min(values) > 1e-3
    assert np.median(values) > 0.1


@pytest.mark.parametrize("missing", ["mean", "iterative"])
def test_a_row_without_answers_has_no_score_and_no_say(rng, missing):
    answers = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 5)) + rng.normal(size=(40, 5))
    result = analyze(np.vstack([np.full(5, np.nan), answers]), 2, missing=missing)
    assert result.scores.iloc[0].isna().all()
    assert_allclose(result.summary["eigenvalue"], np.linalg.eigvalsh(np.corrcoef(answers.T))[::-1])
