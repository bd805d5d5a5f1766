"""Dividing a table into windows, and choosing how many threads work on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._backends import Array, itemsize, spans
from .._config import limits
from .._kernels import Place
from .readers.base import ALL, Arithmetic, Reader, Window

# A smaller job gains less from threads than they cost to start.
_THREADED_VALUES = 2**19
_FEWEST_COLUMNS = 1024


class Division(NamedTuple):
    windows: Iterator[Window]
    #: How many there are, counting those whose rows all have weight 0, which are skipped.
    size: int
    workers: int


class Divider:
    """`result_size` is how many numbers a block's work gives in all, and `width` how many for each row.

    `shrink` divides the size of a window, after a device has run out of memory.
    """

    def __init__(self, reader: Reader, arithmetic: Arithmetic, weights: Array | None, place: Place) -> None:
        self._reader, self._arithmetic, self._weights, self._place = reader, arithmetic, weights, place
        self._block_length = limits().block_length
        self._drops_rows = weights is not None and weights.min(initial=1) == 0

    def single_window(self, result_size: int, width: int) -> Window | None:
        """One window, if the job is so small and plain that dividing it would be much of its cost."""
        n_rows, n_columns = self._reader.shape
        if self._reader.density or self._drops_rows or not 0 < n_rows * n_columns < _THREADED_VALUES:
            return None
        if n_rows > self.block_rows(result_size, width):
            return None
        return Window(slice(0, n_rows), ALL, None, self._weights, self._place)

    def by_rows(self, result_size: int, width: int, shrink: int, threaded: bool) -> Division:
        n_rows, n_columns = self._reader.shape
        small = n_rows * n_columns * (self._reader.density or 1) < _THREADED_VALUES
        workers = self.workers(result_size) if threaded and not small else 1
        step = _even_step(n_rows, self.block_rows(result_size, width) // shrink, workers)
        return self._division([(rows, ALL) for rows in spans(n_rows, step)], workers)

    def by_columns(self, result_size: int, shrink: int) -> Division:
        (n_rows, n_columns), workers = self._reader.shape, self.workers(result_size)
        fitting = self._arithmetic.backend.copied_block_bytes // (
            n_rows * itemsize(self._arithmetic.precision)
        )
        if (
            density := self._reader.density
        ):  # Their products cost little beside making each block's n × n result.
            fitting, workers = (
                max(fitting, n_rows),
                workers if n_rows * n_columns * density >= _THREADED_VALUES else 1,
            )
        step = _even_step(n_columns, (self._block_length or max(fitting, _FEWEST_COLUMNS)) // shrink, workers)
        return self._division([(slice(0, n_rows), columns) for columns in spans(n_columns, step)], workers)

    def workers(self, result_size: int) -> int:
        return self._reader.workers(self._arithmetic.backend, result_size)

    def block_rows(self, result_size: int, width: int) -> int:
        return self._block_length or self._reader.block_rows(
            self._arithmetic, result_size, width, self._drops_rows
        )

    def _division(self, parts: list[tuple[slice, slice]], workers: int) -> Division:
        windows = filter(None, (self._window(rows, columns) for rows, columns in parts))
        return Division(windows, len(parts), min(workers, len(parts)))

    def _window(self, rows: slice, columns: slice) -> Window | None:
        weights = None if self._weights is None else self._weights[rows]
        positions, kept = self._place.rows[rows], None
        if weights is not None and self._drops_rows and not weights.all():
            kept = np.flatnonzero(weights)
            if not kept.size:
                return None
            weights, positions = weights[kept], positions.start + kept
        place = self._place._replace(rows=positions, first_column=columns.start or 0)
        return Window(rows, columns, kept, weights, place)


def _even_step(length: int, longest: int, workers: int) -> int:
    """A step that gives every worker the same number of equal spans."""
    count = math.ceil(length / (max(1, longest) * workers)) * workers
    return max(1, math.ceil(length / max(1, count)))
