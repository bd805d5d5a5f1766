"""A matrix that needs no preparing. The core reads it as `PCA` would: sparse, and where it is."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._backends import HOST, backend_of, move, resolve
from ..._kernels import Block
from ..._sources import Source, open_source
from ..._sources.containers import home_of
from ..core import summarize
from ..statistics.descriptives import Descriptives
from ..tables.matrices import MatrixTable
from ..tables.table import Floats, Table, TableRows
from .census import Census
from .edges import Edges, part_of
from .inspection import Inspection
from .roles import Recipe
from .rows import Prepared, PreparedTable


class DirectTable(PreparedTable):
    table: MatrixTable

    def __init__(self, table: MatrixTable, recipe: Recipe, backend: str, *, inspected: bool) -> None:
        """Raises ValueError if a value is missing."""
        super().__init__(table, recipe)
        self._backend, self._fields = backend, np.array(table.offsets_of(recipe.active))
        self._fingerprint = self._measured()
        census = Census(len(recipe.active))
        census.rows = census.used = table.height
        self._finish(census, self._inspect() if inspected else None)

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

    def require_unchanged(self) -> None:
        now, (mean, deviations) = self._measured(), self._fingerprint
        if (np.abs(now - self._fingerprint) > 1e-12 * (np.abs(mean) + deviations)).any():
            raise self._changed()

    def _measured(self) -> Any:
        """Each column's mean and deviation, under weights that tell the rows apart. A checksum needs the host."""
        weights = np.random.default_rng(0).uniform(1, 2, self.table.height)
        summary = summarize(self.source(weights), diagonal=True).to(HOST)
        return np.stack([summary.centre.mean, np.sqrt(summary.variances)])

    def _inspect(self) -> Inspection:
        """The warnings go by the first rows and the last. The descriptives cover all."""
        recipe, height, width = self.recipe, self.table.height, len(self.recipe.active)
        seen, weights = Inspection([*recipe.active, *recipe.numbers], width), self.all_weights()
        fields, head = np.array(self.table.offsets_of(seen.names)), slice(0, min(seen.sample_size, height))
        first, last = (
            np.concatenate([part for _, part in self.table.parts(fields, rows)], dtype=np.float64)
            for rows in (head, slice(height - 1, height))
        )
        seen.add(
            TableRows(first, [], np.arange(len(first)), "row"), None if weights is None else weights[head], []
        )

        source = self.source(weights)
        summary = summarize(source, diagonal=True).to(HOST)
        if len(first) < height:
            seen.edges = Edges()
            if weights is None:  # Otherwise the plain sums are not known.
                start = part_of("row", first[:, :width], np.arange(len(first)), [])
                end = part_of("row", last[:, :width], [height - 1], []).last
                sums, counts = summary.centre.mean * height, np.full(width, height)
                seen.edges.add(start._replace(rows=height, sums=sums, counts=counts, last=end))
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
    table: Table, recipe: Recipe, backend: str, *, inspected: bool = False
) -> DirectTable | None:
    """None if the rows must come to the host, for a logarithm, a code, a blank or float64."""
    if not isinstance(table, MatrixTable) or table.height < 2 or recipe.missing == "iterative":
        return None
    home = home_of(table.matrix)
    if not (
        {*recipe.logged, *recipe.log1p}.isdisjoint(recipe.active)
        and not recipe.codes.numbers
        and not len(recipe.placed)
        and home.has_float64
        and resolve(backend, home).has_float64
    ):
        return None
    try:
        return DirectTable(table, recipe, backend, inspected=inspected)
    except ValueError:  # Reading by blocks deals with it, or says where it is.
        return None
