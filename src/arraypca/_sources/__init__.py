"""Rows in blocks. Solvers see only a `Source` and its blocks, wherever the rows are."""

from .batches import Batch, BatchSource
from .local import open_local
from .names import pooled_names, require_width
from .nonfinite import refuse_nonfinite
from .opening import is_few_rows, is_stream, open_source
from .source import Source
