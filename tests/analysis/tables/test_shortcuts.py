"""The fast ways through untidy files give what the careful reader gives."""

import numpy as np
import pytest

from arraypca._analysis.tables.files import Files
from arraypca._analysis.tables.table import ReadOptions
from arraypca._analysis.tables.text import delimited, records


@pytest.fixture(autouse=True)
def _arrow_for_all(monkeypatch):
    monkeypatch.setattr(delimited, "ARROW_FROM", 0)


def read(folder, *contents):
    paths = [folder / f"{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = Files(paths).open(ReadOptions())
    kinds = [[name for name in table.names if table.kinds[name] == kind] for kind in ("number", "text")]
    blocks = list(table.read(*kinds))
    return (
        np.concatenate([rows.numbers for rows in blocks]).tolist(),
        [cell for rows in blocks for cells in rows.texts for cell in cells],
        [line for rows in blocks for line in rows.positions],
    )


@pytest.mark.parametrize(
    "row",
    [
        '"-1,234,567.5",12,x',
        "-1.234.567,5;12;x",
        "-1 234 567,5;12;x",
        "-1'234'567.5\t12\tx",
        "-1\u202f234\u202f567,5;12;x",
    ],
)
def test_thousands_separators(tmp_path, monkeypatch, row):
    monkeypatch.delattr(records.RecordTable, "rows_from")
    mark = row[-2]
    values, texts, _ = read(tmp_path, f"a{mark}b{mark}c\n{row}\n{row}\nNA{mark}{mark}NA\n")
    np.testing.assert_array_equal(values, [[-1234567.5, 12], [-1234567.5, 12], [np.nan, np.nan]])
    assert texts == ["x", "x", "NA"]


@pytest.mark.parametrize(
    "cell", ["1,23", "12,3456", "0,123", "1234,567", "1,234 567", "1.5,000", ",123", "1\n2"]
)
def test_a_mark_in_the_wrong_place_is_never_dropped(tmp_path, cell):
    with pytest.raises(ValueError, match="line 6, column 'a'"):
        read(tmp_path, "a,b\n" + '"1,234.5",2.5\n' * 4 + f'"{cell}",1\n')


@pytest.mark.parametrize("mark", ", ")
@pytest.mark.parametrize("blank", ["\n", " \n", "\r\n"])
def test_long_runs_of_blank_lines_keep_the_line_numbers(tmp_path, mark, blank):
    run = blank * 1_500_000
    values, _, lines = read(tmp_path, f"{run}a{mark}b\n1{mark}2\n{run}3{mark}5\n{run}")
    assert (values, lines) == ([[1, 2], [3, 5]], [1_500_002, 3_000_003])


def test_files_with_one_head_are_still_read_each_in_its_own_way(tmp_path):
    values, texts, _ = read(
        tmp_path,
        "a;b;c\n1,5;2;x\n2,5;3;y\n",
        "a;b;c\n1,25;2.000;z\n",
        "a;b;c\n1.5;2.000;z\n",
        "a;b;c\n7;8;さとう\n".encode("cp932"),
        "a;b;c\nname;9;1;w\n",
    )
    assert values == [[1.5, 2], [2.5, 3], [1.25, 2000], [1.5, 2], [7, 8], [9, 1]]
    assert texts == ["x", "y", "z", "z", "さとう", "w"]
    with pytest.raises(ValueError, match="could be 1200"):
        read(tmp_path, "a\tb\n1.517\t2\n2.113\t3\n", "a\tb\n" + "1.200\t2\n" * 6 + "900\t3\n")


def test_a_later_file_may_show_its_decimal_comma_late(tmp_path):
    whole = "a,b\n" + "1,2\n3,5\n" * 3
    assert read(tmp_path, whole, whole + '"1,5",2\n')[0][-1] == [1.5, 2]
