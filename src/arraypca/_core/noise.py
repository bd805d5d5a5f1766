"""The variance that the kept components leave over."""

import operator
from functools import partial

from .._backends import Array, namespace
from .._sources import Block, Centre, Source
from . import accuracy
from .model import block_distances, block_times
from .problem import Problem

_ALLOWED_ERROR = {"float32": 1e-3, "float64": 1e-8}
# A column with less than this share of its variance left has lost digits in the subtraction.
_CAPTURED = 1e-2


def noise_variance(problem: Problem, values: Array, vectors: Array, source: Source | None) -> float:
    """The mean of the eigenvalues of C that were not kept, among the first min(n, d)."""
    xp, summary = problem.backend.xp, problem.summary
    count = int(values.shape[0])
    if count >= problem.limit:
        return 0.0
    left = problem.trace - float(xp.sum(values))
    error = summary.epsilon * problem.trace
    if error > _ALLOWED_ERROR[summary.precision] * left and source is not None and source.rereadable:
        left = _measured(problem, values, vectors, source)
    elif left <= accuracy.MARGIN * error:
        left = 0.0
    return left / (min(summary.n_columns, max(summary.n_used, int(summary.weight))) - count)


def _measured(problem: Problem, values: Array, vectors: Array, source: Source) -> float:
    """The same sum from the rows' residuals, for when the trace minus the kept values has cancelled."""
    xp, size = problem.backend.xp, problem.summary.n_columns
    left = problem.variances - (vectors * vectors) @ values
    captured = left < _CAPTURED * problem.variances
    columns = xp.nonzero(captured)[0]
    if columns.shape[0] > 4 * values.shape[0]:
        work, rest = partial(_all_residuals, problem.centre, problem.factor, vectors), 0.0
    else:  # Only a few columns need it, and a sparse matrix can stay sparse.
        everything = xp.arange(size, dtype=columns.dtype, device=problem.backend.device)
        residual = (
            xp.astype(everything[:, None] == columns, xp.float64)
            - vectors @ xp.take(vectors, columns, axis=0).T
        )
        work = partial(_some_residuals, problem.centre, residual * problem.factor[:, None])
        rest = float(xp.sum(xp.where(captured, 0.0, left)))
    measured = float(source.reduce(work, operator.add)) / problem.divisor  # type: ignore[arg-type]
    outside = xp.abs(1 - xp.sum(vectors * vectors, axis=1))
    floor = float(xp.sum(xp.where(captured, accuracy.column_noise(problem) * outside, 0.0)))
    return rest + measured if rest + measured > accuracy.MARGIN * floor else 0.0


def _all_residuals(centre: Centre, factor: Array, vectors: Array, block: Block) -> Array:
    block = block.widened()
    return _weighted_sum(block_distances(centre, factor, vectors, None, 1.0, block), block)


def _some_residuals(centre: Centre, matrix: Array, block: Block) -> Array:
    block = block.widened()
    return _weighted_sum(block_times(centre, matrix, block) ** 2, block)


def _weighted_sum(squares: Array, block: Block) -> Array:
    return namespace(squares).sum(squares) * (block.weight / block.n_rows)
