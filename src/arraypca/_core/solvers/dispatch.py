"""From a source to a plan, and from a plan to the solver that carries it out."""

import math

from ..._backends import Backend, kernels
from ..._costs import Job
from ..._sources import Source
from ..checks import check_count
from ..moments import summarize
from ..problem import Problem, Request, Solution, standardize
from . import covariance, gram, krylov, qr
from .choice import Plan, choose
from .flatness import looks_flat


def plan_for(source: Source, request: Request) -> Plan:
    backend = source.backend
    job = Job(
        source.n_rows,
        source.n_columns,
        request.n_components,
        source.precision,
        source.density,
        backend.accelerated,
        source.rereadable,
        source.has_column_blocks,
        source.in_memory,
        backend.precise.free_bytes() if source.n_columns > 1000 else math.inf,
        kernels.are_compiled(backend),
        resident=backend.accelerated and source.home is backend,
    )
    plan = choose(job, request.solver)
    if plan.solver != "krylov" or request.fixed_count is None:
        return plan
    if_flat = choose(job._replace(flat=True), request.solver)
    if if_flat.solver == "krylov":
        return if_flat
    with backend.active():
        return if_flat if looks_flat(source, request, request.fixed_count) else plan


def measure(source: Source, request: Request, solver: str, backend: Backend) -> Problem:
    """One pass for the moments that this solver needs, then standardizing."""
    if solver == "gram":
        problem = gram.measure(source, request, backend)
    else:
        # Beside a QR the whole matrix costs little, and it lets `partial_fit` continue.
        whole = solver == "covariance" or (solver == "qr" and (source.n_rows or 0) >= source.n_columns)
        summary = summarize(source, diagonal=not whole, widened=solver == "qr")
        problem = standardize(summary.to(backend), request)
    check_count(request, problem.summary.n_used, problem.summary.n_columns)
    return problem


def solve(problem: Problem, source: Source | None, plan: Plan) -> Solution:
    if not problem.wanted:
        none = problem.variances[:0]
        return Solution(problem, none, problem.variances[:, None] * none, none, plan.solver)
    if plan.solver == "covariance":
        return covariance.solve(problem, source)
    assert source is not None
    if plan.solver == "gram":
        return gram.solve(problem, source)
    if plan.solver == "qr":
        return qr.solve(problem, source)
    solution = krylov.solve(problem, source, plan.fallback_passes)
    if solution is not None:
        return solution
    assert plan.fallback is not None
    problem = measure(source, problem.request, plan.fallback, problem.backend)
    return solve(problem, source, Plan(plan.fallback))
