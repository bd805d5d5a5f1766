"""Rows that are no data: totals, means and their kin, remarks, and lines of codes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import Finding, doubt, suspicion
from ..tables.cells import is_date
from ..tables.messages import option, printable, quoted, spelling
from ..tables.table import Floats, Table
from ..tables.text.skipping import skip_flag
from . import CERTAIN, SUSPECT
from .summaries import FEWEST_MEMBERS, Groups, Reference, are_statistics, at_edge, sums_of

# So many labels at an edge are compared, and so many rows there may be statistics, or have stray labels.
EDGE_ROWS, _MOST_STATISTICS, _MOST_STRAY = 30, 10, 3
# So many rows of a file are held and searched, in so many columns. Beyond them, only a block that gives cause is.
_HELD_ROWS, _MOST_COLUMNS = 10_000, 24
_MOST_NOTES = 5
_RUNS = [(re.compile(r"[^\W\d]+(?: [^\W\d]+)*"), "a"), (re.compile(r"\d+"), "9")]
# A label proves nothing, since Total is also a company. It only adds to what the values show.
_WHOLE = r"(?:grand |sub-?)?totals?|sum|summe|gesamt|all|overall|mean|average|avg|world|.{0,2}計|平均値?|全[国体]|総数"
_OF_THE_WHOLE = re.compile(rf"\W*(?:{_WHOLE})\W*", re.IGNORECASE)
_STATISTIC = re.compile(
    rf"\W*(?:{_WHOLE}|s\.?[de]\.?|std?\.? ?(?:dev\w*)?|standard .*|var\w*|cv|median|m(?:in|ax)(?:imum)?|range|count|n|"
    r"\d\d%|標準.差|分散|中央値|最[大小]値?)\W*",
    re.IGNORECASE,
)


class Rows(NamedTuple):
    values: Floats
    offsets: NDArray[np.int64]
    positions: NDArray[Any]
    #: None for each row, if the table has none.
    labels: NDArray[Any]

    def at(self, rows: Any) -> "Rows":
        return Rows(*(part[rows] for part in self))


def _joined(parts: Sequence[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


class _Part:
    """The rows that come from one file."""

    def __init__(self, unit: str, width: int) -> None:
        self.unit, self.count = unit, 0
        self._fields = np.unique(np.linspace(0, width - 1, _MOST_COLUMNS).round().astype(int))
        self._sums, self._largest = np.zeros((2, len(self._fields))), np.zeros(len(self._fields))
        self._held: list[Rows] = []
        self._last: list[Rows] = []
        self._groups: Groups | None = None
        self._later: list[Rows] = []
        # Whether the first row and the last have no value in any column, searched or not.
        self._starts_blank = self._ends_blank = False

    def add(self, rows: Rows, largest: Floats | None) -> None:
        """`largest` is each column's greatest size in these rows, if it is known."""
        if not self.count:
            self._starts_blank = bool(np.isnan(rows.values[0]).all())
        self._ends_blank = bool(np.isnan(rows.values[-1]).all())
        room = 0 if self._groups else _HELD_ROWS - self.count
        if room:
            self._held.append(self._narrowed(rows.at(slice(room))))
            self._sums += sums_of(self._held[-1].values)
            self.count += len(self._held[-1].values)
        if len(rest := rows.at(slice(room, None)).values):
            groups, sums = self._searched(), sums_of(rest)[:, self._fields]
            # The sum of a long group is far larger than anything before it.
            if groups.found or largest is None or (largest[self._fields] > 20 * self._largest).sum() > 1:
                known = len(groups.found)
                groups.search(rest[:, self._fields])
                self._later.append(
                    self._narrowed(rows.at(np.array(groups.found[known:], int) - self.count + room))
                )
                self._sums, self.count = self._sums + sums, self.count + len(rest)
            else:
                self.pass_over(len(rest), sums)
        if largest is not None:
            self._largest = np.fmax(self._largest, largest[self._fields])
        self._last = [*self._last, self._narrowed(rows.at(slice(-EDGE_ROWS, None)))][-EDGE_ROWS:]

    def pass_over(self, count: int, sums: Floats) -> None:
        self._searched().pass_over(count, sums)
        self._sums, self.count = self._sums + sums, self.count + count

    def narrow(self, sums: Floats) -> Floats:
        return sums[:, self._fields]

    def findings(self, table: Table, texts_of: Callable[[int], Sequence[Any]]) -> Iterator[Finding]:
        if self.count <= FEWEST_MEMBERS:
            return
        is_whole, held, last = self._groups is None, _joined(self._held), _joined(self._last)
        groups = self._searched()
        found, reference = [row for row in groups.found if row < len(held.values)], groups.reference
        if is_whole and not found:  # Totals may also head their groups.
            (upward := Groups(reference)).search(held.values[::-1])
            found = [self.count - 1 - row for row in upward.found]
        summaries = [held.at(np.array(found, int)), *self._later]
        suspicions: list[Finding] = []
        for edge, at_end, is_blank in (
            (held.at(slice(EDGE_ROWS)), False, self._starts_blank),
            (last.at(slice(None, -EDGE_ROWS - 1, -1)), True, self._ends_blank),
        ):
            judged = _Edge(edge, at_end, self.count, held.values if is_whole else None)
            summaries.append(edge.at(judged.summaries(self._sums, reference)))
            suspicions += judged.others(self.unit, table, reference, texts_of, is_blank)
        rows = _joined(summaries)
        if not len(rows.offsets):
            yield from suspicions
            return
        rows = rows.at(np.unique(rows.offsets, return_index=True)[1])
        others = {*map(spelling, held.labels[~np.isin(held.offsets, rows.offsets)])}
        for _, offset, position, label in zip(*rows, strict=True):
            own = () if label is None or spelling(label) in others else (spelling(label),)
            yield Finding("summaries", _named(self.unit, position, label), rows=(int(offset),), labels=own)

    def _narrowed(self, rows: Rows) -> Rows:
        return Rows(rows.values[:, self._fields], *(part.copy() for part in rows[1:]))

    def _searched(self) -> Groups:
        if self._groups is None:
            values = _joined(self._held).values
            self._groups = Groups(Reference(values))
            self._groups.search(values)
        return self._groups


