"""The fast way through a chunk of text: Arrow parses it, if every line is one plain, complete row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..cells import MISSING
from ..table import TableRows
from .layout import Shape
from .records import text_array
from .sample import SPACES

# Given a decimal mark that no number has, Arrow leaves those with a point or a comma to the careful reader.
_NO_MARK = "\x01"


def read_tidy(
    chunk: bytes,
    shape: Shape,
    decimal: str | None,
    lines: range,
    numbers: Sequence[int],
    texts: Sequence[int],
) -> TableRows | None:
    """The chunk's rows, or `None` if it needs the careful reader, which also words every error."""
    if set(numbers) & set(texts) or not shape.delimiter.isascii():
        return None
    if shape.delimiter == SPACES:
        if b"#" in chunk or b"\\" in chunk:
            return None
        if any(padding in chunk for padding in (b"  ", b"\t", b" \n", b"\n ")) or chunk.startswith(b" "):
            if b'"' in chunk:
                return None
            chunk = b"\n".join([b" ".join(line.split()) for line in chunk.split(b"\n")])
    elif b'"' in chunk:
        ends_inside_quotes = chunk.rstrip(b"\n").rpartition(b"\n")[2].count(b'"') % 2
        if ends_inside_quotes or f'{shape.delimiter} "'.encode() in chunk:
            return None

    types = {str(field): pa.float64() for field in numbers} | {str(field): pa.string() for field in texts}
    try:
        table = csv.read_csv(
            pa.BufferReader(chunk),
            csv.ReadOptions(
                use_threads=False, block_size=len(chunk) + 1, column_names=[*map(str, range(shape.width))]
            ),
            csv.ParseOptions(delimiter=shape.delimiter, newlines_in_values=b'"' in chunk),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING),
                decimal_point=decimal or _NO_MARK,
            ),
        )
    except pa.ArrowInvalid:
        return None
    positions = np.arange(lines.start, lines.stop)
    if table.num_rows != len(lines):
        # Arrow skips empty lines; any other shortfall is a line break inside quotes.
        positions = positions[[bool(line) for line in chunk.split(b"\n")[: len(lines)]]]
        if table.num_rows != len(positions) or not len(positions):
            return None

    labels = [text_array(table[str(field)].to_pylist()) for field in texts]
    if not numbers:
        return TableRows(np.empty((len(positions), 0)), labels, positions, shape.unit)
    numeric = table.select(range(len(numbers)))
    matrix = numeric.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True).to_numpy()
    finite = np.isfinite(matrix)
    if not finite.all():
        # Arrow also takes words such as "inf" and "-nan" for numbers.
        blanks = sum(column.null_count for column in numeric.columns)
        if finite.size - np.count_nonzero(finite) != blanks:
            return None
        # A row without a number may be an empty row, which is skipped and not counted as missing.
        kept = finite.any(axis=1)
        if not kept.all():
            cells = chunk.split(b"\n")
            separators = shape.delimiter.encode() + b" "
            for row in np.flatnonzero(~kept):
                line = cells[positions[row] - lines.start]
                if b'"' in line:
                    return None
                kept[row] = bool(line.strip(separators))
            matrix, positions, labels = matrix[kept], positions[kept], [column[kept] for column in labels]
    return TableRows(matrix, labels, positions, shape.unit)
