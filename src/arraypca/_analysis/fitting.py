"""The components of rows or of moments: how many are kept, their signs, and their record."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._backends import HOST, Backend
from .._sources import Source
from .core import (
    Model,
    Request,
    Summary,
    fit_model,
    fit_summary,
    how_many,
    measure_covariance,
    standardize,
    summarize,
    warn_of_constant_columns,
)
from .fitted import Fitted, Supplement
from .how_many import RULES, Observed, Scree
from .naming import Naming
from .prepare.roles import Recipe
from .prepare.rows import PreparedTable
from .prepare.sources import WHOLE_SPECTRUM_COLUMNS, as_source
from .provenance import Provenance
from .statistics.factors import column_weights
from .statistics.supplementary import orientation
from .tables.messages import option, quoted, require_column
from .tables.table import Floats, Table


class Components(NamedTuple):
    model: Model
    """The kept components."""
    whole: Model
    """Every component that was computed."""
    moments: Summary | None
    backend: str


def request_for(n_components: Any, standardize: Any, ddof: Any) -> Request:
    if isinstance(n_components, Integral) and not isinstance(n_components, bool) and int(n_components) > 0:
        n_components = int(n_components)
    elif isinstance(n_components, Real) and 0 < float(n_components) < 1:
        n_components = float(n_components)
    elif n_components is not None and not (isinstance(n_components, str) and n_components in RULES):
        raise ValueError(
            'n_components must be a count such as 2, a share such as 0.8, "parallel", "kaiser" or None, '
            f"not {n_components!r}."
        )
    if not isinstance(standardize, bool | np.bool_):
        raise ValueError(f"standardize must be True or False, not {standardize!r}.")
    if not (isinstance(ddof, Real) and float(ddof) >= 0):
        raise ValueError(f"ddof must be 0 or more, not {ddof!r}.")
    return Request(n_components, bool(standardize), int(ddof) if isinstance(ddof, Integral) else float(ddof))


def rule_of(request: Request) -> str | None:
    return request.n_components if isinstance(request.n_components, str) else None


def fit(
    prepared: PreparedTable, request: Request, backend: str, scree: Callable[[Model], Scree]
) -> Components:
    recipe = prepared.recipe
    _check_count(request, recipe)
    source = as_source(prepared, backend)
    if source.n_columns <= WHOLE_SPECTRUM_COLUMNS:
        return fit_moments(measure_covariance(source), recipe, request, source.backend, scree, source)
    _check_rows(request, source.n_rows)
    rule = rule_of(request)
    if recipe.factors:
        request = _weighted(request, summarize(source, diagonal=True), recipe)
    whole = fit_model(source, request._replace(n_components=None) if rule else request)
    warn_of_constant_columns(whole, source.names)
    whole = _first(whole, _dimension(recipe)) if recipe.factors and not request.fixed_count else whole
    return Components(
        _first(whole, scree(whole).count(rule)) if rule else whole, whole, None, source.backend_name
    )


def fit_moments(
    moments: Summary,
    recipe: Recipe,
    request: Request,
    backend: Backend,
    scree: Callable[[Model], Scree],
    source: Source | None = None,
) -> Components:
    _check_count(request, recipe)
    every = None
    if recipe.factors:
        request, every = _weighted(request, moments, recipe), min(_dimension(recipe), moments.n_used)
    whole = fit_summary(moments, request._replace(n_components=every), backend, source)
    _check_rows(request, moments.n_used)
    warn_of_constant_columns(whole, recipe.encoded)
    moments, ran_on = moments.to(HOST), backend.name if source is None else source.backend_name
    count = scree(whole).count(rule) if (rule := rule_of(request)) else _how_many(request, whole, moments)
    return Components(_first(whole, count), whole, moments, ran_on)


def _dimension(recipe: Recipe) -> int:
    """A factor's columns sum to 1, so each factor has one direction without variance."""
    return max(1, len(recipe.encoded) - len(recipe.factors))


