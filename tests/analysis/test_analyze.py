"""`analyze` and `Analysis`. Expected values come from pandas and a plain SVD."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libraries import polars as pl
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse

import arraypca
from arraypca import analyze
from arraypca._analysis.prepare import sources

ACTIVE = ["a", "b", "c", "pay"]
SMALL_TABLES = [
    "summary",
    "eigenvectors",
    "loadings",
    "variable_cos2",
    "variable_contributions",
    "supplementary_loadings",
    "category_scores",
    "category_v_tests",
]
ROW_TABLES = ["scores", "row_cos2", "row_contributions"]


@pytest.fixture(autouse=True, params=["held", "streamed"])
def several_blocks(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(sources, "_HELD_CELLS", 70)
        monkeypatch.setattr(sources, "_HELD_WIDE_CELLS", 70)
    monkeypatch.setattr("arraypca._analysis.tables.table.CELLS_PER_BLOCK", 100)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 4)) @ random.normal(size=(4, 4)), columns=ACTIVE)
    frame["pay"] = 10 ** (frame["pay"] / 3 + 3)
    frame["name"] = [f"n{row}" for row in range(60)]
    frame["team"] = random.choice(["red", "green", "blue"], 60)
    return frame


def svd_scores(values):
    values = np.asarray(values, dtype=float)
    left, singular, right = np.linalg.svd(
        (values - values.mean(0)) / values.std(0, ddof=1), full_matrices=False
    )
    return left * singular * np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])


def close(actual, expected, atol=1e-10):
    assert_allclose(actual, expected, rtol=0, atol=atol)


def test_labels_roles_and_logarithm(frame):
    frame["when"] = pd.date_range("2024-01-01", periods=60)
    before = frame.copy()
    result = analyze(frame, 2, label="name", log10="pay", supplementary="team")
    close(result.scores, svd_scores(frame[ACTIVE].assign(pay=np.log10(frame["pay"])))[:, :2])
    assert result.scores.index.tolist() == frame["name"].tolist()
    assert list(result.scores) == list(result.loadings) == ["PC1", "PC2"]
    assert result.loadings.index.tolist() == ACTIVE
    assert result.summary.index.tolist() == ["PC1", "PC2", "PC3", "PC4"]
    assert result.category_scores.index.tolist() == [("team", "blue"), ("team", "green"), ("team", "red")]
    assert result.supplementary_loadings.shape == (0, 2)
    assert "when (date)" in repr(result)
    assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "kind",
    ["polars", "array", "list", "sparse", "matrix", "csv", "parquet", "xlsx", "npy", "two files", "nullable"],
)
def test_every_kind_of_input(frame, kind, tmp_path):
    path = tmp_path / f"table.{kind}"

    def saved(write, **options):
        write(path, **options)
        return path

    data = {
        "polars": lambda: pl.from_pandas(frame).with_columns(pl.col("team").cast(pl.Categorical)),
        "array": lambda: frame[ACTIVE].to_numpy(),
        "list": lambda: frame[ACTIVE].to_numpy().tolist(),
        "sparse": lambda: sparse.coo_array(frame[ACTIVE].to_numpy()),
        "matrix": lambda: frame[ACTIVE].to_numpy().view(np.matrix),
        "csv": lambda: str(saved(frame.to_csv)),
        "parquet": lambda: saved(frame.to_parquet),
        "xlsx": lambda: saved(frame.to_excel),
        "npy": lambda: saved(np.save, arr=frame[ACTIVE].to_numpy()),
        "two files": lambda: [
            saved(frame[:25].to_csv, index=False),
            frame[25:].to_parquet(tmp_path / "b") or tmp_path / "b",
        ],
        "nullable": frame.convert_dtypes,
    }[kind]()
    result = analyze(data)
    close(result.scores, svd_scores(frame[ACTIVE]))
    close(pickle.loads(pickle.dumps(result)).transform(data), svd_scores(frame[ACTIVE]))


def test_index_is_kept(frame):
    indexed = frame.set_index(["team", "name"])
    assert analyze(indexed).scores.index.equals(indexed.index)


def test_fraction_keeps_the_fewest_that_exceed_it(frame):
    cumulative = svd_scores(frame[ACTIVE]).var(axis=0, ddof=1).cumsum() / 4
    result = analyze(frame, float(cumulative[1] + 1e-6))
    assert result.loadings.shape == (4, 3)
    close(result.summary["cumulative"], cumulative)


@pytest.mark.parametrize(("width", "listed"), [(1000, 20), (1001, 3)])
def test_wide_tables(width, listed):
    values = np.random.default_rng(1).normal(size=(20, width))
    result = analyze(values, 3)
    expected = svd_scores(values)
    assert len(result.summary) == listed
    close(result.summary["ratio"], expected.var(axis=0, ddof=1)[:listed] / width)
    close(result.scores.abs(), np.abs(expected[:, :3]), 1e-7)
    close(result.row_cos2, expected[:, :3] ** 2 / (expected**2).sum(axis=1, keepdims=True), 1e-7)


def test_components_that_are_noise_claim_nothing(frame):
    frame["sum"] = frame["a"] + frame["b"]
    frame["extra"] = frame["c"] ** 2
    with pytest.warns(UserWarning, match="'sum' is the sum of 'a', 'b'"):
        result = analyze(frame, supplementary=["team", "extra"])
    close(result.row_contributions.sum(), [1, 1, 1, 1, 0])
    assert not result.category_v_tests["PC5"].any()
    assert not result.supplementary_loadings["PC5"].any()


def test_large_offset(frame):
    values = (frame[ACTIVE] * 1024).round() / 1024
    moved = analyze(values + 2.0**36, supplementary="c")
    plain = analyze(values, supplementary="c")
    for name in ["scores", "row_cos2", "supplementary_loadings"]:
        close(getattr(moved, name), getattr(plain, name))


class TestMissing:
    @pytest.fixture
    def holed(self, frame):
        frame.loc[[3, 40, 59], "a"] = np.nan
        frame.loc[[3, 7], "b"] = np.nan
        return frame

    def test_stops_with_counts_and_remedies(self, holed):
        with pytest.raises(
            ValueError, match=r"'a' 3, 'b' 2 .*row 3.*drop.*keep 56 of 60.*mean.*fill 5 blanks"
        ):
            analyze(holed)

    def test_only_active_columns_decide_a_drop(self, holed):
        holed.loc[:20, "c"] = np.nan
        holed.loc[30, "team"] = None
        result = analyze(holed, label="name", supplementary=["c", "team"], missing="drop")
        kept = holed.dropna(subset=["a", "b"]).set_index("name")
        scores = pd.DataFrame(svd_scores(kept[["a", "b", "pay"]]), kept.index)
        close(result.scores, scores)
        assert result.scores.index.tolist() == kept.index.tolist()
        close(result.supplementary_loadings.loc["c"], scores.corrwith(kept["c"]))
        close(result.category_scores, scores.groupby(kept["team"]).mean())
        assert "c (19 missing), team (1 missing)" in repr(result)

    def test_mean_is_that_of_the_logarithms(self, holed):
        holed.loc[:30, "pay"] = np.nan
        values = holed[ACTIVE].assign(pay=np.log10(holed["pay"]))
        result = analyze(holed, log10=["pay"], missing="mean")
        expected = svd_scores(values.fillna(values.mean()))
        close(result.scores, expected)
        with pytest.warns(UserWarning, match="1 of 1 rows have missing values"):
            close(result.transform(holed[3:4]), expected[3:4])

    def test_filled_constant_column_stays_constant(self, holed):
        holed["same"] = np.where(np.arange(60) % 7, 0.1, np.nan)
        with pytest.warns(UserWarning, match="'same'"):
            result = analyze(holed, missing="mean")
        close(result.summary["eigenvalue"].sum(), 4)

    @pytest.mark.parametrize(("missing", "message"), [("drop", "0 of 60 rows"), ("mean", "no value.*'void'")])
    def test_nothing_left(self, frame, missing, message):
        with pytest.raises(ValueError, match=message):
            analyze(frame.assign(void=np.nan), columns=["a", "void"], missing=missing)

    def test_masked_values_are_missing(self, frame):
        with pytest.raises(ValueError, match="Values are missing"):
            analyze(np.ma.masked_less(frame[ACTIVE].to_numpy(), -1))


class TestWeights:
    @pytest.mark.parametrize("form", ["column", "array", "shuffled series"])
    @pytest.mark.parametrize("missing", ["drop", "mean"])
    def test_equal_repeated_rows(self, frame, form, missing):
        counts = pd.Series(np.arange(60) % 4)
        frame.loc[[5, 22], "a"] = np.nan
        frame.loc[0, ["team", "c"]] = "never", 1e15
        options = {"supplementary": ["team", "c"], "missing": missing}
        weights = {"column": "w", "array": counts.to_numpy(), "shuffled series": counts[::-1]}[form]
        result = analyze(frame.assign(w=counts) if form == "column" else frame, weights=weights, **options)
        repeated = analyze(frame.loc[frame.index.repeat(counts)], **options)
        for name in SMALL_TABLES:
            assert_frame_equal(getattr(result, name), getattr(repeated, name), rtol=0, atol=1e-10)
        summed = repeated.row_contributions.groupby(level=0).sum()
        close(result.row_contributions, summed.reindex(result.scores.index, fill_value=0))

    def test_light_category_after_a_heavy_one(self, frame):
        frame["team"] = ["heavy"] * 58 + ["light"] * 2
        result = analyze(frame, supplementary="team", weights=np.r_[np.full(58, 1e12), 1e-3, 1e-3])
        close(result.category_scores.loc["team", "light"], result.scores[58:].mean())

    @pytest.mark.parametrize(
        ("weights", "message"),
        [
            (np.ones(59), "59 weights for 60 rows"),
            (np.ones(61), "61 weights for 60 rows"),
            (np.r_[np.ones(59), -2], "row 59: the weight is -2"),
            (np.r_[np.nan, np.ones(59)], "row 0: the weight is missing"),
            (np.ones((60, 2)), "shape"),
            (np.r_[1, np.full(59, 1e-12)], "ddof=0"),
            (np.zeros(60), "weight"),
            ("team", "column 'team': '.*' is not a number"),
        ],
    )
    def test_refused(self, frame, weights, message):
        with pytest.raises(ValueError, match=message):
            analyze(frame, weights=weights)


@pytest.mark.parametrize("role", [{}, {"supplementary": ["c", "team"]}, {"columns": ["a", "b", "pay"]}])
@pytest.mark.parametrize("sign", [1, -1])
def test_orient(frame, role, sign):
    frame["c"] *= sign
    result = analyze(frame, orient="c", **{"supplementary": ["team"]} | role)
    scores = result.scores
    assert (scores.corrwith(frame["c"]) > 0).all()
    close(result.loadings.loc["a"], scores.corrwith(frame["a"]))
    close(result.category_scores, scores.groupby(frame["team"]).mean())
    close(np.sign(result.category_v_tests), np.sign(result.category_scores))
    close(result.transform(frame), scores)
    assert (result.supplementary_loadings > 0).all(axis=None)
    assert len(result.supplementary_loadings) == ("supplementary" in role)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "nmae"}, "no column 'nmae'.*Did you mean 'name'"),
        ({"log10": ["Pay"]}, "Did you mean 'pay'"),
        ({"log10": ["a"]}, r"row \d+, column 'a': -.* has no logarithm"),
        ({"log10": ["team"]}, "not among the numbers"),
        ({"columns": ["a", "team"], "standardize": False}, "as in 'team', have no units"),
        ({"columns": ["a", "b"], "supplementary": ["b"]}, "cannot also be active"),
        ({"supplementary": ACTIVE}, "no numeric column"),
        ({"orient": "team"}, "needs a column of numbers"),
        ({"missing": "skip"}, "missing must be one of"),
        ({"n_components": 5}, "n_components"),
        ({"n_components": 0}, "n_components"),
        ({"n_components": "all"}, "n_components"),
        ({"ddof": -1}, "ddof"),
        ({"backend": "abacus"}, "abacus"),
    ],
)
def test_bad_choices(frame, options, message):
    with pytest.raises(ValueError, match=message):
        analyze(frame, **options)


def test_bad_tables(frame):
    with pytest.raises(ValueError, match="row 59, column 'b': inf is not finite"):
        analyze(frame.assign(b=np.r_[frame["b"][:59], np.inf]))
    with pytest.raises(ValueError, match="row 59, column 'b': 'oops' is not a number"):
        analyze(frame.assign(b=[*frame["b"][:59], "oops"]))
    with pytest.raises(ValueError, match="two rows"):
        analyze(frame[:1])
    with pytest.raises(ValueError, match="two dimensions"):
        analyze(np.arange(5.0))
    with pytest.raises(TypeError, match="Collect a lazy frame"):
        analyze(pl.from_pandas(frame).lazy())


def test_a_note_is_a_warning_at_the_callers_line(frame):
    with pytest.warns(UserWarning, match="'x' looks like an ID") as caught:
        analyze(frame.assign(x=np.arange(60) * 7 % 60))
    assert caught[0].filename == __file__


def test_whole_numbers_are_not_an_id(frame):
    counts = np.arange(60) % 9
    assert len(analyze(frame.assign(acid=counts, paid=counts**2, width=np.arange(60) ** 2)).loadings) == 7


@pytest.mark.parametrize("power", [1, 2])
def test_integers_that_float64_rounds_are_refused(frame, power, tmp_path):
    table = frame[ACTIVE].assign(time=1_700_000_000_000_000_000 + np.arange(60) ** power)
    table.to_csv(tmp_path / "times.csv", index=False)
    for data in (table, tmp_path / "times.csv", table.astype(object).to_numpy().tolist()):
        with pytest.raises(ValueError, match=r"column ('time'|\d) differ only in digits"):
            analyze(data)


def test_transform_matches_columns_by_name(frame):
    result = analyze(frame, 2, label="name", log10="pay")
    assert_frame_equal(result.transform(frame.iloc[10:12, ::-1].assign(other=np.nan)), result.scores[10:12])
    close(result.transform(frame[ACTIVE].to_numpy()), result.scores)
    assert result.transform(frame[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match=r"no column 'pay'.*Did you mean 'pays'"):
        result.transform(frame.rename(columns={"pay": "pays"}))
    with pytest.raises(ValueError, match="3 columns where the analysis has 4"):
        result.transform(np.ones((2, 3)))
    holed = frame.assign(a=frame["a"].mask(frame.index == 1))
    with pytest.raises(ValueError, match="Values are missing"):
        result.transform(holed)
    with pytest.warns(UserWarning, match="1 of 60 rows .* have no score"):
        assert_frame_equal(result.transform(holed, missing="drop"), result.scores.drop("n1"))


def test_rows_that_changed_are_noticed(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv")
    values = frame[ACTIVE].to_numpy().copy()
    results = analyze(tmp_path / "t.csv"), analyze(values)
    frame.assign(a=frame["a"] + 1).to_csv(tmp_path / "t.csv")
    values[5, 1] = 0
    for result in results:
        with pytest.raises(ValueError, match="changed since"):
            _ = result.scores


def test_editing_a_table_leaves_the_analysis_alone(frame):
    result = analyze(frame)
    vectors = result.eigenvectors
    vectors.iloc[:] = 0
    close(result.scores, svd_scores(frame[ACTIVE]))


@pytest.mark.parametrize("names", [["a", "身長", "c"], [0, 1, 2], [("x", 1), ("x", 2), ("y", 1)]])
def test_save_and_load(frame, names, tmp_path):
    frame.columns = pd.Index([*names, "pay", "name", "team"], tupleize_cols=False)
    frame["group"] = pd.Categorical(np.arange(60) % 3)
    options = {"supplementary": [names[2], "team", "group"], "orient": names[2]}
    result = analyze(frame, 2, label="name", log10="pay", **options)
    result.save(tmp_path / "model.npz")
    loaded = arraypca.load(tmp_path / "model.npz")

    assert isinstance(loaded, arraypca.Analysis)
    for name in SMALL_TABLES:
        assert_frame_equal(getattr(loaded, name), getattr(result, name), check_exact=True)
    assert_frame_equal(loaded.transform(frame), result.scores)
    assert repr(loaded) == repr(result)
    for name in ROW_TABLES:
        with pytest.raises(ValueError, match="transform"):
            getattr(loaded, name)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as stored:
        assert not any(60 in stored[key].shape or "n59" in str(stored[key]) for key in stored)


def test_no_output_replaces_the_input(frame, tmp_path):
    path = tmp_path / "t.csv"
    frame.to_csv(path)
    result = analyze(path)
    for write in (result.save, result.to_html):
        with pytest.raises(ValueError, match="is an input"):
            write(path)
    assert path.read_bytes() == frame.to_csv().encode()


def test_names_stay_text_in_repr(frame):
    result = analyze(frame.rename(columns={"a": "<b>\x1b[2J"}))
    assert "<b>\\x1b[2J" in repr(result)
    assert "<b>" not in result._repr_html_()


def test_a_file_of_format_1_opens():
    """Saved from x = 1, 2, 3, 4 and log10(pay) = 1, 3, 2, 4, whose correlation is 0.8; s is 2x."""
    loaded = arraypca.load(Path(__file__).parents[1] / "saved" / "analysis-1.npz")
    close(loaded.summary["eigenvalue"], [1.8, 0.2])
    close(loaded.supplementary_loadings.loc["s"], [0.9**0.5])
    close(loaded.category_scores.loc["team", "q"], [1.5 / (10 / 3) ** 0.5])
    scores = loaded.transform(pd.DataFrame({"pay": [1e4], "x": [4], "name": ["new"]}))
    close(scores.loc["new"], [3 / (10 / 3) ** 0.5])
