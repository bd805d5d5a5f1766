"""Plots of the rows on two components: the scores alone, and with the columns' arrows."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...fitted import Fitted
from ...row_results import scores_on
from .canvas import Canvas
from .labels import keep_clear
from .pattern import Pattern, plane_names
from .points import color_values, draw_points
from .variables import draw_arrows

_ALL_NAMED_UP_TO, _NAMED_BEYOND = 60, 12
_MOST_AVOIDED = 500
_BIPLOT_ARROWS = 15
_ARROW_COLOR = "#8f1d14"


def scores(
    fitted: Fitted,
    ax: Axes | None = None,
    *,
    components: Sequence[int] = (1, 2),
    color: Hashable | None = None,
    lang: str = "en",
) -> Axes:
    """The rows on two components, with their names: all of a few, the outermost of many."""
    canvas, _, labels, points = _scatter(fitted, ax, components, color, lang)
    _name_rows(
        canvas, fitted, labels, points, len(points) if len(points) <= _ALL_NAMED_UP_TO else _NAMED_BEYOND
    )
    return canvas.finish(canvas.words["scores"])


def biplot(
    fitted: Fitted,
    ax: Axes | None = None,
    *,
    components: Sequence[int] = (1, 2),
    color: Hashable | None = None,
    lang: str = "en",
) -> Axes:
    """The scores, with the loadings as arrows. One factor stretches all arrows to the size of the cloud."""
    canvas, table, labels, points = _scatter(fitted, ax, components, color, lang)
    longest = float(np.hypot(*table.to_numpy().T).max())
    distances = np.hypot(*points.T)
    radius = float(max(np.quantile(distances, 0.98), 0.6 * distances.max()))
    scale = radius / longest if radius and longest else 1.0
    draw_arrows(canvas, table, _ARROW_COLOR, scale=scale, most=_BIPLOT_ARROWS)
    canvas.ax.update_datalim(1.15 * scale * table.to_numpy())
    canvas.ax.autoscale_view()
    _name_rows(canvas, fitted, labels, points, len(points) if len(points) <= _ALL_NAMED_UP_TO else 0)
    return canvas.finish(canvas.words["biplot"])


def _scatter(
    fitted: Fitted, ax: Axes | None, components: Sequence[int], color: Hashable | None, lang: str
) -> tuple[Canvas, Any, Any, NDArray[Any]]:
    """The canvas with the rows drawn, the two components' loadings, and the rows' labels and places."""
    pattern = Pattern.of(fitted)
    names = plane_names(pattern, components)
    values = color_values(fitted, color)
    labels, points = scores_on(fitted, tuple(number - 1 for number in components))
    canvas = Canvas(ax, lang)
    canvas.plane(pattern, names, fill=True)
    draw_points(canvas, points, values)
    canvas.ax.margins(0.08)
    return canvas, pattern.loadings[names], labels, points


def _name_rows(canvas: Canvas, fitted: Fitted, labels: Any, points: NDArray[Any], most: int) -> None:
    if not fitted.provenance.named_rows:
        return  # Row numbers would only clutter the plot.
    spread = points.std(axis=0)
    outermost = np.argsort(-np.hypot(*(points / np.where(spread > 0, spread, 1)).T), kind="stable")[:most]
    if len(points) <= _MOST_AVOIDED:
        keep_clear(canvas.ax, points)
    canvas.label(points[outermost], list(labels[outermost]))
