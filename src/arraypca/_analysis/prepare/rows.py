"""A table's rows, ready for the mathematics: checked, logarithms taken, blanks dropped or filled."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._statistics.imputation import complete
from ..._tables.messages import option
from ..._tables.table import Floats, Table, TableRows
from .census import Census, missing_message, refuse_where
from .roles import Recipe

on_progress: ContextVar[Callable[[int], None] | None] = ContextVar("on_progress", default=None)
"""Called with the number of rows read so far in the current pass."""


@dataclass(frozen=True)
class Prepared:
    """A block of the rows used. `offsets` counts from the table's first row."""

    active: Floats
    weights: Floats | None
    offsets: NDArray[np.int64]
    labels: NDArray[Any] | None
    numbers: Floats
    """Further numeric columns, NaN where blank."""
    texts: list[NDArray[Any]]

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self.active)) if self.weights is None else self.weights


class PreparedTable:
    """Applies a recipe to a table, as often as asked. `census` is there after the first whole pass."""

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self.table = table
        self.recipe = recipe
        self.census: Census | None = None

    def blocks(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        return self._blocks(self.recipe.active, numbers, texts, labels)

    def further_columns(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        """As `blocks`, for a caller that can do without the active columns if they are costly to read."""
        return self.blocks(numbers, texts, labels=labels)

    def _blocks(
        self, names: list[Hashable], numbers: Sequence[Hashable], texts: Sequence[Hashable], labels: bool
    ) -> Iterator[Prepared]:
        """`names` is the active columns, or none."""
        recipe, width = self.recipe, len(names)
        weighted_by = [] if recipe.weights_column is None else [recipe.weights_column]
        labelled_by = [recipe.label] if labels and recipe.label is not None else []
        wanted = [*names, *numbers, *weighted_by]
        census = Census(width)
        for rows in self._read(wanted, [*texts, *labelled_by]):
            offsets = np.arange(census.rows, census.rows + len(rows.numbers))
            blank = census.count(rows.numbers[:, :width], rows, names)
            if report := on_progress.get():
                report(census.rows)
            weights = self._weights(rows, offsets)
            if census.incomplete_rows and recipe.missing == "error":
                # Read on, so that the message can count them all.
                continue
            kept: Any = ~blank.any(axis=1) if blank is not None and recipe.missing == "drop" else slice(None)
            values = self._transformed(rows, kept, [*names, *numbers], width)
            active = values[:, :width]
            if blank is not None and recipe.missing == "mean" and recipe.fill is not None:
                active = np.where(blank, recipe.fill, active)
            if blank is not None and recipe.missing == "iterative" and recipe.filler is not None:
                active = complete(recipe.filler, active)
            if len(active):
                weights = None if weights is None else weights[kept]
                cells = [column[kept] for column in rows.texts]
                row_names = cells.pop() if labelled_by else None
                yield Prepared(active, weights, offsets[kept], row_names, values[:, width:], cells)
        if names:
            self._finish(census)

    def index(self, blocks: Sequence[tuple[NDArray[np.int64], NDArray[Any] | None]]) -> Any:
        """The pandas index for the offsets and labels of some blocks."""
        import pandas as pd

        if self.recipe.label is None or not blocks:
            offsets = [np.empty(0, dtype=np.int64), *(offsets for offsets, _ in blocks)]
            labels = self.table.row_labels(np.concatenate(offsets))
            return (
                labels
                if isinstance(labels, pd.Index)
                else pd.Index(labels, name="row" if self.table.files else None)
            )
        labels = np.concatenate([labels for _, labels in blocks if labels is not None])
        return pd.Index(labels, name=self.recipe.label, tupleize_cols=False).infer_objects()

    def _read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        """As `Table.read`, but a column may be asked for twice, and no block is empty."""
        distinct_numbers, distinct_texts = list(dict.fromkeys(numbers)), list(dict.fromkeys(texts))
        places = {name: place for place, name in enumerate(distinct_numbers)}
        repeats = [places[name] for name in numbers] if len(places) < len(numbers) else slice(None)
        for rows in self.table.read(distinct_numbers, distinct_texts):
            if len(rows.numbers):
                cells = [rows.texts[distinct_texts.index(name)] for name in texts]
                yield TableRows(rows.numbers[:, repeats], cells, rows.positions, rows.unit)

    def _transformed(self, rows: TableRows, kept: Any, names: Sequence[Hashable], n_active: int) -> Floats:
        values: Floats = rows.numbers[kept, : len(names)]
        used = TableRows(values, [], rows.positions[kept], rows.unit)
        further = slice(n_active, None)
        problem = "is not finite. Correct it, or blank it."
        refuse_where(np.isinf(values[:, further]), values[:, further], used, names[further], problem)
        logged = set(self.recipe.logged)
        fields = [field for field, name in enumerate(names) if name in logged] if logged else []
        if fields:
            chosen = values[:, fields]
            problem = f"has no logarithm. Correct it, or take the column out of {option('log10')}."
            refuse_where(chosen <= 0, chosen, used, [names[field] for field in fields], problem)
            # The block may be a view of the user's array.
            values = values.copy()
            values[:, fields] = np.log10(chosen)
        return values

    def _weights(self, rows: TableRows, offsets: NDArray[np.int64]) -> Floats | None:
        recipe = self.recipe
        if recipe.weights_column is not None:
            weights = rows.numbers[:, -1]
        elif recipe.weights is None:
            return None
        else:
            # Too few are padded here and refused at the end, when the number of rows is known.
            weights = recipe.weights[offsets[0] : offsets[-1] + 1]
            weights = np.pad(weights, (0, len(offsets) - len(weights)))
        bad = ~(np.isfinite(weights) & (weights >= 0))
        if bad.any():
            row = int(bad.argmax())
            value = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
            raise ValueError(
                f"{rows.place(row)}: the weight is {value}. Give each row a weight of 0 or more; 0 leaves it out."
            )
        return weights

    def _finish(self, census: Census) -> None:
        recipe, earlier = self.recipe, self.census
        if earlier and (earlier.rows != census.rows or earlier.checksum not in (None, census.checksum)):
            raise self._changed()
        if recipe.weights is not None and len(recipe.weights) != census.rows:
            raise ValueError(
                f"There are {len(recipe.weights):,} weights for {census.rows:,} rows. Give one per row."
            )
        if census.incomplete_rows and recipe.missing == "error":
            raise ValueError(missing_message(census, recipe.active, self.table.source))
        self.census = census

    def _changed(self) -> ValueError:
        return ValueError(
            f"The values in {self.table.source} have changed since they were analysed. "
            "Analyse them again, or pass them to transform."
        )
