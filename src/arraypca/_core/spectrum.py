"""From eigenpairs to components: order, signs, rank, how many to keep, ratios and loadings.

`sort`, `ratios`, `loadings` and `oriented` take any leading axes and read no value, so `batched` shares them.
"""

from .._backends import Array, Backend, backend_of, is_complex, namespace
from .._backends.tracing import device_of
from .mle import most_likely_count
from .standardize import Problem

# Entries this close to the largest count as tied, so that rounding cannot decide a sign.
_SIGN_TIE = 1e-3


def sort(values: Array, vectors: Array) -> tuple[Array, Array]:
    """Eigenpairs that come ascending, as those of `eigh` do, descending. A negative value is rounding."""
    xp = namespace(values)
    return xp.flip(xp.where(values > 0, values, 0.0), axis=-1), xp.flip(vectors, axis=-1)


def sorted_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of a symmetric matrix and their vectors, by a dense solver."""
    return sort(*backend_of(matrix).leading_eigenpairs(matrix, count))


def ratios(eigenvalues: Array, column_variances: Array) -> Array:
    """Each component's share of the total variance, however many are kept."""
    xp = namespace(eigenvalues)
    total = xp.sum(column_variances, axis=-1, keepdims=True)
    return eigenvalues / xp.where(total > 0, total, 1.0)


def loadings(components: Array, eigenvalues: Array, column_variances: Array) -> Array:
    """The correlation of each column with each score, d × k: √λ·v over the column's deviation."""
    xp = namespace(eigenvalues)
    deviations = xp.sqrt(xp.where(column_variances > 0, column_variances, xp.inf))
    # Chosen before the root is taken, whose slope at 0 would spoil every gradient.
    roots = xp.sqrt(xp.where(eigenvalues > 0, eigenvalues, 0.0))
    correlations = components.mT * roots[..., None, :] / deviations[..., None]
    return correlations if is_complex(components) else xp.clip(correlations, -1.0, 1.0)


def signs(components: Array) -> Array:
    """For each row, the ±1 that makes its first largest entry positive."""
    xp = namespace(components)
    is_negative = xp.any(_leading_entries(components) & (components < 0), axis=-1)
    return 1 - 2 * xp.astype(is_negative, components.dtype)


def oriented(components: Array) -> Array:
    """Each row times the sign, or the complex phase, that makes its first largest entry real and positive."""
    if not is_complex(components):
        return components * signs(components)[..., None]
    xp, leading = namespace(components), _leading_entries(components)
    entry = xp.sum(xp.where(leading, components, 0.0), axis=-1, keepdims=True)
    size = xp.astype(xp.abs(entry), components.dtype)
    return xp.where(leading, size, components * (size / entry))


def _leading_entries(components: Array) -> Array:
    xp = namespace(components)
    sizes = xp.abs(components)
    tied = sizes >= (1 - _SIGN_TIE) * xp.max(sizes, axis=-1, keepdims=True)
    return first_largest(xp.astype(tied, xp.int8))


def first_largest(values: Array) -> Array:
    """True at one place in each row. Taking by index instead would make PyTorch compile anew for each size."""
    xp = namespace(values)
    return xp.arange(values.shape[-1], device=device_of(values)) == xp.argmax(values, axis=-1, keepdims=True)


def rank(values: Array, floor: Array) -> int:
    """How many components there are up to the last that stands above its noise floor."""
    xp = namespace(values)
    above = xp.nonzero(values > floor)[0]
    return int(above[-1]) + 1 if above.shape[0] else 0


def how_many(problem: Problem, values: Array, floor: Array | None = None) -> int:
    """How many components the request keeps, given the leading eigenvalues."""
    wanted, summary = problem.request.n_components, problem.summary
    if wanted is None:
        return min(summary.n_used, summary.n_columns)
    if isinstance(wanted, int):
        return wanted
    if isinstance(wanted, float):
        return fewest_exceeding(values, wanted * problem.trace)
    assert floor is not None
    real = rank(values, floor)
    # Exact dependence among the columns is infinitely likely. Too few rows, or a constant column, is not that.
    if real < values.shape[0] or real < 2:
        return max(1, real)
    return most_likely_count(values, summary.sample_size)


def fewest_exceeding(values: Array, total: float) -> int:
    """How many of the leading values it takes for their sum to exceed `total`. Never fewer than one."""
    xp = namespace(values)
    short = int(xp.count_nonzero(xp.cumulative_sum(values) <= total))
    return max(1, min(short + 1, int(values.shape[0])))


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
