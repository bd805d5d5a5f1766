"""Intervals for ratios and loadings, from resampled rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import frames
from ..core import Model
from ..fitted import Fitted, require_numbers_alone, rows_of
from ..not_applicable import NotApplicableError, outcome
from ..prepare.rows import PreparedTable
from ..prepare.sources import HeldRows, choose_backend, refit
from ..statistics import imputation, ranks, resampling
from ..statistics.retention import inseparable_runs
from ..tables.table import Floats
from .rotation import Rotated, turn_of

if TYPE_CHECKING:
    from pandas import DataFrame


CONFIDENCE = 0.95
FEWEST_RESAMPLES = 40
_FEWEST_ROWS = 10
_MOST_HELD_VALUES = 1 << 27
# Fitted beside the kept components, since the last of those may trade places with them.
_NEIGHBOURS = 2
# In standard deviations. Resampling moves the filled values by more.
_REFILLING_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """95% intervals. Each table has the columns `estimate`, `lower`, `upper` and `reliable`.

    `reliable` is False for a component that resampling mixes with another. Its intervals may hold the true value
    far less often than 95% of the time.
    """

    ratios: "DataFrame"
    """One row for each component."""
    loadings: "DataFrame"
    """One row for each (component, column)."""

    def __repr__(self) -> str:
        return f"ratios\n{self.ratios!r}\n\nloadings\n{self.loadings!r}"


def bootstrap(
    fitted: Fitted, resamples: int, seed: int | None, rotated: Rotated | None = None
) -> list[Bootstrap]:
    """Of the components, and then of their rotation if there is one. Both come from the same resamples."""
    if not isinstance(resamples, Integral) or resamples < FEWEST_RESAMPLES:
        raise ValueError(
            f"A 95% interval needs at least {FEWEST_RESAMPLES} resamples, and 1000 is usual; not {resamples!r}."
        )
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"seed must be a whole number from 0, or None for a fresh one; not {seed!r}.")
    kept, d = fitted.model.rank, fitted.model.n_columns
    if resamples * d * kept > _MOST_HELD_VALUES:
        raise NotApplicableError("many_loadings", values=resamples * d * kept)
    original, models = _resampled(fitted, np.random.default_rng(seed))
    plain, turned = [], []
    for model in islice(models, int(resamples)):
        order, signs, strays = (part[:kept] for part in resampling.align(original, model.components))
        plain.append((model.ratios[order], model.loadings[:, order] * signs, strays))
        if rotated is not None:
            turned.append(_rotated_like(rotated, model))
    ratios, loadings, strays = map(np.array, zip(*plain, strict=True))
    reliable = resampling.keeps_identity(strays)
    for first, last in inseparable_runs(fitted.eigenvalues, kept, fitted.sample_size):
        reliable[first - 1 : last] = False
    found = [_intervals(fitted, ratios, loadings, reliable)]
    if rotated is not None:
        ratios, loadings, congruences = map(np.array, zip(*turned, strict=True))
        found.append(_intervals(rotated.solution, ratios, loadings, resampling.stays_congruent(congruences)))
    return found


def _intervals(solution: Fitted, ratios: Floats, loadings: Floats, reliable: Any) -> Bootstrap:
    import pandas as pd

    def table(estimate: Floats, interval: tuple[Floats, Floats], flags: Any, index: Any) -> "DataFrame":
        columns = zip(("estimate", "lower", "upper"), (estimate, *interval), strict=True)
        return pd.DataFrame({name: values.T.ravel() for name, values in columns} | {"reliable": flags}, index)

    kept, active = len(reliable), frames.index_of(solution.provenance.active)
    names, shares = pd.Index(solution.names[:kept], name="component"), solution.ratios[:kept]
    return Bootstrap(
        table(shares, resampling.ratio_interval(shares, ratios, CONFIDENCE), reliable, names),
        table(
            solution.loadings[:, :kept],
            resampling.percentile_interval(loadings, CONFIDENCE),
            reliable.repeat(len(active)),
            pd.MultiIndex.from_product([names, active], names=["component", "column"]),
        ),
    )


def _rotated_like(rotated: Rotated, model: Model) -> tuple[Floats, Floats, Floats]:
    """A resample's rotated ratios and loadings, in the order and signs of the original; and their congruences."""
    target = rotated.solution.loadings
    loadings = model.loadings[:, : target.shape[1]]
    found = outcome(lambda: turn_of(loadings, model.column_variances, rotated.choice))
    if isinstance(found, NotApplicableError):  # It counts against every component.
        found = np.eye(target.shape[1]), model.eigenvalues[: target.shape[1]]
    turn, variances = found
    order, signs, congruences = resampling.match(target, loadings @ turn)
    return variances[order] / model.column_variances.sum(), (loadings @ turn)[:, order] * signs, congruences


def _resampled(fitted: Fitted, random: "np.random.Generator") -> tuple[Floats, Iterator[Model]]:
    """The analysis's components with their neighbours, and the fits of as many resamples as are taken."""
    model, provenance, backend = fitted.model, fitted.provenance, choose_backend(fitted.backend)
    kept, d, rows = model.rank, model.n_columns, rows_of(fitted)
    require_numbers_alone(fitted, "bootstrap_of_categories")
    if provenance.missing == "pairwise" and provenance.missing_counts:
        raise NotApplicableError("pairwise_bootstrap")
    if provenance.ranks and provenance.missing != "drop" and provenance.missing_counts:
        raise NotApplicableError("filled_ranks_bootstrap")
    if not kept:
        raise NotApplicableError("no_variation")
    if fitted.sample_size < _FEWEST_ROWS:
        raise NotApplicableError("few_rows", needed=_FEWEST_ROWS, rows=fitted.sample_size)
    values, weights = HeldRows.of(rows.blocks(), d)
    weights /= fitted.row_weight
    holed, places = None, ranks.places_of(values) if provenance.ranks else None
    if fitted.observed is not None:
        holed = HeldRows.of(PreparedTable(rows.table, replace(rows.recipe, filler=None)).blocks(), d).values
    count = min(kept + _NEIGHBOURS, d)
    if -np.expm1(-weights).sum() < count + 1:  # The number of distinct rows to expect in a resample.
        raise NotApplicableError("few_rows_for_components", rows=fitted.sample_size, kept=kept)
    fit = partial(
        refit, count=count, standardize=provenance.standardize, backend=backend, resolution=rows.resolution
    )

    def resample() -> Model:
        # Poisson counts resample a row of weight 2 exactly as they would two rows, and suit fractions too.
        while np.count_nonzero(drawn := random.poisson(weights)) <= count:
            pass
        counts = drawn.astype(float)
        if places is not None:
            return fit(np.column_stack([ranks.reranked(column, counts) for column in places]), counts)
        return fit(values if holed is None else _refilled(fitted, holed, values, counts, backend), counts)

    return np.concatenate([model.components[:kept], fit(values, weights).components[kept:]]), iter(
        resample, None
    )


def _refilled(fitted: Fitted, holed: Floats, filled: Floats, counts: Floats, backend: str) -> Floats:
    """Values that were filled once would pass for observed, and hold every resample to the same components."""
    provenance, resolution = fitted.provenance, rows_of(fitted).resolution
    assert provenance.imputation is not None

    def fit(values: Floats, count: int) -> Model:
        return refit(values, counts, count, provenance.standardize, backend, resolution)

    found = imputation.iterate(holed, filled, provenance.imputation.n_components, fit, _REFILLING_TOLERANCE)
    return np.asarray(imputation.complete(found.filler, holed))
