import io
import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_iris

import arraypca
from arraypca import analyze
from arraypca._analysis.statistics.ellipses import ellipse

PLOTS = ["scree", "scores", "loadings", "circle", "biplot", "contributions", "influence"]
IRIS_EIGENVALUES = np.array([2.9185, 0.9140, 0.1468, 0.0207])


@pytest.fixture(scope="module")
def table():
    iris = load_iris(as_frame=True)
    return iris.data.assign(species=iris.target_names[iris.target], area=iris.data.iloc[:, 2:].prod(axis=1))


@pytest.fixture(scope="module")
def iris(table):
    return analyze(table, 3, supplementary=["species", "area"])


def axes(size=(7, 6)):
    return Figure(figsize=size, layout="constrained").add_subplot()


def drawn(ax, dpi=100):
    ax.figure.set_dpi(dpi)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=dpi)
    return ax


def labels(ax):
    """The visible names of points, and where each points."""
    return {text.get_text(): text.xy for text in ax.texts if text.xycoords == "data" and text.get_visible()}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_takes_and_returns_axes_and_leaves_the_settings_alone(name, iris):
    with matplotlib.rc_context({"backend": "agg"}):
        pyplot.switch_backend("agg")
        before, given = dict(matplotlib.rcParams), axes()
        assert drawn(getattr(iris, f"plot_{name}")(given)) is given
        assert pyplot.get_fignums() == []
        made = getattr(iris, f"plot_{name}")()
        pyplot.close(made.figure)
        assert made.get_title() == given.get_title() != ""
        assert dict(matplotlib.rcParams) == before


def test_scree_shows_ratios_their_sum_and_the_noise(iris):
    ax = drawn(iris.plot_scree(axes()))
    elbow, noise = (line.get_ydata() for line in ax.lines)
    top, right = ax.child_axes
    assert_allclose([bar.get_height() for bar in ax.patches], IRIS_EIGENVALUES / 4, atol=1e-4)
    assert_allclose(elbow, IRIS_EIGENVALUES / 4, atol=1e-4)
    assert [text.get_text() for text in top.get_xticklabels()] == ["73%", "96%", "99%", "100%"]
    assert ax.get_ylim()[1] < 1.1 * elbow[0]
    # The largest noise eigenvalue lies between 1 and the Marchenko-Pastur edge.
    assert 1 < 4 * noise[0] < (1 + np.sqrt(4 / 150)) ** 2
    assert_allclose(right.get_ylim(), np.multiply(ax.get_ylim(), 4))
    assert legend(ax) == ["Kept", "Not kept", "Parallel analysis (95%)"]


@pytest.mark.parametrize("name", ["scores", "circle", "biplot"])
def test_planes_have_equal_scales_and_percentages(name, iris):
    ax = drawn(getattr(iris, f"plot_{name}")(axes((9, 4)), components=(3, 1)))
    step = np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
    assert step[0] == pytest.approx(step[1], rel=0.01)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC3 (3.7%)", "PC1 (73.0%)")


def test_planes_work_on_shared_axes(iris):
    left, right = Figure().subplots(1, 2, sharex=True, sharey=True)
    iris.plot_scores(left, color="species")
    assert drawn(iris.plot_biplot(right)).get_aspect() == 1


def test_scores_are_coloured_by_a_category(iris):
    ax = iris.plot_scores(axes(), components=(2, 3), color="species")
    assert_allclose(ax.collections[0].get_offsets(), iris.scores[["PC2", "PC3"]])
    assert legend(ax) == ["setosa", "versicolor", "virginica"]
    keys = [to_hex(handle.get_color()) for handle in ax.get_legend().legend_handles]
    assert [to_hex(color) for color in ax.collections[0].get_facecolors()] == list(np.repeat(keys, 50))
    assert len(set(keys)) == 3


