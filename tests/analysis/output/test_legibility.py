"""The figures as they are drawn: whose label is whose, and what fits a journal's column."""

import io
import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.path import Path
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_wine

from arraypca import analyze

COLUMN = (85 / 25.4, 85 / 25.4)
WINE = load_wine(as_frame=True).data.assign(kind=pd.Categorical(load_wine().target_names[load_wine().target]))


@pytest.fixture(scope="module")
def survey():
    """Its arrows lie in two tight bunches."""
    rng = np.random.default_rng(3)
    pattern = np.repeat([[0.65, 0.1], [-0.3, 0.5]], [17, 6], axis=0) + rng.normal(0, 0.06, (23, 2))
    answers = rng.normal(size=(600, 2)) @ pattern.T + rng.normal(0, 0.7, (600, 23))
    frame = pd.DataFrame(answers, columns=[f"Question_{number:02}" for number in range(1, 24)])
    return frame.assign(
        team=rng.choice(["Sales and marketing", "Research", "Support"], 600), site=rng.choice([*"ABCD"], 600)
    )


@pytest.fixture(scope="module")
def wine():
    return analyze(WINE, 3, supplementary="kind")


def drawn(plot, size=(7, 6), **options):
    ax = plot(Figure(figsize=size, layout="constrained").add_subplot(), **options)
    ax.figure.savefig(io.BytesIO(), format="png")
    return ax


def labels(ax):
    return [text for text in ax.texts if getattr(text, "xycoords", None) == "data" and text.get_visible()]


def gap(box, point):
    return np.hypot(*(np.clip(point, box.min, box.max) - point))


@pytest.mark.parametrize(("size", "font", "fewest"), [((7, 6), 10, 22), (COLUMN, 7, 12)])
@pytest.mark.parametrize("case", ["survey", "rotated", "biplot", "cancer"])
def test_no_label_can_be_read_as_another_arrows(survey, case, size, font, fewest):
    result = analyze(load_breast_cancer(as_frame=True).data if case == "cancer" else survey, 2)
    plot = (
        result.plot_biplot
        if case == "biplot"
        else (result.rotate("oblimin") if case == "rotated" else result).plot_circle
    )
    with matplotlib.rc_context({"font.size": font}):
        ax = drawn(plot, size)
    tips = {text: ax.transData.transform(text.xy) for text in ax.texts if text.xycoords == "data"}
    boxes = {text: text.get_window_extent() for text in labels(ax)}
    (leaders,) = (each.get_segments() for each in ax.collections if isinstance(each, LineCollection))
    point = ax.figure.dpi / 72
    assert len(boxes) >= (12 if case == "biplot" else fewest)
    for text, box in boxes.items():
        own, nearest = (
            gap(box, tips[text]),
            min(gap(box, tip) for other, tip in tips.items() if other is not text),
        )
        joined = [line for line in leaders if np.allclose(line[0], tips[text])]
        assert nearest > min(own, 7 * point)
        assert gap(box, joined[0][1]) < 1.5 * point if joined else own < min(nearest, 10 * point)
        assert not any(
            Path(line).intersects_bbox(box, filled=False)
            for line in leaders
            if not np.allclose(line[0], tips[text])
        )
    if hidden := len(tips) - len(boxes):
        assert f"Names without room: {hidden}" in [text.get_text() for text in ax.texts if text.get_visible()]


@pytest.mark.parametrize(
    "name",
    ["scree", "loadings", "contributions", "circle", "scores", "biplot", "influence", "categories", "eta2"],
)
def test_all_text_fits_a_journals_column(survey, name):
    active = list(survey) if name in ("categories", "eta2") else None
    result = analyze(survey, 4, columns=active, names=["Fear of computers", "Peers"])
    options = {"color": "team"} if name in ("scores", "biplot", "influence") else {}
    with matplotlib.rc_context({"font.size": 7}):
        figure = drawn(getattr(result, f"plot_{name}"), COLUMN, **options).figure
    texts, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer)))
        figure.savefig(io.BytesIO(), format="png")
    texts = [text for text in dict.fromkeys(texts) if text.get_visible() and text.get_text()]
    assert all(5.8 <= text.get_fontsize() <= 8.4 for text in texts)
    # Less the blank above and below the letters.
    boxes = [(text.get_text(), Text.get_window_extent(text).padded(-0.8)) for text in texts]
    assert [
        text for text, box in boxes if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ] == []
    assert [
        (one[0], other[0]) for one, other in itertools.combinations(boxes, 2) if one[1].overlaps(other[1])
    ] == []
    assert min(figure.axes[0].bbox.size / figure.bbox.size) > 0.4


def test_the_kept_components_have_their_cumulative_share_at_any_size(survey):
    for size in ((7, 4), COLUMN):
        with matplotlib.rc_context({"font.size": 7}):
            top = drawn(analyze(survey, 6).plot_scree, size).child_axes[0]
        assert list(top.get_xticks()[:6]) == [1, 2, 3, 4, 5, 6]


