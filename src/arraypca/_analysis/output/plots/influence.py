"""The influence plot: which rows are unusual, and in which way."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...diagnostics import outliers
from ...fitted import Fitted
from ...row_results import placed_scores
from .canvas import Canvas, percent
from .groups import color_values
from .look import Look
from .points import draw_points
from .rows import chosen_by_label, how_many

_MOST_NAMED = 10


def influence(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """Q against T², with their limits. Where there is no residual, T² in the order of the rows."""
    limits = outliers.control_limits(fitted, look.limit_confidence)
    table, points = outliers.influence(fitted), influence_points(fitted, limits)
    values, named = color_values(fitted, look.color), chosen_by_label(table.index, look.labels, strict=False)
    chosen_by_label([*table.index, *placed_scores(fitted).index] if named is not None else (), look.labels)
    canvas = Canvas(ax, look)
    ax, words, theme = canvas.ax, canvas.words, canvas.theme
    draw_points(canvas, points, values).show_legend(canvas)
    style: dict[str, Any] = {"color": theme.warning, "linestyle": "--", "linewidth": theme.scale, "zorder": 3}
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

    if named is None:
        multiples = outliers.excess(table, limits)
        beyond = min(_MOST_NAMED, int(np.count_nonzero(multiples.max(axis=1) > 1)))
        named = outliers.most_unusual(multiples, how_many(canvas, beyond, len(points)))
    canvas.label(points[named], list(table.index[named]))
    canvas.remark("limits", level=percent(look.limit_confidence))
    return canvas.finish(words["influence"])


def influence_points(fitted: Fitted, limits: outliers.ControlLimits) -> NDArray[Any]:
    values = outliers.influence(fitted).to_numpy()
    return (
        np.column_stack([np.arange(1, len(values) + 1), values[:, 0]])
        if math.isnan(limits.q)
        else np.asarray(values)
    )
