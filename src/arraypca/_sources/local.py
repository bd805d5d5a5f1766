"""Rows that this process can slice: arrays, data frames, files on disk and sparse matrices."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from .._backends import (
    HOST,
    Array,
    Backend,
    backend_of,
    dtype_name,
    itemsize,
    may_be_wide,
    move,
    spans,
    split_wide_values,
)
from .base import Merge, Source, T, fold, with_progress
from .block import Block, Place
from .dense_block import DenseBlock
from .readers import Reader

_ALL = slice(None)
# After running out of device memory, blocks shrink by this factor, this many times.
_SHRINK, _RETRIES = 4, 4
# A smaller job gains less from threads than they cost to start.
_THREADED_VALUES = 2**19
_LARGEST_SAMPLE_BYTES = 2**27
# Weights and the like take this much for each row of a block on a device, however narrow the rows are.
_BYTES_A_ROW = 32


class LocalSource(Source):
    #: Whether blocks may be shared among threads.
    threaded = True

    def __init__(
        self, reader: Reader, weights: Array | None, backend: Backend, progress: bool, place: Place
    ) -> None:
        self.backend, self.home = backend, reader.home
        self.n_rows: int = reader.shape[0]
        self.n_columns = reader.shape[1]
        self.names, self.header = reader.names, reader.header
        self.has_column_blocks, self.in_memory = reader.slices_columns, reader.in_memory
        self.precision = _result_precision(reader.dtype, backend, reader.home)
        self._reader, self._weights, self._progress, self._place = reader, weights, progress, place
        self._exact = "float" not in reader.dtype
        self._drops_rows = weights is not None and weights.min(initial=1) == 0
        exact_products = self.precision == "float64" or backend.has_exact_float32
        self._computed_in = self.precision if exact_products else "float64"

    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        if self._is_one_block(result_size, 0):
            return self._on_whole(work)

        def attempt(shrink: int) -> T | None:
            with closing(self._over_rows(work, result_size, 0, shrink)) as results:
                return fold(results, merge)

        return self._retrying(attempt, result_size)

    def map(self, work: Callable[[Block], Array], width: int | None) -> Array:
        if self._is_one_block(0, width or 1):
            result = self._on_whole(lambda block: HOST.cast(work(block), self.precision))
            finite = np.isfinite(result).all()
        elif self.backend is self.home is HOST:
            result = np.empty(self.n_rows if width is None else (self.n_rows, width), self.precision)
            with (
                HOST.active(),
                closing(self._over_rows(partial(self._fill, result, work), 0, width or 1, 1)) as parts,
            ):
                finite = all(parts)
        else:
            result = self._delivered(work, width or 1)
            finite = _all_finite(result)
        if not finite:
            self.reduce(lambda block: block.refuse_nonfinite(), lambda *_: None)
            raise ValueError(
                f"The results are too large for {self.precision}. Check that the data is in the units that "
                "were fitted, or pass float64."
            )
        return result

    def _fill(self, result: Array, work: Callable[[Block], Array], block: Block) -> bool:
        """Each thread places and checks its own results, while they are in its cache."""
        start = block.place.rows[0] - self._place.rows[0]
        part = result[start : start + block.n_rows]
        part[...] = work(replace(block, room=part) if block.precision == self.precision else block)
        return bool(np.isfinite(part).all())

    def _delivered(self, work: Callable[[Block], Array], width: int) -> Array:
        def rows_of(block: Block) -> Array:
            return self.backend.cast(work(block), self.precision)

        def attempt(shrink: int) -> Array:
            with closing(self._over_rows(rows_of, 0, width, shrink)) as results:
                return self.backend.deliver(results, self.home, self.n_rows)

        return self._retrying(attempt, self.n_rows * width if self.home.accelerated else 0)

    def reduce_columns(self, work: Callable[[Block, slice], T], merge: Merge[T], result_size: int = 0) -> T:
        def on_span(block: Block) -> T:
            first = block.place.first_column - self._place.first_column
            return work(block, slice(first, first + block.n_columns))

        def attempt(shrink: int) -> T | None:
            workers = self._workers(result_size)
            fitting = self.backend.copied_block_bytes // (self.n_rows * itemsize(self._computed_in))
            step = _even_step(self.n_columns, max(fitting, 1024) // shrink, workers)
            windows = [(slice(0, self.n_rows), columns) for columns in spans(self.n_columns, step)]
            with closing(self._run(on_span, windows, workers)) as results:
                return fold(results, merge)

        return cast(T, self._retrying(attempt, result_size))

    def sample(self, count: int) -> Array | None:
        size = count * self.n_columns * itemsize(self.precision)
        if not self.in_memory or count > self.n_rows or size > _LARGEST_SAMPLE_BYTES:
            return None
        step = self.n_rows // count
        try:
            with self._reader.origin.active():
                rows = self._spaced_rows(slice(0, step * count, step))
        except (TypeError, ValueError):
            return None  # The first pass names the value, and its row.
        return move(rows, self.backend.precise)

    def _spaced_rows(self, rows: slice) -> Array:
        return self._reader.origin.cast(self._reader.read(rows, _ALL), self.precision)

    def shares_passes(self, result_size: int) -> bool:
        return self._workers(result_size) > 1

    def for_many_passes(self) -> Source:
        backend, reader = self.backend, self._reader
        size = self.n_rows * self.n_columns * itemsize(reader.dtype)
        if not backend.accelerated or reader.origin.accelerated or size > backend.free_bytes() // 2:
            return self
        if reader.mixes_wide_values or not backend.accepts(reader.dtype):
            return self
        step = max(1, backend.copied_block_bytes * self.n_rows // size)
        try:
            with backend.active():
                blocks = (reader.read(rows, _ALL) for rows in spans(self.n_rows, step))
                resident = reader.origin.deliver(blocks, backend, self.n_rows)
        except backend.memory_errors:
            return self
        kept = copy(self)
        kept._reader = Reader(resident)
        return kept

    def _is_one_block(self, result_size: int, width: int) -> bool:
        """Whether the job is so small and plain that dividing it into blocks would be much of its cost."""
        plain = self.backend is self.home is HOST and not (self.density or self._drops_rows or self._progress)
        small = 0 < self.n_rows * self.n_columns < _THREADED_VALUES
        return plain and small and self.n_rows <= self._block_rows(result_size, width)

    def _on_whole(self, work: Callable[[Block], T]) -> T:
        with HOST.active():
            values, residue = self._read(slice(0, self.n_rows), _ALL, None)
            return work(self._dense_block(residue, self._weights, self._place, values))

    def _over_rows(self, work: Callable[[Block], T], result_size: int, width: int, shrink: int) -> Any:
        small = self.n_rows * self.n_columns * (self.density or 1) < _THREADED_VALUES
        workers = 1 if small or not self.threaded else self._workers(result_size)
        step = max(1, self._block_rows(result_size, width) // shrink)
        windows = [(rows, _ALL) for rows in spans(self.n_rows, _even_step(self.n_rows, step, workers))]
        return self._run(work, windows, workers)

    def _workers(self, result_size: int) -> int:
        return self.backend.workers(8 * result_size)

    def _block_rows(self, result_size: int, width: int) -> int:
        backend, reader = self.backend, self._reader
        copies = reader.copies or self._drops_rows or may_be_wide(reader.dtype, self._computed_in)
        if copies or reader.origin is not backend or not backend.accepts(reader.dtype):
            size = max(backend.copied_block_bytes, 16 * result_size)
        elif width and not backend.accelerated:
            size = backend.resident_block_bytes // 4  # Results are read once more, best from the cache.
        else:  # A view costs nothing, so it can be long enough for merging results to cost next to nothing.
            size = max(backend.resident_block_bytes, 0 if backend.accelerated else 256 * result_size)
        fitting = size // (max(self.n_columns, width) * itemsize(self._computed_in))
        if not backend.accelerated:
            return fitting
        return min(fitting, backend.chunk_bytes // max(_BYTES_A_ROW, width * itemsize(self._computed_in)))

    def _run(self, work: Callable[[Block], T], windows: list[tuple[slice, slice]], workers: int) -> Any:
        blocks = self._blocks(windows)
        results = self.backend.run(work, blocks, min(workers, len(windows)))
        try:
            yield from with_progress(results, len(windows), self._progress, "block")
        finally:  # Closed here, so that threads, limits and buffers are released while an error is in flight.
            for generator in (results, blocks):
                getattr(generator, "close", lambda: None)()

    def _blocks(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[Block]:
        waiting: deque[Callable[..., Block]] = deque()

        def departures() -> Iterator[Array]:
            for values, residue, weights, place in self._windows(windows):
                if not self.backend.accepts(dtype_name(values)):
                    values = self._reader.origin.cast(values, self.precision)
                waiting.append(partial(self._dense_block, residue, weights, place))
                yield values

        arrivals = self.backend.arrivals(departures(), self._reader.origin)
        with closing(cast(Any, arrivals)):
            for values in arrivals:
                yield waiting.popleft()(values)

    def _dense_block(
        self, residue: Array | None, weights: Array | None, place: Place, values: Array
    ) -> Block:
        residue = None if residue is None else move(residue, self.backend, self._computed_in)
        return DenseBlock(
            self.backend, values, weights, self._computed_in, self.precision, self._exact, place, residue
        )

    def _windows(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[tuple[Any, Any, Any, Place]]:
        """The values, remainders, weights and place of each window, without its rows of weight 0."""
        for rows, columns in windows:
            weights = None if self._weights is None else self._weights[rows]
            positions = self._place.rows[rows]
            kept = None
            if weights is not None and self._drops_rows and not weights.all():
                kept = np.flatnonzero(weights)
                weights, positions = weights[kept], positions.start + kept
                if not kept.size:
                    continue
            place = self._place._replace(rows=positions, first_column=columns.start or 0)
            with self._reader.origin.active():
                values, residue = self._read(rows, columns, kept)
            yield values, residue, weights, place

    def _read(self, rows: slice, columns: slice, kept: Array | None) -> tuple[Any, Array | None]:
        origin = self._reader.origin

        def keep(values: Array) -> Array:
            return values if kept is None or values is None else origin.take_rows(values, kept)

        values = self._reader.read(rows, columns)
        if self._reader.mixes_wide_values:
            return keep(values), keep(self._reader.residue(rows, columns))
        return split_wide_values(keep(values), self._computed_in)

    def _retrying(self, attempt: Callable[[int], T], result_size: int) -> T:
        backend = self.backend
        for retry in range(_RETRIES + 1):
            try:
                with backend.active():
                    return attempt(_SHRINK**retry)
            except backend.memory_errors as error:
                cause = str(error).partition("\n")[0]
            backend.release_memory()  # Outside the handler, whose traceback holds on to the buffers.
        needed = 3 * 8 * result_size + 5 * backend.copied_block_bytes // _SHRINK**_RETRIES
        raise MemoryError(
            f"{backend.name} ran out of device memory even with the smallest blocks ({cause}). This step needs "
            f"about {needed / 1e6:,.0f} MB, and {backend.free_bytes() / 1e6:,.0f} MB is free. Free some "
            'memory, keep fewer components or columns, or use backend="numpy".'
        )


def _result_precision(dtype: str, backend: Backend, home: Backend) -> str:
    if "float" not in dtype:
        return "float64" if backend.has_float64 and home.has_float64 else "float32"
    if itemsize(dtype) <= 4:
        return "float32"
    if not backend.has_float64:
        enable = ", set JAX_ENABLE_X64=1," if backend.name == "jax" else ""
        raise TypeError(
            f"The data is float64, which backend {backend.name!r} does not have on this device. Convert the "
            f'data to float32{enable} or use backend="numpy".'
        )
    return "float64"


def _even_step(length: int, longest: int, workers: int) -> int:
    """A step that gives every worker the same number of equal spans."""
    count = math.ceil(length / (max(1, longest) * workers)) * workers
    return max(1, math.ceil(length / max(1, count)))


def _all_finite(array: Array) -> bool:
    backend = backend_of(array)
    with backend.active():
        # The sum needs no memory, but can overflow.
        return math.isfinite(float(backend.xp.sum(array))) or bool(backend.xp.all(backend.xp.isfinite(array)))
