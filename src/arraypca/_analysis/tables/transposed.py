"""A table whose rows are the columns of another. It is held in memory."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends.resolution import resolution_of
from ..findings import Finding, doubt
from .cells import Kind
from .codes import MissingCodes
from .messages import listed, option, quoted
from .table import MAX_COLUMNS, ROW_NAMES, Floats, Table, TableRows


class TransposedTable(Table):
    """`label` names the new columns, and the numeric columns that are not `excluded` become the rows.

    `keep` is shown each block of the table as it was, with its offsets, and says which rows to keep.
    The groups in the old header become columns of text.
    """

    def __init__(
        self,
        table: Table,
        label: Hashable | None,
        excluded: Sequence[Hashable],
        codes: MissingCodes,
        keep: Callable[[TableRows, NDArray[np.int64]], NDArray[np.bool_]],
    ) -> None:
        rows = transposable(table, label, excluded)
        self.values, names = _contents(table, rows, label, codes, keep)
        self._texts: dict[Hashable, NDArray[Any]] = {ROW_NAMES: np.fromiter(rows, object)} | {
            name: np.fromiter(map(groups.get, rows), object)
            for name, groups in table.subheads.items()
            if name not in names
        }
        self.groups: list[Hashable] = [*self._texts][1:]
        kinds: list[Kind] = ["text"] * len(self._texts)
        kinds += ["empty" if blank else "number" for blank in np.ravel(np.isnan(self.values).all(axis=0))]
        named = label is not None or not (table.files or names == [*range(len(names))])
        super().__init__(table.source, [*self._texts, *names], kinds, row_names=ROW_NAMES, named=named)
        self.readings, self.files, self.skips = table.readings, table.files, table.skips
        self.number_readers = table.number_readers
        if narrow := [table.narrow_types[name] for name in rows if name in table.narrow_types]:
            self.narrow_types = dict.fromkeys(names, max(narrow, key=resolution_of))
        self.found = [
            finding for finding in table.findings if not (self.groups and finding.kind == "subheads")
        ]
        aside = {label, *excluded, *table.levels, *rows}
        if texts := [
            quoted(name) for name in table.names if name not in aside and not table.is_nameless_end(name)
        ]:
            text = (
                f"Left out before transposing, as without numbers: {listed(texts)}. Give the one that names the "
                f"variables as {option('label')}, and any others as {option('exclude')}."
            )
            self.found.append(doubt(text))

    @property
    def findings(self) -> list[Finding]:
        return self.found

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        if not self._texts.keys().isdisjoint(numbers):
            raise ValueError(
                f"The row names and groups of {self.source} are not numbers. Choose other columns."
            )
        fields, others = (
            np.array(self.offsets_of(names), np.int64) - len(self._texts) for names in (numbers, texts)
        )
        for start in range(0, len(self.values), self.rows_per_block):
            span = slice(start, start + self.rows_per_block)
            part = self.values[span]
            cells = [
                self._texts[name][span] if field < 0 else part[:, field]
                for name, field in zip(texts, others, strict=True)
            ]
            yield TableRows(
                part[:, fields], cells, self._texts[ROW_NAMES][span], f"{self.source}, transposed row"
            )


def transposable(table: Table, label: Hashable | None, excluded: Sequence[Hashable]) -> list[Hashable]:
    aside = {label, *excluded, *table.levels}
    if names := [name for name in table.measurements if name not in aside]:
        return names
    raise ValueError(f"There is no numeric column to transpose in {table.source}.")


def _contents(
    table: Table,
    columns: list[Hashable],
    label: Hashable | None,
    codes: MissingCodes,
    keep: Callable[[TableRows, NDArray[np.int64]], NDArray[np.bool_]],
) -> tuple[Floats, list[Hashable]]:
    """The transposed values, and the names of their columns."""
    parts, names, count = [np.empty((0, len(columns)))], [], 0
    for rows in table.read(columns, [] if label is None else [label]):
        rows = replace(rows, numbers=codes.without_numbers(rows.numbers, columns))
        offsets = np.arange(count, count := count + len(rows.numbers))
        kept = keep(rows, offsets)
        parts.append(rows.numbers[kept])
        labels = (table.row_labels(offsets) if label is None else rows.texts[0])[kept].tolist()
        names += labels
        if None in labels:
            raise ValueError(
                f"{rows.place(np.flatnonzero(kept)[labels.index(None)])} has no label, so it would be a column "
                f"without a name. Fill it in, or choose another {option('label')}."
            )
        if count >= MAX_COLUMNS:
            raise ValueError(
                f"Transposed, {table.source} would pass the limit of {MAX_COLUMNS:,} columns. Keep fewer rows, "
                "or pass the transposed array to arraypca.PCA."
            )
    if repeated := [quoted(name) for name, times in Counter(names).items() if times > 1]:
        raise ValueError(
            f"Transposed, {table.source} would have several columns named {listed(repeated)}. Make the labels "
            f"distinct, or choose another {option('label')}; without one the columns are numbered."
        )
    return np.concatenate(parts).T, names
