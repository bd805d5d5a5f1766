"""Anything with a shape and row slicing, such as an HDF5 dataset; also masked and object arrays."""

import numpy as np

from ..._backends import Array
from .array import ArrayReader
from .checks import as_numbers, check_dtype


class SlicedReader(ArrayReader):
    copies = True

    def _find_dtype(self) -> str:
        self.in_memory = isinstance(self.data, np.ndarray)
        dtype = np.asarray(self.data[0:1]).dtype
        try:
            self.slices_columns = np.asarray(self.data[0:1, 0:1]).shape == (1, 1)
        except (TypeError, IndexError, ValueError, KeyError, AttributeError):
            self.slices_columns = False
        return "float64" if dtype == np.object_ else check_dtype(dtype.name)

    def read(self, rows: slice, columns: slice) -> Array:
        values = self.data[rows] if columns == slice(None) else self.data[rows, columns]
        corner = (rows.start, columns.start or 0)
        if np.ma.is_masked(values):
            row, column = np.argwhere(np.ma.getmaskarray(values))[0] + corner
            raise ValueError(
                f"Input X has a masked value at row {row}, column {column}, counting from 0. Drop the row or "
                "fill in the value, for example with X.filled(value)."
            )
        return as_numbers(np.asarray(values), self.dtype, corner, None)
