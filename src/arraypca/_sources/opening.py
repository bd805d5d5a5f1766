"""From whatever the user passed to the source that reads it."""

from collections.abc import Iterator
from typing import Any

from .._config import backend_name, shows_progress
from .base import Source
from .batches import Batch, BatchSource
from .readers import is_instance
from .table import open_table


def is_stream(data: object) -> bool:
    """Whether reading the data uses it up."""
    return isinstance(data, Iterator)


def open_source(
    data: Any, sample_weight: Any = None, backend: str | None = None, *, width: int | None = None
) -> Source:
    """Resolve the backend, once, and check what can be checked without reading the values.

    `width` is the number of columns that the rows will be multiplied by, if the job is not a fit.
    """
    name = backend_name(backend)
    if is_stream(data):
        return BatchSource(lambda: map(Batch, data), name, rereadable=False, sample_weight=sample_weight)
    if is_instance(data, "dask.array", "Array") or is_instance(data, "dask.dataframe", "DataFrame"):
        from .dask_ import DaskSource

        return DaskSource(data, sample_weight, name, shows_progress())
    return open_table(data, sample_weight, name, width=width, progress=shows_progress())