def test_colours_follow_their_rows_when_rows_are_dropped(table):
    holed = table.copy()
    holed.iloc[::4, 0] = holed.iloc[1, -1] = np.nan
    ax = drawn(analyze(holed, 2, supplementary="area", missing="drop").plot_scores(axes(), color="area"))
    assert_allclose(ax.collections[0].get_array().filled(np.nan), holed["area"][holed.index % 4 > 0])
    assert len(ax.collections[0].get_offsets().compressed()) == 2 * 112
    assert ax.figure.axes[1].get_ylabel() == "area"


def test_grades_blanks_and_rare_categories(table):
    grades = np.where(table.index == 0, np.nan, table.index % 3)
    places = [f"_p{min(row % 20, 11):02}" if row > 8 else f"_p{row:02}" for row in table.index]
    result = analyze(table.assign(grade=grades, place=places), 2, supplementary=["grade", "place"])
    assert legend(result.plot_scores(axes(), color="grade")) == ["0", "1", "2", "(blank)"]
    names = legend(drawn(result.plot_scores(axes(), color="place")))
    assert (len(names), names[0], names[-2:]) == (10, "_p00", ["_p11", "(other)"])


def test_loadings_and_arrows_are_the_correlations(iris, table):
    expected = {
        name: [table[name].corr(iris.scores[pc]) for pc in ("PC1", "PC2")]
        for name in table
        if name != "species"
    }
    tips = labels(drawn(iris.plot_circle(axes())))
    assert_allclose([tips[name] for name in expected], list(expected.values()))
    ax = iris.plot_loadings(axes(), components=[1, 2])
    assert_allclose(ax.images[0].get_array(), list(expected.values())[:4])
    assert [text.get_text() for text in ax.get_yticklabels()] == list(expected)[:4]
    stretch = np.divide(
        [labels(iris.plot_biplot(axes()))[name] for name in list(expected)[:4]], list(expected.values())[:4]
    )
    assert_allclose(stretch, stretch[0, 0])


def test_a_rotation_has_the_loading_plots(iris):
    rotated = iris.rotate("promax")
    assert_allclose(drawn(rotated.plot_loadings(axes(), sort=False)).images[0].get_array(), rotated.loadings)
    assert drawn(rotated.plot_circle(axes())).get_xlabel().startswith("RC1 (")


def test_influence_draws_the_limits_and_names_the_row_beyond(table):
    odd = table.iloc[:, :4].rename(index={7: "odd one"})
    odd.loc["odd one"] = [7.9, 3.0, 1.0, 2.5]
    result = analyze(odd, 2)
    ax = drawn(result.plot_influence(axes(), confidence=0.999))
    assert [ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]] == list(result.control_limits(0.999))
    assert_allclose(labels(ax)["odd one"], result.influence().loc["odd one"])
    assert "99.9%" in ax.texts[-1].get_text()
    assert analyze(odd).plot_influence(axes()).get_ylabel() == "Hotelling's T²"


@pytest.mark.parametrize(("size", "dpi", "fewest"), [((7, 6), 100, 30), ((7, 6), 220, 30), ((3, 3), 100, 5)])
def test_labels_never_collide(size, dpi, fewest):
    ax = drawn(analyze(load_breast_cancer(as_frame=True).data, 2).plot_circle(axes(size)), dpi)
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible() and text.xycoords == "data"]
    assert len(boxes) >= fewest
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("format_", ["svg", "pdf"])
def test_vector_formats(format_, table):
    ax = analyze(table.iloc[::5].rename(index="row {}".format), 2).plot_biplot(axes())
    ax.figure.savefig(io.BytesIO(), format=format_, bbox_inches="tight")
    assert len(labels(ax)) == 35


def test_a_million_rows_are_thinned_but_keep_their_outliers(rng):
    data = rng.standard_normal((1_000_000, 3))
    data[123_456] = 9
    result = analyze(data, 2)
    ax = drawn(result.plot_scores(axes()))
    points = ax.collections[0].get_offsets()
    assert len(points) < 70_000
    assert ax.collections[0].get_rasterized()
    assert (points == result.scores.iloc[123_456].to_numpy()).all(axis=1).any()
    assert "of 1,000,000 observations drawn" in ax.texts[-1].get_text()


