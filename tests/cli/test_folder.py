"""`--out` holds one analysis, whole, and loses nothing of the user's."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated
from platforms import WINDOWS

from arraypca._analysis.output import plots
from arraypca._analysis.output.plots import gallery

FRAME = pd.DataFrame(np.abs(correlated(12, 4)), columns=list("abcd")).assign(
    name=["x", "=y"] * 6, row=list("pqr") * 4
)


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)


@pytest.fixture
def _no_plots(monkeypatch):
    monkeypatch.setattr(plots, "save_all", lambda *_: None)


def contents(folder="out"):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def test_a_second_analysis_takes_the_place_of_the_first(run):
    run("analyze t.csv -k 2 --rotate varimax --color row --out out")
    Path("out/mine.txt").write_text("mine")
    message = run("analyze t.csv -k 1 --out out").err
    assert "circle.png, scores.png, biplot.png. A plane needs two components" in message
    run("analyze t.csv -k 1 --out fresh")
    assert contents() == contents("fresh") | {"mine.txt": b"mine"}


@pytest.mark.usefixtures("_no_plots")
def test_files_that_are_not_ours_are_kept(run):
    run("analyze t.csv -k 2 --rotate varimax --out out")
    for name in ("summary.csv", "rotated_summary.csv", "influence.png"):
        Path("out", name).write_text("mine")
    Path("victim").write_text("mine")
    listing = Path("out/.arraypca-files.json")
    listing.write_text(json.dumps(json.loads(listing.read_text()) | {"../victim": None}))
    message = run("analyze t.csv --out out").err
    assert "replaced-1, as edited or not known to be arraypca's: summary.csv" in message
    assert "no part of this analysis: rotated_summary.csv, influence.png" in message
    for name in ("out/replaced-1/summary.csv", "out/rotated_summary.csv", "out/influence.png", "victim"):
        assert Path(name).read_text() == "mine"
    assert len(pd.read_csv("out/summary.csv")) == 4


@pytest.mark.usefixtures("_no_plots")
def test_other_outputs_in_the_folder_change_with_it(run):
    run("analyze t.csv -k 2 --out out --workbook out/t.xlsx --save out/model.npz")
    before = contents()
    run("analyze t.csv -k 3 --out out --workbook out/t.xlsx --save t.csv/model.npz", 1)
    assert contents() == before
    assert (
        "no part of this analysis: model.npz."
        in run("analyze t.csv -k 3 --out out --workbook out/t.xlsx").err
    )
    assert contents()["model.npz"] == before["model.npz"]
    assert list(pd.read_excel("out/t.xlsx", "loadings"))[-1] == "PC3"


@pytest.mark.skipif(WINDOWS, reason="links need a privilege there, and files have no modes")
@pytest.mark.usefixtures("_no_plots")
def test_an_output_in_the_folder_is_known_through_a_link_and_keeps_its_mode(run):
    run("analyze t.csv -k 2 --out out --save out/model.npz")
    before = contents()
    Path("out/model.npz").chmod(0o600)
    Path("latest.npz").symlink_to("out/model.npz")
    assert run("analyze t.csv -k 1 --out out --save latest.npz").err == ""
    assert contents()["model.npz"] != before["model.npz"]
    assert Path("out/model.npz").stat().st_mode & 0o777 == 0o600


def test_an_interrupted_run_leaves_the_earlier_results(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(plots, "save_all", lambda *_: None)
        run("analyze t.csv -k 2 --out out")
        before, replace = contents(), os.replace
        run("analyze t.csv -k 3 --out out --save t.csv/model.npz", 1)
        calls = iter(range(99))
        patch.setattr(os, "replace", lambda *paths: interrupt() if next(calls) == 15 else replace(*paths))
        run("analyze t.csv -k 3 --out out", 130)
    monkeypatch.setattr(gallery, "drawings", interrupt)
    run("analyze t.csv -k 3 --out out", 130)
    run("analyze t.csv -k 3 --out new", 130)
    assert contents() == before
    assert not Path("new").exists()


@pytest.mark.usefixtures("_no_plots")
def test_rows_join_the_scores_to_the_data(run):
    FRAME.assign(a=FRAME["a"].mask(FRAME.index == 2)).to_csv("t.csv", index=False)
    output = run(
        "analyze t.csv -k 1 --label name --supplementary d row --log10 d --missing drop --out out --json"
    )
    rows, kept = pd.read_csv("out/rows.csv"), FRAME.drop(2)
    assert list(rows) == ["row_", "name", "d", "row", "PC1"]
    assert rows["row_"].tolist() == (kept.index + 1).tolist()
    assert (rows["name"][1], rows["row"].tolist()) == ("'=y", kept["row"].tolist())
    assert_allclose(rows["d"], kept["d"])
    assert_allclose(rows["PC1"].var(), np.linalg.eigvalsh(kept[list("abc")].corr())[-1])
    assert_allclose(pd.read_csv("out/descriptives.csv")["maximum"][1:], kept[list("bcd")].max())
    assert json.loads(output.out)["descriptives"]["a"]["blanks"] == 1