class _Edge:
    """The rows at one end of a file, from the outermost inwards. `whole` has all its values, if they are held."""

    def __init__(self, rows: Rows, at_end: bool, count: int, whole: Floats | None) -> None:
        self._rows, self._at_end, self._count = rows, at_end, count
        self._whole = whole if whole is None or not at_end else whole[::-1]
        self._suspected = 0

    def summaries(self, sums: Floats, reference: Reference) -> NDArray[np.int64]:
        values, labels = self._rows.values, self._rows.labels
        cut, found = at_edge(values[: min(_MOST_STATISTICS, self._count - FEWEST_MEMBERS)], sums, reference)
        rows = {each.row for each in found}
        if not any(each.chance < CERTAIN or _says(_STATISTIC, labels[each.row]) for each in found):
            # The further in, the more ways there were to find one.
            self._suspected = max(
                (each.row + 1 for each in found if each.chance * cut**4 < SUSPECT), default=0
            )
            cut, rows, found = 0, set(), []
        # A mean hardly shows whether a few more rows went into it. A total does, and those that did are data.
        reach, most = (
            cut,
            min(len(labels), self._count - FEWEST_MEMBERS) * (not any(each.is_total for each in found)),
        )
        while reach < most and _says(_STATISTIC, labels[reach]):
            reach += 1
        if self._whole is None:
            cut = reach if found else 0
        while self._whole is not None and reach:
            agree = are_statistics(values[:reach], self._whole[reach:])
            if agree[cut:].all():
                cut, rows = reach, rows | {*np.flatnonzero(agree).tolist()}
                break
            reach -= 1
        return np.array([*rows | {row for row in range(cut) if _says(_STATISTIC, labels[row])}], int)

    def _place(self, unit: str) -> str:
        """Of the outermost row, without its label: a remark may name a person, and an analysis is passed on."""
        position = self._rows.positions[0]
        return f"{unit} {position if not isinstance(position, str) else self._rows.offsets[0]}"

    def others(
        self,
        unit: str,
        table: Table,
        reference: Reference,
        texts_of: Callable[[int], Sequence[Any]],
        is_blank: bool,
    ) -> Iterator[Finding]:
        values, offsets, positions, labels = self._rows
        # In a short table, the labels reach the other edge, which may be stray too.
        odd = _odd_labels(labels[: max(FEWEST_MEMBERS + 1, self._count - _MOST_STRAY)].tolist())
        is_last = self._at_end
        if is_blank and labels[0] is not None and (odd or _is_sentence(labels)):
            text = self._place(unit)
            yield Finding("remarks", text, rows=(int(offsets[0]),), labels=(spelling(labels[0]),))
            return
        # A weighted mean, such as a nation's among its regions, or a total of more rows than are listed.
        stands_out = labels[0] is not None and _stands_out(values[0], reference.rows)
        names = [labels[0], *(texts_of(int(offsets[0])) if stands_out and self._whole is not None else ())]
        word = next((name for name in names if _says(_OF_THE_WHOLE, name)), None)
        among_dates = (
            odd and self._count > 12 and all(is_date(str(label)) for label in labels[odd : self._count - 3])
        )
        if word is not None:
            finding, count = f"is labelled {quoted(word)}", 1
        elif self._suspected or odd:
            finding = (
                "is labelled unlike the other rows" if odd else "may hold the totals or means of the others"
            )
            count = max(self._suspected, odd)
        else:
            return
        start = f"The {'last' if is_last else 'first'} row ({unit} {printable(positions[0], 60)}) {finding}"
        more = f", with {count - 1} more beside it" * (count > 1)
        lines = table.lines_to_skip(sorted(positions[:count]), is_last) if table.options else []
        if (word is not None and stands_out) or among_dates:
            own = (
                labels[:count].tolist()
                if labels[0] is not None
                else table.row_labels(offsets[:count]).tolist()
            )
            answer = {"skip_lines": lines} if lines else {"supplementary_rows": own}
            yield suspicion(f"{start}{more}. Is that something other than an observation?", **answer)
        else:
            remedy = (
                f"pass {skip_flag(lines)}"
                if lines
                else f"delete it, or name it in {option('supplementary_rows')}"
            )
            yield doubt(f"{start}, and is read as data{more}. If that is wrong, {remedy}.")


