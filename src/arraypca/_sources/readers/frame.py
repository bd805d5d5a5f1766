"""A pandas or polars data frame or an Arrow table, whose columns may differ in type.

narwhals would serve all, but it makes the fit of a small frame 20 to 50% slower, and refuses repeated names.
"""

from typing import Any

import numpy as np

from ..._backends import Array, Backend, split_wide_values
from ..._backends.resolution import resolution_of
from .array import ArrayReader
from .base import Reader, Window
from .checks import as_numbers, check_dtype


class FrameReader(ArrayReader):
    copies = True

    def __init__(self, data: Any, names: list[str] | None = None) -> None:
        self.names, self.header = list(data.columns) if names is None else names, data
        self._is_pandas = hasattr(data, "iloc")
        super().__init__(data)

    def _find_dtype(self) -> str:
        column_types = self._column_types()
        examples = {column_type: column for column, column_type in reversed(list(enumerate(column_types)))}
        found = {column_type: self._numpy_type(column) for column_type, column in examples.items()}
        dtype = np.result_type(*found.values())
        if dtype.kind != "f" and self._has_blanks():
            dtype = np.dtype(np.float64)  # As integers, they would turn into arbitrary numbers.
        long_integers = {key for key, value in found.items() if value.kind in "iu" and value.itemsize == 8}
        self._long_columns = [column for column, key in enumerate(column_types) if key in long_integers]
        # Beside floats, `read` rounds such integers.
        self._rounds_integers = dtype.kind == "f" and bool(long_integers)
        resolutions = {key: resolution_of(value.name) for key, value in found.items()}
        self._resolution: Array = max(resolutions.values())
        if self._resolution > min(resolutions.values()):
            self._resolution = np.array([resolutions[key] for key in column_types])
        return dtype.name

    @property
    def resolution(self) -> Array:
        return self._resolution

    def _column_types(self) -> list[Any]:
        return list(self.data.dtypes)

    def _has_blanks(self) -> bool:
        if not self._is_pandas:
            return any(self.data.null_count().row(0))
        nullable = (
            column for column, dtype in enumerate(self.data.dtypes) if not isinstance(dtype, np.dtype)
        )
        return any(self._column(column).hasnans for column in nullable)

    def _column(self, column: int) -> Any:
        return self.data.iloc[:, column] if self._is_pandas else self.data.to_series(column)

    def _cells(self, column: int, rows: slice) -> Array:
        series = self._column(column)
        return (series.iloc[rows] if self._is_pandas else series[rows]).to_numpy()

    def _numpy_type(self, column: int) -> np.dtype[Any]:
        series = self._column(column)
        own = getattr(series, "dtype", None)
        dtype = getattr(own, "numpy_dtype", None) or np.asarray(self._cells(column, slice(0))).dtype
        # Times that have a zone come as objects, which pandas would turn into nanoseconds.
        own = getattr(own, "categories", series).dtype if self._is_pandas else dtype
        dtype = own if getattr(own, "kind", "") == "M" else dtype
        if dtype.kind not in "biufO":
            assert self.names is not None
            name = "datetime64" if dtype.kind == "M" else dtype.name
            check_dtype(name, f"Column {column} ({self.names[column]!r}) of X")
        return np.dtype(np.float64 if dtype.kind in "OUS" else dtype)

    def read(self, rows: slice, columns: slice) -> Array:
        picked = columns if self._chosen is None else self._chosen[columns].tolist()
        if not self._is_pandas:
            values = self._polars_values(self.data[rows][:, picked])
        else:
            frame = (
                self.data.iloc[rows].iloc[:, picked]
                if self._chosen is not None
                else self.data.iloc[rows, columns]
            )
            try:
                values = frame.to_numpy(self.dtype, **({"na_value": np.nan} if "float" in self.dtype else {}))
            except (TypeError, ValueError):
                values = frame.astype(object).to_numpy(na_value=np.nan)
        return as_numbers(values, self.dtype, rows.start, self._numbers(columns), self.names)

    def _polars_values(self, frame: Any) -> Array:
        if all(dtype.is_numeric() for dtype in frame.dtypes):
            return frame.to_numpy()
        return np.column_stack([series.to_numpy() for series in frame])

    def kept_on(self, backend: Backend) -> Reader:
        return self if self._rounds_integers else super().kept_on(backend)

    def _values(self, window: Window, precision: str) -> tuple[Array, Array | None]:
        if not self._rounds_integers:
            return super()._values(window, precision)
        values, residue = self.read(window.rows, window.columns), self._residue(window.rows, window.columns)
        return self._kept(values, window), None if residue is None else self._kept(residue, window)

    def _residue(self, rows: slice, columns: slice) -> Array | None:
        wanted = {int(number): place for place, number in enumerate(self._numbers(columns))}
        residue = None
        for column in self._long_columns:
            if column not in wanted:
                continue
            values = self._cells(column, rows)
            remainders = split_wide_values(values, "float64")[1] if values.dtype.kind in "iu" else None
            if remainders is not None:
                residue = np.zeros((len(values), len(wanted))) if residue is None else residue
                residue[:, wanted[column]] = remainders
        return residue


class ArrowReader(FrameReader):
    def __init__(self, data: Any) -> None:
        super().__init__(data, data.schema.names)

    def _column_types(self) -> list[Any]:
        return list(self.data.schema.types)

    def _has_blanks(self) -> bool:
        return any(column.null_count for column in self.data.columns)

    def _column(self, column: int) -> Any:
        return self.data.column(column)

    def _cells(self, column: int, rows: slice) -> Array:
        return self._column(column)[rows].to_numpy(zero_copy_only=False)

    def read(self, rows: slice, columns: slice) -> Array:
        numbers = self._numbers(columns)
        values = np.column_stack([self._cells(int(column), rows) for column in numbers])
        return as_numbers(values, self.dtype, rows.start, numbers, self.names)
