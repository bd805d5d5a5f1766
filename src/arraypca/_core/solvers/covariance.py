"""Eigenpairs of the d × d covariance matrix, read again if that cannot resolve them."""

from ..._backends import Array
from ..._errors import AccuracyWarning, warn
from ..._sources import Source
from .. import accuracy
from ..moments import covariance
from ..problem import Eigenpairs, Problem, standardize
from ..spectrum import embedded, sort
from . import qr, rotated

# With fewer rows for each column, two more eigenproblems cost more than Householder's QR does.
_TALL = 4


def eigh(problem: Problem) -> tuple[Array, Array]:
    """The eigenvalues of C that are wanted, ascending, and their vectors."""
    backend, xp, size = problem.backend, problem.backend.xp, problem.summary.n_columns
    matrix = problem.covariance()
    if problem.n_varying == size:
        values, vectors = backend.leading_eigenpairs(matrix, problem.wanted)
    else:  # Left in, constant columns would mix with other directions of no variance.
        columns = xp.nonzero(problem.varies)[0]
        varying = xp.take(xp.take(matrix, columns, axis=0), columns, axis=1)
        values, vectors = backend.leading_eigenpairs(varying, problem.wanted)
        vectors = embedded(vectors, columns, size)
    if accuracy.has_faint_columns(problem):
        vectors = accuracy.sharpened(problem, values, vectors, matrix @ vectors)
    return values, vectors


def refine(problem: Problem, values: Array, vectors: Array, source: Source | None) -> Eigenpairs:
    """These sorted pairs if rounding has left them exact enough, and otherwise better ones from the source."""
    summary = problem.summary
    if summary.has_wider_products:
        return _refine_wider_products(problem, values, vectors, source)
    epsilon = summary.epsilon if source is None else max(summary.epsilon, summary.rounding)
    errors = accuracy.rounding_error(values, vectors, problem.multiplied_variances, epsilon)
    pairs = Eigenpairs(problem, values, vectors, accuracy.MARGIN * errors, "covariance")
    if not accuracy.count_unresolved(problem, values, errors):
        return pairs
    if source is None or not source.rereadable:
        _warn_if_unresolved(problem, values, errors)
        return pairs
    source = source.for_many_passes()
    if summary.epsilon == accuracy.EPSILON_64:
        return _unsquared(problem, source)
    problem = standardize(covariance(source, widened=True).to(problem.backend), problem.request)
    return _refine_wider_products(problem, *sort(*eigh(problem)), source)


def _refine_wider_products(
    problem: Problem, values: Array, vectors: Array, source: Source | None
) -> Eigenpairs:
    """For float32 values that were multiplied in float64, which loses next to nothing."""
    errors = accuracy.rounding_error(values, vectors, problem.multiplied_variances, problem.summary.rounding)
    floor = accuracy.noise_floor(problem, values[0], vectors)
    if source is None or not source.rereadable:
        _warn_if_unresolved(problem, values, errors)
        floor = problem.backend.xp.maximum(floor, accuracy.MARGIN * errors)
    elif accuracy.count_unresolved(problem, values, errors, floor):
        return _unsquared(problem, source)
    return Eigenpairs(problem, values, vectors, floor, "covariance")


def _unsquared(problem: Problem, source: Source) -> Eigenpairs:
    tall = problem.summary.n_used >= _TALL * problem.summary.n_columns
    return rotated.solve(problem, source) if tall else qr.solve(problem, source)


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
