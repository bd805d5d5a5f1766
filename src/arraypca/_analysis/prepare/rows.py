"""A table's rows, ready for the mathematics: checked, logarithms taken, blanks dropped or filled."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends.resolution import resolution_of
from ..._sources.digits import is_coarse, lost_digits_error
from ..findings import UnsettledError
from ..statistics.imputation import complete
from ..tables.cells import is_missing
from ..tables.messages import fingerprint, option
from ..tables.table import Floats, Table, TableRows
from .census import Census, blank_questions, refuse_where, too_few_rows_error
from .columns import meant, read_columns
from .inspection import Inspection
from .review import Review
from .roles import Recipe
from .weighing import Weighing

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
    written: Floats
    """The same, before any logarithm."""
    texts: list[NDArray[Any]]
    empty: NDArray[np.bool_] | None = None
    """Which rows had no active value at all, if those were asked for."""

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self.active)) if self.weights is None else self.weights


class PreparedTable:
    """Applies a recipe to a table, as often as asked.

    `census` is there after the first whole pass. With a `review`, that pass also gathers `inspection` and shows it
    to the rules. With `placed` it gives the supplementary rows, and otherwise the others.
    """

    def __init__(
        self, table: Table, recipe: Recipe, review: Review | None = None, *, placed: bool = False
    ) -> None:
        self.table = table
        self.recipe = recipe
        self.census: Census | None = None
        self.inspection: Inspection | None = None
        self.weighing = Weighing()
        self._review, self._placed = review, placed
        self._checksums: dict[Hashable, int] = {}

    @property
    def resolution(self) -> Floats:
        """Of each active column. Whatever its type, it has been read as float64."""
        types = (self.table.narrow_types.get(name, "float64") for name in self.recipe.encoded)
        return np.array([*map(resolution_of, types)])

    def placed(self) -> "PreparedTable":
        """The supplementary rows of the same table, which must still be as it was."""
        other = PreparedTable(self.table, replace(self.recipe, ranks=self.recipe.new_ranks), placed=True)
        other._checksums = self._checksums
        return other

    def blocks(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        return self._blocks(self.recipe.active, numbers, texts, labels)

    def further_columns(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        """As `blocks`, for a caller that can do without the active columns if they are costly to read."""
        return self.blocks(numbers, texts, labels=labels)

    def listed_rows(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        """As `further_columns`, with the rows that had no value to fill the others from. Their results are blank."""
        return self._blocks(self.recipe.active, numbers, texts, labels, with_empty=True)

    def _blocks(
        self,
        names: list[Hashable],
        numbers: Sequence[Hashable],
        texts: Sequence[Hashable],
        labels: bool,
        *,
        with_empty: bool = False,
    ) -> Iterator[Prepared]:
        """`names` is the active columns, or none."""
        recipe, width, review = self.recipe, len(names), self._review if names else None
        seen, further = None, [*numbers]
        if review:
            seen = Inspection(
                self.table,
                [*recipe.numeric, *recipe.numbers],
                len(recipe.numeric),
                for_rules=not review.as_is,
                drops=recipe.missing == "drop",
            )
            further = [*recipe.numbers, *numbers]
        weighted_by = [] if recipe.weights_column is None else [recipe.weights_column]
        labelled_by = [recipe.label] if recipe.label is not None and labels else []
        known_by = (
            [recipe.known_by] if recipe.known_by is not None and (seen or recipe.left_out_labels) else []
        )
        wanted, worded = [*names, *further, *weighted_by], [*texts, *labelled_by, *known_by]
        census = Census(width)
        for rows, offsets in self._data_rows(names, wanted, worded, census):
            blank = census.count(rows.numbers[:, :width], rows, names)
            self._check_further(census, rows, wanted[width:], worded)
            chosen = np.isin(offsets, recipe.placed) == self._placed if len(recipe.placed) else None
            weights = (
                None if self._placed else self.weighing.read(recipe, rows, offsets, chosen, defers=bool(seen))
            )
            if seen and review:
                if chosen is not None or rows.coded is not None:
                    seen.add_as_written(rows, offsets, self._known_as(rows, offsets), recipe.placed)
                self._show(
                    seen, review, rows, offsets, weights, slice(None) if chosen is None else chosen, blank
                )
            if census.incomplete_rows and recipe.missing == "error":
                # Read on, so that the message can count them all.
                continue
            kept: Any = slice(None) if chosen is None else chosen
            empty: Any = (
                None
                if blank is None
                else blank.any(axis=1)
                if recipe.missing == "drop"
                else blank.all(axis=1)
            )
            if empty is not None and not (with_empty and recipe.missing in ("mean", "iterative")):
                kept, empty = ~empty if chosen is None else ~empty & chosen, None
            written = rows.numbers[kept, : width + len(further)]
            used = TableRows(written, [], rows.positions[kept], rows.unit)
            values, asked = (
                self._transformed(used, wanted, width),
                slice(width + len(further) - len(numbers), None),
            )
            active = recipe.encode(values[:, :width], weights is None or weights[kept] > 0, used.place)
            active = active if blank is None else self._filled(active)
            census.used += len(active) - (0 if empty is None else int(empty[kept].sum()))
            if len(active):
                yield Prepared(
                    active=active,
                    weights=None if weights is None else weights[kept],
                    offsets=offsets[kept],
                    labels=rows.texts[len(texts)][kept] if labelled_by else None,
                    numbers=values[:, asked],
                    written=written[:, asked],
                    texts=[
                        meant(self.table, recipe, name, cells[kept])
                        for name, cells in zip(texts, rows.texts, strict=False)
                    ],
                    empty=None if empty is None else empty[kept],
                )
        self._compare(census)
        if names:
            self._finish(census, seen)

    def _data_rows(
        self, names: list[Hashable], numbers: Sequence[Hashable], texts: Sequence[Hashable], census: Census
    ) -> Iterator[tuple[TableRows, NDArray[np.int64]]]:
        """Without those that are left out, as totals are; and their offsets."""
        recipe = self.recipe
        for rows in read_columns(self.table, self.recipe, numbers, texts, len(names)):
            offsets = np.arange(census.rows, census.rows + len(rows.numbers))
            census.rows += len(offsets)
            if report := on_progress.get():
                report(census.rows)
            if recipe.left_out or recipe.left_out_labels:
                kept = ~np.isin(offsets, recipe.left_out)
                if recipe.left_out_labels:
                    kept &= [
                        fingerprint(label) not in recipe.left_out_labels
                        for label in self._known_as(rows, offsets)
                    ]
                census.left_out += int(np.count_nonzero(~kept))
                rows, offsets = (rows, offsets) if kept.all() else (rows.at(kept), offsets[kept])
            if len(offsets):
                yield rows, offsets

    def _known_as(self, rows: TableRows, offsets: NDArray[np.int64]) -> NDArray[Any]:
        return self.table.own_labels(offsets) if self.recipe.known_by is None else rows.texts[-1]

    def _check_further(
        self, census: Census, rows: TableRows, numbers: list[Hashable], texts: list[Hashable]
    ) -> None:
        """The checksums of the columns that have a role besides the active ones."""
        columns = {
            ("number", name): cells for name, cells in zip(numbers[::-1], rows.numbers.T[::-1], strict=False)
        }
        columns |= {("text", name): cells for name, cells in zip(texts, rows.texts, strict=True)}
        with_role = {self.recipe.label, self.recipe.weights_column, *self.recipe.supplementary}
        for (kind, name), cells in columns.items():
            if name in with_role:
                census.check((kind, name), cells)

    def _filled(self, active: Floats) -> Floats:
        recipe = self.recipe
        if recipe.missing in ("mean", "pairwise") and recipe.fill is not None:
            return np.where(np.isnan(active), recipe.fill, active)
        return complete(recipe.filler, active) if recipe.missing == "iterative" and recipe.filler else active

    def _show(
        self,
        seen: Inspection,
        review: Review,
        rows: TableRows,
        offsets: Any,
        weights: Floats | None,
        chosen: Any,
        blank: NDArray[np.bool_] | None,
    ) -> None:
        rows, offsets, had_sample = rows.at(chosen), offsets[chosen], seen.has_sample
        if self.recipe.factors:
            codes = range(len(self.recipe.numeric), len(self.recipe.active))
            rows = replace(rows, numbers=np.delete(rows.numbers, codes, axis=1))
        if len(offsets) and seen.names:
            complete = None if blank is None else ~blank[chosen].any(axis=1)
            weights = None if weights is None else weights[chosen]
            seen.add(rows, offsets, weights, self._known_as(rows, offsets), complete)
        if seen.has_sample and not had_sample:
            review.of_first_rows(seen)

    def require_rows(self) -> None:
        """After a whole pass."""
        if self.census and self.census.used < 2:
            raise too_few_rows_error(self.census, self.recipe, self.table.source)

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

    def _transformed(self, rows: TableRows, names: Sequence[Hashable], n_active: int) -> Floats:
        values, recipe = rows.numbers, self.recipe
        further = values[:, n_active:]
        refuse_where(
            np.isinf(further), further, rows, names[n_active:], "is not finite. Correct it, or blank it."
        )
        for logarithm, columns, bound in ((np.log10, recipe.logged, 0), (np.log1p, recipe.log1p, -1)):
            logged = set(columns)
            if fields := [
                field for field in range(values.shape[1] if logged else 0) if names[field] in logged
            ]:
                chosen = values[:, fields]
                problem = (
                    f"has no logarithm. Correct it, name it in {option('na_values')} if it means missing, or take "
                    f"the column out of {option(logarithm.__name__)}."
                )
                refuse_where(chosen <= bound, chosen, rows, [names[field] for field in fields], problem)
                # The block may be a view of the user's array.
                values = values.copy()
                values[:, fields] = logarithm(chosen)
        if recipe.own_scale is not None and n_active:
            values = values.copy()
            values[:, :n_active] = (values[:, :n_active] - recipe.own_scale[0]) / recipe.own_scale[1]
        return values

    def _compare(self, census: Census) -> None:
        """Each column must be as it was in the first pass that read it."""
        if (self.census and self.census.rows != census.rows) or any(
            self._checksums.setdefault(key, checksum) != checksum
            for key, checksum in census.checksums.items()
        ):
            raise self._changed()

    def _finish(self, census: Census, seen: Inspection | None) -> None:
        recipe = self.recipe
        if recipe.weights is not None and len(recipe.weights) != census.rows:
            raise ValueError(
                f"There are {len(recipe.weights):,} weights for {census.rows:,} rows. Give one per row."
            )
        if seen and self._review:
            self._review.of_all(seen, census, recipe, self.weighing)
            self.weighing.require_valid()
            self._require_kept_digits(seen)
            self.inspection, self._review = seen, None
        elif census.incomplete_rows and recipe.missing == "error":
            raise UnsettledError([*blank_questions(census, recipe.active, self.table.source, None)])
        self.census = census

    def _require_kept_digits(self, seen: Inspection) -> None:
        least, greatest = seen.descriptives.least, seen.descriptives.greatest
        for field in np.flatnonzero(is_coarse(least, greatest)):
            name, written = seen.names[field], set()
            # Values that were rounded may be equal, so they are read as they stand.
            for rows in self.table.read([], [name]) if least[field] == greatest[field] else ():
                written |= {str(cell).strip() for cell in rows.texts[0] if not is_missing(str(cell))} - {
                    "None"
                }
            if least[field] < greatest[field] or len(written) > 1:
                raise lost_digits_error(name)

    def _changed(self) -> ValueError:
        return ValueError(
            f"The values in {self.table.source} have changed since they were analysed. "
            "Analyse them again, or pass them to transform."
        )
