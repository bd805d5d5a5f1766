"""The SVD of R, where Z = QR is accumulated block by block in float64. Nothing is squared."""

import math
from functools import partial

from ... import _kernels as kernels
from ..._backends import Array, backend_of, move
from ..._kernels import Block, Centre
from ..._sources import Source
from .. import accuracy
from ..measure import summarize
from ..request import Plan, Request
from ..spectrum import embedded
from ..standardize import Eigenpairs, Problem
from ..summary import Summary


def measure(source: Source, request: Request, plan: Plan) -> Summary:
    # Beside a QR the whole matrix costs little, and it lets `partial_fit` continue.
    return summarize(source, diagonal=(source.n_rows or 0) < source.n_columns, widened=True)


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs:
    assert source is not None
    preparation = problem.preparation
    work = partial(_block_factor, preparation.centre, preparation.multipliers / math.sqrt(problem.divisor))
    factor = source.reduce(work, stacked_factor, problem.summary.n_columns**2)
    return from_factor(problem, move(factor, problem.backend))


def from_factor(problem: Problem, factor: Array) -> Eigenpairs:
    """The eigenpairs of C, from any R with RᵀR = C."""
    xp, size = problem.backend.xp, problem.summary.n_columns
    # Largest columns first: the SVD then keeps the small values of columns whose units differ widely.
    columns = xp.argsort(-problem.variances, stable=True)[: problem.n_varying]
    left, singular, right = problem.backend.svd(xp.take(factor, columns, axis=1))
    singular = singular[: problem.wanted]
    values, vectors = singular * singular, embedded(right[: problem.wanted, :].T, columns, size)
    if problem.has_faint_columns:
        images = factor.T @ (left[:, : problem.wanted] * singular)
        vectors = accuracy.refine_small_entries(problem, values, vectors, images)
    return Eigenpairs(problem, values, vectors, accuracy.noise_floor(problem, values[0], vectors), "qr")


def stacked_factor(*parts: Array) -> Array:
    """A matrix with no more rows than columns, and the same ZᵀZ as the parts one above another."""
    backend = backend_of(parts[0])
    stack = backend.xp.concat(parts)
    return backend.triangular_factor(stack) if stack.shape[0] > stack.shape[1] else stack


def _block_factor(centre: Centre, multipliers: Array, block: Block) -> Array:
    block = block.widened()
    parts: tuple[Array, ...] = ()
    for chunk in kernels.dense_chunks(block.centred(centre), at_least=4 * block.n_columns):
        parts = (stacked_factor(*parts, chunk),)
    return parts[0] * (block.operand(multipliers) * math.sqrt(block.mean_weight))
