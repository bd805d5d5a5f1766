"""Codes for a missing value are asked about, and the answer that is offered works."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from outcomes import asked, assert_is_of, warned

from arraypca import analyze, load

ROWS = 200


@pytest.mark.parametrize(
    ("ordinary", "codes", "dtype"),
    [
        (lambda rng: rng.uniform(315, 420, ROWS), [-99.99], "float64"),
        (lambda rng: rng.uniform(315, 420, ROWS), [-99.99], "float32"),
        (lambda rng: rng.uniform(0.1, 12, ROWS), [-200], "float64"),
        (lambda rng: rng.uniform(-2, 44, ROWS), [-200], "float32"),
        (lambda rng: rng.integers(1, 7, ROWS), [99], "int64"),
        (lambda rng: rng.integers(1, 7, ROWS), [9], "int64"),
        (lambda rng: rng.integers(0, 2, ROWS), [9], "int64"),
        (lambda rng: rng.integers(1, 6, ROWS), [96, 97, 98, 99], "int64"),
        (lambda rng: rng.integers(1, 6, ROWS), [-99, 99], "int64"),
        (lambda rng: rng.integers(1, 6, ROWS), [8, 9], "int64"),
        (lambda rng: rng.integers(1, 6, ROWS), [555, 666], "int64"),
        (lambda rng: rng.normal(100, 9, ROWS), [32767, 65535], "float64"),
    ],
)
def test_a_code_is_asked_about(frame, rng, ordinary, codes, dtype):
    frame["x"] = ordinary(rng).astype(dtype)
    for place, code in enumerate(codes):
        frame.loc[np.arange(20, 200, 30) + place, "x"] = np.dtype(dtype).type(code)
    message, options = asked(frame)
    assert all(f"The value {code} stands far apart from the rest of 'x'" in message for code in codes)
    assert_is_of(analyze(frame, **options), frame[~frame["x"].isin(np.array(codes, dtype))].astype(float))
    assert_is_of(analyze(frame, as_is=True), frame.astype(float))


def test_a_code_is_followed_into_other_columns(frame, rng):
    frame["wide"], frame["extra"] = rng.uniform(2, 1400, (2, ROWS))
    frame.loc[[5, 9, 70], ["a", "wide", "extra"]] = -200
    message, options = asked(frame, supplementary="extra")
    assert "'a', 'wide', 'extra'" in message
    assert_is_of(analyze(frame, **options), frame.drop([5, 9, 70], axis=0).drop(columns="extra"))


def test_rows_that_hold_nothing_but_the_code(frame):
    frame.loc[[5, 6, 7]] = -200
    assert_is_of(analyze(frame, **asked(frame)[1]), frame.drop([5, 6, 7]))


def test_a_code_stays_a_value_in_a_column_where_it_is_one(frame, rng, tmp_path):
    frame["q"], frame["age"] = rng.integers(1, 6, ROWS), rng.integers(0, 19, ROWS)
    frame.loc[::25, "q"] = 9
    _, options = asked(frame)
    assert options == {"na_values": [{"q": 9}], "missing": "drop"}
    assert_is_of(result := analyze(frame, **options), frame[frame["q"] != 9])
    result.save(tmp_path / "model.npz")
    with pytest.warns(UserWarning, match="8 of 200 rows"):
        pd.testing.assert_frame_equal(load(tmp_path / "model.npz").transform(frame), result.scores)


def test_a_code_that_occurs_once_in_several_columns(frame):
    frame.loc[3, "a"] = frame.loc[90, "c"] = -9999
    assert_is_of(analyze(frame, **asked(frame)[1]), frame.drop([3, 90]))


def test_an_outlier_whose_row_was_copied_is_no_code(frame):
    frame.loc[3, "a"] = 3170
    assert warned(frame.loc[[3, 3, *range(ROWS)]]) == []


def test_unknown_genotypes(rng, tmp_path):
    genotypes = rng.binomial(2, 0.4, (30, 12)).astype(float)
    genotypes[rng.random(genotypes.shape) < 0.15] = np.nan
    np.savetxt(tmp_path / "t.012", np.nan_to_num(genotypes, nan=-1), "%d", "\t")
    known = pd.DataFrame(genotypes)
    assert_is_of(analyze(tmp_path / "t.012", **asked(tmp_path / "t.012")[1]), known.fillna(known.mean()))


def test_a_value_that_the_file_labels_as_no_answer(rng, tmp_path):
    answers = pd.DataFrame(rng.integers(1, 8, (40, 3)).astype(float), columns=["q1", "q2", "q3"])
    answers.loc[7, "q2"] = 9
    labels = {"q2": {1: "Never", 7: "Always", 9: "Refused"}}
    pyreadstat.write_dta(answers, str(tmp_path / "t.dta"), variable_value_labels=labels)
    message, options = asked(tmp_path / "t.dta")
    assert "9 is labelled 'Refused' in 'q2'" in message
    assert_is_of(analyze(tmp_path / "t.dta", **options), answers.drop(7))
