"""Rows as points: how to draw a million of them, and many on one spot."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from numpy.typing import NDArray

from .canvas import Canvas, name_of
from .groups import Groups, groups_of, shades_of

_SAMPLE = 40_000
_CELLS_A_SIDE = 250
# A report holds many plots, and so has less room for each.
_RASTER_FROM, _RASTER_FROM_IN_A_PAGE = 5_000, 250
# Ties are shown once they hide this share of the rows. Places that differ by less than the second are one.
_HIDDEN, _SAME_PLACE = 0.01, 1e-8
# The area of the mark for the most rows, in square points.
_LARGEST_MARK = 220


class Drawn(NamedTuple):
    groups: Groups | None
    #: For the legend, which the caller may add to.
    entries: list[tuple[Artist, str]]
    title: str | None

    def show_legend(self, canvas: Canvas) -> None:
        if self.entries:
            canvas.legend_outside(self.entries, self.title)


def draw_points(canvas: Canvas, points: NDArray[Any], values: Any = None) -> Drawn:
    """Scatter the rows, coloured by `values` if given. Those on one spot make one mark, sized by their number."""
    ax, theme, spots = canvas.ax, canvas.theme, _spots(points)
    counts, firsts = np.bincount(spots), np.empty(spots.max() + 1, np.int64)
    firsts[spots[::-1]] = np.arange(len(spots))[::-1]
    drawn = _thinned(points[firsts])
    if len(drawn) < len(counts):
        canvas.remark("some_rows", shown=int(counts[drawn].sum()), total=len(points))
    crowding, most = np.log10(len(drawn)), int(counts.max())
    least = np.interp(crowding, [1.5, 3, 4.6], [30, 13, 3]) * theme.scale**2
    # Area is in proportion to the number, as far as the largest mark allows.
    power = min(1.0, np.log(_LARGEST_MARK * theme.scale**2 / least) / np.log(max(most, 2)))
    drawn = drawn[np.argsort(-counts[drawn], kind="stable")]
    style: dict[str, Any] = {
        "s": least * counts[drawn] ** power if most > 1 else least,
        "alpha": np.interp(crowding, [1.5, 3, 4.6], [0.9, 0.7, 0.45]),
        "linewidths": 0,
        "rasterized": len(drawn) > (_RASTER_FROM_IN_A_PAGE if canvas.in_a_page else _RASTER_FROM),
        "zorder": 2,
    }
    canvas.arranger.keep_clear(points[firsts[drawn]], solid=True)
    x, y = points[firsts[drawn]].T
    groups = None if values is None else groups_of(values, canvas)
    found = Drawn(groups, [], None)
    if values is None:
        ax.scatter(x, y, color=theme.main, **style)
    elif groups is None:
        numbers = pd.Series(values.to_numpy(float, na_value=np.nan))
        numbers = (numbers.groupby(spots).mean() if most > 1 else numbers).to_numpy()
        shades, norm = shades_of(canvas).with_extremes(bad=theme.rule), Normalize(values.min(), values.max())
        dots = ax.scatter(x, y, c=numbers[drawn], cmap=shades, norm=norm, plotnonfinite=True, **style)
        canvas.color_bar(dots, name_of(values.name, 40), alpha=1)
    else:
        codes = (_majorities(spots, groups.codes) if most > 1 else groups.codes)[drawn]
        # One collection keeps the rows' order, so that no group is drawn over all the others.
        dots = ax.scatter(x, y, color=groups.colors[codes], **style)
        shapes = [
            marker.get_path().transformed(marker.get_transform())
            for marker in map(MarkerStyle, groups.markers)
        ]
        dots.set_paths([shapes[code] for code in codes])
        look: dict[str, Any] = {"markeredgewidth": 0, "markersize": 6 * theme.scale}
        entries = [
            (key(groups.markers[code], color=tuple(groups.colors[code]), **look), groups.names[code])
            for code in np.unique(groups.codes)
        ]
        found = Drawn(groups, entries, name_of(values.name, canvas.letters(0.8, theme.size)))
    if most > 1:
        canvas.remark("ties" if values is None else "ties_by_mean" if groups is None else "ties_by_majority")
        for count in sorted({1, round(most**0.5), most}):
            mark = key("o", color=theme.rule, markeredgewidth=0, markersize=(least * count**power) ** 0.5)
            found.entries.append((mark, f"n = {count:,}"))
    return found


def key(marker: str, **style: Any) -> Artist:
    return Line2D([], [], marker=marker, linestyle="", **style)


def _spots(points: NDArray[Any]) -> NDArray[np.int64]:
    """Each row's spot, numbered in order of appearance. Where ties are few, every row has its own."""
    spots: NDArray[np.int64] = pd.factorize(_cells(points, round(1 / _SAME_PLACE)))[0]
    return spots if spots.max() + 1 < (1 - _HIDDEN) * len(points) else np.arange(len(points))


def _majorities(spots: NDArray[np.int64], codes: NDArray[Any]) -> NDArray[Any]:
    width = codes.max() + 1
    return np.asarray(
        np.bincount(spots * width + codes, minlength=(spots.max() + 1) * width)
        .reshape(-1, width)
        .argmax(axis=1)
    )


def _cells(points: NDArray[Any], side: int) -> NDArray[np.int64]:
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    return np.asarray(
        ((points - low) / np.where(span > 0, span, 1) * (side - 1)).round().astype(np.int64) @ (side, 1)
    )


def _thinned(points: NDArray[Any]) -> NDArray[np.int64]:
    """The points to draw: a random sample for the density, and one for each cell of a grid that it misses."""
    if len(points) <= _SAMPLE:
        return np.arange(len(points))
    shuffled = np.random.default_rng(0).permutation(len(points))
    _, first_in_cell = np.unique(_cells(points, _CELLS_A_SIDE)[shuffled], return_index=True)
    return np.asarray(shuffled[np.union1d(np.arange(_SAMPLE), first_in_cell)])
