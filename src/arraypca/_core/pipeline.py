"""PCA from end to end: standardize → covariance → eigh → sort → ratios → loadings."""

import math
from typing import NamedTuple

from .._backends import HOST, HUGE, TINY, Backend, move
from .._sources import Centre, Source
from . import spectrum
from .checks import check_columns, check_count, warn_of_constant_columns
from .model import Model
from .moments import Summary, out_of_range_error, summarize
from .noise import noise_variance
from .problem import Problem, Request, Solution, standardize
from .solvers import covariance, gram, krylov, qr
from .solvers.choice import Job, Plan, choose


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
    with backend.active():
        problem = _problem(source, request, plan.solver, backend)
        solution = _solve(problem, source, plan)
        model = _model(solution, source)
    warn_of_constant_columns(model, source.names)
    return Fit(model, solution.problem.summary)


def fit_summary(summary: Summary, request: Request, backend: Backend, source: Source | None = None) -> Model:
    """Fit from moments. With the `source` that they came from, small components can be refined."""
    backend = backend.algebra(summary.n_columns)
    with backend.active():
        problem = standardize(summary.to(backend), request)
        check_count(request, summary.n_used, summary.n_columns)
        return _model(_solve(problem, source, Plan("covariance")), source)


def summarize_whole(source: Source) -> Summary:
    """The moments with the whole covariance matrix, refused at once if that cannot fit."""
    check_columns(source)
    plan_for(source, Request(0, solver="covariance"))
    return summarize(source)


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
    )
    return choose(job, request.solver)


def _problem(source: Source, request: Request, solver: str, backend: Backend) -> Problem:
    # Beside a QR the whole matrix costs little, and it lets `partial_fit` continue.
    whole = solver == "covariance" or (solver == "qr" and (source.n_rows or 0) >= source.n_columns)
    summary = summarize(source, diagonal=not whole, widened=solver == "qr")
    problem = standardize(summary.to(backend), request)
    check_count(request, summary.n_used, summary.n_columns)
    return problem


def _solve(problem: Problem, source: Source | None, plan: Plan) -> Solution:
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
    if plan.fallback != "gram":
        problem = _problem(source, problem.request, plan.fallback, problem.backend)
    return _solve(problem, source, Plan(plan.fallback))


def _model(solution: Solution, source: Source | None) -> Model:
    problem, values, vectors, floor, solver = solution
    backend, summary, xp = problem.backend, problem.summary, problem.backend.xp
    if not math.isfinite(float(xp.sum(vectors @ values))):
        raise ArithmeticError(f'The eigensolver of backend {backend.name!r} failed. Try backend="numpy".')
    count = spectrum.how_many(problem, values, floor)
    solved = min(count, values.shape[0])
    values, vectors = values[:solved], vectors[:, :solved]
    rank = spectrum.rank(values, floor[:solved])
    noise, noise_resolved = (
        noise_variance(problem, values, vectors, source) if rank == solved else (0.0, True)
    )
    components = backend.cast(spectrum.completed(vectors, count, backend).T, summary.precision)
    components = components * spectrum.signs(components)[:, None]
    eigenvalues = HOST.xp.concat([move(values, HOST) * problem.unit, HOST.xp.zeros(count - solved)])
    if (
        rank
        and not TINY[summary.precision] <= eigenvalues[rank - 1] <= eigenvalues[0] <= HUGE[summary.precision]
    ):
        raise out_of_range_error(summary.precision)
    return Model(
        centre=Centre(move(problem.centre.anchor, HOST), move(problem.centre.offset, HOST)),
        scale=None if problem.scale is None else move(problem.scale, HOST),
        components=HOST.xp.asarray(move(components, HOST), order="C"),
        eigenvalues=eigenvalues,
        column_variances=move(problem.variances, HOST) * problem.unit,
        noise_variance=noise * problem.unit,
        rank=rank,
        n_rows=summary.n_rows,
        weight=summary.weight,
        divisor=problem.divisor,
        precision=summary.precision,
        solver=solver,
        noise_resolved=noise_resolved,
    )
