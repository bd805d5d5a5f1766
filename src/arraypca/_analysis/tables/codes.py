"""The words and numbers that the user says stand for a missing value."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import is_number, parse_number, tidied
from .messages import option, quoted

_INFINITIES = {"inf": np.inf, "-inf": -np.inf}


class MissingCodes:
    """Words are blanked as a table is read, since they decide what kind a column is. Numbers are blanked after."""

    def __init__(self, given: Any = ()) -> None:
        self.texts = list(dict.fromkeys(map(_as_text, _listed(given))))
        self.words = frozenset(text for text in self.texts if not is_number(text))
        values = [_INFINITIES.get(text.lower()) or parse_number(text, ".") for text in self.texts]
        exact = [value for value in values if value is not None and value == value]
        with np.errstate(over="ignore"):
            rounded = np.array(exact, np.float32).tolist()
        # As float32 holds -99.99; but 99,999,999 becomes a round number, which may be a real value.
        self.numbers = [*exact, *(value for value in rounded if float(f"{value:.7g}") != value)]

    def without_words(self, cells: Sequence[str]) -> Sequence[str]:
        return ["NA" if tidied(cell) in self.words else cell for cell in cells] if self.words else cells

    def without_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values

    def matches(self, cell: object) -> bool:
        text = tidied(str(cell))
        return text in self.words or any(parse_number(text, mark) in self.numbers for mark in ".,")


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        raise ValueError(
            "na_values takes a list, which holds for every column. For codes that differ by column, pass "
            "frame.replace(codes, np.nan)."
        )
    values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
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
