"""The products that nearly all the time goes to, of a centred and weighted block Z.

The portable version of each is its definition, and runs anywhere. A native one, in C++ or CUDA, takes over where
it offers to. Callers do not know which ran.
"""

from collections.abc import Iterator
from functools import cache, reduce
from importlib import import_module
from typing import Any

from .._backends import HOST, Array, Backend, DeviceCsr, itemsize, spans
from . import cpp, extension, portable
from .block import Block, Centre, Place, Sums, sparse_view
from .extension import status

# Above this share of stored values, the moments of sparse rows come faster from dense chunks.
_PORTABLE_DENSITY = 0.03
_COMPILED_DENSITY = {"float32": 0.14, "float64": 0.2}
# Scores that are used as they come should still be in the cache.
_SCORE_BYTES = 2**22


def moments(z: Block, diagonal: bool) -> Sums:
    """Column sums, and ZᵀZ or its diagonal."""
    if z.is_sparse and not diagonal and not multiplies_stored_values(z):
        parts = _portable(z).densified(z, min(4 * z.n_columns, 4096))
        return reduce(Sums.plus, (moments(part, diagonal) for part in parts))
    sums: Sums = (_native("moments", z, 1 if diagonal else z.n_columns) or _portable(z).moments)(z, diagonal)
    return sums


def project(z: Block, matrix: Array, out: Array | None = None) -> Array:
    """ZV, in the precision of the rows. A native kernel may write it into `out`, a C-ordered array."""
    if native := _native("project", z, matrix.shape[1]):
        return native(z, z.operand(matrix), out)
    return _portable(z).project(z, z.operand(matrix))


def scatter(z: Block, matrix: Array) -> Array:
    """Zᵀ(ZV), in float64."""
    return (_native("scatter", z, matrix.shape[1]) or _portable(z).scatter)(z, z.operand(matrix))


def gram(z: Block, multipliers: Array) -> Sums:
    """ZZᵀ and its rounding, after each column of Z is multiplied by its own number. The other sums mean nothing."""
    if _transposes_stored_values(z):
        columns, roots = _portable(z).transposed(z, multipliers)
        sums = moments(columns, diagonal=False)
        if z.offset is not None:  # Subtracted from the rows, it would make them dense.
            offset = z.offset * multipliers
            across = columns.values.T @ offset - (offset @ offset / 2) * roots
            for lines in spans(z.n_rows, HOST.chunk_rows(8 * z.n_rows, 1)):
                sums.products[lines] -= across[lines, None] * roots + roots[lines, None] * across
        return sums._replace(rounding=2 * sums.rounding)
    native = _native("gram", z, z.n_rows)
    return native(z, multipliers) if native else moments(transposed(z, multipliers), diagonal=False)


def project_columns(z: Block, matrix: Array) -> Array:
    """ZᵀU, in the precision of the rows."""
    if _transposes_stored_values(z):
        (columns, roots), matrix = _portable(z).transposed(z), z.widen(matrix)
        scores = project(columns, matrix)
        return z.operand(scores if z.offset is None else scores - z.offset[:, None] * (roots @ matrix))
    native = _native("project_columns", z, matrix.shape[1])
    return native(z, z.operand(matrix)) if native else project(transposed(z), matrix)


def transposed(z: Block, multipliers: Array | None = None) -> Block:
    """A dense copy of Zᵀ, which defines the two above."""
    (whole,) = dense_chunks(z, z.n_rows)
    if multipliers is not None:
        whole *= z.operand(multipliers)
    return Block(z.backend, whole.T, z.precision)


def dense_chunks(z: Block, at_least: int = 1) -> Iterator[Array]:
    """Z itself, in chunks of `at_least` rows if there are that many.

    Each may be overwritten. One that holds the whole block has a buffer of its own, and can be kept.
    """
    for part in _portable(z).densified(z, at_least) if z.is_sparse else [z]:
        yield from portable.dense_chunks(part, at_least)


def score_chunks(z: Block, matrix: Array) -> Iterator[Array]:
    """ZV, a few rows at a time, for a result that is not kept."""
    matrix, size = z.operand(matrix), z.backend.chunk_bytes if z.backend.accelerated else _SCORE_BYTES
    step = max(size // (matrix.shape[1] * itemsize(z.precision)), 2 * matrix.shape[1])
    return (project(z.part(span), matrix) for span in spans(z.n_rows, step))


def score_products(z: Block, matrix: Array, diagonal: bool = False) -> Array:
    """(ZV)ᵀ(ZV) or only its diagonal, in float64."""
    chunks = (Block(z.backend, scores, z.precision) for scores in score_chunks(z, matrix))
    return reduce(Sums.plus, (moments(chunk, diagonal) for chunk in chunks)).products


def _native(kernel: str, z: Block, width: int) -> Any:
    """The backend's native kernel of this name, if it is the faster way to a result this wide; else None."""
    if z.backend.native_kernels is None or z.residue is not None or not width or 0 in z.values.shape:
        return None
    module = _module(z.backend.native_kernels)
    return getattr(module, kernel) if module.offers(kernel, z, width) else None


def _transposes_stored_values(z: Block) -> bool:
    return z.is_sparse and z.backend is HOST and multiplies_stored_values(z)


def _portable(z: Block) -> Any:
    if not z.is_sparse:
        return portable
    return _module("device_sparse" if isinstance(z.values, DeviceCsr) else "portable_sparse")


@cache
def _module(name: str) -> Any:
    # On demand, so that SciPy is imported only for sparse matrices, and CuPy for a GPU.
    return import_module(f".{name}", __package__)


# What the choice of solver, of threads and of anchors needs to know of the kernels.


def are_compiled(backend: Backend) -> bool:
    return backend is HOST and extension.instruction_set() is not None


def threads_sparse_moments(backend: Backend, width: int) -> bool:
    """Whether ZᵀZ of one sparse block keeps every thread busy, so that blocks need not be worked on together."""
    return are_compiled(backend) and cpp.shares_triangle(width)


def has_sparse_moments(density: float, precision: str, compiled: bool) -> bool:
    """Whether ZᵀZ of sparse rows is formed from their stored values alone, which is done in float64."""
    return density < (_COMPILED_DENSITY[precision] if compiled else _PORTABLE_DENSITY)


def multiplies_stored_values(z: Block) -> bool:
    """The same for these sparse rows. On a device, dense chunks are always the faster way."""
    density = z.values.nnz / (z.n_rows * z.n_columns)
    on_host = not isinstance(z.values, DeviceCsr)
    return on_host and has_sparse_moments(density, z.precision, are_compiled(z.backend))