def test_colours_follow_matplotlibs_settings(wine):
    with matplotlib.rc_context(
        {"axes.prop_cycle": matplotlib.cycler(color=["#111111", "#aa0000", "#00aa00"])}
    ):
        assert to_hex(drawn(wine.plot_scree).patches[0].get_facecolor()) == "#111111"
        assert {*map(to_hex, drawn(wine.plot_scores, color="kind").collections[0].get_facecolors())} == {
            "#111111",
            "#aa0000",
            "#00aa00",
        }


def test_ties_show_their_number_and_majority(rng):
    frame = pd.DataFrame(np.vstack([np.full((40, 3), 5), rng.normal(3, 1, (20, 3))]))
    ax = drawn(analyze(frame, 2).plot_scores, color=["four"] * 4 + ["five"] * 36 + ["four"] * 20)
    dots, legend = ax.collections[0], ax.get_legend()
    keys = dict(zip((text.get_text() for text in legend.get_texts()), legend.legend_handles, strict=True))
    assert len(dots.get_offsets()) == 21
    assert to_hex(dots.get_facecolors()[0]) == to_hex(keys["five"].get_color())
    assert_allclose(
        dots.get_sizes()[[0, -1]], [keys[name].get_markersize() ** 2 for name in ("n = 40", "n = 1")]
    )
    assert dots.get_sizes()[0] > 4 * dots.get_sizes()[-1]


def test_a_category_keeps_its_colour_shape_and_place():
    frame = WINE.assign(kind=WINE["kind"].cat.reorder_categories(["class_2", "class_0", "class_1"]))

    def keys(rows):
        result = analyze(rows, 2, supplementary="kind")
        legend = drawn(result.plot_scores, color="kind").get_legend()
        assert [text.get_text() for text in legend.get_texts()] == list(
            result.category_scores.loc["kind"].index
        )
        return [(to_hex(key.get_color()), key.get_marker()) for key in legend.legend_handles]

    assert keys(frame[frame["kind"] != "class_0"]) == keys(frame)[::2]


def test_an_oblique_rotation_is_sorted_named_and_without_a_circle(wine):
    rotated = wine.rotate("oblimin")
    ax = drawn(rotated.plot_loadings, cutoff=0.4)
    shown = rotated.loadings.loc[[text.get_text() for text in ax.get_yticklabels()]]
    assert shown.abs().to_numpy().argmax(axis=1).tolist() == sorted(shown.abs().to_numpy().argmax(axis=1))
    assert (ax.images[0].get_array().mask == (shown.abs() < 0.4)).all(axis=None)
    assert "Pattern" in ax.get_title()
    circles = [
        sum(isinstance(patch, Circle) for patch in drawn(each.plot_circle).patches)
        for each in (rotated, wine.rotate())
    ]
    assert circles == [0, 1]


def test_a_biplots_second_axes_measure_the_loadings(wine):
    ax = drawn(wine.plot_biplot, columns=["hue", "ash"])
    top, right = ax.child_axes
    assert [text.get_text() for text in labels(ax)] == ["hue", "ash"]
    pixels = ax.transData.transform(labels(ax)[0].xy)
    read = [axis.transData.inverted().transform(pixels)[place] for place, axis in enumerate((top, right))]
    assert_allclose(read, wine.loadings.loc["hue"][:2])


def test_the_controls(wine):
    scores = wine.scores[["PC1", "PC2"]]
    assert [text.get_text() for text in labels(drawn(wine.plot_scores, labels=[7, 100]))] == ["7", "100"]
    assert [len(labels(drawn(wine.plot_scores, labels=asked))) for asked in (5, "none")] == [5, 0]
    ax = drawn(
        wine.plot_scores, color="kind", palette={"class_1": "red"}, ellipses="data", confidence=0.5, title=""
    )
    assert (to_hex(ax.collections[0].get_facecolors()[100]), ax.get_title()) == ("#ff0000", "")
    inside = Path(ax.patches[1].get_xy()).contains_points(scores[WINE["kind"] == "class_1"])
    assert inside.mean() == pytest.approx(0.5, abs=0.1)
    quality = (wine.loadings[["PC1", "PC2"]] ** 2).sum(axis=1)
    ax = drawn(wine.plot_circle, columns=3, color="cos2", title="Mine")
    assert ([text.get_text() for text in labels(ax)], ax.get_title()) == (
        list(quality.nlargest(3).index),
        "Mine",
    )
    assert_allclose(ax.figure.axes[1].get_ylim(), [quality.min(), quality.max()])
    for options, message in [
        ({"labels": [999]}, "no row 999"),
        ({"labels": "some"}, '"all", "none"'),
        ({"color": "kind", "palette": ["red"]}, "1 of the 3 colours"),
        ({"color": "kind", "palette": "rouge"}, "neither as a colour"),
        ({"columns": ["hew"]}, "Did you mean 'hue'"),
        ({"confidence": 95}, "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            drawn(wine.plot_biplot, **options)


def test_the_plots_of_categories_draw_their_tables(survey):
    result = analyze(survey, 2, columns=["Question_01", "team", "site"])
    for plot, table in (
        (result.plot_categories, result.category_coordinates.droplevel(0)),
        (result.plot_eta2, result.eta2),
    ):
        places = {text.get_text(): text.xy for text in labels(drawn(plot))}
        assert_allclose([places[name] for name in table.index], table)
