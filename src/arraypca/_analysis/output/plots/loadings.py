"""The table of loadings in colour, or as curves."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from ...statistics.interpretation import by_component
from ..typesetting import width
from .canvas import LETTER, Canvas, name_of
from .look import Look
from .pattern import Axis, Pattern, chosen_rows, component_names

_CURVES_SIZE = (7.0, 4.4)
_GAP = 4
_DASHES = ("-", "--", "-.", ":")
_USUAL_COMPONENTS, _MOST_ROWS = 6, 40
# The lines of the title, the components' names and a remark.
_LETTERING = 6


def loadings_size(fitted: Fitted) -> tuple[float, float]:
    pattern = Pattern.of(fitted)
    return _CURVES_SIZE if pattern.axis else rows_size(pattern.loadings.index[:_MOST_ROWS])


def rows_size(names: Sequence[object]) -> tuple[float, float]:
    """For a plot with these names down its side."""
    is_wrapped = any(width(str(name)) > 38 for name in names)
    return 7.0, max(2.6, 1.3 + (0.36 if is_wrapped else 0.22) * len(names))


def loadings(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """As a heat map, with their values; or as curves, if the columns lie along an axis."""
    pattern = Pattern.of(fitted)
    if pattern.loadings.empty:
        raise NotApplicableError("no_numbers")
    usual = range(1, min(fitted.kept, len(_DASHES) if pattern.axis else _USUAL_COMPONENTS) + 1)
    names = component_names(pattern, usual if look.components is None else look.components)
    table = pattern.loadings[names]
    ranked = chosen_rows(np.square(table).sum(axis=1), fitted.provenance.numeric, look.columns)
    canvas = Canvas(ax, look, loadings_size(fitted))
    ax, theme = canvas.ax, canvas.theme
    title = pattern.title(canvas.words, "pattern" if pattern.is_oblique else "loadings")
    if pattern.axis and look.columns is None:
        _draw_curves(canvas, pattern, pattern.axis, names)
        return canvas.finish(title)
    most = min(_MOST_ROWS, canvas.most_rows(_LETTERING)) if look.columns is None else None
    table = table.iloc[ranked if np.iterable(look.columns) else np.sort(ranked[:most])]
    if look.sort or (look.sort is None and fitted.turn is not None):
        table = table.iloc[by_component(table.to_numpy())]
    values = table.to_numpy()
    shown = np.ma.masked_where(np.abs(values) < (look.cutoff or 0), values)

    reach = max(1.0, float(np.abs(values).max(initial=0)))  # An oblique rotation's loadings can pass 1.
    image = ax.imshow(
        shown, cmap=theme.diverging, vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest"
    )
    canvas.color_bar(image, ticks=[-1, -0.5, 0, 0.5, 1])
    room = (
        canvas.width
        - canvas.name_rows(list(table.index), _LETTERING)
        - 6 * theme.ticks["y"]
        - 0.06 * canvas.width
    )
    cell = room / len(names)
    for (row, column), value in np.ndenumerate(values) if cell > 5.3 * LETTER * theme.small else ():
        if abs(value) < (look.cutoff or 0):
            continue
        is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.5
        color = "white" if is_dark else "black"
        ax.text(column, row, f"{value:z.2f}", ha="center", va="center", fontsize=theme.small, color=color)
    letters = int(cell / (LETTER * theme.ticks["x"]))
    if letters > max(5, *(width(word) for name in names for word in name.split())):
        canvas.name_ticks(
            ax.xaxis, [f"{name_of(name, letters - 1, 3)}\n{pattern.ratios[name]:.1%}" for name in names]
        )
    else:
        canvas.name_ticks(
            ax.xaxis,
            [name_of(name, 14, max(1, min(3, int(cell / theme.ticks["x"] / 1.3)))) for name in names],
            rotation=90,
        )
    ax.tick_params(length=0)
    ax.grid(False)
    if len(table) < len(pattern.loadings) and not np.iterable(look.columns):
        canvas.remark("some_columns", shown=len(table), total=len(pattern.loadings))
    if look.cutoff:
        canvas.remark("cutoff", size=look.cutoff)
    return canvas.finish(title, min(0.8, room / canvas.width + 0.2))


def _draw_curves(canvas: Canvas, pattern: Pattern, axis: Axis, names: Sequence[str]) -> None:
    """In the columns' own units. As correlations, every peak would be flat, and the noise between as tall."""
    ax, theme, entries = canvas.ax, canvas.theme, []
    spread, measure = (
        (1, "loadings") if pattern.deviations is None else (pattern.deviations, "scaled_loadings")
    )
    steps = np.abs(np.diff(axis.positions))
    # A curve does not cross a band that was left out, where the step is far longer than those beside it.
    gaps = 1 + np.flatnonzero(
        steps > _GAP * np.maximum(np.r_[steps[1], steps[:-1]], np.r_[steps[1:], steps[-2]])
    )
    for name, color, dashes in zip(names, cycle(theme.palette), cycle(_DASHES)):
        x, y = (
            np.insert(np.asarray(values), gaps, np.nan)
            for values in (axis.positions, pattern.loadings[name] * spread)
        )
        (curve,) = ax.plot(x, y, color=color, linestyle=dashes, linewidth=1.3 * theme.scale)
        entries.append((curve, f"{name_of(name)} ({pattern.ratios[name]:.1%})"))
    ax.axhline(0, color=theme.rule, linewidth=0.7, zorder=0)
    ax.set(
        xlim=axis.positions[[0, -1]], xlabel=axis.unit or canvas.words["column"], ylabel=canvas.words[measure]
    )
    canvas.legend_outside(entries)
