"""The words and numbers that the user says stand for a missing value."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import is_number, parse_number, tidied
from .messages import option, quoted, require_column, spelling
from .ranges import TypedColumns

_INFINITIES = {"inf": np.inf, "-inf": -np.inf}
_PURPOSE = "to give missing values for"


class TypedKey(str):
    """The columns that a code is for, as the command line takes them: one, a list or a range."""


class MissingCodes:
    """Words are blanked as a table is read, since they decide what kind a column is. Numbers are blanked after.

    `texts`, `words` and `numbers` hold for every column, and `by_column` has the further ones of single columns.
    """

    def __init__(self, given: Any = ()) -> None:
        items = _listed(given)
        self.texts = list(dict.fromkeys(_as_text(item) for item in items if not isinstance(item, Mapping)))
        self.by_column: dict[Hashable, list[str]] = {}
        for name, codes in (pair for item in items if isinstance(item, Mapping) for pair in item.items()):
            self.by_column[name] = [*self.by_column.get(name, ()), *map(_as_text, _listed(codes))]
        self.words = frozenset(text for text in self.texts if not is_number(text))
        values = [_INFINITIES.get(text.lower()) or parse_number(text, ".") for text in self.texts]
        exact = [value for value in values if value is not None and value == value]
        with np.errstate(over="ignore"):
            rounded = np.array(exact, np.float32).tolist()
        # As float32 holds -99.99; but 99,999,999 becomes a round number, which may be a real value.
        self.numbers = [*exact, *(value for value in rounded if float(f"{value:.7g}") != value)]
        self._own = {
            spelling(name): MissingCodes([*self.texts, *texts]) for name, texts in self.by_column.items()
        }

    def __bool__(self) -> bool:
        return bool(self.texts or self.by_column)

    def of(self, name: Hashable) -> "MissingCodes":
        """Those that hold for this column."""
        return self._own.get(spelling(name), self) if self._own else self

    def among(self, names: Sequence[Hashable], *, strict: bool = False) -> "MissingCodes":
        """With the lists and ranges of the command line spelled out. `strict` refuses a column that is not there."""
        mappings = []
        for key, texts in self.by_column.items():
            try:
                typed = TypedColumns([key]).among(names, _PURPOSE) if isinstance(key, TypedKey) else [key]
                mappings += [{require_column(name, names, _PURPOSE): texts} for name in typed]
            except ValueError:
                if strict:
                    raise
        return MissingCodes([*self.texts, *mappings]) if self.by_column else self

    def without_words(self, cells: Sequence[str]) -> Sequence[str]:
        return ["NA" if tidied(cell) in self.words else cell for cell in cells] if self.words else cells

    def without_numbers(self, values: NDArray[np.float64], names: Sequence[Hashable]) -> NDArray[np.float64]:
        if not (self.numbers or self._own):
            return values
        is_code = np.isin(values, self.numbers)
        for field, name in enumerate(names if self._own else ()):
            if (own := self.of(name)) is not self:
                is_code[:, field] = np.isin(values[:, field], own.numbers)
        return np.where(is_code, np.nan, values)

    def matches(self, cell: object) -> bool:
        text = tidied(str(cell))
        return text in self.words or any(parse_number(text, mark) in self.numbers for mark in ".,")


def _listed(given: Any) -> list[Any]:
    values = [given] if isinstance(given, str | Mapping) or not isinstance(given, Iterable) else given
    return [value for value in values if value is not None]


def _as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise ValueError(f"{option('na_values')} takes words and numbers, not {value!r}.")
    text = tidied(str(value))
    if "," in text and is_number(text):
        raise ValueError(
            f"The comma in the missing value {quoted(text)} could mean several things. Give each code by itself, "
            "with a decimal point and no thousands separator."
        )
    return text


NO_CODES = MissingCodes()
