import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from wine_reference import R, matched, matching, wine

import arraypca
from arraypca import analyze
from arraypca._analysis.statistics import rotation


@pytest.mark.parametrize(("kept", "key"), [(3, "varimax_converged"), (6, "varimax_6")])
def test_varimax_equals_r(kept, key):
    loadings = analyze(wine(), kept).rotate("varimax").loadings
    assert_allclose(loadings, matched(R[key], loadings), atol=1e-6, rtol=0)


def test_varimax_scores_equal_psych():
    rotated = analyze(wine(), 3).rotate()
    expected = R["psych_scores"] @ matching(R["psych_loadings"], rotated.loadings)
    assert_allclose(rotated.scores.head(10), expected, atol=3e-3)


def test_promax_equals_r():
    rotated = analyze(wine(), 3).rotate("promax")
    order = matching(R["promax"], rotated.loadings)
    assert_allclose(rotated.loadings, R["promax"] @ order, atol=3e-3, rtol=0)
    assert_allclose(rotated.correlations, order.T @ R["promax_correlations"] @ order, atol=3e-3, rtol=0)
    assert_allclose(rotated.summary["variance"], R["psych_promax_variances"], atol=3e-3, rtol=0)


def test_without_standardizing_loadings_are_still_correlations():
    table = wine().drop(columns="magnesium")
    rotated = analyze(table, 3, standardize=False).rotate()
    in_units = np.array(R["varimax_unscaled_without_magnesium"])
    assert_allclose(
        rotated.loadings, matched(in_units / table.std().to_numpy()[:, None], rotated.loadings), atol=1e-6
    )
    assert_allclose(rotated.summary["variance"], np.sort((in_units**2).sum(axis=0))[::-1], rtol=1e-6)


@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin"])
@pytest.mark.parametrize("kept", [2, 5, 11])
def test_a_rotation_describes_the_same_fit(method, kept):
    result = analyze(wine(), kept)
    rotated = result.rotate(method)
    assert list(rotated.loadings) == list(rotated.scores) == [f"RC{number + 1}" for number in range(kept)]
    assert_allclose(rotated.scores @ rotated.loadings.T, result.scores @ result.eigenvectors.T, atol=1e-10)
    assert_allclose(rotated.scores.cov(), rotated.correlations, atol=1e-10)
    assert rotated.summary["variance"].is_monotonic_decreasing
    assert rotated.summary["cumulative"].iloc[-1] == pytest.approx(
        result.summary["cumulative"].iloc[kept - 1]
    )
    assert (rotated.loadings.max() == rotated.loadings.abs().max()).all()


def test_varimax_leaves_a_start_where_the_criterion_is_least():
    # Two standardized columns always start there, and R's varimax stays.
    table = wine()[["alcohol", "ash"]]
    half_angle = np.arcsin(table.corr().iloc[0, 1]) / 2
    loadings = np.sort(analyze(table).rotate().loadings)
    assert_allclose(loadings, [[np.sin(half_angle), np.cos(half_angle)]] * 2)


@pytest.mark.parametrize("k", range(2, 9))
def test_varimax_finds_a_hidden_simple_structure(k, rng):
    simple = np.tile(np.eye(k), (3, 1)) * rng.uniform(0.4, 0.9, (3 * k, 1))
    mixed = simple @ np.linalg.qr(rng.standard_normal((k, k)))[0]
    turn, converged = rotation.varimax(mixed)
    assert converged
    assert_allclose(mixed @ turn, matched(simple, mixed @ turn), atol=1e-9)


@pytest.mark.parametrize("role", [{}, {"supplementary": "hue"}, {"columns": list(wine())[:10]}])
def test_orient_sets_the_signs(role):
    rotated = analyze(wine(), 4, orient="hue", **role).rotate("promax")
    assert (rotated.scores.corrwith(wine()["hue"]) > 0).all()


def test_constant_columns_and_null_components_take_no_part():
    with pytest.warns(UserWarning, match="constant"):
        rotated = analyze(wine().assign(same=1.0)).rotate()
    assert_allclose(
        rotated.loadings, [*analyze(wine()).rotate().loadings.to_numpy(), np.zeros(11)], atol=1e-9
    )
    assert_allclose(rotated.scores.std(), 1)


