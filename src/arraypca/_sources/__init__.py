"""Rows in blocks. Solvers see only a `Source` and its blocks, wherever the rows are."""

from .batches import Batch, BatchSource
from .local import open_local
from .names import pooled_names, require_width
from .nonfinite import refuse_nonfinite
from .opening import in_batches, is_few_rows, is_stream, open_source, opened
from .output import narrowed
from .source import Source
