"""Anything with a shape and row slicing, such as an HDF5 dataset; also masked and object arrays."""

from numbers import Integral

import numpy as np

from ..._backends import Array, Backend
from ..._backends.resolution import resolution_of
from ..digits import LONGEST_EXACT
from ..nonfinite import EMPTY_COLUMN_REMEDY
from .array import ArrayReader
from .base import Reader, Window
from .checks import as_numbers, check_dtype
from .lazy import LazyRows, WholeChunks, chunk_shape


class SlicedReader(ArrayReader):
    copies = True
    _holds_objects = False

    def _find_dtype(self) -> str:
        self.in_memory = isinstance(self.data, np.ndarray)
        if isinstance(self.data, LazyRows):
            self.in_memory, self.slices_columns = self.data.in_memory, False
            return check_dtype(self.data.dtype.name)
        if (chunks := chunk_shape(self.data)) and np.dtype(self.data.dtype) != np.object_:
            dtype, self.data = np.dtype(self.data.dtype), WholeChunks(self.data, chunks)
            return check_dtype(dtype.name)
        dtype = np.asarray(self.data[0:1]).dtype
        try:
            self.slices_columns = np.asarray(self.data[0:1, 0:1]).shape == (1, 1)
        except (TypeError, IndexError, ValueError, KeyError, AttributeError):
            self.slices_columns = False
        self._holds_objects = dtype == np.object_ and self.in_memory
        return "float64" if dtype == np.object_ else check_dtype(dtype.name)

    @property
    def resolution(self) -> Array:
        own = resolution_of(self.dtype)
        if not (self._holds_objects and len(self.data)):
            return own
        return np.array(
            [
                0.0 if isinstance(value, Integral) and abs(int(value)) > LONGEST_EXACT else own
                for value in self.data[0]
            ]
        )

    def kept_on(self, backend: Backend) -> Reader:
        return self if self._holds_objects else super().kept_on(backend)

    def _values(self, window: Window, precision: str) -> tuple[Array, Array | None]:
        """Python's integers can have more digits than float64."""
        values, residue = super()._values(window, precision)
        if self._holds_objects and len(long := np.argwhere(np.abs(values) >= LONGEST_EXACT)):
            objects = self._kept(self.data[window.rows][:, self._numbers(window.columns)], window)
            residue = np.zeros_like(values)
            for place in map(tuple, long):
                if isinstance(objects[place], Integral):
                    residue[place] = int(objects[place]) - int(values[place])
        return values, residue

    def read(self, rows: slice, columns: slice) -> Array:
        numbers = self._numbers(columns)
        if self._chosen is None:
            values = self.data[rows] if columns == slice(None) else self.data[rows, columns]
        else:  # Files are slow to pick single columns from.
            first, stop = (int(numbers.min()), int(numbers.max()) + 1) if self.slices_columns else (0, None)
            values = self.data[rows, first:stop] if self.slices_columns else self.data[rows]
            values = np.asanyarray(values)[:, numbers - first]
        if np.ma.is_masked(values):
            mask = np.ma.getmaskarray(values)
            row, column = np.argwhere(mask)[0]
            remedy = "Drop the row or fill in the value, for example with X.filled(value)."
            if len(mask) > 1 and mask[:, column].all():
                remedy = EMPTY_COLUMN_REMEDY
            raise ValueError(
                f"Input X has a masked value at row {rows.start + row}, column {numbers[column]}, counting from 0. "
                + remedy
            )
        return as_numbers(np.asarray(values), self.dtype, rows.start, numbers, None)
