"""Intervals for ratios and loadings, from resampled rows."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import frames
from ..core import Model
from ..fitted import Fitted, rows_of
from ..not_applicable import NotApplicableError
from ..prepare.rows import PreparedTable
from ..prepare.sources import HeldRows, choose_backend, refit
from ..statistics import imputation, resampling
from ..statistics.retention import inseparable_runs
from ..tables.table import Floats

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


def bootstrap(fitted: Fitted, resamples: int, seed: int | None) -> Bootstrap:
    import pandas as pd

    if not isinstance(resamples, Integral) or resamples < FEWEST_RESAMPLES:
        raise ValueError(
            f"A 95% interval needs at least {FEWEST_RESAMPLES} resamples, and 1000 is usual; not {resamples!r}."
        )
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"seed must be a whole number from 0, or None for a fresh one; not {seed!r}.")
    model = fitted.model
    ratios, loadings, strays = _resample(fitted, int(resamples), np.random.default_rng(seed))
    kept = model.rank
    reliable = resampling.keeps_identity(strays)
    for first, last in inseparable_runs(fitted.eigenvalues, kept, fitted.sample_size):
        reliable[first - 1 : last] = False

    def table(estimate: Floats, interval: tuple[Floats, Floats], flags: Any, index: Any) -> "DataFrame":
        columns = zip(("estimate", "lower", "upper"), (estimate, *interval), strict=True)
        return pd.DataFrame({name: values.T.ravel() for name, values in columns} | {"reliable": flags}, index)

    names, active = (
        pd.Index(frames.component_names(kept), name="component"),
        frames.index_of(fitted.provenance.active),
    )
    pairs = pd.MultiIndex.from_product([names, active], names=["component", "column"])
    shares = model.ratios[:kept]
    return Bootstrap(
        table(shares, resampling.ratio_interval(shares, ratios, CONFIDENCE), reliable, names),
        table(
            fitted.loadings[:, :kept],
            resampling.percentile_interval(loadings, CONFIDENCE),
            reliable.repeat(len(active)),
            pairs,
        ),
    )


def _resample(fitted: Fitted, resamples: int, random: "np.random.Generator") -> tuple[Floats, Floats, Floats]:
    """For each resample: the aligned ratios and loadings, and how far each component strayed to another."""
    model, standardize, backend = (
        fitted.model,
        fitted.provenance.standardize,
        choose_backend(fitted.backend),
    )
    kept, d = model.rank, model.n_columns
    rows = rows_of(fitted)
    if fitted.provenance.missing == "pairwise" and fitted.provenance.missing_counts:
        raise NotApplicableError("pairwise_bootstrap")
    if not kept:
        raise NotApplicableError("no_variation")
    if fitted.sample_size < _FEWEST_ROWS:
        raise NotApplicableError("few_rows", needed=_FEWEST_ROWS, rows=fitted.sample_size)
    if resamples * d * kept > _MOST_HELD_VALUES:
        raise NotApplicableError("many_loadings", values=resamples * d * kept)
    values, weights = HeldRows.of(rows.blocks(), d)
    weights /= fitted.row_weight
    holed = None
    if fitted.observed is not None:
        holed = HeldRows.of(PreparedTable(rows.table, replace(rows.recipe, filler=None)).blocks(), d).values
    count = min(kept + _NEIGHBOURS, d)
    if -np.expm1(-weights).sum() < count + 1:  # The number of distinct rows to expect in a resample.
        raise NotApplicableError("few_rows_for_components", rows=fitted.sample_size, kept=kept)

    fit = partial(refit, count=count, standardize=standardize, backend=backend, resolution=rows.resolution)
    neighbours = fit(values, weights).components[kept:]
    original = np.concatenate([model.components[:kept], neighbours])
    ratios, strays = np.empty((2, resamples, kept))
    loadings = np.empty((resamples, d, kept))
    for number in range(resamples):
        # Poisson counts resample a row of weight 2 exactly as they would two rows, and suit fractions too.
        while np.count_nonzero(drawn := random.poisson(weights)) <= count:
            pass
        counts = drawn.astype(float)
        resampled = fit(
            values if holed is None else _refilled(fitted, holed, values, counts, backend), counts
        )
        aligned = resampling.align(original, resampled.components)
        order, signs, strays[number] = (part[:kept] for part in aligned)
        ratios[number], loadings[number] = (
            resampled.ratios[order],
            resampled.loadings[:, order] * signs,
        )
    return ratios, loadings, strays


def _refilled(fitted: Fitted, holed: Floats, filled: Floats, counts: Floats, backend: str) -> Floats:
    """Values that were filled once would pass for observed, and hold every resample to the same components."""
    provenance, resolution = fitted.provenance, rows_of(fitted).resolution
    assert provenance.imputation is not None

    def fit(values: Floats, count: int) -> Model:
        return refit(values, counts, count, provenance.standardize, backend, resolution)

    found = imputation.iterate(holed, filled, provenance.imputation.n_components, fit, _REFILLING_TOLERANCE)
    return np.asarray(imputation.complete(found.filler, holed))
