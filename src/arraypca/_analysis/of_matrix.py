"""The analysis of a correlation or covariance matrix, or of `Moments`."""

import math
from collections.abc import Hashable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._backends import HOST, resolve
from .._errors import warn
from .._estimator.moments import Moments, contents_of
from .core import Model, Request, Summary, from_covariance
from .fitted import Fitted, Supplement
from .fitting import fit_moments, guide_for, oriented, orienting_column, recorded, rule_of
from .prepare.roles import Recipe, roles_of
from .prepare.square import DASHES, read_matrix
from .provenance import Provenance
from .statistics.interpretation import share
from .tables.codes import MissingCodes
from .tables.messages import option
from .tables.opening import open_table
from .tables.table import Floats, Table, TableRows


class Variables(Table):
    """Columns that are known only by their moments."""

    def __init__(self, source: str, summary: Summary, names: Sequence[Hashable], *, named: bool) -> None:
        super().__init__(source, names, ["number"] * len(names), named=named)
        self.summary = summary

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        return iter(())


def variables_of_moments(given: Moments) -> Variables:
    summary, names, _ = contents_of(given)
    summary.divisor(0)
    named = names is not None
    return Variables("the moments", summary.to(HOST), list(names or range(summary.n_columns)), named=named)


def variables_of_matrix(
    data: Any, count: Any, label: Any, exclude: Any, codes: MissingCodes, ddof: float
) -> Variables:
    if not isinstance(count, Real) or not max(1, ddof) < float(count) < math.inf:
        raise ValueError(
            f"{option('n_observations')} must be the size of the sample, at least 2, not {count!r}."
        )
    codes = MissingCodes([*codes.texts, *DASHES])
    table = open_table(data, codes, ragged=True)
    matrix, names = read_matrix(table, label, exclude, codes)
    if float(count) <= len(names) and np.linalg.matrix_rank(matrix, hermitian=True) >= float(count):
        raise ValueError(
            f"So few rows as {count:g} cannot have this matrix of {len(names):,} columns. Check "
            f"{option('n_observations')}, or choose fewer {option('columns')}."
        )
    summary = from_covariance(matrix, float(count), np.zeros(len(names)), ddof, "float64")
    variables = Variables(table.source, summary, names, named=table.named or names[0] not in table.kinds)
    variables.readings, variables.doubts, variables.files = table.readings, table.doubts, table.files
    return variables


def fit_matrix(
    variables: Variables, recipe: Recipe, request: Request, orient: Hashable | None, backend: str
) -> Fitted:
    whole, numbers = variables.summary, recipe.numbers
    orient = orienting_column(orient, variables, recipe)
    guide = guide_for(orient, recipe)
    active, others = (
        np.array(variables.offsets_of(names), int) for names in (recipe.active, numbers + guide)
    )
    found = fit_moments(whole.columns(active), recipe.active, request, resolve(backend, HOST))
    nothing = np.empty((0, found.model.n_components))
    loadings = _correlations(whole, found.model, active, others, request.ddof)
    supplement = Supplement(numbers + guide, loadings, [], nothing, nothing, nothing)
    model, supplement = oriented(found.model, supplement, orient, recipe.active, len(numbers))
    for doubt in variables.doubts:
        warn(doubt)
    provenance = Provenance(
        source=variables.source,
        readings=[(name, facts) for name, facts in variables.readings if facts],
        rows_read=whole.n_rows,
        rows_used=whole.n_rows,
        total_weight=whole.weight,
        roles=roles_of(variables, recipe),
        active=recipe.active,
        label=None,
        named_columns=variables.named,
        named_rows=False,
        logged=[],
        missing="error",
        missing_counts={},
        supplementary_blanks={},
        standardize=request.standardize,
        ddof=request.ddof,
        orient=orient,
        backend=found.backend,
        notes=variables.doubts,
        rule=rule_of(request),
        from_matrix=True,
    )
    described = _descriptives(whole, request.ddof)[[*active, *others[: len(numbers)]]]
    return recorded(found._replace(model=model), provenance, supplement, described, None, variables.files)


def _correlations(whole: Summary, model: Model, active: Any, others: Any, ddof: float) -> Floats:
    """Of other columns with the scores."""
    covariance = whole.covariance * (whole.weight / whole.divisor(ddof))
    with_scores = covariance[np.ix_(others, active)] @ (model.components * model.preparation.multipliers).T
    spread = np.sqrt(np.diagonal(covariance))[others, None] * model.score_deviations()
    return np.asarray(np.clip(share(with_scores, spread), -1, 1))


def _descriptives(summary: Summary, ddof: float) -> Floats:
    """A matrix alone has no means, and moments have no extremes."""
    mean, unknown = summary.centre.mean, np.full(summary.n_columns, np.nan)
    deviations = np.sqrt(summary.variances * (summary.weight / summary.divisor(ddof)))
    counts = np.full(summary.n_columns, summary.n_used)
    return np.column_stack(
        [counts, 0 * counts, mean if mean.any() else unknown, deviations, unknown, unknown]
    )
