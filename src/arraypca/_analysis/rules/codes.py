"""Values that stand apart at an end of their column, as codes for a missing value do."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..findings import Finding
from ..tables.codes import MissingCodes
from ..tables.messages import listed, quoted
from ..tables.table import Floats
from . import CERTAIN, SUSPECT
from .digits import last_place, spelled

# A column may have four codes at an end, such as 96 to 99, and as many values again show what lies inside them.
_MOST_CODES, _DEPTH = 4, 8
# Counting further would change nothing.
_ENOUGH = 60
_FIRST_ROWS = 500
_NINES = [round(10.0**digits - step, 2) for digits in range(2, 10) for step in (1, 2, 3, 4, 0.1, 0.01)]
_REPEATS = [float(digit * length) for digit in "5678" for length in range(2, 6)]
_USUAL = MissingCodes(
    [*(sign * code for code in (*_NINES, *_REPEATS, 9, 8, 7) for sign in (1, -1)), -1, 32767, -32768, 65535]
).numbers
# The gap, as a multiple of the others' range, that a value needs if it does not look like a code. Doses a factor
# of 10 apart reach 10.
_FAR, _FAR_IF_NEGATIVE = 12.0, 2.0
# A code is of another size than the values, so 99 is none among the nineties.
_LEAST_SHARE = 0.2
# Where a tail reaches far out, each of the rows on its last value had at least this chance to lie on the next.
_SPILL = 0.15
_FEWEST_ROWS, _MOST_FOUND = 6, 5
_NO_ANSWER = re.compile(
    r"refus|(?:do ?n.?t|do not) know|no (?:answer|response)|not (?:answered|applicable|asked)|missing$|n/?a$|dk\b|"
    r"keine angabe|weiß nicht|無回答|不明|非該当|わからない",
    re.IGNORECASE,
)


class _Apart(NamedTuple):
    """Some values at one end of a column."""

    field: int
    values: tuple[float, ...]
    #: That measurements would pile up there, beyond so wide a gap.
    chance: float


class Ends:
    """The outermost distinct values at both ends of each column, and how often each occurs."""

    def __init__(self, width: int) -> None:
        # The low end is negated, so that at both ends the outermost is the largest.
        self._values = np.full((2, width, _DEPTH), -np.inf)
        self._counts = np.zeros((2, width, _DEPTH), np.int64)
        self.rows = 0

    def update(self, values: Floats, extremes: Floats) -> None:
        # After the first rows, few reach as far out as those that are kept.
        first = _FIRST_ROWS if not self.rows else 0
        for part in filter(len, (values[:first], values[first:])):
            self._update(part, extremes)
        self.rows += len(values)

    def _update(self, values: Floats, extremes: Floats) -> None:
        for sign, extreme, kept, counts in zip((-1, 1), extremes, self._values, self._counts, strict=True):
            outermost = sign * extreme[:, None]
            is_settled = ((outermost == kept) & (counts >= _ENOUGH)).any(axis=1)
            if not len(fields := np.flatnonzero((outermost[:, 0] >= kept[:, _MOST_CODES]) & ~is_settled)):
                continue
            columns, bounds = values.T[fields], sign * kept[fields, -1:]
            reaching = np.flatnonzero((columns >= bounds if sign > 0 else columns <= bounds).any(axis=0))
            reaching = reaching[_unrepeated(values[reaching])]
            pool = np.concatenate([kept[fields], sign * columns[:, reaching]], axis=1)
            earlier = counts[fields] - 1
            for depth in range(_DEPTH):
                kept[fields, depth] = largest = np.fmax.reduce(pool, axis=1)
                hits = pool == largest[:, None]
                counts[fields, depth] = np.count_nonzero(hits, axis=1) + (earlier * hits[:, :_DEPTH]).sum(
                    axis=1
                )
                np.putmask(pool, hits, -np.inf)

    @property
    def values(self) -> Floats:
        """Ends × columns × depth, from the outside inwards. NaN where a column has no more."""
        return np.where(np.isfinite(self._values), self._values * np.reshape([-1, 1], (2, 1, 1)), np.nan)

    @property
    def counts(self) -> Any:
        return np.where(np.isfinite(self._values), self._counts, 0)


def _unrepeated(rows: Floats) -> Any:
    """An outlier does not recur because its row was copied. A row of one value throughout is no copy, though."""
    keys = rows.view(np.uint64) @ np.cumprod(np.full(rows.shape[1], 0x9E3779B97F4A7C15, dtype=np.uint64))
    is_kept = (rows[:, 0] == rows[:, -1]) & (rows[:, 0] == rows[:, rows.shape[1] // 2])
    is_kept[np.unique(keys, return_index=True)[1]] = True
    return is_kept


def missing_codes(ends: Ends, names: Sequence[Hashable], *, is_bare: bool) -> Iterator[Finding]:
    """`is_bare` says that the table is a file without a header."""
    if ends.rows < _FEWEST_ROWS:
        return
    values, counts = ends.values, ends.counts
    with np.errstate(all="ignore"):
        found = [*_apart(values, counts), *_dosages(values, counts, is_bare=is_bare)]
    by_code: dict[float, dict[int, _Apart]] = {}
    for apart in sorted(found, key=lambda apart: -apart.chance):
        for code in apart.values:
            by_code.setdefault(code, {})[apart.field] = apart
    rated = []
    for code, columns in by_code.items():
        within = np.flatnonzero((values[0, :, 0] <= code) & (code <= values[1, :, 0])).tolist()
        # Only where no column has the code among its ordinary values can the evidence be pooled without choosing it.
        peers = [field for field in within if code in (values[0, field, 0], values[1, field, 0])]
        chances = [apart.chance for apart in columns.values()]
        is_pooled = all(field in columns for field in peers) and len(within) < 2 * len(columns) + 3
        chance = float(np.prod(chances)) if is_pooled else min(chances)
        rated.append((chance * max(1, len(names) / 10), code, [*sorted(columns)], within))
    for chance, code, fields, within in sorted(sorted(rated)[:_MOST_FOUND], key=lambda item: item[1]):
        if chance < SUSPECT:
            # One that is certain elsewhere is a code wherever it ends a column, unless it continues a scale there.
            fields += [
                field for field in within if field not in fields and _ends_alone(code, values[:, field])
            ]
            is_general = len(fields) == len(within) and not 0 < code < 100
            yield _finding(
                spelled(code), [names[field] for field in sorted(fields)], is_general, chance < CERTAIN
            )


def labelled_codes(
    labels: Mapping[Hashable, Mapping[Any, str]], ends: Ends, names: Sequence[Hashable]
) -> Iterator[Finding]:
    """Values that occur, and that the file itself calls no answer or labels apart from a scale."""
    if not labels:
        return
    found: dict[tuple[float, str], list[Hashable]] = {}
    values = ends.values
    for field, name in enumerate(names):
        own = labels.get(name, {})
        for code, text in own.items():
            follows_scale = code in _USUAL and code - 1 not in own and {1, 2, 3} <= own.keys() and code > 3
            if (_NO_ANSWER.match(text) or follows_scale) and code in values[:, field]:
                found.setdefault((float(code), text), []).append(name)
    for (code, text), columns in found.items():
        yield _finding(spelled(code), columns, False, True, f"is labelled {quoted(text)} in")


def _finding(
    code: float,
    columns: list[Hashable],
    is_general: bool,
    is_certain: bool,
    how: str = "stands far apart from the rest of",
) -> Finding:
    answer = code if is_general else dict.fromkeys(columns, code)
    start = f"The value {code} {how} {listed([*map(quoted, columns)])}"
    if is_certain:
        return Finding("code", f"{start}. Does it mean missing?", answer={"na_values": [answer]})
    python, flag = (f"[{code}]", code) if is_general else (f"{{{columns[0]!r}: {code}}}", f"COLUMN={code}")
    text = f"{start}, and is analysed as it stands. If it means missing, use na_values={python} (--na-values {flag})."
    return Finding("code", text, is_certain=False)


def _apart(values: Floats, counts: Any) -> Iterator[_Apart]:
    is_usual = np.isin(values, _USUAL) & ((values < 0) == np.reshape([True, False], (2, 1, 1)))
    steps = np.abs(np.diff(values))
    gaps, outer = steps[..., :_MOST_CODES], values[..., :_MOST_CODES]
    # Few columns of a wide table pass this, and so need a closer look.
    is_wide = (gaps >= _LEAST_SHARE * np.abs(outer)) & (gaps > steps[..., 1 : _MOST_CODES + 1])
    is_wide |= is_usual[..., :_MOST_CODES] & np.isnan(values[..., 2 : _MOST_CODES + 2])
    is_striking = np.logical_and.accumulate(
        (is_usual | (counts > 1))[..., :_MOST_CODES] & (outer != 0), axis=-1
    )
    for end, field, depth in np.argwhere(is_wide & is_striking).tolist():
        cut, other = depth + 1, values[1 - end, field]
        # Codes at the other end would widen the range.
        far_end = next(
            (value for value in other[:_MOST_CODES] if abs(value) < 90 or value not in _USUAL), other[0]
        )
        usual = bool(is_usual[end, field, :cut].all())
        chance = _chance(values[end, field], counts[end, field], cut, far_end, usual)
        if chance < 1:
            yield _Apart(field, tuple(values[end, field, :cut].tolist()), chance)


def _chance(end: Floats, counts: Any, cut: int, far_end: float, is_usual: bool) -> float:
    """That the `cut` outermost values of an end are measurements. 1 where measurements often look so."""
    codes, inner, cells = end[:cut], end[cut:][~np.isnan(end[cut:])], int(counts[:cut].sum())
    if len(inner) < 2:
        return 1.0
    gap, extent, steps = abs(codes[-1] - inner[0]), abs(inner[0] - far_end), np.abs(np.diff(inner))
    is_scale = bool((steps[:3] == 1).all() and not (inner % 1).any())
    # Prices that end in 99 lie on a lattice with the code.
    if is_usual and not is_scale and (last_place(inner[:3] - codes[-1]) >= 10 * last_place(codes[-1:])).all():
        return 1.0
    is_foreign = codes[-1] < 0 <= min(inner[0], far_end)
    if not is_usual:
        needed = (
            (_FAR_IF_NEGATIVE if codes[-1] < 0 < far_end else _FAR) * extent if len(inner) >= 4 else np.inf
        )
    elif abs(codes[-1]) < 10:
        needed = (
            2
            if (is_scale and (codes[0] != -1 or len(inner) > 2)) or (is_foreign and len(inner) > 3)
            else np.inf
        )
        needed = needed if codes[0] in (9, -9, -1) else np.inf
    else:
        needed = steps[:3].sum() if codes[-1] < 0 else extent / 2
    if gap < needed:
        return 1.0
    # Each cell might have lain anywhere in the gap. The first of an unusual value had to lie somewhere.
    unit = float(last_place(np.r_[codes, inner[inner != 0] if is_usual or is_foreign else []]).min())
    places, free = (
        max(2.0, gap / max(unit, float(last_place(codes).min()) / 100)),
        cells - cut * (not is_usual),
    )
    chance = (cut / places) ** free * min(1.0, extent / gap) ** cells if places > cut else 1.0
    return float(
        chance
        * ((1 - _SPILL) ** counts[cut] if is_scale else 1)
        / (10 if is_foreign and codes[-1] < -9 else 1)
    )


def _dosages(values: Floats, counts: Any, *, is_bare: bool) -> Iterator[_Apart]:
    """Genotypes are 0, 1 or 2, and -1 if they are not known. A scale from -2 to 2 would show its other end."""
    met = (
        set(np.unique(values[~np.isnan(values)]).tolist())
        if np.nanmax(np.abs(values), initial=0) == 2
        else None
    )
    if met == {-1, 0, 1, 2} and values.shape[1] >= 8:
        fields = np.flatnonzero(values[0, :, 0] == -1)
        is_certain = is_bare or counts[0, fields, 0].sum() >= 1000
        chance = (CERTAIN / values.shape[1] if is_certain else SUSPECT / values.shape[1]) ** (1 / len(fields))
        yield from (_Apart(field, (-1.0,), chance) for field in fields.tolist())


def _ends_alone(code: float, ends: Floats) -> bool:
    for end in ends:
        (places,) = np.nonzero(end[:_MOST_CODES] == code)
        if len(places) and not abs(end[places[0] + 1] - code) <= 1:
            return abs(code) >= 10 or code < 0 or not abs(end[places[0] + 1] - end[places[0] + 2]) > 1
    return False
