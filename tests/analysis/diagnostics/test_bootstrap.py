import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from simulations import coverage, sample, with_blocks, with_spectrum
from wine_reference import wine

import arraypca
from arraypca import analyze


def test_intervals_of_separated_components_cover(rng):
    ratios, loadings, flagged = coverage(with_blocks([5, 3, 2], [0.8, 0.75, 0.7]), 3, True, 200, 59, rng)
    assert 0.90 <= ratios.mean() <= 0.98
    assert ((loadings >= 0.90) & (loadings <= 0.98)).all()
    assert flagged.max() < 0.1


def test_tied_components_are_flagged_and_cover_far_less(rng):
    _, loadings, flagged = coverage(with_spectrum([6, 3, 3] + [0.5] * 7, rng), 3, False, 60, 79, rng)
    assert flagged[0] == 0
    assert flagged[1:].min() >= 0.9
    assert loadings[1:].max() < 0.8


def test_the_last_kept_component_is_compared_with_the_first_dropped(rng):
    data = sample(with_spectrum([6, 3, 3] + [0.5] * 7, rng), 500, rng)
    assert analyze(data, 2, standardize=False).bootstrap(100).ratios["reliable"].tolist() == [True, False]


def test_two_columns_match_the_textbook_interval_of_a_correlation(rng):
    # Their first ratio is (1 + r) / 2, and Fisher's z has the standard error 1 / √(n − 3).
    data = sample([[1, 0.6], [0.6, 1]], 2000, rng)
    bounds = np.tanh(np.arctanh(np.corrcoef(data.T)[0, 1]) + np.array([-1.96, 1.96]) / np.sqrt(1997))
    intervals = analyze(data).bootstrap(600)
    assert_allclose(
        intervals.ratios.loc["PC1", ["lower", "upper"]].astype(float), (1 + bounds) / 2, atol=0.003
    )
    # The second component's entries tie in size, so only alignment keeps its sign from flipping.
    second = intervals.loadings.loc["PC2"]
    assert_allclose(second["upper"] - second["lower"], np.ptp(np.sqrt((1 - bounds) / 2)), rtol=0.15)


def test_tables_are_labelled_seeded_and_follow_orient():
    result = analyze(wine(), 2, orient="malic_acid")
    intervals = result.bootstrap(50, 3)
    assert_allclose(intervals.ratios["estimate"], result.summary["ratio"].head(2))
    assert_allclose(intervals.loadings.loc["PC1", "estimate"], result.loadings["PC1"])
    assert intervals.loadings.eval("lower < estimate < upper").all()
    assert intervals.loadings.loc[("PC1", "flavanoids"), "upper"] < -0.8
    assert_frame_equal(result.bootstrap(50, 3).loadings, intervals.loadings)
    assert not result.bootstrap(50, 4).loadings.equals(intervals.loadings)


def test_weights_count_as_rows():
    def widths(result):
        return result.bootstrap(200).loadings.eval("upper - lower").mean()

    assert widths(analyze(wine(), 1, weights=np.full(178, 16))) == pytest.approx(
        widths(analyze(wine(), 1)) / 4, rel=0.2
    )


def test_a_rare_value_that_resamples_miss_raises_no_warning():
    intervals = analyze(wine().assign(rare=np.arange(178) == 5).astype(float), 2).bootstrap(50)
    assert np.isfinite(intervals.loadings[["lower", "upper"]]).all(axis=None)


def test_every_backend_gives_the_same_intervals(target):
    if not target.has_float64:
        pytest.skip("tables are analysed in float64")
    expected = analyze(wine(), 2).bootstrap(40).loadings
    assert_frame_equal(analyze(wine(), 2, backend=target.backend).bootstrap(40).loadings, expected)


def test_refusals(tmp_path, rng):
    with pytest.raises(ValueError, match="at least 40 resamples"):
        analyze(wine()).bootstrap(10)
    for seed in (-1, "a", 0.5):
        with pytest.raises(ValueError, match="seed must be a whole number"):
            analyze(wine()).bootstrap(40, seed)
    with pytest.raises(ValueError, match="at least 10 rows"):
        analyze(wine().head(6), 1).bootstrap()
    with pytest.raises(ValueError, match="too few rows"):
        analyze(rng.standard_normal((20, 50))).bootstrap()
    with pytest.raises(ValueError, match="too many to hold"):
        analyze(wine()).bootstrap(10**7)
    analyze(wine()).save(tmp_path / "wine.npz")
    with pytest.raises(ValueError, match="holds no rows"):
        arraypca.load(tmp_path / "wine.npz").bootstrap()
