"""The fast way through a chunk of text: Arrow parses it, if every line is one plain, complete row."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..cells import MISSING
from ..table import Floats, TableRows
from .layout import Shape
from .records import text_array
from .sample import SPACES

# Given a decimal mark that no number has, Arrow leaves those with a point or a comma to the careful reader.
_NO_MARK = "\x01"
_THOUSANDS = {".": ", '’\u00a0\u202f", ",": ". '’\u00a0\u202f", _NO_MARK: " '’\u00a0\u202f"}


class TidyParser:
    """For one pass over one file. Threads may share it."""

    def __init__(self, shape: Shape, numbers: Sequence[int], texts: Sequence[int], words: Iterable[str]):
        self._shape, self._missing = shape, [*MISSING, *words]
        self._numbers, self._texts = [*map(str, numbers)], [*map(str, texts)]
        # Once a chunk has thousands separators, the plain attempt on the next would be wasted.
        self._is_grouped = False

    def parse(self, chunk: bytes, decimal: str | None, lines: range) -> TableRows | None:
        """The chunk's rows, or `None` if it needs the careful reader, which also words every error."""
        plain = None if set(self._numbers) & set(self._texts) else _plain(chunk, self._shape.delimiter)
        if plain is None:
            return None
        try:
            table, matrix, blanks = self._read(plain, decimal or _NO_MARK)
        except ValueError:
            return None
        positions = np.arange(lines.start, lines.stop)
        if table.num_rows != len(lines):
            # Arrow skips empty lines; any other shortfall is a line break inside quotes.
            ends = np.flatnonzero(np.frombuffer(plain + b"\n", np.uint8) == ord("\n"))[: len(lines)]
            positions = positions[np.diff(ends, prepend=-1) > 1]
            if table.num_rows != len(positions) or not len(positions):
                return None

        labels = [_texts(table[field]) for field in self._texts]
        finite = np.isfinite(matrix)
        if not (finite.all() and self._numbers):
            # Arrow also takes words such as "inf" and "-nan" for numbers.
            if finite.size - np.count_nonzero(finite) != blanks:
                return None
            # A row without a number may be an empty row, which is skipped and not counted as missing.
            kept: Any = finite.any(axis=1) | np.any([column.astype(bool) for column in labels], axis=0)
            if not kept.all():
                cells = plain.split(b"\n")
                separators = self._shape.delimiter.encode() + b" "
                for row in np.flatnonzero(~kept):
                    line = cells[positions[row] - lines.start]
                    if b'"' in line:
                        return None
                    kept[row] = bool(line.strip(separators))
                matrix, positions, labels = matrix[kept], positions[kept], [column[kept] for column in labels]
        return TableRows(matrix, labels, positions, self._shape.unit)

    def _read(self, chunk: bytes, decimal: str) -> tuple[Any, Floats, int]:
        """Arrow's table, the numbers, and how many of them are blank."""
        if not self._is_grouped:
            with suppress(pa.ArrowInvalid):
                table = self._table(chunk, pa.float64(), decimal)
                return table, *_matrix(table.select(self._numbers))
        table = self._table(chunk, pa.string(), decimal)
        values, blanks = _matrix(self._ungrouped(table.select(self._numbers), decimal))
        self._is_grouped = True
        return table, values.reshape(len(self._numbers), table.num_rows).T, blanks

    def _table(self, chunk: bytes, number_type: Any, decimal: str) -> Any:
        types = dict.fromkeys(self._numbers, number_type) | dict.fromkeys(self._texts, pa.string())
        lines = csv.ParseOptions(delimiter=self._shape.delimiter, newlines_in_values=b'"' in chunk)
        return self._parsed(chunk, self._shape.width, lines, types, decimal)

    def _ungrouped(self, table: Any, decimal: str) -> Any:
        """All the cells as one column of numbers. As one text they are checked several times faster than singly."""
        from pyarrow import compute

        cells = pa.concat_arrays([part for column in table.columns for part in column.chunks])
        joined = compute.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")
        marks = _THOUSANDS[decimal]
        whole = "|".join(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in marks)
        words = "|".join(re.escape(word) for word in self._missing if set(word).isdisjoint(marks))
        cell = rf" *[+-]?(?:{whole}|\d+)(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)? *|{words}"
        if not compute.match_substring_regex(joined, rf"^(?:(?:{cell})\n)*(?:{cell})$")[0].as_py():
            raise ValueError("Not all are plain numbers.")
        text = joined[0].as_buffer().to_pybytes() + b"\n"
        for mark in map(str.encode, marks):
            text = text.replace(mark, b"") if mark[:1] in text else text
        lines = csv.ParseOptions(delimiter="\t", ignore_empty_lines=False)
        return self._parsed(text, 1, lines, {"0": pa.float64()}, decimal)

    def _parsed(self, text: bytes, width: int, lines: Any, types: dict[str, Any], decimal: str) -> Any:
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(width))]
            ),
            lines,
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=self._missing,
                decimal_point=decimal,
            ),
        )


def _plain(chunk: bytes, delimiter: str) -> bytes | None:
    """The chunk as Arrow can split it, if it can."""
    if not delimiter.isascii():
        return None
    if delimiter == SPACES:
        if b"#" in chunk or b"\\" in chunk:
            return None
        if any(padding in chunk for padding in (b"  ", b"\t", b" \n", b"\n ")) or chunk.startswith(b" "):
            if b'"' in chunk:
                return None
            return b"\n".join([b" ".join(line.split()) for line in chunk.split(b"\n")])
    elif b'"' in chunk:
        ends_inside_quotes = chunk.rstrip(b"\n").rpartition(b"\n")[2].count(b'"') % 2
        if ends_inside_quotes or f'{delimiter} "'.encode() in chunk:
            return None
    return chunk


def _texts(column: Any) -> Any:
    """Equal cells share one object, which makes a column of categories several times cheaper here and after."""
    from pyarrow import compute

    coded = compute.dictionary_encode(column.combine_chunks())
    return text_array(coded.dictionary.to_pylist())[coded.indices.to_numpy()]


def _matrix(table: Any) -> tuple[Floats, int]:
    """The values, stored by column, and how many are blank."""
    if not (table.num_columns and table.num_rows):
        return np.empty((table.num_rows, table.num_columns)), 0
    matrix = table.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()
    return matrix, sum(column.null_count for column in table.columns) if np.isnan(matrix).any() else 0
