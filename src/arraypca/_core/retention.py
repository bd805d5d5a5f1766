"""How many components stand for more than noise, and which of them can be told apart."""

import math

from .._backends import Array, backend_of, namespace

# Rounding must not decide whether an eigenvalue that equals its threshold exceeds it.
_TIE = 1e-9


def noise_ratios(normals: Array, chi_squares: Array, deviations: Array) -> Array:
    """The contribution ratios of independent Gaussian columns, for a batch of samples that are never formed.

    By Bartlett's decomposition, the scatter matrix of n such rows is distributed as A Aᵀ, where A is
    d × r with r = min(d, n − 1), standard normal below the diagonal, and zero above. Its i-th diagonal entry,
    from 0, is the root of a χ² with n − 1 − i degrees of freedom. So the cost does not grow with n.

    `normals` is draws × d × r and `chi_squares` draws × r. Each column is given exactly the standard
    deviation in `deviations`, as shuffling the real columns would. The result is draws × r, descending.
    """
    xp = namespace(normals)
    _, d, r = normals.shape
    diagonal = xp.eye(d, r, dtype=normals.dtype, device=backend_of(normals).device)
    factors = xp.tril(normals, k=-1) + diagonal * xp.sqrt(chi_squares)[:, None, :]
    shares = deviations / xp.linalg.vector_norm(deviations)
    factors = factors * (shares[:, None] / xp.linalg.vector_norm(factors, axis=-1, keepdims=True))
    return xp.flip(xp.linalg.eigvalsh(factors.mT @ factors), axis=-1)


def leading_above(ratios: Array, thresholds: Array | float) -> int:
    """How many components pass their thresholds before the first that fails. Never fewer than one."""
    xp = namespace(ratios)
    failed = xp.astype(ratios <= thresholds * (1 + _TIE), xp.int32)
    return max(1, int(xp.count_nonzero(xp.cumulative_sum(failed) == 0)))


def fewest_exceeding(ratios: Array, share: float) -> int:
    """The fewest components whose cumulative ratio exceeds `share`."""
    xp = namespace(ratios)
    return min(int(xp.count_nonzero(xp.cumulative_sum(ratios) <= share)) + 1, int(ratios.shape[0]))


def inseparable(eigenvalues: Array, rows: float) -> Array:
    """For each component but the last, whether sampling error could swap it with the next.

    An eigenvalue's standard error is about λ·√(2/n), and here the two error bars overlap (North's rule).
    """
    this, following = eigenvalues[:-1], eigenvalues[1:]
    return this - following < (this + following) * math.sqrt(2 / rows)
