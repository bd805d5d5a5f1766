"""PCA from end to end: plan → measure → standardize → solve → refine → Model.

The textbook standardizes the rows and then takes their covariance. Standardizing the covariance gives the same
matrix, and reads the rows only once.
"""

from .._backends import Backend
from .._sources import Source
from .accuracy import EPSILON_64
from .assembly import assemble
from .model import Model
from .request import Plan, Request
from .solvers import SOLVERS, plan_for, refine_by_qr
from .standardize import Eigenpairs, Problem, standardize
from .summary import Summary


def fit(source: Source, request: Request) -> tuple[Model, Summary]:
    """The model, and the moments that it came from. These hold the whole matrix only if the solver needed it."""
    plan = plan_for(source, request)
    if plan.solver != "covariance":
        source = source.for_many_passes()
    backend = source.backend.algebra(source.n_columns)
    with source.backend.active():
        summary = SOLVERS[plan.solver].measure(source, request, plan)
        problem = standardize(summary, request, backend)
        pairs = solve(problem, source, plan)
        return assemble(pairs, source), pairs.problem.measured


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs:
    if not problem.wanted:
        return Eigenpairs.none(problem, plan.solver)
    return SOLVERS[plan.solver].solve(problem, source, plan) or refine(problem, source, plan)


def refine(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs:
    """The solver gave up. So hand over to its fallback, or multiply in float64, or stop squaring the data."""
    assert source is not None
    source, summary = source.for_many_passes(), problem.summary
    if plan.fallback is not None:
        plan = Plan(plan.fallback)
    elif summary.epsilon > EPSILON_64 and not summary.has_wider_products:
        plan = plan._replace(widened=True)
    else:
        return refine_by_qr(problem, source)
    summary = SOLVERS[plan.solver].measure(source, problem.request, plan)
    return solve(standardize(summary, problem.request, problem.backend), source, plan)


# The same fit in two halves, for moments that are merged, saved or published in between.


def measure_covariance(source: Source) -> Summary:
    """The moments with the whole matrix, refused at once if that cannot fit."""
    request = Request(0, solver="covariance")
    return SOLVERS["covariance"].measure(source, request, plan_for(source, request))


def fit_summary(summary: Summary, request: Request, backend: Backend, source: Source | None = None) -> Model:
    """With the `source` that the moments came from, small components can be refined."""
    backend = backend.algebra(summary.n_columns)
    with backend.active():
        return assemble(solve(standardize(summary, request, backend), source, Plan("covariance")), source)
