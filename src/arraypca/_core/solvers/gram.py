"""Eigenpairs from the n × n Gram matrix ZZᵀ, for data with more columns than rows."""

import math
import operator
from functools import partial

from ... import _kernels as kernels
from ..._backends import HOST, Array, move
from ..._backends.resolution import resolution_of_columns
from ..._kernels import Block, Centre
from ..._sources import Source
from .. import accuracy
from ..eigen import matrix_eigenpairs
from ..measure import check_modes, passed_checks, summarize_block
from ..request import Plan, Request
from ..spectrum import how_many
from ..standardize import Eigenpairs, Problem
from ..summary import Summary, about_zero, empty, out_of_range_error
from .qr import stacked_factor


def measure(source: Source, request: Request, plan: Plan) -> Summary:
    """A block holds whole columns, so it can be centred and scaled by its own moments."""
    assert source.n_rows is not None
    for defer_checks in check_modes(source):
        work = partial(_measure_block, request, source.resolution, plan.widened, defer_checks)
        parts = source.reduce_columns(work, _merge, source.n_rows**2)
        if not parts or passed_checks(parts[0].needs_recheck):
            break
    if not parts:
        return empty(source.n_columns, source.precision, diagonal=True)._replace(n_rows=source.n_rows)
    fields = zip(*((*part.centre, part.covariance, part.varies) for part in parts), strict=True)
    anchor, offset, variances, varies = map(parts[0].backend.xp.concat, fields)
    summary = parts[0]._replace(centre=Centre(anchor, offset), covariance=variances, varies=varies)
    return summary._replace(n_rows=source.n_rows, needs_recheck=False).with_resolution(source.resolution)


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs | None:
    assert source is not None
    backend, summary, xp = problem.backend, problem.summary, problem.backend.xp
    gram, widened = summary.gram, summary.has_wider_products
    gram *= (1 if problem.request.standardize else summary.weight / problem.divisor) / problem.unit
    if not math.isfinite(move(xp.linalg.trace(gram), HOST)):
        raise out_of_range_error("float64")
    guess = partial(_guessed_scores, problem, source)
    with backend.between_passes(summary.n_used**3):
        values, left = matrix_eigenpairs(gram, problem.wanted, problem.request, summary.precision, guess)
    epsilon = accuracy.EPSILON_64 if widened else max(summary.epsilon, summary.rounding)
    errors = accuracy.rounding_error(values, left, xp.linalg.diagonal(gram), epsilon)
    if accuracy.count_unresolved(problem, values, errors):
        return None
    spanning = _spanning(problem, source, values, left, widened)
    # The columns are nearly orthogonal, so a Cholesky factor is as good as Householder's R.
    triangle = xp.linalg.cholesky(backend.inner(spanning, spanning)).T
    rotation, singular, _ = backend.svd(triangle)
    values, vectors = singular * singular, spanning @ xp.linalg.solve(triangle, rotation)
    floor = accuracy.noise_floor(problem, values[0], vectors) if widened else xp.zeros_like(values)
    return Eigenpairs(problem, values, vectors, floor, "gram")


def by_qr(problem: Problem, source: Source) -> Eigenpairs:
    """From the QR decomposition of Zᵀ, for pairs that ZZᵀ cannot resolve."""
    backend = problem.backend
    factor = source.reduce_columns(partial(_triangle, problem), stacked_factor, problem.summary.n_used**2)
    _, singular, right = backend.svd(move(factor, backend))
    spanning = _spanning(problem, source, singular[: problem.wanted] ** 2, right[: problem.wanted, :].T, True)
    basis, triangle = backend.xp.linalg.qr(spanning)
    rotation, singular, back = backend.svd(triangle)
    values, vectors = singular * singular, basis @ rotation
    if problem.has_faint_columns:
        vectors = accuracy.refine_small_entries(problem, values, vectors, spanning @ (back.T * singular))
    return Eigenpairs(problem, values, vectors, accuracy.noise_floor(problem, values[0], vectors), "gram")


