"""A false act is worse than the fault that it cures. `benchmarks/rules.py` measures the rates."""

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from outcomes import warned

from arraypca import analyze

pytestmark = pytest.mark.filterwarnings("ignore:.*constant")


def assert_untouched(table):
    result = analyze(table, 1)
    assert result.scores.shape[0] == table.shape[0]
    assert result.loadings.shape[0] == table.shape[1]


@pytest.mark.parametrize("rows", [12, 60, 1500])
def test_simulated_measurements(rng, rows):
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
        assert_untouched(pd.DataFrame(columns))


def test_a_respondent_who_always_takes_the_middle_is_no_row_of_means(rng):
    for _ in range(10):
        answers = np.clip(np.round(4 + rng.normal(size=(300, 1)) + rng.normal(size=(300, 10))), 1, 7)
        answers[[0, -1]] = 4
        assert_untouched(answers)


def test_rows_that_repeat_or_change_slowly_are_no_means_of_those_before(rng):
    assert_untouched(np.repeat(rng.normal(size=(20, 8)), 3, axis=0))
    assert_untouched(np.round(rng.normal(size=(900, 8)).cumsum(axis=0).cumsum(axis=0) / 300, 2))


def test_many_short_columns_of_counts(rng):
    assert_untouched(rng.negative_binomial(0.3, 0.1, (12, 900)))


@pytest.mark.parametrize(
    "labels",
    [
        [*(f"chr{n}" for n in range(1, 23)), "chrX", "chrY"],
        [*(f"{n}-{n + 4}" for n in range(0, 85, 5)), "85+"],
        ["<5", *(f"{n}-{n + 4}" for n in range(5, 85, 5))],
        ["Acme", "Borel", "Cobalt", "Dyna", "Elm", "Fjord", "Gale", "Helio", "Ibex", "Juno", "Koi", "Total"],
    ],
)
def test_labels_prove_nothing(frame, labels):
    table = frame[: len(labels)].set_axis(labels)
    assert len(warned(table)) == (labels[-1] == "Total")


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine"])
def test_scikit_learns_data(name):
    assert_untouched(getattr(sklearn.datasets, f"load_{name}")(as_frame=True).frame)


@pytest.mark.filterwarnings("ignore:Column .* (is the sum of|looks like)")
def test_statsmodels_data_loses_only_its_times_and_keys():
    datasets, lost = pytest.importorskip("statsmodels.datasets"), {}
    for name, module in vars(datasets).items():
        if hasattr(module, "load_pandas"):
            data = module.load_pandas().data.dropna(axis=1, how="all")
            result = analyze(data, 1, missing="mean")
            assert len(result.scores) == len(data)
            lost[name] = [
                key.lower() for key in data.select_dtypes("number") if key not in result.loadings.index
            ]
    assert {name: columns for name, columns in lost.items() if columns} == {
        **{name: ["year"] for name in ("elnino", "grunfeld", "longley")},
        **{name: ["year", "quarter"] for name in ("interest_inflation", "macrodata")},
        "copper": ["time"],
        "modechoice": ["individual", "mode"],
    }
