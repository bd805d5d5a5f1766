"""Rows as points: their colours, their names, and how to draw a million of them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ...fitted import Fitted
from ...row_results import own_rows
from .canvas import BLUE, GREY, PALETTE, Canvas, shortened

_SAMPLE = 40_000
_CELLS_A_SIDE = 250
_RASTER_FROM = 5_000


def color_values(fitted: Fitted, color: Hashable | None) -> Any:
    """The column to colour by, as a series that is named as the legend should be."""
    if color is None:
        return None
    values = own_rows(fitted).column(color)
    return values.rename(fitted.provenance.shown(values.name))


def draw_points(canvas: Canvas, points: NDArray[Any], values: Any = None) -> None:
    """Scatter the rows, coloured by `values` if given."""
    drawn = _thinned(points)
    if len(drawn) < len(points):
        canvas.remark("some_rows", shown=len(drawn), total=len(points))
    crowding = np.log10(len(drawn))
    style: dict[str, Any] = {
        "s": np.interp(crowding, [1.5, 3, 4.6], [30, 13, 3]),
        "alpha": np.interp(crowding, [1.5, 3, 4.6], [0.9, 0.7, 0.45]),
        "linewidths": 0,
        "rasterized": len(drawn) > _RASTER_FROM,
        "zorder": 2,
    }
    x, y = points[drawn].T
    if values is None:
        canvas.ax.scatter(x, y, color=BLUE, **style)
    elif _is_continuous(values):
        shades = colormaps["viridis"].with_extremes(bad=GREY)
        norm = Normalize(values.min(), values.max())
        dots = canvas.ax.scatter(
            x, y, c=values.to_numpy()[drawn], cmap=shades, norm=norm, plotnonfinite=True, **style
        )
        bar = canvas.ax.figure.colorbar(dots, ax=canvas.ax, fraction=0.04, aspect=30, alpha=1)
        bar.ax.tick_params(labelsize=9)
        bar.outline.set_visible(False)
        canvas.texts.append(bar.ax.set_ylabel(shortened(values.name)))
    else:
        codes, names, colors = _groups(values, canvas.words)
        canvas.ax.scatter(x, y, color=colors[codes[drawn]], **style)
        entries = [
            (
                Line2D([], [], marker="o", linestyle="", markeredgewidth=0, color=tuple(colors[code])),
                names[code],
            )
            for code in np.unique(codes)
        ]
        # Only a figure that lays itself out makes room for a legend beside the axes.
        beside = canvas.ax.figure.figure.get_layout_engine() is not None
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {"loc": "best"}
        canvas.legend(entries, shortened(values.name), handletextpad=0, alignment="left", **place)


def grid_cells(points: NDArray[Any], side: int) -> NDArray[np.int64]:
    """The number of each point's cell in a side x side grid laid over all of them."""
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    cells = ((points - low) / np.where(span > 0, span, 1) * (side - 1)).round().astype(np.int64)
    return np.asarray(cells[:, 0] * side + cells[:, 1])


def _thinned(points: NDArray[Any]) -> NDArray[np.int64]:
    """The rows to draw: a random sample for the density, and a row for each cell that it misses."""
    if len(points) <= _SAMPLE:
        return np.arange(len(points))
    shuffled = np.random.default_rng(0).permutation(len(points))
    _, first_in_cell = np.unique(grid_cells(points, _CELLS_A_SIDE)[shuffled], return_index=True)
    return np.asarray(shuffled[np.union1d(np.arange(_SAMPLE), first_in_cell)])


def _is_continuous(values: Any) -> bool:
    """Whether these are measurements, rather than names or a few whole-number codes or grades."""
    if not pd.api.types.is_numeric_dtype(values):
        return False
    levels = values.dropna().unique()
    return len(levels) > len(PALETTE) + 1 or bool(np.any(levels % 1))


def _groups(values: Any, words: dict[str, str]) -> tuple[NDArray[Any], list[str], NDArray[Any]]:
    """Each row's group, and the groups' names and colours. The rarest share a group, as do the blanks."""
    counts = values.value_counts()
    if pd.api.types.is_numeric_dtype(values):
        levels = sorted(counts.index)
        names = [f"{level:.0f}" for level in levels]
        colors = colormaps["viridis"](np.linspace(0, 0.92, len(levels)))
    else:
        levels = sorted(counts.index[: len(PALETTE)], key=str)
        names = [shortened(level) for level in levels]
        colors = to_rgba_array(PALETTE)[: len(levels)]
    codes = pd.Index(levels).get_indexer(values)
    codes = np.where(values.isna(), len(levels) + 1, np.where(codes < 0, len(levels), codes))
    return (
        codes,
        [*names, words["other"], words["blank"]],
        np.vstack([colors, to_rgba_array([GREY, "#dcdfe3"])]),
    )
