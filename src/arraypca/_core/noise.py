"""The variance that the kept components leave over."""

from collections.abc import Iterator
from functools import partial

from .. import _kernels as kernels
from .._backends import Array, backend_of, move_all, namespace
from .._kernels import Block, Centre
from .._sources import Source
from . import accuracy
from .standardize import Problem

_ALLOWED_ERROR = {"float32": 1e-3, "float64": 1e-8}
# A column with less than this share of its variance left has lost digits in the subtraction.
_CAPTURED = 1e-2


def noise_variance(
    problem: Problem, values: Array, vectors: Array, source: Source | None
) -> tuple[float, bool]:
    """The mean of the eigenvalues of C that were not kept, among the first min(n, d); and if it is resolved.

    `values` are on the host.
    """
    summary, count = problem.summary, int(values.shape[0])
    if count >= problem.limit:
        return 0.0, True
    left = problem.trace - float(values.sum())
    error, resolved = summary.epsilon * problem.trace, True
    if source is None or not source.rereadable:
        resolved = error <= accuracy.WARNING_LEVEL * left
        left = left if left > accuracy.MARGIN * error else 0.0
    elif error > _ALLOWED_ERROR[summary.precision] * left:
        left = _measured(problem, problem.backend.from_host(values), vectors, source)
    return left / (min(summary.n_columns, max(summary.n_used, int(summary.sample_size))) - count), resolved


def _measured(problem: Problem, values: Array, vectors: Array, source: Source) -> float:
    """The same sum from the rows' residuals, for when the trace minus the kept values has cancelled."""
    xp, size = problem.backend.xp, problem.summary.n_columns
    preparation = problem.preparation
    left = problem.variances - (vectors * vectors) @ values
    captured = left < _CAPTURED * problem.variances
    columns = xp.nonzero(captured)[0]
    if columns.shape[0] > 4 * values.shape[0]:
        chunks, rest = partial(preparation.split, basis=vectors), 0.0
    else:  # Only a few columns need it, and a sparse matrix can stay sparse.
        everything = xp.arange(size, dtype=columns.dtype, device=problem.backend.device)
        chosen = xp.astype(everything[:, None] == columns, xp.float64)
        both = xp.concat([chosen - vectors @ (vectors.T @ chosen), vectors], axis=1)
        chunks = partial(
            _split_some, preparation.centre, preparation.for_centred_rows(both), columns.shape[0]
        )
        rest = float(xp.sum(xp.where(captured, 0.0, left)))
    sums = source.reduce(partial(_block_sums, chunks), _added, size * values.shape[0])
    assert sums is not None
    squares, with_scores = move_all(sums, problem.backend)
    # Any error in the vectors leaks the scores into the residuals. That part is correlated with them.
    leaked = xp.sum((with_scores / problem.divisor) ** 2 / xp.where(values > 0, values, xp.inf))
    measured = rest + float(squares) / problem.divisor - float(leaked)
    outside = xp.where(captured, xp.abs(1 - xp.sum(vectors * vectors, axis=1)), 0.0)
    rounding = accuracy.column_noise(problem)
    rounding += (2 * accuracy.MARGIN * problem.summary.epsilon) ** 2 * problem.variances
    floor = float(outside @ rounding) + size * (accuracy.MARGIN * accuracy.EPSILON_64) ** 2 * problem.trace
    return measured if measured > floor else 0.0


def _split_some(centre: Centre, matrix: Array, count: int, block: Block) -> Iterator[tuple[Array, Array]]:
    """As `Preparation.split`, from a matrix that gives `count` columns of the residual and then the scores."""
    for chunk in kernels.score_chunks(block.centred(centre), matrix):
        yield chunk[:, count:], chunk[:, :count]


def _block_sums(chunks: "partial[Iterator[tuple[Array, Array]]]", block: Block) -> tuple[Array, Array]:
    """Weighted sums of the squared residuals, and of each residual column times each score."""
    squares = with_scores = 0.0
    for scores, residuals in chunks(block.widened()):
        squares += namespace(residuals).sum(residuals * residuals)
        with_scores += backend_of(scores).inner(residuals, scores)
    return squares * block.mean_weight, with_scores * block.mean_weight


def _added(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return first[0] + second[0], first[1] + second[1]
