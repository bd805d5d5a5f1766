"""Which solver to run: a pure function of the job, so it can be asked without solving."""

import math
from typing import NamedTuple

from .krylov import EXTRA_VECTORS, basis_limit

_OUR_NAME = {"covariance_eigh": "covariance", "full": "qr", "arpack": "krylov", "randomized": "krylov"}
_USUAL_PASSES = {"float32": 9, "float64": 13}
# A thin product costs as much as if it had this many more columns, for repacking the rows.
_THIN_PRODUCT_COLUMNS = 40
# For a share of the variance, trying a few components first is worthwhile only beside a solver this slow.
_PATIENCE_SECONDS = 30
_SLOW_READ = 10
# Up to here the covariance always wins, and comparing costs would be a noticeable part of a small fit.
_FEW_COLUMNS = 100


class Job(NamedTuple):
    n_rows: int | None
    n_columns: int
    n_components: int | float | str | None
    precision: str = "float64"
    density: float | None = None
    accelerated: bool = False
    rereadable: bool = True
    has_column_blocks: bool = True
    in_memory: bool = True
    free_bytes: float = math.inf


class Cost(NamedTuple):
    seconds: float
    memory: float


class Plan(NamedTuple):
    solver: str
    #: What Krylov hands over to, and what that costs in Krylov passes.
    fallback: str | None = None
    fallback_passes: float = math.inf


class _Rates(NamedTuple):
    """Per second: bytes centred, float64 operations, and stored values times columns in a sparse product."""

    memory: float
    products: float
    sparse: float
    #: Seconds for size³ of an eigenproblem, solved for a few pairs and for all; and for one step's calls.
    few_pairs: float
    all_pairs: float
    step: float


# Measured on two cores of an AMD EPYC by benchmarks/solver_choice.py. Only their ratios matter.
_CPU = _Rates(memory=9e9, products=7e10, sparse=3e9, few_pairs=8e-11, all_pairs=1.7e-10, step=4e-3)
# Estimates from an H100's specifications, not measurements.
_GPU = _Rates(memory=7e11, products=2e13, sparse=2e11, few_pairs=5e-12, all_pairs=5e-12, step=8e-3)


def choose(job: Job, requested: str = "auto") -> Plan:
    """Raise MemoryError if no solver that could serve the job fits."""
    if requested == "auto" and job.n_columns <= min(_FEW_COLUMNS, job.n_rows or _FEW_COLUMNS):
        return Plan("covariance")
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
    if "qr" in fitting and "covariance" in fitting and (job.n_rows or math.inf) >= job.n_columns:
        del fitting["qr"]  # For tall data it is a refinement, run only when needed.
    if not fitting:
        raise _too_large(job, costs, requested)
    exact = min(
        (name for name in fitting if name != "krylov"), key=lambda name: costs[name].seconds, default=None
    )
    if "krylov" not in fitting or exact is None:
        return Plan(exact or "krylov")
    passes = _USUAL_PASSES[job.precision]
    one_pass, exact_seconds = costs["krylov"].seconds / passes, costs[exact].seconds
    if isinstance(job.n_components, float):
        iterate = exact_seconds > max(_PATIENCE_SECONDS, 4 * costs["krylov"].seconds)
    else:
        # The R of wide data is as large as the data, and would bring all of it to one process.
        iterate = requested == "krylov" or exact == "qr" or costs["krylov"].seconds < exact_seconds
    patience = max(exact_seconds / one_pass, 4 * passes if requested == "krylov" else 0)
    return Plan("krylov", exact, patience) if iterate else Plan(exact)


def estimate(job: Job) -> dict[str, Cost]:
    """The cost of each solver that the source supports."""
    rates = _GPU if job.accelerated else _CPU
    columns = job.n_columns
    rows = 100 * columns if job.n_rows is None else job.n_rows
    smaller = min(rows, columns)
    count = job.n_components if isinstance(job.n_components, int) else smaller
    value_bytes = 4 if job.precision == "float32" else 8
    product = value_bytes / 8 / rates.products
    dense_read = rows * columns * value_bytes / rates.memory * (1 if job.in_memory else _SLOW_READ)
    stored = rows * columns * (job.density or 1)
    read = dense_read if job.density is None else 50 * stored / rates.sparse

    def eigenproblem(size: int) -> float:
        return size**3 * (rates.few_pairs if count <= size // 5 else rates.all_pairs)

    scatter = dense_read + rows * columns**2 * product
    if job.density is not None:
        scatter = 2 * read + min(2 * dense_read + scatter, 15 * stored * columns * job.density / rates.sparse)
    kept = 3 * 8 * columns * (1 if isinstance(job.n_components, float) else count)
    costs = {"covariance": Cost(scatter + eigenproblem(columns), 5 * 8 * columns**2 + kept)}
    if not job.rereadable:
        return costs
    factoring = 12 * smaller**2 * max(rows, columns) / rates.products + 3 * smaller**3 * rates.all_pairs
    costs["qr"] = Cost(read + 3 * dense_read + factoring, 8 * 8 * smaller * columns + kept)
    if job.has_column_blocks:
        seconds = read + 4 * dense_read + rows * columns * (rows + 2 * count) * product + eigenproblem(rows)
        seconds += 3 * columns * count**2 / rates.products + 3 * count**3 * rates.all_pairs
        costs["gram"] = Cost(seconds, 5 * 8 * rows**2 + kept)
    block = (job.n_components if isinstance(job.n_components, int) else 40) + EXTRA_VECTORS
    if isinstance(job.n_components, int | float) and 3 * block <= smaller:
        if job.density is None:
            products = dense_read + 4 * rows * columns * (block + _THIN_PRODUCT_COLUMNS) * product
        else:
            scores = 4 * rows * block * value_bytes / rates.memory
            products = stored * (block + EXTRA_VECTORS) / rates.sparse + scores
        basis = 4 * block  # Its average width.
        algebra = 16 * columns * basis * block / rates.products + basis**3 * rates.all_pairs
        algebra += 100 * columns * basis / rates.memory + rates.step
        seconds = read + _USUAL_PASSES[job.precision] * (products + algebra)
        costs["krylov"] = Cost(seconds, 3 * 8 * columns * basis_limit(columns, block) + kept)
    return costs


def _too_large(job: Job, costs: dict[str, Cost], requested: str) -> MemoryError:
    name = min(costs, key=lambda name: costs[name].memory)
    if not job.rereadable:
        remedy = "Pass data that can be read again, such as a memory map, with a count for n_components"
    elif requested not in ("auto", "krylov"):
        remedy = "Use svd_solver='auto' with a count for n_components"
    else:
        remedy = "Give a smaller count for n_components"
    return MemoryError(
        f"With {job.n_columns:,} columns, the {name} solver needs about {costs[name].memory / 1e9:,.1f} GB, "
        f"and {job.free_bytes / 1e9:,.1f} GB is free. {remedy}, or use fewer columns."
    )
