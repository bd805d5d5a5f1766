"""From whatever the caller passes to a table."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._backends import backend_of, is_array, namespace
from ..._sources import is_stream, pooled_names
from ..._sources.containers import (
    columns_of,
    is_annotated,
    is_arrow,
    is_dask,
    is_dask_table,
    is_frame,
    is_instance,
    is_sparse,
    is_stored_sparse,
    sparse_on_host,
)
from ..._sources.digits import require_kept_digits
from ..._sources.readers.arrow_vectors import arrow_rows, is_arrow_vectors
from ..._sources.readers.vectors import arrow_column, unpacked
from .arrays import ArrayTable
from .files import Files, inapplicable_error
from .frames import FrameTable
from .matrices import MatrixTable
from .table import FORMAT_OPTIONS, ReadOptions, Table, to_numpy


def repeatable(data: Any) -> Any:
    """The data in a form that can be opened more than once."""
    if is_stream(data):
        data = _joined([*map(_held, data)])
    if is_dask_table(data):
        return data.compute()
    paths = data if isinstance(data, list | tuple) else [data]
    return Files(paths) if paths and all(isinstance(path, str | os.PathLike) for path in paths) else data


@dataclass(frozen=True)
class NamedFrame:
    """A pandas frame, and what the outputs call it."""

    frame: Any
    source: str


def open_table(data: Any, options: ReadOptions) -> Table:
    """`data` comes from `repeatable`."""
    if isinstance(data, Files):
        return data.open(options)
    for name in FORMAT_OPTIONS:
        if (value := getattr(options, name)) is not None and (name != "skip_lines" or value.lines):
            raise inapplicable_error(name, value, "data in memory")
    if isinstance(data, NamedFrame):
        return FrameTable(data.frame, data.source, options)
    if is_instance(data, "xarray", "DataArray") and data.ndim == 2 and (data.indexes or data.chunks):
        return MatrixTable(data)
    if is_arrow_vectors(column := arrow_column(data)):
        data = arrow_rows(column, 0, "")
    elif getattr(data, "shape", ())[1:] in ((), (1,)) and (rows := unpacked(data)) is not None:
        data = rows
    if is_instance(data, "pandas", "DataFrame"):
        return FrameTable(data, "the table", options)
    if is_instance(data, "polars", "DataFrame"):
        data = data.to_arrow()
    if is_instance(data, "pyarrow", "RecordBatch"):
        data = sys.modules["pyarrow"].Table.from_batches([data])
    if is_instance(data, "pyarrow", "Table"):
        from .arrow import open_arrow

        return open_arrow(data, options)
    if isinstance(data, list | tuple):
        data = _of_lists(data)
    elsewhere = is_array(data) and not isinstance(data, np.ndarray) and data.ndim == 2
    if elsewhere or is_sparse(data) or is_stored_sparse(data) or is_dask(data) or is_annotated(data):
        return MatrixTable(data)
    if hasattr(data, "ndim") and hasattr(data, "dtype"):
        return ArrayTable(data)
    raise TypeError(
        f"Expected a pandas or polars DataFrame, an array or a path, not {type(data).__name__}. "
        "Collect a lazy frame first, and put other data in a DataFrame."
    )


def _of_lists(rows: Sequence[Any]) -> Any:
    values = to_numpy(rows)
    require_kept_digits(rows, values)
    return values


def _held(batch: Any) -> Any:
    """An analysis reads its rows again, so those of an iterator are held. It may refill one buffer with each."""
    if is_instance(batch, "polars", "DataFrame"):
        return sys.modules["polars"].from_arrow(_held(batch.to_arrow()))
    if is_arrow(batch) or is_arrow_vectors(batch):
        return batch.take(np.arange(len(batch)))
    if is_annotated(batch):  # A backed batch's own `to_memory` would close the user's file.
        return sys.modules["anndata"].AnnData(_on_host(batch.X).copy(), batch.obs[[]], batch.var[[]])
    if is_array(batch) and not isinstance(batch, np.ndarray):
        with backend_of(batch).active():
            return namespace(batch).concat([batch])
    if is_stored_sparse(batch):
        return _on_host(batch)
    return (
        _of_lists(batch)
        if isinstance(batch, list | tuple)
        else batch.copy()
        if hasattr(batch, "copy")
        else batch
    )


def _joined(batches: list[Any]) -> Any:
    if not batches:
        raise ValueError("The iterator gave no batches. If it has been read before, make a new one.")
    first = batches[0]
    if isinstance(first, str | os.PathLike):
        return batches
    names, is_labelled = None, is_frame(first) or columns_of(first)
    for batch in batches:
        columns = columns_of(batch)
        if is_labelled and _library(batch) != _library(first):
            raise TypeError(
                f"The first batch comes from {_library(first)}, and another from {_library(batch)}. "
                "Convert them to one kind of table."
            )
        found = columns.names if columns else list(batch.columns) if hasattr(batch, "columns") else None
        names = pooled_names(names, found, "A batch")
    if is_instance(first, "pandas", "DataFrame"):
        return sys.modules["pandas"].concat([batch.set_axis(first.columns, axis=1) for batch in batches])
    if is_instance(first, "polars", "DataFrame"):
        return sys.modules["polars"].concat(batches, how="vertical_relaxed")
    if is_arrow(first):
        arrow = sys.modules["pyarrow"]
        return arrow.concat_tables(map(arrow.table, batches), promote_options="permissive")
    if is_arrow_vectors(first):
        return sys.modules["pyarrow"].chunked_array(
            [chunk for batch in batches for chunk in getattr(batch, "chunks", [batch])]
        )
    if is_instance(first, "xarray", "DataArray"):
        return sys.modules["xarray"].concat(batches, first.dims[0])
    if is_annotated(first):
        return sys.modules["anndata"].concat(batches)
    if any(is_sparse(batch) or is_stored_sparse(batch) for batch in batches):
        import scipy.sparse

        return scipy.sparse.vstack(
            [scipy.sparse.csr_array(_on_host(batch)) for batch in batches], format="csr"
        )
    if is_array(first) and not isinstance(first, np.ndarray):
        return namespace(first).concat(batches)
    return np.ma.concatenate(batches)  # type: ignore[no-untyped-call]


def _library(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def _on_host(batch: Any) -> Any:
    if is_stored_sparse(batch):
        from ..._sources.readers.stored_sparse import stored_reader

        return stored_reader(batch).whole()
    return sparse_on_host(batch) if is_sparse(batch) else to_numpy(batch)
