"""Series and frames whose cells are vectors, such as a column of embeddings. Each vector is a row, or part of one."""

import re
from typing import Any

import numpy as np

from ..._backends import Array, with_mask
from ..containers import is_instance
from .checks import null_vector_error, ragged_vector_error


def is_id_name(name: str) -> bool:
    return bool(re.search(r"(?i:(?:^|[^a-z])(?:id|uu?id|key)$)|[a-z]I[dD]$", name))


def unpacked(data: Any, first_row: int = 0, part: str = "") -> Array | None:
    """The rows as one array, or None if the data holds no vectors. The other arguments place it, for messages."""
    if is_instance(data, "polars", "DataFrame"):
        columns = data.get_columns() if any(dtype.is_nested() for dtype in data.dtypes) else []
    elif is_instance(data, "pandas", "DataFrame"):
        # Looking into every frame's columns would slow a small fit.
        columns = [data.iloc[:, 0]] if data.shape[1] == 1 else []
    else:
        columns = (
            [data] if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series") else []
        )
    if not any(map(_holds_vectors, columns)):
        return None
    if len(columns) > 1 and (
        ids := [each.name for each in columns if is_id_name(each.name) and not _holds_vectors(each)]
    ):
        raise ValueError(
            f"Beside its vectors, X has the column {ids[0]!r}, which would be taken for one more feature. Pass "
            f"X.drop({ids!r}), or rename it if it is one."
        )
    parts = [
        _stacked(column, first_row, part) if _holds_vectors(column) else column.to_numpy()
        for column in columns
    ]
    return parts[0] if len(parts) == 1 else np.column_stack(parts)


def arrow_column(data: Any) -> Any:
    """The Arrow array behind a pandas series or frame of one column, if there is one; else the data as it is."""
    is_single = is_instance(data, "pandas", "DataFrame") and data.shape[1] == 1
    series = data.iloc[:, 0] if is_single else data
    is_backed = is_instance(series, "pandas", "Series") and hasattr(series.dtype, "pyarrow_dtype")
    return series.array.__arrow_array__() if is_backed else data


def unpacked_header(data: Any) -> Any:
    """For a polars frame of several columns, whose order matters: an empty one with a name for each value."""
    if not is_instance(data, "polars", "DataFrame") or data.width < 2 or not data.height:
        return None
    names: list[str] = []
    for column in data.get_columns():
        places = range(len(column[0])) if _holds_vectors(column) else None
        names += [column.name] if places is None else [f"{column.name}[{place}]" for place in places]
    return type(data)(schema=dict.fromkeys(names, float))


def _holds_vectors(series: Any) -> bool:
    if not hasattr(series, "iloc"):
        return hasattr(series.dtype, "inner")
    if series.dtype.kind != "O":
        return False
    first = next((cell for cell in series if not _is_null(cell)), None)
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def _is_null(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, float) and cell != cell)


def _stacked(series: Any, first_row: int, part: str) -> Array:
    # Polars holds vectors of a fixed length as one array.
    if hasattr(series.dtype, "size") and not series.null_count():
        return series.to_numpy()
    vectors = []
    for row, cell in enumerate(series.to_numpy() if hasattr(series, "iloc") else series, first_row):
        if _is_null(cell):
            raise null_vector_error(f"{row}{part}")
        vectors.append(with_mask(cell))
        if vectors[-1].shape != vectors[0].shape:
            raise ragged_vector_error(f"{row}{part}", vectors[-1].shape, vectors[0].shape)
    return with_mask(vectors) if vectors else np.empty((0, 0))
