"""Arrow's columns of lists, such as embeddings. Each list is a row. The caller has imported pyarrow."""

import sys
from collections.abc import Container
from typing import Any

import numpy as np

from ..._backends import Array
from ..containers import is_arrow, is_instance
from .checks import null_vector_error, ragged_vector_error
from .lazy import LazyRows
from .vectors import is_id_name


def element_type(kind: Any) -> np.dtype[Any] | None:
    """That of the numbers in an Arrow type's lists; or None if it is not a list of numbers."""
    types, kind = sys.modules["pyarrow"].types, getattr(kind, "storage_type", kind)
    is_list = hasattr(kind, "value_field")
    if not is_list or not any(
        is_(kind.value_type) for is_ in (types.is_floating, types.is_integer, types.is_boolean)
    ):
        return None
    dtype: np.dtype[Any] = np.dtype(kind.value_type.to_pandas_dtype())
    return dtype


def vector_columns(schema: Any) -> list[str]:
    return [field.name for field in schema if element_type(field.type) is not None]


def data_columns(schema: Any) -> list[str]:
    """Without those that hold a pandas frame's index."""
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    return [name for name in schema.names if name not in index]


def rival_columns(schema: Any, taken: Container[str] = ()) -> list[str]:
    """Those that could be the data, beside vectors: floats, and whole numbers if several are not called an ID."""
    types, names = sys.modules["pyarrow"].types, {*data_columns(schema)}
    fields = [field for field in schema if field.name in names and field.name not in taken]
    whole = [field.name for field in fields if types.is_integer(field.type) and not is_id_name(field.name)]
    return [field.name for field in fields if types.is_floating(field.type)] + (
        whole if len(whole) > 1 else []
    )


def vectors_in(data: Any) -> Any:
    """The column of vectors that an Arrow table stands for, and anything else as it is."""
    if not (is_arrow(data) and (names := vector_columns(data.schema))):
        return data
    if len(candidates := names + rival_columns(data.schema)) > 1:
        raise ValueError(
            f"X has vectors, and several columns that could be the data: {', '.join(map(repr, candidates))}. "
            f"Pass one, as X[{names[0]!r}]; or those of plain numbers, by X.select(names)."
        )
    return data.column(names[0])


def is_arrow_vectors(data: Any) -> bool:
    is_column = is_instance(data, "pyarrow", "Array") or is_instance(data, "pyarrow", "ChunkedArray")
    return is_column and element_type(data.type) is not None


def first_width(vectors: Any, first_row: int, part: str = "") -> int:
    """Of a column with at least one row."""
    if (first := _lists(vectors[:1])[0].as_py()) is None:
        raise null_vector_error(f"{first_row}{part}")
    return len(first)


def as_matrix(vectors: Any, width: int, first_row: int, part: str = "") -> Array:
    """Of one Arrow array, without a copy where there is no null. A null among floats becomes NaN."""
    vectors = _lists(vectors)
    if vectors.null_count:
        row = int(np.argmax(vectors.is_null().to_numpy(zero_copy_only=False)))
        raise null_vector_error(f"{first_row + row}{part}")
    lengths = np.atleast_1d(getattr(vectors.type, "list_size", None) or vectors.value_lengths().to_numpy())
    if (lengths != width).any():
        row = int(np.argmax(lengths != width))
        raise ragged_vector_error(f"{first_row + row}{part}", (int(lengths[row]),), (width,))
    values = vectors.flatten()
    if values.null_count and not sys.modules["pyarrow"].types.is_floating(values.type):
        row, column = divmod(int(np.argmax(values.is_null().to_numpy(zero_copy_only=False))), width)
        raise ValueError(
            f"Input X has a null at row {first_row + row}{part}, column {column}, counting from 0. Drop the row or "
            "fill in the value."
        )
    return values.to_numpy(zero_copy_only=False).reshape(len(vectors), width)


def arrow_rows(vectors: Any, first_row: int, part: str) -> Array | LazyRows:
    """Of an array or a chunked one. Chunks are not joined, which would copy them all."""
    chunks = [chunk for chunk in getattr(vectors, "chunks", [vectors]) if len(chunk)]
    if not chunks:
        return np.empty((0, getattr(vectors.type, "list_size", 0)), element_type(vectors.type))
    width, starts = first_width(chunks[0], first_row, part), np.cumsum([0, *map(len, chunks)])
    matrices = [
        as_matrix(chunk, width, first_row + int(start), part)
        for chunk, start in zip(chunks, starts, strict=False)
    ]
    return matrices[0] if len(matrices) == 1 else _Stacked(matrices, starts)


class _Stacked(LazyRows):
    in_memory = True

    def __init__(self, matrices: list[Array], starts: Array) -> None:
        self.matrices, self._starts = matrices, starts
        self.shape, self.dtype = (int(starts[-1]), matrices[0].shape[1]), matrices[0].dtype

    def rows(self, start: int, stop: int) -> Array:
        starts = self._starts
        numbers = range(np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop))
        parts = [self.matrices[each][max(0, start - starts[each]) : stop - starts[each]] for each in numbers]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _lists(vectors: Any) -> Any:
    """An extension type, such as a tensor's, keeps them as its storage."""
    return getattr(vectors, "storage", vectors)
