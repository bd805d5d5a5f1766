"""Columns that name, order or group the rows."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from outcomes import asked, assert_is_of, warned

from arraypca import analyze

ROWS = 200
MONTHS = pd.date_range("2001-07-01", periods=ROWS, freq="MS")


def text_sorted(rng):
    return np.array(sorted(str(rng.integers(10**5, 10 ** rng.integers(6, 9))) for _ in range(ROWS)), int)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", lambda _: MONTHS.strftime("%Y%m").astype(int), "dates"),
        ("x", lambda rng: rng.permutation(MONTHS.strftime("%Y%m%d").astype(int)), "dates"),
        ("x", lambda _: 1990 + np.arange(ROWS) % 20, "dates"),
        ("x", lambda _: (MONTHS.year + MONTHS.dayofyear / 365).to_numpy().round(4), "dates"),
        ("x", lambda _: (MONTHS - pd.Timestamp("1899-12-30")).days, "dates"),
        ("Year", lambda rng: rng.integers(2001, 2005, ROWS), "dates"),
        ("x", lambda _: np.arange(ROWS), "counters"),
        ("x", lambda _: np.r_[1:70, 1:41, 1:92], "counters"),
        ("x", lambda _: 1 + np.arange(ROWS) // 4, "counters"),
        ("x", text_sorted, "counters"),
        ("施設ID", lambda rng: rng.integers(1800, 1900, ROWS), "counters"),
    ],
)
def test_what_is_certain_is_set_aside_unless_it_is_wanted(frame, rng, name, values, kind):
    table = frame.copy()
    table.insert(0, name, np.asarray(values(rng)))
    assert_is_of(result := analyze(table), frame)
    assert result.notes[0].startswith(f"Set aside, as {kind}")
    assert_is_of(analyze(table, as_is=True), table)
    assert_is_of(analyze(table, columns=list(table)), table)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (lambda rng: 1_700_000_000 + rng.integers(1, 900, ROWS).cumsum(), "a date"),
        (lambda _: np.linspace(4000, 650, ROWS).round(1), "an axis"),
        (lambda rng: 83732 + rng.integers(1, 4, ROWS).cumsum(), "an ID"),
        (lambda rng: np.sort(rng.choice(90_000, ROWS, replace=False)) + 10_000, "an ID"),
        (lambda rng: rng.integers(10**7, 10**8, ROWS), "an ID"),
    ],
)
def test_what_a_measurement_could_look_like_is_only_noted(frame, rng, values, kind):
    frame.insert(0, "x", values(rng))
    with pytest.warns(UserWarning, match=f"Column 'x' looks like {kind}"):
        assert_is_of(analyze(frame), frame)
    assert warned(frame, exclude="x") == warned(frame, label="x") == []


@pytest.mark.parametrize(("name", "first"), [("year", 2010), ("subject_id", 4001)])
def test_a_long_table_that_starts_with_one_year_or_subject(rng, name, first):
    clean = pd.DataFrame(rng.normal(size=(3600, 3)))
    assert_is_of(analyze(clean.assign(**{name: first + np.arange(3600) // 1200})), clean)


def test_the_codes_of_a_design_become_categories(frame):
    clean = frame[:24]
    result = analyze(clean.assign(treatment=np.arange(24) // 4 + 1, replicate=np.arange(24) % 4 + 1))
    assert_is_of(result, clean)
    assert sorted(result.supplementary_eta2.index) == ["replicate", "treatment"]


def test_a_leading_column_of_names_labels_the_rows(frame, tmp_path):
    names = [f"shop {chr(65 + row % 26)}{row}" for row in range(ROWS)]
    frame.set_axis(pd.Index(names, name="shop")).to_csv(tmp_path / "t.csv")
    result = analyze(tmp_path / "t.csv")
    assert result.scores.index.tolist() == result.transform(tmp_path / "t.csv").index.tolist() == names


@pytest.mark.parametrize("form", ["DATE11", "QYR8", "WKYR10", "TIME8", "DATETIME20"])
def test_any_date_of_spss(frame, rng, tmp_path, form):
    seconds = rng.integers(0, 8e4, ROWS) + 13e9 * (form != "TIME8")
    pyreadstat.write_sav(frame.assign(x=seconds), str(tmp_path / "t.sav"), variable_format={"x": form})
    assert_is_of(analyze(tmp_path / "t.sav"), frame)


@pytest.mark.parametrize("rows", [8, 200])
def test_a_column_of_sums_is_named_in_a_note(frame, rng, rows):
    table = frame.assign(d=rng.poisson(9, ROWS), e=rng.poisson(30, ROWS))[:rows]
    (message,) = warned(table.assign(all=table.sum(axis=1).round(2)))
    assert message.startswith("Column 'all' is the sum of 'a', 'b', 'c', 'd', 'e'")


def test_samples_in_columns_with_their_groups_below_the_names(rng, tmp_path):
    levels = pd.DataFrame(np.exp(rng.normal(0, 2, (12, 1)) + rng.normal(0, 0.2, (12, 6))).round(3))
    lines = ["compound,s1,s2,s3,s4,s5,s6", "group,ctl,ctl,ctl,fed,fed,fed"]
    (path := tmp_path / "t.csv").write_text(
        "\n".join([*lines, levels.rename(lambda row: f"m{row}").to_csv(header=False)])
    )
    result = analyze(path, **asked(path)[1])
    np.testing.assert_allclose(result.summary["eigenvalue"][:5], np.linalg.eigvalsh(levels.T.corr())[:-6:-1])
    assert result.category_scores.index.tolist() == [("group", "ctl"), ("group", "fed")]
