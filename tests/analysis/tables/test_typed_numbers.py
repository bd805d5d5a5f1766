"""Numbers as people type them, and ordinary files in unusual dress."""

import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from oracle import correlated
from outcomes import asked, assert_is_of

from arraypca import analyze

CLEAN = pd.DataFrame(correlated(20, 3, offset=0).round(2), columns=["moss", "fern", "reed"])
STYLES = {
    "dollars": lambda value: f"{'-' * (value < 0)}${abs(value)}",
    "euros": lambda value: f"{value} €",
    "per cent": lambda value: f"{value}%",
    "brackets": lambda value: f"({-value})" if value < 0 else f"{value}",
    "triangles": lambda value: f"{value}".replace("-", "▲"),
    "final minus": lambda value: f"{abs(value)}{'-' * (value < 0)}",
    "flags": lambda value: f"{value}{' b' * (value > 0)}",
    "stars": lambda value: f"{value}{'**' * (value > 0)}",
}


@pytest.fixture(params=["csv", "xlsx", "parquet", "frame"])
def saved(request, tmp_path):
    def saved(frame):
        path = tmp_path / f"t.{request.param}"
        if request.param == "frame":
            return frame
        getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return path

    return saved


def with_cells(**cells):
    fern = CLEAN["fern"].map(str)
    for row, cell in cells.items():
        fern[int(row[1:])] = cell
    return CLEAN.assign(fern=fern)


@pytest.mark.parametrize("style", STYLES)
def test_the_values_are_those_of_the_clean_table(saved, style):
    table = saved(CLEAN.assign(fern=CLEAN["fern"].map(STYLES[style])))
    assert_is_of(result := analyze(table), CLEAN)
    assert "'fern'" in result.notes[0]
    assert_allclose(result.descriptives["mean"], CLEAN.mean())
    assert_allclose(result.transform(table), result.scores)


def test_an_error_of_a_spreadsheet_is_missing(saved):
    assert_is_of(analyze(saved(with_cells(r4="#DIV/0!")), missing="drop"), CLEAN.drop(4))


def test_two_units_in_a_column_are_refused(saved):
    percent = CLEAN.assign(fern=CLEAN["fern"].map(STYLES["per cent"]))
    with pytest.raises(ValueError, match=r"'fern': '0\.5' is not in %"):
        analyze(saved(percent.assign(fern=[*percent["fern"][:-1], "0.5"])))
    model = analyze(saved(CLEAN.assign(fern=CLEAN["fern"].map(STYLES["dollars"]))))
    with pytest.raises(ValueError, match=r"is not in \$"):
        model.transform(saved(CLEAN.assign(fern=CLEAN["fern"].map(STYLES["euros"]))))


@pytest.mark.parametrize(("rule", "share"), [("half", 0.5), ("zero", 0), ("missing", np.nan)])
def test_values_below_a_limit(saved, rule, share):
    table = saved(with_cells(r0="<0.7", r9="< 0.2"))
    message, options = asked(table)
    assert ("below a limit of detection in 'fern'" in message, options) == (True, {"below_limit": "half"})
    expected = CLEAN.copy()
    expected.loc[[0, 9], "fern"] = 0.7 * share, 0.2 * share
    assert_is_of(analyze(table, below_limit=rule, missing="drop"), expected.dropna())


def test_a_limit_that_is_not_stated_has_no_half(saved):
    table = saved(with_cells(r3="< LOD"))
    assert asked(table)[1] == {"below_limit": "zero"}
    with pytest.raises(ValueError, match="does not state the limit"):
        analyze(table, below_limit="half")


def test_a_comma_that_nothing_settles_matters_only_to_the_scale(rng, tmp_path):
    clean, path = pd.DataFrame(rng.integers(1000, 9999, (20, 3)), columns=list("abc")), tmp_path / "t.csv"
    clean.map("{:,}".format).to_csv(path, index=False)
    assert_is_of(analyze(path), clean)
    assert "no other value settles it" in asked(path, standardize=False)[0]
    for mark, scale in (("point", 1), ("comma", 1000)):
        assert_allclose(
            analyze(path, standardize=False, decimal=mark).descriptives["mean"], clean.mean() / scale
        )


def test_decimal_commas_in_a_workbooks_text_cells(tmp_path):
    CLEAN.map(lambda value: str(value).replace(".", ",")).to_excel(tmp_path / "t.xlsx", index=False)
    assert_is_of(analyze(tmp_path / "t.xlsx"), CLEAN)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("euc-jp", ["身長", "体重", "年齢"]),
        ("cp1250", ["výška", "šířka", "příjem"]),
        ("cp1251", ["рост", "масса", "возраст"]),
        ("cp1252", ["größe", "côté", "año"]),
    ],
)
def test_code_pages(tmp_path, encoding, names):
    CLEAN.set_axis(names, axis=1).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert analyze(tmp_path / "t.csv").loadings.index.tolist() == names


@pytest.mark.parametrize(
    "edits",
    [
        {
            rb"http://schemas.openxmlformats.org/spreadsheetml/2006/": b"http://purl.oclc.org/ooxml/spreadsheetml/",
            rb"http://schemas.openxmlformats.org/officeDocument/2006/": b"http://purl.oclc.org/ooxml/officeDocument/",
        },
        {rb"<fill>.*?</fill>": b"<fill/>"},
        {rb">fern<": b">fern_x000D_<"},
    ],
    ids=["strict", "empty fill", "escaped return"],
)
def test_workbooks_of_other_programs(tmp_path, edits):
    book = openpyxl.Workbook()
    for row in [list(CLEAN), *CLEAN.to_numpy().tolist()]:
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as other,
    ):
        for name in plain.namelist():
            content = plain.read(name)
            for old, new in edits.items():
                content = re.sub(old, new, content)
            other.writestr(name, content)
    assert_is_of(result := analyze(tmp_path / "t.xlsx"), CLEAN)
    assert list(result.loadings.index) == list(CLEAN)


def test_times_that_pandas_cannot_hold(tmp_path):
    last = (datetime.date(9999, 12, 31) - datetime.date(1582, 10, 14)).total_seconds()
    pyreadstat.write_sav(CLEAN.assign(end=last), str(tmp_path / "t.sav"), variable_format={"end": "DATE11"})
    times = pa.array(range(1, 21), pa.int64()).cast(pa.time64("ns"))
    pq.write_table(pa.table({"at": times, **CLEAN}), tmp_path / "t.parquet")
    for name in ("t.sav", "t.parquet"):
        assert_is_of(analyze(tmp_path / name), CLEAN)
