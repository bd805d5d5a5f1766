"""Tables whose columns already have types: data frames, Arrow tables, Parquet files and arrays."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import quoted
from .base import ROW_NAMES, Floats, Kind, Rows, Table, check_width, to_numpy
from .cells import AmbiguousNumberError, decimal_mark, holds_nothing, kind_of, kind_of_values, parse_columns
from .levels import with_joined_levels

_SAMPLE_ROWS = 1000
_CONVERT = "The column holds text: convert it to numbers, as decimal= and thousands= of pandas.read_csv do."


class _FramedTable(Table):
    """A table that is read as pandas frames. Numbers that it holds as text need a decimal point."""

    _shows_mark = False

    def _rows(
        self, frame: Any, numbers: Sequence[Hashable], texts: Sequence[Hashable], positions: Any, unit: str
    ) -> Rows:
        offsets = {name: offset for offset, name in enumerate(frame.columns.tolist())}
        chosen = frame.iloc[:, [offsets[name] for name in numbers]]
        typed = np.array([dtype.kind in "biuf" for dtype in chosen.dtypes], dtype=bool)
        matrix: Floats = chosen.iloc[:, typed].to_numpy(dtype=np.float64, na_value=np.nan)
        if not typed.all():
            plain, matrix = matrix, np.empty(chosen.shape)
            matrix[:, typed] = plain
            others = np.flatnonzero(~typed).tolist()
            columns = [_objects(chosen.iloc[:, field]) for field in others]
            names = [numbers[field] for field in others]
            matrix[:, others] = self._parsed(columns, names, lambda row: f"{unit} {positions[row]}")
        return Rows(matrix, [_objects(frame.iloc[:, offsets[name]]) for name in texts], positions, unit)

    def _parsed(
        self, columns: Sequence[NDArray[Any]], names: Sequence[Hashable], place: Callable[[int], str]
    ) -> Floats:
        if not self._shows_mark:
            written = [[cell if isinstance(cell, str) else "" for cell in cells] for cells in columns]
            try:
                mark = decimal_mark(
                    written, "", lambda column, row: f"{place(row)}, column {quoted(names[column])}"
                )
            except AmbiguousNumberError as error:
                raise ValueError(f"{error.finding} {_CONVERT}") from None
            self._shows_mark = mark is not None
        cells = [[*map(_cell, cells)] for cells in columns]
        return parse_columns(cells, len(columns[0]), names, ".", place, _CONVERT)


class FrameTable(_FramedTable):
    """A pandas frame. Its index names the rows."""

    def __init__(self, frame: Any, source: str = "the table") -> None:
        check_width(source, frame.shape[1])
        # Shares the data, but not later additions or renamings of columns.
        self._frame = frame.copy(deep=False)
        super().__init__(source, list(frame.columns), frame_kinds(frame))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[Rows]:
        for start in range(0, len(self._frame), self.rows_per_block):
            part = self._frame.iloc[start : start + self.rows_per_block]
            yield self._rows(part, numbers, texts, np.asarray(part.index), "row")

    def row_labels(self, offsets: NDArray[np.int64]) -> Any:
        return self._frame.index[offsets]

    def aligned(self, weights: Any) -> Floats:
        import pandas as pd

        index = self._frame.index
        # pandas users expect a series with the same labels to be matched by label.
        if isinstance(weights, pd.Series) and weights.index.is_unique and index.isin(weights.index).all():
            weights = weights.reindex(index)
        return super().aligned(weights)

    @property
    def has_index(self) -> bool:
        index = self._frame.index
        return index.name is not None or index.dtype.kind not in "iu"


class ArrowTable(_FramedTable):
    """Arrow record batches, from a polars frame or a Parquet file, converted one at a time."""

    def __init__(
        self,
        source: str,
        schema: Any,
        height: int,
        batches: Callable[[list[str], int], Iterable[Any]],
        *,
        on_disk: bool,
    ) -> None:
        check_width(source, len(schema))
        self._batches = batches
        self._on_disk = on_disk
        first = next(iter(batches(schema.names, _SAMPLE_ROWS)), None)
        sample = _to_frame(schema.empty_table() if first is None else first)
        # pandas says in the metadata which columns are its index, and which were categories.
        metadata = schema.pandas_metadata or {}
        index = [name for name in metadata.get("index_columns", []) if name in schema.names]
        columns = metadata.get("columns", [])
        coded = {column.get("field_name") for column in columns if column.get("pandas_type") == "categorical"}
        names, kinds = list(schema.names), frame_kinds(sample)
        kinds = [
            "text" if name in index or name in coded else kind
            for name, kind in zip(names, kinds, strict=True)
        ]
        self._ranges = _index_ranges(metadata, names, height)
        for name in self._ranges:
            names, kinds, index = [*names, name], [*kinds, "text"], [name]
        reading = [("format", "Parquet")] if on_disk else []
        super().__init__(source, names, kinds, reading, row_names=index[0] if index else None)
        self.levels = index
        wordy = [
            name for name in schema.names if self.kinds[name] != "number" and name not in {*index, *coded}
        ]
        blank = [name for name in wordy if holds_nothing(map(_cell, _objects(sample[name])))]
        self.settle_kinds(blank, lambda cells: kind_of_values(map(_cell, cells)))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[Rows]:
        start, unit = 0, f"{self.source}, row" if self._on_disk else "row"
        stored = [str(name) for name in dict.fromkeys([*numbers, *texts]) if name not in self._ranges]
        for batch in self._batches(stored, self.rows_per_block):
            frame, offsets = _to_frame(batch), np.arange(start, start + len(batch))
            for name, labels in self._ranges.items():
                frame = frame.assign(**{name: labels.start + labels.step * offsets})
            yield self._rows(frame, numbers, texts, offsets + self._on_disk, unit)
            start += len(batch)


def _index_ranges(metadata: Any, names: Sequence[str], height: int) -> dict[str, range]:
    """A RangeIndex is stored as its bounds alone. The default one names nothing."""
    for index in metadata.get("index_columns", []):
        if isinstance(index, dict) and index.get("kind") == "range":
            labels = range(index["start"], index["stop"], index["step"])
            name = ROW_NAMES if index["name"] is None or str(index["name"]) in names else str(index["name"])
            # Programs that filter the rows leave the metadata as it was.
            if len(labels) == height and (index["name"] is not None or labels != range(height)):
                return {name: labels}
    return {}


class ArrayTable(Table):
    """A matrix of any array library."""

    def __init__(self, array: Any, source: str | None = None) -> None:
        if array.ndim != 2:
            raise ValueError(
                f"{source or 'The array'} has shape {tuple(array.shape)}, but a table has rows and columns. "
                "Reshape it to two dimensions."
            )
        dtype = to_numpy(array[: min(1, array.shape[0]), :]).dtype
        if dtype.kind not in "biuf":
            raise ValueError(
                f"{source or 'The array'} holds {dtype}, not real numbers. Put text in a data frame."
            )
        width = array.shape[1]
        check_width(source or "The array", width)
        self._array, self._on_disk = array, source is not None
        names: list[Hashable] = [f"V{field + 1}" if source else field for field in range(width)]
        reading = [("format", "npy")] if source else []
        super().__init__(source or "the array", names, ["number"] * width, reading, named=False)

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[Rows]:
        fields = self.offsets_of(numbers)
        height = self._array.shape[0]
        unit = f"{self.source}, row" if self._on_disk else "row"
        for start in range(0, height, self.rows_per_block):
            stop = min(start + self.rows_per_block, height)
            part = to_numpy(self._array[start:stop, :])
            matrix = np.ma.filled(part[:, fields].astype(np.float64, copy=False), np.nan)
            labels = [np.asarray(part[:, field]) for field in self.offsets_of(texts)]
            yield Rows(matrix, labels, np.arange(start, stop) + self._on_disk, unit)


def open_parquet(path: Path, source: str) -> Table:
    with _parquet_file(path, source) as file:
        schema, height = file.schema_arrow, file.metadata.num_rows
    return ArrowTable(source, schema, height, partial(_parquet_batches, path, source), on_disk=True)


@contextmanager
def _parquet_file(path: Path, source: str) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Without these two settings Arrow keeps whole row groups in memory.
        with pq.ParquetFile(path, buffer_size=1 << 18, pre_buffer=False) as file:
            yield file
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source} is a damaged Parquet file ({error}). Copy it again.") from None


def _parquet_batches(path: Path, source: str, columns: list[str], size: int) -> Iterator[Any]:
    with _parquet_file(path, source) as file:
        yield from file.iter_batches(size, columns=columns)


def open_arrow(table: Any) -> Table:
    batches = partial(_arrow_batches, table)
    return with_joined_levels(ArrowTable("the table", table.schema, len(table), batches, on_disk=False))


def _arrow_batches(table: Any, columns: list[str], size: int) -> Any:
    return table.select(columns).to_batches(size)


def open_npy(path: Path, source: str) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise ValueError(
            f"{source} is not a complete npy file of numbers ({error}). Save it again."
        ) from None
    return ArrayTable(array, source)


def frame_kinds(frame: Any) -> list[Kind]:
    # Taking each column out of a wide frame would cost more than the analysis.
    begins_filled = frame.iloc[:1].notna().to_numpy().any(axis=0)
    return [
        "number" if dtype.kind in "biuf" and filled else _series_kind(frame.iloc[:, field])
        for field, (dtype, filled) in enumerate(zip(frame.dtypes, begins_filled, strict=True))
    ]


def _series_kind(series: Any) -> Kind:
    present = series.dropna()
    if series.dtype.kind == "c":
        raise ValueError(f"Column {quoted(series.name)} is complex. Split it into real and imaginary parts.")
    if present.empty:
        return "empty"
    if series.dtype.name == "category":
        return "text"
    if series.dtype.kind in "biufmM":
        return "date" if series.dtype.kind in "mM" else "number"
    # One stray word turns a column of numbers into objects or strings.
    sample = [*map(_cell, present.iloc[:_SAMPLE_ROWS])]
    if holds_nothing(sample) and (later := kind_of_values(map(_cell, present))) != "empty":
        return later
    return kind_of(sample)


def _objects(series: Any) -> NDArray[Any]:
    cells: NDArray[Any] = series.astype(object).to_numpy(copy=True)
    cells[series.isna().to_numpy()] = None
    return cells


def _cell(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _to_frame(batch: Any) -> Any:
    return batch.to_pandas(ignore_metadata=True, date_as_object=False)
