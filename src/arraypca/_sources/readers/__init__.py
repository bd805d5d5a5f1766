"""One reader for each kind of table. A reader knows its density, and makes its own blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._backends import Backend, is_array, resolve, with_mask
from ..containers import home_of, is_arrow, is_frame, is_sparse, is_stored_sparse
from ..digits import may_have_rounded
from .array import ArrayReader
from .arrow_vectors import arrow_rows, is_arrow_vectors
from .base import Reader
from .frame import ArrowReader, FrameReader
from .sliced import SlicedReader
from .vectors import arrow_column, unpacked, unpacked_header

_LIST_OF_TABLES = "Found array with dim 3: a list is read as rows. If it holds batches, pass iter(X)."


def reader_for(data: Any, backend: str | Backend, first_row: int = 0, part: str = "") -> Reader:
    """A sparse matrix stays on its device only if that is where the work runs. The rest is for messages."""
    if type(data) is np.ndarray and data.dtype.kind != "O":
        return ArrayReader(data)
    if is_stored_sparse(data):
        from .stored_sparse import stored_reader

        return stored_reader(data)
    if not is_sparse(data):
        return _vector_reader(data, first_row, part) or _dense_reader(data)
    from .device_sparse import DeviceSparseReader  # SciPy is imported only for sparse matrices.
    from .sparse import SparseReader

    home = home_of(data)
    stays = home.accelerated and home is (resolve(backend, home) if isinstance(backend, str) else backend)
    return DeviceSparseReader(data) if stays else SparseReader(data)


def _vector_reader(data: Any, first_row: int, part: str) -> Reader | None:
    if is_arrow_vectors(column := arrow_column(data)):
        return _dense_reader(arrow_rows(column, first_row, part))
    if (rows := unpacked(data, first_row, part)) is None:
        return None
    reader = _dense_reader(rows)
    if (header := unpacked_header(data)) is not None:
        reader.names, reader.header = header.columns, header
    return reader


def _dense_reader(data: Any) -> Reader:
    if isinstance(data, np.ndarray):
        if data.dtype == np.object_ or isinstance(data, np.ma.MaskedArray):
            return SlicedReader(data)
        return ArrayReader(np.asarray(data))
    if is_array(data):
        return ArrayReader(data)
    if is_frame(data):
        if not data.shape[1]:
            return ArrayReader(np.empty(data.shape))
        return ArrowReader(data) if is_arrow(data) else FrameReader(data)
    if hasattr(data, "shape") and hasattr(data, "__getitem__"):
        return SlicedReader(data)
    if isinstance(data, str | bytes) or not (isinstance(data, Sequence) or hasattr(data, "__array__")):
        raise TypeError(
            f"X is a {type(data).__name__}, but PCA takes an array, a data frame, a sparse matrix, a list of "
            "rows, a path or an iterator of batches. For an iterable of batches pass iter(X), and for an Arrow "
            "dataset iter(X.to_batches()). Of an open h5ad file or a zarr store, pass its ['X']."
        )
    if isinstance(data, list) and data and getattr(data[0], "ndim", 1) == 2:
        raise ValueError(_LIST_OF_TABLES)
    try:
        values = with_mask(list(data) if isinstance(data, Sequence) else data)
    except ValueError as error:
        raise ValueError(f"The rows of X do not form a table; make them equally long. ({error})") from None
    if values.ndim == 3 and isinstance(data, list):
        raise ValueError(_LIST_OF_TABLES)
    if isinstance(data, Sequence) and values.ndim == 2 and may_have_rounded(values):
        values = np.ma.array([list(row) for row in data], dtype=object, mask=np.ma.getmask(values))
    return _dense_reader(values.astype(object) if values.dtype.kind == "U" and values.ndim == 2 else values)
