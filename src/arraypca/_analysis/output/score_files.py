"""The scores of new rows as a CSV, Parquet or npy file, written a block at a time.

An npy file has no place for the rows' names, so they go into a Parquet file beside it. That one also holds the
digest by which the npy file is known to be ours.
"""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..._sources import narrowed
from ..._store import Output, replacing, require_movable
from ..tables.messages import printable
from ..tables.table import Floats
from .paths import checked_output
from .spreadsheet import Sheet

_MARK = b"arraypca.scores"
_ROW_GROUP_BYTES = 2**24


class Scores(NamedTuple):
    label: Hashable
    #: The labels' Arrow type; or None, if they are to be text.
    label_type: Any
    components: Sequence[str]
    blocks: Iterable[tuple[Any, Floats]]


@contextmanager
def score_file(path: Path, dtype: str, inputs: Sequence[Path]) -> Iterator[Callable[[Scores], None]]:
    """A function that writes a draft, afresh each time. The last one takes the file's place if all goes well."""
    writer: Callable[..., None]
    match path.suffix.lower():
        case ".npy":
            outputs, writer = {path: _NPY, _ids_beside(path): _PARQUET}, partial(_write_npy, np.dtype(dtype))
        case ".parquet":
            outputs, writer = {path: _PARQUET}, partial(_write_parquet, np.dtype(dtype))
        case _:
            outputs, writer = {path: _CSV}, partial(write_csv, for_excel=True)
    for each, kind in outputs.items():
        checked_output(each, kind, inputs)
        require_movable(each)
        if folder := next((one for one in inputs if one.is_dir() and _is_within(each, one)), None):
            raise ValueError(
                f"{printable(each)} would become a part of the input {printable(folder)}. Write it elsewhere."
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(each, kind)) for each, kind in outputs.items()]

        def write(scores: Scores) -> None:
            for draft in drafts:
                draft.seek(0)
                draft.truncate()
            writer(scores, *drafts)
            # A full disk must show before either file is replaced.
            for draft in drafts:
                draft.flush()
                os.fsync(draft.fileno())

        yield write
        for each in outputs:
            require_movable(each)


def _ids_beside(path: Path) -> Path:
    return path.with_suffix(".ids.parquet")


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def write_csv(scores: Scores, file: IO[bytes], *, for_excel: bool, for_terminal: bool = False) -> None:
    sheet = Sheet(file, [scores.label, *scores.components], for_excel=for_excel, for_terminal=for_terminal)
    for labels, values in scores.blocks:
        sheet.write([labels], values)


def _write_parquet(dtype: np.dtype[Any], scores: Scores, file: IO[bytes]) -> None:
    _write_table(file, scores, dtype, _in_type(scores.blocks, dtype), lambda: None)


def _write_npy(dtype: np.dtype[Any], scores: Scores, file: IO[bytes], ids: IO[bytes]) -> None:
    def write_header(height: int) -> None:
        """NumPy pads it, so that its length does not depend on the height."""
        file.seek(0)
        shape = height, len(scores.components)
        npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})

    def labels_alone() -> Iterator[tuple[Any, NDArray[Any]]]:
        write_header(height := 0)
        for labels, values in _in_type(scores.blocks, dtype):
            file.write(values.tobytes())
            height += len(values)
            yield labels, np.empty((len(values), 0), dtype)
        write_header(height)
        file.flush()

    _write_table(
        ids, scores._replace(components=[]), dtype, labels_alone(), partial(_digest, Path(file.name))
    )


def _in_type(
    blocks: Iterable[tuple[Any, Floats]], dtype: np.dtype[Any]
) -> Iterator[tuple[Any, NDArray[Any]]]:
    start = 0
    for labels, values in blocks:
        try:
            values = narrowed(values, dtype, start)
        except ValueError as error:
            error.add_note(f"Here that is --dtype float{16 * dtype.itemsize}.")
            raise
        yield labels, values
        start += len(values)


def _write_table(
    file: IO[bytes],
    scores: Scores,
    dtype: np.dtype[Any],
    blocks: Iterable[tuple[Any, NDArray[Any]]],
    digest: Callable[[], str | None],
) -> None:
    label = f"{scores.label}{'_' * (scores.label in scores.components)}"
    label_type = getattr(
        scores.label_type, "value_type", scores.label_type
    )  # Categories are written as values.
    fields = [(name, pa.from_numpy_dtype(dtype)) for name in scores.components]
    schema = pa.schema([(label, pa.string() if label_type is None else label_type), *fields])
    # Scores never repeat, so looking for a dictionary would only cost time.
    with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
        height = 0
        for labels, values in _row_groups((_label_array(cells, label_type), part) for cells, part in blocks):
            writer.write_table(pa.table([labels, *np.ascontiguousarray(values.T)], schema=schema))
            height += len(values)
        mark = {"columns": schema.names, "rows": height, "npy": digest()}
        writer.add_key_value_metadata({_MARK: json.dumps(mark)})


def _label_array(cells: Any, label_type: Any) -> Any:
    if label_type is None:
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return pa.array(cells, label_type)


def _row_groups(blocks: Iterable[tuple[Any, NDArray[Any]]]) -> Iterator[tuple[Any, NDArray[Any]]]:
    """Short row groups are slow to read, and their statistics make a long footer."""
    labels, values, size = [], [], 0
    for cells, part in blocks:
        labels.append(cells)
        values.append(part)
        if (size := size + cells.nbytes + part.nbytes) >= _ROW_GROUP_BYTES:
            yield pa.chunked_array(labels), np.concatenate(values)
            labels, values, size = [], [], 0
    if labels:
        yield pa.chunked_array(labels), np.concatenate(values)


def _mark_of(path: Path) -> dict[str, Any] | None:
    """None unless the file is ours. pyarrow keeps the mark in a table that its owner has changed and saved again."""
    try:
        with pq.ParquetFile(path) as file:
            mark: dict[str, Any] = json.loads((file.metadata.metadata or {})[_MARK])
            is_same = (mark["columns"], mark["rows"]) == (file.schema_arrow.names, file.metadata.num_rows)
    except (ValueError, KeyError, OSError):
        return None
    return mark if is_same else None


def _is_own_npy(path: Path) -> bool:
    mark = _mark_of(_ids_beside(path))
    return mark is not None and mark["npy"] == _digest(path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# It has no place for a mark, so ours cannot be told from its owner's.
_CSV = Output("empty", lambda _: False)
_PARQUET = Output("a table of scores as arraypca wrote it", lambda path: _mark_of(path) is not None)
_NPY = Output("an array of scores as arraypca wrote it, with its IDs beside it", _is_own_npy)
