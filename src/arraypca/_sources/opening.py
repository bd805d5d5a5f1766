"""From whatever the user passed to the source that reads it."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from .._backends import spans
from .._backends.tracing import require_untraced
from .._config import backend_name, shows_progress
from .batches import Batch, BatchSource
from .containers import (
    Columns,
    columns_of,
    index_of,
    is_dask,
    is_dask_table,
    is_instance,
    is_sharded,
    is_stored_sparse,
    matrix_of,
)
from .files import is_path, open_path
from .files.stored import ParquetColumns, Stored
from .local import open_local
from .names import require_same_order
from .readers.arrow_vectors import is_arrow_vectors, vectors_in
from .source import Source
from .weights import host_weights

_FEW_VALUES = 2**12
_FLOATS = (np.dtype("float64"), np.dtype("float32"))


def is_stream(data: object) -> bool:
    """Whether reading the data uses it up."""
    return isinstance(data, Iterator)


def is_few_rows(data: object, backend: str | None) -> bool:
    """Whether these are NumPy floats for the CPU, and so few that opening a source takes longer than the work."""
    return (
        type(data) is np.ndarray
        and data.ndim == 2
        and data.size <= _FEW_VALUES
        and data.dtype in _FLOATS
        and backend_name(backend) in ("input", "numpy", "auto")
    )


def open_source(
    data: Any,
    sample_weight: Any = None,
    backend: str | None = None,
    *,
    width: int | None = None,
    in_float64: bool = False,
) -> Source:
    """Resolve the backend, once, and check what can be checked without reading the values.

    `width` is the number of columns that the rows will be multiplied by, if the job is not a fit. `in_float64`
    computes and answers in float64, for rows that can be read again.
    """
    name = backend_name(backend)
    local = partial(open_local, backend=name, width=width, progress=shows_progress(), in_float64=in_float64)
    if type(data) is np.ndarray:
        return local(data, sample_weight)
    require_untraced(data)
    data = opened(data)
    if (labels := index_of(sample_weight)) is not None:
        is_lazy = is_dask_table(data)
        require_same_order(data.index.compute() if is_lazy else index_of(data), labels, "sample_weight")
        data = _in_order_of(labels, data) if is_stream(data) else data
    columns, data = _unwrapped(data)
    if isinstance(data, ParquetColumns):
        return BatchSource(
            lambda: chain.from_iterable(map(_as_batches, data.batches())),
            name,
            n_rows=data.n_rows,
            sample_weight=sample_weight,
            in_float64=in_float64,
        )
    if is_stream(data):
        return BatchSource(
            lambda: chain.from_iterable(map(_as_batches, data)),
            name,
            rereadable=False,
            sample_weight=sample_weight,
        )
    if is_sharded(data):
        from .sharded import ShardedSource

        return ShardedSource(data, host_weights(sample_weight, data.shape[0]), name, in_float64)
    # Read by rows, an xarray array would compute each of its chunks many times.
    labelled = is_instance(data, "xarray", "DataArray") and data.chunks is not None
    if labelled or is_dask(data) or is_dask_table(data):
        from .dask_ import DaskSource

        source = DaskSource(
            data.data if labelled else data, sample_weight, name, shows_progress(), in_float64
        )
        source.lazy = not labelled
        if columns is not None:
            source.names, source.header = columns
        return source
    return local(data, sample_weight, columns=columns)


def opened(data: Any) -> Any:
    """What a path holds, and anything else as it is."""
    return open_path(data) if is_path(data) else data


def in_batches(data: Any, n_rows: int, step: int) -> Iterator[Any]:
    """Rows that could be read again, as a stream."""
    rows = data.values if isinstance(data, Stored) else data
    if isinstance(rows, ParquetColumns):
        return rows.batches()
    if is_stored_sparse(rows):
        from .readers.stored_sparse import stored_reader

        return map(stored_reader(rows).sparse_rows, spans(n_rows, step))
    rows = rows.tocsr() if hasattr(rows, "tocsr") else rows
    return (rows[span] for span in spans(n_rows, step))


def _unwrapped(data: Any) -> tuple[Columns | None, Any]:
    """The names of a container's columns, if it is not a data frame, and its values."""
    if isinstance(data, Stored):
        return data.columns, data.values
    data = vectors_in(data)
    return columns_of(data), matrix_of(data)


def _in_order_of(labels: Any, batches: Iterator[Any]) -> Iterator[Any]:
    indexes = []
    for batch in batches:
        indexes.append(index_of(batch))
        yield batch
    if indexes and all(index is not None for index in indexes):
        require_same_order(indexes[0].append(indexes[1:]), labels, "sample_weight")


def _as_batches(rows: Any) -> Iterable[Batch]:
    columns, rows = _unwrapped(opened(rows))
    if isinstance(rows, ParquetColumns):
        return chain.from_iterable(map(_as_batches, rows.batches()))
    if is_arrow_vectors(rows) and not len(rows):  # No vector tells their length.
        return []
    if is_dask(rows) or is_dask_table(rows):
        raise TypeError(
            "A batch is a Dask collection. Concatenate them and pass the result, or compute each one."
        )
    if isinstance(rows, tuple | list) and rows and len(getattr(rows[0], "shape", ())) > 1:
        raise TypeError(
            "A batch is a group of arrays, such as (X, y). Pass only the rows: (item[0] for item in batches)."
        )
    if is_sharded(rows):
        from .._backends.jax_ import row_shards

        return map(Batch, row_shards(rows))
    return [Batch(rows, columns=columns)]
