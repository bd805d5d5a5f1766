"""A plot as an image inside the page, with the rows' names waiting under the pointer."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...._tables.messages import printable
from ..document import Picture
from ..plots.gallery import write_png

_MOST_SPOTS = 5_000
_NAMES_A_SPOT = 3


def picture(ax: Axes, points: NDArray[Any] | None = None, names: Any = None) -> Picture:
    """The drawn plot. `points` are the rows in the plot's own units, and `names` their index."""
    png = io.BytesIO()
    write_png(ax, png)
    width, height = (round(side) for side in ax.figure.bbox.size)
    spots = []
    if points is not None:
        pixels = ax.transData.transform(points) * (1, -1) + (0, height)
        for rows in _gathered(pixels):
            x, y = pixels[rows[0]]
            spots.append((round(x), round(y), _names_at(names, rows)))
    return Picture(base64.b64encode(png.getvalue()).decode(), width, height, ax.get_title(), spots)


def _gathered(pixels: NDArray[Any]) -> list[NDArray[Any]]:
    """The rows at each spot. Spots widen until they are few enough for a page; a lone row keeps its own."""
    spacing = 1.0
    while True:
        cells = (pixels // spacing).astype(np.int64) @ (1 << 20, 1)
        if len(np.unique(cells)) <= _MOST_SPOTS:
            break
        spacing *= 1.5
    order = np.argsort(cells, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)


def _names_at(names: Any, rows: NDArray[Any]) -> str:
    lines = [printable(names[row], 120) for row in rows[:_NAMES_A_SPOT]]
    if len(rows) > len(lines):
        lines.append(f"+{len(rows) - len(lines):,}")
    return "\n".join(lines)
