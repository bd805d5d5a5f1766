"""From a source to a plan, and from a plan to the solver that carries it out."""

from ... import _kernels as kernels
from ..._backends import Backend
from ..._costs import Job, estimate
from ..._sources import Source
from .. import room
from ..checks import check_count
from ..moments import covariance
from ..problem import Eigenpairs, Request, standardize
from . import gram, krylov, qr
from .choice import Plan, choose
from .flatness import looks_flat


def plan_for(source: Source, request: Request) -> Plan:
    backend = source.backend
    job = Job(
        n_rows=source.n_rows,
        n_columns=source.n_columns,
        n_components=request.n_components,
        precision=source.precision,
        density=source.density,
        accelerated=backend.accelerated,
        rereadable=source.rereadable,
        has_column_blocks=source.has_column_blocks,
        in_memory=source.in_memory,
        free_bytes=room.free_bytes(source.n_columns, backend),
        compiled=kernels.are_compiled(backend),
        resident=backend.accelerated and source.home is backend,
    )
    if request.insists:
        job = job._replace(
            free_bytes=max(job.free_bytes, min(cost.memory for cost in estimate(job).values()))
        )
    plan = choose(job, request.solver)
    if plan.solver != "krylov" or request.fixed_count is None:
        return plan
    if_flat = choose(job._replace(flat=True), request.solver)
    if if_flat.solver == "krylov":
        return if_flat
    with backend.active():
        return if_flat if looks_flat(source, request, request.fixed_count) else plan


def solve_otherwise(source: Source, request: Request, plan: Plan, backend: Backend) -> Eigenpairs | None:
    """The eigenpairs of C by a solver that does not decompose C itself. None asks for the plan's fallback."""
    if plan.solver == "gram":
        problem = gram.measure(source, request, backend)
    else:
        # Beside a QR the whole matrix costs little, and it lets `partial_fit` continue.
        whole = plan.solver == "qr" and (source.n_rows or 0) >= source.n_columns
        summary = covariance(source, diagonal=not whole, widened=plan.solver == "qr")
        problem = standardize(summary.to(backend), request)
    check_count(request, problem.summary.n_used, problem.summary.n_columns)
    if not problem.wanted:
        return Eigenpairs.none(problem, plan.solver)
    if plan.solver == "krylov":
        return krylov.solve(problem, source, plan)
    return gram.solve(problem, source) if plan.solver == "gram" else qr.solve(problem, source)
