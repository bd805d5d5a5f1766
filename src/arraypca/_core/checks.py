"""What must hold of a request and its data, in the words that users see."""

from collections.abc import Sequence
from typing import Any

from .._backends import EPSILON, HOST, HUGE
from .._errors import warn
from .._sources import Source
from .model import Model
from .moments import Summary, out_of_range_error
from .problem import Request

_LISTED_COLUMNS = 10


def check_columns(source: Source) -> None:
    if not source.n_columns:
        raise ValueError(
            f"Found array with 0 feature(s) (shape=({source.n_rows}, 0)) while a minimum of 1 is required by PCA."
        )


def check_count(request: Request, n_rows: int, n_columns: int) -> None:
    if n_rows < (2 if request.center else 1):
        return  # Too few rows for any count, which has a message of its own.
    if request.n_components == "mle" and n_rows < n_columns:
        raise ValueError(
            f"n_components='mle' is only supported if n_samples >= n_features, and the data has {n_rows} rows "
            f"and {n_columns} columns. Give a count or a fraction instead."
        )
    most = min(n_rows, n_columns)
    if request.fixed_count is not None and request.fixed_count > most:
        raise ValueError(
            f"n_components={request.fixed_count} must be between 0 and min(n_samples, n_features)={most} with "
            f"svd_solver='full' or any other: the data has n_samples={n_rows} and n_features={n_columns}"
            + ("." if request.column_weights is None else ", counting only the columns that have a weight.")
        )


def check_size(summary: Summary, request: Request) -> None:
    """Rows that are too large would spoil a stream for good, so they are refused before it takes them."""
    limit = HUGE[summary.precision]
    if summary.precision == "float32" and summary.n_used:
        with summary.backend.active():
            largest = float(summary.backend.xp.max(summary.variances))
        if largest > ((limit * EPSILON["float32"]) ** 2 if request.standardize else limit):
            raise out_of_range_error("float32")


def warn_of_constant_columns(model: Model, names: Sequence[Any] | None, centred: bool = True) -> None:
    if model.preparation.scale is None:
        return
    constant = (model.column_variances == 0) & (model.preparation.factor > 0)
    columns = [int(column) for column in HOST.xp.nonzero(constant)[0]]
    if columns:
        listed = ", ".join(
            repr(column if names is None else names[column]) for column in columns[:_LISTED_COLUMNS]
        )
        more = f" and {len(columns) - _LISTED_COLUMNS} more" if len(columns) > _LISTED_COLUMNS else ""
        subject = f"Column {listed} is" if len(columns) == 1 else f"Columns {listed}{more} are"
        fault = "constant" if centred else "0 in every row"
        warn(f"{subject} {fault} and cannot be standardized, so the scale is 1 and the loadings are 0.")