class StrayRows:
    """Gathers the rows of each file, a block at a time."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._part: _Part | None = None
        self._found: list[Finding] = []

    def add(self, unit: str, rows: Rows, largest: Floats | None = None) -> None:
        with np.errstate(all="ignore"):
            if self._part is None or self._part.unit != unit:
                self._close()
                self._part = _Part(unit, rows.values.shape[1])
            self._part.add(rows, largest)

    def pass_over(self, count: int, sums: Floats) -> None:
        """Rows of the same file that are known only by their `sums_of`."""
        assert self._part is not None
        with np.errstate(all="ignore"):
            self._part.pass_over(count, self._part.narrow(sums))

    def findings(self) -> list[Finding]:
        with np.errstate(all="ignore"):
            self._close()
        notes = islice((finding for finding in self._found if not finding.is_certain), _MOST_NOTES)
        return [*(finding for finding in self._found if finding.is_certain), *notes]

    def _close(self) -> None:
        if self._part is not None:
            self._found += self._part.findings(self._table, self._texts_of)
        self._part = None

    def _texts_of(self, offset: int) -> list[Any]:
        """A code often comes before the name of a row."""
        table, start = self._table, 0
        names = [name for name in table.names[:4] if table.kinds[name] == "text"]
        if len(names) > 1 and len(table.readings) == 1:
            numeric = [name for name in table.names if table.kinds[name] == "number"][-1:]
            for rows in table.read(numeric, names):
                if offset < start + len(rows.numbers):
                    return [cells[offset - start] for cells in rows.texts]
                start += len(rows.numbers)
        return []


def _named(unit: str, position: Any, label: Any) -> str:
    place = f"{unit} {printable(spelling(position), 60)}"
    return place if label is None or label == position else f"{quoted(label)} ({place})"


def _says(words: re.Pattern[str], label: Any) -> bool:
    return isinstance(label, str) and bool(words.fullmatch(label))


def _is_sentence(labels: NDArray[Any]) -> bool:
    """Whether the first is unlike a name: it has a colon or starts with a mark, and the inner ones do not."""
    marked = [bool(re.search(r"^\W|[:：]", str(label))) for label in labels]
    return marked[0] and not any(marked[_MOST_STRAY:-_MOST_STRAY])


def _stands_out(row: Floats, others: Floats) -> bool:
    """Whether it lies near the centre of the others, or beyond them all."""
    others = others[~(others == row).all(axis=1)]
    if len(others) < FEWEST_MEMBERS:
        return False
    totals, counts = sums_of(others)
    centred = others - totals / counts
    distances = np.abs(row - totals / counts) / np.sqrt(np.nansum(centred * centred, axis=0) / counts)
    return bool(np.mean(distances < 0.6) > 0.75 or np.mean(row > np.fmax.reduce(others)) > 0.5)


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
