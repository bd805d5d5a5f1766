"""Labels beside their points that cover neither each other nor the legend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray

# Where a label may go: these distances from its point (in points), turned this far from straight outwards.
_DISTANCES, _TURNS = (
    grid.ravel() for grid in np.meshgrid([3, 9, 16, 25, 36, 50, 66, 85], np.radians(range(-160, 181, 20)))
)
# What turning aside and covering marks cost, in points of distance.
_PER_RADIAN, _PER_MARK = 9.0, 12.0
_LEADER_FROM = 8.0
_PADDING = 0.8
_LAYER = 6


def keep_clear(ax: Axes, points: NDArray[Any]) -> None:
    """Have labels go a little out of their way to leave these points visible."""
    arranger = _arranger(ax)
    arranger.marks = np.vstack([arranger.marks, points])


def label_points(ax: Axes, points: NDArray[Any], names: Sequence[str], color: str) -> list[Annotation]:
    """Label the points, most important first: where room runs out, the later labels stay hidden."""
    labels = [
        ax.annotate(
            name,
            (float(x), float(y)),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            color=color,
            zorder=_LAYER,
            in_layout=False,
            bbox={"boxstyle": "square,pad=0.05", "facecolor": ax.get_facecolor(), "alpha": 0.7, "lw": 0},
        )
        for name, (x, y) in zip(names, points, strict=True)
    ]
    _arranger(ax).labels += labels
    return labels


def _arranger(ax: Axes) -> "_Arranger":
    for artist in ax.artists:
        if isinstance(artist, _Arranger):
            return artist
    ax.add_artist(arranger := _Arranger(ax))
    return arranger


class _Arranger(Artist):
    """Places the labels just before they are drawn, and joins the distant ones to their points.

    Text keeps its size while the axes change theirs, so only then is it known what fits. A figure that is
    resized, zoomed or saved at another resolution is arranged afresh.
    """

    zorder = _LAYER - 1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax = ax
        self.labels: list[Annotation] = []
        self.marks: NDArray[Any] = np.empty((0, 2))

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        anchors = ax.transData.transform([label.xy for label in self.labels] or np.empty((0, 2)))
        origin = ax.transData.transform((0.0, 0.0))
        taken = [np.concatenate([anchor - point, anchor + point]) for anchor in anchors]
        marks = np.tile(ax.transData.transform(self.marks), 2)
        leaders = []
        own = set(self.labels)
        for other in [ax.get_legend(), *ax.texts]:
            if other is not None and other not in own and other.get_visible():
                taken.append(other.get_window_extent(renderer).get_points().ravel())
        for label, anchor in zip(self.labels, anchors, strict=True):
            label.set_visible(True)
            label.update_positions(renderer)
            half = np.asarray(label.get_window_extent(renderer).size) / 2 + _PADDING * point
            centres = _candidates(anchor, anchor - origin, half, point)
            boxes = np.hstack([centres - half, centres + half])
            free = _inside(boxes, ax.bbox.get_points().ravel()) & (_overlaps(boxes, np.array(taken)) == 0)
            costs = _DISTANCES + _PER_RADIAN * np.abs(_TURNS) + _PER_MARK * np.sqrt(_overlaps(boxes, marks))
            best = np.argmin(np.where(free, costs, np.inf))
            label.set_visible(bool(free[best]))
            if free[best]:
                taken.append(boxes[best])
                label.xyann = tuple((centres[best] - anchor) / point)
                if _DISTANCES[best] > _LEADER_FROM:
                    leaders.append([anchor, np.clip(anchor, boxes[best, :2], boxes[best, 2:])])
        lines = LineCollection(leaders, colors="#8a8f98", linewidths=0.5, transform=IdentityTransform())
        lines.set_figure(ax.figure)
        lines.draw(renderer)


def _candidates(
    anchor: NDArray[Any], outwards: NDArray[Any], half: NDArray[Any], point: float
) -> NDArray[Any]:
    """The centres of a label's possible places."""
    angles = np.arctan2(outwards[1], outwards[0]) + _TURNS
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    # The edge or corner that faces the point is what stands at the given distance.
    to_centre = half * directions / np.abs(directions).max(axis=1, keepdims=True)
    return np.asarray(anchor + directions * (point * _DISTANCES[:, None]) + to_centre)


def _inside(boxes: NDArray[Any], frame: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1))


def _overlaps(boxes: NDArray[Any], taken: NDArray[Any]) -> NDArray[np.int64]:
    """For each box, how many of the taken ones it overlaps."""
    overlaps = (boxes[:, None, :2] < taken[None, :, 2:]) & (boxes[:, None, 2:] > taken[None, :, :2])
    return np.asarray(overlaps.all(axis=2).sum(axis=1))
