"""Tables that invite a wrong reading give the right one, a warning or an error, and never a wrong result."""

import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import arraypca
from arraypca import analyze
from arraypca._analysis.tables import text
from arraypca._analysis.tables.base import ReadOptions
from arraypca._analysis.tables.files import open_files

X = np.random.default_rng(0).normal(size=(20, 3))
ROWS = "r1,1.5,2.2,7\nr2,2.5,1.1,3\nr3,3.1,5.5,4\nr4,4.7,3.3,9\nr5,2.2,8.1,1\n"


@pytest.fixture
def file(tmp_path):
    def file(content, name="t.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return file


def numbers(*paths, **options):
    table = open_files(paths, ReadOptions(**options))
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
