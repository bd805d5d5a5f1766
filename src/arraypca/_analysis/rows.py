"""Results for each row, computed a block at a time from a table that is read again."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core import interpretation
from .._core.model import Model, project, reconstruction_error
from .._errors import warn
from .._sources import Source
from .._sources.table import open_table as open_rows
from .messages import listed, quoted, require_column
from .prepare import Prepared, Reader, blank_counts
from .tables.base import Floats

ROW_TABLES = ("scores", "row_cos2", "row_contributions")
_FATES = {
    "drop": "have no score",
    "mean": "are filled with the analysed table's means",
    "iterative": "are filled from the components",
}


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


class RowResults:
    def __init__(self, reader: Reader, model: Model, backend: str) -> None:
        self.reader = reader
        self.model = model
        self._backend = backend

    @property
    def header(self) -> list[Hashable]:
        label = self.reader.recipe.label
        return ["row" if label is None else label, *component_names(self.model.n_components)]

    def scores(self, block: Prepared) -> Floats:
        return self._compute(block, ["scores"])[0]

    def labelled_blocks(self, tables: Sequence[str]) -> Iterator[tuple[Any, list[Floats]]]:
        """For each block, its labels or row numbers, and its part of each of these tables."""
        for block in self.reader.blocks(labels=True):
            labels = self.reader.table.row_labels(block.offsets) if block.labels is None else block.labels
            yield labels, self._compute(block, tables)

    def collect(self, table: str, components: Sequence[int] | None = None) -> tuple[Any, Floats]:
        """The pandas index of the rows, and one table, or some of its columns."""
        chosen = slice(None) if components is None else list(components)
        names, parts = [], [np.empty((0, self.model.n_components))[:, chosen]]
        for block in self.reader.blocks(labels=True):
            names.append((block.offsets, block.labels))
            parts.append(self._compute(block, [table])[0][:, chosen])
        return self.reader.index(names), np.concatenate(parts)

    def frame(self, table: str) -> Any:
        import pandas as pd

        index, values = self.collect(table)
        return pd.DataFrame(values, index, component_names(values.shape[1]), copy=False)

    def column(self, name: Hashable) -> Any:
        """Any column of the table, for the rows used, as a pandas series."""
        import pandas as pd

        table = self.reader.table
        name = require_column(name, table.names, "to colour by")
        is_number = table.kinds[name] == "number" or name in self.reader.recipe.active
        names, parts = [], []
        for block in self.reader.blocks([name] * is_number, [name] * (not is_number), labels=True):
            names.append((block.offsets, block.labels))
            parts.append(block.numbers[:, 0].copy() if is_number else block.texts[0])
        values = np.concatenate(parts)
        return pd.Series(values, self.reader.index(names), dtype=values.dtype, name=name)

    def warn_of_blanks(self) -> None:
        """After a pass over new rows: no summary says what became of their blanks, or what else was doubtful."""
        for doubt in self.reader.table.doubts:
            warn(doubt)
        census, recipe = self.reader.census, self.reader.recipe
        if census and census.incomplete_rows:
            fate = _FATES[recipe.missing]
            names = listed([*map(quoted, blank_counts(census, recipe.active))])
            warn(
                f"{census.incomplete_rows:,} of {census.rows:,} rows have missing values ({names}), and {fate}."
            )

    def _compute(self, block: Prepared, tables: Sequence[str]) -> list[Floats]:
        rows = self._source(block)
        scores = project(self.model, rows)
        formulas: dict[str, Callable[[], Floats]] = {
            "scores": lambda: scores,
            "row_cos2": lambda: interpretation.row_cos2(scores, reconstruction_error(self.model, rows)),
            "row_contributions": lambda: interpretation.row_contributions(
                scores, block.frequencies, interpretation.score_squares(self.model)
            ),
        }
        return [formulas[table]() for table in tables]

    def _source(self, block: Prepared) -> Source:
        return open_rows(block.active, None, self._backend, width=self.model.n_components)
