"""The options that say what a table means, and the descriptives. Expected values come from pandas."""

from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import polars as pl
from numpy.testing import assert_allclose
from oracle import correlated

import arraypca
from arraypca import analyze
from arraypca._analysis.tables import table
from arraypca._analysis.tables.text import delimited

CLEAN = pd.DataFrame(np.abs(correlated(40, 4)).round(2), columns=list("abcd"))
SAVED = Path(__file__).parents[2] / "saved"


def check(result, expected):
    assert list(result.loadings.index) == list(expected.columns)
    assert_allclose(result.summary["eigenvalue"], np.linalg.eigvalsh(expected.corr())[::-1], atol=1e-12)


def reloaded(result, folder):
    result.save(folder / "model.npz")
    return arraypca.load(folder / "model.npz")


@pytest.mark.parametrize("form", ["frame", "polars", "csv", "fast csv", "semicolons", "xlsx", "parquet"])
def test_codes_in_every_kind_of_table(form, tmp_path, monkeypatch):
    written, path = CLEAN.astype(str), tmp_path / "t"
    written.loc[[0, 3], "a"] = ["?", " -99.990"]
    written.loc[:25, "b"] = ["refused", "not asked"] * 13
    expected = CLEAN.mask(written != CLEAN.astype(str))
    data = {"frame": written, "polars": pl.from_pandas(written)}.get(form, path)
    if form == "xlsx":
        written.to_excel(data := tmp_path / "t.xlsx", index=False)
    elif form == "parquet":
        written.to_parquet(path)
    else:
        text = written.to_csv(index=False)
        path.write_text(text.translate(str.maketrans(",.", ";,")) if form == "semicolons" else text)
        monkeypatch.setattr(delimited, "ARROW_FROM", 0 if form == "fast csv" else 1 << 30)
    result = analyze(data, na_values=["?", "refused", "not asked", -99.99], missing="mean")
    check(result, expected.fillna(expected.mean()))
    with pytest.warns(UserWarning, match="26 of 40 rows"):
        assert_allclose(reloaded(result, tmp_path).transform(data), result.scores)


def test_codes_blank_categories_but_not_labels_or_round_numbers():
    frame = CLEAN.assign(name=np.arange(40) + 60, group=[1, 2, 10, 99] * 10, e=[1e8, 4e7, 2e8, 3e7] * 10)
    result = analyze(frame, label="name", categorical="group", na_values=[99, 99_999_999])
    check(result, frame[[*"abcde"]])
    assert result.scores.index[-1] == 99
    means = result.scores.groupby(frame["group"].to_numpy()).mean().drop(99)
    assert list(result.category_scores.loc["group"].index) == [1, 2, 10]
    assert_allclose(result.category_scores, means, atol=1e-12)


def test_categories_in_a_file_are_one_however_written(tmp_path):
    CLEAN.assign(group=["1", "1.0", "1,000", "007", "n/a"] * 8).to_csv(tmp_path / "t.csv", index=False)
    assert set(analyze(tmp_path / "t.csv", categorical="group").category_scores.loc["group"].index) == {
        1,
        "1,000",
        "007",
    }


def test_exclude_and_log1p(tmp_path):
    frame = CLEAN.assign(d=np.r_[0, CLEAN["d"][1:]])
    check(analyze(frame, columns=list("abc"), exclude="b"), frame[["a", "c"]])
    check(analyze(frame, log1p="d", log10="a"), frame.assign(d=np.log1p(frame["d"]), a=np.log10(frame["a"])))
    result = analyze(frame, exclude=["b"], log1p=True)
    check(result, np.log1p(frame.drop(columns="b")))
    assert "log1p(d)" in repr(result)
    assert_allclose(reloaded(result, tmp_path).transform(frame.drop(columns="b")), result.scores)


def genes():
    return CLEAN[:6].T.rename_axis("gene").add_prefix("s").reset_index().assign(span=[900, 300, 700, 50])


def test_transpose(tmp_path):
    frame = genes()
    result = analyze(frame, label="gene", exclude="span", transpose=True, supplementary="d", log1p=["a"])
    check(result, CLEAN[:6][list("abc")].assign(a=np.log1p(CLEAN["a"])))
    assert list(result.scores.index) == [f"s{row}" for row in range(6)]
    new = frame[::-1][["s4", "span", "gene"]]
    assert_allclose(reloaded(result, tmp_path).transform(new), result.scores.loc[["s4"]])
    check(analyze(CLEAN.T, transpose=True), CLEAN)
    numbered = CLEAN.T.set_axis([7157, 672, 1956, 348])
    result = analyze(numbered, transpose=True)
    assert_allclose(result.transform(numbered.sort_index()), result.scores)
    with pytest.warns(UserWarning, match="'nm' looks like an axis"):
        analyze(CLEAN.assign(nm=np.linspace(400, 700, 40)), transpose=True)
    assert_allclose(analyze(CLEAN.to_numpy().T, transpose=True).loadings, analyze(CLEAN).loadings)
    with pytest.warns(UserWarning, match="Left out before transposing.*'gene'"):
        analyze(frame, exclude="span", transpose=True)


