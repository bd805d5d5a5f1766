"""A table whose rows are the columns of another. It is held in memory."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from ..._backends.resolution import resolution_of
from .cells import Kind
from .messages import listed, option, quoted
from .table import MAX_COLUMNS, ROW_NAMES, Floats, Table, TableRows


class TransposedTable(Table):
    """`label` names the new columns, and the numeric columns that are not `excluded` become the rows.

    `watch` is shown each block of the table as it was.
    """

    def __init__(
        self,
        table: Table,
        label: Hashable | None,
        excluded: Sequence[Hashable],
        watch: Callable[[TableRows], None] = lambda _: None,
    ) -> None:
        label = table.row_names if label is None else label
        aside = {label, *excluded, *table.levels}
        others = [name for name in table.names if name not in aside]
        rows = [name for name in others if table.kinds[name] == "number"]
        if not rows:
            raise ValueError(f"There is no numeric column to transpose in {table.source}.")
        self.values, names = _contents(table, rows, label, watch)
        self.old_columns = np.fromiter(rows, object)
        kinds: list[Kind] = ["text"]
        kinds += ["empty" if blank else "number" for blank in np.ravel(np.isnan(self.values).all(axis=0))]
        named = label is not None or not (table.files or names == [*range(len(names))])
        super().__init__(table.source, [ROW_NAMES, *names], kinds, row_names=ROW_NAMES, named=named)
        self.readings, self.files, self.skips = table.readings, table.files, table.skips
        if narrow := [table.narrow_types[name] for name in rows if name in table.narrow_types]:
            self.narrow_types = dict.fromkeys(names, max(narrow, key=resolution_of))
        self.doubts = [*table.doubts]
        others = [name for name in others if not table.is_nameless_end(name)]
        if texts := [quoted(name) for name in others if table.kinds[name] != "number"]:
            self.doubts.append(
                f"Left out before transposing, as without numbers: {listed(texts)}. Give the one that names the "
                f"variables as {option('label')}, and any others as {option('exclude')}."
            )

    def how_to_skip(self, unit: str, positions: Sequence[int], at_end: bool) -> str:
        return f"leave {listed([*map(quoted, positions)])} out with {option('exclude')}"

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        if ROW_NAMES in numbers:
            raise ValueError(f"The row names of {self.source} are not numbers. Choose other columns.")
        fields = np.array(self.offsets_of(numbers), dtype=np.int64) - 1
        for start in range(0, len(self.values), self.rows_per_block):
            span = slice(start, start + self.rows_per_block)
            part, names = self.values[span], self.old_columns[span]
            cells = [part[:, field - 1] if field else names for field in self.offsets_of(texts)]
            yield TableRows(part[:, fields], cells, names, f"{self.source}, transposed row")


def _contents(
    table: Table, columns: list[Hashable], label: Hashable | None, watch: Callable[[TableRows], None]
) -> tuple[Floats, list[Hashable]]:
    """The transposed values, and the names of their columns."""
    parts, names, count = [np.empty((0, len(columns)))], [], 0
    for rows in table.read(columns, [] if label is None else [label]):
        parts.append(rows.numbers)
        watch(rows)
        offsets = np.arange(count, count := count + len(rows.numbers))
        names += (table.row_labels(offsets) if label is None else rows.texts[0]).tolist()
        if None in names[count - len(offsets) :]:
            raise ValueError(
                f"{rows.place(names.index(None) - offsets[0])} has no label, so it would be a column without a "
                f"name. Fill it in, or choose another {option('label')}."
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
