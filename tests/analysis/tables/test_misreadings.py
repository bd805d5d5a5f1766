"""Tables that invite a wrong reading give the right one, a warning or an error, and never a wrong result."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import arraypca
from arraypca import analyze
from arraypca._analysis.tables.files import Files
from arraypca._analysis.tables.table import ReadOptions
from arraypca._analysis.tables.text import delimited

X = np.random.default_rng(0).normal(size=(20, 3))
ROWS = "r1,1.5,2.2,7\nr2,2.5,1.1,3\nr3,3.1,5.5,4\nr4,4.7,3.3,9\nr5,2.2,8.1,1\n"


@pytest.fixture
def file(tmp_path):
    def file(content, name="t.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return file


def numbers(*paths, **options):
    table = Files(paths).open(ReadOptions(**options))
    names = [name for name in table.names if table.kinds[name] == "number"]
    return np.concatenate([rows.numbers for rows in table.read(names, [])]).tolist()


def test_positions_are_those_of_the_analysed_table(tmp_path):
    result = analyze(X, columns=[2, 0, 1])
    assert_allclose(result.transform(X), result.scores)
    fewer = analyze(X, columns=[2, 0])
    assert_allclose(fewer.transform(X[:, [2, 0]]), fewer.scores)
    np.savetxt(tmp_path / "t.csv", X, delimiter=",")
    analyze(tmp_path / "t.csv", columns=["V3", "V1", "V2"]).save(tmp_path / "m.npz")
    assert_allclose(arraypca.load(tmp_path / "m.npz").transform(tmp_path / "t.csv"), result.scores)


SPECTRA = "A,0.12,0.3,0.5,1\nB,0.4,0.1,0.2,0.9\nC,0.3,0.7,0.1,0.2\nD,0.5,0.5,0.6,0.1\n"


@pytest.mark.parametrize(
    "content",
    [
        "sample,400,450,500,600\n" + SPECTRA,
        "sample,4000,3200,1700,650\n" + SPECTRA,
        "gene,0,5,10,30,60\nA,12,25,3,71,44\nB,41,2,73,34,11\nC,52,62,13,24,0\n",
        "sample,0.5,1,2,4,8\nA,1.2,2.1,3.3,7.1,4.4\nB,4.1,2.2,7.3,3.4,1.1\nC,5.2,6.2,1.3,2.4,9.1\n",
        "0.1,0.2,0.5\n0.123,0.871,0.344\n0.412,0.021,0.733\n0.529,0.626,0.139\n",
        ",7,2,5,3\n" + SPECTRA,
    ],
)
def test_unevenly_spaced_names_are_not_data(file, content):
    with pytest.raises(ValueError, match="--header 1 for names, or --header 0"):
        numbers(file(content))
    assert len(numbers(file(content), header=1)) == content.count("\n") - 1


def test_blank_corner_above_labels_makes_a_header(file):
    assert analyze(file(",0.5,1,2,4\n" + SPECTRA)).loadings.index.tolist() == ["0.5", "1", "2", "4"]


@pytest.mark.parametrize("start", ["0.31,0.52,1.47", "1.47,0.52,-0.31", ",0.52,1.47"])
def test_first_row_that_happens_to_be_sorted_is_data(file, start):
    assert len(numbers(file(start + "\n1.21,-0.44,0.93\n0.18,1.66,-0.72\n-1.05,0.87,0.26\n"))) == 4


@pytest.mark.parametrize("separator", "\t |")
def test_points_among_whole_numbers_may_group_thousands(file, separator):
    path = file("a,b\n1.200,25\n2.500,11\n900,33\n850,31\n".replace(",", separator))
    with pytest.raises(ValueError, match=r"line 2, column 'a': '1.200' could be 1200.*--decimal"):
        numbers(path)
    assert numbers(path, decimal=",")[0] == [1200, 25]
    assert numbers(file("a,b\n1.200,25\n2.517,11\n".replace(",", separator))) == [[1.2, 25], [2.517, 11]]


@pytest.mark.parametrize("arrow_from", [0, 1 << 30])
@pytest.mark.parametrize("separator", ";\t")
def test_decimal_mark_stays_open_below_whole_numbers(file, monkeypatch, separator, arrow_from):
    monkeypatch.setattr(delimited, "ARROW_FROM", arrow_from)

    def ending(lines):
        return file(("a;b;c;d\n" + "7;3;9;5\n" * 8000 + lines).replace(";", separator))

    for value in ("1.200", "1,234"):
        with pytest.raises(ValueError, match=f"line 8002, column 'a': '{value}' could be"):
            numbers(ending(f"{value};3;4;5\n"))
    assert numbers(ending("1.200;3,5;4;5\n"))[-1] == [1200, 3.5, 4, 5]
    assert numbers(ending("1.200;3.5;4;5\n"))[-1] == [1.2, 3.5, 4, 5]


def test_point_is_not_assumed_beside_a_file_with_decimal_commas(file, tmp_path):
    first, second = file("a\tb\n1,5\t1.200\n2,5\t700\n3,25\t2.100\n"), file("a\tb\n2\t1.200\n", "new.tsv")
    analyze(first).save(tmp_path / "m.npz")
    model = arraypca.load(tmp_path / "m.npz")
    for attempt in (lambda: model.transform(second), lambda: analyze([second, first])):
        with pytest.raises(ValueError, match=r"new.tsv, line 2, column 'b'.*--decimal"):
            attempt()
    assert numbers(first, second, decimal=",")[-1] == [2, 1200]
    assert_allclose(model.transform(file("a,b\n1.5,1200\n", "us.csv")), model.transform(first)[:1])


@pytest.mark.parametrize(("header_end", "row_end"), [("", ""), ("", ","), (",", ",")])
def test_empty_surplus_field_does_not_hide_a_shift(file, header_end, row_end):
    rows = ["x,1,2,foo", "y,1,300,4,", "z,5,1,k", "w,2,2,bar", "q,7,3,baz"]
    content = f"name,a,b,note{header_end}\n" + "".join(f"{row}{row_end}\n" for row in rows)
    with pytest.raises(ValueError, match=r"line 3 has \d fields"):
        numbers(file(content))
    assert numbers(file(content.replace("1,300", "1300")))[1] == [1300, 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("y,<LOD,n.d.,", "line 4, column 'weight': 'n.d.' is not a number"),
        ("y,low,n.d.,absent", "lines 1 and 4 could both be the header"),
    ],
)
def test_row_of_stray_words_is_not_the_header(file, row, message):
    with pytest.raises(ValueError, match=message):
        numbers(file(f"name,height,weight,age\nw,170,,\nx,NA,NA,NA\n{row}\n{ROWS}"))


def test_block_of_remarks_above_the_header(file):
    assert len(numbers(file(f"device,by,site,run\nX1,me,here,3\n\nname,a,b,c\n{ROWS}"))) == 5


def test_ditto_marks_that_swallow_a_row(file):
    ditto = file('name,a,b,note\nx,1,2,foo\ny,3,4,"\nz,5,1,"\nw,2,2,bar\nq,7,3,baz\n')
    wrapped = file('name,a,b,note\n"two\nlines",1,2,foo\ny,3,4,"and\nmore"\nz,5,1,k\n', "wrapped.csv")
    result = analyze(wrapped)
    for attempt in (
        lambda: analyze(ditto),
        lambda: analyze([wrapped, ditto]),
        lambda: result.transform(ditto),
    ):
        with pytest.warns(UserWarning, match="lines 3 to 4 are read as one row"):
            attempt()


@pytest.mark.parametrize("values", [X, np.eye(4)[[0, 1, 2, 3, 1, 0]]])
def test_rows_in_another_order_are_noticed(tmp_path, values):
    frame = pd.DataFrame(values).add_prefix("c")
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = analyze(tmp_path / "t.csv", 2, weights=np.arange(len(frame)) + 1)
    frame[::-1].to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="changed since"):
        _ = result.row_contributions


@pytest.mark.parametrize(
    ("index", "labels"),
    [
        (pd.RangeIndex(101, 121, name="pid"), [*range(101, 121)]),
        (pd.RangeIndex(40, 0, -2), [*range(40, 0, -2)]),
        (pd.RangeIndex(20), [*range(1, 21)]),
        (
            pd.MultiIndex.from_product([list("wxyz"), range(5)]),
            [f"{g}, {i}" for g in "wxyz" for i in range(5)],
        ),
    ],
)
def test_parquet_keeps_what_pandas_stored(tmp_path, index, labels):
    frame = pd.DataFrame(X, index, list("abc")).assign(group=pd.Categorical([1, 2] * 10))
    frame.to_parquet(tmp_path / "t.parquet")
    result = analyze(tmp_path / "t.parquet")
    assert (result.scores.index.tolist(), result.scores.index.name == "pid") == (labels, index.name == "pid")
    assert_allclose(result.scores, analyze(X).scores)
    assert result.transform(tmp_path / "t.parquet").index.tolist() == labels


def test_parts_of_a_frame_with_the_default_index(tmp_path):
    frame, paths = pd.DataFrame(X, columns=list("abc")), [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    frame[:10].to_parquet(paths[0])
    frame[10:].to_parquet(paths[1])
    assert analyze(paths).scores.index.tolist() == [*range(1, 21)]
    assert analyze(pa.Table.from_pandas(frame[5:]).slice(3)).scores.index.tolist() == [*range(12)]


def test_csv_of_an_unnamed_index_with_two_levels(tmp_path):
    index = pd.MultiIndex.from_product([range(2020, 2024), range(5)])
    pd.DataFrame(X, index, list("abc")).to_csv(tmp_path / "t.csv")
    scores = analyze(tmp_path / "t.csv").scores
    assert scores.index.tolist() == [f"{year}, {wave}" for year, wave in index]
    assert_allclose(scores, analyze(X).scores)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("placeholders", [7499, 9000])
def test_numbers_below_a_long_run_of_placeholders(tmp_path, form, placeholders):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 900, (10_000, 4)), columns=list("abcd"))
    data = frame.assign(d=frame["d"].astype(str).mask(frame.index < placeholders, "-"))
    if form != "frame":
        getattr(data, f"to_{form}")(tmp_path / "t", index=False)
        data = tmp_path / "t"
    with pytest.raises(ValueError, match="column 'd': '-' is not a number"):
        analyze(data)


def test_numbers_that_a_frame_holds_as_text():
    def with_column(*cells):
        return pd.DataFrame(X).assign(p=pd.Series(cells * 10, dtype=object))

    for cells, finding in ((("1,234", "2,345"), "could be 1234"), (("1,5", "2,25"), "with a decimal point")):
        with pytest.raises(ValueError, match=f"row 0, column 'p'.*{finding}.*convert it") as error:
            analyze(with_column(*cells))
        assert "--decimal" not in str(error.value)
    for cells, values in ((("1,234", "2.5"), (1234, 2.5)), ((1.234, 5), (1.234, 5))):
        expected = analyze(with_column(*values).astype(float), standardize=False).summary
        assert_allclose(analyze(with_column(*cells), standardize=False).summary, expected)


def test_workbook_with_unsaved_formulas_or_a_cut_sheet(tmp_path):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append([None, "a", "b", "void", "product"])
    for line, row in enumerate(X.tolist(), 2):
        book.active.append([None, *row[:2], None, f"=B{line}*C{line}"])
    book.save(saved)
    (tmp_path / "t.xlsx").write_bytes(saved.getvalue())
    with pytest.warns(UserWarning, match=r"formulas there but no values: 'product'\."):
        analyze(tmp_path / "t.xlsx")
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -200 if "sheet1" in name else None])
    with pytest.raises(ValueError, match="no readable xlsx"):
        analyze(tmp_path / "cut.xlsx")


@pytest.mark.parametrize("new", ["id,a,b,c\nq,,,\n", "id;a;b;c\nq;;;\n", "id a b c\nq NA NA NA\n"])
def test_new_row_without_any_value(file, new):
    result = analyze(file("id,a,b,c\n" + ROWS), label="id")
    with pytest.warns(UserWarning, match="1 of 1 rows have missing values"):
        scores = result.transform(file(new, "new.csv"), missing="mean")
    assert scores.index.tolist() == ["q"]
    assert scores.isna().all(axis=None)


def test_row_names_that_r_made_unique(file):
    path = file('"a" "b"\n"1" 2 3\n"1.1" 5 6\n"3" 9 1\n')
    with pytest.raises(ValueError, match="Pass --row-names"):
        numbers(path)
    assert numbers(path, row_names=True) == [[2, 3], [5, 6], [9, 1]]


def test_flag_that_applies_to_no_file(file, tmp_path):
    csv, parquet = file("a,b\n1,9\n4,2\n"), tmp_path / "t.parquet"
    pd.read_csv(csv).to_parquet(parquet)
    with pytest.raises(ValueError, match=r"--sheet\) applies to xlsx files"):
        numbers(csv, sheet="data")
    with pytest.raises(ValueError, match=r"--row-names\) applies to text and xlsx files.*--label"):
        numbers(parquet, row_names=True)
    assert numbers(csv, parquet, delimiter=",") == [[1, 9], [4, 2]] * 2


def test_row_names_without_a_header_are_one_column(file):
    assert numbers(file("7,1.5,2,\n9,4.5,1,\n8,0.5,6,\n"), row_names=True) == [[1.5, 2], [4.5, 1], [0.5, 6]]


def test_title_with_as_many_words_as_columns_is_skipped(file):
    assert numbers(file("Annual survey\n\nheight weight\n1 2\n4 6\n7 1\n")) == [[1, 2], [4, 6], [7, 1]]
