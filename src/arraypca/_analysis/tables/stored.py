"""Files of arrays as tables: npy, npz, mat, safetensors, h5ad and HDF5."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._sources.containers import as_text, is_sparse, is_stored_sparse
from ..._sources.files import open_files
from ..._sources.files.stored import File, Stored
from .arrays import ArrayTable
from .matrices import MatrixTable
from .table import ROW_NAMES, Table, TableRows


def open_stored(file: File, name: str | None, format_: str) -> Table:
    stored = open_files([file], name)
    is_plain = stored.columns is stored.row_names is None
    table: Table
    if is_plain and not (is_sparse(stored.values) or is_stored_sparse(stored.values)):
        table = ArrayTable(stored.values, file.called)
    else:
        table = _StoredMatrix(stored, file.called)
    facts = [("format", format_ if is_plain else "h5ad"), *([("array", stored.name)] if stored.name else [])]
    table.readings = [(file.called, facts)]
    return table


class _StoredMatrix(MatrixTable):
    """The names of the rows are a last column, so that they are kept when several files make one table."""

    def __init__(self, stored: Stored, source: str) -> None:
        super().__init__(stored.values, source, None if stored.columns is None else stored.columns.names)
        self._row_names = stored.row_names
        if stored.row_names is not None:
            self.names, self.row_names = [*self.names, ROW_NAMES], ROW_NAMES
            self.kinds[ROW_NAMES] = "text"

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        if ROW_NAMES in numbers:
            raise ValueError(f"The row names of {self.source} are not numbers. Choose other columns.")
        stored = [name for name in texts if name != ROW_NAMES]
        for rows in super().read(numbers, stored):
            cells = dict(zip(stored, rows.texts, strict=True))
            if ROW_NAMES in texts:
                names = self._row_names[rows.positions[0] : rows.positions[-1] + 1]
                cells[ROW_NAMES] = np.fromiter(map(as_text, names), object, len(names))
            yield replace(
                rows,
                texts=[cells[name] for name in texts],
                positions=rows.positions + 1,
                unit=f"{self.source}, row",
            )
