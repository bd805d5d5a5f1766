"""Active categories, ranks and the repair of a pairwise matrix, against R. See reference/make_figures.R."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outcomes import assert_is_of
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_wine

from arraypca import analyze, load
from arraypca._analysis.tables import table
from arraypca._cli import main

R = json.loads((Path(__file__).parents[1] / "reference" / "mixed.json").read_text())
WINE = load_wine(as_frame=True).data.iloc[:, :11]
HOLED = WINE.mask(np.arange(WINE.size).reshape(WINE.shape) % 7 == 0)
MIXED = WINE.iloc[:, 1:6].assign(
    kind=[f"c{target}" for target in load_wine().target],
    strong=np.where(WINE["alcohol"] > 13, "yes", "no"),
    tone=pd.cut(WINE["hue"], [0, 0.8, 1.05, 2], labels=["t1", "t2", "t3"]),
)
NEW, OLD = MIXED[4::10], MIXED.drop(MIXED.index[4::10])
FACTORS = ["kind", "strong", "tone"]


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-8)


def reloaded(result, tmp_path):
    result.save(tmp_path / "model.npz")
    return load(tmp_path / "model.npz")


@pytest.mark.parametrize("cells", [200, 1 << 19])
@pytest.mark.parametrize("run", ["famd", "famd_weighted", "mca", "mca_weighted"])
def test_factominer(run, cells, monkeypatch, tmp_path):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", cells)
    weights = {"weights": np.arange(1, 161), "weight_kind": "counts"} if "weighted" in run else {}
    result = analyze(OLD, 3, columns=list(OLD) if "famd" in run else FACTORS, ddof=0, **weights)
    expected = R[run]
    signs = np.sign((result.scores[:10] * np.array(expected["ind.coord"])).sum())
    close(result.scores[:10] * signs, expected["ind.coord"])
    close(result.row_cos2[:10], expected["ind.cos2"])
    close(100 * result.row_contributions[:10], expected["ind.contrib"])
    for each in (result, reloaded(result, tmp_path)):
        close(each.summary["eigenvalue"], expected["eigenvalue"])
        close(100 * each.summary["ratio"], expected["percent"])
        close(each.eta2, expected["eta2"])
        close(each.category_coordinates * signs, expected["category.coord"])
        close(100 * each.category_contributions, expected["category.contrib"])
        close(each.category_v_tests * signs, expected["category.v.test"])
        close(each.transform(NEW.iloc[:, ::-1]) * signs, expected["new.coord"])
    if "famd" in run:
        close(result.loadings * signs, expected["quanti.coord"])
        close(100 * result.variable_contributions, expected["var.contrib"])


def test_categories_on_each_backend(target):
    if not target.has_float64:
        pytest.skip("an analysis needs float64")
    result = analyze(OLD, 3, columns=list(OLD), backend=target.backend)
    close(result.summary["eigenvalue"], R["famd"]["eigenvalue"])


def test_the_results_for_categories_are_what_their_names_say():
    result = analyze(MIXED, columns=["kind", "ash", "tone"], supplementary="strong", orient="ash")
    scores = result.scores
    for name in FACTORS:
        close(result.category_scores.loc[name], scores.groupby(MIXED[name], observed=True).mean())
    close(result.eta2.loc["kind"], scores.groupby(MIXED["kind"]).transform("mean").var() / scores.var())
    close(result.communalities, 1)
    close(result.variable_contributions.sum(), 1)
    assert (result.loadings.loc["ash"] >= 0).all()


def test_codes_in_a_file_are_the_categories_of_a_frame(tmp_path):
    coded = OLD.assign(kind=OLD["kind"].str[1].astype(int), strong=OLD["strong"] == "yes")
    coded.to_csv(tmp_path / "t.csv", index=False)
    options = {"columns": list(OLD), "categorical": ["kind", "strong"]}
    for data, other in ((coded, tmp_path / "t.csv"), (tmp_path / "t.csv", coded.astype({"kind": float}))):
        result = analyze(data, 3, **options)
        close(result.summary["eigenvalue"], R["famd"]["eigenvalue"])
        close(reloaded(result, tmp_path).transform(other), result.scores)


def test_only_the_rows_analysed_have_a_say_in_the_categories():
    odd = pd.concat([OLD, NEW[:2].assign(kind="rare", ash=[np.nan, 2.0])], ignore_index=True)
    result = analyze(odd, 3, columns=list(OLD), missing="drop", weights=[*[1] * 161, 0])
    close(result.summary["eigenvalue"], R["famd"]["eigenvalue"])


def test_a_blank_category_is_filled_with_the_shares():
    holed = OLD.assign(kind=OLD["kind"].mask(OLD.index % 9 == 0))
    ones = pd.get_dummies(holed[["kind", "tone"]], dtype=float)
    ones.loc[holed["kind"].isna(), ones.columns[:3]] = np.nan
    scaled = (ones.fillna(ones.mean()) - ones.mean()) / np.sqrt(2 * ones.mean())
    result = analyze(holed, columns=["kind", "tone"], missing="mean")
    close(result.summary["eigenvalue"], np.linalg.eigvalsh(scaled.cov(ddof=0))[:1:-1])


def test_more_categories_than_a_covariance_is_kept_for(rng):
    frame = pd.DataFrame(rng.integers(0, 6, (40, 180)).astype(str)).add_prefix("snp").add("x")
    ones = pd.get_dummies(frame, dtype=float)
    expected = np.linalg.svd((ones - ones.mean()) / np.sqrt(180 * 40 * ones.mean()), compute_uv=False) ** 2
    close(analyze(frame, 2, columns=list(frame)).summary["eigenvalue"], expected[:2])


def test_what_categories_refuse():
    result = analyze(OLD, 3, columns=list(OLD))
    named = OLD.assign(name=[f"wine {row}" for row in OLD.index])
    for attempt, message in [
        (
            lambda: result.transform(NEW.assign(kind="c7")),
            "row 4, column 'kind': the category 'c7' is not among",
        ),
        (lambda: analyze(named, columns=["ash", "name"]), "'name' has 160 categories in 160 rows.*--label"),
        (lambda: analyze(OLD, 11, columns=list(OLD)), "dimensions in these columns: 10"),
        (lambda: analyze(OLD, columns=FACTORS, missing="pairwise"), "does not apply to categories"),
        (lambda: analyze(OLD, "parallel", columns=FACTORS), "which categories are not"),
        (lambda: result.kmo, "categories are among the active"),
        (result.rotate, "has none"),
        (result.bootstrap, "lose a rare category"),
        (result.control_limits, "categories and ranks"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
    assert result.suggested_components["kaiser"] == sum(value > 1 for value in R["famd"]["eigenvalue"])
    with pytest.warns(UserWarning, match="missing values"):
        assert len(result.transform(NEW.assign(kind="c7"), na_values="c7", missing="mean")) == len(NEW)


def test_spearman():
    loadings = analyze(WINE, 3, ranks=True).loadings
    close(loadings * np.sign((loadings * np.array(R["spearman"])).sum()), R["spearman"])
    close(analyze(HOLED, ranks=True, missing="pairwise").summary["eigenvalue"], R["spearman_pairwise"])
    assert_is_of(analyze(HOLED.iloc[:, :3], ranks=True, missing="drop"), HOLED.iloc[:, :3].dropna().rank())


def test_supplementary_numbers_are_ranked_too():
    result = analyze(WINE.assign(copy=WINE["ash"] ** 3), 3, ranks=True, supplementary="copy")
    close(result.supplementary_loadings.loc["copy"], result.loadings.loc["ash"])


def test_a_weight_ranks_as_so_many_rows(rng):
    weights = rng.integers(0, 4, len(WINE))
    expected = WINE.loc[WINE.index.repeat(weights)].corr("spearman")
    for scale in (1, 0.37):
        close(analyze(WINE, ranks=True, weights=scale * weights).correlations, expected)


def test_new_rows_are_ranked_without_the_sorted_columns(rng, tmp_path):
    frame = pd.DataFrame(rng.lognormal(size=(400, 3))).assign(rating=rng.integers(1, 6, 400))
    result = analyze(frame, ranks=True)
    model = reloaded(result, tmp_path)
    assert_frame_equal(model.transform(frame), result.transform(frame))
    assert_allclose(model.transform(frame), result.scores, atol=0.05)
    close(model.transform(frame.max().to_frame().T * 9), model.transform(frame.max().to_frame().T))
    with np.load(tmp_path / "model.npz") as saved:
        held = np.concatenate([saved[name].ravel() for name in saved if name != "header"])
    assert np.isin(frame.iloc[:, :3], held).sum() == 6  # The least and the greatest, as in the descriptives.
    ratings = pd.DataFrame(rng.binomial(4, 0.3, (40, 4)))
    result = analyze(ratings, ranks=True)
    close(pickle.loads(pickle.dumps(result)).transform(ratings), result.scores)


def test_each_resample_is_ranked_anew(rng):
    pair = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 80))
    drawn = [pair.loc[pair.index.repeat(rng.poisson(1, 80))].corr("spearman").iloc[0, 1] for _ in range(300)]
    found = analyze(pair, 1, ranks=True).bootstrap(300).loadings.iloc[0]
    assert_allclose(
        found[["lower", "upper"]].astype(float),
        np.sqrt((1 + np.quantile(drawn, [0.025, 0.975])) / 2),
        atol=0.005,
    )


def test_a_pairwise_matrix_is_smoothed_as_psych_does(tmp_path):
    with pytest.warns(UserWarning, match="smoothed"):
        result = analyze(HOLED[::15], 3, missing="pairwise")
    close(result.correlations, R["smoothed"])
    close(result.summary["eigenvalue"], np.linalg.eigvalsh(R["smoothed"])[::-1])
    change = np.abs(HOLED[::15].corr() - np.array(R["smoothed"])).max(axis=None)
    note = reloaded(result, tmp_path).notes[0]
    with pytest.raises(ValueError, match="does not apply to a smoothed matrix"):
        _ = result.bartlett
    assert f"down to {R['smallest']:.3g}" in note
    assert f"more than {change:.3g}" in note


@pytest.mark.parametrize(("source", "tolerance"), [("oblimin", 1e-7), ("psych_oblimin", 1e-4)])
def test_oblimin_without_normalization(source, tolerance):
    # psych stops its rotation at a gradient of 1e-5.
    ours, theirs = (
        analyze(WINE, 3).rotate("oblimin", normalize=False).loadings.to_numpy(),
        np.array(R[source]),
    )
    products = ours.T @ theirs
    order = np.abs(products).argmax(axis=1)
    assert_allclose(ours, theirs[:, order] * np.sign(products[range(3), order]), rtol=0, atol=tolerance)


def test_an_active_category_of_one_row_is_written_only_on_request(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = MIXED[["ash", "magnesium"]].assign(kind=["director", *MIXED["kind"][1:]])
    result = analyze(rows, 2, columns=list(rows))
    for write in (lambda: result.save("model.npz"), lambda: pickle.dumps(result)):
        with pytest.raises(ValueError, match="only row of a category: 'director' in 'kind'"):
            write()
    rows.to_csv("t.csv", index=False)
    command = ["analyze", "t.csv", "--columns", *rows, "--save", "model.npz", "--workbook", "t.xlsx"]
    assert main(command) == 1
    assert "--labels all" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert main([*command, "--labels", "all"]) == 0
    result.save("model.npz", labels="all")
    close(pickle.loads(pickle.dumps(load("model.npz"))).transform(rows), result.scores)
