"""A file as people save it gives the clean file's values, or a message that says why not."""

import gzip
import io
import os
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from arraypca._analysis.tables.files import Files
from arraypca._analysis.tables.table import MAX_COLUMNS, ReadOptions
from arraypca._analysis.tables.text import delimited
from arraypca._analysis.tables.text.lines import MAX_LINE

NAMES = ["身長", "体重", "年俸"]
LABELS = ["佐藤　太郎", "鈴木　一郎", "髙橋　次郎", "田中　花子", "伊藤　三郎", "渡辺　四郎"]
VALUES = np.array(
    [
        [183.5, 78, 1250],
        [182.25, -85, 900],
        [178.0, 83, 1500000],
        [171.5, 70, 22000],
        [190.75, 95, 640],
        [166.5, 61, 3100],
    ]
)


def written(separator=",", number="{:.10g}".format, header=True, label=True):
    rows = [[*map(number, row), name][: 3 + label] for row, name in zip(VALUES, LABELS, strict=True)]
    return "".join(separator.join(row) + "\n" for row in [[*NAMES, "選手名"][: 3 + label]] * header + rows)


def german(value):
    return f"{value:,.10g}".translate(str.maketrans(",.", ".,"))


def full_width(value):
    return "".join(chr(ord(char) + 0xFEE0) for char in f"{value:.10g}")


def with_row_names(separator, names, corner):
    header, *rows = written(separator).splitlines()
    return "\n".join(
        [corner + header, *(f"{name}{separator}{row}" for name, row in zip(names, rows, strict=True))]
    )


CLEAN = written()
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": written("\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp932": CLEAN.encode("cp932"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode("cp932")),
    "tabs": written("\t"),
    "pipes": written("|"),
    "spaces": written(" "),
    "aligned spaces": written(" ", "{:10.10g}".format),
    "full-width commas": written("，", full_width),
    "hash header": "# " + written(" "),
    "hash on the first name": "#" + written(" "),
    "remarks": "# made on Monday\n" + written(" ") + "# end\n",
    "semicolons": written(";"),
    "decimal commas": written(";", lambda value: f"{value:.10g}".replace(".", ",")),
    "decimal commas and points": written(";", german),
    "quoted decimal commas": written(",", lambda value: f'"{german(value)}"'),
    "thousands": written(",", '"{:,.10g}"'.format),
    "thousands in tabs": written("\t", "{:,.10g}".format),
    "thousands spaces": written(";", lambda value: f"{value:,.10g}".replace(",", "\u202f")),
    "exponents": written(",", "{:E}".format),
    "full-width digits": written(",", full_width),
    "minus sign": CLEAN.replace("-", "−"),
    "padding": written(" , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "2024 年の選手\n\n" + CLEAN,
    "title from a spreadsheet": "選手一覧,,,\n,,,\n" + CLEAN,
    "title in spaces": "Players of 2024\n" + written(" "),
    "separator notice": "sep=;\n" + written(";"),
    "write.csv": with_row_names(",", [f'"{row}"' for row in range(1, 7)], '"",'),
    "write.table": with_row_names(" ", [f'"{row}"' for row in (3, 1, 4, 15, 9, 2)], ""),
    "write.table with names": with_row_names("\t", "abcdef", ""),
    "pandas index": with_row_names(",", range(6), ","),
}


@pytest.fixture(params=["careful", "arrow", "small chunks"])
def read(request, tmp_path, monkeypatch):
    """Each way through a file must give the same values and the same messages."""
    if request.param != "careful":
        monkeypatch.setattr(delimited, "ARROW_FROM", 0)
    if request.param == "small chunks":
        monkeypatch.setattr(delimited, "CHUNK", 30)

    def read(content, label=None, **options):
        path = tmp_path / "table.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return contents(Files([path]).open(ReadOptions(**options)), label)

    return read


def contents(table, label=None):
    names = [name for name in table.names if table.kinds[name] == "number"]
    blocks = list(table.read(names, [label] if label else []))
    labels = [cell for rows in blocks for column in rows.texts for cell in column]
    return table, names, np.concatenate([rows.numbers for rows in blocks]), labels


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_same_as_the_clean_file(read, form):
    table, names, values, labels = read(SAME_AS_CLEAN[form], "選手名")
    assert (names, labels, table.findings) == (NAMES, LABELS, [])
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("label", [False, True])
def test_no_header_keeps_the_first_row(read, separator, label):
    table, names, values, _ = read(written(separator, header=False, label=label))
    assert names == ["V1", "V2", "V3"]
    assert ("no header", "") in table.readings[0][1]
    np.testing.assert_array_equal(values, VALUES)