def test_a_saved_analysis_with_every_step_opens():
    """The file holds the analysis of `genes()` with these steps: label, exclude, transpose, log1p and na_values."""
    model, logged = arraypca.load(SAVED / "shaped-analysis-2.npz"), np.log1p(CLEAN[:6])
    assert_allclose(model.transform(genes()).var(), np.linalg.eigvalsh(logged.corr())[::-1], atol=1e-12)
    assert_allclose(model.descriptives["maximum"], CLEAN[:6].max())
    with pytest.raises(ValueError, match="Values are missing"):
        model.transform(genes().assign(s0=["?", 1, 2, 3]))
    with pytest.raises(ValueError, match="Analyze the data again"):
        _ = arraypca.load(SAVED / "analysis-1.npz").descriptives


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (CLEAN, {"na_values": {"e": [9]}}, "no column 'e'"),
        (CLEAN, {"na_values": "98,99"}, "Give each code by itself"),
        (CLEAN, {"log1p": True, "log10": "a"}, "Name it in one"),
        (CLEAN.assign(a=np.r_[-1, CLEAN["a"][1:]]), {"log1p": True}, "has no logarithm.*--log1p"),
        (CLEAN, {"exclude": "e"}, "no column 'e' to leave out"),
        (CLEAN, {"categorical": "a", "columns": ["a", "b"]}, "cannot also be active"),
        (CLEAN, {"transpose": "yes"}, "True or False"),
        (
            genes().assign(gene=list("aabc")),
            {"transpose": True, "label": "gene"},
            "several columns named 'a'",
        ),
        (
            genes().assign(gene=["a", "b", None, "c"]),
            {"transpose": True, "label": "gene"},
            "row 2 has no label",
        ),
    ],
)
def test_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        analyze(data, **options)


def described(frame):
    return pd.concat(
        [frame.count(), frame.isna().sum(), frame.mean(), frame.std(), frame.min(), frame.max()], axis=1
    )


@pytest.mark.parametrize("cells", [64, 1 << 19])
@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_descriptives(rng, monkeypatch, tmp_path, cells, missing):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", cells)
    frame = CLEAN.assign(c=CLEAN["c"] + 1e6).mask(rng.random(CLEAN.shape) < 0.1)
    frame.loc[:17, "d"] = np.nan
    result = analyze(frame, supplementary="d", log1p="a", missing=missing)
    assert list(result.descriptives) == ["count", "blanks", "mean", "deviation", "minimum", "maximum"]
    assert_allclose(reloaded(result, tmp_path).descriptives, described(frame), rtol=1e-9)
    weights = rng.integers(0, 4, 40)
    weighted = analyze(frame, weights=weights, missing=missing).descriptives
    assert_allclose(
        weighted.iloc[:, 2:], described(frame.loc[frame.index.repeat(weights)]).iloc[:, 2:], rtol=1e-9
    )


@pytest.mark.parametrize("container", [scipy.sparse.csr_array, lambda rows: da.from_array(rows, (16, 4))])
def test_descriptives_of_a_matrix_that_is_read_in_place(container):
    frame = (CLEAN * (CLEAN > 1)).assign(a=CLEAN["a"] + 1, b=-CLEAN["b"] - 1)
    assert_allclose(analyze(container(frame.to_numpy()), supplementary=[3]).descriptives, described(frame))


def test_descriptives_in_each_library(library):
    assert_allclose(analyze(library.array(CLEAN.to_numpy())).descriptives, described(CLEAN), rtol=1e-6)


@pytest.mark.parametrize("column", ["w", "name", "group"])
def test_rewritten_weights_and_labels_are_noticed(tmp_path, column):
    frame = CLEAN.assign(w=[1, 2] * 20, name=[f"r{row}" for row in range(40)], group=["x", "y"] * 20)
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = analyze(tmp_path / "t.csv", weights="w", label="name", supplementary="group")
    frame.assign(**{column: frame[column].to_numpy()[::-1]}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="changed since"):
        result.to_excel(tmp_path / "t.xlsx")
