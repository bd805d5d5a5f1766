"""The command line, as typed. Expected values come from NumPy on the same numbers."""

import csv
import io
import json
import os
import subprocess
import sys
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import arraypca
from arraypca._cli import stderr

NAMES = ["身長", "体重", "年齢", "年俸"]


@pytest.fixture
def players(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    values = random.normal(size=(30, 4)) @ random.normal(size=(4, 4))
    frame = pd.DataFrame((values * 4 + [180, 80, 30, 0]).round(), columns=NAMES)
    frame["年俸"] = (10 ** (values[:, 3] / 3 + 3)).round()
    frame["選手名"] = [f"佐藤 {chr(0x3042 + row)}" for row in range(30)]
    lines = [" ".join(map(str, row)) for row in [frame.columns, *frame.to_numpy()]]
    Path("players.txt").write_text("\n".join(lines), encoding="utf-8")
    return frame


def in_process(*arguments, env=(), **options):
    source = os.pathsep.join([str(Path(arraypca.__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": source, "PYTHONUTF8": "1"} | dict(env)
    return subprocess.run([sys.executable, *arguments], capture_output=True, env=environment, **options)


def by_numpy(values):
    eigenvalues, vectors = np.linalg.eigh(np.corrcoef(values, rowvar=False))
    eigenvalues, vectors = eigenvalues[::-1], vectors[:, ::-1]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))])
    scores = ((values - values.mean()) / values.std()).to_numpy() @ vectors
    return SimpleNamespace(eigenvalues=eigenvalues, loadings=vectors * np.sqrt(eigenvalues), scores=scores)


def logged(players):
    return by_numpy(players[NAMES].assign(年俸=np.log10(players["年俸"])))


def cells(text):
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def test_screen(players, run):
    result = run("analyze players.txt --label 選手名 --log10 年俸")
    expected = logged(players)
    facts, eigenvalues, loadings, _notes = (part.splitlines() for part in result.out.split("\n\n"))
    assert facts[:4] == [
        "Source  players.txt (encoding utf-8, space-separated)",
        "Rows    30 of 30 used",
        "Active  身長, 体重, 年齢, log10(年俸)",
        "Label   選手名",
    ]
    share = f"{expected.eigenvalues[0] / 4:.2%}"
    bar = "█" * round(10 * expected.eigenvalues[0])
    assert eigenvalues[1].split() == ["PC1", f"{expected.eigenvalues[0]:.4f}", share, share, bar]
    assert loadings[4].split() == ["log10(年俸)", *(f"{value:.4f}" for value in expected.loadings[3])]
    assert len({cells(line) for line in loadings}) == 1
    assert result.err == ""


def test_japanese_screen_is_aligned(players, run):
    _, eigenvalues, loadings, _notes = run("analyze players.txt --lang ja").out.split("\n\n")
    assert eigenvalues.split()[:4] == ["主成分", "固有値", "寄与率", "累積寄与率"]
    assert loadings.startswith("主成分負荷量")
    assert len({cells(line.rstrip("█ ")) for line in eigenvalues.splitlines()}) == 1


def test_wide_table_fits_one_screen(players, run):
    np.save("wide.npy", np.random.default_rng(0).normal(size=(80, 300)))
    lines = run("analyze wide.npy").out.splitlines()
    assert len(lines) < 50
    assert max(map(cells, lines)) <= 100


def test_json_is_all_that_is_printed(players, run):
    players.assign(順位=np.arange(30) * 7 % 30).to_csv("t.csv", index=False)
    result = run("analyze t.csv --json -k 2")
    content = json.loads(result.out)
    expected = by_numpy(players[NAMES].assign(順位=np.arange(30) * 7 % 30))
    assert (content["rows_read"], content["rows_used"], content["columns"]) == (30, 30, [*NAMES, "順位"])
    assert_allclose(content["eigenvalues"], expected.eigenvalues)
    assert_allclose(content["ratios"], expected.eigenvalues / 5)
    assert_allclose(content["cumulative"], expected.eigenvalues.cumsum() / 5)
    assert_allclose(content["loadings"], expected.loadings[:, :2])
    assert result.err.startswith("arraypca: warning: Column '順位' looks like an ID")


@pytest.mark.parametrize(
    "arguments",
    [
        "players.txt --columns 身長,年俸",
        "players.txt --columns 身長 年俸",
        "--columns 身長 --columns 年俸 players.txt",
        "players.txt --supplementary 体重 --color 年齢",
    ],
)
def test_ways_to_choose_columns(players, run, arguments):
    assert json.loads(run(f"analyze --json {arguments}").out)["columns"] == ["身長", "年俸"]


def test_method_flags(players, run):
    players.assign(w=np.arange(30) % 3, **{"a,b": players["体重"] ** 2}).to_csv("t.csv", index=False)
    flags = "--no-standardize --ddof 0 --weights w --columns 身長 a,b --orient 身長 --backend numpy -k 2"
    content = json.loads(run(f"analyze t.csv --json {flags}").out)
    covariance = np.cov(players["身長"], players["体重"] ** 2, fweights=np.arange(30) % 3, ddof=0)
    assert_allclose(content["eigenvalues"], np.linalg.eigvalsh(covariance)[::-1])
    assert min(content["loadings"][0]) > 0


def test_several_files_and_standard_input(players):
    players[:10].to_csv("first.csv", index=False)
    rest = players.iloc[10:, ::-1].to_csv(index=False, sep="\t").encode("cp932")
    result = in_process("-m", "arraypca", "analyze", "first.csv", "--json", "-", input=rest)
    assert_allclose(json.loads(result.stdout)["eigenvalues"], by_numpy(players[NAMES]).eigenvalues)


def test_survey_with_blanks_to_a_japanese_report(players, run):
    survey = players[NAMES].assign(施設ID=np.arange(30) // 5, 総合=np.arange(30.0) % 5)
    survey.loc[[2, 9], "体重"] = survey.loc[4, "総合"] = np.nan
    survey.to_csv("hotel.csv", index=False, encoding="cp932", lineterminator="\r\n")
    result = run(
        "analyze hotel.csv -k 2 --label 施設ID --color 総合 --missing drop --lang ja --report hotel.html"
    )
    first = f"{by_numpy(survey[NAMES].dropna()).eigenvalues[0] / 4:.1%}"
    assert "cp932" in result.out
    assert "30 行中 28 行を使用" in result.out
    page = Path("hotel.html").read_text(encoding="utf-8")
    assert "累積寄与率" in page
    assert first in page


def test_example_to_a_folder_and_a_model(players, run):
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True).data
    assert "13.2816" in run("analyze --example breast_cancer -k 3 --out results --save model.npz").out
    expected = by_numpy(data)
    assert_allclose(pd.read_csv("results/summary.csv")["eigenvalue"], expected.eigenvalues, rtol=1e-8)
    assert_allclose(pd.read_csv("results/loadings.csv", index_col=0), expected.loadings[:, :3], atol=1e-10)
    assert_allclose(pd.read_csv("results/scores.csv", index_col=0), expected.scores[:, :3], atol=1e-10)
    assert_allclose(pd.read_csv("results/row_contributions.csv", index_col=0).sum(), 1)
    assert pd.read_csv("results/category_scores.csv")["category"].tolist() == ["benign", "malignant"]
    assert Path("results/scores.png").read_bytes().startswith(b"\x89PNG")

    data.iloc[:5, ::-1].to_csv("new.csv", index=False)
    scores = pd.read_csv(io.StringIO(run("transform model.npz new.csv").out), index_col="row")
    assert scores.index.tolist() == [1, 2, 3, 4, 5]
    assert_allclose(scores, expected.scores[:5, :3], atol=1e-10)


def test_transform_repeats_label_and_logarithm(players, run):
    run("analyze players.txt --label 選手名 --log10 年俸 --save model")
    players.iloc[7:8, ::-1].to_csv("new.csv", index=False, encoding="utf-16")
    scores = pd.read_csv(io.StringIO(run("transform model new.csv").out), index_col="選手名")
    assert scores.index.tolist() == [players["選手名"][7]]
    assert_allclose(scores, logged(players).scores[7:8], atol=1e-10)


def test_transform_writes_all_or_nothing(players, run):
    run("analyze players.txt --save model.npz")
    players.assign(体重=[*players["体重"][:29], None]).to_csv("new.csv", index=False)
    assert run("transform model.npz new.csv", status=1).out == ""
    result = run("transform model.npz new.csv --missing drop")
    assert len(result.out.splitlines()) == 30
    assert "1 of 30 rows have missing values" in result.err


def test_names_stay_text(players, run, monkeypatch):
    monkeypatch.setattr("arraypca._analysis.output.plots.save_all", lambda *_, **__: [])
    labels = ["=1+1", "@x", "-2+3", "-5", 'a,"b"\nc', *players["選手名"][5:]]
    players.assign(選手名=labels).rename(columns={"身長": "=A1\x1b[2J\x9b"}).to_csv("t.csv", index=False)
    for flags in ("--out out", "--json", "--log10 nothing"):
        result = run(f"analyze t.csv --label 選手名 {flags}", status="nothing" in flags)
        assert not {"\x1b", "\x9b"} & set(result.out + result.err)

    def first_column(name):
        assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
        with open(name, encoding="utf-8-sig", newline="") as file:
            return [row[0] for row in csv.reader(file)]

    assert first_column("out/scores.csv")[:6] == ["選手名", "'=1+1", "'@x", "'-2+3", "-5", labels[4]]
    assert first_column("out/loadings.csv")[1].startswith("'=A1")


@pytest.mark.parametrize(
    "flags",
    ["--report scores.csv", "--save ./sub/../scores.csv", "--report link", "--out .", "--out scores.csv"],
)
def test_no_output_replaces_an_input(players, run, flags):
    players.to_csv("scores.csv", index=False)
    os.link("scores.csv", "link")
    os.mkdir("sub")
    before = Path("scores.csv").read_bytes(), sorted(os.listdir())
    assert "error" in run(f"analyze scores.csv {flags}", status=1).err
    assert (Path("scores.csv").read_bytes(), sorted(os.listdir())) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdin to name the file")
def test_no_output_replaces_standard_input(players):
    with open("players.txt", "rb") as file:
        result = in_process("-m", "arraypca", "analyze", "-", "--report", "players.txt", stdin=file)
    assert b"is an input" in result.stderr


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("analyze absent.csv", 1, "absent.csv: No such file"),
        ("analyze .", 1, "holds no Parquet file"),
        ("analyze players.txt --label 選手", 1, "Did you mean '選手名'"),
        ("analyze players.txt -k 9", 1, "4"),
        ("analyze players.txt --encoding klingon", 1, "no such encoding"),
        ("analyze players.txt --backend abacus", 1, "abacus"),
        ("analyze players.txt --save x --report x", 1, "written twice"),
        ("transform players.txt players.txt", 1, "players.txt"),
        ("analyze", 2, "either a file"),
        ("analyze players.txt --example iris", 2, "either a file"),
        ("analyze players.txt -k 1.5", 2, "not a count"),
        ("analyze players.txt --colour x", 2, "unrecognized arguments: --colour"),
        ("analyze players.txt --out ''", 2, "the name is empty"),
        ("backends now", 2, "unrecognized"),
        ("", 2, "COMMAND"),
    ],
)
def test_errors_are_one_message(players, run, command, status, message):
    result = run(command, status)
    assert result.out == ""
    assert result.err.startswith("arraypca: error: ")
    assert result.err.count("\n") == 1
    assert message in result.err


