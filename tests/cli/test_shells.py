"""The command under the system's own shell: wildcards, quoting, code pages, pipes, and files in use."""

import gc
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, svd_pca
from platforms import WINDOWS, only_windows

import arraypca
from arraypca._errors import shell_word

TABLE = pd.DataFrame((correlated(40, 3) + 20).round(3), columns=["身長", "größe", "вес"])
VALUES = svd_pca(TABLE.to_numpy(), standardize=True)[0]
NAMED = TABLE.assign(name=[f"選手{row}é" for row in range(40)])
ARRAYPCA = f'"{sys.executable}" -m arraypca'
WRITERS = {
    "t.csv": lambda path: TABLE.to_csv(path, index=False),
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "t.parquet": TABLE.to_parquet,
    "t.npy": lambda path: np.save(path, TABLE),
    "t.npz": lambda path: np.savez(path, X=TABLE),
    "t.mat": lambda path: pytest.importorskip("scipy.io").savemat(path, {"X": TABLE.to_numpy()}),
    "t.h5": lambda path: write_hdf5(path),
    "t.sav": lambda path: pytest.importorskip("pyreadstat").write_sav(TABLE, path),
    "t.safetensors": lambda path: pytest.importorskip("safetensors.numpy").save_file(
        {"X": TABLE.to_numpy().copy()}, path
    ),
}


def write_hdf5(path):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["X"] = TABLE.to_numpy()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "données 試験 [1]").mkdir()
    monkeypatch.chdir(folder)
    for name in ("PYTHONUTF8", "PYTHONIOENCODING"):
        monkeypatch.delenv(name, raising=False)


def shell(command, status=0):
    result = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == status, result.stderr.decode(errors="replace")
    return result.stdout.decode(), result.stderr.decode()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_whole_table(output):
    assert_allclose(json.loads(output)["eigenvalues"], VALUES, rtol=1e-10)


@pytest.fixture
def parts():
    Path("a [1]").mkdir()
    for name, rows in (("B", NAMED[10:25]), ("a", NAMED[:10]), ("c", NAMED[25:])):
        rows.to_csv(f"a [1]/{name}.csv", index=False)
    Path("a [1]/~$a.csv").write_bytes(b"\x05owner")


@pytest.mark.usefixtures("parts")
@pytest.mark.parametrize(
    "words",
    ["'a [1]/*.csv'", "'a*/?.csv'", "--exclude name 'a [1]/*.csv'", "--na-values NA '*' 'a [1]/*'"],
)
def test_wildcards_name_the_files_that_match(run, words):
    assert_whole_table(run(f"analyze --json {words}").out)


def test_a_wildcard_takes_the_name_of_an_array(run):
    np.savez("two.npz", first=TABLE, second=np.eye(3))
    assert_whole_table(run("analyze --json *.npz::first").out)


def test_a_wildcard_without_a_match(run):
    for words in ("*.tsv", "--exclude name *.tsv"):
        assert "No file matches *.tsv" in run(f"analyze {words}", 1).err


@pytest.mark.usefixtures("parts")
def test_a_wildcard_does_not_let_the_output_into_an_input():
    before = Path("a [1]/B.csv").read_bytes()
    assert "is an input" in shell(f'{ARRAYPCA} analyze "a [1]/*.csv" >> "a [1]{os.sep}B.csv"', 1)[1]
    assert Path("a [1]/B.csv").read_bytes() == before


@pytest.mark.usefixtures("parts")
def test_scores_of_matching_files_come_in_order_and_may_go_beside_them(run):
    run("analyze 'a [1]/*.csv' --label name --save model.npz")
    shell(f'{ARRAYPCA} transform model.npz "a [1]/*.csv" > "a [1]{os.sep}scores.csv"')
    assert pd.read_csv("a [1]/scores.csv")["name"].tolist() == NAMED["name"].tolist()


def test_scores_as_a_csv_file_are_ready_for_excel_and_replace_nothing(run):
    NAMED.to_csv("t.csv", index=False)
    run("analyze t.csv --label name --save model.npz")
    run("transform model.npz t.csv --out scores.csv")
    content = Path("scores.csv").read_bytes()
    assert content.startswith("\ufeffname,PC1".encode())
    scores = pd.read_csv(io.BytesIO(content), index_col="name")
    assert scores.index.tolist() == NAMED["name"].tolist()
    assert_allclose(scores.var(), VALUES, rtol=1e-10)
    assert "scores.csv exists, and is not empty" in run("transform model.npz t.csv --out scores.csv", 1).err
    assert Path("scores.csv").read_bytes() == content
    assert "does not apply to CSV" in run("transform model.npz t.csv --out s.csv --dtype float32", 2).err


def test_names_survive_a_redirection():
    pd.concat([TABLE, pd.Series(1.0, TABLE.index, name="定数")], axis=1).to_csv("t.csv", index=False)
    shell(f"{ARRAYPCA} analyze t.csv > out.txt 2> err.txt")
    assert "身長, größe, вес" in Path("out.txt").read_text("utf-8")
    assert "定数" in Path("err.txt").read_text("utf-8")


