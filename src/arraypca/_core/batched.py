"""The six steps for each matrix of an array of shape (..., n, d), in the array's own library and type.

Nothing here reads a value, so it can be traced, batched and differentiated. For that, whatever would be infinite
is replaced before it is computed, since a gradient of 0 times infinity is NaN.

Complex rows have the Hermitian covariance ZᵀZ̄, as in `numpy.cov`. So a row is still its scores times the components.
"""

from typing import NamedTuple

from .._backends import Array, is_complex, namespace
from .._backends.resolution import rounding_of
from .._backends.tracing import conjugate, device_of, has_float64, in_double, stacked_eigh
from . import spectrum
from .summary import LEAST_FREEDOM

# An eigenvalue counts toward the rank if rounding moves it by less than its inverse.
_RESOLVED = 100
# A matrix product may add its terms one by one, so its rounding grows with their number.
_LONGEST_SUM = 4096


class Results(NamedTuple):
    components: Array
    eigenvalues: Array
    ratios: Array
    loadings: Array
    mean: Array
    scale: Array
    rank: Array
    #: False for a matrix with a value that is not finite, or with variances that its type cannot hold.
    valid: Array


def pca(
    rows: Array,
    weights: Array | None,
    count: int,
    standardize: bool,
    center: bool,
    ddof: float,
    resolution: Array,
) -> Results:
    """`weights` has the shape (..., n), and the rows' real type. `resolution` is that of the type they came in."""
    xp, (n_rows, n_columns) = namespace(rows), rows.shape[-2:]

    # 1. Standardize. Z is scaled as its products are taken, which saves a pass over it.
    z, mean, total = _centred(rows, None if weights is None else in_rows(weights), center)
    enough = total * (1 - LEAST_FREEDOM) > ddof
    divisor = xp.where(enough, total - ddof, 1.0)
    # An export may leave the number of rows open. The covariance is right for any.
    wide = isinstance(n_rows, int) and n_rows < n_columns
    products = None if wide else _inner(z) / divisor[..., None]
    variances = xp.sum(_squares(z), axis=-2) / divisor if products is None else _diagonal(products)
    valid = _in_range(z, variances, standardize) & enough[..., 0]
    deviations = xp.sqrt(xp.where(variances > 0, variances, 1.0))
    rounding = xp.where(variances > 0, rounding_of(resolution, xp.abs(mean), deviations), 0.0)
    scale = gain = xp.ones_like(variances)
    if standardize:
        varies = (variances > 0) & (deviations > rounding)
        scale, gain = xp.where(varies, deviations, 1.0), xp.where(varies, 1 / deviations, 0.0)
        variances = variances * gain * gain

    # 2. Covariance, ZᵀZ. For wide data ZZᵀ is smaller, and has the same eigenvalues.
    if products is None:
        z = z * (gain / xp.sqrt(divisor))[..., None, :]
        matrix = _inner(z.mT)
    else:
        matrix = products * gain[..., None] * gain[..., None, :] if standardize else products

    # 3. Eigh, and 4. sort.
    values, vectors = spectrum.sort(*stacked_eigh(_untied(xp.where(valid[..., None, None], matrix, 0.0))))
    values, vectors = values[..., :count], vectors[..., :count]
    epsilon = float(xp.finfo(rows.dtype).eps)
    noise = epsilon * values[..., :1]
    if wide:
        vectors = _orthonormal(z.mT @ conjugate(vectors), values > noise)
    components = spectrum.oriented(vectors.mT)
    # The rounding of the data itself has a variance, as in `accuracy.rounding_floor`.
    edge = (1 + (n_columns / n_rows) ** 0.5) ** 2 if isinstance(n_rows, int) else 1.0
    floor = edge * xp.sum(_squares(components * (rounding * gain)[..., None, :]), axis=-1)
    resolved = (values > _RESOLVED * noise) & (values > floor)

    # 5. Ratios, and 6. loadings.
    ratios = spectrum.ratios(values, variances)
    loadings = spectrum.loadings(components, values, variances)
    return Results(
        components, values, ratios, loadings, mean, scale, xp.count_nonzero(resolved, axis=-1), valid
    )


def in_rows(weights: Array) -> Array:
    """The weights as numbers of rows: shares are divided by Σw²/Σw, and counts stay."""
    xp = namespace(weights)
    largest = xp.max(weights, axis=-1, keepdims=True)
    shares = weights / xp.where(largest > 0, largest, 1.0)
    total = xp.sum(shares, axis=-1, keepdims=True)
    typical = largest * (xp.sum(shares * shares, axis=-1, keepdims=True) / xp.where(total > 0, total, 1.0))
    return weights / xp.where((typical > 0) & (typical < 1), typical, 1.0)


