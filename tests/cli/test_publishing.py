"""The flags for matrices, rotated scores, figures and workbooks."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated

FRAME = pd.DataFrame(correlated(30, 4), [f"r{row}" for row in range(30)], list("abcd"))

pytestmark = pytest.mark.usefixtures("one_pair")


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(group=["x", "y"] * 15).to_csv("t.csv")


def test_a_matrix_to_every_output(run):
    FRAME.corr().to_csv("r.csv")
    assert "--n-observations" in run("analyze r.csv", 1).err
    flags = "-k 2 --rotate oblimin --diagnostics --bootstrap 40 --out out --report r.html --workbook r.xlsx"
    output = run(f"analyze r.csv --n-observations 30 {flags} --json")
    content = json.loads(output.out)
    assert_allclose(content["eigenvalues"], np.linalg.eigvalsh(FRAME.corr())[::-1])
    assert set(content["not_applicable"]) == {"bootstrap", "outliers"}
    assert "Not drawn: scores.png, biplot.png" in output.err
    assert all(
        text in Path("r.html").read_text(encoding="utf-8") for text in ("matrix alone", "KMO", "Oblimin")
    )
    assert_allclose(pd.read_excel("r.xlsx", "correlations", index_col=0), FRAME.corr())


def test_transform_rotates_as_the_saved_analysis_did(run):
    content = json.loads(run("analyze t.csv -k 2 --rotate promax --save m.npz --json").out)
    both = pd.read_csv(io.StringIO(run("transform m.npz t.csv").out), index_col=0)
    assert list(both) == ["PC1", "PC2", "RC1", "RC2"]
    assert_allclose(both[["RC1", "RC2"]].apply(FRAME.corrwith), content["rotation"]["structure"], atol=1e-10)
    for flag in ("--rotate", "--rotate promax"):
        output = run(f"transform m.npz t.csv {flag}")
        scores = pd.read_csv(io.StringIO(output.out), index_col=0)
        assert (list(scores), output.err) == (["RC1", "RC2"], "")
        assert_allclose(scores.apply(FRAME.corrwith), content["rotation"]["structure"], atol=1e-10)
    run("analyze t.csv --save m.npz")
    assert "Name one" in run("transform m.npz t.csv --rotate", 1).err


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures(run, suffix, start):
    flags = f"--color group --ellipses data --components 1 3 --plot-format {suffix} --supplementary-rows r27:r29,r4"
    content = json.loads(run(f"analyze t.csv {flags} --out out --json").out)
    assert [row["row"] for row in content["supplementary_scores"]] == ["r4", "r27", "r28", "r29"]
    assert len(pd.read_csv("out/supplementary_scores.csv")) == 4
    assert not list(Path("out").glob("*.png"))
    picture = Path(f"out/scores.{suffix}").read_bytes()
    assert picture.startswith(start)
    assert suffix == "pdf" or (b"PC3 (" in picture and b"Ellipses hold" in picture)


def test_mistaken_outputs(run):
    assert "no component 3" in run("analyze t.csv -k 2 --components 1 3 --out out", 1).err
    assert not Path("out").exists()
    assert "will hold an HTML page" in run("analyze t.csv -k 1 --report x.xlsx").err
    assert "is an input" in run("analyze t.csv --workbook t.csv", 1).err
