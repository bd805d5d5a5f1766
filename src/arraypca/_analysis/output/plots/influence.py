"""The influence plot: which rows are unusual, and in which way."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...diagnostics import outliers
from ...fitted import Fitted
from .canvas import RED, Canvas
from .groups import color_values
from .points import draw_points

_MOST_NAMED = 10


def influence(
    fitted: Fitted,
    ax: Axes | None = None,
    *,
    confidence: float = 0.99,
    color: Any = None,
    lang: str = "en",
) -> Axes:
    """Q against T², with their limits. Where there is no residual, T² in the order of the rows."""
    limits = outliers.control_limits(fitted, confidence)
    table, points = outliers.influence(fitted), influence_points(fitted, limits)
    values = color_values(fitted, color)
    canvas = Canvas(ax, lang)
    ax, words = canvas.ax, canvas.words
    draw_points(canvas, points, values).show_legend(canvas)
    style: dict[str, Any] = {"color": RED, "linestyle": "--", "linewidth": 1, "zorder": 3}
    if math.isnan(limits.q):
        ax.set(xlabel=words["row"], ylabel=words["t2"])
        ax.axhline(limits.t2, **style)
        canvas.remark("no_residual")
    else:
        ax.set(xlabel=words["t2"], ylabel=words["q"])
        ax.axvline(limits.t2, **style)
        ax.axhline(limits.q, **style)
    ax.margins(0.08)
    ax.autoscale_view()
    ax.set_xlim(left=-0.02 * ax.get_xlim()[1])
    ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])

    multiples = outliers.excess(table, limits)
    named = [row for row in outliers.most_unusual(multiples, _MOST_NAMED) if multiples[row].max() > 1]
    canvas.label(points[named], list(table.index[named]))
    return canvas.finish(words["influence"].format(f"{100 * confidence:g}%"))


def influence_points(fitted: Fitted, limits: outliers.ControlLimits) -> NDArray[Any]:
    values = outliers.influence(fitted).to_numpy()
    return (
        np.column_stack([np.arange(1, len(values) + 1), values[:, 0]])
        if math.isnan(limits.q)
        else np.asarray(values)
    )
