"""The arithmetic of rows that are sums or means of other rows."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..tables.table import Floats
from . import CERTAIN, SUSPECT
from .digits import are_rounded, last_place

FEWEST_MEMBERS = 4
_REFERENCE_ROWS, _WINDOW = 200, 4096
# A published total is of values that had more digits than the table shows.
_TOTAL_ROUNDING = 5e-3
# A value that is hit this often by chance says nothing, since a respondent may give one answer throughout.
_COMMON = 0.15


class Summary(NamedTuple):
    row: int
    #: That an ordinary row would agree so well.
    chance: float
    is_total: bool = False


def sums_of(values: Floats) -> Floats:
    """Two rows: the sum of the values that are present, and their number."""
    totals = values.sum(axis=0)
    if not np.isnan(totals).any():
        return np.stack([totals, np.full(len(totals), len(values))])
    return np.stack([np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)])


def _running(values: Floats) -> Floats:
    """`sums_of` the rows before each row, and of all."""
    running, blank = np.zeros((len(values) + 1, 2, values.shape[1])), np.isnan(values)
    running[1:, 0], running[1:, 1] = np.where(blank, 0.0, values), ~blank
    return np.cumsum(running, axis=0, out=running)


class Reference:
    """Some rows of a table, which show how well its rows agree with anything by chance."""

    def __init__(self, values: Floats) -> None:
        self.rows = values[:: 1 + len(values) // _REFERENCE_ROWS]
        self._spread = np.fmax.reduce(self.rows) - np.fmin.reduce(self.rows)
        self._width = int(np.count_nonzero(self._spread > 0))

    def agreeing(self, rows: Floats, members: Floats, before: Floats | None = None) -> Iterator[Summary]:
        """The rows that hold the sums or the means of their `members`, each given as its `sums_of`.

        `before` has a member next to each row, if the members are few enough to be all alike.
        """
        totals, counts = members[:, 0], members[:, 1]
        means, is_telling = totals / counts, (rows != 0) & (counts > 1)
        errors = np.abs(rows - means)
        if before is not None:
            is_telling &= rows != before
        as_total = is_telling & (np.abs(rows - totals) <= _TOTAL_ROUNDING * np.abs(rows))
        as_mean = is_telling & (errors < self._spread / 16)
        # The other columns of a row of totals may be rates.
        is_total, is_mean = self._most(as_total, 1 / 3), self._most(as_mean, 1 / 2)
        if (near := np.flatnonzero(is_mean)).size:
            # An ordinary row may lie near the mean, but does not agree with it in its last digit.
            as_mean[near] &= are_rounded(rows[near], errors[near])
            is_mean[near] = self._most(as_mean[near], 1 / 2)
        if (near := np.flatnonzero(is_mean)).size:
            places = last_place(rows[near])
            as_mean[near] &= places < self._spread / 8
            if before is not None:  # Nor does that digit tell where the rows change slowly.
                as_mean[near] &= ~(np.abs(rows[near] - before[near]) < 2.5 * places)
            is_mean[near] = self._most(as_mean[near], 1 / 2)
        for row in np.flatnonzero(is_total | is_mean).tolist():
            reach = np.inf if before is None else 8 * np.abs(rows[row] - before[row])[as_mean[row]]
            chance = self._chance(rows[row], means[row], as_mean[row], 1.0, reach) if is_mean[row] else 1.0
            if (
                errors[row] > self._spread / 16
            ).any():  # As in a row whose blanks were filled with the means.
                chance = max(chance, 0.9 * SUSPECT)
            if is_total[row]:
                growth = np.fmax(1, np.abs(rows[row]) / self._typical)[as_total[row]]
                # To be so much larger than the others is itself rare.
                rarity = min(1.0, 2 / float(np.median(growth))) ** 2
                reach = 2 * np.abs(rows[row])[as_total[row]]
                chance = min(
                    chance, rarity * self._chance(rows[row], totals[row], as_total[row], growth, reach)
                )
            yield Summary(row, chance, bool(is_total[row]))

    def _most(self, agrees: Any, share: float) -> Any:
        return agrees.sum(axis=1) > max(1, share * self._width)

    @cached_property
    def _typical(self) -> Floats:
        sizes = [np.abs(column[np.abs(column) > 0]) for column in self.rows.T]
        return np.array([np.median(column) if len(column) else np.inf for column in sizes])

    def _chance(self, row: Floats, target: Floats, agrees: Any, growth: Any, reach: Any) -> float:
        """Columns that go together agree together, so each counts only by its spread about those before it.

        A value could have lain anywhere within that spread times its `growth`, but not beyond its `reach`.
        """
        misses, row, others = (
            int(np.count_nonzero(~agrees & (self._spread > 0))),
            row[agrees],
            self.rows[:, agrees],
        )
        others = others[~(others == row).all(axis=1)]
        if len(others) < FEWEST_MEMBERS:
            return 1.0
        sums = sums_of(others)
        centred = np.nan_to_num(others - sums[0] / sums[1], posinf=0, neginf=0)
        directions, sizes = np.linalg.qr(centred[:, : max(2, len(others) // 2)])
        spreads = np.zeros(len(row))
        spreads[: len(sizes)] = 4 * np.median(np.abs(directions * np.diagonal(sizes)), axis=0)
        # A design's centre, such as 175 between 150 and 200, is rounder than its last digit.
        places = np.maximum(last_place(row), last_place(2 * row) / 2)
        widths = 2 * np.abs(row - target[agrees]) + places
        shares = widths / np.fmin(spreads * growth, reach)
        # Values may also pile up, as they do at a floor or a ceiling.
        shares = np.fmax(shares, np.mean(np.abs(others - row) <= widths / 2, axis=0))
        telling = shares[shares < _COMMON]
        return float(np.prod(telling)) * math.comb(len(telling) + misses, misses) if len(telling) > 1 else 1.0


def at_edge(edge: Floats, sums: Floats, reference: Reference) -> tuple[int, list[Summary]]:
    """How many rows reach in as far as one that sums up all the rest, and which of them do.

    `edge` has the rows from the outermost inwards, and `sums` is of the whole table.
    """
    cuts, rows = np.tril_indices(len(edge))
    found: dict[int, list[Summary]] = {}
    for pair, chance, is_total in reference.agreeing(edge[rows], sums - _running(edge)[cuts + 1]):
        if chance < SUSPECT:
            found.setdefault(int(cuts[pair]) + 1, []).append(Summary(int(rows[pair]), chance, is_total))
    # A mean hardly changes for a few more rows, so the least number that explains it is taken.
    cut = min(found, key=lambda cut: (min(row.chance for row in found[cut]) >= CERTAIN, cut), default=0)
    return cut, found.get(cut, [])


def are_statistics(rows: Floats, body: Floats) -> Any:
    """For each row, whether it holds some other usual statistic of the `body`."""
    body = body[:, filled := ~np.isnan(body).all(axis=0)]
    counts = sums_of(body)[1]
    variances = np.nanvar(body, axis=0) * np.array([np.ones(len(counts)), counts / (counts - 1)])
    quantiles = np.nanquantile(body, [0, 0.25, 0.5, 0.75, 1], axis=0)
    deviations = np.sqrt(variances)
    usual = np.vstack(
        [
            counts,
            variances,
            deviations,
            deviations[1] / np.sqrt(counts),
            quantiles,
            quantiles[4] - quantiles[0],
        ]
    )
    rows = rows[:, None, filled]
    agrees = np.abs(rows - usual) <= 0.51 * np.minimum(last_place(rows), 1)
    return (agrees.sum(axis=2) > np.maximum(1, 0.75 * (~np.isnan(rows)).sum(axis=2))).any(axis=1)


class Groups:
    """Finds the rows that sum up those since an earlier such row, or since the start, a block at a time."""

    def __init__(self, reference: Reference) -> None:
        self.found: list[int] = []
        self.reference, self._rows = reference, 0
        self._previous = np.full(reference.rows.shape[1], np.nan)
        self._sums = np.zeros((2, len(self._previous)))
        self._starts = [self._sums]

    def search(self, values: Floats) -> None:
        while len(values):
            # What lies beyond the next such row is searched in vain.
            window = values[: 64 + 4 * self._rows // len(self.found) if self.found else _WINDOW][:_WINDOW]
            running = self._sums + _running(window)
            row = 0 if self._closes_larger_group(window[0]) else self._first_closing(window, running[:-1])
            taken = len(window) if row is None else row
            self._sums, self._rows = running[taken], self._rows + taken
            if taken:
                self._previous = window[taken - 1]
            if row is not None:
                self.found.append(self._rows)
                self._starts += [] if np.array_equal(self._sums, self._starts[-1]) else [self._sums]
                self._rows += 1
            values = values[taken + (row is not None) :]

    def pass_over(self, count: int, sums: Floats) -> None:
        self._rows, self._sums = self._rows + count, self._sums + sums

    def _first_closing(self, window: Floats, running: Floats) -> int | None:
        members, before = running - self._starts[-1], np.vstack([self._previous, window[:-1]])
        sizes = members[:, 1].max(axis=1)
        # The total of a group of one row is known only by the groups before it.
        if len(self.found) > 1 and len(window) > 1 and sizes[1] == 1 and np.array_equal(window[0], window[1]):
            return 1
        for row, chance, _ in self.reference.agreeing(window, members, before):
            # In a series that doubles, each row is the sum of those before it.
            doubles = np.mean(np.abs(window[row] / before[row] - 2) < 0.05) > 1 / 3 and sizes[row] > 2
            # Any row might have been the one, unless the table has already shown such groups.
            if chance < (SUSPECT if self.found else CERTAIN / len(self.reference.rows)) and not doubles:
                return row
        return None

    def _closes_larger_group(self, row: Floats) -> bool:
        if not self.found or self.found[-1] != self._rows - 1:
            return False
        starts = np.array([self._starts[0], *self._starts[1:][-_WINDOW:]])
        agreeing = self.reference.agreeing(np.tile(row, (len(starts), 1)), self._sums - starts)
        return any(chance < SUSPECT for _, chance, _ in agreeing)