def test_many_columns_show_the_best_explained(rng):
    data = rng.standard_normal((80, 120))
    data[:, 100:] += 5 * rng.standard_normal((80, 1))
    result = analyze(data, 2)
    assert set(map(str, range(100, 120))) <= {text.get_text() for text in result.plot_circle(axes()).texts}
    assert "40 best explained of 120" in result.plot_loadings(axes((7, 9))).texts[-1].get_text()


@pytest.mark.parametrize("name", PLOTS[1:])
def test_names_stay_text(name, rng):
    # As formulas, these would fail to parse.
    names = [r"$\oops$", "US$ per $_", "_hidden", "two\nlines\x1b", "x" * 500]
    frame = pd.DataFrame(rng.standard_normal((30, 5)), [rf"$\row{row}$" for row in range(30)], names)
    frame.iloc[0] = 9
    frame[r"$\kind$"] = [r"$\a$", r"$\b$"] * 15
    options = {"color": r"$\kind$"} if name in ("scores", "biplot", "influence") else {}
    ax = drawn(getattr(analyze(frame, 2), f"plot_{name}")(axes(), **options))
    shown = {text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]}
    assert shown & {r"$\oops$", r"$\row0$"}
    assert max(len(line) for text in shown for line in text.split("\n")) <= 48


def test_constant_data_still_draws():
    result = analyze(np.ones((30, 3)), standardize=False)
    for name in PLOTS[:-1]:
        assert drawn(getattr(result, f"plot_{name}")(axes())).get_title()


