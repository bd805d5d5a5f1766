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
    grid.ravel() for grid in np.meshgrid([4, 9, 16, 25, 36, 50, 66, 85], np.radians(range(-160, 181, 20)))
)
# What turning aside, crossing arrows and covering a row's point cost, in points of distance.
_PER_RADIAN, _PER_MARK, _PER_POINT = 9.0, 12.0, 150.0
_POINT_RADIUS = 2.5
_LEADER_FROM = 8.0
_PADDING = 0.8
_LAYER = 6


def keep_clear(ax: Axes, points: NDArray[Any], *, solid: bool = False) -> None:
    """Have labels go out of their way to leave these places visible: a little, or far if they are `solid`."""
    marks = _arranger(ax).marks
    marks[solid] = np.vstack([marks[solid], points])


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
        self.marks: dict[bool, NDArray[Any]] = {solid: np.empty((0, 2)) for solid in (False, True)}

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        if not self.labels:
            return
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        anchors = ax.transData.transform([label.xy for label in self.labels])
        origin = ax.transData.transform((0.0, 0.0))
        taken = [np.concatenate([anchor - point, anchor + point]) for anchor in anchors]
        arrows, rows = (_Density(ax, self.marks[solid], point) for solid in (False, True))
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
            hidden = rows.within(boxes + _POINT_RADIUS * point * np.array([-1, -1, 1, 1]))
            costs = _DISTANCES + _PER_RADIAN * np.abs(_TURNS) + _PER_MARK * np.sqrt(arrows.within(boxes))
            costs += _PER_POINT * (hidden > 0) + _PER_MARK * np.sqrt(hidden)
            best = np.argmin(np.where(free, costs, np.inf))
            label.set_visible(bool(free[best]))
            if free[best]:
                taken.append(boxes[best])
                # In a dense cloud, the points must at least show through.
                label.get_bbox_patch().set_visible(not hidden[best])  # type: ignore[union-attr]
                label.xyann = tuple((centres[best] - anchor) / point)
                if _DISTANCES[best] > _LEADER_FROM:
                    leaders.append([anchor, np.clip(anchor, boxes[best, :2], boxes[best, 2:])])
        lines = LineCollection(leaders, colors="#8a8f98", linewidths=0.5, transform=IdentityTransform())
        lines.set_figure(ax.figure)
        lines.draw(renderer)


class _Density:
    """Counts the marks in a box at once, however many there are, from their running sums over a grid."""

    def __init__(self, ax: Axes, marks: NDArray[Any], cell: float) -> None:
        self._corner, self._cell = ax.bbox.min, cell
        self._size = np.ceil(np.divide(ax.bbox.size, cell)).astype(int) + 1
        cells = np.floor((ax.transData.transform(marks) - self._corner) / cell)
        cells = cells[((cells >= 0) & (cells < self._size - 1)).all(axis=1)].astype(int) + 1
        counts = np.bincount(cells @ (self._size[1], 1), minlength=self._size.prod()).reshape(self._size)
        self._sums = counts.cumsum(axis=0).cumsum(axis=1)

    def within(self, boxes: NDArray[Any]) -> NDArray[Any]:
        (left, low), (right, high) = (
            np.clip(rounded((corners - self._corner) / self._cell), 0, self._size - 1).astype(int).T
            for rounded, corners in ((np.floor, boxes[:, :2]), (np.ceil, boxes[:, 2:]))
        )
        sums = self._sums
        return np.asarray(sums[right, high] - sums[left, high] - sums[right, low] + sums[left, low])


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
