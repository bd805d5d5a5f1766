"""Order, signs, rank and how many components to keep."""

from .._backends import Array, Backend, backend_of, namespace
from .mle import most_likely_count
from .problem import Problem

# Entries this close to the largest count as tied, so that rounding cannot decide a sign.
_SIGN_TIE = 1e-3


def sorted_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues of a symmetric matrix, descending and never negative, and their vectors."""
    backend = backend_of(matrix)
    xp = backend.xp
    values, vectors = backend.leading_eigenpairs(matrix, count)
    return xp.flip(xp.where(values > 0, values, 0.0)), xp.flip(vectors, axis=1)


def signs(components: Array) -> Array:
    """For each row, the ±1 that makes its first largest entry positive."""
    xp = namespace(components)
    sizes = xp.abs(components)
    tied = sizes >= (1 - _SIGN_TIE) * xp.max(sizes, axis=1, keepdims=True)
    first = xp.argmax(xp.astype(tied, xp.int8), axis=1)
    rows = xp.arange(first.shape[0], dtype=first.dtype, device=backend_of(components).device)
    return xp.sign(components[rows, first])


def rank(values: Array, floor: Array) -> int:
    """How many components there are up to the last that stands above its noise floor."""
    xp = namespace(values)
    above = xp.nonzero(values > floor)[0]
    return int(above[-1]) + 1 if above.shape[0] else 0


def how_many(problem: Problem, values: Array, floor: Array | None = None) -> int:
    """How many components the request keeps, given the leading eigenvalues."""
    wanted, summary, xp = problem.request.n_components, problem.summary, problem.backend.xp
    if wanted is None:
        return min(summary.n_used, summary.n_columns)
    if isinstance(wanted, int):
        return wanted
    if isinstance(wanted, float):
        short = int(xp.count_nonzero(xp.cumulative_sum(values) <= wanted * problem.trace))
        return max(1, min(short + 1, values.shape[0]))
    assert floor is not None
    real = rank(values, floor)
    # Exact dependence among the columns is infinitely likely. Too few rows, or a constant column, is not that.
    if real < values.shape[0] or real < 2:
        return max(1, real)
    return most_likely_count(values, summary.weight)


def completed(vectors: Array, count: int, backend: Backend) -> Array:
    """Orthonormal columns extended to `count`, in arbitrary but repeatable directions."""
    size, known = vectors.shape
    if known >= count:
        return vectors[:, :count]
    xp = backend.xp
    extra = backend.noise((size, count - known), seed=0)
    for _ in range(2):  # The second round removes what rounding left in the first.
        extra = xp.linalg.qr(extra - vectors @ (vectors.T @ extra))[0]
    return xp.concat([vectors, extra], axis=1)


def embedded(vectors: Array, columns: Array, size: int) -> Array:
    """Vectors over the chosen columns as vectors over all of them, with 0 elsewhere."""
    backend = backend_of(vectors)
    xp = backend.xp
    order = xp.argsort(columns)
    everything = xp.arange(size, dtype=columns.dtype, device=backend.device)
    places = xp.searchsorted(xp.take(columns, order), everything)
    places = xp.take(order, xp.where(places < columns.shape[0], places, 0))
    return xp.where((xp.take(columns, places) == everything)[:, None], xp.take(vectors, places, axis=0), 0.0)
