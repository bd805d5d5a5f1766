"""The columns that shape a component most, as bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ... import frames
from ...fitted import Fitted
from .canvas import Canvas, percent
from .loadings import rows_size
from .look import Look
from .pattern import Pattern, chosen_rows, component_names

_MOST_BARS = 30
_LETTERING = 7


def contributions_size(fitted: Fitted) -> tuple[float, float]:
    return rows_size([*map(fitted.provenance.shown, fitted.provenance.active[:_MOST_BARS])])


def joint_contributions(fitted: Fitted, names: list[str]) -> Any:
    """Several components count by their eigenvalues."""
    sizes = frames.summary(fitted)["ratio"][names].to_numpy()
    table = frames.variable_contributions(fitted)[names].to_numpy()
    return np.average(table, axis=1, weights=sizes if sizes.any() else None)


def contributions(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    names, active = (
        component_names(Pattern.of(fitted), np.atleast_1d(look.components).tolist()),
        fitted.provenance.active,
    )
    shares = joint_contributions(fitted, names)
    largest = chosen_rows(shares, active, look.columns)
    canvas = Canvas(ax, look, contributions_size(fitted))
    ax, words, theme = canvas.ax, canvas.words, canvas.theme
    largest = largest[: min(_MOST_BARS, canvas.most_rows(_LETTERING))] if look.columns is None else largest
    ax.barh(range(len(largest)), shares[largest], height=0.72, color=theme.main)
    ax.axvline(1 / len(shares), color=theme.warning, linestyle="--", linewidth=1.2 * theme.scale)
    taken = canvas.name_rows([fitted.provenance.shown(active[row]) for row in largest], _LETTERING)
    ax.set(ylim=(len(largest) - 0.4, -0.6), xlabel=words["contribution"])
    ax.xaxis.set_major_formatter(percent)
    ax.grid(axis="x", color=theme.rule, linewidth=0.5, alpha=0.4)
    ax.set_axisbelow(True)
    canvas.remark("even_share")
    if len(largest) < len(shares) and not np.iterable(look.columns):
        canvas.remark("largest_columns", shown=len(largest), total=len(shares))
    return canvas.finish(
        words["contributions_to"].format(", ".join(names)), min(0.8, 0.95 - taken / canvas.width)
    )
