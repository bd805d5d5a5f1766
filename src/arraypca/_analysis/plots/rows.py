"""Plots of the rows on two components: the scores alone, and with the columns' arrows."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .canvas import Canvas, plane_names
from .labels import keep_clear
from .points import color_values, draw_points, require_rows
from .variables import draw_arrows

if TYPE_CHECKING:
    from ..result import Analysis

_ALL_NAMED_UP_TO, _NAMED_BEYOND = 60, 12
_MOST_AVOIDED = 500
_BIPLOT_ARROWS = 15
_ARROW_COLOR = "#8f1d14"


def scores(
    analysis: "Analysis",
    ax: Axes | None = None,
    *,
    components: Sequence[int] = (1, 2),
    color: Hashable | None = None,
    lang: str = "en",
) -> Axes:
    """The rows on two components, with their names: all of a few, the outermost of many."""
    canvas, _, points = _scatter(analysis, ax, components, color, lang)
    _name_rows(canvas, analysis, points, len(points) if len(points) <= _ALL_NAMED_UP_TO else _NAMED_BEYOND)
    return canvas.finish(canvas.words["scores"])


def biplot(
    analysis: "Analysis",
    ax: Axes | None = None,
    *,
    components: Sequence[int] = (1, 2),
    color: Hashable | None = None,
    lang: str = "en",
) -> Axes:
    """The scores, with the loadings as arrows. One factor stretches all arrows to the size of the cloud."""
    canvas, names, points = _scatter(analysis, ax, components, color, lang)
    table = analysis.loadings[names]
    longest = float(np.hypot(*table.to_numpy().T).max())
    distances = np.hypot(*points.T)
    radius = float(max(np.quantile(distances, 0.98), 0.6 * distances.max()))
    scale = radius / longest if radius and longest else 1.0
    draw_arrows(canvas, table, _ARROW_COLOR, scale=scale, most=_BIPLOT_ARROWS)
    canvas.ax.update_datalim(1.15 * scale * table.to_numpy())
    canvas.ax.autoscale_view()
    _name_rows(canvas, analysis, points, len(points) if len(points) <= _ALL_NAMED_UP_TO else 0)
    return canvas.finish(canvas.words["biplot"])


def _scatter(
    analysis: "Analysis", ax: Axes | None, components: Sequence[int], color: Hashable | None, lang: str
) -> tuple[Canvas, list[str], NDArray[Any]]:
    names = plane_names(analysis, components)
    require_rows(analysis)
    values = color_values(analysis, color)
    points = analysis._scores_of([number - 1 for number in components])
    canvas = Canvas(ax, lang)
    canvas.plane(analysis, names, fill=True)
    draw_points(canvas, points, values)
    canvas.ax.margins(0.08)
    return canvas, names, points


def _name_rows(canvas: Canvas, analysis: "Analysis", points: NDArray[Any], most: int) -> None:
    if not analysis._account.named_rows:
        return  # Row numbers would only clutter the plot.
    spread = points.std(axis=0)
    outermost = np.argsort(-np.hypot(*(points / np.where(spread > 0, spread, 1)).T), kind="stable")[:most]
    if len(points) <= _MOST_AVOIDED:
        keep_clear(canvas.ax, points)
    canvas.label(points[outermost], list(analysis._row_labels[outermost]))
