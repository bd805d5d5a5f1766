"""Active columns of categories: their cells as codes, and those as columns of 0 and 1."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tables.messages import listed, option, quoted, spelling
from ..tables.table import Floats
from .categories import factorized, in_order

_MOST_CATEGORIES, _FEW_CATEGORIES = 1000, 10


class Factor:
    """Codes are given as categories are met, and never change. `levels` are those that the model has a column for."""

    def __init__(self, name: Hashable, levels: Sequence[Hashable] | None = None) -> None:
        self.name, self.levels = name, None if levels is None else list(levels)
        self.rows: list[int] = []
        """How many each level has, after `settle`."""
        self._met = list(levels or ())
        self._codes = {_key(value): code for code, value in enumerate(self._met)}
        self._fields = np.arange(len(self._met))

    def coded(self, cells: NDArray[Any]) -> Floats:
        """NaN for a blank."""
        places, values = factorized(cells)
        for value in values:
            if self._codes.setdefault(_key(value), len(self._met)) == len(self._met):
                self._met.append(value)
        if self.levels is None and len(self._met) > _MOST_CATEGORIES:
            raise self._like_an_id(f"has over {_MOST_CATEGORIES:,} categories")
        return np.array([*(self._codes[_key(value)] for value in values), np.nan])[places]

    def counted(self, codes: Floats) -> NDArray[np.int64]:
        return np.bincount(codes[~np.isnan(codes)].astype(int), minlength=_MOST_CATEGORIES)

    def settle(self, counts: NDArray[np.int64], order: Sequence[Hashable] | None) -> None:
        """From the number of rows analysed that have each code."""
        self.levels = in_order(
            [value for value, count in zip(self._met, counts, strict=False) if count], order
        )
        codes = [self._codes[_key(value)] for value in self.levels]
        self.rows, self._fields = counts[codes].tolist(), np.full(len(self._met), -1)
        self._fields[codes] = np.arange(len(codes))
        alone, rows = self.rows.count(1), sum(self.rows)
        if not rows:
            raise ValueError(f"Column {quoted(self.name)} has no value. Take it out of {option('columns')}.")
        if alone == rows or (2 * alone > rows and len(codes) > _FEW_CATEGORIES):
            raise self._like_an_id(f"has {len(codes):,} categories in {rows:,} rows")

    def mark(self, zeros: Floats, codes: Floats, counts: Any, place: Callable[[int], str]) -> None:
        """Put a 1 in each row's column, or NaN throughout. In a row that `counts`, an unknown category is an error."""
        assert self.levels is not None
        blank = np.isnan(codes)
        known = np.pad(self._fields, (0, len(self._met) - len(self._fields)), constant_values=-1)
        fields = known[np.where(blank, 0, codes).astype(int)]
        if (unseen := (fields < 0) & ~blank & counts).any():
            row = int(unseen.argmax())
            raise ValueError(
                f"{place(row)}, column {quoted(self.name)}: the category {quoted(self._met[int(codes[row])])} is not "
                f"among those analysed, which are {listed([*map(quoted, self.levels)])}. Correct it; or name it in "
                f"{option('na_values')}, with {option('missing', 'mean')} or {option('missing', 'drop')}."
            )
        rows = np.flatnonzero(fields >= 0)
        zeros[rows, fields[rows]] = 1.0
        zeros[blank] = np.nan

    def _like_an_id(self, fault: str) -> ValueError:
        return ValueError(
            f"Column {quoted(self.name)} {fault}, so it names the rows and cannot group them. Take it out of "
            f"{option('columns')}, and give it as {option('label')}; or merge its rare categories."
        )


def _key(value: Hashable) -> str:
    """A category is the same whether a file holds it as text, a number or a truth value."""
    text = spelling(value)
    return text.lower() if text.lower() in ("true", "false") else text
