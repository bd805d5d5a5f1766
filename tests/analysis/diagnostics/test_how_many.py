import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulations import counts, sample, with_blocks
from wine_reference import R, wine

import arraypca
from arraypca import analyze
from arraypca._analysis.diagnostics.retention import scree_of


def noise_of(analysis):
    return scree_of(analysis._fitted).noise


def exactly(eigenvalues, rows, rng):
    """Rows whose sample covariance has just these eigenvalues."""
    noise = rng.standard_normal((rows, len(eigenvalues)))
    return np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(np.multiply(eigenvalues, rows - 1))


def test_noise_keeps_one_component_where_kaiser_keeps_half(rng):
    found = counts(np.eye(60), 300, 10, rng)
    assert np.sum(found[:, 0] == 1) >= 9
    assert 25 <= found[:, 1].mean() <= 29


@pytest.mark.parametrize("block", [6, 20])
def test_three_planted_factors_give_three(block, rng):
    for _ in range(3):
        data = sample(with_blocks([block] * 3, [0.5] * 3), 300, rng)
        assert list(analyze(data, "parallel").loadings) == ["PC1", "PC2", "PC3"]


@pytest.mark.parametrize("shape", [(12, 5), (6, 15)])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_wishart_noise_is_that_of_real_noise_tables(shape, standardize, rng):
    data = rng.standard_normal(shape) * np.linspace(1, 3, shape[1])
    tables = rng.standard_normal((4000, *shape))
    tables = (tables - tables.mean(axis=1, keepdims=True)) / tables.std(axis=1, keepdims=True)
    squares = np.linalg.svd(tables * (1 if standardize else data.std(axis=0)), compute_uv=False)[:, :5] ** 2
    expected = np.quantile(squares / squares.sum(axis=1, keepdims=True), 0.95, axis=0)
    assert_allclose(noise_of(analyze(data, standardize=standardize)), expected, rtol=0.05)


def test_parallel_analysis_stops_at_the_first_failure(rng):
    # The flat tail lies above the noise's own small eigenvalues, but the second component does not.
    data = exactly([1.0] * 10, 100, rng) @ np.linalg.cholesky(with_blocks([10], [0.35])).T
    result = analyze(data, "parallel")
    assert result.summary["ratio"].iloc[-1] > noise_of(result)[-1]
    assert result.loadings.shape[1] == 1


def test_the_cost_does_not_grow_with_the_rows():
    result = analyze(wine(), "parallel", weights=np.full(178, 1e12), weight_kind="counts")
    assert_allclose(noise_of(result), 1 / 11, rtol=1e-5)
    assert result.loadings.shape[1] == 3


def test_rules_on_wine():
    # R's eigenvalues: 3.73, 2.16, 1.38, 0.85, 0.81; the first five hold 81.3%.
    assert analyze(wine()).suggested_components.to_dict() == {"parallel": 3, "kaiser": 3, "80%": 5}
    assert_allclose(analyze(wine(), "kaiser").scores, analyze(wine(), 3).scores)


def test_kaiser_compares_with_the_mean_eigenvalue_and_keeps_at_least_one(rng):
    assert analyze(exactly([90, 50, 15, 5], 50, rng), "kaiser", standardize=False).loadings.shape[1] == 2
    assert analyze(exactly([1] * 6, 50, rng), "kaiser").loadings.shape[1] == 1


def test_constant_columns_and_repeated_rows_change_nothing():
    plain = analyze(wine().loc[np.arange(178).repeat(2)])
    with pytest.warns(UserWarning, match="constant"):
        other = analyze(wine().assign(same=7.0), weights=np.full(178, 2))
    assert_allclose(noise_of(other), noise_of(plain))
    assert_allclose(other.kmo.per_variable, [*plain.kmo.per_variable, np.nan])
    assert other.bartlett == pytest.approx(plain.bartlett)
    assert other.suggested_components.equals(plain.suggested_components)


def test_rules_beyond_a_thousand_columns(rng):
    data = rng.standard_normal((30, 2)) @ rng.standard_normal((2, 1200)) + rng.standard_normal((30, 1200))
    assert analyze(data, "parallel").loadings.shape[1] == 2
    assert analyze(data, 1).suggested_components["parallel"] == 2
    with pytest.raises(ValueError, match="1,000 columns"):
        _ = analyze(data, 1).kmo


def test_an_unknown_rule_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"parallel.*kaiser.*'horn'"):
        analyze(wine(), "horn")


def test_equal_shares_count_as_the_rows():
    assert len(analyze(wine(), "parallel", weights=np.full(178, 1 / 178)).loadings.columns) == 3


@pytest.mark.parametrize(
    ("eigenvalues", "kept", "named"),
    [
        # With 200 rows, the rule is λ₁ − λ₂ < (λ₁ + λ₂) / 10, or λ₁ / λ₂ < 1.222.
        ([9, 1.22, 1, 0.5], 2, "PC2 and PC3."),
        ([9, 1.23, 1, 0.5], None, None),
        ([9, 1.22, 1, 0.5], 1, None),
        ([9, 8, 3, 1.2, 1.1, 1], None, "PC1 and PC2; PC4 to PC6."),
        ([9, 1, 0, 0], None, None),
    ],
)
def test_close_eigenvalues_get_a_note(eigenvalues, kept, named, rng):
    result = analyze(exactly(eigenvalues, 200, rng), kept, standardize=False)
    if named is None:
        assert result.notes == []
    else:
        assert named in result.notes[0]
        assert named in repr(result)


def test_kmo_and_bartlett_equal_psych(tmp_path):
    analyze(wine(), 2, standardize=False, ddof=0).save(tmp_path / "wine.npz")
    for result in (analyze(wine()), arraypca.load(tmp_path / "wine.npz")):
        assert result.kmo.overall == pytest.approx(R["kmo"]["overall"], abs=1e-12)
        assert_allclose(result.kmo.per_variable, R["kmo"]["per_variable"], atol=1e-12)
        assert list(result.kmo.per_variable.index) == list(wine())
        assert result.bartlett.statistic == pytest.approx(R["bartlett"]["chisq"], rel=1e-12)
        assert result.bartlett.df == R["bartlett"]["df"]
        assert result.bartlett.pvalue == pytest.approx(R["bartlett"]["p_value"], rel=1e-9, abs=0)


def test_uncorrelated_columns():
    result = analyze(np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]] * 3))
    assert result.kmo.overall == 0.5
    assert result.bartlett == pytest.approx((0, 1, 1))


@pytest.mark.parametrize("name", ["kmo", "bartlett"])
@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (wine().assign(total=lambda table: table.sum(axis=1)), "singular"),
        (wine().head(11), "at least 12 rows"),
        (wine()[["ash"]], "two columns"),
    ],
)
def test_adequacy_says_why_it_does_not_apply(name, table, reason):
    with pytest.raises(ValueError, match=reason):
        getattr(analyze(table, as_is=True), name)


def test_a_component_kept_only_as_the_minimum_is_called_noise(rng):
    assert "No component stands above noise" in analyze(exactly([1.0] * 8, 100, rng), "parallel").notes[-1]
    assert analyze(wine(), "parallel").notes == []
    assert analyze(wine()[["ash"]], "parallel").notes == []