def test_transform_needs_an_analysis(players, run):
    arraypca.PCA(2).fit(players[NAMES].to_numpy()).save("pca.npz")
    assert "arraypca analyze --save" in run("transform pca.npz players.txt", status=1).err


def test_backends(run):
    lines = {line.split()[0]: line for line in run("backends").out.splitlines() if line.strip()}
    for name in ("numpy", "cupy", "torch", "jax"):
        assert ("not usable" not in lines[name]) == (name in arraypca.available_backends())


def test_progress_goes_to_a_terminal_and_is_erased(players, run, monkeypatch):
    monkeypatch.setattr(stderr, "_SECONDS_BEFORE_PROGRESS", 0)
    assert run("analyze players.txt").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run("analyze players.txt").err.endswith("30 rows read\r" + " " * 40 + "\r")


def test_terminal_that_lacks_the_characters(players):
    result = in_process("-m", "arraypca", "analyze", "players.txt", env={"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0
    assert b"####" in result.stdout


def test_summary_imports_nothing_slow(players):
    code = "import sys; from arraypca._cli import main; main(['analyze', 'players.txt']); print(*sys.modules)"
    modules = set(in_process("-c", code, check=True).stdout.decode().split())
    assert "numpy" in modules
    assert not modules & {"sklearn", "scipy", "pandas", "matplotlib", "pyarrow"}


def test_without_the_extra_the_install_line_is_printed(players):
    code = "import sys; sys.modules['openpyxl'] = None; from arraypca._cli import main; sys.exit(main())"
    result = in_process("-c", code, "analyze", "players.txt")
    assert result.returncode == 1
    assert result.stderr.count(b"\n") == 1
    assert b"pip install openpyxl " in result.stderr
