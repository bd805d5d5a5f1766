"""All questions come at once, with a command that works; and what was done is said in every output."""

import html
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated

import arraypca

CLEAN = pd.DataFrame((correlated(24, 4) + 20).round(2), columns=["moss", "fern", "reed", "tall grass"])
HEAD, *LINES = CLEAN.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
BODY = "".join(LINES)
DATED = "".join(f"{row + 1}/1/2031,{line}" for row, line in enumerate(LINES))
PRINTED = CLEAN.corr().round(2)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(run, command):
    """The questions, and the output of the command that they end with."""
    questions, _, printed = run(command, 1).err.partition(
        "To go on with the likeliest answers, run:\n  arraypca "
    )
    return questions, run(printed)


def triangle(diagonal, star=""):
    lines = [
        ",".join([name, *(f"{value:.2f}{star}" for value in PRINTED.iloc[row, :row]), diagonal[row]])
        for row, name in enumerate(PRINTED)
    ]
    return "\n".join(["," + HEAD.strip(), *lines])


QUESTIONS = {
    "code": HEAD + "-99.99,-99.990,20,21\n22,-99.99,19,-99.99\n" + BODY,
    "placeholders": HEAD + BODY + "1,?,2,3\n4,--,5,6\n",
    "a word that recurs": HEAD + BODY + "1,don't know,2,3\n4,5,don't know,6\n7,don't know,8,9\n",
    "row of codes": "day," + HEAD + "Recipe:,5,1,2,1\n" + DATED,
    "numbers as names": "8123,407,2290,96\n" + BODY,
    "two lines of numbers": "months,3,6,9,12\nyears,0.25,0.5,0.75,1\n" + DATED,
    "classes": CLEAN.assign(age=[*range(12, 33), "33-34", "35-49", "50+"]).to_csv(index=False),
    "all at once": HEAD + "-999,?,20,21\n" + BODY + "20,-999,,-999\n-999,<0.5,19,-999\n",
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_the_printed_command_gives_the_clean_result(run, kind):
    Path("my file.csv").write_text(QUESTIONS[kind])
    questions, output = follow(run, "analyze --json 'my file.csv'")
    content = json.loads(output.out)
    assert_allclose(content["eigenvalues"], np.linalg.eigvalsh(CLEAN.corr())[::-1])
    assert (content["rows_used"], output.err) == (24, "")
    assert kind != "all at once" or "raises 4 questions" in questions


def test_the_answers_add_to_the_flags_that_were_given(run):
    Path("t.csv").write_text(HEAD + BODY + "1,?,2,3\n4,x,5,6\n")
    assert json.loads(follow(run, "analyze --json --na-values x t.csv")[1].out)["rows_used"] == 24


def test_no_command_is_promised_while_a_slip_remains(run):
    Path("t.csv").write_text(HEAD + "1,?,2,3\n" + BODY + "4,1O.5,5,6\n")
    message = run("analyze t.csv", 1).err
    assert "line 27, column 'fern': '1O.5' is not a number" in message
    assert "Once the last is settled" in message


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (PRINTED.to_csv(), ""),
        (triangle(["(.81)", "(.77)", "(.90)", "(.68)"], "**"), ""),
        (triangle([""] * 4), ""),
        (triangle(["140.5", "31.2", "12.75", "88.1"]), "--n-observations 24"),
    ],
    ids=["whole", "stars and reliabilities", "no diagonal", "deviations"],
)
def test_a_matrix_as_it_is_printed(run, content, flags):
    Path("r.csv").write_text(content)
    output = follow(run, f"analyze r.csv --json {flags}")[1]
    assert_allclose(json.loads(output.out)["eigenvalues"], np.linalg.eigvalsh(PRINTED)[::-1])


def test_raw_rows_after_a_correlation_matrix(run):
    CLEAN.corr().to_csv("r.csv")
    CLEAN.to_csv("t.csv", index=False)
    run("analyze r.csv --n-observations 24 --save model.npz")
    scores = pd.read_csv(io.StringIO(follow(run, "transform model.npz t.csv")[1].out), index_col=0)
    assert_allclose(scores.var(), np.linalg.eigvalsh(CLEAN.corr())[::-1])


@pytest.mark.usefixtures("one_pair")
def test_acts_and_notes_are_in_every_output(run):
    table = CLEAN.assign(rank=np.arange(24) * 7 % 24)
    pd.concat([table, table.sum().to_frame().T]).to_csv("t.csv", index=False)
    output = run("analyze t.csv -k 2 --report r.html --workbook w.xlsx --save m.npz")
    places = {
        "terminal": " ".join((output.out + output.err).split()),
        "JSON": json.dumps(json.loads(run("analyze t.csv --json").out)),
        "report": html.unescape(Path("r.html").read_text(encoding="utf-8")),
        "workbook": " ".join(pd.read_excel("w.xlsx", "notes").to_numpy(str).ravel()),
        "saved": " ".join(arraypca.load("m.npz").notes),
    }
    for place, text in places.items():
        assert "Left out, as totals or other statistics of the rows: line 26." in text, place
        assert "'rank' looks like an ID" in text, place


def test_rotating_without_a_count_takes_parallel_analysis(run, rng):
    factors = np.repeat(rng.normal(size=(200, 2)), 4, axis=1)
    pd.DataFrame(factors + 0.5 * rng.normal(size=(200, 8))).add_prefix("q").to_csv("t.csv", index=False)
    assert json.loads(run("analyze t.csv --rotate varimax --json").out)["n_components"] == 2
