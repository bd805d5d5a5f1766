"""Eigenpairs from the n × n Gram matrix ZZᵀ, for data with more columns than rows."""

import math
import operator
from collections.abc import Callable
from functools import partial

from ..._backends import Array, move
from ..._sources import Block, Source
from .. import accuracy
from ..moments import summarize
from ..problem import Problem, Solution, standardize
from ..spectrum import how_many, sorted_eigenpairs
from .qr import stacked_factor


def solve(problem: Problem, source: Source) -> Solution:
    xp, epsilon = problem.backend.xp, problem.summary.epsilon
    values, left, errors = _decompose(problem, source, epsilon)
    resolved = not accuracy.count_unresolved(problem, values, errors)
    widened = not resolved
    if widened and epsilon > accuracy.EPSILON_64:
        summary = summarize(source, diagonal=True, widened=True)
        problem = standardize(summary.to(problem.backend), problem.request)
        values, left, errors = _decompose(problem, source, accuracy.EPSILON_64)
        resolved = not accuracy.count_unresolved(problem, values, errors)
    if not resolved:
        factor = _over_columns(problem, source, True, _triangle, stacked_factor, problem.summary.n_used**2)
        _, singular, right = xp.linalg.svd(move(factor, problem.backend), full_matrices=False)
        values, left = singular[: problem.wanted] ** 2, right[: problem.wanted, :].T
    if isinstance(problem.request.n_components, float):
        left = left[:, : how_many(problem, values)]

    parts = _over_columns(problem, source, widened, partial(_times, left), operator.add, 0)
    spanning = xp.concat([move(part, problem.backend) for part in parts])
    del parts
    if resolved:  # The columns are nearly orthogonal, so a Cholesky factor is as good as Householder's R.
        turn, singular, _ = xp.linalg.svd(triangle := xp.linalg.cholesky(spanning.T @ spanning).T)
        vectors = spanning @ xp.linalg.solve(triangle, turn)
    else:
        basis, triangle = xp.linalg.qr(spanning)
        turn, singular, back = xp.linalg.svd(triangle)
        vectors = basis @ turn
        if accuracy.has_faint_columns(problem):
            vectors = accuracy.sharpened(problem, singular**2, vectors, spanning @ (back.T * singular))
    values = singular * singular
    floor = accuracy.noise_floor(problem, values[0], vectors) if widened else xp.zeros_like(values)
    return Solution(problem, values, vectors, floor, "gram")


def _decompose(problem: Problem, source: Source, epsilon: float) -> tuple[Array, Array, Array]:
    widened = epsilon < problem.summary.epsilon
    gram = _over_columns(problem, source, widened, _gram, operator.iadd, problem.summary.n_used**2)
    gram = move(gram, problem.backend)
    values, left = sorted_eigenpairs(gram, problem.wanted)
    return (
        values,
        left,
        accuracy.rounding_error(values, left, problem.backend.xp.linalg.diagonal(gram), epsilon),
    )


def _over_columns(
    problem: Problem,
    source: Source,
    widened: bool,
    work: Callable[[Block, Array], Array],
    merge: Callable[[Array, Array], Array],
    result_size: int,
) -> Array:
    """Merge `work` over spans of the rows of Zᵀ, scaled so that ZᵀZ is C."""

    def on_columns(block: Block, span: slice) -> Array:
        block = block.widened() if widened else block
        (scaled,) = block.dense(problem.centre.columns(span), at_least=block.n_rows)
        scaled *= block.operand(
            problem.factor[span] * math.sqrt(block.weight / block.n_rows / problem.divisor)
        )
        return work(block, scaled.T)

    return source.reduce_columns(on_columns, merge, result_size)


def _gram(block: Block, columns: Array) -> Array:
    return block.widen(block.backend.inner(columns, columns))


def _triangle(block: Block, columns: Array) -> Array:
    return stacked_factor(columns)


def _times(left: Array, block: Block, columns: Array) -> tuple[Array]:
    return (block.widen(columns @ block.operand(left)),)
