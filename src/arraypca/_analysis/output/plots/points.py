"""Rows as points, and how to draw a million of them."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from numpy.typing import NDArray

from .canvas import BLUE, GREY, BrowserFigure, Canvas, shortened
from .groups import Groups, groups_of
from .labels import keep_clear

_SAMPLE = 40_000
_CELLS_A_SIDE = 250
# A report holds many plots, and so has less room for each.
_RASTER_FROM, _RASTER_FROM_IN_A_PAGE = 5_000, 250


class Drawn(NamedTuple):
    groups: Groups | None
    #: For the legend, which the caller may add to.
    entries: list[tuple[Artist, str]]
    title: str | None

    def show_legend(self, canvas: Canvas) -> None:
        if self.entries:
            canvas.legend_outside(self.entries, self.title)


def draw_points(canvas: Canvas, points: NDArray[Any], values: Any = None) -> Drawn:
    """Scatter the rows, coloured by `values` if given."""
    drawn = _thinned(points)
    if len(drawn) < len(points):
        canvas.remark("some_rows", shown=len(drawn), total=len(points))
    crowding, in_a_page = np.log10(len(drawn)), isinstance(canvas.ax.figure, BrowserFigure)
    style: dict[str, Any] = {
        "s": np.interp(crowding, [1.5, 3, 4.6], [30, 13, 3]),
        "alpha": np.interp(crowding, [1.5, 3, 4.6], [0.9, 0.7, 0.45]),
        "linewidths": 0,
        "rasterized": len(drawn) > (_RASTER_FROM_IN_A_PAGE if in_a_page else _RASTER_FROM),
        "zorder": 2,
    }
    keep_clear(canvas.ax, points[drawn], solid=True)
    x, y = points[drawn].T
    if values is None:
        canvas.ax.scatter(x, y, color=BLUE, **style)
        return Drawn(None, [], None)
    if (groups := groups_of(values, canvas.words)) is None:
        shades, numbers = (
            colormaps["viridis"].with_extremes(bad=GREY),
            values.to_numpy(float, na_value=np.nan),
        )
        norm = Normalize(values.min(), values.max())
        dots = canvas.ax.scatter(x, y, c=numbers[drawn], cmap=shades, norm=norm, plotnonfinite=True, **style)
        bar = canvas.ax.figure.colorbar(dots, ax=canvas.ax, fraction=0.04, aspect=30, alpha=1)
        bar.ax.tick_params(labelsize=9)
        bar.outline.set_visible(False)
        canvas.texts.append(bar.ax.set_ylabel(shortened(values.name)))
        return Drawn(None, [], None)
    # One collection keeps the rows' order, so that no group is drawn over all the others.
    dots = canvas.ax.scatter(x, y, color=groups.colors[groups.codes[drawn]], **style)
    shapes = [
        marker.get_path().transformed(marker.get_transform()) for marker in map(MarkerStyle, groups.markers)
    ]
    dots.set_paths([shapes[code] for code in groups.codes[drawn]])
    entries = [
        (key(groups.markers[code], color=tuple(groups.colors[code]), markeredgewidth=0), groups.names[code])
        for code in np.unique(groups.codes)
    ]
    return Drawn(groups, entries, shortened(values.name))


def key(marker: str, **style: Any) -> Artist:
    return Line2D([], [], marker=marker, linestyle="", **style)


def _thinned(points: NDArray[Any]) -> NDArray[np.int64]:
    """The rows to draw: a random sample for the density, and a row for each cell of a grid that it misses."""
    if len(points) <= _SAMPLE:
        return np.arange(len(points))
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    cells = ((points - low) / np.where(span > 0, span, 1) * (_CELLS_A_SIDE - 1)).round().astype(np.int64)
    shuffled = np.random.default_rng(0).permutation(len(points))
    _, first_in_cell = np.unique((cells @ (_CELLS_A_SIDE, 1))[shuffled], return_index=True)
    return np.asarray(shuffled[np.union1d(np.arange(_SAMPLE), first_in_cell)])
