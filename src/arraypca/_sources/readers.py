"""Slices of each kind of table as arrays, and the checks that need no pass over the values."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._backends import HOST, Array, Backend, backend_of, dtype_name, is_array, split_wide_values

_LIST_OF_TABLES = "Found array with dim 3: a list is read as rows. If it holds batches, pass iter(X)."


class Reader:
    """An array of any supported library, or a sparse matrix."""

    #: Whether reading makes a copy, and whether a span of columns can be read.
    copies = False
    slices_columns = True
    in_memory = True
    #: Whether `read` rounds some integers, whose remainders `residue` gives.
    mixes_wide_values = False
    names: Sequence[Any] | None = None
    header: Any = None

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape = check_shape(data.shape)
        self.origin = self.home = home_of(data)
        self.dtype = self._find_dtype()

    def _find_dtype(self) -> str:
        return check_dtype(dtype_name(self.data))

    def read(self, rows: slice, columns: slice) -> Array:
        return self.data[rows, columns]

    def residue(self, rows: slice, columns: slice) -> Array | None:
        return None


class SlicedReader(Reader):
    """Anything with a shape and row slicing, such as an HDF5 dataset; also masked and object arrays."""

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
        return _as_numbers(np.asarray(values), self.dtype, corner, None)


class FrameReader(Reader):
    """A pandas or polars data frame, whose columns may differ in type."""

    copies = True

    def __init__(self, data: Any) -> None:
        self.names, self.header = list(data.columns), data
        self._is_pandas = hasattr(data, "iloc")
        super().__init__(data)

    def _find_dtype(self) -> str:
        column_types = list(self.data.dtypes)
        examples = {column_type: column for column, column_type in reversed(list(enumerate(column_types)))}
        found = {column_type: self._numpy_type(column) for column_type, column in examples.items()}
        dtype = np.result_type(*found.values())
        if dtype.kind != "f" and self._has_blanks():
            dtype = np.dtype(np.float64)  # As integers, they would turn into arbitrary numbers.
        long_integers = {key for key, value in found.items() if value.kind in "iu" and value.itemsize == 8}
        self._long_columns = [column for column, key in enumerate(column_types) if key in long_integers]
        self.mixes_wide_values = dtype.kind == "f" and bool(long_integers)
        return dtype.name

    def _has_blanks(self) -> bool:
        if not self._is_pandas:
            return any(self.data.null_count().row(0))
        nullable = (
            column for column, dtype in enumerate(self.data.dtypes) if not isinstance(dtype, np.dtype)
        )
        return any(self._column(column).hasnans for column in nullable)

    def _column(self, column: int) -> Any:
        return self.data.iloc[:, column] if self._is_pandas else self.data.to_series(column)

    def _numpy_type(self, column: int) -> np.dtype[Any]:
        series = self._column(column)
        dtype = getattr(series.dtype, "numpy_dtype", None) or np.asarray(series.head(0).to_numpy()).dtype
        if dtype.kind not in "biufO":
            assert self.names is not None
            check_dtype(dtype.name, f"Column {column} ({self.names[column]!r}) of X")
        return np.dtype(np.float64 if dtype.kind in "OUS" else dtype)

    def read(self, rows: slice, columns: slice) -> Array:
        if not self._is_pandas:
            values = self._polars_values(self.data[rows, columns])
        else:
            frame = self.data.iloc[rows, columns]
            try:
                values = frame.to_numpy(self.dtype, **({"na_value": np.nan} if "float" in self.dtype else {}))
            except (TypeError, ValueError):
                values = frame.astype(object).to_numpy(na_value=np.nan)
        return _as_numbers(values, self.dtype, (rows.start, columns.start or 0), self.names)

    def _polars_values(self, frame: Any) -> Array:
        if all(dtype.is_numeric() for dtype in frame.dtypes):
            return frame.to_numpy()
        return np.column_stack([series.to_numpy() for series in frame])

    def residue(self, rows: slice, columns: slice) -> Array | None:
        wanted = range(self.shape[1])[columns]
        residue = None
        for column in self._long_columns:
            if column not in wanted:
                continue
            series = self._column(column)
            values = (series.iloc[rows] if self._is_pandas else series[rows]).to_numpy()
            remainders = split_wide_values(values, "float64")[1] if values.dtype.kind in "iu" else None
            if remainders is not None:
                residue = np.zeros((len(values), len(wanted))) if residue is None else residue
                residue[:, column - wanted.start] = remainders
        return residue


def _as_numbers(values: Array, dtype: str, corner: tuple[int, int], names: Sequence[Any] | None) -> Array:
    try:
        return values.astype(dtype, copy=False)
    except (TypeError, ValueError):
        for (row, column), value in np.ndenumerate(values):
            try:
                float(np.nan if value is None else value)
            except (TypeError, ValueError) as error:
                row, column = row + corner[0], column + corner[1]
                name = "" if names is None else f" ({names[column]!r})"
                raise type(error)(
                    f"Input X holds {value!r} at row {row}, column {column}{name}, counting from 0, which is "
                    f"not a number ({error}). Drop or encode that column."
                ) from None
        raise


def check_shape(shape: Sequence[int]) -> tuple[int, int]:
    shape = tuple(shape)
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape} instead. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if len(shape) > 2:
        raise ValueError(
            f"Found array with dim {len(shape)} and shape {shape}, while PCA needs rows and columns. "
            "Flatten each sample with X.reshape(len(X), -1)."
        )
    return int(shape[0]), int(shape[1])


def check_dtype(name: str, subject: str = "X") -> str:
    if "complex" in name:
        raise ValueError(
            f"Complex data not supported: {subject} is {name}. Pass real and imaginary parts as separate columns."
        )
    if name.startswith(("datetime", "timedelta")):
        raise ValueError(f"{subject} holds times ({name}). Drop them, or convert them with astype('int64').")
    if not name.startswith(("bool", "int", "uint", "float", "bfloat")):
        kind = "text" if name.lower().startswith(("str", "bytes")) else "records or other values"
        raise ValueError(f"{subject} holds {kind} ({name}), not numbers. Convert it to a numeric type first.")
    return name


def is_instance(data: object, module: str, name: str) -> bool:
    """``isinstance`` without importing: a library that is not loaded has made no objects."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(data, kind)


