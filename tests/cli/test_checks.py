"""The checks on the command line. Their values are tested in the files beside this one."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from wine_reference import R, matched, wine

from arraypca import analyze
from arraypca._analysis.output.typesetting import width
from arraypca._cli import main

EVERYTHING = "--rotate promax --bootstrap 50 --diagnostics"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wine().rename(index="=wine {}".format).to_csv("wine.csv", index_label="name")

    def run(options, command="analyze wine.csv --label name"):
        assert main(shlex.split(f"{command} {options}")) == 0
        return capsys.readouterr().out

    return run


def test_the_screen_shows_only_what_was_asked_for(run):
    assert "[" not in run("-k 3")
    screen = " ".join(run(f"-k parallel {EVERYTHING}").split())
    for expected in [
        "3 kept",
        "Parallel analysis 3 (used) Kaiser's rule 3 Over 80% of variance 5",
        "KMO 0.686",
        "chi-square 914.0, df 55, p < 0.0001",
        "[Promax rotation]",
        "[Bootstrap intervals (95%)]",
        "Observation T² Q =wine",
    ]:
        assert expected in screen


def test_japanese_lines_fit_the_screen(run):
    screen = run(f"{EVERYTHING} --lang ja -k 4")
    assert "個別には解釈できない主成分: PC4 と PC5" in screen
    assert max(map(width, screen.splitlines())) <= 100


def test_json(run):
    found = json.loads(run("-k kaiser --rotate varimax --bootstrap 50 --diagnostics --json"))
    result, loadings = analyze(wine(), 3), found["rotation"]["loadings"]
    assert_allclose(loadings, matched(R["varimax_converged"], loadings), atol=1e-6)
    assert found["suggested_components"] == {"parallel": 3, "kaiser": 3, "80%": 5}
    assert found["kmo"]["overall"] == pytest.approx(R["kmo"]["overall"])
    assert found["bartlett"]["df"] == 55
    interval = result.bootstrap(50).loadings.loc[("PC2", "ash")]
    assert_allclose(found["bootstrap"]["loadings"][2][1], [interval["lower"], interval["upper"]])
    worst = (result.influence() / result.control_limits()).max(axis=1).idxmax()
    assert found["outliers"]["most_unusual"][0]["row"] == f"=wine {worst}"
    assert "not_applicable" not in found


def test_the_folder(run):
    run(f"-k 3 {EVERYTHING} --out results")
    result = analyze(wine(), 3)
    scores = pd.read_csv("results/rotated_scores.csv", index_col="name")
    assert scores.index[0] == "'=wine 0"
    assert_allclose(scores, result.rotate("promax").scores)
    assert_allclose(pd.read_csv("results/influence.csv", index_col="name"), result.influence())
    assert len(pd.read_csv("results/bootstrap_loadings.csv")) == 33
    assert {path.stem for path in Path("results").glob("*.png")} >= {"influence", "rotated_circle", "scree"}


def test_what_does_not_apply_says_why_and_the_rest_appears(run):
    wine().head(4).rename_axis("name").to_csv("wine.csv")
    screen = run(f"-k 1 {EVERYTHING} --out results --report report.html")
    for output in (" ".join(screen.split()), Path("report.html").read_text(encoding="utf-8")):
        for expected in (
            "Rotation needs two",
            "at least 10 rows",
            "at least 12 rows",
            "too few rows",
            "alcohol",
        ):
            assert expected in output
    found = json.loads(run(f"-k 1 {EVERYTHING} --json"))
    assert set(found["not_applicable"]) == {"rotation", "bootstrap", "kmo", "bartlett", "outliers"}
    assert found["kmo"] is None


def test_iterative_filling_through_save_and_transform(run):
    holed = wine().mask(np.arange(1958).reshape(178, 11) % 7 == 0)
    holed.rename_axis("name").to_csv("wine.csv")
    found = json.loads(run("-k 3 --missing iterative --save model.npz --json"))
    assert found["imputation"]["filled"] == 280
    Path("scores.csv").write_text(run("wine.csv", "transform model.npz"))
    assert_allclose(pd.read_csv("scores.csv", index_col=0), analyze(holed, 3, missing="iterative").scores)
