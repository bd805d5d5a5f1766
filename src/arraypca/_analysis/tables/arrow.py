"""Arrow record batches: Parquet files, and polars and Arrow tables."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ..._sources.files import parquet
from ..._sources.files.stored import File
from ..._sources.readers.arrow_vectors import arrow_rows, vector_columns
from .frames import SAMPLE_ROWS, FramedTable, as_objects, frame_kinds, kind_of_cells
from .levels import with_joined_levels
from .table import ROW_NAMES, ReadOptions, Table, TableRows, check_width, narrow_types
from .vectors import VectorTable, choice_of_columns, chosen_vectors

#: Starts a pass over some columns, in batches of at most so many rows.
Batches = Callable[[list[str], int], Iterable[Any]]


class ArrowTable(FramedTable):
    """Arrow record batches, from a polars frame or a Parquet file, converted one at a time."""

    def __init__(
        self,
        source: str,
        schema: Any,
        height: int,
        batches: Batches,
        options: ReadOptions,
        *,
        on_disk: bool,
        partitions: Sequence[str],
    ) -> None:
        check_width(source, len(schema))
        options = options.among(schema.names)
        self._batches, self._options = batches, options
        self._on_disk = on_disk
        # Lists and records are slow to spell out. So they are not sampled, and come last, where no rule looks
        # for the names of the rows.
        self._nested = [
            field.name
            for field in schema
            if pa.types.is_nested(getattr(field.type, "storage_type", field.type))
        ]
        flat = [name for name in schema.names if name not in self._nested]
        first = next(iter(batches(flat, SAMPLE_ROWS)), None)
        sample = _to_frame(schema.empty_table().select(flat) if first is None else first)
        # pandas says in the metadata which columns are its index, and which were categories.
        metadata = schema.pandas_metadata or {}
        index = [name for name in metadata.get("index_columns", []) if name in schema.names]
        columns = metadata.get("columns", [])
        coded = {column.get("field_name") for column in columns if column.get("pandas_type") == "categorical"}
        coded |= {*partitions}
        names, found = [*flat, *self._nested], dict(zip(flat, frame_kinds(sample, options), strict=True))
        kinds = ["text" if name in index or name in coded else found.get(name, "text") for name in names]
        self._ranges = _index_ranges(metadata, names, height)
        for name in self._ranges:
            names, kinds, index = [*names, name], [*kinds, "text"], [name]
        reading = [("format", "Parquet")] if on_disk else []
        super().__init__(source, names, kinds, reading, row_names=index[0] if index else None)
        self.number_readers, self.partitions = [options.number_reader()], partitions
        self.levels, self.narrow_types = index, narrow_types(flat, sample.dtypes)
        self.arrow_types = {field.name: field.type for field in schema if field.name not in self._nested}
        self.arrow_types |= dict.fromkeys(self._ranges, pa.int64())
        wordy = [name for name in flat if self.kinds[name] != "number" and name not in {*index, *coded}]
        blank = [name for name in wordy if kind_of_cells(name, as_objects(sample[name]), options) == "empty"]
        self.settle_kinds(blank, partial(kind_of_cells, options=options))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        start, unit = 0, f"{self.source}, row" if self._on_disk else "row"
        stored = [str(name) for name in dict.fromkeys([*numbers, *texts]) if name not in self._ranges]
        for batch in self._batches(stored, self.rows_per_block):
            frame, offsets = _to_frame(batch), np.arange(start, start + len(batch))
            for name, labels in self._ranges.items():
                frame = frame.assign(**{name: labels.start + labels.step * offsets})
            rows = self._rows(frame, numbers, texts, offsets + self._on_disk, unit)
            for field, column in enumerate(texts):
                if column in self._nested:
                    cells = batch[column].to_pylist()
                    rows.texts[field] = np.array(
                        [None if each is None else str(each) for each in cells], object
                    )
                # With a blank among them, pandas holds integers as floats, which would round a long ID.
                elif (
                    column in stored and batch[column].null_count and pa.types.is_integer(batch[column].type)
                ):
                    rows.texts[field] = np.array(batch[column].to_pylist(), object)
            yield rows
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


def open_parquet(file: File, name: str | None, options: ReadOptions) -> Table:
    """A file or a folder of them. Each pass looks at the files afresh, so that a change is noticed."""
    files = parquet.files_in(file)
    parquet.require_same_columns(parts := parquet.parts_of(files))
    schema, vectors = parts[0].schema, vector_columns(parts[0].schema)
    chosen = chosen_vectors(schema, options) if name is None else [name]
    if chosen is None or not {*chosen} <= {*vectors}:
        raise parquet.vectors_error(file, vectors, name, "" if name else f" Or {choice_of_columns(schema)}")

    partitions = {part.file: parquet.partition_of(part.file, file) for part in parts}
    keys = [key for key in dict.fromkeys(chain(*partitions.values())) if key not in schema.names]
    added = pa.schema([(key, pa.string()) for key in keys])
    # Each part holds only its own span of a RangeIndex.
    ranges = {
        part.file: _index_ranges(part.schema.pandas_metadata or {}, schema.names, sum(part.heights))
        for part in parts
    }
    index = next((name for name in ranges[parts[0].file] if name != ROW_NAMES), None)
    if len(parts) > 1 and index is not None and all(index in each for each in ranges.values()):
        added = added.append(pa.field(index, pa.int64()))
        metadata = {**schema.pandas_metadata, "index_columns": [index]}
        schema = schema.with_metadata({"pandas": json.dumps(metadata)})
    schema = pa.schema([*schema, *added], schema.metadata)

    def batches(columns: list[str], size: int) -> Iterator[Any]:
        for part in parquet.parts_of(files):
            start = 0
            for batch in part.batches([name for name in columns if name not in added.names], size):
                for field in added:
                    if field.name in columns:
                        cells = (
                            ranges[part.file][field.name][start : start + len(batch)]
                            if field.name == index
                            else [partitions[part.file].get(field.name)] * len(batch)
                        )
                        batch = batch.append_column(field, pa.array(cells, field.type))
                start += len(batch)
                yield batch

    def matrix(column: str) -> Any:
        return parquet.Vectors(parquet.parts_of(files), column)

    height = parquet.height_of(parts)
    return _opened(
        file.called, schema, height, batches, matrix, chosen, options, on_disk=True, partitions=keys
    )


def open_arrow(table: Any, options: ReadOptions) -> Table:
    if (chosen := chosen_vectors(table.schema, options)) is None:
        raise ValueError(f"Several columns could be the data, so {choice_of_columns(table.schema)}")

    def matrix(column: str) -> Any:
        return arrow_rows(table[column], 0, "")

    batches = partial(_arrow_batches, table)
    return with_joined_levels(
        _opened("the table", table.schema, len(table), batches, matrix, chosen, options, on_disk=False)
    )


def _opened(
    source: str,
    schema: Any,
    height: int,
    batches: Batches,
    matrix: Callable[[str], Any],
    vectors: list[str],
    options: ReadOptions,
    *,
    on_disk: bool,
    partitions: Sequence[str] = (),
) -> Table:
    for name in vectors:
        schema = schema.remove(schema.names.index(name))
    table = ArrowTable(source, schema, height, batches, options, on_disk=on_disk, partitions=partitions)
    matrices = {name: partial(matrix, name) for name in vectors}
    return VectorTable(table, matrices, options, on_disk=on_disk) if vectors else table


def _arrow_batches(table: Any, columns: list[str], size: int) -> Any:
    return table.select(columns).to_batches(size)


def _to_frame(batch: Any) -> Any:
    # polars numbers its categories with unsigned integers, which pyarrow before 23 cannot convert.
    for number, field in enumerate(batch.schema):
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(field.type.index_type):
            signed = pa.dictionary(pa.int64(), field.type.value_type, field.type.ordered)
            batch = batch.set_column(number, field.name, batch.column(number).cast(signed))
        elif field.type == pa.time64("ns"):  # Python's times end at microseconds.
            batch = batch.set_column(
                number, field.name, batch.column(number).cast(pa.time64("us"), safe=False)
            )
    return batch.to_pandas(ignore_metadata=True, date_as_object=False)
