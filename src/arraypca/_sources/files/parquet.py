"""Parquet files, alone or as the parts of one table: a column of vectors, or plain columns."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow
import pyarrow.parquet

from ..._backends import Array
from ..names import listed
from ..readers.arrow_vectors import (
    as_matrix,
    data_columns,
    element_type,
    first_width,
    rival_columns,
    vector_columns,
)
from ..readers.lazy import LazyRows
from .stored import File, ParquetColumns, Stored, choice_error, reading

_SUFFIXES = (".parquet", ".parq", ".pq")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_ERRORS = (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, OSError)
# Lists are decoded fastest in batches whose levels and values stay in the cache.
_LIST_VALUES, _PLAIN_VALUES, _FEWEST_PLAIN_ROWS = 2**18, 2**21, 1024
# Without a buffer, pyarrow reads a row group's whole column at once, and one row group may be most of the data.
_BUFFER_BYTES = 2**16


class Part(NamedTuple):
    file: File
    schema: Any
    #: The number of rows in each row group.
    heights: list[int]

    def batches(self, columns: Sequence[str], height: int, first_group: int = 0) -> Iterator[Any]:
        with _opened(self.file) as reader:
            # One reader of all the groups would keep what it has read of each.
            for group in range(first_group, len(self.heights)):
                yield from reader.iter_batches(height, [group], columns, use_threads=len(columns) > 1)


def open_parquet(given: Sequence[File], name: str | None) -> Stored:
    files = [each for file in given for each in files_in(file)]
    parts, paths = parts_of(files), [file.path for file in files]
    schema = parts[0].schema
    vectors, plain = vector_columns(schema), data_columns(schema)
    if name is None and not vectors:
        return Stored(_plain_columns(parts, plain), paths)
    rivals = rival_columns(schema)
    if name is None and len(vectors) == 1 and not rivals:
        name = vectors[0]
    if name in vectors:
        return Stored(Vectors(parts, name), paths, name)
    more = f" For plain columns, such as {listed([*map(repr, rivals)])}, read those with pyarrow, and pass the table."
    raise vectors_error(given[0], vectors, name, more * bool(rivals))


def vectors_error(file: File, vectors: Sequence[str], name: str | None, more: str = "") -> ValueError:
    """`name` is none of the `vectors`, or a choice is needed."""
    if not vectors:
        return ValueError(f"{file} has no column of vectors. Leave out {name!r}, to read all its columns.")
    fault = (
        f"has no column of vectors called {name!r}. It has"
        if name
        else "has several columns that could be the data:"
    )
    return choice_error(file, fault, {column: f"{column!r} (vectors)" for column in vectors}, more)


def files_in(given: File) -> list[File]:
    """A folder's parts, or the one file."""
    if not given.path.is_dir():
        return [given]
    if not (paths := [*_parts_in(given.path)]):
        raise ValueError(
            f"The folder {given} holds no Parquet file. Pass one that does, or the path of a file."
        )
    return [File(path, os.path.join(given.called, path.relative_to(given.path))) for path in paths]


def partition_of(file: File, given: File) -> dict[str, str | None]:
    """The columns that Hive's layout keeps in the names of folders, as in ``lang=en``."""
    pairs = (folder.partition("=") for folder in file.path.relative_to(given.path).parts[:-1])
    return {
        unquote(key): None if value == _HIVE_NULL else unquote(value) for key, sign, value in pairs if sign
    }


def parts_of(files: Sequence[File]) -> list[Part]:
    """A writer cannot always tell the types of a part that has no rows, so those are left out, unless all are."""
    parts = [*map(_part, files)]
    return [part for part in parts if any(part.heights)] or parts[:1]


def height_of(parts: Sequence[Part]) -> int:
    return sum(sum(part.heights) for part in parts)