def _weighted(request: Request, moments: Summary, recipe: Recipe) -> Request:
    moments, sizes = moments.diagonal().to(HOST), [len(factor.levels or ()) for factor in recipe.factors]
    return request._replace(column_weights=column_weights(moments.centre.mean, moments.variances, sizes))


def orienting_column(orient: Hashable | None, table: Table, recipe: Recipe) -> Hashable | None:
    if orient is None:
        return None
    orient = require_column(orient, table.names, "to orient the components by")
    if orient not in recipe.numeric and (table.kinds[orient] != "number" or orient in recipe.active):
        raise ValueError(f"{option('orient')} needs a column of numbers, and {quoted(orient)} is not one.")
    return orient


def guide_for(orient: Hashable | None, recipe: Recipe) -> list[Hashable]:
    """The orienting column, if it has to be related to the scores for that purpose alone."""
    return [] if orient is None or orient in recipe.active or orient in recipe.numbers else [orient]


def oriented(
    model: Model, supplement: Supplement, orient: Hashable | None, naming: Naming, recipe: Recipe
) -> tuple[Model, Supplement]:
    """Turned to correlate positively with `orient`, and then flipped. Its column goes, if it has no other role."""
    if orient is None and not naming.flip:
        return model, supplement
    signs, count, guide = naming.signs(model.n_components), len(recipe.numbers), None
    if orient is not None:
        loadings = np.concatenate([model.loadings[: len(recipe.numeric)], supplement.loadings])
        correlations = loadings[[*recipe.numeric, *supplement.numbers].index(orient)]
        if not np.nan_to_num(correlations).any():
            raise ValueError(
                f"Column {quoted(orient)} does not vary with any component. Choose another {option('orient')}."
            )
        signs = signs * orientation(correlations)
        guide = correlations * signs if len(supplement.numbers) > count else None
    return replace(model, components=model.components * signs[:, None]), replace(
        supplement,
        numbers=supplement.numbers[:count],
        loadings=supplement.loadings[:count] * signs,
        scores=supplement.scores * signs,
        v_tests=supplement.v_tests * signs,
        guide=guide,
    )


def recorded(
    found: Components,
    provenance: Provenance,
    supplement: Supplement,
    descriptives: Floats,
    rows: PreparedTable | None,
    files: list[Path],
    observed: Observed | None = None,
) -> Fitted:
    ratios = found.whole.ratios
    provenance.naming.check(found.model.n_components, len(ratios), "PC")
    return Fitted(
        provenance=provenance,
        model=found.model,
        loadings=found.model.loadings[: len(provenance.numeric)],
        supplement=supplement,
        eigenvalues=found.whole.eigenvalues,
        ratios=ratios,
        cumulative=ratios.cumsum(),
        moments=found.moments,
        descriptives=descriptives,
        filler=rows.recipe.filler if rows else None,
        rows=rows,
        backend=found.backend,
        files=files,
        observed=observed,
        new_ranks=rows.recipe.new_ranks if rows else (),
    )


def _how_many(request: Request, whole: Model, moments: Summary) -> int:
    problem = standardize(moments, request)
    return min(whole.n_components, how_many(problem, whole.eigenvalues[: problem.limit] / problem.unit))


def _first(whole: Model, count: int) -> Model:
    others = whole.eigenvalues[count:]
    return replace(
        whole,
        components=whole.components[:count].copy(),
        eigenvalues=whole.eigenvalues[:count],
        rank=min(whole.rank, count),
        noise_variance=float(others.mean()) if len(others) else 0.0,
    )


def _check_count(request: Request, recipe: Recipe) -> None:
    _require_at_most(
        request, _dimension(recipe), "dimensions in these columns" if recipe.factors else "active columns"
    )


def _check_rows(request: Request, rows: int | None) -> None:
    _require_at_most(request, rows, "rows")


def _require_at_most(request: Request, available: int | None, what: str) -> None:
    if available is not None and (request.fixed_count or 0) > available:
        raise ValueError(
            f"n_components={request.fixed_count} (-k) asks for more components than there are {what}: {available}."
        )