def _centred(rows: Array, weights: Array | None, center: bool) -> tuple[Array, Array, Array]:
    """Z, whose rows are centred and multiplied by the roots of their weights; the mean; and Σw."""
    xp = namespace(rows)
    if weights is None:
        shares, anchor = xp.ones_like(_real(rows[..., :1]).mT), rows[..., :1, :]
    else:
        rows = xp.where(weights[..., None] > 0, rows, 0.0)
        # A row of weight 0 has been left out, so its weight must have no gradient either.
        zero_or_invalid = xp.where(weights == 0, xp.zeros_like(weights), xp.nan)
        shares = xp.where(weights > 0, weights, zero_or_invalid)[..., None, :]
        anchor = xp.astype(spectrum.first_largest(shares), rows.dtype) @ rows
    total = xp.sum(shares, axis=-1)
    mean = xp.zeros_like(anchor)
    if center:
        # Subtracting one of the rows first is exact at a large offset, and makes a constant column 0.
        rows, shares = rows - anchor, shares / xp.where(total > 0, total, 1.0)[..., None]
        for _ in range(2):  # If that row is far from the others, the first sum is inexact.
            offset = xp.astype(shares, rows.dtype, copy=False) @ rows
            mean = mean + offset
            if weights is None:
                rows -= offset
            else:  # The gradient of the weights needs the rows as they were.
                rows = rows - offset
        mean = anchor + mean
    if weights is not None:
        rows = rows * xp.sqrt(xp.where(weights > 0, weights, 0.0))[..., None]
    return rows, mean[..., 0, :], total


def _inner(z: Array) -> Array:
    """ZᵀZ̄."""
    xp, (n_rows, n_columns) = namespace(z), z.shape[-2:]
    if not isinstance(n_rows, int):  # So it cannot be cut into runs.
        wide = in_double(z) if has_float64(z) else z
        return xp.astype(wide.mT @ conjugate(wide), z.dtype)
    length = max(_LONGEST_SUM, n_columns)
    if n_rows <= length:
        return z.mT @ conjugate(z)
    whole = (n_rows - 1) // length * length
    runs = xp.reshape(z[..., :whole, :], (*z.shape[:-2], whole // length, length, n_columns))
    rest = z[..., whole:, :]
    return xp.sum(runs.mT @ conjugate(runs), axis=-3) + rest.mT @ conjugate(rest)


def _real(values: Array) -> Array:
    return namespace(values).real(values) if is_complex(values) else values


def _squares(values: Array) -> Array:
    return _real(values * conjugate(values))


def _diagonal(matrix: Array) -> Array:
    return _real(namespace(matrix).linalg.diagonal(matrix))


def _in_range(z: Array, variances: Array, standardize: bool) -> Array:
    xp = namespace(z)
    limits = xp.finfo(z.dtype)
    # Without standardizing, a column far below the largest has no effect.
    sizes = variances if standardize else xp.max(variances, axis=-1, keepdims=True)
    varies = xp.any(z != 0, axis=-2) if standardize else xp.any(z != 0, axis=(-2, -1))[..., None]
    underflowed = varies & (sizes < float(limits.smallest_normal) / float(limits.eps))
    return xp.isfinite(xp.sum(variances, axis=-1)) & ~xp.any(underflowed, axis=-1)


def _untied(matrix: Array) -> Array:
    """Constant columns and masked rows would all have the eigenvalue 0, and equal eigenvalues have no gradient.

    They get distinct negative ones instead, which `sort` turns to 0. These are too small to alter a gradient.
    """
    xp, size = namespace(matrix), matrix.shape[-1]
    diagonal = _diagonal(matrix)
    largest = xp.max(diagonal, axis=-1, keepdims=True)
    steps = xp.arange(1, size + 1, dtype=diagonal.dtype, device=device_of(matrix))
    shifts = xp.where(
        diagonal > 0, 0.0, xp.where(largest > 0, largest, 1.0) * (steps * float(xp.finfo(matrix.dtype).eps))
    )
    return xp.where(steps[:, None] == steps, xp.astype(diagonal - shifts, matrix.dtype)[..., None], matrix)


def _orthonormal(spanning: Array, real: Array) -> Array:
    """Columns that are only rounding are first replaced by fixed ones, which keeps the QR's gradient finite."""
    xp, device, dtype = namespace(spanning), device_of(spanning), _real(spanning).dtype
    rows, columns = (xp.arange(1, size + 1, dtype=dtype, device=device) for size in spanning.shape[-2:])
    fixed = xp.astype(xp.sin(rows[:, None] * columns), spanning.dtype, copy=False)
    return xp.linalg.qr(xp.where(real[..., None, :], spanning, fixed))[0]
