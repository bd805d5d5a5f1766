"""What must hold of a table's shape and type, and of values that are converted to numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._backends import Array


def as_numbers(
    values: Array, dtype: str, first_row: int, columns: Sequence[int], names: Sequence[Any] | None
) -> Array:
    try:
        return values.astype(dtype, copy=False)
    except (TypeError, ValueError):
        for (row, column), value in np.ndenumerate(values):
            try:
                float(np.nan if value is None else value)
            except (TypeError, ValueError) as error:
                row, column = first_row + row, columns[column]
                name = "" if names is None else f" ({names[column]!r})"
                is_vector = names is not None and isinstance(value, list | np.ndarray)
                remedy = (
                    f"For the vectors, pass X[{names[column]!r}]"
                    if names is not None and is_vector
                    else "Drop or encode that column"
                )
                raise type(error)(
                    f"Input X holds {value!r} at row {row}, column {column}{name}, counting from 0, which is "
                    f"not a number ({error}). {remedy}."
                ) from None
        raise


def null_vector_error(row: str) -> ValueError:
    return ValueError(
        f"The vector in row {row} of X, counting from 0, is null. Remove that row from the data, or fill it in."
    )


def ragged_vector_error(row: str, shape: tuple[int, ...], first: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"The vector in row {row} of X, counting from 0, has the shape {shape}, and the first has {first}. Drop "
        "that row, or make the vectors equally long."
    )


def check_shape(shape: Sequence[int]) -> tuple[int, int]:
    shape = tuple(shape)
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape} instead. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if len(shape) > 2:
        raise ValueError(
            f"Found array with dim {len(shape)} and shape {shape}, while PCA needs rows and columns. "
            "If the last axis holds the columns, as in (batch, tokens, width), pass X.reshape(-1, X.shape[-1]). "
            "If each sample is an image or the like, pass X.reshape(len(X), -1). For one PCA of each matrix, "
            "use arraypca.decompose(X)."
        )
    return int(shape[0]), int(shape[1])


def check_dtype(name: str, subject: str = "X") -> str:
    if "complex" in name:
        raise ValueError(
            f"Complex data not supported: {subject} is {name}. Pass the array to arraypca.decompose, which takes it."
        )
    if name.startswith(("datetime", "timedelta")):
        raise ValueError(f"{subject} holds times ({name}). Drop them, or convert them with astype('int64').")
    if not name.startswith(("bool", "int", "uint", "float", "bfloat")):
        kind = "text" if name.lower().startswith(("str", "bytes")) else "records or other values"
        raise ValueError(f"{subject} holds {kind} ({name}), not numbers. Convert it to a numeric type first.")
    return name