def test_numeric_row_names_before_numbers_only(read):
    table, names, values, labels = read("a b\n10 1.5 2\n30 2.5 4\n20 0.5 7\n", "(row names)")
    assert (table.row_names, names, labels) == ("(row names)", ["a", "b"], ["10", "30", "20"])
    assert values.tolist() == [[1.5, 2], [2.5, 4], [0.5, 7]]


@pytest.mark.parametrize("separator", [" ", ","])
def test_surplus_joins_the_trailing_text_column(read, separator):
    content = written(separator).replace("　", separator)
    _, names, values, labels = read(content, "選手名")
    assert (names, labels) == (NAMES, [label.replace("　", separator) for label in LABELS])
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize("blank", ["", "NA", "NaN", " ", "#N/A", '""'])
def test_missing_values(read, blank):
    values = read(CLEAN.replace(",83,", f",{blank},"))[2]
    np.testing.assert_array_equal(values, np.where(VALUES == 83, np.nan, VALUES))


def test_row_of_missing_values_is_a_row(read):
    _, _, values, labels = read(CLEAN + ",,,欠席\nNA,NA,NA,\n,,,\n", "選手名")
    assert labels == [*LABELS, "欠席", None]
    assert np.isnan(values[6:]).all()


def test_quoted_line_break(read):
    content = CLEAN.replace("鈴木　一郎", '"鈴木\n1,2,3,""一郎"""')
    _, _, values, labels = read(content, "選手名")
    assert labels[1] == '鈴木\n1,2,3,"一郎"'
    np.testing.assert_array_equal(values, VALUES)
    with pytest.raises(ValueError, match="line 8, column '体重'"):
        read(content.replace(",61,", ",x,"))


@pytest.mark.parametrize("size", range(1, 60, 3))
def test_chunks_may_end_anywhere(tmp_path, monkeypatch, size):
    monkeypatch.setattr(delimited, "ARROW_FROM", 0)
    monkeypatch.setattr(delimited, "CHUNK", size)
    remarks = [["plain", 'say "x"', "7,8,z\n9,9,z\n\n1,1,z", "a\n\nb"][row * 3 % 7 % 4] for row in range(40)]
    frame = pd.DataFrame({"x": np.arange(40) / 4, "y": np.arange(40) % 3, "remark": remarks})
    frame.to_csv(tmp_path / "t.csv", index=False)
    _, _, values, labels = contents(Files([tmp_path / "t.csv"]).open(ReadOptions()), "remark")
    assert labels == remarks
    np.testing.assert_array_equal(values, frame[["x", "y"]])


