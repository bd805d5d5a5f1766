"""pandas frames, and what a table that is read as pandas frames shares with them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import (
    AmbiguousNumberError,
    Kind,
    decimal_mark,
    holds_nothing,
    kind_of,
    kind_of_values,
)
from .messages import quoted
from .table import Floats, ReadOptions, Table, TableRows, check_width, narrow_types

SAMPLE_ROWS = 1000
_CONVERT = "The column holds text: convert it to numbers, as decimal= and thousands= of pandas.read_csv do."


class FramedTable(Table):
    """A table that is read as pandas frames. Numbers that it holds as text need a decimal point."""

    _shows_mark = False
    _options: ReadOptions

    def _rows(
        self, frame: Any, numbers: Sequence[Hashable], texts: Sequence[Hashable], positions: Any, unit: str
    ) -> TableRows:
        offsets = {name: offset for offset, name in enumerate(frame.columns.tolist())}
        chosen = _columns(frame, [offsets[name] for name in numbers])
        typed = np.array([dtype.kind in "biuf" for dtype in chosen.dtypes], dtype=bool)
        matrix: Floats = _columns(chosen, np.flatnonzero(typed).tolist()).to_numpy(
            dtype=np.float64, na_value=np.nan
        )
        if not typed.all():
            plain, matrix = matrix, np.empty(chosen.shape)
            matrix[:, typed] = plain
            others = np.flatnonzero(~typed).tolist()
            columns = [as_objects(chosen.iloc[:, field]) for field in others]
            names = [numbers[field] for field in others]
            matrix[:, others] = self._parsed(columns, names, lambda row: f"{unit} {positions[row]}")
        return TableRows(
            matrix, [as_objects(frame.iloc[:, offsets[name]]) for name in texts], positions, unit
        )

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
        cells = [
            self._options.codes.of(name).without_words([*map(as_cell, cells)])
            for name, cells in zip(names, columns, strict=True)
        ]
        return self.number_readers[0].parse(cells, len(columns[0]), names, ".", place, _CONVERT)


class FrameTable(FramedTable):
    """A pandas frame. Its index names the rows."""

    is_indexed = True

    def __init__(self, frame: Any, source: str, options: ReadOptions) -> None:
        check_width(source, frame.shape[1])
        # Shares the data, but not later additions or renamings of columns.
        self._frame = frame.copy(deep=False)
        self._options = options.among(list(frame.columns))
        super().__init__(source, list(frame.columns), frame_kinds(frame, self._options))
        self.number_readers = [options.number_reader()]
        self.narrow_types = narrow_types(self.names, frame.dtypes)
        self.orders = {
            name: list(dtype.categories)
            for name, dtype in frame.dtypes.items()
            if hasattr(dtype, "categories")
        }

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        for start in range(0, len(self._frame), self.rows_per_block):
            part = self._frame.iloc[start : start + self.rows_per_block]
            yield self._rows(part, numbers, texts, np.asarray(part.index), "row")

    def row_labels(self, offsets: NDArray[np.int64]) -> Any:
        return self._frame.index[offsets]

    @property
    def has_index(self) -> bool:
        index = self._frame.index
        return index.name is not None or index.dtype.kind not in "iu"


def _columns(frame: Any, fields: list[int]) -> Any:
    """A slice is a view, whereas a list makes pandas copy."""
    is_run = bool(fields) and fields == [*range(fields[0], fields[0] + len(fields))]
    return frame.iloc[:, slice(fields[0], fields[-1] + 1) if is_run else fields]


def frame_kinds(frame: Any, options: ReadOptions) -> list[Kind]:
    # Taking each column out of a wide frame would cost more than the analysis.
    begins_filled = frame.iloc[:1].notna().to_numpy().any(axis=0)
    return [
        "number" if dtype.kind in "biuf" and filled else _series_kind(frame.iloc[:, field], options)
        for field, (dtype, filled) in enumerate(zip(frame.dtypes, begins_filled, strict=True))
    ]


def _series_kind(series: Any, options: ReadOptions) -> Kind:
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
    sample = options.codes.of(series.name).without_words([*map(as_cell, present.iloc[:SAMPLE_ROWS])])
    if holds_nothing(sample) and (later := kind_of_cells(series.name, present, options)) != "empty":
        return later
    return kind_of(sample, as_is=options.as_is)


def kind_of_cells(name: Hashable, cells: Iterable[object], options: ReadOptions) -> Kind:
    return kind_of_values(options.codes.of(name).without_words([*map(as_cell, cells)]), as_is=options.as_is)


def as_objects(series: Any) -> NDArray[Any]:
    cells: NDArray[Any] = series.astype(object).to_numpy(copy=True)
    cells[series.isna().to_numpy()] = None
    return cells


def as_cell(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
