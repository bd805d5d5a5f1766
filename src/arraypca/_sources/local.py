"""Rows that this process can slice: running work on their blocks, and again on smaller ones if memory runs out."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np

from .. import _kernels as kernels
from .._backends import HOST, Array, Backend, backend_of, gpu_is_started, itemsize, move, resolve
from .._backends.resolution import resolution_of_columns
from .._costs import Job, gpu_gains
from .._kernels import Block, Place
from .containers import Columns
from .nonfinite import refuse_nonfinite
from .readers import reader_for
from .readers.base import Arithmetic, Reader
from .source import Merge, Source, T, fold, with_progress
from .weights import host_weights
from .windows import Divider, Division

# After running out of device memory, blocks shrink by this factor, this many times.
_SHRINK, _RETRIES = 4, 4
_LARGEST_SAMPLE_BYTES = 2**27


class LocalSource(Source):
    #: Whether blocks may be shared among threads.
    threaded = True

    def __init__(
        self,
        reader: Reader,
        weights: Array | None,
        backend: Backend,
        progress: bool,
        place: Place,
        in_float64: bool = False,
    ) -> None:
        self.backend, self.home = backend, reader.home
        self.n_rows: int = reader.shape[0]
        self.names, self.header, self.resolution = reader.names, reader.header, reader.resolution
        self.has_column_blocks, self.in_memory = reader.slices_columns, reader.in_memory
        self.precision = "float64" if in_float64 else _result_precision(reader.dtype, backend, reader.home)
        widened = self.precision == "float32" and reader.needs_float64(backend)
        self._arithmetic = Arithmetic(backend, "float64" if widened else self.precision, self.precision)
        self._weights, self._progress, self._place = weights, progress, place
        self._use(reader)

    def _use(self, reader: Reader) -> None:
        self._reader, self._divider = reader, Divider(reader, self._arithmetic, self._weights, self._place)
        self.n_columns, self.density = reader.shape[1], reader.density

    def keep_columns(self, columns: Array) -> None:
        self._place = self._place._replace(chosen=columns)
        self.resolution = resolution_of_columns(self.resolution, columns)
        self._use(self._reader.with_columns(columns))

    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        if whole := self._single_block(result_size, 0):
            with HOST.active():
                return work(whole)

        def attempt(shrink: int) -> T | None:
            with closing(self._over_rows(work, result_size, 0, shrink)) as results:
                return fold(results, merge)

        return self._retrying(attempt, result_size)

    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        if whole := self._single_block(0, width or 1):
            with HOST.active():
                result = HOST.cast(work(whole), self.precision)
            finite = np.isfinite(result).all()
        elif self.backend is self.home is HOST:
            result = np.empty(self.n_rows if width is None else (self.n_rows, width), self.precision)
            with (
                HOST.active(),
                closing(self._over_rows(partial(self._fill, result, work), 0, width or 1, 1)) as parts,
            ):
                finite = all(parts) if checked else all([*parts])
        else:
            result = self._delivered(work, width or 1)
            finite = _all_finite(result)
        if checked and not finite:
            self.reduce(refuse_nonfinite, lambda *_: None)
            raise self._too_large()
        return result

    def map_blocks(self, work: Callable[[Block], Array], width: int) -> Generator[Array, None, None]:
        def rows_of(block: Block) -> Array:
            if not _all_finite(rows := self.backend.cast(work(block), self.precision)):
                refuse_nonfinite(block)
                raise self._too_large()
            return rows

        # The backend is left between blocks, so that its settings do not reach the caller.
        with closing(self._over_rows(rows_of, 0, width, 1)) as results:
            while True:
                with self.backend.active():
                    rows = next(results, None)
                if rows is None:
                    return
                yield rows

    def _too_large(self) -> ValueError:
        return ValueError(
            f"The results are too large for {self.precision}. Check that the data is in the units that were "
            "fitted, or pass float64."
        )

    def _fill(self, result: Array, work: Callable[[Block], Array], block: Block) -> bool:
        """Each thread places and checks its own results, while they are in its cache."""
        start = block.place.rows[0] - self._place.rows[0]
        part = result[start : start + block.n_rows]
        part[...] = work(block._replace(out=part) if block.precision == self.precision else block)
        return bool(np.isfinite(part).all())

    def _delivered(self, work: Callable[[Block], Array], width: int) -> Array:
        def rows_of(block: Block) -> Array:
            return self.backend.cast(work(block), self.precision)

        def attempt(shrink: int) -> Array:
            with closing(self._over_rows(rows_of, 0, width, shrink)) as results:
                return self.backend.deliver(results, self.home, self.n_rows)

        return self._retrying(attempt, self.n_rows * width if self.home.accelerated else 0)

    def reduce_columns(
        self, work: Callable[[Block, slice], T], merge: Merge[T], result_size: int = 0
    ) -> T | None:
        def on_span(block: Block) -> T:
            first = block.place.first_column - self._place.first_column
            return work(block, slice(first, first + block.n_columns))

        def attempt(shrink: int) -> T | None:
            with closing(self._run(on_span, self._divider.by_columns(result_size, shrink))) as results:
                return fold(results, merge)

        return self._retrying(attempt, result_size)

    def sample(self, count: int) -> Array | None:
        size = count * self.n_columns * itemsize(self.precision)
        if not self.in_memory or count > self.n_rows or size > _LARGEST_SAMPLE_BYTES:
            return None
        step = self.n_rows // count
        try:
            with self._reader.home.active():
                rows = self._reader.dense_rows(slice(0, step * count, step))
                rows = backend_of(rows).cast(rows, self.precision)
        except (TypeError, ValueError):
            return None  # The first pass names the value, and its row.
        return move(rows, self.backend.precise)

    def sparse_copy(self) -> Source | None:
        if not (self.density and self.in_memory and self.backend is self.home is HOST):
            return None
        twin: Source = deepcopy(self, {id(shared): shared for shared in (HOST, self.header)})
        return twin

    def shares_passes(self, result_size: int) -> bool:
        return self._divider.workers(result_size) > 1

    def for_many_passes(self) -> Source:
        reader = self._reader.kept_on(self.backend)
        if reader is self._reader:
            return self
        kept = copy(self)
        kept._use(reader)  # noqa: SLF001
        return kept

    def _single_block(self, result_size: int, width: int) -> Block | None:
        plain = self.backend is self.home is HOST and not self._progress
        window = self._divider.single_window(result_size, width) if plain else None
        return None if window is None else self._reader.block(window, self._arithmetic)

    def _over_rows(
        self, work: Callable[[Block], T], result_size: int, width: int, shrink: int
    ) -> Generator[T, None, None]:
        return self._run(work, self._divider.by_rows(result_size, width, shrink, self.threaded))

    def _run(self, work: Callable[[Block], T], division: Division) -> Generator[T, None, None]:
        blocks = self._reader.blocks(division.windows, self._arithmetic)
        results = self.backend.run(work, blocks, division.workers)
        try:
            yield from with_progress(results, division.size, self._progress, "block")
        finally:  # Closed here, so that threads, limits and buffers are released while an error is in flight.
            for generator in (results, blocks):
                getattr(generator, "close", lambda: None)()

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
            f'about {needed / 1e6:,.0f} MB. Free some, keep fewer components or columns, or use backend="numpy".'
        )


def open_local(
    data: Any,
    sample_weight: Any,
    backend: str | Backend,
    *,
    width: int | None = None,
    progress: bool = False,
    first_row: int = 0,
    part: str = "",
    in_float64: bool = False,
    columns: Columns | None = None,
) -> LocalSource:
    """`sample_weight` may be a function of the number of rows."""
    reader = reader_for(data, backend, first_row, part)
    if columns is not None:
        reader.names, reader.header = columns
    n_rows = reader.shape[0]
    if isinstance(backend, str):
        backend = resolve(backend, reader.home, backend == "auto" and gains_from_gpu(reader, width))
    weights = host_weights(sample_weight(n_rows) if callable(sample_weight) else sample_weight, n_rows)
    place = Place(range(first_row, first_row + n_rows), 0, reader.names, part)
    return LocalSource(reader, weights, backend, progress, place, in_float64)


def gains_from_gpu(reader: Reader, width: int | None) -> bool:
    """For a fit, or for a product with `width` columns. Sparse data is not worth its upload."""
    if reader.density or 0 in reader.shape:
        return False
    precision = "float32" if "float" in reader.dtype and itemsize(reader.dtype) <= 4 else "float64"
    job = Job(*reader.shape, None, precision, compiled=kernels.are_compiled(HOST))
    return gpu_gains(job, width, HOST.workers(0), gpu_is_started())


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


def _all_finite(array: Array) -> bool:
    backend = backend_of(array)
    with backend.active():
        # The sum needs no memory, but can overflow.
        return math.isfinite(move(backend.xp.sum(array), HOST)) or bool(
            backend.xp.all(backend.xp.isfinite(array))
        )
