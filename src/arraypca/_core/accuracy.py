"""How far rounding can have moved an eigenvalue, and when that calls for another pass."""

from .._backends import EPSILON, HOST, Array, move, move_all
from .mle import TIED
from .spectrum import how_many
from .standardize import FAINT, Problem

EPSILON_64 = EPSILON["float64"]
# The relative error allowed in a kept eigenvalue is a tenth of its documented bound, which is tighter for those
# within this factor of the largest.
_LEADING_SPAN = 100
_ALLOWED_LEADING = {"float32": 1e-5, "float64": 1e-13}
_ALLOWED = {"float32": 1e-4, "float64": 1e-9}
# scikit-learn's iterative solvers end with an SVD, so asking for one of them by name asks for more.
_ALLOWED_BY_NAME = {"float32": 1e-6, "float64": 1e-13}
# An error estimate is typical, not a bound; a value this many times above it is certainly not noise.
MARGIN = 8
# The relative error from which a result that cannot be refined is reported.
WARNING_LEVEL = 0.01


def rounding_error(values: Array, vectors: Array, diagonal: Array, epsilon: float) -> Array:
    """The typical error of each eigenvalue of a matrix of products that has this diagonal."""
    return epsilon * (diagonal @ (vectors * vectors)) + EPSILON_64 * values[0]


def column_noise(problem: Problem) -> Array:
    """The variance that rounding the data itself can put into each column."""
    summary = problem.summary
    sizes = summary.n_columns * problem.variances
    if not summary.exact:
        sizes = sizes + (summary.centre.mean * problem.preparation.multipliers) ** 2
    return summary.epsilon**2 * sizes


def noise_floor(problem: Problem, largest: Array, vectors: Array) -> Array:
    """The value that each refined eigenvalue must exceed to count toward the rank."""
    summary = problem.summary
    # Each update of a QR rounds again: about 15ε in all after 10⁵ rows, and 50ε after 2·10⁶.
    updates = EPSILON_64**2 * summary.n_used / 50 * problem.variances
    decomposition = summary.n_columns * (MARGIN * EPSILON_64) ** 2 * largest
    squares = vectors * vectors
    noise = (column_noise(problem) + updates) @ squares
    # A component large enough to need no refinement counts, so that every solver finds the same rank.
    large = summary.epsilon / _ALLOWED[summary.precision] * (problem.variances @ squares)
    return problem.backend.xp.minimum(noise, large) + decomposition


def rounding_floor(problem: Problem, values: Array, vectors: Array) -> Array:
    """The eigenvalue that the rounding of the data alone could give to each vector; or 0 if all are far above that.

    It is on the host, as `values` are.
    """
    summary, backend = problem.summary, problem.backend
    # The largest eigenvalue of noise is this many times its variance, by Marchenko and Pastur's law.
    edge = (1 + (problem.n_varying / summary.n_used) ** 0.5) ** 2
    if not values.shape[0] or values[-1] > edge * problem.rounding_variances.max():
        return 0.0
    return edge * move(backend.from_host(problem.rounding_variances) @ (vectors * vectors), HOST)


def count_unresolved(
    problem: Problem, values: Array, errors: Array, floor: Array | None = None, allowed: float | None = None
) -> int:
    """How many kept eigenvalues are too inexact, leaving out those that are certainly under `floor`."""
    if problem.backend is not HOST:
        values, errors, floor = move_all((values, errors, floor), HOST)
    unresolved = errors > (_allowed_errors(problem, values) if allowed is None else allowed * values)
    if floor is not None:
        unresolved &= values + MARGIN * errors > floor
    if isinstance(problem.request.n_components, float):  # Otherwise every value that was asked for matters.
        unresolved = unresolved[: min(how_many(problem, values), values.shape[0])]
    return int(HOST.xp.count_nonzero(unresolved))


def _allowed_errors(problem: Problem, values: Array) -> Array:
    request, precision = problem.request, problem.summary.precision
    asked = _ALLOWED_BY_NAME[precision] if request.solver in ("arpack", "randomized") else 1.0
    if request.n_components == "mle":  # Rounding must not pull tied values apart.
        asked = min(asked, TIED)
    leading, other = min(asked, _ALLOWED_LEADING[precision]), min(asked, _ALLOWED[precision])
    return HOST.xp.where(values >= values[0] / _LEADING_SPAN, leading, other) * values


def refine_small_entries(problem: Problem, values: Array, vectors: Array, images: Array) -> Array:
    """The vectors with the entries of faint columns taken from `images`, which is C @ vectors.

    A decomposition finds entries to within about ε, which a loading divides by the column's deviation.
    """
    xp = problem.backend.xp
    faint = problem.variances[:, None] < FAINT * values
    refined = xp.where(faint, images / xp.where(values > 0, values, 1.0), vectors)
    # A pair that this moves by more than rounding is itself only rounding, and would lose its orthogonality.
    return xp.where(xp.max(xp.abs(refined - vectors), axis=0) < EPSILON_64**0.5, refined, vectors)
