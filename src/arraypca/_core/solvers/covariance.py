"""Eigenpairs of the d × d covariance matrix, read again if that cannot resolve them."""

from ..._backends import Array
from ..._errors import AccuracyWarning, warn
from ..._sources import Source
from .. import accuracy
from ..moments import summarize
from ..problem import Problem, Solution, standardize
from ..spectrum import embedded, sorted_eigenpairs
from . import qr, rotated

# With fewer rows for each column, two more eigenproblems cost more than Householder's QR does.
_TALL = 4


def solve(problem: Problem, source: Source | None) -> Solution:
    summary = problem.summary
    if source is not None and source.rereadable and 0 < summary.rounding < summary.epsilon:
        return _from_wider_products(problem, source)
    epsilon = summary.epsilon if source is None else max(summary.epsilon, summary.rounding)
    values, vectors, errors = _decompose(problem, epsilon)
    solution = Solution(problem, values, vectors, accuracy.MARGIN * errors, "covariance")
    if not accuracy.count_unresolved(problem, values, errors):
        return solution
    if source is None or not source.rereadable:
        _warn_if_unresolved(problem, values, errors)
        return solution
    source = source.for_many_passes()
    if summary.epsilon == accuracy.EPSILON_64:
        return _unsquared(problem, source)
    widened = summarize(source, widened=True).to(problem.backend)
    return _from_wider_products(standardize(widened, problem.request), source)


def _from_wider_products(problem: Problem, source: Source) -> Solution:
    """For float32 values that were multiplied in float64, which loses next to nothing."""
    values, vectors, errors = _decompose(problem, problem.summary.rounding)
    floor = accuracy.noise_floor(problem, values[0], vectors)
    if accuracy.count_unresolved(problem, values, errors, floor):
        return _unsquared(problem, source)
    return Solution(problem, values, vectors, floor, "covariance")


def _unsquared(problem: Problem, source: Source) -> Solution:
    tall = problem.summary.n_used >= _TALL * problem.summary.n_columns
    return rotated.solve(problem, source) if tall else qr.solve(problem, source)


def _decompose(problem: Problem, epsilon: float) -> tuple[Array, Array, Array]:
    xp, size = problem.backend.xp, problem.summary.n_columns
    matrix = problem.covariance()
    if problem.n_varying == size:
        values, vectors = sorted_eigenpairs(matrix, problem.wanted)
    else:  # Left in, constant columns would mix with other directions of no variance.
        columns = xp.nonzero(problem.varies)[0]
        varying = xp.take(xp.take(matrix, columns, axis=0), columns, axis=1)
        values, vectors = sorted_eigenpairs(varying, problem.wanted)
        vectors = embedded(vectors, columns, size)
    if accuracy.has_faint_columns(problem):
        vectors = accuracy.sharpened(problem, values, vectors, matrix @ vectors)
    return values, vectors, accuracy.rounding_error(values, vectors, problem.variances, epsilon)


def _warn_if_unresolved(problem: Problem, values: Array, errors: Array) -> None:
    unresolved = accuracy.count_unresolved(problem, values, errors, allowed=accuracy.WARNING_LEVEL)
    if unresolved:
        precision = ", pass float64" if problem.summary.epsilon > accuracy.EPSILON_64 else ""
        warn(
            f"{unresolved} of the kept components are too small to resolve in one pass: their variances may be "
            f"more than 1% wrong, or truly 0. Keep fewer components{precision}, or fit on data that can be "
            "read again.",
            AccuracyWarning,
        )
