"""One pass that relates the supplementary columns to the components."""

from collections.abc import Hashable, Sequence

import numpy as np

from .fitted import Supplement
from .how_many import Sample
from .not_applicable import NotApplicableError, outcome
from .prepare.categories import factorized, in_order
from .row_results import RowResults
from .statistics import supplementary
from .tables.table import Floats


def relate(
    rows: RowResults, numbers: list[Hashable], texts: Sequence[Hashable], sample: Sample
) -> tuple[Supplement, dict[Hashable, int]]:
    """Also gives the number of blanks in each column that has any. Such a column is related over its other rows."""
    kept = rows.model.n_components
    nothing = np.empty((0, kept))
    if not numbers and not texts:
        return Supplement([], nothing, [], nothing, nothing, nothing), {}

    correlations = supplementary.Correlations()
    categories = [_Categories(2 * kept + 1) for _ in texts]
    blanks = np.zeros(len(numbers) + len(texts), dtype=np.int64)
    n_used = 0
    for block in rows.prepared.further_columns(numbers, texts):
        blanks[: len(numbers)] += np.isnan(block.numbers).sum(axis=0)
        scores, weights = rows.scores(block), block.frequencies
        n_used += int(np.count_nonzero(weights))
        if numbers:
            measured = block.numbers.copy()
            for field, ranks in enumerate(rows.prepared.recipe.other_ranks):
                measured[:, field] = ranks.of(measured[:, field])
            correlations.update(measured, scores, weights)
        for field, cells in enumerate(block.texts):
            codes, values = factorized(cells)
            blanks[len(numbers) + field] += (codes < 0).sum()
            if values:
                powers = np.hstack([scores, scores * scores])
                sums = supplementary.category_sums(powers, weights, codes, len(values))
                members = np.bincount(codes[(codes >= 0) & (weights > 0)], minlength=len(values))
                categories[field].add(values, np.column_stack([sums, members]))
    counts = {name: int(count) for name, count in zip([*numbers, *texts], blanks, strict=True) if count}

    orders = rows.prepared.table.orders
    found = [column.sorted(orders.get(name)) for name, column in zip(texts, categories, strict=True)]
    pairs = [(name, value) for name, (values, _) in zip(texts, found, strict=True) for value in values]
    sums = np.concatenate([np.empty((0, kept + 1)), *(sums[:, : kept + 1] for _, sums in found)])
    weight, squares = rows.totals
    loadings = correlations.value(squares) if numbers else nothing
    eta2 = [
        supplementary.eta_squared(*np.hsplit(sums[:, :-1], [kept + 1])) for values, sums in found if values
    ]
    centroids, unit = (
        supplementary.centroids(sums),
        outcome(lambda: sample.row_weight(rows.model.typical_weight)),
    )
    v_tests = np.full_like(centroids, np.nan)
    if not isinstance(unit, NotApplicableError):
        v_tests = supplementary.v_tests(sums / unit, squares / unit, weight / unit)
    sizes = [int(size) for _, sums in found for size in sums[:, -1]]
    marks = np.concatenate(
        [np.empty(0, bool), *(supplementary.reveals(sums[:, -1], n_used) for _, sums in found)]
    )
    revealing, shares = frozenset(np.flatnonzero(marks).tolist()), np.vstack([nothing, *eta2]) * (squares > 0)
    return Supplement(
        numbers, loadings, pairs, centroids, v_tests, shares, revealing=revealing, sizes=sizes
    ), counts


class _Categories:
    """The sums of each category met so far."""

    def __init__(self, width: int) -> None:
        self._places: dict[Hashable, int] = {}
        self._sums = np.zeros((0, width + 1))

    def add(self, values: Sequence[Hashable], sums: Floats) -> None:
        places = [self._places.setdefault(value, len(self._places)) for value in values]
        if len(self._places) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self._places)), (0, 0)))
        self._sums[places] += sums

    def sorted(self, declared: Sequence[Hashable] | None) -> tuple[list[Hashable], Floats]:
        """Without the categories whose rows all have weight 0."""
        values = in_order(
            (value for value, place in self._places.items() if self._sums[place, 0] > 0), declared
        )
        return values, self._sums[[self._places[value] for value in values]]
