"""Matrices, pairwise correlations, supplementary rows and workbooks. Expected values come from R and pandas."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import arraypca
from arraypca import Moments, analyze
from arraypca._analysis.output import tables
from arraypca._analysis.tables import table

TESTS = Path(__file__).parents[1]
R = json.loads((TESTS / "reference" / "surveys.json").read_text())
DATA = load_wine(as_frame=True)
WINE = DATA.data.assign(cultivar=DATA.target_names[DATA.target])
ACTIVE = WINE.iloc[:, :11]
HOLED = ACTIVE.mask(np.arange(ACTIVE.size).reshape(ACTIVE.shape) % 7 == 0)
FOUR = ACTIVE.iloc[:, [0, 1, 5, 6]].corr()
LOWER = np.tri(4, dtype=bool)


@pytest.fixture(params=[200, 1 << 19], ids=["many blocks", "one block"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", request.param)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def ragged(separator):
    lines = [[name, *map(str, values[: row + 1])] for row, (name, *values) in enumerate(FOUR.itertuples())]
    return "\n".join(map(separator.join, [[""] * (separator != " ") + list(FOUR), *lines]))


MATRICES = {
    "whole": FOUR.to_csv(),
    "no row names": FOUR.to_csv(index=False),
    "no header": FOUR.to_csv(header=False),
    "rows in another order": FOUR[::-1].rename_axis("variable").to_csv(),
    "lower": FOUR.where(LOWER).to_csv(),
    "upper": FOUR.where(LOWER.T).to_csv(sep=";", decimal=","),
    "no diagonal": FOUR.where(~LOWER.T).to_csv(),
    "dashes, numbered": FOUR.where(LOWER).set_axis([1, 2, 3, 4], axis=1).to_csv().replace(",1.0", ",—"),
    "short lines": ragged(","),
    "short lines with spaces": ragged(" "),
}


@pytest.mark.parametrize("form", MATRICES)
def test_a_published_matrix(tmp_path, form):
    (tmp_path / "r.csv").write_text(MATRICES[form], encoding="utf-8")
    result = analyze(tmp_path / "r.csv", n_observations=178)
    close(result.summary["eigenvalue"], np.linalg.eigvalsh(FOUR)[::-1])
    assert list(result.loadings.index) == list(FOUR)
    close(result.correlations, FOUR)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("given", ["matrix", "moments"])
def test_all_that_needs_no_rows_is_as_from_the_rows(given, standardize, tmp_path):
    options = {"standardize": standardize, "supplementary": "hue", "orient": "hue", "exclude": "magnesium"}
    data, count = (ACTIVE.cov(), 178) if given == "matrix" else (Moments.of(ACTIVE), None)
    analyze(data, 3, n_observations=count, **options).save(tmp_path / "m.npz")
    result, rows = arraypca.load(tmp_path / "m.npz"), analyze(ACTIVE, 3, **options)
    for name in ("summary", "loadings", "supplementary_loadings", "bartlett", "suggested_components"):
        assert_allclose(getattr(result, name), getattr(rows, name), atol=1e-9)
    close(result.kmo.per_variable, rows.kmo.per_variable)
    close(result.rotate("promax").structure, rows.rotate("promax").structure)
    close(result.descriptives["deviation"], rows.descriptives["deviation"])
    with pytest.raises(ValueError, match="matrix alone"):
        _ = result.scores
    if given == "moments":
        close(result.transform(ACTIVE), rows.scores)
    else:
        with pytest.warns(UserWarning, match="taken to be centred"):
            close(result.transform(ACTIVE - ACTIVE.mean()), rows.scores)


def changed(row, column, value):
    matrix = FOUR.copy()
    matrix.iloc[row, column] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (ACTIVE, {}, "must be a square matrix"),
        (changed(0, 1, 0.5), {}, "'alcohol' and 'malic_acid' differs"),
        (changed(1, 0, np.nan).where(LOWER), {}, "'alcohol' and 'malic_acid' is missing"),
        (changed(3, 2, -0.95).where(LOWER), {}, "No data has this covariance"),
        (FOUR.iloc[1:, :-1], {}, "on the diagonal"),
        (FOUR, {"log10": ["alcohol"]}, "--log10.* does not apply"),
        (FOUR, {"missing": "drop"}, "--missing.* does not apply"),
        (FOUR, {"n_observations": 4}, "cannot have this matrix"),
        (FOUR.where(~LOWER.T)[1:].reset_index(drop=True), {}, "Give every variable a row"),
        (FOUR, {"n_observations": 1}, "size of the sample"),
        (Moments.of(ACTIVE), {}, "--n-observations.* does not apply"),
    ],
)
def test_what_is_no_matrix_is_refused(matrix, options, message):
    with pytest.raises(ValueError, match=message):
        analyze(matrix, **{"n_observations": 178} | options)


def test_a_matrix_that_is_read_as_rows_is_pointed_out():
    with pytest.raises(ValueError, match="--n-observations"):
        analyze(ACTIVE.cov())
    with pytest.raises(ValueError, match="--n-observations"):
        analyze(FOUR.where(LOWER))
    with_means = FOUR.assign(mean=[13, 2.3, 2.2, 2])
    close(analyze(with_means, n_observations=178, exclude="mean").correlations, FOUR)


@pytest.mark.usefixtures("_blocks")
def test_pairwise_equals_r():
    close(analyze(HOLED + 1e4, missing="pairwise").summary["eigenvalue"], R["pairwise"]["scaled"])
    unscaled = analyze(HOLED, missing="pairwise", standardize=False, exclude="magnesium")
    close(unscaled.summary["eigenvalue"], R["pairwise"]["unscaled"])


@pytest.mark.usefixtures("_blocks")
def test_the_rest_of_a_pairwise_analysis(rng, tmp_path):
    weights = rng.integers(0, 4, 178)
    repeated = HOLED.loc[HOLED.index.repeat(weights)]
    result = analyze(
        HOLED.assign(cultivar=WINE["cultivar"]),
        2,
        missing="pairwise",
        weights=weights,
        supplementary="cultivar",
    )
    close(result.correlations, repeated.corr())
    close(result.scores, ((HOLED - repeated.mean()) / repeated.std()).fillna(0) @ result.eigenvectors)
    close(result.row_contributions.sum(), 1)
    scores = result.scores.loc[repeated.index]
    between = scores.groupby(WINE["cultivar"][repeated.index].to_numpy()).transform("mean")
    close(result.supplementary_eta2, [between.var() / scores.var()])
    fewest = (repeated.notna().T.astype(int) @ repeated.notna()).min().min()
    assert f"count the fewest, {fewest}." in result.notes[0]
    close(result.bartlett.statistic, -(fewest - 1 - 27 / 6) * np.log(np.linalg.det(repeated.corr())))
    with pytest.raises(ValueError, match="Resampling does not apply"):
        result.bootstrap(40)
    result.save(tmp_path / "m.npz")
    with pytest.warns(UserWarning, match="filled with the analysed table's means"):
        close(arraypca.load(tmp_path / "m.npz").transform(HOLED), result.scores)


def test_pairwise_correlations_that_cannot_be():
    up, none = [1.0, 2, 4], [np.nan] * 3
    frame = pd.DataFrame({"a": up + up + none, "b": up + none + up, "c": none + up + up[::-1]})
    for data, message in [
        (frame, "not positive semi-definite.*--missing iterative"),
        (frame[:6], "'b' and 'c' have no correlation: too few rows"),
        (frame.assign(c=none + up + [5.0] * 3), "'c' and 'b' have no correlation: the first is constant"),
    ]:
        with pytest.raises(ValueError, match=message):
            analyze(data, missing="pairwise")


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("by", ["index", "mask", "label", "row number"])
def test_supplementary_rows_equal_factominer(by, tmp_path):
    offsets, expected, data, options = np.arange(4, 178, 10), R["placed"], WINE, {}
    chosen = {"index": offsets, "mask": WINE.index.isin(offsets), "row number": offsets + 1}.get(by)
    if by == "label":
        data, options, chosen = (
            WINE.assign(name=WINE.index.map("w{}".format)),
            {"label": "name"},
            [f"w{n}" for n in offsets],
        )
    elif by == "row number":
        WINE.to_csv(data := tmp_path / "t.csv", index=False)
    result = analyze(data, 3, ddof=0, supplementary=WINE.columns[11:], supplementary_rows=chosen, **options)
    signs = np.sign((result.loadings.to_numpy() * expected["var.cor"]).sum(axis=0))
    close(result.summary["eigenvalue"], expected["eigenvalue"])
    close(result.supplementary_scores * signs, expected["ind.sup.coord"])
    close(result.supplementary_loadings * signs, expected["quanti.sup.cor"])
    close(result.category_scores * signs, expected["quali.sup.coord"])
    close(result.supplementary_eta2, expected["eta2"])
    close(result.descriptives["mean"], DATA.data.drop(offsets).mean())
    assert len(result.scores) == 160
    assert "160 of 178 used, 18 supplementary" in repr(result)


def test_supplementary_rows_need_no_weight_and_take_no_part_in_filling():
    frame = HOLED.assign(w=np.r_[np.nan, np.ones(177)])
    result = analyze(frame, 2, weights="w", missing="mean", supplementary_rows=0)
    scaled = (HOLED - HOLED[1:].mean()).fillna(0) / HOLED[1:].fillna(HOLED[1:].mean()).std()
    close(result.supplementary_scores, scaled[:1] @ result.eigenvectors)
    for chosen, message in (
        ([999], "no row '999'"),
        ([True], "1 values for 178"),
        (range(177), "not supplementary"),
    ):
        with pytest.raises(ValueError, match=message):
            analyze(ACTIVE, supplementary_rows=chosen)


def test_weighted_eta2_equals_factominer():
    result = analyze(
        ACTIVE.assign(cultivar=WINE["cultivar"]), 3, supplementary="cultivar", weights=np.arange(1, 179)
    )
    close(result.supplementary_eta2, R["weighted_eta2"])


def test_saved_analyses_of_surveys_and_matrices_open():
    """The files hold the pairwise analysis of HOLED without its row 0, beside the cultivar; and that of FOUR."""
    survey = arraypca.load(TESTS / "saved" / "survey-analysis-2.npz")
    close(survey.summary["eigenvalue"], np.linalg.eigvalsh(HOLED[1:].corr())[::-1])
    assert survey.supplementary_eta2.shape == (1, 2)
    assert "177 of 178 used, 1 supplementary" in repr(survey)
    close(arraypca.load(TESTS / "saved" / "matrix-analysis-2.npz").correlations, FOUR)


def test_a_workbook_keeps_names_as_text(tmp_path, monkeypatch):
    names = ["=1+1", "#N/A", "007", "a\x00b"]
    frame = (
        ACTIVE.iloc[:20, :4]
        .set_axis(names, axis=1)
        .rename(index={3: "=SUM(A1)"})
        .assign(kind=["x", "=y"] * 10)
    )
    result = analyze(frame, 2, supplementary="kind")
    result.to_excel(tmp_path / "t.xlsx", rotate="oblimin")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert {"summary", "correlations", "rows", "rotated_structure", "supplementary_eta2"} < set(
        book.sheetnames
    )
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"n", "s"}
    assert [cell.value for cell in book["loadings"]["A"]] == ["column", *names[:3], "a\\x00b"]
    assert book["scores"]["A5"].value == book["rows"]["A5"].value == "=SUM(A1)"
    scores = pd.read_excel(tmp_path / "t.xlsx", "scores", index_col=0)
    close(scores.var(), np.linalg.eigvalsh(frame[names].corr())[:1:-1])
    monkeypatch.setattr(tables, "EXCEL_ROWS", 20)
    with pytest.warns(UserWarning, match="per-row tables are left out"):
        result.to_excel(tmp_path / "t.xlsx")
    assert "scores" not in openpyxl.load_workbook(tmp_path / "t.xlsx")


@pytest.mark.parametrize("corner", ["", "Variable"])
def test_a_journals_layout(tmp_path, corner):
    lines = [f"{corner},1,2,3,4", "1. Age,―,,,", "2. Pay,.5,―,,", "3. Fun,.3,-.2,―,", "4. Joy,.1,.1,.1,―"]
    (tmp_path / "r.csv").write_text("\n".join(lines), encoding="utf-8")
    result = analyze(tmp_path / "r.csv", n_observations=99, exclude=["4. Joy"])
    close(result.correlations.loc["3. Fun"], [0.3, -0.2, 1])


def test_a_diagonal_that_is_not_1_and_rounding_are_pointed_out():
    with pytest.warns(UserWarning, match="read as a covariance matrix"):
        analyze(FOUR.where(LOWER).replace(1.0, 0.9), n_observations=178)
    rounded = np.array([[1, 0.6, 0.81], [0.6, 1, 0], [0.81, 0, 1]])
    with pytest.warns(UserWarning, match="truly 0"), pytest.warns(UserWarning, match="its rounding explains"):
        result = analyze(rounded, n_observations=178)
    assert_allclose(result.correlations, rounded, atol=0.01)


def test_rows_without_any_value_are_not_used_pairwise():
    result = analyze(HOLED.reindex(range(-5, 178)), missing="pairwise")
    assert list(result.scores.index) == list(range(178))


def test_categories_keep_their_names_and_their_order(tmp_path):
    ACTIVE[:40].assign(pain=["None", "Mild"] * 20, dose=[0.5, 2.5, 10, 20] * 10).to_csv(tmp_path / "t.csv")
    found = analyze(tmp_path / "t.csv", categorical=["pain", "dose"]).category_scores.index.get_level_values(
        1
    )
    assert list(found) == ["Mild", "None", 0.5, 2.5, 10, 20]


def test_deviations_on_the_diagonal_are_pointed_out():
    matrix = FOUR.round(2).mask(np.eye(4, dtype=bool), np.diag([1.21, 0.94, 1.35, 2.1])).where(LOWER)
    with pytest.warns(UserWarning, match="--diagonal deviations"):
        analyze(matrix, n_observations=100)


def test_a_column_of_means_does_not_make_a_table_square():
    published = pd.DataFrame({"M": [3.1, 2.2, 4], "1": [None, 0.5, 0.3], "2": [None, None, 0.4]}, list("xyz"))
    for matrix in (published, published.assign(**{"3": np.nan})):
        mended = analyze(matrix, n_observations=100, exclude="M")
        close(mended.correlations, [[1, 0.5, 0.3], [0.5, 1, 0.4], [0.3, 0.4, 1]])
    with_total = pd.DataFrame(mended.correlations.to_numpy(), columns=["1", "2", "total"])
    close(analyze(with_total, n_observations=100, exclude="total").summary["eigenvalue"], [1.5, 0.5])


def test_a_workbook_says_what_it_lacks(tmp_path):
    with pytest.warns(UserWarning, match="no rotation. Rotation needs two"):
        analyze(ACTIVE, 1).to_excel(tmp_path / "t.xlsx", rotate="varimax")
    with pytest.warns(UserWarning, match="no intervals. This needs the rows"):
        analyze(FOUR, n_observations=50).to_excel(tmp_path / "t.xlsx", bootstrap=50)


def test_a_rotation_turns_what_is_supplementary_too(tmp_path):
    result = analyze(WINE[:40], 3, supplementary="proline", supplementary_rows=[38, 39])
    result.to_excel(tmp_path / "t.xlsx", rotate="oblimin")
    sheets, rotation = pd.read_excel(tmp_path / "t.xlsx", None, index_col=0), result.rotate("oblimin")
    proline = WINE["proline"][:38]
    weights = np.linalg.lstsq(rotation.scores, (proline - proline.mean()) / proline.std())[0]
    close(sheets["rotated_supplementary_loadings"].loc["proline"], weights)
    close(sheets["rotated_supplementary_scores"], rotation.transform(WINE[38:40]))


def test_pairwise_limits_hold_for_complete_rows():
    with pytest.warns(UserWarning, match="hold for complete rows"):
        analyze(HOLED, 2, missing="pairwise").control_limits()