REFUSED = {
    "stray word": (CLEAN.replace(",61,", ",abc,"), "line 7, column '体重': 'abc' is not a number"),
    "stray word first": (CLEAN.replace(",78,", ",?,"), r"line 2, column '体重': '\?'"),
    "stray word after empty lines": (CLEAN.replace("\n", "\n\n").replace(",61,", ",x,"), "line 13, column"),
    "infinity": (CLEAN.replace(",61,", ",inf,"), "line 7, column '体重': 'inf'"),
    "signed nan": (CLEAN.replace(",61,", ",-nan,"), "line 7, column '体重': '-nan'"),
    "superscript": (CLEAN.replace(",61,", ",6²,"), "'6²' is not a number"),
    "surplus number": (CLEAN.replace("1500000", "1,500,000"), "line 4 has 6 fields where the table has 4"),
    "surplus in a leading name": ("n a b\nx 1 2\ny z 3 4\nw 5 7\n", "line 3 has 4 fields"),
    "short line": (written(" ", label=False).replace(" 83", ""), "line 4 has 2 fields"),
    "name with a space": ("sepal length width\n1 2\n3 5\n4 4\n", "line 1 has 3 names, but the rows have 2"),
    "open quote": (CLEAN.replace("鈴木", '"鈴木'), "line 3: a quote is not closed"),
    "two decimal marks": ("a;b\n1,5;2\n2,5;3\n3.5;1\n", "line 4, column 'a'.*--decimal point"),
    "ambiguous mark": ("a;b\n1.234;2\n2.567;3\n", "line 2, column 'a'.*--decimal"),
    "years": ("2019,2020,2021\n5,3,9\n1,7,2\n4,4,1\n", "--header 1 for names, or --header 0"),
    "ages": ("city,10,20,50\nA,5.5,3.1,9.1\nB,1.2,7.1,2.1\n", "line 1 could be column names or data"),
    "bare thousands": ("a,b\n4,250,3\n2,500,4\n3,100,5\n", "--row-names.*numbers such as 4,250"),
    "empty": ("\n \n", "is empty"),
    "header only": ("a,b\n", "a header but no rows"),
    "no numbers": ("a:b\n1:2\n3:5\n", "--delimiter"),
    "binary": (bytes(range(256)) * 9, "--encoding"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
    "cut parquet": (b"PAR1\x15" + bytes(50), "cannot be read .* damaged"),
    "cut npy": (b"\x93NUMPY\x01\x00", "cannot be read .* incomplete"),
    "zip": (b"PK\x03\x04" + bytes(50), "no readable xlsx"),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(50), "old or password-protected"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refused_with_the_cause(read, form):
    content, message = REFUSED[form]
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "names", "first_row"),
    [
        (REFUSED["ambiguous mark"][0], {"decimal": "."}, ["a", "b"], [1.234, 2]),
        (REFUSED["ambiguous mark"][0], {"decimal": ","}, ["a", "b"], [1234, 2]),
        (REFUSED["years"][0], {"header": 1}, ["2019", "2020", "2021"], [5, 3, 9]),
        (REFUSED["years"][0], {"header": 0}, ["V1", "V2", "V3"], [2019, 2020, 2021]),
        ("a,b\ncm,kg\n1,2\n3,5\n", {"header": 2}, ["cm", "kg"], [1, 2]),
        (REFUSED["no numbers"][0], {"delimiter": ":"}, ["a", "b"], [1, 2]),
        ("a§b\n1§2\n3§5\n", {"delimiter": "§"}, ["a", "b"], [1, 2]),
        ("가,나\n1,2\n3,5\n".encode("euc-kr"), {"encoding": "euc-kr"}, ["가", "나"], [1, 2]),
        ("0,1\n1.5,9.1\n3.1,4.2\n", {}, ["0", "1"], [1.5, 9.1]),
        (",0,1\n0,5,9\n1,3,4\n", {}, ["0", "1"], [5, 9]),
        ("a b\tc\n1 2\t9\n4 5\t1\n", {}, ["a", "b", "c"], [1, 2, 9]),
        ("a,b,t\n1,9,x|3|y\n4,5,p|4|q\n", {}, ["a", "b"], [1, 9]),
        ("id,a\n7,2\n9,5\n", {"row_names": True}, ["a"], [2]),
    ],
)
def test_doubtful_layouts_and_the_flags_that_settle_them(read, content, options, names, first_row):
    _, found, values, _ = read(content, **options)
    assert (found, values[0].tolist()) == (names, first_row)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("header", ["café,été,prix €", "Größe,Gewicht,Länge"])
def test_western_names(read, header, encoding):
    assert read(f"{header}\n1,9,3\n4,2,7\n".encode(encoding))[1] == header.split(",")


def test_wrong_encoding_names_the_line(read):
    with pytest.raises(ValueError, match=r"line 3 is not utf-8 text.*--encoding"):
        read("a,b\n1,x\n2,あ\n".encode("cp932"), encoding="utf-8")


def test_kinds(read):
    rows = "".join(f"{day},2024-01-0{day},w{day},,{day}%\n" for day in range(1, 6))
    kinds = read("n,when,word,void,share\n" + rows)[0].kinds
    assert kinds == {"n": "number", "when": "date", "word": "text", "void": "empty", "share": "number"}


def test_line_that_names_too_few_columns_is_not_skipped_in_silence(read):
    table = read("a\u3000b\u3000c\n1 9 3\n4 2 7\n5 8 1\n")[0]
    assert "line 1 is skipped as a title" in table.findings[0].text


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_columns_that_start_out_blank(tmp_path, suffix):
    frame = pd.DataFrame({"x": np.arange(20_000.0), "late": np.nan, "remark": None, "void": np.nan})
    frame.loc[19_998:, ["late", "remark"]] = [[1.5, "see me"], [2.5, "and me"]]
    path = tmp_path / f"late.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    table, _, values, _ = contents(Files([path]).open(ReadOptions()))
    assert table.kinds == {"x": "number", "late": "number", "remark": "text", "void": "empty"}
    np.testing.assert_array_equal(values, frame[["x", "late"]])


