"""Columns of text cells into numbers, and what had to be decided on the way."""

import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._errors import shell_word
from ..findings import Finding, UnsettledError, question
from .cells import is_number, is_placeholder, is_word, parse_number, tidied
from .messages import listed, option, printable, quoted, spelling
from .typed import ERRORS, is_currency, limit_in, take_apart

#: What each rule puts in the place of a value below a limit of detection, as a share of that limit.
BELOW_LIMIT = {"half": 0.5, "zero": 0.0, "missing": math.nan}
# So many different words among numbers make a column one of names or classes, such as ages of 20, 21 and 22-23.
_CLASSES = 3
_LETTERED = re.compile(r"[-\d.,]+ [a-z]+")


class NumberReader:
    """For one table. A column's unit must be the same throughout, and that which `units` has for it."""

    def __init__(self, *, as_is: bool, below_limit: str | None, units: Mapping[Hashable, str]) -> None:
        self._as_is, self._below_limit = as_is, below_limit
        self._expected = {spelling(name): unit for name, unit in units.items()}
        self.units: dict[Hashable, str] = {}
        self.declared: dict[Hashable, str] = {}
        """The units that a header gives, which need not stand in the cells."""
        self._forms: dict[str, dict[Hashable, None]] = {}
        self._first_limits: dict[bool, str] = {}

    @property
    def findings(self) -> list[Finding]:
        """Of the cells that were read so far."""
        named = {kind: listed([*map(self._shown, names)]) for kind, names in self._forms.items()}
        found = [Finding(kind, names) for kind, names in named.items() if kind != "limits"]
        if self._first_limits:
            is_stated = False not in self._first_limits
            choices = f"half the limit, with {option('below_limit', 'half')}; " * is_stated
            text = (
                f"Values are below a limit of detection in {named['limits']} (first at "
                f"{self._first_limits[is_stated]}). What should stand for them? It can be {choices}0, with "
                f"{option('below_limit', 'zero')}; or a blank, with {option('below_limit', 'missing')}, which "
                "loses the lowest values."
            )
            found.append(question(text, below_limit="half" if is_stated else "zero"))
        return found

    def parse(
        self,
        columns: Sequence[Sequence[str]],
        height: int,
        names: Sequence[Hashable],
        decimal: str,
        place: Callable[[int], str],
        other_mark_remedy: str | None = None,
        row_remedy: Callable[[int], str] = lambda _: "",
    ) -> NDArray[np.float64]:
        """Columns of cells as a matrix. The first cell that is no number stops the reading."""
        matrix = np.empty((height, len(columns)))
        strays = []
        for column, cells in enumerate(columns):
            values = [parse_number(cell, decimal) for cell in cells]
            if None in values and not self._mend(values, cells, names[column], decimal, place):
                strays.append((values.index(None), column))
            else:
                matrix[:, column] = values
        if not strays:
            return matrix
        row, column = min(strays)
        cell = columns[column][row]
        start = f"{place(row)}, column {quoted(names[column])}: {quoted(cell.strip())} is not a number"
        if is_number(cell) or (
            not self._as_is and (typed := take_apart(tidied(cell))) and is_number(typed.digits)
        ):
            mark, other = ("point", "comma") if decimal == "." else ("comma", "point")
            remedy = other_mark_remedy or f"Write all numbers one way, or pass {option('decimal', other)}."
            raise ValueError(f"{start} with a decimal {mark}. {remedy}")
        text = (
            f"{start}. Correct it; or if it stands for a missing value, use {_code_option(cell)}; or leave "
            f"the column out with {option('exclude')}.{row_remedy(row)}"
        )
        words = [tidied(other) for other in columns[column] if is_word(other) and not is_placeholder(other)]
        if len(set(words)) >= _CLASSES and not is_placeholder(cell):
            raise UnsettledError([question(text, exclude=[names[column]])])
        # A word that recurs was meant, as "refused" is. One that does not may be a slip, which only the user can mend.
        if is_placeholder(cell) or words.count(tidied(cell)) > 1:
            raise UnsettledError([question(text, na_values=[tidied(cell)])])
        raise ValueError(text)

    def _mend(
        self,
        values: list[float | None],
        cells: Sequence[str],
        name: Hashable,
        decimal: str,
        place: Callable[[int], str],
    ) -> bool:
        """Fill in the values that are not plain numbers, and say whether that was possible for all."""
        bare = next((row for row, value in enumerate(values) if value and value == value), None)
        bare = None if name in self.declared else bare
        for row in [row for row, value in enumerate(values) if value is None]:
            values[row] = self._value(tidied(cells[row]), name, decimal, f"{place(row)}")
            if values[row] is None:
                return False
        # A currency's sign is often left out, but 0.5 among percentages could be on either scale.
        if (unit := self.units.get(name)) and (bare is not None or is_currency(unit)):
            # Beside one, though, the p of 30 p is no flag.
            lettered = (row for row, cell in enumerate(cells) if _LETTERED.fullmatch(tidied(cell)))
            if (odd := next(lettered, None) if is_currency(unit) else bare) is not None:
                raise _mixed_units_error(place(odd), name, cells[odd], unit)
        rising = [row for row, cell in enumerate(cells) if cell.lstrip()[:1] in ("▲", "△")]
        if rising and any(
            tidied(cell)[:1] == "-" and value for cell, value in zip(cells, values, strict=True)
        ):
            raise ValueError(
                f"{place(rising[0])}, column {quoted(name)}: {quoted(cells[rising[0]].strip())} could be negative, or "
                "a rise, since other values have a minus. Write the signs in one way."
            )
        return True

    def _value(self, text: str, name: Hashable, decimal: str, place: str) -> float | None:
        limit = limit_in(text)
        if limit is not None and (self._below_limit or not self._as_is):
            return self._below(text, limit, name, decimal, place)
        if self._as_is:
            return None
        if text in ERRORS:
            self._note("errors", name)
            return math.nan
        typed = take_apart(text)
        value = typed and parse_number(typed.digits, decimal)
        if typed is None or value is None:
            return None
        if typed.unit:
            known = self.units.setdefault(name, self._expected.get(spelling(name), typed.unit))
            if known != typed.unit:
                raise _mixed_units_error(place, name, text, known)
        if typed.unit or typed.has_flag:
            self._note("typed", name)
        if typed.has_odd_sign:
            self._note("negatives", name)
        return -value if typed.is_negative else value

    def _below(self, text: str, limit: str, name: Hashable, decimal: str, place: str) -> float | None:
        value = parse_number(limit, decimal) if limit else 1.0
        if self._below_limit is None:
            self._note("limits", name)
            self._first_limits.setdefault(bool(limit), f"{place}: {quoted(text)}")
        elif self._below_limit == "half" and not limit:
            raise ValueError(
                f"{place}, column {quoted(name)}: {quoted(text)} does not state the limit, so it has no half. "
                f"Write it, as in <0.5, or use {option('below_limit', 'zero')}."
            )
        return value and value * BELOW_LIMIT[self._below_limit or "half"]

    def _note(self, kind: str, name: Hashable) -> None:
        self._forms.setdefault(kind, {})[name] = None

    def _shown(self, name: Hashable) -> str:
        return f"{quoted(name)} ({self.units[name]})" if name in self.units else quoted(name)


def _mixed_units_error(place: str, name: Hashable, cell: str, unit: str) -> ValueError:
    return ValueError(
        f"{place}, column {quoted(name)}: {quoted(cell.strip())} is not in {unit}, as other values are. "
        f"Write them all in one unit, or leave the column out with {option('exclude')}."
    )


def _code_option(cell: str) -> str:
    return f"na_values= (--na-values {shell_word(typed_code(printable(cell.strip(), 60)))})"


def typed_code(word: str) -> str:
    """For the command line. Padding is ignored, and keeps a word from being taken for a flag, a list or a column."""
    return f" {word}" if re.search("^-|[,:=]", word) and not is_number(word) else word
