"""Arrow and Parquet tables whose data are columns of vectors, such as embeddings."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from ..._backends import spans
from ..._sources.readers.arrow_vectors import rival_columns, vector_columns
from ..._sources.readers.vectors import is_id_name
from .frames import SAMPLE_ROWS
from .messages import listed, option, quoted, spelling
from .table import ROW_NAMES, ReadOptions, Table, TableRows, check_width, narrow_types

# What pandas and Dask store of an index without a name, which may be no more than the places that the rows once had.
_UNNAMED_INDEX = re.compile(rf"__\w+__|{re.escape(ROW_NAMES)}")


def named_columns(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `ReadOptions` that say which columns the arguments of `analyze` name."""

    def names(given: Any) -> list[Any]:
        return [given] if isinstance(given, str) or not isinstance(given, Iterable) else [*given]

    others = [name for role in ("exclude", "supplementary", "categorical") for name in names(options[role])]
    return {
        "columns": None if options["columns"] is None else names(options["columns"]),
        "with_other_roles": [
            name for name in (*others, options["label"], options["weights"]) if isinstance(name, str)
        ],
    }


def chosen_vectors(schema: Any, options: ReadOptions) -> list[str] | None:
    """The columns of vectors to analyse. None if the user must choose."""
    vectors = vector_columns(schema)
    if options.expected or options.columns is not None:
        return _mentioned(vectors, options.expected or options.columns or ())
    taken = _mentioned(schema.names, options.with_other_roles) if vectors else []
    vectors = [name for name in vectors if name not in taken]
    return None if vectors and len(vectors + rival_columns(schema, taken)) > 1 else vectors


def _mentioned(names: Sequence[str], given: Iterable[Hashable]) -> list[str]:
    """Those that an option names, whole or by one of their values. The command line's may be joined by commas."""
    if not names:
        return []
    words = {*map(spelling, given)}
    words |= {part for word in words for part in re.split("[,:]", word)}
    words |= {word.rpartition("[")[0] for word in words}
    return [name for name in names if spelling(name) in words]


def choice_of_columns(schema: Any) -> str:
    vectors = vector_columns(schema)
    return (
        f"name those to analyse with {option('columns')}, or the others with {option('exclude')}: "
        f"{listed([*map(quoted, vectors + rival_columns(schema))])}."
    )


class VectorTable(Table):
    """The columns of `beside`, and one for each value of the vectors, as in ``embedding[0]``.

    `matrices` open each column of vectors as something that gives spans of rows.
    """

    def __init__(
        self, beside: Table, matrices: Mapping[str, Callable[[], Any]], options: ReadOptions, *, on_disk: bool
    ) -> None:
        opened = {name: matrix() for name, matrix in matrices.items()}
        if not all(matrix.shape[0] for matrix in opened.values()):
            raise ValueError(
                f"There are no rows in {beside.source}. If it is one of several parts, pass their folder."
            )
        check_width(beside.source, len(beside.names) + sum(matrix.shape[1] for matrix in opened.values()))
        vectors: dict[Hashable, list[Hashable]] = {
            name: [f"{name}[{place}]" for place in range(matrix.shape[1])] for name, matrix in opened.items()
        }
        self._beside, self._matrices = beside, matrices
        self._first_position = 1 if on_disk else 0
        self._places = {each: (name, place) for name in matrices for place, each in enumerate(vectors[name])}
        nested = [name for name in beside.names if name not in beside.arrow_types]
        names = [*(name for name in beside.names if name not in nested), *self._places, *nested]
        kinds = [beside.kinds.get(name, "number") for name in names]
        keys = _keys_of(beside, options)
        super().__init__(beside.source, names, kinds, row_names=keys[0] if keys else None)
        self.vectors, self.arrow_types = vectors, beside.arrow_types
        self.readings, self.number_readers = beside.readings, beside.number_readers
        self.levels = keys if len(keys) > 1 else beside.levels
        self.narrow_types = dict(beside.narrow_types)
        for name, matrix in opened.items():
            self.narrow_types |= narrow_types(vectors[name], repeat(matrix.dtype))

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        plain_numbers, plain_texts = (
            [name for name in names if name not in self._places] for names in (numbers, texts)
        )
        needed = dict.fromkeys(self._places[name][0] for name in (*numbers, *texts) if name in self._places)
        matrices = {name: self._matrices[name]() for name in needed}
        held = [*plain_numbers, *(each for name in needed for each in self.vectors[name])]
        fields = dict(zip(held, range(len(held)), strict=True))
        order = slice(None) if held == [*numbers] else [fields[name] for name in numbers]
        for rows in self._beside.read(plain_numbers, plain_texts):
            for span in spans(len(rows.positions), self.rows_per_block):
                part = rows.at(span)
                start = int(part.positions[0]) - self._first_position
                vectors = [matrix[start : start + len(part.positions)] for matrix in matrices.values()]
                values = np.concatenate([part.numbers, *vectors], axis=1, dtype=np.float64)
                cells = dict(zip(plain_texts, part.texts, strict=True))
                yield replace(
                    part,
                    numbers=values[:, order],
                    texts=[cells[name] if name in cells else values[:, fields[name]] for name in texts],
                )


def vector_of(name: Hashable) -> str | None:
    """The column of vectors, if this is the name of one of their values."""
    match = re.fullmatch(r"(.+)\[\d+\]", str(name))
    return match[1] if match else None


def require_same_lengths(table: Table, analysed: Iterable[Hashable]) -> None:
    """Matched by name alone, longer vectors would be cut short in silence. `analysed` are all the earlier columns."""
    lengths = Counter(map(vector_of, analysed))
    for name, values in table.vectors.items():
        if lengths[str(name)] not in (0, len(values)):
            raise ValueError(
                f"The vectors {quoted(name)} in {table.source} have {len(values):,} values, and those that were "
                f"analysed had {lengths[str(name)]:,}. Pass vectors of the same model, or analyse these."
            )


def _keys_of(table: Table, options: ReadOptions) -> list[Hashable]:
    """The columns that name the rows: the index, or one called an ID, or else one that tells the rows apart.

    An ID that repeats is joined by the whole numbers and partitions beside it, such as a chunk's number.
    """
    import pyarrow as pa

    index = [] if table.row_names is None else [table.row_names]
    if index and not _UNNAMED_INDEX.fullmatch(str(table.row_names)):
        return index
    tests = (pa.types.is_floating, pa.types.is_boolean)
    names = [str(name) for name, kind in table.arrow_types.items() if not any(is_(kind) for is_ in tests)]
    taken = _mentioned(names, options.with_other_roles)
    names = [name for name in names if name not in taken]
    if not names or (rows := next(table.read([], names), None)) is None:
        return index
    first = (cells[:SAMPLE_ROWS].tolist() for cells in rows.texts)
    keys = [name for name, cells in zip(names, first, strict=True) if len(set(cells)) == len(cells)]
    key = next(filter(is_id_name, [*keys, *names]), None)
    if key is None:
        return index or [*keys[:1]]
    if key in keys and not (table.partitions and _repeats(table, key)):
        return [key]
    whole = [name for name in names if pa.types.is_integer(table.arrow_types[name])]
    return [*dict.fromkeys([*table.partitions, key, *whole])]


def _repeats(table: Table, name: str) -> bool:
    from pandas.util import hash_array

    hashes = np.concatenate([hash_array(rows.texts[0]) for rows in table.read([], [name])])
    return len(np.unique(hashes)) < len(hashes)
