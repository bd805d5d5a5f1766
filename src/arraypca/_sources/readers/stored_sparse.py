"""A sparse matrix in an HDF5 or zarr group, laid out as anndata does it, and read a block at a time."""

import tempfile
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ... import _kernels as kernels
from ..._backends import HOST, Array, Backend, itemsize
from ..._kernels.block import sharing
from ..containers import stored_sparse_layout
from .base import Arithmetic, Reader
from .checks import check_dtype, check_shape
from .sparse import SparseReader
from .sparse_check import check_starts, checked

# Each block has a d × d result to merge, so much smaller ones are slow.
_BLOCK_BYTES = 40 * 2**20
_ARRAYS = ("data", "indices", "indptr")


class _Compressed(NamedTuple):
    """Lines of a matrix, its rows or its columns, in arrays that are on disk."""

    data: Any
    indices: Any
    starts: Array
    length: int

    def lines(self, span: slice) -> Any:
        """As the rows of a CSR array."""
        starts = np.asarray(self.starts[span.start : span.stop + 1])
        stored = slice(int(starts[0]), int(starts[-1]))
        values, indices = np.asarray(self.data[stored]), np.asarray(self.indices[stored])
        # SciPy needs both arrays of indices in one type.
        narrow = indices.dtype == np.int32 and len(values) < 2**31
        starts = (starts - starts[0]).astype(np.int32 if narrow else np.int64)
        indices = indices if narrow or indices.dtype.kind == "f" else indices.astype(np.int64, copy=False)
        shape = (len(starts) - 1, self.length)
        return checked(sharing(scipy.sparse.csr_array, shape, values, indices, starts))

    def spans(self, values: int) -> Iterator[slice]:
        """Each holds about this many values."""
        cuts = np.searchsorted(self.starts, np.arange(0, self.starts[-1], values))
        return (slice(*ends) for ends in pairwise(np.union1d(cuts, [0, len(self.starts) - 1]).tolist()))


class StoredRowsReader(SparseReader):
    in_memory = slices_columns = False
    _chosen: Array | None = None

    def __init__(self, group: Any, shape: tuple[int, int], by_column: bool = False) -> None:
        self.shape, self.home = shape, HOST
        data, indices, starts = (group[name] for name in _ARRAYS)
        count, length = shape[::-1] if by_column else shape
        self._stored = _Compressed(data, indices, np.asarray(starts[:]).astype(np.int64), length)
        check_starts(self._stored.starts, count, min(data.shape[0], indices.shape[0]))
        self.dtype = check_dtype(np.dtype(data.dtype).name)
        self.density = max(1, int(self._stored.starts[-1])) / max(1, shape[0] * shape[1])
        self._block_values = _BLOCK_BYTES // (itemsize(self.dtype) + np.dtype(indices.dtype).itemsize)
        self._row_values = self.density * shape[1]

    def with_columns(self, columns: Array) -> Reader:
        narrow = copy(self)
        narrow.shape = (self.shape[0], len(columns))
        narrow._chosen = columns  # noqa: SLF001
        return narrow

    def block_rows(self, arithmetic: Arithmetic, result_size: int, width: int, drops_rows: bool) -> int:
        return int(self._block_values / max(self._row_values, width, 1))

    def workers(self, backend: Backend, result_size: int) -> int:
        # Data is left on disk to save memory, and each worker would hold a block and a d × d result.
        width = self.shape[1]
        alone = result_size >= width * width and kernels.threads_sparse_moments(backend, width)
        return 1 if alone else super().workers(backend, result_size)

    def dense_rows(self, rows: slice) -> Array:
        return self._rows(rows).toarray()

    def sparse_rows(self, rows: slice) -> Any:
        return self._rows(rows)

    def whole(self) -> Any:
        return self._rows(slice(0, self.shape[0]))

    def _rows(self, rows: slice) -> Any:
        values = self._stored.lines(rows)
        return values if self._chosen is None else values[:, self._chosen]


class StoredColumnsReader(StoredRowsReader):
    """Any row has values all over the file, so the first pass by rows transposes it into a temporary one."""

    slices_columns = True

    def __init__(self, group: Any, shape: tuple[int, int]) -> None:
        super().__init__(group, shape, by_column=True)

    def _columns(self, columns: slice) -> Any:
        numbers = np.arange(self.shape[1])[columns] if self._chosen is None else self._chosen[columns]
        return _in_order(list(self._pieces(numbers)), numbers)

    def _rows(self, rows: slice) -> Any:
        pieces = [piece.lines(rows) for piece in self._transposed]
        return _in_order(pieces, self._chosen)

    def _pieces(self, numbers: Array) -> Iterator[Any]:
        """These columns in ascending order, a few at a time, as CSR arrays."""
        numbers = np.sort(numbers)
        # Each piece has an index of all the rows, which should be a small part of it.
        for span in self._stored.spans(max(self._block_values, 4 * self.shape[0])):
            inside = numbers[slice(*np.searchsorted(numbers, [span.start, span.stop]))]
            if len(inside):
                lines = self._stored.lines(slice(int(inside[0]), int(inside[-1]) + 1))
                yield (lines if len(inside) == lines.shape[0] else lines[inside - inside[0]]).T.tocsr()

    @cached_property
    def _transposed(self) -> list[_Compressed]:
        places = []
        with tempfile.TemporaryFile() as file:
            for piece in self._pieces(np.arange(self.shape[1]) if self._chosen is None else self._chosen):
                places.append(([_written(file, getattr(piece, name)) for name in _ARRAYS], piece.shape[1]))
            file.flush()
            content = np.memmap(file, mode="r")  # The mapping outlives the file's handle.
        pieces = []
        for arrays, width in places:
            data, indices, starts = (content[span].view(dtype) for span, dtype in arrays)
            pieces.append(_Compressed(data, indices, starts, width))
        return pieces


def stored_reader(matrix: Any) -> StoredRowsReader:
    """For anndata's dataset, or for the group itself."""
    group = matrix if hasattr(matrix, "attrs") else matrix.group
    layout, shape = stored_sparse_layout(group) or (matrix.format, matrix.shape)
    return (StoredRowsReader if layout == "csr" else StoredColumnsReader)(group, check_shape(shape))


def _written(file: Any, array: Array) -> tuple[slice, Any]:
    file.write(bytes(-file.tell() % 16))  # Aligns it.
    start = file.tell()
    file.write(np.ascontiguousarray(array))
    return slice(start, file.tell()), array.dtype


def _in_order(pieces: list[Any], numbers: Array | None) -> Any:
    """Pieces of ascending columns, as one array with its columns in the order of `numbers`."""
    joined = scipy.sparse.hstack(pieces, format="csr")
    if numbers is None or (np.diff(numbers) > 0).all():
        return joined
    return joined[:, np.argsort(np.argsort(numbers))]
