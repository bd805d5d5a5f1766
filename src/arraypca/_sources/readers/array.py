"""An array of any supported library; and the making of dense blocks, which other dense readers inherit."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from copy import copy
from typing import Any, cast

from ..._backends import Array, Backend, dtype_name, itemsize, may_be_wide, move, spans, split_wide_values
from ..._kernels import Block
from .base import ALL, Arithmetic, Reader, Window
from .checks import check_dtype

# Weights and the like take this much for each row of a block on a device, however narrow the rows are.
_BYTES_A_ROW = 32


class ArrayReader(Reader):
    #: Whether reading makes a copy.
    copies = False
    #: The numbers of the columns that are read, if not all are.
    _chosen: Array | None = None

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.data = data
        self.dtype = self._find_dtype()

    def _find_dtype(self) -> str:
        return check_dtype(dtype_name(self.data))

    def read(self, rows: slice, columns: slice) -> Array:
        if self._chosen is None:
            return self.data[rows, columns]
        return self.home.take(self.data[rows, :], self._chosen[columns], axis=1)

    def with_columns(self, columns: Array) -> Reader:
        narrow = copy(self)
        narrow.shape, narrow.copies = (self.shape[0], len(columns)), True
        narrow._chosen = columns  # noqa: SLF001
        return narrow

    def _numbers(self, columns: slice) -> Any:
        """Where these columns stand in the data."""
        return (range(self.shape[1]) if self._chosen is None else self._chosen)[columns]

    def dense_rows(self, rows: slice) -> Array:
        return self.read(rows, ALL)

    def block(self, window: Window, arithmetic: Arithmetic) -> Block:
        """For rows that are on the backend already."""
        return self._arrived(window, *self._values(window, arithmetic.precision), arithmetic)

    def blocks(self, windows: Iterable[Window], arithmetic: Arithmetic) -> Iterator[Block]:
        backend = arithmetic.backend
        # A device reads ahead, so that one block travels while another is multiplied.
        under_way: deque[tuple[Window, Array | None]] = deque()

        def departures() -> Iterator[Array]:
            for window in windows:
                with self.home.active():
                    values, residue = self._values(window, arithmetic.precision)
                if not backend.accepts(dtype_name(values), self.home):
                    values = self.home.cast(values, arithmetic.result_precision)
                under_way.append((window, residue))
                yield values

        with closing(cast(Any, backend.arrivals(departures(), self.home))) as arrivals:
            for values in arrivals:
                window, residue = under_way.popleft()
                yield self._arrived(window, values, residue, arithmetic)

    def block_rows(self, arithmetic: Arithmetic, result_size: int, width: int, drops_rows: bool) -> int:
        backend, value_bytes = arithmetic.backend, itemsize(arithmetic.precision)
        copies = self.copies or drops_rows or may_be_wide(self.dtype, arithmetic.precision)
        if copies or self.home is not backend or not backend.accepts(self.dtype, self.home):
            size = max(backend.copied_block_bytes, 16 * result_size)
        elif width and not backend.accelerated:
            size = backend.resident_block_bytes // 4  # Results are read once more, best from the cache.
        else:  # A view costs nothing, so it can be long enough for merging results to cost next to nothing.
            size = max(backend.resident_block_bytes, 0 if backend.accelerated else 256 * result_size)
        fitting = size // (max(self.shape[1], width) * value_bytes)
        if not backend.accelerated:
            return fitting
        return min(fitting, backend.chunk_bytes // max(_BYTES_A_ROW, width * value_bytes))

    def workers(self, backend: Backend, result_size: int) -> int:
        return backend.workers(8 * result_size)

    def kept_on(self, backend: Backend) -> Reader:
        n_rows, n_columns = self.shape
        size = n_rows * n_columns * itemsize(self.dtype)
        if not backend.accelerated or self.home.accelerated or size > backend.free_bytes() // 2:
            return self
        if not backend.accepts(self.dtype, self.home):
            return self
        step = max(1, backend.copied_block_bytes * n_rows // size)
        try:
            with backend.active():
                parts = (self.read(rows, ALL) for rows in spans(n_rows, step))
                return ArrayReader(self.home.deliver(parts, backend, n_rows))
        except backend.memory_errors:
            return self

    def _values(self, window: Window, precision: str) -> tuple[Array, Array | None]:
        """The window's values, and what floats of this precision would lack of them."""
        return split_wide_values(self._kept(self.read(window.rows, window.columns), window), precision)

    def _kept(self, values: Array, window: Window) -> Array:
        return values if window.kept is None else self.home.take(values, window.kept, axis=0)

    def _arrived(self, window: Window, values: Array, residue: Array | None, arithmetic: Arithmetic) -> Block:
        residue = None if residue is None else move(residue, arithmetic.backend, arithmetic.precision)
        return self._make(values, window, arithmetic, residue)
