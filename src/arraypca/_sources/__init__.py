"""Rows in blocks. Solvers see only a `Source` and its `Block`s, wherever the rows are."""

from .base import Source
from .batches import Batch, BatchSource
from .block import Block, Centre, Centred, Sums
from .opening import is_stream, open_source

__all__ = ["Batch", "BatchSource", "Block", "Centre", "Centred", "Source", "Sums", "is_stream", "open_source"]
