"""Eigenpairs from the n × n Gram matrix ZZᵀ, for data with more columns than rows."""

import math
import operator
from functools import partial
from typing import NamedTuple

from ..._backends import Array, Backend, move
from ..._sources import Block, Source
from .. import accuracy
from ..moments import Summary, about_zero, empty, measured, out_of_range_error, side_by_side, summarize_block
from ..problem import Eigenpairs, Problem, Request, standardize
from ..spectrum import how_many, sorted_eigenpairs
from .qr import stacked_factor


class _Columns(NamedTuple):
    """The summaries of some spans of columns, and their share of ZZᵀ with the divisor Σw."""

    summaries: tuple[Summary, ...]
    gram: Array
    needs_recheck: Array
    rounding: float


def measure(source: Source, request: Request, backend: Backend, widened: bool = False) -> Problem:
    """One pass. A block holds whole columns, so it can be centred and scaled by its own moments."""
    assert source.n_rows is not None
    size = source.n_rows**2
    work = partial(_measure_block, request, widened)
    columns = measured(
        source, lambda defer_checks: source.reduce_columns(partial(work, defer_checks), _merge, size)
    )
    summary = (
        empty(source.n_columns, source.precision, True)
        if columns is None
        else side_by_side(columns.summaries)
    )
    problem = standardize(summary._replace(n_rows=source.n_rows).to(backend), request)
    assert columns is not None  # Without rows, standardizing has raised.
    gram = move(columns.gram, backend)
    gram *= (1 if request.standardize else summary.weight / problem.divisor) / problem.unit
    if not math.isfinite(float(backend.xp.linalg.trace(gram))):
        raise out_of_range_error("float64")
    return problem._replace(summary=problem.summary._replace(rounding=columns.rounding), gram=gram)


def solve(problem: Problem, source: Source) -> Eigenpairs:
    xp, summary = problem.backend.xp, problem.summary
    values, left, resolved = _decompose(problem, max(summary.epsilon, summary.rounding))
    widened = not resolved
    if widened and summary.epsilon > accuracy.EPSILON_64:
        problem = measure(source, problem.request, problem.backend, widened=True)
        values, left, resolved = _decompose(problem, accuracy.EPSILON_64)
    if not resolved:
        factor = source.reduce_columns(partial(_triangle, problem), stacked_factor, summary.n_used**2)
        _, singular, right = problem.backend.svd(move(factor, problem.backend))
        values, left = singular[: problem.wanted] ** 2, right[: problem.wanted, :].T
    if isinstance(problem.request.n_components, float):
        left = left[:, : how_many(problem, values)]

    parts = source.reduce_columns(partial(_times, problem, widened, left), operator.add)
    spanning = xp.concat([move(part, problem.backend) for part in parts])
    del parts
    if resolved:  # The columns are nearly orthogonal, so a Cholesky factor is as good as Householder's R.
        triangle = xp.linalg.cholesky(problem.backend.inner(spanning, spanning)).T
        turn, singular, _ = problem.backend.svd(triangle)
        vectors = spanning @ xp.linalg.solve(triangle, turn)
    else:
        basis, triangle = xp.linalg.qr(spanning)
        turn, singular, back = problem.backend.svd(triangle)
        vectors = basis @ turn
        if accuracy.has_faint_columns(problem):
            vectors = accuracy.sharpened(problem, singular**2, vectors, spanning @ (back.T * singular))
    values = singular * singular
    floor = accuracy.noise_floor(problem, values[0], vectors) if widened else xp.zeros_like(values)
    return Eigenpairs(problem, values, vectors, floor, "gram")


def _decompose(problem: Problem, epsilon: float) -> tuple[Array, Array, bool]:
    """Leading eigenpairs of ZZᵀ, and whether rounding has left them exact enough."""
    with problem.backend.between_passes(problem.summary.n_used**3):
        values, left = sorted_eigenpairs(problem.gram, problem.wanted)
    errors = accuracy.rounding_error(values, left, problem.backend.xp.linalg.diagonal(problem.gram), epsilon)
    return values, left, not accuracy.count_unresolved(problem, values, errors)


def _measure_block(
    request: Request, widened: bool, defer_checks: bool, block: Block, span: slice
) -> _Columns:
    block = block.widened() if widened else block
    columns, standardized = summarize_block(True, False, defer_checks, block), request.standardize
    summary = columns if request.center else about_zero(columns)
    xp, variances = summary.backend.xp, summary.variances
    factor = 1 / xp.sqrt(
        xp.where(
            summary.varies & (variances > 0), variances if standardized else xp.ones_like(variances), xp.inf
        )
    )
    if request.column_weights is not None:
        factor *= block.widen(request.column_weights[span] ** 0.5)
    # Values near 1 neither overflow nor underflow in a product. A power of two rounds nothing.
    root = 2.0 ** xp.floor(xp.log2(xp.max(xp.sqrt(variances) * factor)))
    factor /= xp.where(root > 0, root, 1.0)
    sums = block.row_products(summary.centre, factor)
    gram = sums.products
    gram *= root * root / block.n_rows
    return _Columns((columns,), gram, summary.needs_recheck, sums.rounding)


def _merge(first: _Columns, second: _Columns) -> _Columns:
    gram = first.gram
    gram += second.gram
    rounding = max(first.rounding, second.rounding)
    return _Columns(
        first.summaries + second.summaries, gram, first.needs_recheck | second.needs_recheck, rounding
    )


def _factor(problem: Problem, block: Block, span: slice) -> Array:
    """What each of these rows of Zᵀ is multiplied by to make ZᵀZ equal to C."""
    return block.widen(
        problem.preparation.factor[span, None] * math.sqrt(block.mean_weight / problem.divisor)
    )


def _triangle(problem: Problem, block: Block, span: slice) -> Array:
    block = block.widened()
    (centred,) = block.dense(problem.preparation.centre.columns(span), at_least=block.n_rows)
    columns = centred.T
    columns *= _factor(problem, block, span)
    return stacked_factor(columns)


def _times(problem: Problem, widened: bool, left: Array, block: Block, span: slice) -> tuple[Array]:
    block = block.widened() if widened else block
    product = block.transposed_times(problem.preparation.centre.columns(span), left)
    return (block.widen(product) * _factor(problem, block, span),)