def _guessed_scores(problem: Problem, source: Source) -> Array | None:
    """ZV for the guessed components, with columns of unit length."""
    if (guess := problem.guess()) is None or not guess.shape[1]:
        return None
    xp, scores = problem.backend.xp, source.reduce_columns(partial(_scores, problem, guess), operator.iadd)
    lengths = xp.linalg.vector_norm(scores := move(scores, problem.backend), axis=0)
    return scores / xp.where(lengths > 0, lengths, 1.0)


def _spanning(problem: Problem, source: Source, values: Array, left: Array, widened: bool) -> Array:
    """ZᵀU, whose columns span the components: the second pass."""
    if isinstance(problem.request.n_components, float):
        left = left[:, : how_many(problem, move(values, HOST))]
    parts = source.reduce_columns(partial(_times, problem, widened, left), operator.add)
    return problem.backend.xp.concat([move(part, problem.backend) for part in parts or ()])


def _measure_block(
    request: Request, resolution: Array, widened: bool, defer_checks: bool, block: Block, span: slice
) -> list[Summary]:
    block = block.widened() if widened else block
    columns = summarize_block(True, False, defer_checks, block)
    summary = columns if request.center else about_zero(columns)
    xp, variances = summary.backend.xp, summary.variances
    varies, divisors = summary.varies, xp.ones_like(variances)
    if request.standardize:
        varies = summary.with_resolution(resolution_of_columns(resolution, span)).beyond_rounding()
        divisors = variances
    multipliers = 1 / xp.sqrt(xp.where(varies & (variances > 0), divisors, xp.inf))
    if request.column_weights is not None:
        multipliers *= block.widen(request.column_weights[span] ** 0.5)
    # Values near 1 neither overflow nor underflow in a product. A power of two rounds nothing.
    root = 2.0 ** xp.floor(xp.log2(xp.max(xp.sqrt(variances) * multipliers)))
    multipliers /= xp.where(root > 0, root, 1.0)
    sums = kernels.gram(block.centred(summary.centre), multipliers)
    gram = sums.products
    gram *= root * root / block.n_rows
    return [columns._replace(gram=gram, rounding=sums.rounding)]


def _merge(first: list[Summary], second: list[Summary]) -> list[Summary]:
    """The summaries of spans of columns, side by side. The first holds what is true of them all."""
    head, other, gram = first[0], second[0], first[0].gram
    gram += other.gram
    needs_recheck, rounding = head.needs_recheck | other.needs_recheck, max(head.rounding, other.rounding)
    head = head._replace(gram=gram, needs_recheck=needs_recheck, rounding=rounding)
    return [head, *first[1:], other._replace(gram=None), *second[1:]]


def _prepared(problem: Problem, block: Block, span: slice) -> tuple[Block, Array]:
    """These columns of Z, and what each is multiplied by, as a row of Zᵀ, to make ZᵀZ equal to C."""
    preparation = problem.preparation.map(lambda vector: vector[span])
    multipliers = preparation.multipliers[:, None] * math.sqrt(block.mean_weight / problem.divisor)
    return block.centred(preparation.centre), block.widen(multipliers)


def _triangle(problem: Problem, block: Block, span: slice) -> Array:
    z, multipliers = _prepared(problem, block.widened(), span)
    columns = kernels.transposed(z).values
    columns *= multipliers
    return stacked_factor(columns)


def _scores(problem: Problem, vectors: Array, block: Block, span: slice) -> Array:
    z, multipliers = _prepared(problem, block, span)
    return z.widen(kernels.project(z, z.widen(vectors[span, :]) * multipliers))


def _times(problem: Problem, widened: bool, left: Array, block: Block, span: slice) -> tuple[Array]:
    z, multipliers = _prepared(problem, block.widened() if widened else block, span)
    return (z.widen(kernels.project_columns(z, left)) * multipliers,)
