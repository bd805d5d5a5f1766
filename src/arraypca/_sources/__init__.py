"""Rows in blocks. Solvers see only a `Source` and its `Block`s, wherever the rows are."""

from .base import Source
from .batches import Batch, BatchSource
from .block import Block, Centre
from .names import pooled_names, require_width
from .opening import is_few_rows, is_stream, open_source

__all__ = [
    "Batch",
    "BatchSource",
    "Block",
    "Centre",
    "Source",
    "is_few_rows",
    "is_stream",
    "open_source",
    "pooled_names",
    "require_width",
]
