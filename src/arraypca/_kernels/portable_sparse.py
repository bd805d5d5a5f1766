"""The definition of the kernels for SciPy sparse rows. Only columns with an anchor are centred explicitly."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

from .._backends.base import Array, Backend
from .._backends.dtypes import EPSILON, itemsize
from .._backends.host import HOST
from .._backends.threads import spans
from .._backends.transfer import move_all
from .._backends.wide_values import split_wide_values
from .block import Block, Sums, sharing, sparse_view
from .portable import Chunk, project_chunks, scatter_chunks

_CHUNK_VALUES = 2**20
_DENSE_CHUNK_BYTES = 2**25
_FILLED_VALUES = 2**21
# A sparse product adds its terms one by one, so in float32 a chunk has few rows, and long rows are cut.
CHUNK_ROWS = {"float32": 2**12, "float64": 2**15}
_ROW_TERMS = 512
# Equal terms round the same way every time, so even a float64 covariance needs short sums to meet its bound.
_COLUMN_TERMS = 256


def moments(z: Block, diagonal: bool) -> Sums:
    """On the host and in float64, whatever the backend and the precision."""
    width = z.n_columns
    total, sizes, products = np.zeros(width), np.zeros(width), np.zeros(width if diagonal else (width, width))
    weights = np.ones(z.n_rows) if z.roots is None else z.roots * z.roots
    chunks = _shifted(z._replace(precision="float64"), products.size)
    for span, shifted in chunks if diagonal else _short_runs(chunks):
        # Products with a vector, unlike bincount, leave the interpreter to the other threads.
        total += _transposed(shifted, shifted.data) @ weights[span]
        sizes += _transposed(shifted, np.abs(shifted.data)) @ np.ones(shifted.shape[0])
        if diagonal:
            products += _transposed(shifted, shifted.data * shifted.data) @ weights[span]
        else:
            weighted = shifted.data * np.repeat(weights[span], np.diff(shifted.indptr))
            part = _transposed(shifted, weighted).tocsr() @ shifted
            products[np.repeat(np.arange(width), np.diff(part.indptr)), part.indices] += part.data
    return move_all(Sums(total, products, sizes != 0, EPSILON["float64"]), z.backend.precise)


def project(z: Block, matrix: Array) -> Array:
    return project_chunks(_product_chunks(z, matrix), matrix)


def scatter(z: Block, matrix: Array) -> Array:
    return scatter_chunks(z, _product_chunks(z, matrix), matrix)


def transposed(z: Block, multipliers: Array | None = None) -> tuple[Block, Array]:
    """Zᵀ without the offset, sparse and in float64, with each row times its multiplier; and Z's roots."""
    chunks = [rows for _, rows in _shifted(z._replace(offset=None, precision="float64"), 0)]
    columns = (chunks[0] if len(chunks) == 1 else scipy.sparse.vstack(chunks, "csr")).T.tocsr()
    if multipliers is not None:
        columns.data *= np.repeat(multipliers, np.diff(columns.indptr))
    if z.roots is not None:
        columns.data *= z.roots[columns.indices]
    roots = np.ones(z.n_rows) if z.roots is None else z.roots
    return Block(HOST, columns, "float64", np.zeros(z.n_rows)), roots


def with_values(z: Block, function: Callable[[Array, Array], Array]) -> Any:
    """Z as a CSR array, with a function of the stored values and their columns in place of those values."""
    chunks = [
        sharing(type(rows), rows.shape, function(rows.data, rows.indices), rows.indices, rows.indptr)
        for _, rows in _shifted(z, 0)
    ]
    return chunks[0] if len(chunks) == 1 else scipy.sparse.vstack(chunks, "csr")


def densified(z: Block, at_least: int) -> Iterator[Block]:
    """The same rows as dense parts on the backend, of `at_least` rows if there are that many."""
    for span in spans(z.n_rows, _dense_rows(z, at_least)):
        part = z.part(span)
        values, residue = split_wide_values(part.values.toarray(), z.precision)
        yield part._replace(values=z.operand(values), residue=z.operand(residue))


class _SparseChunk(Chunk):
    def inner(self, scores: Array) -> Array:
        return self.shifted.T @ scores


