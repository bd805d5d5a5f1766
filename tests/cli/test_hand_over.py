"""A report and a workbook say what was done, to a reader who has nothing else."""

import html
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from matplotlib import image
from numpy.testing import assert_allclose

import arraypca

pytestmark = pytest.mark.usefixtures("one_pair")
WORDING = "I lie awake at night worrying that the eigenvalues will not add up to the number of variables"
ITEMS = [f"q{number}" for number in range(1, 7)]


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    answers = np.repeat(rng.normal(size=(90, 2)), 3, axis=1) + rng.normal(0, 0.6, (90, 6))
    frame = pd.DataFrame(np.clip(np.round(3 + answers), 1, 5), columns=ITEMS)
    frame = frame.assign(team=["a"] * 50 + ["b"] * 40, pay=rng.integers(40_000, 90_000, 90).astype(float))
    frame.loc[[0, 1], "q1"] = np.nan
    scale = {1: "Strongly agree", 2: "Agree", 3: "Neither", 4: "Disagree", 5: "Strongly disagree"}
    pyreadstat.write_sav(
        frame, "t.sav", column_labels={"q2": WORDING}, variable_value_labels=dict.fromkeys(ITEMS, scale)
    )
    return frame


def sections(name):
    parts = re.findall(r"<h2>(.*?)</h2>(.*?)</section>", Path(name).read_text(encoding="utf-8"), re.DOTALL)
    return {title: " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split()) for title, body in parts}


def test_a_rotated_survey(run, survey):
    flags = "-k 2 --rotate oblimin --names Worry Doubt --flip 2 --bootstrap 40 --supplementary team pay --missing drop"
    run(f"analyze t.sav {flags} --report r.html --workbook w.xlsx --cutoff 0.4 --title 'Staff survey'")
    page, book = sections("r.html"), openpyxl.load_workbook("w.xlsx")
    rows = [[cell for cell in row if cell] for row in book.worksheets[0].iter_rows(values_only=True)]
    about = " ".join(cell for row in rows for cell in row)
    methods = [
        "6 variables, from 88 observations",
        "A further 2",
        "direct oblimin",
        "Doubt were reversed",
    ]
    methods += ["40 bootstrap resamples (seed 0)", "divisor n − 1", f"arraypca {arraypca.__version__}"]
    assert [text for text in methods if text not in page["Methods"] or text not in about] == []
    for text in (page["Oblimin rotation"], about):
        assert WORDING in text
        assert "1 = Strongly agree … 5 = Strongly disagree" in text
    used = survey.dropna()
    assert f"pay 88 0 {used['pay'].mean():,.0f} " in page["Data"]
    assert "Category n Worry Doubt team: a 48" in page["Supplementary after rotation"]
    assert "Worry Doubt" in page["Bootstrap intervals after rotation (95%)"]
    assert rows[0] == ["Staff survey"]
    assert all(text in about for text in ("t.sav", "KMO", "Parallel analysis"))
    assert [row[0] for row in rows[rows.index(["Contents"]) + 1 :]] == book.sheetnames[1:]
    assert {"rotated_bootstrap_loadings", "rotated_category_v_tests", "rotated_supplementary_eta2"} < {
        *book.sheetnames
    }
    assert [cell.number_format for cell in book["summary"][2][1:]] == ["#,##0.000", "0.0%", "0.0%"]
    assert_allclose(
        pd.read_excel("w.xlsx", "summary")["eigenvalue"], np.linalg.eigvalsh(used[ITEMS].corr())[::-1]
    )
    run(f"analyze t.sav {flags} --workbook w.xlsx --lang ja --column-labels")
    book = openpyxl.load_workbook("w.xlsx")
    assert [cell.value for cell in book["summary"][1]] == ["主成分", "固有値", "寄与率", "累積寄与率"]
    assert (book["loadings"]["A3"].value, book["about"]["A3"].value) == (WORDING, "分析方法")


@pytest.mark.parametrize(
    ("flags", "method", "reason"),
    [
        ("--columns q2 q3 team", "A factor analysis of mixed data", "lose a rare category"),
        (
            "--columns q2 q3 team --categorical q2 q3",
            "A multiple correspondence analysis",
            "of categories has none",
        ),
        ("--columns q2:q6 --ranks", "Spearman's correlations", "categories and ranks are not"),
    ],
)
def test_what_does_not_apply_says_why_and_the_rest_appears(run, flags, method, reason):
    output = run(
        f"analyze t.sav {flags} --rotate varimax --bootstrap 40 --diagnostics --report r.html --workbook w.xlsx --json"
    )
    page = sections("r.html")
    assert method in page["Methods"]
    assert reason in " ".join(page.values())
    assert reason in " ".join(json.loads(output.out)["not_applicable"].values())
    assert {"Components", "Scores", "Loadings" if "ranks" in flags else "Categories"} < page.keys()


@pytest.mark.parametrize(
    ("flags", "active"),
    [
        ("--columns q4:team --categorical q5 --color team", ["q4", "q6"]),
        ("--columns q2 q4:q6 --categorical q4:q6 --color q5", ["q2", "q4", "q5", "q6"]),
        ("--columns q2 team --color team", ["q2", "team"]),
    ],
)
def test_a_range_of_measurements_passes_over_groups(run, flags, active):
    assert json.loads(run(f"analyze t.sav {flags} --json").out)["columns"] == active


def test_names_are_not_lost_with_a_rotation_that_does_not_apply(run):
    assert (
        "Without --rotate" in run("analyze t.sav --columns q2:q6 -k 1 --rotate varimax --names Size", 1).err
    )


def test_a_group_of_one_is_not_named(survey):
    result = arraypca.analyze(
        survey.dropna().assign(team=["Jane Roe", *"ab" * 43, "a"]), 2, columns=["q2", "q3", "team"]
    )
    assert "Jane" not in result.to_html(color="team")


def test_the_size_of_the_plots(run):
    run(
        "analyze t.sav -k 2 --columns q2 q3 team --out out --plot-size 85x60mm --dpi 254 --arrows q2 --labels 3"
    )
    assert {image.imread(path).shape[:2] for path in Path("out").glob("*.png")} == {(600, 850)}
    assert {"categories.png", "eta2.png", "eta2.csv"} < {path.name for path in Path("out").iterdir()}
    assert "85x85mm" in run("analyze t.sav --plot-size 85", 2).err
