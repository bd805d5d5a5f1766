import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from simulations import false_alarms, sample, with_factors, with_spectrum
from wine_reference import wine

import arraypca
from arraypca import analyze


@pytest.mark.parametrize(("columns", "kept"), [(10, 3), (60, 3), (20, 6)])
@pytest.mark.parametrize("standardize", [True, False])
def test_each_limit_flags_about_one_percent_of_new_rows(columns, kept, standardize, rng):
    shares = false_alarms(with_factors(columns, 3, rng), kept, 200, 30, rng, standardize=standardize)
    assert_allclose(shares, 0.01, atol=0.004)


def test_with_many_rows_the_limits_are_those_of_chi_squares(rng):
    data = sample(with_spectrum([9, 4] + [0.25] * 6, rng), 100_000, rng)
    limits = analyze(data, 2, standardize=False).control_limits(0.95)
    assert_allclose(limits, [stats.chi2.ppf(0.95, 2), 0.25 * stats.chi2.ppf(0.95, 6)], rtol=0.01)


def test_with_every_component_kept_t2_has_hotellings_limit_and_q_none():
    with pytest.warns(UserWarning, match="no residual"):
        limits = analyze(wine()).control_limits()
    assert limits.t2 == pytest.approx(11 * 177 * 179 / (178 * 167) * stats.f.ppf(0.99, 11, 167))
    assert np.isnan(limits.q)


def test_t2_keeps_its_limit_when_the_columns_differ_in_scale_by_many_orders(rng):
    data = rng.standard_normal((100, 3)) * [1e7, 1, 1e-7]
    with pytest.warns(UserWarning, match="no residual"):
        limits = analyze(data, standardize=False).control_limits()
    assert limits.t2 == pytest.approx(3 * 99 * 101 / (100 * 97) * stats.f.ppf(0.99, 3, 97))


def test_influence_follows_the_definitions():
    table = wine().rename(index="wine {}".format)
    left, singular, _ = np.linalg.svd(stats.zscore(table.to_numpy(), ddof=1), full_matrices=False)
    found = analyze(table, 3).influence()
    assert found.index.equals(table.index)
    assert_allclose(found["t2"], 177 * (left[:, :3] ** 2).sum(axis=1))
    assert_allclose(found["q"], ((left * singular)[:, 3:] ** 2).sum(axis=1))


@pytest.mark.parametrize("standardize", [True, False])
def test_the_same_rows_are_flagged_whatever_the_ddof(standardize):
    zero, one = (analyze(wine(), 3, ddof=ddof, standardize=standardize) for ddof in (0, 1))
    assert_allclose(zero.influence() / zero.control_limits(), one.influence() / one.control_limits())


def test_a_saved_analysis_monitors_new_rows(tmp_path):
    result = analyze(wine(), 3, log10="magnesium")
    result.save(tmp_path / "wine.npz")
    loaded = arraypca.load(tmp_path / "wine.npz")
    assert loaded.control_limits().equals(result.control_limits())
    assert_allclose(loaded.influence(wine().iloc[:5, ::-1]), result.influence().head(5))
    with pytest.raises(ValueError, match="holds no rows"):
        loaded.influence()


def test_limits_beyond_a_thousand_columns(rng):
    weights = rng.standard_normal((2, 1100))
    old, new = (rng.standard_normal((n, 2)) @ weights + rng.standard_normal((n, 1100)) for n in (200, 4000))
    result = analyze(old, 2)
    assert_allclose((result.influence(new) > result.control_limits(0.9)).mean(), 0.1, atol=0.04)


def test_refusals():
    with pytest.raises(ValueError, match="between 0 and 1"):
        analyze(wine(), 2).control_limits(99)
    with pytest.raises(ValueError, match="too few rows"):
        analyze(wine().head(6), 3).control_limits()


@pytest.mark.parametrize(("columns", "kept"), [(60, 30), (60, 55), (300, 30)])
def test_limits_that_miss_for_too_many_components_say_so(columns, kept, rng):
    with pytest.warns(arraypca.AccuracyWarning, match="so many components") as caught:
        shares = false_alarms(with_factors(columns, 3, rng), kept, 200, 4, rng)
    assert len(caught) == 4
    assert shares[1] > 0.02


@pytest.mark.parametrize("missing", ["iterative", "mean"])
def test_limits_that_filling_tightens_say_so(missing, rng):
    covariance = with_factors(12, 3, rng)
    with pytest.warns(arraypca.AccuracyWarning, match="too tight for complete rows"):
        assert false_alarms(covariance, 3, 200, 4, rng, 0.2, missing=missing).max() > 0.02
    assert false_alarms(covariance, 3, 200, 4, rng, 0.01, missing=missing).max() < 0.02
    assert false_alarms(covariance, 3, 1000, 4, rng, 0.1, missing="drop").max() < 0.02
