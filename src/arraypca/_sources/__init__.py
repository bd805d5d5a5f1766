"""Rows in blocks. Solvers see only a `Source` and its `Block`s, wherever the rows are."""

from .batches import Batch, BatchSource
from .block import Block, Centre
from .local import open_local
from .names import pooled_names, require_width
from .opening import is_few_rows, is_stream, open_source
from .source import Source

__all__ = [
    "Batch",
    "BatchSource",
    "Block",
    "Centre",
    "Source",
    "is_few_rows",
    "is_stream",
    "open_local",
    "open_source",
    "pooled_names",
    "require_width",
]
