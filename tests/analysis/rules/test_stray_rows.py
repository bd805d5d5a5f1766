"""Totals, means and remarks among the rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from outcomes import asked, assert_is_of, warned

from arraypca import analyze, load


def with_row(frame, label, values, at_end):
    stray = pd.DataFrame([[label, *values]], ["stray"], ["name", *frame])
    named = frame.assign(name=[f"s{row + 1}" for row in range(len(frame))])[list(stray)]
    return pd.concat([named, stray] if at_end else [stray, named])


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("s0", lambda frame: frame.sum()),
        ("s0", lambda frame: frame.sum() + np.array([9, -12, 20])),
        ("s0", lambda frame: frame.mean().round(2)),
        ("Source: a survey", lambda _: [np.nan] * 3),
    ],
)
def test_a_row_at_an_edge_is_left_out_whatever_its_label(frame, at_end, label, values):
    table = with_row(frame, label, values(frame), at_end)
    assert_is_of(result := analyze(table, label="name"), frame)
    assert result.notes[0].startswith("Left out")
    assert len(analyze(table, label="name", missing="mean", as_is=True).scores) == len(table)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("label", ["Limit", None])
def test_an_odd_label_alone_is_only_noted(frame, at_end, label):
    (message,) = warned(with_row(frame, label, [40, 61, 55], at_end), label="name")
    assert message.startswith(f"The {'last' if at_end else 'first'} row (row stray) is labelled unlike")


def test_a_weighted_mean_that_is_labelled_so_is_asked_about(frame, rng):
    table = with_row(frame, "全国", np.average(frame, 0, rng.uniform(1, 9, 200)).round(2), at_end=False)
    assert_is_of(analyze(table, **asked(table, label="name")[1]), frame)


@pytest.mark.parametrize("heading", [False, True])
def test_subtotals_and_their_total(frame, heading):
    order = slice(None, None, -1 if heading else 1)
    groups = [frame[start:stop].to_numpy() for start, stop in ((0, 40), (40, 47), (47, 200))]
    rows = [part for group in groups for part in (group, group.sum(axis=0))]
    assert_is_of(analyze(np.vstack([*rows, frame.sum()])[order]), frame)


def test_subtotals_far_down_a_long_table(rng):
    clean = pd.DataFrame(rng.normal(50, 9, (30_000, 3)).round(2))
    groups = np.split(clean.to_numpy(), 2)
    table = pd.DataFrame(np.vstack([part for group in groups for part in (group, group.sum(axis=0))]))
    assert_is_of(analyze(table), clean)


@pytest.mark.parametrize("name", ["SE", "Max", "Varese", "設計"])
def test_a_row_that_the_total_sums_is_data_whatever_its_name(frame, name):
    named = frame.set_axis(
        [*(f"Place {chr(65 + row % 26)}{chr(97 + row // 26)}" for row in range(199)), name]
    )
    with warnings.catch_warnings(action="ignore"):
        assert_is_of(analyze(pd.concat([named, named.sum().to_frame("EU").T])), frame)


def test_a_total_that_takes_in_codes_supplementary_rows_or_has_no_weight(frame):
    coded = frame.copy()
    coded.iloc[::9] = -999
    assert_is_of(
        analyze(np.vstack([coded, coded.sum()]), na_values=-999, missing="drop"), coded[coded["a"] > 0]
    )
    summed = np.vstack([frame, frame.sum()])
    assert_is_of(analyze(summed, supplementary_rows=[3]), frame.drop(3))
    assert_is_of(analyze(summed, weights=[*[1] * 200, np.nan]), frame)


def test_a_row_whose_blanks_were_filled_with_means_is_data(rng):
    table = pd.DataFrame(rng.normal(50, 9, (30, 8)))
    table.iloc[-1, :5] = table[:-1].mean()[:5]
    with warnings.catch_warnings(action="ignore"):
        assert_is_of(analyze(table), table)


def test_a_remark_is_not_saved(frame, tmp_path):
    table = with_row(frame, "Note: Jane Roe withdrew", [np.nan] * 3, at_end=True)
    analyze(table, label="name").save(tmp_path / "model.npz")
    assert b"Jane" not in (tmp_path / "model.npz").read_bytes()
    with pytest.warns(UserWarning, match="left out"):
        assert len(load(tmp_path / "model.npz").transform(table)) == 200


def test_a_block_of_statistics(frame):
    assert_is_of(analyze(pd.concat([frame, frame.agg(["median", "std"]).round(2)])), frame)
    assert_is_of(analyze(pd.concat([frame, frame.describe().round(2)])), frame)


def test_means_of_columns_with_blanks(frame, rng):
    holed = frame.mask(rng.random(frame.shape) < 0.1)
    assert_is_of(analyze(np.vstack([holed, holed.mean().round(2)]), missing="drop"), holed.dropna())


def test_totals_below_a_table_that_is_transposed(frame):
    result = analyze(pd.concat([frame[:30], frame[:30].sum().to_frame("all").T]), transpose=True)
    assert result.loadings.index.tolist() == [*range(30)]


@pytest.mark.parametrize("rows", [200, 3000])
def test_totals_below_a_sparse_matrix(rng, rows):
    clean = pd.DataFrame(rng.poisson(1, (rows, 6)).astype(float))
    assert_is_of(analyze(scipy.sparse.csr_array(np.vstack([clean, clean.sum()]))), clean)


def test_new_rows_are_read_by_the_saved_decision_and_no_new_one(frame, tmp_path):
    analyze(with_row(frame, "All", frame.sum(), at_end=True), label="name").save(tmp_path / "model.npz")
    model, new = load(tmp_path / "model.npz"), frame[:30]
    assert "'All'" in model.notes[0]
    with pytest.warns(UserWarning, match="left out, as totals or remarks in the analysed table: 1"):
        assert len(model.transform(with_row(new, "All", [1, 2, 3], at_end=True))) == 30
    assert len(model.transform(with_row(new, "s31", new.sum(), at_end=True))) == 31


@pytest.mark.parametrize("edge", [0, 39])
def test_only_a_row_without_any_value_is_a_remark_in_a_wide_table(rng, edge):
    values = rng.normal(size=(40, 60))
    labels = ["pooled control" if row == edge else f"s{row}" for row in range(40)]

    def rows_scored(kept):
        frame = pd.DataFrame(values.copy(), labels).add_prefix("x")
        frame.iloc[edge, np.setdiff1d(range(60), kept)] = np.nan
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*is labelled unlike")
            return list(analyze(frame, 2, missing="mean").scores.index)

    assert rows_scored([]) == [label for label in labels if label != "pooled control"]
    for column in range(5):
        assert rows_scored([column]) == labels
