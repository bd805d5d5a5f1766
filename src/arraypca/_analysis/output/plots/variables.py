"""Plots of the columns: the table of loadings in colour, and the correlation circle."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from .canvas import BLUE, GREEN, GREY, PALETTE, Canvas
from .labels import keep_clear
from .pattern import Axis, Pattern, component_names, plane_names

CIRCLE_SIZE, _CURVES_SIZE = (7.0, 6.0), (7.0, 4.4)
_GAP = 4
_DASHES = ("-", "--", "-.", ":")
_USUAL_COMPONENTS, _MOST_NUMBERED_COMPONENTS = 6, 12
_MOST_TABLE_ROWS, _MOST_ARROWS = 40, 30


def loadings_size(pattern: Pattern) -> tuple[float, float]:
    return (
        _CURVES_SIZE
        if pattern.axis
        else (7.0, max(2.6, 1.3 + 0.22 * min(len(pattern.loadings), _MOST_TABLE_ROWS)))
    )


def loadings(
    pattern: Pattern, ax: Axes | None = None, *, components: Sequence[int] | None = None, lang: str = "en"
) -> Axes:
    """The loadings as a heat map, with their values; or as curves, if the columns lie along an axis."""
    if components is None:
        components = range(
            1, min(pattern.loadings.shape[1], len(_DASHES) if pattern.axis else _USUAL_COMPONENTS) + 1
        )
    names = component_names(pattern, components)
    canvas = Canvas(ax, lang, loadings_size(pattern))
    ax, words = canvas.ax, canvas.words
    if pattern.axis:
        _draw_curves(canvas, pattern, pattern.axis, names)
        return canvas.finish(words[pattern.method or "loadings"])
    table = pattern.loadings[names]
    table = table.iloc[np.sort(_best_explained(table, _MOST_TABLE_ROWS))]
    values = table.to_numpy()

    reach = max(1.0, float(np.abs(values).max()))  # An oblique rotation's loadings can pass 1.
    image = ax.imshow(values, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, ticks=[-1, -0.5, 0, 0.5, 1], fraction=0.04, aspect=30)
    bar.ax.tick_params(labelsize=9)
    bar.outline.set_visible(False)
    if len(names) <= _MOST_NUMBERED_COMPONENTS:
        for (row, column), value in np.ndenumerate(values):
            color = "white" if abs(value) > 0.6 * reach else "black"
            ax.text(column, row, f"{value:z.2f}", ha="center", va="center", fontsize=8, color=color)
        ax.set_xticks(range(len(names)), [f"{n}\n{pattern.ratios[n]:.1%}" for n in names])
    else:
        ax.set_xticks(range(len(names)), names, rotation=90)
    canvas.name_rows(list(table.index))
    ax.tick_params(length=0)
    ax.grid(False)
    if len(table) < len(pattern.loadings):
        ax.set_xlabel(words["some_columns"].format(shown=len(table), total=len(pattern.loadings)), fontsize=8)
    return canvas.finish(words[pattern.method or "loadings"])


def _draw_curves(canvas: Canvas, pattern: Pattern, axis: Axis, names: Sequence[str]) -> None:
    """In the columns' own units. As correlations, every peak would be flat, and the noise between as tall."""
    ax, entries = canvas.ax, []
    spread, measure = (
        (1, "loadings") if pattern.deviations is None else (pattern.deviations, "scaled_loadings")
    )
    steps = np.abs(np.diff(axis.positions))
    # A curve does not cross a band that was left out, where the step is far longer than those beside it.
    gaps = 1 + np.flatnonzero(
        steps > _GAP * np.maximum(np.r_[steps[1], steps[:-1]], np.r_[steps[1:], steps[-2]])
    )
    for name, color, dashes in zip(names, cycle(PALETTE), cycle(_DASHES)):
        x, y = (
            np.insert(np.asarray(values), gaps, np.nan)
            for values in (axis.positions, pattern.loadings[name] * spread)
        )
        (curve,) = ax.plot(x, y, color=color, linestyle=dashes, linewidth=1.3)
        entries.append((curve, f"{name} ({pattern.ratios[name]:.1%})"))
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=0)
    ax.set(
        xlim=axis.positions[[0, -1]],
        xlabel=axis.unit or canvas.words["column"],
        ylabel=canvas.words[measure],
    )
    canvas.legend_outside(entries)


def circle(
    pattern: Pattern, ax: Axes | None = None, *, components: Sequence[int] = (1, 2), lang: str = "en"
) -> Axes:
    """Each column as an arrow to its loadings on two components, inside the unit circle."""
    names = plane_names(pattern, components)
    canvas = Canvas(ax, lang, CIRCLE_SIZE)
    ax, words = canvas.ax, canvas.words
    canvas.plane(pattern, names, fill=False)
    ax.add_patch(Circle((0, 0), 1, fill=False, edgecolor=GREY, linewidth=1))
    reach = max(1.0, float(pattern.loadings[names].abs().to_numpy().max()))
    longest_name = max(len(str(name)) for name in pattern.loadings.index)
    wide, high = reach * np.interp(longest_name, [6, 20], [1.25, 1.55]), reach * 1.2
    ticks = [-1, -0.5, 0, 0.5, 1]
    ax.set(xlim=(-wide, wide), ylim=(-high, high), xticks=ticks, yticks=ticks)

    supplementary = pattern.supplementary
    if len(supplementary):
        draw_arrows(canvas, supplementary[names].dropna(), GREEN, style="--")
        entries = [
            (Line2D([], [], color=BLUE), words["active"]),
            (Line2D([], [], color=GREEN, linestyle="--"), words["supplementary"]),
        ]
        canvas.legend(entries, loc="lower left")
    draw_arrows(canvas, pattern.loadings[names], BLUE)
    return canvas.finish(words[pattern.method or "circle"])


def draw_arrows(
    canvas: Canvas, table: Any, color: str, *, scale: float = 1.0, style: str = "-", most: int = _MOST_ARROWS
) -> None:
    """A labelled arrow from the origin for each of the longest rows of a two-column table."""
    if len(table) > most:
        canvas.remark("some_arrows", shown=most, total=len(table))
    table = table.iloc[_best_explained(table, most)]
    tips = scale * table.to_numpy()
    for x, y in tips:
        if x or y:  # A constant column has no direction.
            arrow = FancyArrowPatch(
                (0, 0), (x, y), arrowstyle="-|>", mutation_scale=9, shrinkA=0, shrinkB=0, zorder=4
            )
            arrow.set(color=color, linestyle=style, linewidth=0.9, alpha=0.85)
            canvas.ax.add_artist(arrow)
    keep_clear(canvas.ax, np.linspace(0, tips, 30).reshape(-1, 2))
    canvas.label(tips, list(table.index), color)


def _best_explained(table: Any, most: int) -> Any:
    return np.argsort(-np.square(table.to_numpy()).sum(axis=1), kind="stable")[:most]
