"""Plots of the rows on two components: the scores alone, and with the columns' arrows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from numpy.typing import NDArray

from ...diagnostics.rotation import Rotated, rotated_placed_scores
from ...fitted import Fitted
from ...not_applicable import NotApplicableError, outcome
from ...row_results import offsets_and_weights, placed_scores, scores_on
from ...statistics.ellipses import FEWEST_ROWS, KINDS, ellipse
from .canvas import BLUE, DARK_GREY, Canvas
from .groups import color_values
from .labels import keep_clear
from .pattern import Pattern, plane_names
from .points import Drawn, draw_points, key
from .variables import draw_arrows

_ALL_NAMED_UP_TO, _NAMED_BEYOND = 60, 12
_BIPLOT_ARROWS = 15
_ARROW_COLOR, _SUPPLEMENTARY_COLOR, _INK = "#8f1d14", "#00664a", "#1c2026"


class Look(NamedTuple):
    """What the user has chosen for the plots."""

    color: Any = None
    lang: str = "en"
    components: Sequence[int] = (1, 2)
    ellipses: str | None = None
    #: "all" lets a report name every row under the pointer.
    labels: str | None = None


class Plane(NamedTuple):
    """Some rows' labels, and their places."""

    labels: Any
    points: NDArray[Any]


def scores(fitted: Fitted, ax: Axes | None, look: Look, rotated: Rotated | None = None) -> Axes:
    """The rows on two components, with their names: all of a few, the outermost of many."""
    canvas, drawn, rows = _scatter(fitted, ax, look, rotated)
    _name_rows(canvas, fitted, rows, _NAMED_BEYOND)
    drawn.show_legend(canvas)
    words = canvas.words
    return canvas.finish(
        words["scores"] if rotated is None else f"{words['scores']} ({words[rotated.method]})"
    )


