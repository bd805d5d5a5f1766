"""Eigenpairs of the d × d covariance matrix."""

from ..._backends import Array
from ..._errors import AccuracyWarning, warn
from ..._sources import Source
from .. import accuracy
from ..eigen import matrix_eigenpairs
from ..measure import summarize
from ..request import Plan, Request
from ..spectrum import embedded
from ..standardize import Eigenpairs, Problem
from ..summary import Summary


def measure(source: Source, request: Request, plan: Plan) -> Summary:
    return summarize(source, widened=plan.widened)


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs | None:
    summary, matrix = problem.summary, problem.covariance()
    size = summary.n_columns

    def guess() -> Array | None:
        vectors = problem.guess()
        return None if vectors is None else problem.backend.xp.take(vectors, problem.varying, axis=0)

    varying = varying_part(problem, matrix)
    values, vectors = matrix_eigenpairs(varying, problem.wanted, problem.request, summary.precision, guess)
    vectors = vectors if varying is matrix else embedded(vectors, problem.varying, size)
    if problem.has_faint_columns:
        vectors = accuracy.refine_small_entries(problem, values, vectors, matrix @ vectors)
    if summary.has_wider_products:  # They lose next to nothing, so the data's own rounding sets the floor.
        epsilon, noise = summary.rounding, accuracy.noise_floor(problem, values[0], vectors)
    else:
        epsilon, noise = summary.epsilon if source is None else max(summary.epsilon, summary.rounding), None
    errors = accuracy.rounding_error(values, vectors, problem.multiplied_variances, epsilon)
    floor = accuracy.MARGIN * errors
    if source is None or not source.rereadable:
        _warn_if_unresolved(problem, values, errors)
        floor = floor if noise is None else problem.backend.xp.maximum(floor, noise)
    elif accuracy.count_unresolved(problem, values, errors, noise):
        return None
    elif noise is not None:
        floor = noise
    return Eigenpairs(problem, values, vectors, floor, "covariance")


def varying_part(problem: Problem, matrix: Array) -> Array:
    """Without the constant columns, which would mix with other directions of no variance."""
    xp, columns = problem.backend.xp, problem.varying
    return (
        matrix
        if problem.n_varying == matrix.shape[0]
        else xp.take(xp.take(matrix, columns, axis=0), columns, axis=1)
    )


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
