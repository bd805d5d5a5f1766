"""A dense matrix that the host can slice, in memory or in a file."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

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
        names: list[Hashable] = [f"V{field + 1}" if source else field for field in range(width)]
        reading = [("format", "npy")] if source else []
        super().__init__(source or "the array", names, ["number"] * width, reading, named=False)
        self.narrow_types = narrow_types(names, repeat(array.dtype))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        fields = self.offsets_of(numbers)
        height = self._array.shape[0]
        unit = f"{self.source}, row" if self._on_disk else "row"
        for start in range(0, height, self.rows_per_block):
            stop = min(start + self.rows_per_block, height)
            part = to_numpy(self._array[start:stop, :])
            matrix = np.ma.filled(part[:, fields].astype(np.float64, copy=False), np.nan)
            labels = [np.asarray(part[:, field]) for field in self.offsets_of(texts)]
            yield TableRows(matrix, labels, np.arange(start, stop) + self._on_disk, unit)


def open_npy(path: Path, source: str) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise ValueError(
            f"{source} is not a complete npy file of numbers ({error}). Save it again."
        ) from None
    return ArrayTable(array, source)
