"""The analysis of a correlation or covariance matrix, or of `Moments`."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from .._backends import HOST, resolve
from .._errors import warn
from .._estimator.moments import Moments, contents_of
from .core import Model, Request, Summary, from_covariance
from .findings import Policy
from .fitted import Fitted, Supplement
from .fitting import fit_moments, guide_for, oriented, orienting_column, recorded, rule_of
from .how_many import Sample, Scree
from .naming import Naming
from .prepare.labelling import column_labels
from .prepare.roles import plan, roles_of
from .prepare.square import DASHES, read_matrix
from .provenance import Provenance
from .statistics.interpretation import share
from .tables.codes import NO_CODES, MissingCodes
from .tables.files import Files
from .tables.messages import option
from .tables.opening import open_table
from .tables.table import Floats, ReadOptions, Table, TableRows

# Where the size of the sample is not known. Neither eigenvalues nor loadings depend on it, and nothing else is told it.
_ANY_SIZE = 1_000_000
_LARGEST_PRINTED = 1 << 16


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
    data: Any, options: Mapping[str, Any], reading: ReadOptions, ddof: float
) -> Variables:
    count = _ANY_SIZE if _is_unknown(options) else options["n_observations"]
    if not isinstance(count, Real) or not max(1, ddof) < float(count) < math.inf:
        raise ValueError(
            f'{option("n_observations")} must be the size of the sample, at least 2, or "unknown"; not {count!r}.'
        )
    codes = MissingCodes([*reading.codes.texts, *DASHES])
    table = open_table(data, replace(reading, codes=codes, ragged=True))
    matrix, names, findings = read_matrix(table, options, codes)
    if float(count) <= len(names) and np.linalg.matrix_rank(matrix, hermitian=True) >= float(count):
        raise ValueError(
            f"So few rows as {count:g} cannot have this matrix of {len(names):,} columns. Check "
            f"{option('n_observations')}, or choose fewer {option('columns')}."
        )
    summary = from_covariance(matrix, float(count), np.zeros(len(names)), ddof, "float64")
    variables = Variables(table.source, summary, names, named=table.named or names[0] not in table.kinds)
    variables.readings, variables.found, variables.files = table.readings, findings, table.files
    return variables


def is_printed_matrix(data: Any, options: Mapping[str, Any], reading: ReadOptions) -> bool:
    """Whether a file that makes no table of rows is a triangle of correlations."""
    if options["as_is"] or not isinstance(data, Files) or data.size > _LARGEST_PRINTED:
        return False
    try:
        matrix = variables_of_matrix(
            data, {**options, "n_observations": "unknown"}, reading, 0
        ).summary.covariance
    except ValueError:
        return False
    return len(matrix) > 2 and bool(np.allclose(np.diagonal(matrix), 1))


def _is_unknown(options: Mapping[str, Any]) -> bool:
    return isinstance(options["n_observations"], str) and options["n_observations"] == "unknown"


def fit_matrix(variables: Variables, policy: Policy, request: Request, backend: str) -> Fitted:
    policy.review(variables.found)
    options = policy.options
    # A matrix has lost its excluded columns already.
    exclude = options["exclude"] if options["n_observations"] is None else None
    recipe, orient = (
        plan(variables, options | {"label": None, "exclude": exclude}, NO_CODES),
        options["orient"],
    )
    sample = Sample(options["weight_kind"], is_sized=not _is_unknown(options))

    def scree(whole: Model) -> Scree:
        return Scree.of(whole, whole.eigenvalues, sample)

    whole, numbers = variables.summary, recipe.numbers
    orient = orienting_column(orient, variables, recipe)
    guide = guide_for(orient, recipe)
    active, others = (
        np.array(variables.offsets_of(names), int) for names in (recipe.active, numbers + guide)
    )
    found = fit_moments(whole.columns(active), recipe, request, resolve(backend, HOST), scree)
    nothing = np.empty((0, found.model.n_components))
    loadings = _correlations(whole, found.model, active, others, request.ddof)
    supplement = Supplement(numbers + guide, loadings, [], nothing, nothing, nothing)
    naming = Naming.of(options["flip"], options["names"])
    model, supplement = oriented(found.model, supplement, orient, naming, recipe)
    policy.conclude()
    for note in policy.notes:
        warn(note)
    provenance = Provenance(
        source=variables.source,
        readings=[(name, facts) for name, facts in variables.readings if facts],
        rows_read=whole.n_rows * sample.is_sized,
        rows_used=whole.n_rows * sample.is_sized,
        total_weight=whole.weight * sample.is_sized,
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
        notes=policy.notes,
        acts=policy.acts,
        as_is=options["as_is"],
        sample=sample,
        rule=rule_of(request),
        from_matrix=True,
        naming=naming,
        column_labels=column_labels(options["column_labels"], variables),
    )
    described = _descriptives(whole, request.ddof)[[*active, *others[: len(numbers)]]]
    described[:, 0] *= sample.is_sized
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
