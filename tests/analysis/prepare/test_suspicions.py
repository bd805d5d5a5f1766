"""What is legal but suspect gets a warning, and an ordinary measurement gets none."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.datasets
from numpy.testing import assert_allclose

from arraypca import analyze
from arraypca._analysis.tables import table

ROWS = 200


@pytest.fixture(params=[1 << 19, 64], ids=["one block", "many blocks"])
def frame(request, rng, monkeypatch):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", request.param)
    return pd.DataFrame(rng.normal(50, 9, (ROWS, 3)).round(2), columns=list("abc"))


def warned(data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        analyze(data, 1, **options)
    return [str(warning.message) for warning in caught if "constant" not in str(warning.message)]


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (lambda rng: rng.uniform(315, 420, ROWS), [-99.99]),
        (lambda rng: rng.uniform(0.1, 12, ROWS), [-200]),
        (lambda rng: rng.integers(1, 7, ROWS), [99]),
        (lambda rng: rng.integers(1, 6, ROWS), [9]),
        (lambda rng: rng.integers(0, 2, ROWS), [9]),
        (lambda rng: rng.integers(1, 6, ROWS), [96, 97, 98, 99]),
        (lambda rng: rng.integers(1, 6, ROWS), [-99, 99]),
        (lambda rng: rng.normal(size=ROWS), [32767]),
        (lambda rng: rng.uniform(-2, 44, ROWS), [-200]),
        (lambda rng: rng.integers(1, 6, ROWS), [8, 9]),
        (lambda rng: rng.integers(1, 6, ROWS), [555, 666]),
        (lambda rng: rng.normal(100, 9, ROWS), [32767, 65535]),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_code_is_named_and_its_remedy_works(frame, rng, ordinary, codes, dtype):
    frame["x"] = ordinary(rng).astype(dtype)
    for place, code in enumerate(codes):
        frame.loc[[120 + place, 170 + place], "x"] = np.dtype(dtype).type(code)
    found = warned(frame)
    assert [message.rpartition("--na-values ")[2] for message in found] == [f"{code})." for code in codes]
    assert all("of 'x'," in message for message in found)
    clean = frame[~frame["x"].isin(np.array(codes, dtype))]
    result = analyze(frame, na_values=codes, missing="drop")
    assert_allclose(result.summary["eigenvalue"], np.linalg.eigvalsh(clean.corr())[::-1])


def test_a_code_is_followed_into_other_columns_and_never_changes_the_result(frame, rng):
    frame["wide"], frame["extra"] = rng.uniform(2, 1400, (2, ROWS))
    frame.loc[[5, 9], ["a", "wide", "extra"]] = -200
    with pytest.warns(UserWarning, match="-200 recurs far outside the rest of 'a', 'wide', 'extra'"):
        result = analyze(frame, supplementary="extra")
    assert_allclose(result.summary["eigenvalue"], np.linalg.eigvalsh(frame.iloc[:, :4].corr())[::-1])


def test_a_column_in_which_the_code_is_an_ordinary_value_is_told_apart(frame, rng):
    frame["q"], frame["school"], frame["age"] = (
        rng.integers(*ends, ROWS) for ends in ((1, 6), (6, 18), (0, 19))
    )
    frame.loc[[5, 9], "q"] = 9
    (message,) = warned(frame)
    assert "far outside the rest of 'q', and" in message
    assert "would blank it in 'school', 'age' too" in message


def test_a_code_that_occurs_once_in_several_columns(frame):
    frame.loc[3, "a"] = frame.loc[90, "c"] = -9999
    (message,) = warned(frame)
    assert "-9999 recurs far outside the rest of 'a', 'c'" in message


@pytest.mark.parametrize(
    "labels",
    [
        [*(f"chr{n}" for n in range(1, 23)), "chrX", "chrY"],
        [*(f"{n}-{n + 4}" for n in range(0, 85, 5)), "85+"],
        ["<5", *(f"{n}-{n + 4}" for n in range(5, 85, 5))],
    ],
)
def test_labels_of_one_family_get_no_warning(frame, labels):
    assert warned(frame[: len(labels)].set_axis(labels)) == []


def text_sorted(rng):
    return np.array(sorted(str(rng.integers(10**5, 10 ** rng.integers(6, 9))) for _ in range(ROWS)), int)


MONTHS = pd.date_range("2001-07-01", periods=ROWS, freq="MS")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (lambda _: MONTHS.strftime("%Y%m").astype(int), "a date"),
        (lambda rng: rng.permutation(MONTHS.strftime("%Y%m%d").astype(int)), "a date"),
        (lambda _: 1990 + np.arange(ROWS) % 20, "a date"),
        (lambda rng: 1_700_000_000 + rng.integers(1, 900, ROWS).cumsum(), "a date"),
        (lambda _: (MONTHS.year + MONTHS.dayofyear / 365).to_numpy().round(4), "an axis"),
        (lambda _: np.linspace(4000, 650, ROWS).round(1), "an axis"),
        (lambda _: 1952 + np.arange(ROWS) % 12 * 5, "a date"),
        (lambda rng: 83732 + rng.integers(1, 4, ROWS).cumsum(), "an ID"),
        (text_sorted, "an ID"),
        (lambda _: 1 + np.arange(ROWS) // 4, "an ID"),
        (lambda rng: np.sort(rng.choice(90_000, ROWS, replace=False)) + 10_000, "an ID"),
        (lambda rng: rng.integers(10**7, 10**8, ROWS), "an ID"),
    ],
)
def test_keys_dates_and_axes_whatever_their_name(frame, rng, values, kind):
    frame.insert(0, "x", values(rng))
    (message,) = warned(frame)
    assert message.startswith(f"Column 'x' looks like {kind}")
    assert warned(frame, exclude="x") == warned(frame, label="x") == []


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize(
    ("label", "values", "finding"),
    [
        ("s0", lambda frame: frame.sum(), "holds the totals"),
        ("s0", lambda frame: frame.sum() + np.array([9, -12, 20]), "holds the totals"),
        ("s0", lambda frame: frame.mean().round(2), "holds the means"),
        ("Limit", lambda _: [40, 61, 55], "is labelled unlike"),
        (None, lambda _: [40, 61, 55], "is labelled unlike"),
        ("Source: a survey", lambda _: [np.nan] * 3, "has text and no values"),
    ],
)
def test_stray_rows(frame, at_end, label, values, finding):
    stray = pd.DataFrame([[*values(frame), label]], ["stray"], [*"abc", "name"])
    parts = [stray, frame.assign(name=[f"s{row + 1}" for row in range(ROWS)])]
    (message,) = warned(pd.concat(parts[:: -1 if at_end else 1]), label="name", missing="mean")
    assert message.startswith(f"The {'last' if at_end else 'first'} row (row stray) {finding}")


def test_means_of_columns_with_blanks(frame, rng):
    holed = frame.mask(rng.random(frame.shape) < 0.1)
    (message,) = warned(np.vstack([holed, holed.mean().round(2)]), missing="mean")
    assert "holds the means" in message


def test_totals_below_a_table_that_is_transposed(frame):
    (message,) = warned(pd.concat([frame, frame.sum().to_frame("all").T]), transpose=True)
    assert message.startswith("The last row (row all) holds the totals")


def test_totals_below_a_sparse_matrix(frame):
    (message,) = warned(scipy.sparse.csr_array(np.vstack([frame, frame.sum()])))
    assert "holds the totals" in message


@pytest.mark.parametrize("rows", [12, 60, 1500])
def test_simulated_measurements_get_no_warning(rng, rows):
    for _ in range(10):
        present = rng.random(rows) < 0.3
        columns = {
            "price": rng.lognormal(12, 0.5, rows).round(-2),
            "zero-inflated": present * rng.normal(100, 2, rows),
            "zero-inflated counts": present * rng.poisson(2, rows),
            "smoker_no": present * 1,
            "rating": rng.integers(1, 10, rows),
            "vote": rng.integers(-1, 2, rows),
            "dose": 10.0 ** rng.integers(-1, 3, rows),
            "capped": np.minimum(rng.normal(95, 5, rows).round(), 99),
            "sorted": np.sort(rng.lognormal(size=rows)),
            "grade": rng.integers(7, 10, rows),
            "UV index": rng.integers(0, 12, rows),
            "NO": rng.poisson(20, rows),
            "built": rng.integers(1900, 2020, rows),
        }
        assert warned(pd.DataFrame(columns)) == []


def test_many_short_columns_of_counts_get_no_warning(rng):
    assert warned(rng.negative_binomial(0.3, 0.1, (12, 900))) == []


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine"])
def test_scikit_learns_data_gets_no_warning(name):
    assert warned(getattr(sklearn.datasets, f"load_{name}")(as_frame=True).frame) == []


def test_statsmodels_data_is_warned_of_only_for_its_times_and_keys():
    datasets = pytest.importorskip("statsmodels.datasets")
    found = {
        name: [message.split("'")[1].lower() for message in warned(module.load_pandas().data, missing="mean")]
        for name, module in vars(datasets).items()
        if hasattr(module, "load_pandas")
    }
    dated = ["elnino", "grunfeld", "interest_inflation", "longley", "macrodata", "nile", "sunspots"]
    assert {name: columns for name, columns in found.items() if columns} == {
        "copper": ["time"],
        "modechoice": ["individual"],
        **{name: ["year"] for name in dated},
    }
