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
    warn_of_constant_columns,
)
from .fitted import Fitted, Supplement
from .how_many import RULES, Observed, Scree
from .prepare.roles import Recipe
from .prepare.rows import PreparedTable
from .prepare.sources import WHOLE_SPECTRUM_COLUMNS, as_source
from .provenance import Provenance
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
    _check_count(request, len(prepared.recipe.active), "active columns")
    source = as_source(prepared, backend)
    if source.n_columns > WHOLE_SPECTRUM_COLUMNS:
        _check_count(request, source.n_rows, "rows")
        rule = rule_of(request)
        whole = fit_model(source, request._replace(n_components=None) if rule else request)
        warn_of_constant_columns(whole, source.names)
        return Components(
            _first(whole, scree(whole).count(rule)) if rule else whole, whole, None, source.backend_name
        )
    return fit_moments(
        measure_covariance(source), prepared.recipe.active, request, source.backend, scree, source
    )


def fit_moments(
    moments: Summary,
    names: list[Hashable],
    request: Request,
    backend: Backend,
    scree: Callable[[Model], Scree],
    source: Source | None = None,
) -> Components:
    _check_count(request, len(names), "active columns")
    whole = fit_summary(moments, request._replace(n_components=None), backend, source)
    _check_count(request, moments.n_used, "rows")
    warn_of_constant_columns(whole, names)
    moments, ran_on = moments.to(HOST), backend.name if source is None else source.backend_name
    count = scree(whole).count(rule) if (rule := rule_of(request)) else _how_many(request, whole, moments)
    return Components(_first(whole, count), whole, moments, ran_on)


def orienting_column(orient: Hashable | None, table: Table, recipe: Recipe) -> Hashable | None:
    if orient is None:
        return None
    orient = require_column(orient, table.names, "to orient the components by")
    if table.kinds[orient] != "number" and orient not in recipe.active:
        raise ValueError(f"{option('orient')} needs a column of numbers, and {quoted(orient)} is not one.")
    return orient


def guide_for(orient: Hashable | None, recipe: Recipe) -> list[Hashable]:
    """The orienting column, if it has to be related to the scores for that purpose alone."""
    return [] if orient is None or orient in recipe.active or orient in recipe.numbers else [orient]


def oriented(
    model: Model, supplement: Supplement, orient: Hashable | None, active: list[Hashable], count: int
) -> tuple[Model, Supplement]:
    """Turned to correlate positively with `orient`. Only the first `count` supplementary numbers stay."""
    if orient is None:
        return model, supplement
    loadings = np.concatenate([model.loadings, supplement.loadings])
    correlations = loadings[[*active, *supplement.numbers].index(orient)]
    if not np.nan_to_num(correlations).any():
        raise ValueError(
            f"Column {quoted(orient)} does not vary with any component. Choose another {option('orient')}."
        )
    signs = orientation(correlations)
    return replace(model, components=model.components * signs[:, None]), replace(
        supplement,
        numbers=supplement.numbers[:count],
        loadings=supplement.loadings[:count] * signs,
        scores=supplement.scores * signs,
        v_tests=supplement.v_tests * signs,
        guide=correlations * signs if len(supplement.numbers) > count else None,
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
    return Fitted(
        provenance=provenance,
        model=found.model,
        loadings=found.model.loadings,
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
    )


def _how_many(request: Request, whole: Model, moments: Summary) -> int:
    problem = standardize(moments, request)
    return how_many(problem, whole.eigenvalues[: problem.limit] / problem.unit)


def _first(whole: Model, count: int) -> Model:
    others = whole.eigenvalues[count:]
    return replace(
        whole,
        components=whole.components[:count].copy(),
        eigenvalues=whole.eigenvalues[:count],
        rank=min(whole.rank, count),
        noise_variance=float(others.mean()) if len(others) else 0.0,
    )


def _check_count(request: Request, available: int | None, what: str) -> None:
    if available is not None and (request.fixed_count or 0) > available:
        raise ValueError(
            f"n_components={request.fixed_count} (-k) asks for more components than there are {what}: {available}."
        )
