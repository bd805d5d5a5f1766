"""Rows that arrive in batches. Each batch is finished with before the next is asked for."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from .._backends import Array, Backend, move
from .._backends.resolution import coarser
from .._config import backend_name, shows_progress
from .._kernels import Block
from .containers import Columns
from .local import LocalSource, open_local
from .names import pooled_names, require_width
from .source import Merge, Source, T, fold, with_progress
from .weights import host_weights


class Batch(NamedTuple):
    rows: Any
    weights: Any = None
    columns: Columns | None = None


class BatchSource(Source):
    """`read` starts a pass; unless `rereadable`, it is called only once.

    `sample_weight` covers the rows of all batches together, for batches that carry no weights.
    """

    def __init__(
        self,
        read: Callable[[], Iterable[Batch]],
        backend: str | None = None,
        *,
        rereadable: bool = True,
        n_rows: int | None = None,
        sample_weight: Any = None,
        progress: bool | None = None,
        in_float64: bool = False,
    ) -> None:
        self._read, self.rereadable, self.n_rows = read, rereadable, n_rows
        self._weights = host_weights(sample_weight, None)
        self._progress = shows_progress() if progress is None else progress
        self._open = partial(open_local, in_float64=in_float64)
        self._started: Iterator[Batch] | None = iter(read())
        self._first = next(self._started, None)
        if self._first is None:
            raise ValueError("The iterator gave no batches. If it has been read before, make a new one.")
        first = self._open(self._first.rows, None, backend_name(backend), columns=self._first.columns)
        self.backend, self.home, self.precision = first.backend, first.home, first.precision
        self.n_columns, self.names, self.density = first.n_columns, first.names, first.density
        self.first_batch_rows = first.n_rows
        self.header = None if first.header is None else first.header[:0]
        self._runs_on: Backend | str = self.backend
        self._width, self._chosen = first.n_columns, None

    def keep_columns(self, columns: Array) -> None:
        self.n_columns, self._chosen = len(columns), columns

    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        with self.backend.active():
            return fold((batch.reduce(work, merge, result_size) for batch in self.parts()), merge)

    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        parts = [move(batch.map(work, width, checked), self.home) for batch in self.parts() if batch.n_rows]
        if not parts:
            raise ValueError("The batches hold no rows.")
        with self.home.active():
            return self.home.xp.concat(parts)

    def map_blocks(self, work: Callable[[Block], Array], width: int) -> Generator[Array, None, None]:
        for batch in self.parts():
            yield from batch.map_blocks(work, width)

    def _batches(self) -> Iterator[Batch]:
        started, self._started = self._started, None
        if started is None:
            assert self.rereadable
            yield from self._read()
            return
        first, self._first = [self._first], None
        yield first.pop()  # type: ignore[misc]  # Popped, so that no name keeps the batch alive.
        yield from started

    def parts(self) -> Iterator[LocalSource]:
        start = 0
        for number, batch in enumerate(with_progress(self._batches(), None, self._progress, "batch")):
            weights = batch.weights if self._weights is None else _WeightsFrom(self._weights, start)
            source = self._open(batch.rows, weights, self._runs_on, first_row=start, columns=batch.columns)
            subject = f"Batch {number}, counting from 0,"
            require_width(self._width, source.n_columns, subject)
            self.names = pooled_names(self.names, source.names, subject)
            start += source.n_rows
            if self._chosen is not None:
                source.keep_columns(self._chosen)
            if source.n_rows:
                self.resolution = coarser(self.resolution, source.resolution)
            yield source
        self.n_rows = start
        if self._weights is not None and self._weights.ndim and len(self._weights) != start:
            raise ValueError(
                f"sample_weight has {len(self._weights)} values, but the batches had {start} rows."
            )


class _WeightsFrom(NamedTuple):
    """The weights of a batch whose length is not yet known."""

    weights: Array
    start: int

    def __call__(self, n_rows: int) -> Array:
        if not self.weights.ndim:
            return self.weights
        if self.start + n_rows > len(self.weights):
            raise ValueError(f"sample_weight has {len(self.weights)} values, but the batches have more rows.")
        return self.weights[self.start : self.start + n_rows]