def test_refusals_leave_no_figure_behind(iris, table, tmp_path):
    iris.save(tmp_path / "iris.npz")
    for attempt, message in [
        (lambda: analyze(table, 1).plot_scores(), "needs two components"),
        (lambda: iris.plot_circle(components=(0, 1)), "no component 0.*1 to 3"),
        (lambda: iris.plot_biplot(components=(2, 2)), "two different"),
        (lambda: iris.plot_loadings(components=2), "must list component numbers"),
        (lambda: iris.plot_scores(color="specis"), "Did you mean 'species'"),
        (lambda: iris.plot_scores(ellipses="both"), '"data", "mean" or None'),
        (lambda: iris.plot_scores(color=[1, 2]), "2 values for 150 rows"),
        (lambda: iris.plot_scree(lang="fr"), "'en', 'ja'"),
        (lambda: arraypca.load(tmp_path / "iris.npz").plot_scores(), "holds no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
    assert pyplot.get_fignums() == []


def test_groups_have_shapes_and_centres(iris, table):
    ax = iris.plot_scores(axes(), color="species")
    corners = [len(path.vertices) for path in ax.collections[0].get_paths()]
    assert len(set(corners)) == 3
    assert corners == list(np.repeat(corners[::50], 50))
    centres = [line.get_xydata()[0] for line in ax.lines if line.get_marker() != "None"]
    assert_allclose(centres, iris.scores[["PC1", "PC2"]].groupby(table["species"]).mean())


@pytest.mark.parametrize("rows", [5, 40])
def test_ellipses_hold_95_percent(rng, rows):
    samples = rng.multivariate_normal([3, -1], [[4, 1.5], [1.5, 1]], (3000, rows + 1))
    for kind, targets in (("data", samples[:, 0]), ("mean", [(3, -1)] * len(samples))):
        outlines = (Path(ellipse(sample[1:], np.ones(rows), kind)) for sample in samples)
        assert np.mean([*map(Path.contains_point, outlines, targets)]) == pytest.approx(0.95, abs=0.012)


def test_ellipses_follow_their_groups_and_weights(rng):
    frame = pd.DataFrame(rng.normal(size=(4002, 3)) @ rng.normal(size=(3, 3))).assign(
        group=["a", "b"] * 2000 + ["c"] * 2
    )
    result = analyze(frame, 2)
    ax = drawn(result.plot_scores(axes(), color="group", ellipses="data"))
    inside = [
        Path(patch.get_xy()).contains_points(result.scores[start:4000:2]).mean()
        for start, patch in enumerate(ax.patches)
    ]
    assert inside == pytest.approx([0.95, 0.95], abs=0.012)
    assert "too few members for one: 1" in ax.texts[-1].get_text()
    weights = rng.integers(0, 4, 30)
    weighted, repeated = (
        analyze(frame[:30], 2, weights=weights),
        analyze(frame.loc[np.repeat(range(30), weights)], 2),
    )
    assert_allclose(
        *(each.plot_scores(axes(), ellipses="mean").patches[0].get_xy() for each in (weighted, repeated)),
        atol=1e-12,
    )


def test_colour_by_a_series_or_a_list(table):
    holed = table.assign(area=table["area"].mask(table.index % 4 == 0))
    result, expected = analyze(holed, 2, missing="drop"), table["area"][table.index % 4 > 0]
    for color in (table["area"][::-1], table["area"].tolist(), expected.to_numpy()):
        assert_allclose(result.plot_scores(axes(), color=color).collections[0].get_array(), expected)
    assert legend(result.plot_biplot(axes(), color=table["species"].astype("category")))[0] == "setosa"


def test_unstandardized_arrows_are_covariances_and_logarithms_are_named(table):
    frame = table.iloc[:, :4].set_axis(list("abcd"), axis=1).eval("b = b * 20").assign(area=table["area"])
    result = analyze(frame, 2, standardize=False, log10="a", supplementary="area")
    tips, scores = labels(result.plot_biplot(axes())), result.scores / result.scores.std()
    columns = {"log10(a)": np.log10(frame["a"]), "b": frame["b"], "c": frame["c"]}
    stretch = np.divide(
        [tips[name] for name in columns], [scores.apply(values.cov) for values in columns.values()]
    )
    assert_allclose(stretch, stretch[0, 0])
    assert_allclose(tips["area"], stretch[0, 0] * frame["b"].std() * scores.corrwith(frame["area"]))
    assert result.loadings.index[0] == "a"


def test_contribution_bars(iris, table):
    values, vectors = np.linalg.eigh(table.iloc[:, :4].corr())
    for components, expected in (
        (1, vectors[:, 3] ** 2),
        ((1, 2), vectors[:, 2:] ** 2 @ values[2:] / values[2:].sum()),
    ):
        ax = iris.plot_contributions(axes(), components=components)
        bars = {
            text.get_text(): bar.get_width()
            for text, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
        }
        assert_allclose([bars[name] for name in table.columns[:4]], expected)
        assert list(bars.values()) == sorted(bars.values(), reverse=True)


@pytest.mark.parametrize("form", ["{}", "{}.5 nm", "X{}", "Q{}"])
def test_loadings_along_an_axis_are_curves(rng, form):
    frame = pd.DataFrame(rng.normal(size=(20, 30)), columns=[form.format(n) for n in range(700, 400, -10)])
    result = analyze(frame, 2)
    ax = drawn(result.plot_loadings(axes()))
    assert bool(ax.images) == (form == "Q{}")
    if not ax.images:
        assert_allclose(ax.lines[1].get_ydata(), frame.corrwith(result.scores["PC2"]))
        raw = analyze(frame, 2, standardize=False)
        expected = frame.apply((raw.scores["PC1"] / raw.scores["PC1"].std()).cov)
        assert_allclose(raw.plot_loadings(axes()).lines[0].get_ydata(), expected)
        assert np.floor(ax.get_xlim()).tolist() == [700, 410]


def test_supplementary_rows_and_rotated_scores_are_drawn(table):
    result = analyze(table.iloc[:, :4], 2, supplementary_rows=[3, 77])
    rotated = result.rotate("oblimin")
    ax = drawn(rotated.plot_scores(axes()))
    assert_allclose(ax.collections[0].get_offsets(), rotated.scores)
    assert_allclose([labels(ax)[name] for name in ("3", "77")], rotated.transform(table.iloc[[3, 77]]))
    assert legend(ax) == ["Supplementary observations"]


def test_labels_hide_no_point(table):
    ax = drawn(analyze(table.rename(index="flower {}".format), 2).plot_biplot(axes()))
    points = ax.transData.transform(ax.collections[0].get_offsets())
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) == 5
    assert not any(box.count_contains(points) for box in boxes)


@pytest.mark.parametrize("labelled", [False, True])
def test_a_shuffled_series_finds_the_rows_of_a_file(table, tmp_path, labelled):
    frame = table.set_axis(table.index * 3 + 61617) if labelled else table
    frame.to_csv(tmp_path / "t.csv", index=labelled)
    shuffled = frame["area"].sample(frac=1, random_state=0)
    result = analyze(tmp_path / "t.csv", 2, supplementary_rows=(shuffled > 15).astype(int))
    ax = result.plot_scores(axes(), color=shuffled)
    assert_allclose(ax.collections[0].get_array(), table["area"][table["area"] <= 15])
    with pytest.raises(ValueError, match="lacks the row"):
        result.plot_scores(color=shuffled.rename(index={frame.index[9]: -1}))


def test_a_legend_keeps_the_order_of_categories(table):
    sizes = pd.cut(table["area"], [0, 2, 10, 30], labels=["low", "mid", "high"])
    result = analyze(table.assign(size=sizes), 2)
    for color in ("size", sizes):
        assert legend(result.plot_scores(axes(), color=color)) == ["low", "mid", "high"]


def test_curves_break_at_a_gap_and_items_are_no_axis(rng):
    frame = pd.DataFrame(rng.normal(size=(20, 12)), columns=[*range(400, 412, 2), *range(500, 512, 2)])
    rotated = analyze(frame, 2, standardize=False).rotate()
    curve = rotated.plot_loadings(axes()).lines[0].get_ydata()
    assert_allclose(curve, np.insert(frame.apply(rotated.scores["RC1"].cov).to_numpy(), 6, np.nan))
    assert analyze(frame.set_axis(range(101, 113), axis=1)).plot_loadings(axes()).images


@pytest.mark.parametrize(
    "names",
    [
        [f"{scale}.{item}" for scale in (1, 2) for item in range(1, 10)],
        [f"{item}a" for item in range(1, 13)],
        [f"X{item}" for item in (1, 2, 4, 6, 8, 9, 11, 13, 15, 17, 20)],
    ],
)
def test_items_with_numbers_for_names_get_a_heat_map(rng, names):
    ax = analyze(pd.DataFrame(rng.normal(size=(30, len(names))), columns=names), 2).plot_loadings(axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == names


def test_a_missing_ellipse_gives_its_true_reason_outside_the_points(table):
    def remark(rows, **options):
        ax = drawn(analyze(rows, 2, **options).plot_scores(axes(), color="species", ellipses="data"))
        assert not ax.patches
        assert ax.bbox.y1 < ax.texts[-1].get_window_extent().y0 < ax.title.get_window_extent().y0
        return ax.texts[-1].get_text()

    assert "too few members for one: 3" in remark(table.groupby("species").head(3))
    assert "too little weight for one: 3" in remark(table, weights=np.where(np.arange(150) % 50, 1e-3, 1))


def test_the_scree_plot_gives_the_cumulative_ratio_that_is_kept():
    ax = analyze(load_breast_cancer().data, 2).plot_scree(axes())
    assert "63%" in [label.get_text() for label in ax.child_axes[0].get_xticklabels()]