def test_the_result_is_frozen_and_a_loaded_one_has_no_scores(tmp_path):
    analyze(wine(), 3).save(tmp_path / "wine.npz")
    rotated = arraypca.load(tmp_path / "wine.npz").rotate()
    assert "RC3" in repr(rotated)
    with pytest.raises(AttributeError):
        rotated.loadings = None
    with pytest.raises(ValueError, match="holds no rows"):
        _ = rotated.scores


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="needs two components"):
        analyze(wine(), 1).rotate()
    with pytest.raises(ValueError, match="'promax', 'oblimin', not 'quartimax'"):
        analyze(wine(), 2).rotate("quartimax")
    monkeypatch.setattr(rotation, "MOST_SWEEPS", 2)
    with pytest.raises(ValueError, match="did not converge"):
        analyze(wine(), 5).rotate()


@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin"])
def test_a_column_uncorrelated_with_all_others_does_not_steer_the_rotation(method, rng):
    # As a factor of a balanced design is. Its loadings are rounding error.
    table, noise = wine(), rng.standard_normal(178)
    basis = np.linalg.qr(np.column_stack([np.ones(178), table]))[0]
    rotated = analyze(table.assign(apart=noise - basis @ (basis.T @ noise)), 3).rotate(method)
    expected = analyze(table, 3).rotate(method).loadings.to_numpy()
    assert_allclose(rotated.loadings, [*expected, np.zeros(3)], atol=1e-9)


def test_a_loaded_analysis_follows_orient(tmp_path):
    result = analyze(wine(), 4, orient="hue", supplementary="hue")
    result.save(tmp_path / "known.npz")
    assert_allclose(arraypca.load(tmp_path / "known.npz").rotate().loadings, result.rotate().loadings)
    analyze(wine(), 4, orient="hue", columns=list(wine())[:10]).save(tmp_path / "aside.npz")
    assert (
        arraypca.load(tmp_path / "aside.npz").rotate().transform(wine()).corrwith(wine()["hue"]) > 0
    ).all()


@pytest.mark.parametrize("kept", [2, 3, 5])
def test_oblimin_equals_gparotation(kept):
    expected = json.loads((Path(__file__).parents[2] / "reference" / "surveys.json").read_text())["oblimin"][
        str(kept)
    ]
    rotated = analyze(wine(), kept).rotate("oblimin")
    order = matching(expected["pattern"], rotated.loadings)
    assert_allclose(rotated.loadings, expected["pattern"] @ order, atol=1e-5, rtol=0)
    assert_allclose(rotated.structure, expected["structure"] @ order, atol=1e-5, rtol=0)
    assert_allclose(rotated.correlations, order.T @ expected["correlations"] @ order, atol=1e-5, rtol=0)
    assert_allclose(rotated.structure, rotated.scores.apply(wine().corrwith), atol=1e-10)


def test_new_rows_are_rotated_after_loading(tmp_path):
    result = analyze(wine(), 3, log10="magnesium")
    result.save(tmp_path / "wine.npz")
    scores = arraypca.load(tmp_path / "wine.npz").rotate("oblimin").transform(wine().iloc[5:9, ::-1])
    assert_allclose(scores, result.rotate("oblimin").scores[5:9], atol=1e-6)


def test_a_large_varimax_ends_where_the_sweeps_alone_would(rng, monkeypatch):
    loadings = np.linalg.qr(rng.normal(size=(200, 8)) ** 3 @ rng.normal(size=(8, 8)))[0]
    swept = loadings @ rotation.varimax(loadings)[0]
    monkeypatch.setattr(rotation, "_SWEEPS_COST", 0)
    turn, converged = rotation.varimax(loadings)
    assert converged
    assert_allclose(turn.T @ turn, np.eye(8), atol=1e-12)
    assert_allclose(loadings @ turn, matched(swept, loadings @ turn), atol=1e-6)


def test_rotating_all_of_a_wide_table_asks_for_a_count(rng):
    with pytest.raises(ValueError, match=r"All 99 components.*-k"):
        analyze(rng.normal(size=(100, 2000))).rotate()
