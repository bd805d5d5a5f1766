"""A few eigenpairs without any matrix: each product of the iteration is one pass that computes Zᵀ(ZV)."""

import math
import operator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from ... import _kernels as kernels
from ..._backends import Array, backend_of, in_c_order, move
from ..._costs import EXTRA_VECTORS, basis_bytes, usual_basis
from ..._errors import amount
from ..._kernels import Block, Centre
from ..._sources import Source
from .. import accuracy
from ..eigen import Operator, Search
from ..measure import summarize
from ..request import Plan, Request
from ..standardize import Eigenpairs, Problem
from ..summary import Summary

_TOLERANCE = {"float32": 5e-5, "float64": 1e-8}
_ARPACK_TOLERANCE = {"float32": 1e-5, "float64": 1e-12}


def measure(source: Source, request: Request, plan: Plan) -> Summary:
    return summarize(source, diagonal=True)


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs | None:
    assert source is not None
    backend, request, summary = problem.backend, problem.request, problem.summary
    preparation, floor = problem.preparation, partial(accuracy.noise_floor, problem)
    passes = partial(_covariance_times, source, preparation.centre, preparation.multipliers, problem.divisor)

    def settings(count: int) -> AbstractContextManager[Any]:
        shared = source.shares_passes(summary.n_columns * (plan.width or count + EXTRA_VECTORS))
        return backend.between_passes(usual_basis(count) ** 3) if shared else nullcontext()

    def affords(count: int) -> bool:
        needed = basis_bytes(summary.n_columns, count)
        fits = request.fixed_count is not None or needed <= source.memory_budget()
        if not fits and plan.fallback is None:
            raise MemoryError(
                f"Reaching this share of the variance means looking for {count} components, which needs about "
                f"{amount(needed)}. Ask for a smaller share, or for a count."
            )
        return fits

    sizes = problem.variances, problem.trace, problem.n_varying, summary.epsilon
    rows = Operator(passes, *sizes, settings, floor, problem.has_faint_columns)
    default = (_ARPACK_TOLERANCE if request.solver == "arpack" else _TOLERANCE)[summary.precision]
    search = Search(rows, max(request.tolerance, default), plan, request.seed)
    if search.find(problem.wanted, request, problem.guess(), affords):
        values, vectors = backend.from_host(search.values), search.vectors
        noise = floor(values[0], vectors) if search.widened else backend.xp.zeros_like(values)
        return Eigenpairs(problem, values, vectors, noise, "krylov")
    if plan.fallback is None:
        raise ArithmeticError(
            "Krylov iteration did not converge, and no other solver has the memory. Raise tol, or change "
            "n_components, so that the last kept component stands further from the next."
        )
    return None


def _covariance_times(
    source: Source, centre: Centre, multipliers: Array, divisor: float, vectors: Array, widened: bool
) -> Array:
    # Scaled as rows, since NumPy is slow along a short last axis.
    work = partial(_scatter_times, centre, (vectors.T * multipliers).T, widened)
    images = move(source.reduce(work, operator.iadd, math.prod(vectors.shape)), backend_of(vectors))
    return (in_c_order(images.T) * (multipliers / divisor)).T


def _scatter_times(centre: Centre, matrix: Array, widened: bool, block: Block) -> Array:
    total = kernels.scatter((block.widened() if widened else block).centred(centre), matrix)
    return total if block.weights is None else total * block.mean_weight
