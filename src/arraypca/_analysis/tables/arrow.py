"""Arrow record batches: Parquet files, and polars and Arrow tables."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .frames import SAMPLE_ROWS, FramedTable, as_objects, frame_kinds, kind_of_cells
from .levels import with_joined_levels
from .table import ROW_NAMES, ReadOptions, Table, TableRows, check_width, narrow_types


class ArrowTable(FramedTable):
    """Arrow record batches, from a polars frame or a Parquet file, converted one at a time."""

    def __init__(
        self,
        source: str,
        schema: Any,
        height: int,
        batches: Callable[[list[str], int], Iterable[Any]],
        options: ReadOptions,
        *,
        on_disk: bool,
    ) -> None:
        check_width(source, len(schema))
        options = options.among(schema.names)
        self._batches, self._options = batches, options
        self._on_disk = on_disk
        first = next(iter(batches(schema.names, SAMPLE_ROWS)), None)
        sample = _to_frame(schema.empty_table() if first is None else first)
        # pandas says in the metadata which columns are its index, and which were categories.
        metadata = schema.pandas_metadata or {}
        index = [name for name in metadata.get("index_columns", []) if name in schema.names]
        columns = metadata.get("columns", [])
        coded = {column.get("field_name") for column in columns if column.get("pandas_type") == "categorical"}
        names, kinds = list(schema.names), frame_kinds(sample, options)
        kinds = [
            "text" if name in index or name in coded else kind
            for name, kind in zip(names, kinds, strict=True)
        ]
        self._ranges = _index_ranges(metadata, names, height)
        for name in self._ranges:
            names, kinds, index = [*names, name], [*kinds, "text"], [name]
        reading = [("format", "Parquet")] if on_disk else []
        super().__init__(source, names, kinds, reading, row_names=index[0] if index else None)
        self.number_readers = [options.number_reader()]
        self.levels, self.narrow_types = index, narrow_types(schema.names, sample.dtypes)
        self.vectors = [field.name for field in schema if hasattr(field.type, "value_field")]
        wordy = [
            name for name in schema.names if self.kinds[name] != "number" and name not in {*index, *coded}
        ]
        blank = [name for name in wordy if kind_of_cells(name, as_objects(sample[name]), options) == "empty"]
        self.settle_kinds(blank, partial(kind_of_cells, options=options))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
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


def open_parquet(path: Path, source: str, options: ReadOptions) -> Table:
    with _parquet_file(path, source) as file:
        schema, height = file.schema_arrow, file.metadata.num_rows
    return ArrowTable(source, schema, height, partial(_parquet_batches, path, source), options, on_disk=True)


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


def open_arrow(table: Any, options: ReadOptions) -> Table:
    batches = partial(_arrow_batches, table)
    return with_joined_levels(
        ArrowTable("the table", table.schema, len(table), batches, options, on_disk=False)
    )


def _arrow_batches(table: Any, columns: list[str], size: int) -> Any:
    return table.select(columns).to_batches(size)


def _to_frame(batch: Any) -> Any:
    import pyarrow as pa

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
