"""A matrix that needs no preparing. The core reads it as `PCA` would: sparse, and where it is."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._backends import HOST, resolve
from ..._core import moments
from ..._sources import Source, open_source
from ..._sources.containers import home_of
from ..._tables.matrices import MatrixTable
from ..._tables.table import Floats, Table
from .census import Census
from .roles import Recipe
from .rows import Prepared, PreparedTable


class DirectTable(PreparedTable):
    table: MatrixTable

    def __init__(self, table: MatrixTable, recipe: Recipe, backend: str) -> None:
        """Raises ValueError if a value is missing."""
        super().__init__(table, recipe)
        self._backend, self._fields = backend, np.array(table.offsets_of(recipe.active))
        self._fingerprint = self._measured()
        census = Census(len(recipe.active))
        census.rows, census.sums = table.height, self._fingerprint[0] * table.height
        census.first_rows = self._dense(slice(0, min(census.sample_size, table.height)))
        census.last_row = self._dense(slice(table.height - 1, table.height))[0]
        census.last_place, census.checksum = f"row {table.height - 1}", None
        self._finish(census)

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
        """Each column's mean and deviation. A checksum would need the rows on the host."""
        summary = moments.covariance(self.source(), diagonal=True).to(HOST)
        return np.stack([summary.centre.mean, np.sqrt(summary.variances)])

    def _dense(self, rows: slice) -> Floats:
        return np.concatenate([part for _, part in self.table.parts(self._fields, rows)], dtype=np.float64)


def direct_table(table: Table, recipe: Recipe, backend: str) -> DirectTable | None:
    """None if the rows must come to the host, for a logarithm, a blank or float64."""
    if not isinstance(table, MatrixTable) or table.height < 2 or recipe.missing == "iterative":
        return None
    home = home_of(table.matrix)
    if not (
        set(recipe.logged).isdisjoint(recipe.active)
        and home.has_float64
        and resolve(backend, home).has_float64
    ):
        return None
    try:
        return DirectTable(table, recipe, backend)
    except ValueError:  # Reading by blocks deals with it, or says where it is.
        return None
