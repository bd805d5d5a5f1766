"""The geometry of labels: where each can stand so that it is read as its own point's, and no other's.

A box is (left, low, right, high), and a line (x, y, x, y). All are in points.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]

# Where a label may go: these distances from its point, turned this far from straight outwards.
_DISTANCES, _TURNS = (
    grid.ravel()
    for grid in np.meshgrid(
        [2.5, 6, 10, 15, 22, 30, 40, 52, 66, 82, 100, 125], np.radians(range(-165, 181, 15))
    )
)
# What turning aside and crossing another leader cost, in points of distance.
_PER_RADIAN, _PER_CROSSING = 9.0, 60.0
# A label within this distance of a point is read as that point's, unless its own is nearer by the margin.
_ADJACENT, _MARGIN = 8.0, 2.0
# What a leader keeps from other points, and from other labels.
_CLEARANCE, _BERTH = 3.5, 1.5 * np.array([-1, -1, 1, 1])
_ROUNDS, _MOST_RETRIED = 6, 80


class Place(NamedTuple):
    box: Floats
    leader: Floats | None


class Scene(NamedTuple):
    anchors: Floats
    #: Half the width and height of each label.
    halves: Floats
    #: Which anchors are the tips of arrows.
    are_tips: NDArray[np.bool_]
    #: Points that could have had a label too.
    unnamed: Floats
    origin: Floats
    frame: Floats
    #: The boxes that are taken already.
    obstacles: Floats
    #: For some boxes, what it costs to cover what lies there.
    cost: Callable[[Floats], Floats]


def arrange(scene: Scene) -> dict[int, Place]:
    """For as many labels as possible, the earlier ones by preference."""
    options = [_Options(scene, label) for label in range(len(scene.anchors))]
    order, best = [label for label, own in enumerate(options) if len(own.boxes)], dict[int, Place]()
    for _ in range(_ROUNDS if len(order) <= _MOST_RETRIED else 1):
        places = _greedily(options, order)
        best = max(best, places, key=len)
        if len(best) == len(order):
            break
        # Those that were hemmed in go first next time.
        order.sort(key=places.__contains__)
    return best


class _Options:
    """The places that a label could have if it were the only one, cheapest first."""

    def __init__(self, scene: Scene, label: int) -> None:
        anchor, half = scene.anchors[label], scene.halves[label]
        outwards = anchor - scene.origin
        angles = np.arctan2(outwards[1], outwards[0]) + _TURNS
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        # The edge or corner that faces the point is what stands at the given distance.
        centres = anchor + directions * (
            _DISTANCES[:, None] + half / np.abs(directions).max(axis=1, keepdims=True)
        )
        boxes = np.hstack([centres - half, centres + half])
        fits = (boxes[:, :2] >= scene.frame[:2]).all(axis=1) & (boxes[:, 2:] <= scene.frame[2:]).all(axis=1)
        fits &= ~_overlap(boxes, scene.obstacles).any(axis=1)
        boxes, costs = boxes[fits], (_DISTANCES + _PER_RADIAN * np.abs(_TURNS))[fits]
        leaders = np.hstack(
            [np.broadcast_to(anchor, (len(boxes), 2)), np.clip(anchor, boxes[:, :2], boxes[:, 2:])]
        )

        others = np.vstack([np.delete(scene.anchors, label, axis=0), scene.unnamed])
        are_tips = np.pad(np.delete(scene.are_tips, label), (0, len(scene.unnamed)))
        own, foreign = _gaps(boxes, anchor[None])[:, 0], _gaps(boxes, others)
        needs_leader = (own > _ADJACENT) | (foreign < own[:, None] + _MARGIN).any(axis=1)
        # A cloud of rows may have no place that is clear of them all, so there a leader has to do.
        least = np.where(are_tips, np.minimum(own[:, None] + _MARGIN, _ADJACENT), 1.0)
        fits = (foreign >= least).all(axis=1) & ~(needs_leader & (own < _ADJACENT / 2))
        clearances = np.minimum(_CLEARANCE, 0.8 * np.hypot(*(others - anchor).T))
        strays = (_distances(leaders, others) < clearances).any(axis=1) | _pierce(
            leaders, scene.obstacles
        ).any(axis=1)
        fits &= ~(needs_leader & strays)
        costs = (costs + scene.cost(boxes))[fits]
        order = np.flatnonzero(fits)[np.argsort(costs, kind="stable")]
        self.boxes, self.leaders, self.needs_leader, self.costs = (
            boxes[order],
            leaders[order],
            needs_leader[order],
            np.sort(costs),
        )


def _greedily(options: list[_Options], order: list[int]) -> dict[int, Place]:
    places, boxes, leaders = {}, np.empty((0, 4)), np.empty((0, 4))
    for label in order:
        own = options[label]
        free = np.flatnonzero(~_overlap(own.boxes, boxes).any(axis=1))
        free = free[~_pierce(leaders, own.boxes[free] + _BERTH).any(axis=0)]
        free = free[~(own.needs_leader[free] & _pierce(own.leaders[free], boxes + _BERTH).any(axis=1))]
        if len(free):
            crossings = _cross(own.leaders[free], leaders).sum(axis=1) * own.needs_leader[free]
            best = free[np.argmin(own.costs[free] + _PER_CROSSING * crossings)]
            places[label] = place = Place(
                own.boxes[best], own.leaders[best] if own.needs_leader[best] else None
            )
            boxes = np.vstack([boxes, place.box])
            leaders = leaders if place.leader is None else np.vstack([leaders, place.leader])
    return places


# Each of these compares every row of its first argument with every row of its second.


def _overlap(boxes: Floats, others: Floats) -> Floats:
    (left, low, right, high), other = boxes.T[..., None], others.T
    return np.asarray((left < other[2]) & (right > other[0]) & (low < other[3]) & (high > other[1]))


def _gaps(boxes: Floats, points: Floats) -> Floats:
    (left, low, right, high), (x, y) = boxes.T[..., None], points.T
    return np.asarray(np.hypot(np.clip(x, left, right) - x, np.clip(y, low, high) - y))


def _distances(lines: Floats, points: Floats) -> Floats:
    (x0, y0, x1, y1), (x, y) = lines.T[..., None], points.T
    dx, dy = x1 - x0, y1 - y0
    along = np.clip(((x - x0) * dx + (y - y0) * dy) / np.maximum(dx * dx + dy * dy, 1e-9), 0, 1)
    return np.asarray(np.hypot(x0 + along * dx - x, y0 + along * dy - y))


def _pierce(lines: Floats, boxes: Floats) -> Floats:
    """A line meets a box if their extents overlap, and the box reaches the line from its centre."""
    extents = np.hstack([np.minimum(lines[:, :2], lines[:, 2:]), np.maximum(lines[:, :2], lines[:, 2:])])
    (x0, y0, x1, y1), (left, low, right, high) = lines.T[..., None], boxes.T
    reach = (np.abs(y1 - y0) * (right - left) + np.abs(x1 - x0) * (high - low)) / 2
    return np.asarray(
        _overlap(extents, boxes) & (np.abs(_side(lines, (boxes[:, :2] + boxes[:, 2:]) / 2)) <= reach)
    )


def _cross(lines: Floats, others: Floats) -> Floats:
    def straddles(lines: Floats, others: Floats) -> Floats:
        return np.asarray(_side(lines, others[:, :2]) * _side(lines, others[:, 2:]) < 0)

    return np.asarray(straddles(lines, others) & straddles(others, lines).T)


def _side(lines: Floats, points: Floats) -> Floats:
    (x0, y0, x1, y1), (x, y) = lines.T[..., None], points.T
    return np.asarray((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0))
