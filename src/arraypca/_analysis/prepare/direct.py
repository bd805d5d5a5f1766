"""A matrix that needs no preparing. The core reads it as `PCA` would: sparse, and where it is."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import HOST, backend_of, move, resolve
from ..._kernels import Block
from ..._sources import Source, open_source
from ..._sources.containers import home_of
from ..core import summarize
from ..rules.stray import Rows
from ..statistics.descriptives import Descriptives
from ..tables.matrices import MatrixTable
from ..tables.table import Floats, Table, TableRows
from .census import Census
from .inspection import Inspection
from .review import Review
from .roles import Recipe
from .rows import Prepared, PreparedTable

_LAST_ROWS = 10


class DirectTable(PreparedTable):
    table: MatrixTable

    def __init__(self, table: MatrixTable, recipe: Recipe, backend: str, review: Review | None) -> None:
        """Raises ValueError if a value is missing."""
        super().__init__(table, recipe, review)
        self._backend, self._fields = backend, np.array(table.offsets_of(recipe.active))
        self._fingerprint = self._measured()

    def finished(self) -> "DirectTable":
        """In place of a first pass."""
        census = Census(len(self.recipe.active))
        census.rows = census.used = self.table.height
        self._finish(census, self._inspect(for_rules=not self._review.as_is) if self._review else None)
        return self

    def _require_kept_digits(self, seen: Inspection) -> None:
        """The core keeps them."""

    def source(self, weights: Floats | None = None) -> Source:
        source = open_source(self.table.matrix, weights, self._backend, in_float64=True)
        if not np.array_equal(self._fields, np.arange(source.n_columns)):
            source.keep_columns(self._fields)
        return source

    def all_weights(self) -> Floats | None:
        if self.recipe.weights is None and self.recipe.weights_column is None:
            return None
        return np.concatenate([block.frequencies for block in self.further_columns()])

    def further_columns(
        self, numbers: Sequence[Hashable] = (), texts: Sequence[Hashable] = (), *, labels: bool = False
    ) -> Iterator[Prepared]:
        return self._blocks([], numbers, texts, labels)

    listed_rows = further_columns

    def require_unchanged(self) -> None:
        now, (mean, deviations) = self._measured(), self._fingerprint
        if (np.abs(now - self._fingerprint) > 1e-12 * (np.abs(mean) + deviations)).any():
            raise self._changed()

    def _measured(self) -> Any:
        """Each column's mean and deviation, under weights that tell the rows apart. A checksum needs the host."""
        weights = np.random.default_rng(0).uniform(1, 2, self.table.height)
        summary = summarize(self.source(weights), diagonal=True).to(HOST)
        return np.stack([summary.centre.mean, np.sqrt(summary.variances)])

    def _inspect(self, *, for_rules: bool) -> Inspection:
        """The rules go by the first rows and the last. The descriptives cover all."""
        recipe, height, width = self.recipe, self.table.height, len(self.recipe.active)
        seen = Inspection(self.table, [*recipe.active, *recipe.numbers], width, for_rules=for_rules)
        fields, weights = np.array(self.table.offsets_of(seen.names)), self.all_weights()
        head = np.arange(min(seen.sample_size, height))
        tail = np.arange(max(len(head), height - _LAST_ROWS), height)

        def read(offsets: NDArray[np.int64]) -> Floats:
            parts = self.table.parts(fields, slice(offsets[0], offsets[-1] + 1))
            return np.concatenate([part for _, part in parts], dtype=np.float64)

        first = TableRows(read(head), [], head, "row")
        seen.add(first, head, None if weights is None else weights[head], self.table.own_labels(head))
        source = self.source(weights)
        summary = summarize(source, diagonal=True).to(HOST)
        if len(tail) and for_rules:
            last, between = read(tail)[:, :width], height - len(head) - len(tail)
            # With weights, the plain sums are not known.
            sums = summary.centre.mean * (height if weights is None else np.nan) - last.sum(axis=0)
            seen.stray.pass_over(
                between, np.stack([sums - seen.first_rows.sum(axis=0), np.full(width, between)])
            )
            seen.stray.add("row", Rows(last, tail, tail, self.table.own_labels(tail)))
        further = Descriptives(len(recipe.numbers))
        for block in self.further_columns(recipe.numbers) if recipe.numbers else ():
            if (used := block.frequencies > 0).any():
                further.update(block.written[used], block.frequencies[used])
        extremes = source.reduce(_extremes, _outer)
        seen.descriptives = further.after_complete(
            summary, np.full((2, width), np.nan) if extremes is None else extremes
        )
        return seen


def _extremes(block: Block) -> Floats:
    """The least and the greatest value of each column, as two rows."""
    rows = block.values
    if not block.is_sparse:
        keeper = backend_of(rows)
        rows = rows if "float" in str(rows.dtype) else keeper.cast(rows, "float64")
        return np.stack(
            [move(extreme(rows, axis=0), HOST, "float64") for extreme in (keeper.xp.min, keeper.xp.max)]
        )
    import scipy.sparse

    arrays = move(rows.data, HOST, "float64"), move(rows.indices, HOST), move(rows.indptr, HOST)
    rows = scipy.sparse.csr_array(arrays, rows.shape, copy=True)
    rows.sum_duplicates()
    values, columns = rows.data, rows.indices
    full = np.bincount(columns, minlength=block.n_columns) == block.n_rows
    extremes = np.where(full, [[np.inf], [-np.inf]], 0.0)
    np.minimum.at(extremes[0], columns, values)
    np.maximum.at(extremes[1], columns, values)
    return extremes


def _outer(first: Floats, second: Floats) -> Floats:
    return np.stack([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


def direct_table(
    table: Table, recipe: Recipe, backend: str, review: Review | None = None
) -> DirectTable | None:
    """None if the rows must come to the host, for a logarithm, a code, a blank or float64."""
    if not isinstance(table, MatrixTable) or table.height < 2 or recipe.missing == "iterative":
        return None
    home = home_of(table.matrix)
    if not (
        {*recipe.logged, *recipe.log1p}.isdisjoint(recipe.active)
        and not (recipe.codes.numbers or recipe.codes.by_column or recipe.left_out or recipe.left_out_labels)
        and recipe.own_scale is None
        and not (recipe.factors or recipe.ranks)
        and not len(recipe.placed)
        and home.has_float64
        and resolve(backend, home).has_float64
    ):
        return None
    try:
        direct = DirectTable(table, recipe, backend, review)
    except ValueError:  # Reading by blocks deals with it, or says where it is.
        return None
    return direct.finished()
