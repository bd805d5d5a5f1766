"""What every pass counts: rows, blanks, and checksums to notice changes by."""

import zlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Finding, question
from ..tables.messages import listed, option, quoted
from ..tables.table import Floats, TableRows
from .roles import Recipe


class Census:
    def __init__(self, width: int) -> None:
        self.rows = self.used = self.left_out = 0
        self.incomplete_rows = 0
        self.blanks = np.zeros(width, dtype=np.int64)
        self.first_blank_place = ""
        self.checksums: dict[Hashable, int] = {}
        """They depend on the rows' order, but not on where blocks end."""
        # Odd, so that no change of a single value cancels; and unequal, so that its column matters.
        self._multipliers = np.cumprod(np.full(width, 0x9E3779B97F4A7C15, dtype=np.uint64))

    def count(self, active: Floats, rows: TableRows, names: Sequence[Hashable]) -> NDArray[np.bool_] | None:
        """Take a block's active columns into account. Gives the mask of their blanks, if they have any."""
        if names:  # One word for each row keeps this cheap.
            self.check("active", np.einsum("ij,j->i", active.view(np.uint64), self._multipliers))
        with np.errstate(all="ignore"):
            if np.isfinite(active.sum()):
                return None
        refuse_where(np.isinf(active), active, rows, names, "is not finite. Correct it, or blank it.")
        blank: NDArray[np.bool_] = np.isnan(active)
        if not blank.any():
            return None
        incomplete = blank.any(axis=1)
        self.blanks += blank.sum(axis=0)
        self.incomplete_rows += int(incomplete.sum())
        self.first_blank_place = self.first_blank_place or rows.place(int(incomplete.argmax()))
        return blank

    def check(self, key: Hashable, cells: NDArray[Any]) -> None:
        content = (
            cells.tobytes()
            if cells.dtype != object
            else "\0".join(map(str, [*cells.tolist(), ""])).encode(errors="replace")
        )
        self.checksums[key] = zlib.crc32(content, self.checksums.get(key, 0))


def blank_counts(census: Census, names: Sequence[Hashable]) -> dict[Hashable, int]:
    return {name: int(count) for name, count in zip(names, census.blanks, strict=True) if count}


def blank_questions(
    census: Census, names: Sequence[Hashable], source: str, spare: Sequence[Hashable] | None
) -> Iterator[Finding]:
    """`spare` are the columns that may be left out. It is None for new rows, which cannot lose a column."""
    blanks, rows = blank_counts(census, names), census.rows - census.left_out
    sparse = [name for name in spare or () if blanks.get(name, 0) > rows / 2]
    if 0 < len(sparse) < len(names) / 2:
        shown = listed([f"{quoted(name)} {blanks[name]:,}" for name in sparse])
        yield question(
            f"Values are missing in most of the {rows:,} rows of {source}: {shown}. Should such a column be left "
            f"out, with {option('exclude')}? If not, choose {option('missing')}.",
            exclude=sparse,
        )
        return
    total, complete = int(census.blanks.sum()), rows - census.incomplete_rows
    counts = listed([f"{quoted(name)} {count:,}" for name, count in blanks.items()], 30)
    yield question(
        f"Values are missing in {source}: {counts} (first at {census.first_blank_place}). "
        f"{option('missing', 'drop')} would keep {complete:,} of {rows:,} rows; "
        f"{option('missing', 'mean')} would keep all rows and fill {total:,} blank{'s' * (total > 1)} "
        f"with the column's mean, and {option('missing', 'iterative')} from the components; "
        f"{option('missing', 'pairwise')} would use the rows that each pair of columns has.",
        missing="drop" if complete > max(2, rows / 2) or spare is None else "mean",
    )


def too_few_rows_error(census: Census, recipe: Recipe, source: str) -> ValueError:
    message = f"An analysis needs at least two rows, and {source} has {census.rows:,}."
    if len(recipe.placed):
        message = f"An analysis needs at least two rows that are not supplementary, and has {census.used}."
    if census.incomplete_rows and recipe.missing == "drop":
        counts = [f"{quoted(name)} {count:,}" for name, count in blank_counts(census, recipe.active).items()]
        message = (
            f"An analysis needs at least two rows, and {census.used} of {census.rows:,} rows are complete. "
            f"Missing: {listed(counts, 30)}. Leave out the emptiest columns with {option('exclude')}, or use "
            f"{option('missing', 'mean')}."
        )
    return ValueError(message)


def refuse_where(
    bad: NDArray[np.bool_], values: Floats, rows: TableRows, names: Sequence[Hashable], problem: str
) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise ValueError(
            f"{rows.place(row)}, column {quoted(names[column])}: {values[row, column]:g} {problem}"
        )
