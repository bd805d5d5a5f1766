"""What a pass finds in the active columns: blanks, sums, a sample, and a checksum to notice changes by."""

import zlib
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._tables.messages import listed, option, quoted
from ..._tables.table import Floats, TableRows

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 1 << 21


class Census:
    """What one pass over the table finds in its active columns, as they are written."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self.incomplete_rows = 0
        self.blanks = np.zeros(width, dtype=np.int64)
        self.sums = np.zeros(width)
        self.first_rows: Floats = np.empty((0, width))
        self.last_row: Floats = np.zeros(width)
        self.last_place = ""
        self.first_blank_place = ""
        self.checksum: int | None = 0
        self.sample_size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, width))
        # Odd, so that no change of a single value cancels; and unequal, so that its column matters.
        self._multipliers = np.cumprod(np.full(width, 0x9E3779B97F4A7C15, dtype=np.uint64))

    def count(self, active: Floats, rows: TableRows, names: Sequence[Hashable]) -> NDArray[np.bool_] | None:
        """Take a block into account. Gives the mask of its blanks, if it has any."""
        room = self.sample_size - self.rows
        if room > 0:
            self.first_rows = np.concatenate([self.first_rows, active[:room]])
        self.rows += len(active)
        self.last_row, self.last_place = active[-1].copy(), rows.place(len(active) - 1)
        # One word for each row keeps this cheap. It depends on the rows' order, but not on where blocks end.
        words = np.einsum("ij,j->i", active.view(np.uint64), self._multipliers)
        self.checksum = zlib.crc32(words.tobytes(), self.checksum or 0)
        with np.errstate(all="ignore"):
            sums = active.sum(axis=0)
            blank = None
            if not np.isfinite(sums).all():
                refuse_where(np.isinf(active), active, rows, names, "is not finite. Correct it, or blank it.")
                sums, blank = np.nansum(active, axis=0), np.isnan(active)
            self.sums += sums
        if blank is None or not blank.any():
            return None
        incomplete = blank.any(axis=1)
        self.blanks += blank.sum(axis=0)
        self.incomplete_rows += int(incomplete.sum())
        self.first_blank_place = self.first_blank_place or rows.place(int(incomplete.argmax()))
        return blank


def blank_counts(census: Census, names: Sequence[Hashable]) -> dict[Hashable, int]:
    return {name: int(count) for name, count in zip(names, census.blanks, strict=True) if count}


def missing_message(census: Census, names: Sequence[Hashable], source: str) -> str:
    counts = [f"{quoted(name)} {count:,}" for name, count in blank_counts(census, names).items()]
    total = int(census.blanks.sum())
    return (
        f"Values are missing in {source}: {listed(counts, 30)} (first at {census.first_blank_place}). "
        f"{option('missing', 'drop')} would keep {census.rows - census.incomplete_rows:,} of {census.rows:,} rows; "
        f"{option('missing', 'mean')} would keep all rows and fill {total:,} blank{'s' * (total > 1)} "
        f"with the column's mean, and {option('missing', 'iterative')} from the components."
    )


def refuse_where(
    bad: NDArray[np.bool_], values: Floats, rows: TableRows, names: Sequence[Hashable], problem: str
) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise ValueError(
            f"{rows.place(row)}, column {quoted(names[column])}: {values[row, column]:g} {problem}"
        )
