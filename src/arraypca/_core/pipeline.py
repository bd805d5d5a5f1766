"""PCA from end to end: covariance → standardize → eigh → sort → ratios → loadings.

The textbook standardizes the rows and then takes their covariance. Standardizing the covariance gives the same
matrix, and reads the rows only once.
"""

from typing import NamedTuple

from .._backends import Array, Backend
from .._sources import Source
from .assembly import assemble
from .checks import check_columns, check_count
from .model import Model
from .moments import Summary, covariance
from .problem import Eigenpairs, Request, standardize
from .solvers.choice import Plan
from .solvers.covariance import eigh, refine
from .solvers.dispatch import plan_for, solve_otherwise
from .spectrum import loadings, ratios, sort


class Fit(NamedTuple):
    model: Model
    #: The moments that the model came from; they hold the whole matrix only if the solver needed it.
    summary: Summary


def fit(source: Source, request: Request) -> Fit:
    check_columns(source)
    if source.n_rows:
        check_count(request, source.n_rows, source.n_columns)
    plan = plan_for(source, request)
    if plan.solver != "covariance":
        source = source.for_many_passes()
    backend = source.backend.algebra(source.n_columns)
    with source.backend.active(), backend.active():
        pairs = eigenpairs(source, request, plan, backend)
        return Fit(assemble(pairs, source), pairs.problem.measured)


def eigenpairs(source: Source, request: Request, plan: Plan, backend: Backend) -> Eigenpairs:
    if plan.solver == "covariance":
        summary = covariance(source)
        return _decompose(summary.to(backend), request, source)
    # For wide, sparse or ill-conditioned data, another solver finds the same pairs sooner or more exactly.
    pairs = solve_otherwise(source, request, plan, backend)
    if pairs is not None:
        return pairs
    assert plan.fallback is not None
    return eigenpairs(source, request, Plan(plan.fallback), backend)


def _decompose(summary: Summary, request: Request, source: Source | None) -> Eigenpairs:
    problem = standardize(summary, request)
    check_count(request, summary.n_used, summary.n_columns)
    if not problem.wanted:
        return Eigenpairs.none(problem, "covariance")
    values, vectors = eigh(problem)
    values, vectors = sort(values, vectors)
    return refine(problem, values, vectors, source)


# The last two steps wait until they are asked for: loadings take as much memory as the components, and both
# must follow a model whose components were cut or turned after the fit.


def ratios_of(model: Model) -> Array:
    return ratios(model.eigenvalues, model.column_variances)


def loadings_of(model: Model) -> Array:
    return loadings(model.components, model.eigenvalues, model.column_variances)


# The same fit in two halves, for moments that are merged, saved or published in between.


def summarize(source: Source) -> Summary:
    """The moments with the whole covariance matrix, refused at once if that cannot fit."""
    check_columns(source)
    plan_for(source, Request(0, solver="covariance"))
    return covariance(source)


def fit_summary(summary: Summary, request: Request, backend: Backend, source: Source | None = None) -> Model:
    """Fit from moments. With the `source` that they came from, small components can be refined."""
    backend = backend.algebra(summary.n_columns)
    with backend.active():
        return assemble(_decompose(summary.to(backend), request, source), source)
