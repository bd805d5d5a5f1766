"""Matrices that are read on demand: by a library that has no array for them, or in whole chunks."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..._backends import HOST, Array
from ..._config import limits

_ALL = slice(None)
# Up to this size, rows are held without asking how much memory is free.
_SMALL_BYTES = 2**26


class LazyRows(ABC):
    """A matrix that gives spans of whole rows as NumPy arrays. It is fastest when they are asked for in order."""

    ndim = 2
    in_memory = False
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    @abstractmethod
    def rows(self, start: int, stop: int) -> Array:
        """At least one."""

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Array:
        span, columns = key if isinstance(key, tuple) else (key, _ALL)
        start, stop, step = span.indices(self.shape[0])
        if columns != _ALL:
            raise TypeError("only whole rows can be read")
        if start >= stop:
            return np.empty((0, self.shape[1]), self.dtype)
        if step == 1:
            return self.rows(start, stop)
        return np.concatenate([self.rows(row, row + 1) for row in range(start, stop, step)])


def chunk_shape(data: Any) -> tuple[int, ...] | None:
    """That of an HDF5 dataset or a zarr array, which decode a whole chunk to give any part of it."""
    chunks = getattr(data, "chunks", None)
    return chunks if isinstance(chunks, tuple) and all(isinstance(size, int) for size in chunks) else None


def bytes_to_hold(wanted: int) -> int:
    """As many of them as memory allows. The last lot may still be in use while the next is made."""
    if (budget := limits().memory_budget) is None:
        return wanted if wanted <= _SMALL_BYTES else min(wanted, HOST.free_bytes() // 4)
    return int(min(wanted, budget / 4))


class WholeChunks:
    """Reads on to the end of a chunk, and keeps the surplus for the next span. So a pass decodes each chunk once."""

    def __init__(self, data: Any, chunks: tuple[int, ...]) -> None:
        self._data, self._chunks = data, chunks
        self._held: tuple[tuple[int, slice], range, Array] | None = None

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Array:
        given, shape = key if isinstance(key, tuple) else (key, _ALL), self._data.shape
        rows, columns = (slice(*span.indices(size)[:2]) for span, size in zip(given, shape, strict=True))
        axis = int(rows == slice(0, shape[0]))
        span, across = (columns, rows) if axis else (rows, columns)
        start, parts = span.start, []
        if self._held is not None and self._held[0] == (axis, across) and start in self._held[1]:
            parts.append(self._part(axis, start, span.stop))
            start += parts[0].shape[axis]
        if start < span.stop or not parts:
            line_bytes = max(1, across.stop - across.start) * self._data.dtype.itemsize
            surplus = min(-span.stop % self._chunks[axis], shape[axis] - span.stop)
            ahead = slice(start, span.stop + bytes_to_hold(surplus * line_bytes) // line_bytes)
            self._held = None
            values = np.asanyarray(self._data[(across, ahead) if axis else (ahead, across)])
            self._held = (axis, across), range(ahead.start, ahead.stop), values
            parts.append(self._part(axis, start, span.stop))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)

    def _part(self, axis: int, start: int, stop: int) -> Array:
        assert self._held is not None
        _, lines, values = self._held
        span = slice(start - lines.start, stop - lines.start)
        return values[:, span] if axis else values[span]
