"""First and last rows that are no data: notes, codes, totals and means."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._tables.table import Floats

# So many labels at an edge are compared, of which so many may be stray.
EDGE_ROWS, _MOST_STRAY = 30, 3
_FEWEST_ROWS = 5
_RUNS = [(re.compile(r"[^\W\d]+(?: [^\W\d]+)*"), "a"), (re.compile(r"\d+"), "9")]


class Edge(NamedTuple):
    """The rows at one end of a table, from the outermost inwards."""

    values: Floats
    """Of the outermost alone."""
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
    spread: Floats
    """The range of the first rows."""
    first: Edge
    last: Edge

    def joined(self, later: "Part") -> "Part":
        return self._replace(
            rows=self.rows + later.rows,
            sums=self.sums + later.sums,
            first=_extended(self.first, later.first),
            last=_extended(later.last, self.last),
        )

    def stray_rows(self) -> Iterator[StrayRows]:
        for edge in (self.first, self.last) if self.rows >= _FEWEST_ROWS else ():
            # In a short table, the labels reach the other edge, which may be stray too.
            odd = _odd_labels(edge.labels[: max(_FEWEST_ROWS, self.rows - _MOST_STRAY)])
            finding = self._finding(edge) or (odd and "is labelled unlike the other rows")
            if finding:
                at_end = edge is self.last
                yield StrayRows(
                    self.unit, edge.positions[: odd or 1][:: -1 if at_end else 1], at_end, finding
                )

    def _finding(self, edge: Edge) -> str | None:
        row = edge.values
        if edge.labels and edge.labels[0] is not None and np.isnan(row).all():
            return "has text and no values, like a note"
        with np.errstate(all="ignore"):
            others = self.sums - row
            mean, telling = others / (self.rows - 1), row != 0
            if _most((np.abs(row - others) <= 2e-4 * np.abs(row)) & telling):
                return "holds the totals of the others"
            # An ordinary row may lie near the mean, but does not agree with it in its last digit.
            near = (np.abs(row - mean) < self.spread / 40) & telling
            if _most(near):
                rounded = [np.round(mean, digits) for digits in range(7)]
                if _most(near & np.isclose([mean, *rounded], row, rtol=1e-7, atol=0).any(axis=0)):
                    return "holds the means of the others"
        return None


def part_of(unit: str, values: Floats, positions: Any, labels: Any) -> Part:
    """For a block. `labels` may be empty, or hold only the `EDGE_ROWS` at each end."""
    with np.errstate(all="ignore"):
        sums = values.sum(axis=0)
        sums = np.nansum(values, axis=0) if np.isnan(sums).any() else sums
        spread = np.fmax.reduce(values[:EDGE_ROWS]) - np.fmin.reduce(values[:EDGE_ROWS])
    first, last = (
        Edge(values[::step][0].copy(), [*positions[::step][:_MOST_STRAY]], [*labels[::step][:EDGE_ROWS]])
        for step in (1, -1)
    )
    return Part(unit, len(values), sums, spread, first, last)


def _extended(edge: Edge, inner: Edge) -> Edge:
    positions, labels = [*edge.positions, *inner.positions], [*edge.labels, *inner.labels]
    return Edge(edge.values, positions[:_MOST_STRAY], labels[:EDGE_ROWS])


def _most(agrees: Any) -> bool:
    count = int(np.count_nonzero(agrees))
    return count >= 2 and 2 * count > len(agrees)


def _odd_labels(labels: Sequence[Any]) -> int:
    """How many of the first labels are of another kind than all the rest, such as words among dates."""
    if len(labels) <= _MOST_STRAY + 1 or _are_alike(_kind(labels[0]), usual := _kind(labels[_MOST_STRAY])):
        return 0
    # Names in words are too varied to judge by, unless one is absent.
    if not usual or not ("9" in usual or labels[0] is None):
        return 0
    alike = [_are_alike(_kind(label), usual) or (labels[0] is None and label is not None) for label in labels]
    odd = alike.index(True)
    return odd if all(alike[odd:]) else 0


def _kind(label: object) -> str:
    """With "a" for each run of words and "9" for each number: "9/9/9" for a date."""
    text = "" if label is None else str(label)
    for run, sign in _RUNS:
        text = run.sub(sign, text)
    return text


def _are_alike(one: str, other: str) -> bool:
    """As "s1" and "s1b" are."""
    return one == other or ("9" in one and "9" in other and one[:2] == other[:2])