def biplot(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """The scores, with an arrow for each column: its covariances with the standardized scores.

    One factor stretches all arrows to the size of the cloud.
    """
    canvas, drawn, rows = _scatter(fitted, ax, look, None)
    pattern = Pattern.of(fitted)
    names, deviations = plane_names(pattern, look.components), np.sqrt(fitted.model.column_variances)
    active = pattern.loadings[names] * deviations[:, None]
    # A supplementary column has units of its own, so it is drawn as if it were as spread as the widest.
    others = pattern.supplementary[names].dropna() * deviations.max()
    longest = float(np.hypot(*np.vstack([active, others]).T).max())
    distances = np.hypot(*rows.points.T)
    radius = float(max(np.quantile(distances, 0.98), 0.6 * distances.max()))
    scale = radius / longest if radius and longest else 1.0
    draw_arrows(canvas, active, _ARROW_COLOR, scale=scale, most=_BIPLOT_ARROWS)
    if len(others):
        draw_arrows(canvas, others, _SUPPLEMENTARY_COLOR, scale=scale, style="--", most=_BIPLOT_ARROWS)
        drawn.entries.append(
            (
                Line2D([], [], color=_SUPPLEMENTARY_COLOR, linestyle="--"),
                canvas.words["supplementary_columns"],
            )
        )
    canvas.ax.update_datalim(1.15 * scale * np.vstack([active, others]))
    canvas.ax.autoscale_view()
    _name_rows(canvas, fitted, rows, 0)
    drawn.show_legend(canvas)
    return canvas.finish(canvas.words["biplot"])


def planes(fitted: Fitted, components: Sequence[int], rotated: Rotated | None) -> tuple[Plane, Plane]:
    """Of the rows used, and of the supplementary ones."""
    pair = [number - 1 for number in components]
    if rotated is None:
        used, placed = Plane(*scores_on(fitted, pair)), placed_scores(fitted)
    else:
        labels, points = scores_on(fitted, range(fitted.kept))
        used = Plane(labels, points @ rotated.from_scores[:, pair])
        placed = rotated_placed_scores(fitted, rotated)
    return used, Plane(placed.index, placed.to_numpy()[:, pair])


def _scatter(
    fitted: Fitted, ax: Axes | None, look: Look, rotated: Rotated | None
) -> tuple[Canvas, Drawn, Plane]:
    if look.ellipses is not None and look.ellipses not in KINDS:
        raise ValueError(f'ellipses must be "data", "mean" or None, not {look.ellipses!r}.')
    pattern = Pattern.of(fitted, rotated)
    names = plane_names(pattern, look.components)
    values = color_values(fitted, look.color)
    rows, placed = planes(fitted, look.components, rotated)
    canvas = Canvas(ax, look.lang)
    canvas.plane(pattern, names, fill=True)
    drawn = draw_points(canvas, rows.points, values)
    if drawn.groups is not None or look.ellipses:
        counts = offsets_and_weights(fitted)[1] / (
            fitted.row_weight if look.ellipses == "mean" else _any_row_weight(fitted)
        )
        _mark_groups(canvas, drawn, rows.points, counts, look.ellipses)
    if len(placed.points):
        _draw_placed(
            canvas, drawn, placed, _ALL_NAMED_UP_TO if fitted.provenance.named_rows else _NAMED_BEYOND
        )
    canvas.ax.margins(0.08)
    return canvas, drawn, rows


def _any_row_weight(fitted: Fitted) -> float:
    """Only the uncertainty of a centre depends much on it."""
    known = outcome(lambda: fitted.row_weight)
    return fitted.model.row_weight if isinstance(known, NotApplicableError) else known


def _mark_groups(
    canvas: Canvas, drawn: Drawn, points: NDArray[Any], weights: NDArray[Any], kind: str | None
) -> None:
    """Each group's centre and ellipse. Without groups, one ellipse takes in all the rows."""
    groups, ax, lacking = drawn.groups, canvas.ax, Counter[str]()
    for code in groups.proper if groups else [0]:
        members = slice(None) if groups is None else groups.codes == code
        color = BLUE if groups is None else tuple(groups.colors[code])
        if groups and np.count_nonzero(weights[members]) > 1:
            centre = np.average(points[members], 0, weights[members])
            ax.plot(
                *centre,
                marker=groups.markers[code],
                markersize=4 if kind == "mean" else 10,
                color=color,
                markeredgecolor=_INK,
                zorder=3,
            )
            keep_clear(ax, centre[None], solid=True)
        if kind and (outline := ellipse(points[members], weights[members], kind)) is not None:
            ax.add_patch(
                Polygon(
                    outline,
                    facecolor=(color, 0.1),
                    # That of a mean lies on points of its own colour.
                    edgecolor=tuple(np.multiply(to_rgb(color), 0.7 if kind == "mean" else 1)),
                    linewidth=1,
                    zorder=3.5 if kind == "mean" else 1,
                )
            )
        elif kind:
            lacking[
                "small_groups" if np.count_nonzero(weights[members]) < FEWEST_ROWS else "light_groups"
            ] += 1
    if groups and not kind:
        canvas.remark("centres")
    if kind:
        canvas.remark(f"{kind}_ellipses")
        ax.autoscale_view()
    for reason, count in lacking.items():
        canvas.remark(reason, count=count)


def _draw_placed(canvas: Canvas, drawn: Drawn, placed: Plane, most_named: int) -> None:
    style: dict[str, Any] = {
        "markerfacecolor": "none",
        "markeredgecolor": _INK,
        "markersize": 9,
        "markeredgewidth": 0.9,
    }
    few = len(placed.points) <= _ALL_NAMED_UP_TO
    canvas.ax.plot(*placed.points.T, marker="*", linestyle="", zorder=3, rasterized=not few, **style)
    keep_clear(canvas.ax, placed.points, solid=True)
    drawn.entries.append((key("*", **style), canvas.words["supplementary_rows"]))
    if len(placed.points) <= most_named:
        canvas.label(placed.points, list(placed.labels), _INK)


def _name_rows(canvas: Canvas, fitted: Fitted, rows: Plane, most_of_many: int) -> None:
    if not fitted.provenance.named_rows:
        return  # Row numbers would only clutter the plot.
    labels, points = rows
    most, spread = len(points) if len(points) <= _ALL_NAMED_UP_TO else most_of_many, points.std(axis=0)
    outermost = np.argsort(-np.hypot(*(points / np.where(spread > 0, spread, 1)).T), kind="stable")[:most]
    canvas.label(points[outermost], list(labels[outermost]), DARK_GREY)
