"""Files as they are published. Each message's advice is followed, and must lead to the clean table's result."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from oracle import correlated

from arraypca._analysis.tables import workbook_limits
from arraypca._analysis.tables.text import delimited

CLEAN = pd.DataFrame((correlated(12, 3) + 20).round(2), columns=["moss", "fern", "reed"])
HEAD, *LINES = CLEAN.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
BODY = "".join(LINES)
DATED = "".join(f"{row + 1}/1/2031,{line}" for row, line in enumerate(LINES))
TOTALS = ",".join(map(str, CLEAN.sum().round(2))) + "\n"
MEANS = ",".join(map(str, CLEAN.mean().round(2))) + "\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(output, expected=CLEAN):
    content = json.loads(output.out)
    assert (output.err, content["rows_used"]) == ("", len(expected))
    assert_allclose(content["eigenvalues"], np.linalg.eigvalsh(expected.corr())[::-1], atol=1e-12)


def with_column(values):
    return CLEAN.assign(x=values).to_csv(index=False)


# The file, its exit status, the advice to pick out of the message, and what the user adds to that.
ADVISED = {
    "word": (HEAD + BODY + "1,?,2\n", 1, r"--na-values [^)]+", "--missing drop"),
    "dashes": (HEAD + BODY + "1,--,2\n", 1, r"--na-values[^)]+", "--missing drop"),
    "phrase": (HEAD + BODY + "1,don't know,2\n", 1, r"--na-values [^)]+", "--missing drop"),
    "word, its line": (HEAD + BODY + "1,?,2\n", 1, r"--skip-lines \d+", ""),
    "word, its column": (with_column([*range(5, 16), "bad"]), 1, "--exclude", "x"),
    "blank": (HEAD + BODY + "1,,2\n", 1, "--missing drop", ""),
    "comma": (HEAD + BODY + '1,"<0,5",2\n', 1, r"--na-values [^)]+", "--missing drop"),
    "colon": (HEAD + BODY + "1,9:99,2\n", 1, r"--na-values [^)]+", "--missing drop"),
    "years as names": ("2019,2020,2021\n" + BODY, 1, "--header 1", ""),
    "axis": (with_column(950.5 + 3.9 * np.arange(12)), 0, "--label", "x"),
    "separator": ((HEAD + BODY).replace(",", ":"), 1, "--delimiter", ":"),
    "row names": (HEAD + "".join(f"{row}.5,{line}" for row, line in enumerate(LINES)), 1, "--row-names", ""),
    "decimal": (
        CLEAN.mul(100).round().to_csv(index=False, sep=";", float_format="{:,.0f}".format),
        1,
        "--decimal point",
        "",
    ),
}


@pytest.mark.parametrize("kind", ADVISED)
def test_following_the_advice(run, kind):
    content, status, advice, added = ADVISED[kind]
    Path("t.csv").write_text(content)
    flags = re.search(advice, run("analyze t.csv", status).err)[0]
    check(run(f"analyze t.csv --json {flags} {added}"))


UNAIDED = {
    "totals": HEAD + BODY + TOTALS,
    "totals and means": HEAD + BODY + TOTALS + MEANS + ",,\n,,\n",
    "end marker": HEAD + BODY + "!end\n",
    "notes": "day," + HEAD + DATED + ",,,\nA note,,,\nAnother,,,\n",
    "units": HEAD + "cm,kg,s\n" + BODY,
    "no units": HEAD + "-,-,-\n" + BODY,
    "units after a blank line": HEAD + "\ncm,kg,s\n" + BODY,
    "three headers": HEAD + 'How?,"Why\nso?",When?\n{a},{b},{c}\n' + BODY,
    "letters above the header": "A,B,C\n" + HEAD + BODY,
    "details above the header": "Unit:,%,%,%\nMultiplier:,1,1,1\nday," + HEAD + DATED,
    "date": with_column(203101 + np.arange(12)),
    "one name twice": "moss,moss,reed\n" + BODY,
}


@pytest.mark.parametrize("kind", UNAIDED)
def test_what_needs_no_advice(run, kind):
    Path("t.csv").write_text(UNAIDED[kind])
    check(output := run("analyze t.csv --json"))
    assert json.loads(output.out)["acts"]


def test_several_files_with_totals(run):
    for name, rows in (("a.csv", CLEAN[:5]), ("b.csv", CLEAN[5:])):
        pd.concat([rows, rows.sum().to_frame().T]).to_csv(name, index=False)
    check(run("analyze a.csv b.csv --json"))
    check(run("analyze a.csv b.csv --json --skip-lines -1"))
    Path("a.csv").write_text(HEAD + "".join(LINES[:5]) + "A note\n")
    Path("b.csv").write_text(HEAD + "".join(LINES[5:]))
    check(run("analyze a.csv b.csv --json"))
    Path("a.csv").write_text(HEAD + BODY + "A note\n" + BODY)
    assert "skips the line in every file" in run("analyze a.csv b.csv", 1).err


@pytest.mark.parametrize(("chunk", "arrow_from"), [(7, 0), (1 << 21, 0), (1 << 21, 1 << 18)])
@pytest.mark.parametrize("lines", ["3,4,-1", "-1,3:4", "3 --skip-lines 4,16"])
def test_skipped_lines(run, monkeypatch, chunk, arrow_from, lines):
    monkeypatch.setattr(delimited, "CHUNK", chunk)
    monkeypatch.setattr(delimited, "ARROW_FROM", arrow_from)
    Path("t.csv").write_text(HEAD + LINES[0] + '1,2,3\n"open\n' + "".join(LINES[1:]) + "4,5,6\n\n \n")
    check(run(f"analyze t.csv --json --skip-lines {lines}"))
    assert "skipping lines 3,4,16" in run(f"analyze t.csv --skip-lines {lines}").out
    assert "ends at line 16" in run("analyze t.csv --skip-lines 99", 1).err
    run("analyze t.csv --skip-lines 4:2", 2)


def test_transform_skips_a_line_only_if_it_is_the_same_again(run):
    Path("t.csv").write_text("day," + HEAD + "Recipe:,5,1,2\n" + DATED)
    Path("next.csv").write_text("day," + HEAD + "Recipe:,7,7,3\n" + DATED)
    Path("plain.csv").write_text("day," + HEAD + DATED)
    CLEAN.to_parquet("t.parquet")
    run("analyze t.csv --skip-lines 2 --save model.npz")
    scores = {run(f"transform model.npz {name}").out for name in ("t.csv", "next.csv", "plain.csv")}
    assert [text.count("\n") for text in scores] == [13]
    assert "as in the analysis: line 2" in run("transform model.npz next.csv").err
    assert run("transform model.npz next.csv --skip-lines -1").out.count("\n") == 12
    assert run("transform model.npz t.parquet").out.count("\n") == 13
    assert run("transform model.npz t.csv --skip-lines 0").out.count("\n") == 14


def test_transform_says_when_it_does_not_skip_a_line_again(run):
    Path("t.csv").write_text("day," + HEAD + DATED + "Total," + TOTALS)
    Path("quoted.csv").write_text("day," + HEAD + DATED + '"Total",' + MEANS)
    Path("longer.csv").write_text("day," + HEAD + DATED * 2 + "Total," + TOTALS)
    run("analyze t.csv --skip-lines 14 --save model.npz")
    assert run("transform model.npz quoted.csv").out.count("\n") == 13
    assert "The analysis had --skip-lines 14" in run("transform model.npz longer.csv").err
    for lines, count in (("-1", 25), ("0", 26)):
        output = run(f"transform model.npz longer.csv --skip-lines {lines}")
        assert (output.err, output.out.count("\n")) == ("", count)


def test_lists_ranges_and_codes_as_typed(run):
    frame = CLEAN.assign(**{"a:b": CLEAN["moss"] ** 2, "z": CLEAN["fern"] ** 3})
    frame.to_csv("t.csv", index=False)
    for flags, columns in {
        "--columns fern:a:b": ["fern", "reed", "a:b"],
        "--columns moss,a:b": ["moss", "a:b"],
        "--columns moss:z --exclude fern:reed": ["moss", "a:b", "z"],
    }.items():
        check(run(f"analyze --json {flags} t.csv"), frame[columns])
    check(run("analyze --json --columns moss:reed --supplementary fern t.csv"), frame[["moss", "reed"]])
    check(run("analyze --json --log1p t.csv"), np.log1p(frame))
    logged = np.log1p(frame[["moss", "reed"]])
    check(run("analyze --json --label fern --columns moss:reed --log1p moss:z t.csv"), logged)
    assert "Write 'moss:z'" in run("analyze t.csv --columns z:moss", 1).err
    Path("t.csv").write_text(HEAD + BODY + "-,.,1\n-999,-888,1\n")
    check(run("analyze --json --missing drop --na-values -999,-888 . - t.csv"))
    check(run("analyze --json --missing drop --na-values -999,.,-,-888 t.csv"))
    check(run("analyze --json --missing drop --na-values '.' - '-999, -888' t.csv"))
    Path("u.csv").write_text(HEAD + BODY + '"<0,5",n.d.,1\n5,1,0\n')
    assert (
        '"rows_used": 13' in run("analyze --json --missing drop --na-values <0,5,n.d. 1,000+ 0,5% u.csv").out
    )
    assert "takes no range" in run("analyze t.csv --na-values=-999:-888", 1).err
    assert "by itself" in run("analyze t.csv --na-values 98,99", 1).err


def test_genes_in_rows(run):
    CLEAN.T.rename_axis("gene").add_prefix("s").assign(span=[9, 1, 5]).to_csv("t.tsv", sep="\t")
    flags = "--label gene --exclude span --transpose --log1p"
    check(run(f"analyze t.tsv --json {flags} --save model.npz --columns moss:reed"), np.log1p(CLEAN))
    assert [line.split(",")[0] for line in run("transform model.npz t.tsv").out.splitlines()][1:3] == [
        '"s0"',
        '"s1"',
    ]


@pytest.mark.parametrize("program", ["sav", "zsav", "dta", "old dta"])
@pytest.mark.usefixtures("one_pair")
def test_spss_and_stata(run, program):
    frame = pd.concat([CLEAN, CLEAN[:1].assign(fern=-9.0)], ignore_index=True).assign(
        site=[1.0, 2.0] * 6 + [1.0]
    )
    labels = {
        "column_labels": {"moss": "Moss cover"},
        "variable_value_labels": {"site": {1: "north", 2: "south"}},
    }
    if "sav" in program:
        options = {"missing_ranges": {"fern": [-9]}, "variable_measure": {"site": "nominal"}}
        pyreadstat.write_sav(frame, "t", compress=program == "zsav", **options, **labels)
        check(run("analyze t --missing drop --json"))
    else:
        frame["fern"] = [*CLEAN["fern"], "a"]
        version = 10 if program == "old dta" else 15
        pyreadstat.write_dta(frame, "t", version=version, missing_user_values={"fern": ["a"]}, **labels)
    assert "'fern' 1 (first at t, row 13)" in run("analyze t", 1).err
    check(run("analyze t --missing drop --color site --json --report report.html"))
    page = Path("report.html").read_text(encoding="utf-8")
    assert "moss: Moss cover" in page
    assert "site: south" in page
    Path("t").write_bytes(Path("t").read_bytes()[:200])
    assert "Copy it again" in run("analyze t", 1).err


@pytest.mark.parametrize("code", ["8", '"Don\'t know"'])
@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_code_and_its_value_label_are_one(run, write, code):
    frame = CLEAN.assign(q=[1.0, 2, 8, 4, 5, 3] * 2, person=[8.0, 3, 11, 5, 1, 12, 7, 2, 10, 4, 9, 6])
    write(
        frame,
        "t",
        variable_value_labels={"q": {8: "Don't know"}, "person": {n: f"P{n}" for n in range(1, 13)}},
    )
    flags = f"--label person --na-values {code} --encoding latin-1"
    check(run(f"analyze t {flags} --missing drop --json"), frame[frame["q"] != 8].drop(columns="person"))
    run(f"analyze t {flags} --categorical q --workbook t.xlsx")
    rows = pd.read_excel("t.xlsx", "rows")
    assert (rows["person"][0], rows["q"].isna().tolist()) == ("P8", (frame["q"] == 8).tolist())


def test_a_month_in_spss_is_a_date(run):
    months = 13e9 + 2.6e6 * np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])
    pyreadstat.write_sav(CLEAN.assign(when=months), "t", variable_format={"when": "MOYR8"})
    check(run("analyze t --json"))


def workbook(**cells):
    book = openpyxl.Workbook()
    for row in [list(CLEAN), *CLEAN.to_numpy().tolist()]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return book


def test_a_stray_cell_far_from_the_table(run):
    workbook(XFD20000="x").save("t.xlsx")
    output = run("analyze t.xlsx --json")
    assert "XFD20000" in output.err
    output.err = ""
    check(output)


def test_a_first_sheet_of_notes_and_a_note_below_the_table(run):
    book = workbook(A15="A note")
    book.create_sheet("Notes", 0).append(["Made up, for a test"])
    book.save("t.xlsx")
    check(run("analyze t.xlsx --json"))
    assert "--skip-lines 15" in run("analyze t.xlsx --sheet Sheet --as-is", 1).err
    check(run("analyze t.xlsx --sheet Sheet --skip-lines -1 --json"))


@pytest.mark.parametrize("shared", [False, True])
def test_limits_of_a_workbook(run, monkeypatch, shared):
    workbook(D2="long").save("small.xlsx")
    with (
        zipfile.ZipFile("small.xlsx") as small,
        zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as large,
    ):
        parts = {name: small.read(name) for name in small.namelist()}
        cell = b't="s"><v>1</v>' if shared else b't="inlineStr"><is><t>long</t></is>'
        sheet = "xl/worksheets/sheet1.xml"
        parts[sheet] = re.sub(rb'(?<=<c r="D2" ).*?(?=</c>)', cell, parts[sheet])
        parts["xl/sharedStrings.xml"] = b"<sst><si><t>a</t></si><si><t>long</t></si></sst>" if shared else b""
        for name, content in parts.items():
            large.writestr(name, content.replace(b">long<", b">" + b"x" * 3_000_000 + b"<"))
    assert "cell D2 holds over a megabyte" in run("analyze t.xlsx", 1).err
    for limit in ("MOST_CELLS", "MOST_BYTES"):
        monkeypatch.setattr(workbook_limits, limit, 20)
        assert "Save the sheet as CSV" in run("analyze small.xlsx", 1).err
