"""Plots of the rows on two components: the scores alone, and with the columns' arrows."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from numpy.typing import NDArray

from ... import frames
from ...fitted import Fitted
from ...not_applicable import NotApplicableError, outcome
from ...row_results import offsets_and_weights, placed_scores, scores_on
from ...statistics.ellipses import FEWEST_ROWS, ellipse
from ...tables.messages import listed, quoted, spelling
from .arrows import Arrows
from .canvas import LINE, Canvas, percent
from .categories import draw_categories
from .groups import color_values
from .look import Look
from .pattern import Pattern, plane_names
from .points import Drawn, draw_points, key

_ALL_NAMED_UP_TO, _NAMED_BEYOND, _MOST_NAMED = 60, 12, 400
_BIPLOT_ARROWS, _DENSE = 15, 500


class Plane(NamedTuple):
    """Some rows' labels, and their places."""

    labels: Any
    points: NDArray[Any]


def scores(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """The rows on two components, with their names: all of a few, the outermost of many."""
    canvas, drawn, rows, placed = _scatter(fitted, ax, look)
    _name_rows(canvas, fitted, rows, placed, _NAMED_BEYOND)
    drawn.show_legend(canvas)
    return canvas.finish(Pattern.of(fitted).title(canvas.words, "scores"))


def biplot(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """The scores, with an arrow for each column: its covariances with the standardized scores.

    One factor stretches all arrows to the size of the cloud, and the second axes undo it.
    """
    pattern, provenance = Pattern.of(fitted), fitted.provenance
    names = plane_names(pattern, look.components)
    deviations = np.ones(len(fitted.loadings)) if pattern.deviations is None else pattern.deviations
    # A supplementary column has units of its own, so it is drawn as if it were as spread as the widest.
    others = pattern.supplementary[names] * deviations.max(initial=pattern.deviations is None)
    arrows = Arrows(fitted, pattern.loadings[names] * deviations[:, None], others, look)
    canvas, drawn, rows, placed = _scatter(fitted, ax, look)
    theme, words = canvas.theme, canvas.words
    if len(rows.points) > _DENSE:  # The arrows must show through.
        canvas.ax.collections[0].set_alpha(0.25)
    color, other_color = theme.stronger(theme.warning), theme.stronger(theme.other)
    if len(arrows.tips):
        longest, distances = float(np.hypot(*arrows.tips.T).max()), np.hypot(*rows.points.T)
        radius = float(max(np.quantile(distances, 0.98), 0.6 * distances.max()))
        scale = radius / longest if radius and longest else 1.0
        if arrows.draw(canvas, [color] * len(deviations), other_color, _BIPLOT_ARROWS, scale):
            drawn.entries.append(
                (Line2D([], [], color=other_color, linestyle="--"), words["supplementary_columns"])
            )
        canvas.ax.update_datalim(1.15 * scale * arrows.tips)
        measure = (
            "pattern"
            if pattern.is_oblique
            else "loadings"
            if pattern.deviations is None
            else "scaled_loadings"
        )
        _second_axes(canvas, scale, words[measure], color)
    if provenance.levels:
        points, styles = (
            frames.category_scores(fitted)[names].to_numpy(),
            dict.fromkeys(provenance.levels, (theme.ink, "^")),
        )
        drawn.entries.append(
            (
                draw_categories(canvas, fitted, points, styles, are_keyed=False, most=_BIPLOT_ARROWS)[0][0],
                words["categories"],
            )
        )
    canvas.ax.autoscale_view()
    _name_rows(canvas, fitted, rows, placed, 0)
    drawn.show_legend(canvas)
    return canvas.finish(pattern.title(words, "biplot" if provenance.numeric else "rows_and_categories"))


def planes(fitted: Fitted, components: Sequence[int]) -> tuple[Plane, Plane]:
    """Of the rows used, and of the supplementary ones."""
    pair, placed = [number - 1 for number in components], placed_scores(fitted)
    return Plane(*scores_on(fitted, pair)), Plane(placed.index, placed.to_numpy()[:, pair])


def _second_axes(canvas: Canvas, scale: float, label: str, color: str) -> None:
    ax, theme = canvas.ax, canvas.theme
    functions = partial(np.multiply, 1 / scale), partial(np.multiply, scale)
    top, right = (
        ax.secondary_xaxis("top", functions=functions),
        ax.secondary_yaxis("right", functions=functions),
    )
    for side, axis in (("top", top), ("right", right)):
        axis.tick_params(labelsize=theme.small, colors=color, length=2, pad=1.5)
        axis.spines[side].set_edgecolor(theme.frame)
    canvas.texts.append(right.set_ylabel(label, fontsize=theme.small, color=color))
    canvas.above = 3 + LINE * theme.small


def _scatter(fitted: Fitted, ax: Axes | None, look: Look) -> tuple[Canvas, Drawn, Plane, Plane]:
    pattern = Pattern.of(fitted)
    names = plane_names(pattern, look.components)
    values = color_values(fitted, look.color)
    rows, placed = planes(fitted, look.components)
    chosen_by_label([*rows.labels, *placed.labels] if _is_list(look.labels) else (), look.labels)
    canvas = Canvas(ax, look)
    canvas.plane(pattern, names, fill=True)
    drawn = draw_points(canvas, rows.points, values)
    if drawn.groups is not None or look.ellipses:
        unit = fitted.row_weight if look.ellipses == "mean" else _any_row_weight(fitted)
        _mark_groups(canvas, drawn, rows.points, offsets_and_weights(fitted)[1] / unit)
    if len(placed.points):
        _draw_placed(canvas, drawn, placed)
    canvas.ax.margins(0.08)
    return canvas, drawn, rows, placed


def _any_row_weight(fitted: Fitted) -> float:
    """Only the uncertainty of a centre depends much on it."""
    known = outcome(lambda: fitted.row_weight)
    return fitted.model.row_weight if isinstance(known, NotApplicableError) else known


def _mark_groups(canvas: Canvas, drawn: Drawn, points: NDArray[Any], weights: NDArray[Any]) -> None:
    """Each group's centre and ellipse. Without groups, one ellipse takes in all the rows."""
    groups, ax, theme, lacking = drawn.groups, canvas.ax, canvas.theme, Counter[str]()
    kind, confidence = canvas.look.ellipses, canvas.look.confidence
    for code in groups.proper if groups else [0]:
        members = slice(None) if groups is None else groups.codes == code
        color = theme.main if groups is None else tuple(groups.colors[code])
        if groups and np.count_nonzero(weights[members]) > 1:
            centre, size = (
                np.average(points[members], 0, weights[members]),
                (4 if kind == "mean" else 10) * theme.scale,
            )
            ax.plot(
                *centre,
                marker=groups.markers[code],
                markersize=size,
                color=color,
                markeredgecolor=theme.ink,
                zorder=3,
            )
            canvas.arranger.keep_clear(centre[None], solid=True)
        if kind and (outline := ellipse(points[members], weights[members], kind, confidence)) is not None:
            # That of a mean lies on points of its own colour.
            edge, layer = (theme.stronger(color), 3.5) if kind == "mean" else (color, 1)
            ax.add_patch(
                Polygon(outline, facecolor=(color, 0.1), edgecolor=edge, linewidth=theme.scale, zorder=layer)
            )
        elif kind:
            lacking[
                "small_groups" if np.count_nonzero(weights[members]) < FEWEST_ROWS else "light_groups"
            ] += 1
    if groups and not kind:
        canvas.remark("centres")
    if kind:
        canvas.remark(f"{kind}_ellipses", level=percent(confidence))
        ax.autoscale_view()
    for reason, count in lacking.items():
        canvas.remark(reason, count=count)


def _draw_placed(canvas: Canvas, drawn: Drawn, placed: Plane) -> None:
    theme, few = canvas.theme, len(placed.points) <= _ALL_NAMED_UP_TO
    style: dict[str, Any] = {
        "markerfacecolor": "none",
        "markeredgecolor": theme.ink,
        "markersize": 9 * theme.scale,
        "markeredgewidth": 0.9 * theme.scale,
    }
    canvas.ax.plot(*placed.points.T, marker="*", linestyle="", zorder=3, rasterized=not few, **style)
    canvas.arranger.keep_clear(placed.points, solid=True)
    drawn.entries.append((key("*", **style), canvas.words["supplementary_rows"]))


def _name_rows(canvas: Canvas, fitted: Fitted, rows: Plane, placed: Plane, most_of_many: int) -> None:
    asked, are_named = canvas.look.labels, fitted.provenance.named_rows
    if len(placed.points) and (chosen := chosen_by_label(placed.labels, asked, strict=False)) is not None:
        canvas.label(placed.points[chosen], list(placed.labels[chosen]), canvas.theme.ink)
    elif len(placed.points) <= (_ALL_NAMED_UP_TO if are_named else _NAMED_BEYOND) and how_many(canvas, 1, 1):
        canvas.label(placed.points, list(placed.labels), canvas.theme.ink)
    labels, points = rows
    if (chosen := chosen_by_label(labels, asked, strict=False)) is None:
        # Row numbers would only clutter the plot.
        usual = (len(points) if len(points) <= _ALL_NAMED_UP_TO else most_of_many) * are_named
        spread, count = points.std(axis=0), how_many(canvas, usual, len(points))
        chosen = np.argsort(-np.hypot(*(points / np.where(spread > 0, spread, 1)).T), kind="stable")[:count]
        chosen = chosen[: canvas.room_for(list(labels[chosen]))] if asked is None else chosen
        if count == _MOST_NAMED < len(points):
            canvas.remark("some_named", shown=count, total=len(points))
        elif count == len(points):
            canvas.arranger.leave_unnamed(np.delete(points, chosen, axis=0))
    canvas.label(points[chosen], list(labels[chosen]))


def how_many(canvas: Canvas, usual: int, rows: int) -> int:
    """Of the rows to name, unless they are listed. In a page, "all" is met by the names under the pointer."""
    asked = canvas.look.labels
    if asked is None or (canvas.look.names_all and canvas.in_a_page):
        return usual
    return min(_MOST_NAMED, int(asked) if isinstance(asked, Integral) else rows * canvas.look.names_all)


def chosen_by_label(labels: Any, asked: Any, *, strict: bool = True) -> NDArray[np.int64] | None:
    """The rows that a list names. None if `asked` is no list."""
    if not _is_list(asked):
        return None
    wanted, spelled = {spelling(label): label for label in asked}, [*map(spelling, labels)]
    if strict and (absent := wanted.keys() - set(spelled)):
        raise ValueError(
            f"There is no row {listed([quoted(wanted[name]) for name in sorted(absent)])} to name. labels= (--labels) "
            f"takes the rows' labels: {listed([*map(quoted, labels[:5])])} and so on."
        )
    return np.flatnonzero([name in wanted for name in spelled])[:_MOST_NAMED]


def _is_list(asked: Any) -> bool:
    return np.iterable(asked) and not isinstance(asked, str)