def is_sparse(data: object) -> bool:
    return _is_sparse_in("scipy.sparse", data) or _is_sparse_in("cupyx.scipy.sparse", data)


def home_of(data: Any) -> Backend:
    """Where the values are."""
    if is_array(data):
        return backend_of(data)
    return backend_of(data.data) if _is_sparse_in("cupyx.scipy.sparse", data) else HOST


def sparse_on_host(matrix: Any) -> Any:
    """A SciPy matrix as it is, and a CuPy one as a SciPy copy."""
    home = home_of(matrix)
    with home.active():
        return matrix if home is HOST else matrix.get()


def _is_sparse_in(module: str, data: object) -> bool:
    return is_instance(data, module, "sparray") or is_instance(data, module, "spmatrix")


def reader_for(data: Any) -> Reader:
    if isinstance(data, np.ndarray):
        if data.dtype == np.object_ or isinstance(data, np.ma.MaskedArray):
            return SlicedReader(data)
        return Reader(np.asarray(data))
    if is_array(data) or is_sparse(data):
        return Reader(data)
    if is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame"):
        if not data.shape[1]:
            return Reader(np.empty(data.shape))
        return FrameReader(data)
    if hasattr(data, "shape") and hasattr(data, "__getitem__"):
        return SlicedReader(data)
    if isinstance(data, str | bytes) or not (isinstance(data, Sequence) or hasattr(data, "__array__")):
        raise TypeError(
            f"X is a {type(data).__name__}, but PCA takes an array, a data frame, a sparse matrix, a list of "
            "rows or an iterator of batches. For an iterable of batches pass iter(X); for a file, see "
            "arraypca.analyze."
        )
    if isinstance(data, list) and data and getattr(data[0], "ndim", 1) == 2:
        raise ValueError(_LIST_OF_TABLES)
    try:
        masked = isinstance(data, list) and any(np.ma.isMaskedArray(row) for row in data)
        values = np.ma.asarray(data) if masked else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of X do not form a table; make them equally long. ({error})") from None
    if values.ndim == 3 and isinstance(data, list):
        raise ValueError(_LIST_OF_TABLES)
    return reader_for(values.astype(object) if values.dtype.kind == "U" and values.ndim == 2 else values)
