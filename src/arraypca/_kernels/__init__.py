"""The three products that nearly all the time goes to, of a centred and weighted block Z.

The portable version of each is its definition, and runs anywhere. A fused version takes over where it is
faster. Callers do not know which ran.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from .._backends.base import Array, Backend
from .._backends.device_csr import DeviceCsr
from .._backends.host import HOST
from . import cpp, extension, portable
from .extension import status
from .rows import Rows, Sums, sparse_view

__all__ = [
    "Rows",
    "Sums",
    "are_compiled",
    "dense_chunks",
    "gram",
    "has_sparse_moments",
    "moments",
    "multiplies_stored_values",
    "project",
    "project_columns",
    "scatter",
    "sparse_view",
    "status",
    "threads_sparse_moments",
    "transposed",
]

# Above this share of stored values, the moments of sparse rows come faster from dense chunks.
_PORTABLE_DENSITY = 0.03
_COMPILED_DENSITY = {"float32": 0.14, "float64": 0.2}


def moments(z: Rows, diagonal: bool) -> Sums:
    """Column sums, and ZᵀZ or its diagonal."""
    if z.is_sparse and not diagonal and not multiplies_stored_values(z):
        parts = _portable(z).densified(z, min(4 * z.n_columns, 4096))
        return reduce(Sums.plus, (moments(part, diagonal) for part in parts))
    fused = z.backend.has_cuda_kernels and _cuda().offers_moments(z)
    sums: Sums = (_cuda() if fused else _version(z, 1 if diagonal else z.n_columns)).moments(z, diagonal)
    return sums


def project(z: Rows, matrix: Array, room: Array | None = None) -> Array:
    """ZV, in the precision of the rows. A kernel may write it into `room`, a C-ordered array, and return that."""
    if cpp.offers(z, matrix.shape[1]):
        return cpp.project(z, matrix, room)
    fused = z.backend.has_cuda_kernels and _cuda().offers_projection(z, matrix.shape[1])
    return (_cuda() if fused else _portable(z)).project(z, matrix)


def scatter(z: Rows, matrix: Array) -> Array:
    """Zᵀ(ZV), in float64."""
    return _version(z, matrix.shape[1]).scatter(z, matrix)


def gram(z: Rows, factor: Array) -> Sums:
    """The moments of Zᵀ, after each column of Z is multiplied by its factor."""
    if not z.is_sparse and cpp.offers(z, z.n_rows, z.n_rows):
        return cpp.gram(z, factor)
    return moments(transposed(z, factor), diagonal=False)


def project_columns(z: Rows, matrix: Array) -> Array:
    """ZᵀU, in the precision of the rows."""
    if not z.is_sparse and cpp.offers(z, matrix.shape[1]):
        return cpp.project_columns(z, matrix)
    return project(transposed(z), matrix)


def transposed(z: Rows, factor: Array | None = None) -> Rows:
    """A dense copy of Zᵀ, which defines the two above."""
    (whole,) = dense_chunks(z, z.n_rows)
    if factor is not None:
        whole *= z.operand(factor)
    return Rows(z.backend, whole.T, z.precision)


def dense_chunks(z: Rows, at_least: int) -> Iterator[Array]:
    """Z itself, for the rarer work that is none of the three."""
    for part in _portable(z).densified(z, at_least) if z.is_sparse else [z]:
        yield from portable.dense_chunks(part, at_least)


def are_compiled(backend: Backend) -> bool:
    return backend is HOST and extension.instruction_set() is not None


def threads_sparse_moments(backend: Backend, width: int) -> bool:
    """Whether ZᵀZ of one sparse block keeps every thread busy, so that blocks need not be worked on together."""
    return are_compiled(backend) and cpp.shares_triangle(width)


def has_sparse_moments(density: float, precision: str, compiled: bool) -> bool:
    """Whether ZᵀZ of sparse rows is formed from their stored values alone, which is done in float64."""
    return density < (_COMPILED_DENSITY[precision] if compiled else _PORTABLE_DENSITY)


def multiplies_stored_values(z: Rows) -> bool:
    """The same for these sparse rows. On a device, dense chunks are always the faster way."""
    density = z.values.nnz / (z.n_rows * z.n_columns)
    return not isinstance(z.values, DeviceCsr) and has_sparse_moments(
        density, z.precision, are_compiled(z.backend)
    )


def _version(z: Rows, width: int) -> Any:
    return cpp if cpp.offers(z, width, z.n_columns) else _portable(z)


def _portable(z: Rows) -> Any:
    if not z.is_sparse:
        return portable
    from . import device_sparse, portable_sparse  # SciPy is imported only for sparse matrices.

    return device_sparse if isinstance(z.values, DeviceCsr) else portable_sparse


def _cuda() -> Any:
    from . import cuda

    return cuda
