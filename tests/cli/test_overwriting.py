"""No output replaces a file that is not that kind of output of ours, and none is left half written."""

import csv
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from oracle import correlated

from arraypca import PCA, Moments, TruncatedSVD, analyze
from arraypca._cli import main

TABLE = pd.DataFrame(correlated(300, 3), columns=[*"xyz"])
FLAGS = ("--save", "--report", "--workbook")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("a.csv", index=False)
    TABLE.to_csv("b.csv", index=False)
    return tmp_path


def command(*arguments, before="", **options):
    code = f"import sys\n{before}\nfrom arraypca._cli import main\nsys.exit(main(sys.argv[1:]))"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, text=True, **options
    )


@pytest.mark.usefixtures("one_pair")
def test_only_an_output_of_the_same_kind_is_replaced(folder, capfd):
    TABLE.to_excel("data.xlsx", sheet_name="summary")
    np.savez("data.npz", header=np.arange(3))
    for flag in FLAGS * 2:
        assert main(["analyze", "a.csv", flag, flag[2:]]) == 0
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for flag in FLAGS:
        for path in before.keys() - {folder / flag[2:], folder / "b.csv"}:
            assert main(["analyze", flag, path.name, "b.csv"]) == 1
            assert "is left as it is" in capfd.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_workbook_that_was_edited_is_its_owners():
    result = analyze(TABLE, 1)
    result.to_excel("book.xlsx")
    book = openpyxl.load_workbook("book.xlsx")
    book["scores"]["D2"] = "Look into this"
    book.save("book.xlsx")
    with pytest.raises(FileExistsError, match="left as it is"):
        result.to_excel("book.xlsx")


def test_every_save_keeps_a_data_file_and_takes_an_empty_one(folder):
    np.save("rows.npy", TABLE)
    rows = np.load("rows.npy", mmap_mode="r")
    for thing in (PCA(2).fit(rows), TruncatedSVD().fit(rows), Moments.of(rows), analyze(rows)):
        with pytest.raises(FileExistsError, match="delete that one first"):
            thing.save("rows.npy")
        (folder / "reserved").write_bytes(b"")
        thing.save("reserved")
    assert np.array_equal(np.load("rows.npy"), TABLE)


def test_standard_output_is_not_an_input(folder):
    analyze("a.csv").save("model.npz")
    for arguments in (["transform", "model.npz", "b.csv"], ["analyze", "b.csv"]):
        with open("b.csv", "a") as output:
            assert "is an input" in command(*arguments, stdout=output).stderr
    assert (folder / "b.csv").read_bytes() == (folder / "a.csv").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
@pytest.mark.parametrize("flag", [*FLAGS, "--out"])
def test_a_failed_write_gives_one_message_and_leaves_nothing(folder, flag):
    limit = (
        "import resource, warnings; warnings.simplefilter('ignore'); import matplotlib.figure\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    )
    (folder / "temporary").mkdir()
    result = command(
        "analyze", "a.csv", flag, "output", before=limit, env=os.environ | {"TMPDIR": "temporary"}
    )
    assert (result.returncode, result.stderr) == (1, "arraypca: error: output: File too large.\n")
    assert sorted(path.name for path in folder.rglob("*")) == ["a.csv", "b.csv", "temporary"]


@pytest.mark.parametrize("flag", ["--save", "--out"])
def test_the_next_run_removes_what_a_killed_one_left(folder, flag):
    def run(**options):
        with open("a.csv") as piped:
            environment = os.environ | {"TMPDIR": str(folder)}
            return command("analyze", "-", "-k", "1", flag, "output", stdin=piped, env=environment, **options)

    killing = "import os; os.replace = lambda *_: os.kill(os.getpid(), 9)"
    assert run(before=killing).returncode in (9, -9)
    drafts = [*folder.rglob("*arraypca-[0-9]*")]
    assert len(drafts) >= 2
    for draft in drafts if sys.platform == "win32" else ():
        os.utime(draft, (0, draft.stat().st_mtime - 60))
    assert run().returncode == 0
    assert not [*folder.rglob("*arraypca-[0-9]*")]


def test_a_draft_that_is_still_being_written_is_left_alone(monkeypatch):
    def save_meanwhile(_):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        PCA(1).fit(TABLE).save("model.npz")

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    PCA(2).fit(TABLE).save("model.npz")
    with np.load("model.npz") as archive:
        assert len(archive["model/components"]) == 2


def test_a_draft_that_is_about_to_be_moved_is_left_alone(monkeypatch):
    def save_meanwhile(*paths):
        monkeypatch.setattr(os, "replace", replace)
        PCA(1).fit(TABLE).save("model.npz")
        replace(*paths)

    replace = os.replace
    monkeypatch.setattr(os, "replace", save_meanwhile)
    PCA(2).fit(TABLE).save("model.npz")
    with np.load("model.npz") as archive:
        assert len(archive["model/components"]) == 2


def test_names_stay_text(folder):
    names = ["a;=3+3", "b\t@c", "d\uffff_x0041_"]
    TABLE.set_axis(names, axis=1).assign(row=names * 100).to_parquet("odd.parquet")
    assert (
        main(
            ["analyze", "odd.parquet", "-k", "1", "--label", "row", "--out", "out", "--workbook", "book.xlsx"]
        )
        == 0
    )
    for path in (folder / "out").glob("*.csv"):
        for separator in ",;\t":
            rows = csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator)
            assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)
    cells = [cell.value for cell in openpyxl.load_workbook("book.xlsx")["loadings"]["A"][1:]]
    assert [*map(openpyxl.utils.escape.unescape, cells)] == [*names[:2], "d\\uffff_x0041_"]
