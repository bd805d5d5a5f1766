"""PCA from end to end: standardize → covariance → eigh → sort → ratios → loadings."""

from typing import NamedTuple

from .._backends import Backend
from .._sources import Source
from .assembly import assemble
from .checks import check_columns, check_count, warn_of_constant_columns
from .model import Model
from .moments import Summary, summarize
from .problem import Request, standardize
from .solvers.choice import Plan
from .solvers.dispatch import measure, plan_for, solve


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
        problem = measure(source, request, plan.solver, backend)  # standardize, covariance
        solution = solve(problem, source, plan)  # eigh, sort
        model = assemble(solution, source)  # which gives ratios and loadings
    warn_of_constant_columns(model, source.names)
    return Fit(model, solution.problem.summary)


def fit_summary(summary: Summary, request: Request, backend: Backend, source: Source | None = None) -> Model:
    """Fit from moments. With the `source` that they came from, small components can be refined."""
    backend = backend.algebra(summary.n_columns)
    with backend.active():
        problem = standardize(summary.to(backend), request)
        check_count(request, summary.n_used, summary.n_columns)
        return assemble(solve(problem, source, Plan("covariance")), source)


def summarize_whole(source: Source) -> Summary:
    """The moments with the whole covariance matrix, refused at once if that cannot fit."""
    check_columns(source)
    plan_for(source, Request(0, solver="covariance"))
    return summarize(source)
