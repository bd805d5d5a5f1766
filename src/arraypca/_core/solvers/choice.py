"""Which solver to run. `choose` is a pure function of the job, so it can be asked without solving."""

import math

from ... import _kernels as kernels
from ..._costs import Cost, Job, estimate, krylov_pace
from ..._errors import amount
from ..._sources import Source
from ..request import Plan, Request, check_columns, check_count, no_rows_error
from .flatness import looks_flat

_OUR_NAME = {"covariance_eigh": "covariance", "full": "qr", "arpack": "krylov", "randomized": "krylov"}
# For a share of the variance, trying a few components first is worthwhile only beside a solver this slow.
_PATIENCE_SECONDS = 30
# Krylov, if it is asked for by name or is to find a share, may take this many times its estimate.
_OVERRUN = 4
# A matrix gives more exact pairs, and lets `partial_fit` continue, which is worth this much.
_MATRIX_SECONDS = 0.05
# Up to here the covariance always wins, and comparing costs would be a noticeable part of a small fit.
_FEW_COLUMNS = 100


def plan_for(source: Source, request: Request) -> Plan:
    """Refuses at once what can be told from the source's shape."""
    check_columns(source)
    if source.n_rows:
        check_count(request, source.n_rows, source.n_columns)
    if request.plan is not None:
        return request.plan
    if (
        source.n_rows == 0 and request.solver != "covariance"
    ):  # The moments of no rows can be merged with others.
        raise no_rows_error(source.n_columns)
    if request.solver == "auto" and source.n_columns <= min(_FEW_COLUMNS, source.n_rows or _FEW_COLUMNS):
        return Plan("covariance")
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
        free_bytes=source.memory_budget(),
        compiled=kernels.are_compiled(backend),
        warm=request.guess is not None,
        resident=backend.accelerated and source.home is backend,
    )
    if request.ignore_memory_limit:
        leanest = min(cost.memory for cost in estimate(job).values())
        job = job._replace(free_bytes=max(job.free_bytes, leanest))
    plan = choose(job, request.solver)
    if plan.solver != "krylov" or request.fixed_count is None or job.warm:
        return plan
    if_flat = choose(job._replace(flat=True), request.solver)
    if if_flat.solver == "krylov":
        return if_flat
    with backend.active():
        return if_flat if looks_flat(source, request, request.fixed_count) else plan


def choose(job: Job, requested: str = "auto") -> Plan:
    """Raise MemoryError if no solver that could serve the job fits."""
    costs = estimate(job)
    requested = _OUR_NAME.get(requested, requested)
    if requested not in ("auto", "covariance") and not job.rereadable:
        raise ValueError(
            "An iterator can be read only once, which this svd_solver cannot work with. Use svd_solver='auto' "
            "or 'covariance_eigh', or pass data that can be read again."
        )
    if requested not in ("auto", "krylov"):
        costs = {requested: costs[requested]}
    fitting = {name: cost for name, cost in costs.items() if cost.memory <= job.free_bytes}
    if ("covariance" if (job.n_rows or math.inf) >= job.n_columns else "gram") in fitting:
        # Then QR is a refinement, run only when needed. LAPACK's sums along a very wide row also lose digits.
        fitting.pop("qr", None)
    if not fitting:
        raise _too_large(job, costs, requested)
    exact = min(
        (name for name in fitting if name != "krylov"), key=lambda name: costs[name].seconds, default=None
    )
    if "krylov" not in fitting:
        assert exact is not None
        return Plan(exact)
    rounds, width, degree = krylov_pace(job)
    if exact is None:
        return Plan("krylov", width=width, degree=degree)
    one_round, exact_seconds = costs["krylov"].seconds / rounds, costs[exact].seconds
    if isinstance(job.n_components, float):
        iterate = exact_seconds > max(_PATIENCE_SECONDS, _OVERRUN * costs["krylov"].seconds)
    else:
        # The R of wide data is as large as the data, and would bring all of it to one process.
        is_faster = costs["krylov"].seconds + _MATRIX_SECONDS < exact_seconds
        iterate = requested == "krylov" or exact == "qr" or is_faster
    # Should Krylov turn out slow, the spectrum is flat, and that slows the other solver too.
    exact_seconds = estimate(job._replace(flat=True))[exact].seconds
    patience = max(exact_seconds / one_round, _OVERRUN * rounds if requested == "krylov" else 0)
    return Plan("krylov", exact, patience, width, degree) if iterate else Plan(exact)


def _too_large(job: Job, costs: dict[str, Cost], requested: str) -> MemoryError:
    name = min(costs, key=lambda name: costs[name].memory)
    if not job.rereadable:
        remedy = "Pass data that can be read again, such as a memory map, with a count for n_components"
    elif requested not in ("auto", "krylov"):
        remedy = "Use svd_solver='auto' with a count for n_components"
    else:
        remedy = "Give a smaller count for n_components"
    return MemoryError(
        f"With {job.n_columns:,} columns, the {name} solver needs about {amount(costs[name].memory)}, "
        f"and {amount(job.free_bytes)} is free. {remedy}, or use fewer columns."
    )
