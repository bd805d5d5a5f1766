"""A dense matrix that the host can slice, in memory or in a file."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ..._sources.readers.lazy import WholeChunks, chunk_shape
from .table import Table, TableRows, check_width, narrow_types, to_numpy


class ArrayTable(Table):
    def __init__(self, array: Any, source: str | None = None) -> None:
        if array.ndim != 2:
            raise ValueError(
                f"{source or 'The array'} has shape {tuple(array.shape)}, but a table has rows and columns. "
                "Reshape it to two dimensions."
            )
        dtype = to_numpy(array[: min(1, array.shape[0]), :]).dtype
        if dtype.kind not in "biuf":
            raise ValueError(
                f"{source or 'The array'} holds {dtype}, not real numbers. Put text in a data frame."
            )
        width = array.shape[1]
        check_width(source or "The array", width)
        self._array, self._on_disk = array, source is not None
        names = numbered_columns(width, source)
        super().__init__(source or "the array", names, ["number"] * width, named=False)
        self.narrow_types = narrow_types(names, repeat(array.dtype))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        fields = self.offsets_of(numbers)
        height, chunks = self._array.shape[0], chunk_shape(self._array)
        array = WholeChunks(self._array, chunks) if chunks else self._array
        unit = f"{self.source}, row" if self._on_disk else "row"
        for start in range(0, height, self.rows_per_block):
            stop = min(start + self.rows_per_block, height)
            part = to_numpy(array[start:stop, :])
            matrix = np.ma.filled(part[:, fields].astype(np.float64, copy=False), np.nan)
            labels = [np.asarray(part[:, field]) for field in self.offsets_of(texts)]
            yield TableRows(matrix, labels, np.arange(start, stop) + self._on_disk, unit)


def numbered_columns(width: int, source: str | None) -> list[Hashable]:
    """A file's are V1, V2 and so on. Those in memory count from 0."""
    return [f"V{field + 1}" if source else field for field in range(width)]
