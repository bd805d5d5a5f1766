"""A matrix that is sparse, in another library or on a cluster. Only the columns that are asked for are made dense."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import spans
from ..._sources.containers import index_of, is_dask, is_instance, matrix_of
from ..._sources.readers import reader_for
from ..._sources.readers.checks import check_dtype, check_shape
from .arrays import numbered_columns
from .table import CELLS_PER_BLOCK, Table, TableRows, check_width, narrow_types, to_numpy


class MatrixTable(Table):
    """An `AnnData` or an xarray array also names the rows and the columns."""

    def __init__(self, data: Any, source: str | None = None, names: Sequence[Hashable] | None = None) -> None:
        """`source` and `names` are those of a file."""
        matrix = data.data if is_instance(data, "xarray", "DataArray") else matrix_of(data)
        if is_dask(matrix):
            matrix = matrix.copy().compute_chunk_sizes() if np.isnan(matrix.shape).any() else matrix
            self.height, width = check_shape(matrix.shape)
            dtype = check_dtype(matrix.dtype.name)
        else:
            reader = reader_for(matrix, "input")
            (self.height, width), dtype = reader.shape, reader.dtype
        check_width(source or "The array", width)
        self.matrix, self._index, columns = matrix, index_of(data), index_of(data, 1)
        names = names if columns is None else columns.tolist()
        named, names = names is not None, numbered_columns(width, source) if names is None else names
        super().__init__(source or "the array", names, ["number"] * width, named=named)
        self.is_indexed = self._index is not None
        self.narrow_types = narrow_types(names, repeat(dtype))

    @property
    def has_index(self) -> bool:
        return self._index is not None

    def row_labels(self, offsets: NDArray[np.int64]) -> Any:
        return super().row_labels(offsets) if self._index is None else self._index[offsets]

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        fields = np.array(self.offsets_of([*numbers, *texts]), dtype=np.int64)
        for span, part in self.parts(fields, slice(0, self.height)):
            values = np.ma.filled(part[:, : len(numbers)].astype(np.float64, copy=False), np.nan)
            labels = list(np.asarray(part[:, len(numbers) :]).T)
            yield TableRows(values, labels, np.arange(span.start, span.stop), "row")

    def parts(self, fields: NDArray[np.int64], rows: slice) -> Iterator[tuple[slice, NDArray[Any]]]:
        """These columns of some rows, dense, a block at a time."""
        step = max(16, CELLS_PER_BLOCK // max(1, len(fields)))
        for first, stop, dense in self._stretches(fields, rows):
            start = max(first, rows.start)
            for span in spans(min(stop, rows.stop) - start, step):
                inside = slice(start - first + span.start, start - first + span.stop)
                yield slice(start + span.start, start + span.stop), to_numpy(dense(inside))

    def _stretches(
        self, fields: NDArray[np.int64], rows: slice
    ) -> Iterator[tuple[int, int, Callable[[slice], Any]]]:
        """The ends of each run of rows that is fetched as one, and a function that reads within it."""
        if not len(fields):
            yield 0, self.height, lambda span: np.empty((span.stop - span.start, 0))
        elif not is_dask(self.matrix):
            yield 0, self.height, _dense_columns(reader_for(self.matrix, "input"), fields)
        else:
            for first, stop in pairwise([0, *accumulate(self.matrix.chunks[0])]):
                if first < rows.stop and stop > max(first, rows.start):
                    chunk = self.matrix[first:stop].compute()
                    if isinstance(chunk, np.ndarray):  # A reader would refuse a masked value.
                        yield first, stop, chunk[:, fields].__getitem__
                    else:
                        yield first, stop, _dense_columns(reader_for(chunk, "input"), fields)


def _dense_columns(reader: Any, fields: NDArray[np.int64]) -> Callable[[slice], Any]:
    distinct, places = np.unique(fields, return_inverse=True)
    narrow = reader if len(distinct) == reader.shape[1] else reader.with_columns(distinct)

    def dense(rows: slice) -> Any:
        with narrow.home.active():
            return to_numpy(narrow.dense_rows(rows))[:, places]

    return dense