def test_stray_word_on_the_last_line_of_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK", 1 << 19)
    path = tmp_path / "large.csv"
    path.write_text("a,b\n" + "1.5,2.25\n3.5,1.25\n" * 100_000 + "4.5,oops\n")
    with pytest.raises(ValueError, match="line 200002, column 'b': 'oops'"):
        contents(Files([path]).open(ReadOptions()))


@pytest.mark.parametrize("separator", [",", " "])
def test_too_many_columns(tmp_path, separator):
    path = tmp_path / "wide.csv"
    path.write_text((f"1{separator}" * MAX_COLUMNS + "1\n") * 2)
    with pytest.raises(ValueError, match="250,001 columns, and the limit is 250,000"):
        Files([path]).open(ReadOptions())


def test_too_long_a_line(tmp_path):
    path = tmp_path / "long.gz"
    path.write_bytes(gzip.compress(b"a,b\n1,2\n" + b"7" * (MAX_LINE + 1), 1))
    with pytest.raises(ValueError, match="line 3 is longer than the limit of 16,777,216"):
        Files([path]).open(ReadOptions())


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [[None, "選手一覧"], [], [None, *NAMES, "選手名"]]:
        book.active.append(row)
    for values, label in zip(VALUES.tolist(), LABELS, strict=True):
        book.active.append([None, *values, label])
    for row in [["p", "q"], [1, 2.125], [3, 5], [2, "oops"]]:
        (book["other"] if "other" in book else book.create_sheet("other")).append(row)
    book.save(tmp_path / "book.xlsx")

    table, names, values, labels = contents(Files([tmp_path / "book.xlsx"]).open(ReadOptions()), "選手名")
    assert (names, labels) == (NAMES, LABELS)
    np.testing.assert_array_equal(values, VALUES)
    assert "--sheet" in table.findings[0].text
    with pytest.raises(ValueError, match="sheet other, row 4, column 'q': 'oops'"):
        contents(Files([tmp_path / "book.xlsx"]).open(ReadOptions(sheet="other")))
    with pytest.raises(ValueError, match="no sheet 'x', only 'Sheet', 'other'"):
        Files([tmp_path / "book.xlsx"]).open(ReadOptions(sheet="x"))


def test_parquet_keeps_its_index_as_row_names(tmp_path):
    pd.DataFrame(VALUES, pd.Index(LABELS, name="選手名"), NAMES).to_parquet(tmp_path / "t.parquet")
    table, names, values, labels = contents(Files([tmp_path / "t.parquet"]).open(ReadOptions()), "選手名")
    assert (table.row_names, names, labels) == ("選手名", NAMES, LABELS)
    np.testing.assert_array_equal(values, VALUES)


def test_npy(tmp_path):
    np.save(tmp_path / "t.npy", np.asfortranarray(VALUES.astype(">f8")))
    np.testing.assert_array_equal(contents(Files([tmp_path / "t.npy"]).open(ReadOptions()))[2], VALUES)
    np.save(tmp_path / "objects.npy", VALUES.astype(object))
    with pytest.raises(ValueError, match="Python objects"):
        Files([tmp_path / "objects.npy"]).open(ReadOptions())


def test_several_files_are_matched_by_name(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path, content in zip(paths, ["x,y\n1,2\n3,4\n", "y;x\n6,5;5\n", "x,z\n1,2\n"], strict=True):
        path.write_text(content)
    assert contents(Files(paths[:2]).open(ReadOptions()))[2].tolist() == [[1, 2], [3, 4], [5, 6.5]]
    with pytest.raises(ValueError, match="c lacks 'y'"):
        Files(paths).open(ReadOptions())


def test_standard_input_is_read_again_from_a_file_that_goes_away(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("cp932"))))
    table = Files(["-"]).open(ReadOptions())
    for _ in range(2):
        np.testing.assert_array_equal(contents(table)[2], VALUES)
    del table
    assert not os.listdir(tmp_path)