class _Operator:
    """CSR rows as a factor of products on the backend."""

    def __init__(self, backend: Backend, rows: Any) -> None:
        self._backend, self._rows, self._whole = backend, rows, backend.sparse(rows)

    @property
    def T(self) -> Any:
        return _transposed(self._rows, self._rows.data) if self._backend is HOST else self._whole.T

    def __matmul__(self, matrix: Array) -> Array:
        rows, sparse = self._rows, self._backend.sparse
        longest = int(np.diff(rows.indptr).max())
        if rows.dtype == np.float64 or longest <= _ROW_TERMS:
            return self._whole @ matrix
        # The same entries as more and shorter rows, whose scores a second product adds up.
        cuts = np.arange(0, rows.nnz, max(_ROW_TERMS, math.isqrt(longest)), dtype=rows.indptr.dtype)
        starts = np.union1d(rows.indptr, cuts)
        count = len(starts) - 1
        pieces = sharing(scipy.sparse.csr_array, (count, rows.shape[1]), rows.data, rows.indices, starts)
        adder = scipy.sparse.csr_array(
            (np.ones(count, rows.dtype), np.arange(count), np.searchsorted(starts, rows.indptr)),
            (rows.shape[0], count),
        )
        return sparse(adder) @ (sparse(pieces) @ matrix)


def _product_chunks(z: Block, matrix: Array) -> Iterator[Chunk]:
    backend, offset, roots = z.backend, z.operand(z.offset), z.operand(z.roots)
    for span, shifted in _shifted(z._replace(offset=None), math.prod(matrix.shape), matrix.shape[1]):
        chunk_roots = None if roots is None else roots[span]
        if backend.multiplies_sparse:
            yield _SparseChunk(backend, _Operator(backend, shifted), offset, chunk_roots)
            continue
        for part in spans(shifted.shape[0], _dense_rows(z, 1)):
            values = backend.from_host(shifted[part].toarray())
            yield Chunk(backend, values, offset, None if chunk_roots is None else chunk_roots[part])


def _shifted(z: Block, result_size: int, width: int = 1) -> Iterator[tuple[slice, Any]]:
    """``values - anchor - offset`` as CSR arrays without repeated entries. Shifted columns are stored in full."""
    anchor, offset = move_all((z.anchor, z.offset), HOST)
    filled = np.flatnonzero(anchor if offset is None else (anchor != 0) | (offset != 0))
    values = max(_CHUNK_VALUES * (8 if z.backend.accelerated else 1), result_size // 2)
    fitting = min(values / max(z.values.nnz / z.n_rows, width), _FILLED_VALUES / max(1, filled.size))
    for span in spans(z.n_rows, max(1, min(CHUNK_ROWS[z.precision], int(fitting)))):
        rows = sparse_view(z.values, span)
        if not rows.has_canonical_format:
            rows = rows.copy()  # Adding up repeated entries reorders them.
            rows.sum_duplicates()
        if filled.size:
            yield span, _with_filled(rows, filled, anchor, offset, z.precision)
        else:
            yield span, rows.astype(z.precision, copy=False)


def _short_runs(chunks: Iterator[tuple[slice, Any]]) -> Iterator[tuple[slice, Any]]:
    for span, rows in chunks:
        fullest = int(np.bincount(rows.indices, minlength=1).max())
        for run in spans(rows.shape[0], rows.shape[0] * _COLUMN_TERMS // max(1, fullest)):
            yield slice(span.start + run.start, span.start + run.stop), sparse_view(rows, run)


def _with_filled(rows: Any, filled: Array, anchor: Array, offset: Array | None, precision: str) -> Any:
    values, residue = split_wide_values(rows[:, filled].toarray(), "float64")
    values = values - anchor[filled]
    if residue is not None:
        values += residue
    if offset is not None:
        values -= offset[filled]
    rest = rows.astype(precision)
    rest.data[np.isin(rest.indices, filled, kind="table")] = 0
    columns = np.tile(filled.astype(rows.indices.dtype), len(values))
    starts = np.arange(0, values.size + 1, filled.size, dtype=rows.indptr.dtype)
    return rest + scipy.sparse.csr_array((values.astype(precision).ravel(), columns, starts), rows.shape)


def _dense_rows(z: Block, at_least: int) -> int:
    return max(at_least, _DENSE_CHUNK_BYTES // (z.n_columns * itemsize(z.precision)))


def _transposed(rows: Any, values: Array) -> Any:
    """The transpose of CSR rows, with these values in place of theirs."""
    return sharing(scipy.sparse.csc_array, rows.shape[::-1], values, rows.indices, rows.indptr)
