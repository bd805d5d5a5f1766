"""First and last rows that are no data: notes, codes, totals and means."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..tables.table import Floats

# So many labels at an edge are compared, of which so many may be stray.
EDGE_ROWS, _MOST_STRAY = 30, 3
_FEWEST_ROWS = 5
# A published total is of values that had more digits than the table shows.
_TOTAL_ROUNDING = 5e-3
_RUNS = [(re.compile(r"[^\W\d]+(?: [^\W\d]+)*"), "a"), (re.compile(r"\d+"), "9")]


class Edge(NamedTuple):
    """The rows at one end of a table, from the outermost inwards."""

    values: Floats
    positions: Sequence[Any]
    labels: Sequence[Any]


class StrayRows(NamedTuple):
    unit: str
    positions: Sequence[Any]
    at_end: bool
    finding: str


class Part(NamedTuple):
    """The rows that come from one file."""

    unit: str
    rows: int
    sums: Floats
    counts: Floats
    """Of the values that each column has."""
    spread: Floats
    """The range of the first rows."""
    first: Edge
    last: Edge

    def joined(self, later: "Part") -> "Part":
        return self._replace(
            rows=self.rows + later.rows,
            sums=self.sums + later.sums,
            counts=self.counts + later.counts,
            first=_extended(self.first, later.first),
            last=_extended(later.last, self.last),
        )

    def stray_rows(self) -> Iterator[StrayRows]:
        for edge in (self.first, self.last) if self.rows >= _FEWEST_ROWS else ():
            # In a short table, the labels reach the other edge, which may be stray too.
            odd = _odd_labels(edge.labels[: max(_FEWEST_ROWS, self.rows - _MOST_STRAY)])
            count, finding = self._summaries(edge)
            if edge.labels and edge.labels[0] is not None and np.isnan(edge.values[0]).all():
                count, finding = max(count, 1), "has text and no values, like a note"
            if count or odd:
                at_end, positions = edge is self.last, edge.positions[: max(count, odd)]
                finding = finding or "is labelled unlike the other rows"
                yield StrayRows(self.unit, positions[::-1] if at_end else positions, at_end, finding)

    def _summaries(self, edge: Edge) -> tuple[int, str]:
        """How many rows reach in as far as one of totals or means, and which it is."""
        rows, counts = edge.values, np.arange(1, len(edge.values) + 1)
        with np.errstate(all="ignore"):
            others = self.sums - np.nancumsum(rows, axis=0)
            present = self.counts - np.cumsum(~np.isnan(rows), axis=0)
            means, telling = others / present, (rows != 0) & (present >= _FEWEST_ROWS - 1)
            # The other columns of a row of totals may be rates.
            totals = _enough((np.abs(rows - others) <= _TOTAL_ROUNDING * np.abs(rows)) & telling, 1 / 3)
            # An ordinary row may lie near the mean, but does not agree with it in its last digit.
            near = (np.abs(rows - means) < self.spread / 40) & telling
            if _enough(near, 1 / 2).any():
                rounded = [np.round(means, digits) for digits in range(7)]
                near &= np.isclose([means, *rounded], rows, rtol=1e-7, atol=0).any(axis=0)
        for found, kind in ((totals, "totals"), (_enough(near, 1 / 2), "means")):
            if found.any():
                count = int(counts[found][-1])
                return count, f"{'holds' if count == 1 else 'stands by'} the {kind} of the others"
        return 0, ""


class Edges:
    """The ends of each file, gathered a block at a time."""

    def __init__(self) -> None:
        self._part: Part | None = None
        self._earlier: list[StrayRows] = []

    def add(self, part: Part) -> None:
        if self._part is not None and self._part.unit == part.unit:
            self._part = self._part.joined(part)
        else:
            self._earlier, self._part = self.stray_rows(), part

    def stray_rows(self) -> list[StrayRows]:
        return [*self._earlier, *(self._part.stray_rows() if self._part else ())]


def part_of(unit: str, values: Floats, positions: Any, labels: Any) -> Part:
    """For a block. `labels` may be empty, or hold only the `EDGE_ROWS` at each end."""
    with np.errstate(all="ignore"):
        sums, counts = values.sum(axis=0), np.full(values.shape[1], len(values))
        if np.isnan(sums).any():
            sums, counts = np.nansum(values, axis=0), counts - np.isnan(values).sum(axis=0)
        spread = np.fmax.reduce(values[:EDGE_ROWS]) - np.fmin.reduce(values[:EDGE_ROWS])
    first, last = (
        Edge(
            values[::step][:_MOST_STRAY].copy(),
            [*positions[::step][:_MOST_STRAY]],
            [*labels[::step][:EDGE_ROWS]],
        )
        for step in (1, -1)
    )
    return Part(unit, len(values), sums, counts, spread, first, last)


def _extended(edge: Edge, inner: Edge) -> Edge:
    positions, labels = [*edge.positions, *inner.positions], [*edge.labels, *inner.labels]
    return Edge(
        np.concatenate([edge.values, inner.values])[:_MOST_STRAY], positions[:_MOST_STRAY], labels[:EDGE_ROWS]
    )


def _enough(agrees: Any, share: float) -> Any:
    """For each row, whether more than this share of its columns agree, and at least two."""
    return agrees.sum(axis=1) > max(1, share * agrees.shape[1])


def _odd_labels(labels: Sequence[Any]) -> int:
    """How many of the first labels are of another kind than all the rest, such as words among dates."""
    if len(labels) <= _MOST_STRAY + 1 or _are_alike(_kind(labels[0]), usual := _kind(labels[_MOST_STRAY])):
        return 0
    # Names in words are too varied to judge by, unless one is absent.
    if not usual or not ("9" in usual or labels[0] is None):
        return 0
    if str(labels[0])[:3] == str(labels[_MOST_STRAY])[:3]:  # As chrX and chr21 do.
        return 0
    alike = [_are_alike(_kind(label), usual) or (labels[0] is None and label is not None) for label in labels]
    odd = alike.index(True)
    return odd if all(alike[odd:]) else 0


def _kind(label: object) -> str:
    """With "a" for each run of words and "9" for each number: "9/9/9" for a date."""
    text = "" if label is None else str(label).lstrip("<>≤≥~ ")  # An open class, such as "<5".
    for run, sign in _RUNS:
        text = run.sub(sign, text)
    return text


def _are_alike(one: str, other: str) -> bool:
    """As "s1b" is to "s1", or "85+" to "80-84"."""
    return one == other or ("9" in one and "9" in other and one[0] == other[0] and len(one) <= len(other) + 2)
