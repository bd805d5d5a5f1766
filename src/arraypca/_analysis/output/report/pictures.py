"""A plot as SVG inside the page, with the rows' names waiting under the pointer."""

import io
import re
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...tables.messages import printable
from ..document import Picture
from ..plots.gallery import save

_NAMES_A_SPOT, _SPOT_MARKUP_BYTES = 3, 60
_RASTER_DPI = 110
# What a drawing needs as a file of its own, and names that would repeat in a page.
_OWN_FILE = re.compile(r' xmlns(?::xlink)?="[^"]*"|<style.*?</style>|(?<=<g) id="[^"]*"|\n *(?=<)')


def picture(
    ax: Axes, name: str, points: NDArray[Any] | None = None, labels: Any = None, room: int = 0
) -> Picture:
    """The drawn plot, whose `name` is unique in the page.

    `points` are the rows in the plot's own units. Their `labels` may take up `room` bytes.
    """
    figure, text = ax.figure.figure, io.StringIO()
    with warnings.catch_warnings():
        # Fonts serve only to measure the text here.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        # Laid out here, since saving would draw everything once more for that.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        save(
            ax,
            text,
            "svg",
            _RASTER_DPI,
            {"svg.fonttype": "none", "svg.hashsalt": name, "svg.image_inline": True},
        )
    _, start, body = text.getvalue().partition("<svg")
    width, height = (round(side) for side in figure.bbox.size)
    spots = (
        [] if points is None else _spots(ax.transData.transform(points) * (1, -1) + (0, height), labels, room)
    )
    # Only tags are changed: a name in the text may hold anything.
    markup = re.sub(
        r"<style.*?</style>|<[^>]*>|\n *(?=<)", lambda tag: _OWN_FILE.sub("", tag[0]), start + body
    )
    return Picture(markup, width, height, " ".join(ax.get_title().split()), spots)


def _spots(pixels: NDArray[Any], labels: Any, room: int) -> list[tuple[int, int, str]]:
    """Spots widen until they fit the room; a lone row keeps its own."""
    sample = [
        len(printable(label, 120).encode(errors="replace")) for label in labels[:: len(labels) // 200 + 1]
    ]
    most = room / (_SPOT_MARKUP_BYTES + _NAMES_A_SPOT * np.mean(sample))
    grid, spacing = np.maximum(pixels, 0).astype(np.int64), 1
    while np.count_nonzero(np.bincount(cells := grid // spacing @ (1 << 11, 1))) > most:
        spacing += 1 + spacing // 2
    order = np.argsort(cells, kind="stable")
    return [
        (round(pixels[rows[0], 0]), round(pixels[rows[0], 1]), _names_at(labels, rows))
        for rows in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    ]


def _names_at(names: Any, rows: NDArray[Any]) -> str:
    lines = [printable(names[row], 120) for row in rows[:_NAMES_A_SPOT]]
    if len(rows) > len(lines):
        lines.append(f"+{len(rows) - len(lines):,}")
    return "\n".join(lines)
