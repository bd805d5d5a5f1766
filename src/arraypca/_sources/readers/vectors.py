"""Series and frames whose cells are vectors, such as a column of embeddings. Each vector is a row, or part of one."""

from typing import Any

import numpy as np

from ..._backends import Array, with_mask
from ..containers import is_instance


def unpacked(data: Any) -> Array | None:
    """The rows as one array, or None if the data holds no vectors."""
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
    parts = [_stacked(column) if _holds_vectors(column) else column.to_numpy() for column in columns]
    return parts[0] if len(parts) == 1 else np.column_stack(parts)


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
    first = series.iloc[0] if len(series) else None
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def _stacked(series: Any) -> Array:
    if hasattr(series.dtype, "size"):  # Vectors of a fixed length, which polars holds as one array.
        return series.to_numpy()
    vectors = [with_mask(vector) for vector in series.to_numpy()]
    for row, vector in enumerate(vectors):
        if vector.shape != vectors[0].shape:
            raise ValueError(
                f"The vector in row {row} of X, counting from 0, has the shape {vector.shape}, and the first has "
                f"{vectors[0].shape}. Drop that row, or make the vectors equally long."
            )
    return with_mask(vectors) if vectors else np.empty((0, 0))