def require_same_columns(parts: Sequence[Part]) -> None:
    names = {*data_columns(parts[0].schema)}
    for part in parts:
        if odd := sorted(names ^ {*data_columns(part.schema)}):
            raise ValueError(
                f"Only one of {parts[0].file} and {part.file} has the column {odd[0]!r}. Give every part the same "
                "columns."
            )


def _parts_in(folder: Path) -> Iterator[Path]:
    """In the order of their names, with part 2 before part 10. Writers mark other files by a leading . or _."""

    def order(path: Path) -> tuple[list[Any], str]:
        pieces = re.split(r"([0-9]+)", path.name)
        return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name

    for path in sorted(folder.glob("[!._]*"), key=order):
        if path.is_dir():
            yield from _parts_in(path)
        elif path.suffix in _SUFFIXES or _has_signature(path):
            yield path


def _has_signature(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _part(file: File) -> Part:
    with _opened(file) as reader:
        heights = [reader.metadata.row_group(group).num_rows for group in range(reader.num_row_groups)]
        return Part(file, reader.schema_arrow, heights)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    with (
        reading(file, *_ERRORS),
        pyarrow.parquet.ParquetFile(file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as reader,
    ):
        yield reader


def _plain_columns(parts: list[Part], names: list[str]) -> ParquetColumns:
    require_same_columns(parts)
    height, n_rows = max(_FEWEST_PLAIN_ROWS, _PLAIN_VALUES // max(1, len(names))), height_of(parts)

    def batches() -> Iterator[Any]:
        if not n_rows:
            yield parts[0].schema.empty_table().select(names)
        yield from (batch.select(names) for part in parts for batch in part.batches(names, height))

    return ParquetColumns(batches, n_rows)


class Vectors(LazyRows):
    def __init__(self, parts: list[Part], name: str) -> None:
        self._parts, self._name = parts, name
        for part in parts:
            if name not in vector_columns(part.schema):
                raise ValueError(
                    f"{part.file} has no column of vectors called {name!r}, which {parts[0].file} has. Give every "
                    "part the same columns."
                )
        self.dtype = np.result_type(*{element_type(part.schema.field(name).type) for part in parts})
        first = next(parts[0].batches([name], 1), None)
        self.shape = height_of(parts), 0 if first is None else first_width(first[name], 0)
        # The rows that were decoded last, the number of the first of them, and those that follow.
        self._decoded, self._start = np.empty((0, 0)), -1
        self._following: Iterator[tuple[int, Array]] = iter(())

    def rows(self, start: int, stop: int) -> Array:
        if not self._start <= start <= self._start + len(self._decoded):
            self._following, self._decoded, self._start = self._from(start), np.empty((0, 0)), start
        rows, row = np.empty((stop - start, self.shape[1]), self.dtype), start
        while row < stop:
            if len(piece := self._decoded[row - self._start : stop - self._start]):
                rows[row - start :][: len(piece)] = piece
                row += len(piece)
            else:
                # Should this raise, a further call finds nothing decoded, and starts afresh.
                self._decoded, self._start = np.empty((0, 0)), -1
                self._start, self._decoded = next(self._following)
        return rows

    def _from(self, row: int) -> Iterator[tuple[int, Array]]:
        """Matrices and their first rows, from the start of the row group that holds this one."""
        start, width = 0, self.shape[1]
        for part in self._parts:
            ends = start + np.cumsum(part.heights)
            if (group := int(np.searchsorted(ends, row, "right"))) < len(ends):
                start = int(ends[group]) - part.heights[group]
                for batch in part.batches([self._name], max(1, _LIST_VALUES // max(1, width)), group):
                    yield start, self._matrix(batch[self._name], start, part, int(ends[0]) - part.heights[0])
                    start += len(batch)
            start = int(ends[-1])

    def _matrix(self, vectors: Any, start: int, part: Part, part_start: int) -> Array:
        """A fault is placed within its own file, where it can be looked up."""
        return as_matrix(
            vectors, self.shape[1], start - part_start, f" of {part.file}" * (len(self._parts) > 1)
        )
