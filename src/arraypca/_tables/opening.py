"""From whatever the caller passes to a table."""

import os
from typing import Any

import numpy as np

from .._sources.containers import is_instance, is_sparse, sparse_on_host
from .arrays import ArrayTable
from .arrow import open_arrow
from .files import open_files
from .frames import FrameTable
from .table import ReadOptions, Table


def open_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        try:
            return open_files(paths, ReadOptions())
        except ValueError as error:
            if " --" in str(error):
                error.add_note(
                    "In Python, read the file with pandas, which has such options, and pass the frame."
                )
            raise
    if is_instance(data, "pandas", "DataFrame"):
        return FrameTable(data)
    if is_instance(data, "polars", "DataFrame"):
        return open_arrow(data.to_arrow())
    if is_instance(data, "pyarrow", "Table"):
        return open_arrow(data)
    if isinstance(data, list | tuple):
        data = np.asarray(data)
    if hasattr(data, "ndim") and hasattr(data, "dtype"):
        return ArrayTable(sparse_on_host(data).tocsr() if is_sparse(data) else data)
    raise TypeError(
        f"Expected a pandas or polars DataFrame, an array or a path, not {type(data).__name__}. "
        "Collect a lazy frame first, and put other data in a DataFrame."
    )
