"""Labels beside their points, placed each time that the figure is drawn."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray

from .placement import Scene, arrange
from .theme import Theme

# What crossing arrows and covering a row's point cost, in points of distance.
_PER_MARK, _PER_POINT = 60.0, 150.0
_POINT_RADIUS = 2.5
# Labels side by side must not read as one.
_PADDING = np.array([1.6, 0.6])
_LAYER = 6


class Arranger(Artist):
    """Places the labels just before they are drawn, and joins to its point each that is not plainly beside it.

    Text keeps its size while the axes change theirs, so only then is it known what fits. A figure that is
    resized, zoomed or saved at another resolution is arranged afresh. `lacking` words the number left out.
    """

    zorder = _LAYER - 1

    def __init__(self, ax: Axes, theme: Theme, lacking: str) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax, self._theme, self._lacking = ax, theme, lacking
        self._labels: list[Annotation] = []
        self._are_tips: list[bool] = []
        self._marks: dict[bool, NDArray[Any]] = {solid: np.empty((0, 2)) for solid in (False, True)}
        self._leaders = LineCollection(
            [],
            colors=theme.muted,
            linewidths=0.4,
            transform=IdentityTransform(),
            zorder=_LAYER - 0.5,
            in_layout=False,
        )
        self._unnamed: NDArray[Any] = np.empty((0, 2))
        self.notes: list[Annotation] = []

    def keep_clear(self, points: NDArray[Any], *, solid: bool = False) -> None:
        """Have labels go out of their way to leave these places visible: a little, or far if they are `solid`."""
        self._marks[solid] = np.vstack([self._marks[solid], points])

    def leave_unnamed(self, points: NDArray[Any]) -> None:
        """These count as lacking room, and no label may pass for theirs."""
        self._unnamed = np.vstack([self._unnamed, points])

    def add(
        self, points: NDArray[Any], names: Sequence[str], colors: Sequence[Any], are_tips: bool
    ) -> list[Annotation]:
        ax, theme = self._ax, self._theme
        style: dict[str, Any] = {
            "textcoords": "offset points",
            "fontsize": theme.small,
            "zorder": _LAYER,
            "in_layout": False,
        }
        if len(names) and not self._labels:
            ax.add_artist(self)
            ax.add_collection(self._leaders, autolim=False)
            corner: dict[str, Any] = {
                "xycoords": "axes fraction",
                "ha": "left",
                "va": "bottom",
                "visible": False,
            }
            self.notes = [
                ax.annotate(self._lacking.format(0), (0, 0), (2, 2), color=theme.muted, **corner, **style)
            ]
        backing = {"boxstyle": "square,pad=0.05", "facecolor": theme.paper, "alpha": 0.7, "lw": 0}
        labels = [
            ax.annotate(
                name,
                (x, y),
                (0, 0),
                ha="center",
                va="center",
                color=color,
                bbox=backing,
                linespacing=1.0,
                **style,
            )
            for name, (x, y), color in zip(names, points.tolist(), colors, strict=True)
        ]
        self._labels += labels
        self._are_tips += [are_tips] * len(labels)
        return labels

    def draw(self, renderer: RendererBase) -> None:
        ax, (note,) = self._ax, self.notes
        point = float(np.asarray(renderer.points_to_pixels(1.0)))

        def box_of(artist: Any) -> NDArray[Any]:
            return np.asarray(artist.get_window_extent(renderer).extents / point)

        anchors = ax.transData.transform([label.xy for label in self._labels]) / point
        frame, own = np.divide(ax.bbox.extents, point), {note, *self._labels}
        inside = np.flatnonzero(((frame[:2] <= anchors) & (anchors <= frame[2:])).all(axis=1))
        for label in own:
            label.set_visible(True)
        sizes = np.array([box_of(label) for label in self._labels])
        others = [
            other
            for other in (ax.get_legend(), *ax.texts)
            if other and other not in own and other.get_visible()
        ]
        arrows, rows = (_Density(ax, self._marks[solid], point) for solid in (False, True))

        def covered(boxes: NDArray[Any]) -> NDArray[Any]:
            return rows.within(point * (boxes + _POINT_RADIUS * np.array([-1, -1, 1, 1])))

        def cost(boxes: NDArray[Any]) -> NDArray[Any]:
            hidden = covered(boxes)
            return np.asarray(
                _PER_MARK * np.sqrt(arrows.within(point * boxes) + hidden / 10) + _PER_POINT * (hidden > 0)
            )

        halves, origin = (
            (sizes[:, 2:] - sizes[:, :2]) / 2 + _PADDING,
            ax.transData.transform((0.0, 0.0)) / point,
        )
        taken = np.reshape([*map(box_of, others)], (-1, 4))
        unnamed, are_tips = ax.transData.transform(self._unnamed) / point, np.array(self._are_tips)[inside]
        scene = Scene(anchors[inside], halves[inside], are_tips, unnamed, origin, frame, taken, cost)
        wanted = len(inside) + len(unnamed)
        if len(unnamed) or len(places := arrange(scene)) < wanted:
            note.set_text(self._lacking.format(wanted))
            box = _emptiest_corner(np.diff(box_of(note).reshape(2, 2), axis=0)[0], frame, cost)
            note.xyann = tuple(box[:2] - frame[:2])
            places = arrange(scene._replace(obstacles=np.vstack([taken, box])))
        note.set(text=self._lacking.format(wanted - len(places)), visible=len(places) < wanted)
        for label in self._labels:
            label.set_visible(False)
        for number, (box, _) in places.items():
            label = self._labels[inside[number]]
            label.set_visible(True)
            label.xyann = tuple((box[:2] + box[2:]) / 2 - scene.anchors[number])
            # In a dense cloud, the points must at least show through.
            label.get_bbox_patch().set_visible(not covered(box[None])[0])
        # A leader goes on through the side margin, so as to touch its label.
        margin = _PADDING - _PADDING.min()
        self._leaders.set_segments(
            [
                point * np.array([line[:2], np.clip(line[2:], box[:2] + margin, box[2:] - margin)])
                for box, line in places.values()
                if line is not None
            ]
        )


def _emptiest_corner(size: NDArray[Any], frame: NDArray[Any], cost: Any) -> NDArray[Any]:
    starts = np.array([*product(*zip(frame[:2] + 2, frame[2:] - size - 2, strict=True))])
    boxes = np.hstack([starts, starts + size])
    return np.asarray(boxes[np.argmin(cost(boxes))])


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
