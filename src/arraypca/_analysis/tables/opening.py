"""From whatever the caller passes to a table."""

import os
import sys
from typing import Any

import numpy as np

from ..._backends import is_array, namespace
from ..._sources import is_stream, pooled_names
from ..._sources.containers import (
    is_annotated,
    is_dask,
    is_instance,
    is_sparse,
    is_stored_sparse,
    sparse_on_host,
)
from ..._sources.readers.vectors import unpacked
from .arrays import ArrayTable
from .arrow import open_arrow
from .codes import NO_CODES, MissingCodes
from .files import open_files
from .frames import FrameTable
from .matrices import MatrixTable
from .table import ReadOptions, Skips, Table, to_numpy


def open_table(
    data: Any, codes: MissingCodes = NO_CODES, skips: Skips | None = None, *, ragged: bool = False
) -> Table:
    if isinstance(data, Table):
        return data
    if is_stream(data):
        return open_table(_joined(list(data)), codes, skips)
    if is_instance(data, "dask.dataframe", "DataFrame"):
        data = data.compute()
    if is_instance(data, "xarray", "DataArray") and data.chunks is not None:
        data = data.data
    if (rows := unpacked(data)) is not None and (len(data.shape) == 1 or data.shape[1] == 1):
        data = rows
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        try:
            return open_files(paths, ReadOptions(skip_lines=skips, codes=codes, ragged=ragged))
        except ValueError as error:
            if " --" in str(error):
                error.add_note(
                    "In Python, read the file with pandas, which has such options, and pass the frame."
                )
            raise
    if is_instance(data, "pandas", "DataFrame"):
        return FrameTable(data, codes=codes)
    if is_instance(data, "polars", "DataFrame"):
        return open_arrow(data.to_arrow(), codes)
    if is_instance(data, "pyarrow", "Table"):
        return open_arrow(data, codes)
    if isinstance(data, list | tuple):
        data = to_numpy(data)
    elsewhere = is_array(data) and not isinstance(data, np.ndarray) and data.ndim == 2
    if elsewhere or is_sparse(data) or is_stored_sparse(data) or is_dask(data) or is_annotated(data):
        return MatrixTable(data)
    if hasattr(data, "ndim") and hasattr(data, "dtype"):
        return ArrayTable(data)
    raise TypeError(
        f"Expected a pandas or polars DataFrame, an array or a path, not {type(data).__name__}. "
        "Collect a lazy frame first, and put other data in a DataFrame."
    )


def _joined(batches: list[Any]) -> Any:
    """An analysis reads its rows again, so those of an iterator are held."""
    if not batches:
        raise ValueError("The iterator gave no batches. If it has been read before, make a new one.")
    first = batches[0]
    if isinstance(first, str | os.PathLike):
        return batches
    if is_instance(first, "pandas", "DataFrame"):
        for batch in batches:
            pooled_names(list(first.columns), list(batch.columns), "A batch")
        return sys.modules["pandas"].concat(batches)
    if is_instance(first, "polars", "DataFrame"):
        return sys.modules["polars"].concat(batches)
    if is_annotated(first):
        for batch in batches:
            pooled_names(list(first.var_names), list(batch.var_names), "A batch")
        anndata = sys.modules["anndata"]
        # A backed batch's own `to_memory` would close the user's file.
        held = (
            anndata.AnnData(_on_host(batch.X), batch.obs[[]], batch.var[[]])
            if getattr(batch, "isbacked", False)
            else batch
            for batch in batches
        )
        return anndata.concat(list(held))
    if any(is_sparse(batch) or is_stored_sparse(batch) for batch in batches):
        import scipy.sparse

        return scipy.sparse.vstack(
            [scipy.sparse.csr_array(_on_host(batch)) for batch in batches], format="csr"
        )
    if is_array(first) and not isinstance(first, np.ndarray):
        return namespace(first).concat(batches)
    return np.ma.concatenate(batches)  # type: ignore[no-untyped-call]


def _on_host(batch: Any) -> Any:
    if is_stored_sparse(batch):
        from ..._sources.readers.stored_sparse import stored_reader

        return stored_reader(batch).whole()
    return sparse_on_host(batch) if is_sparse(batch) else to_numpy(batch)