def test_the_printed_command_runs_as_it_stands():
    table = TABLE.assign(**{"it's <5 & up": TABLE["вес"]}).astype(object)
    table.iloc[3, 1] = "?"
    table.to_csv("my data.csv", index=False)
    name = shell_word(str(Path("my data.csv").absolute()))
    _, error = shell(f"""{ARRAYPCA} analyze {name} --json --exclude "it's <5 & up" """, 1)
    output, _ = shell(ARRAYPCA + error.rpartition("run:")[2].strip().removeprefix("arraypca"))
    assert (json.loads(output)["rows_used"], json.loads(output)["columns"]) == (39, list(TABLE))


def test_any_word_reaches_a_program_through_the_shell():
    words = ["", "a b", "a,b", "<0.5", 'say "a&b"', "C:\\my data\\", "C:\\x\\y.csv", "^", "(1)", "?", "身長"]
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    assert json.loads(shell(" ".join(map(shell_word, [sys.executable, "echo.py", *words])))[0]) == words


@pytest.mark.parametrize("command", ["analyze t.csv", "transform model.npz t.csv", "backends"])
def test_a_reader_that_has_gone_is_no_error(run, command):
    TABLE.to_csv("t.csv", index=False)
    run("analyze t.csv --save model.npz")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        result = subprocess.run(
            [sys.executable, "-m", "arraypca", *command.split()], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (141, b"")


def written(name):
    WRITERS[name](name)
    return Path(name).absolute()


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_can_be_replaced_as_soon_as_it_is_read(name):
    path = written(name)
    gc.disable()  # It must not depend on a collection.
    try:
        assert_allclose(arraypca.analyze(path).summary["eigenvalue"], VALUES, rtol=1e-10)
        if path.suffix not in (".csv", ".xlsx", ".sav"):
            assert_allclose(arraypca.PCA(standardize=True).fit(path).explained_variance_, VALUES, rtol=1e-10)
        if sys.platform == "linux":
            assert str(path) not in Path("/proc/self/maps").read_text()
            assert path not in {each.resolve() for each in Path("/proc/self/fd").iterdir()}
        Path("new").write_text("new")
        os.replace("new", path)
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.npy", "t.npz"])
def test_no_copy_of_a_piped_file_stays_behind(name):
    Path("temporary").mkdir()
    result = subprocess.run(
        [sys.executable, "-m", "arraypca", "analyze", "/dev/stdin::X" if name == "t.npz" else "-", "--json"],
        input=written(name).read_bytes(),
        env=os.environ | {"TMPDIR": str(Path("temporary").absolute())},
        capture_output=True,
    )
    assert_whole_table(result.stdout)
    assert os.listdir("temporary") == []


@only_windows
@pytest.mark.parametrize("held", ["model.npz", "out/loadings.csv"])
def test_an_output_that_another_program_has_open(run, held):
    flags = "--out out --workbook t.xlsx --save model.npz"
    TABLE.to_csv("t.csv", index=False)
    run(f"analyze t.csv {flags}")
    before = contents()
    with open(held, "rb"):
        error = run(f"analyze t.csv -k 1 {flags}", 1).err
    assert f"{Path(held)}: It is read-only, or open in a program such as Excel. Close it" in error
    assert contents() == before
    run(f"analyze t.csv -k 1 {flags}")
    assert contents()[Path(held)] != before[Path(held)]


@only_windows
@pytest.mark.parametrize("held", ["scores.npy", "scores.ids.parquet"])
def test_scores_and_their_ids_change_together_or_not_at_all(run, held):
    NAMED.to_csv("t.csv", index=False)
    NAMED[::-1].to_csv("reversed.csv", index=False)
    run("analyze t.csv --label name --save model.npz")
    run("transform model.npz t.csv --out scores.npy")
    before = contents()
    with open(held, "rb"):
        assert (
            f"{held}: It is read-only, or open"
            in run("transform model.npz reversed.csv --out scores.npy", 1).err
        )
    assert contents() == before
    run("transform model.npz reversed.csv --out scores.npy")


@only_windows
def test_a_file_that_is_held_for_a_moment_is_waited_for(monkeypatch):
    arraypca.PCA(1).fit(TABLE).save("model.npz")
    with open("model.npz", "rb") as held:
        monkeypatch.setattr("time.sleep", lambda _: held.close())
        arraypca.PCA(2).fit(TABLE).save("model.npz")
    assert arraypca.load("model.npz").n_components_ == 2


def test_a_read_only_output_leaves_no_draft():
    arraypca.PCA(1).fit(TABLE).save("model.npz")
    os.chmod("model.npz", stat.S_IREAD)
    try:
        arraypca.PCA(2).fit(TABLE).save("model.npz")
    except PermissionError:  # Elsewhere it is the folder that gives permission.
        assert WINDOWS
    assert os.listdir() == ["model.npz"]
