"""Finding the NaN or infinity behind a result that is not finite."""

from typing import NoReturn

import numpy as np

from .._backends import backend_of, dtype_name, itemsize, spans
from .._kernels import Block, Place

EMPTY_COLUMN_REMEDY = (
    "So do the next rows. Drop them or fill in the values; or if the whole column is empty, drop it, or fit PCA "
    "with a 0 for it in column_weights."
)


def refuse_nonfinite(block: Block) -> None:
    """Raise an error naming the first one, if there is any."""
    values, xp = block.values, block.backend.xp
    if block.is_sparse:
        xp = backend_of(values.data).xp
        for entry in map(int, xp.nonzero(~xp.isfinite(values.data))[0][:1]):
            row = int(np.searchsorted(values.indptr, entry, side="right")) - 1
            _refuse(block.place, float(values.data[entry]), row, int(values.indices[entry]))
    elif "float" in dtype_name(values):
        step = block.backend.chunk_rows(block.n_columns * itemsize(block.precision), 1)
        for span in spans(block.n_rows, step):
            if not bool(xp.all(xp.isfinite(values[span, :]))):
                chunk = block.backend.to_host(values[span, :])
                row, column = np.argwhere(~np.isfinite(chunk))[0]
                empty = len(chunk) > 1 and not np.isfinite(chunk[:, column]).any()
                _refuse(block.place, chunk[row, column], span.start + row, column, empty)


def _refuse(place: Place, value: float, row: int, column: int, whole_column: bool = False) -> NoReturn:
    column += place.first_column
    column = column if place.chosen is None else int(place.chosen[column])
    remedy = EMPTY_COLUMN_REMEDY if whole_column else "Drop the row or fill in the value."
    name = "" if place.names is None else f" ({place.names[column]!r})"
    kind = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(
        f"Input X contains {kind} at row {place.rows[row]}{place.part}, column {column}{name}, counting "
        f"from 0. {remedy}"
    )
