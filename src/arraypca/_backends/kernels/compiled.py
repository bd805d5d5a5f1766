"""The kernels in C++, for NumPy and SciPy rows. Each reads the rows once, and leaves the interpreter free."""

from collections.abc import Iterator

import numpy as np

from ..base import Array
from ..dtypes import EPSILON, itemsize
from ..host import HOST
from ..threads import spans
from . import extension
from .rows import Rows, Sums

# The sums in native/ have at most 256 terms. In float32 their bias is taken to double the error.
_ROUNDING = {"float32": 2 * EPSILON["float32"], "float64": EPSILON["float64"]}
# Ctrl-C is noticed between calls, so one call does at most this many multiplications. Its float64 totals are
# sums too, which the limit on its rows keeps short.
_DENSE_CALL_PRODUCTS, _SPARSE_CALL_PRODUCTS, _CALL_ROWS = 2**32, 2**28, 2**16
# The widest dense products that are not left to BLAS. Only AVX2's limit is measured; the others are cautious.
_WIDEST = {"avx2": 1024, "avx512": 512, "neon": 128, "baseline": 32}


def offers(z: Rows, width: int) -> bool:
    """Whether these kernels can read the rows, and are the faster way to a result `width` wide."""
    name = z.backend is HOST and z.residue is None and extension.instruction_set()
    dtype = z.values.dtype
    if not name or not width or 0 in z.values.shape or not dtype.isnative or dtype.itemsize > 8:
        return False
    if not z.is_sparse:
        return dtype.kind in "biuf" and width <= _WIDEST[name]
    if dtype.kind == "f":
        return True
    # Repeated entries add up in their own type, and long integers must be split to keep their digits.
    data = z.values.data
    exact = dtype.itemsize < 8 or max(int(data.max(initial=0)), -int(data.min(initial=0))) <= 2**53
    return exact and bool(z.values.has_canonical_format)


def moments(z: Rows, diagonal: bool) -> Sums:
    width, sparse = z.n_columns, z.is_sparse
    precision = "float64" if sparse else z.precision
    total, nonzero = np.zeros(width), np.zeros(width, bool)
    products = np.zeros(width if diagonal else (width, width))
    kernel = ("sparse_" if sparse else "dense_") + ("squares" if diagonal else "moments")
    for _, rows in _calls(z, precision, 1 if diagonal else _row_length(z) / 2):
        extension.run(kernel, *rows, total, products, nonzero, row_bytes=width * itemsize(precision))
    if not diagonal:
        extension.run("mirror", products)
    return Sums(total, products, nonzero, _ROUNDING[precision])


def project(z: Rows, matrix: Array) -> Array:
    scores = np.empty((z.n_rows, matrix.shape[1]), z.precision)
    row_bytes = matrix.shape[1] * matrix.itemsize
    if not z.is_sparse:
        for span, rows in _calls(z, z.precision, matrix.shape[1]):
            extension.run("dense_project", *rows, matrix, scores[span], row_bytes=row_bytes)
        return scores
    shift = _shift(z, matrix)
    for span, rows in _calls(z._replace(offset=None), z.precision, matrix.shape[1]):
        extension.run("sparse_project", *rows, matrix, shift, scores[span], row_bytes=row_bytes)
    return scores


def scatter(z: Rows, matrix: Array) -> Array:
    total, width, row_bytes = np.zeros(matrix.shape), 2 * matrix.shape[1], matrix.shape[1] * matrix.itemsize
    if not z.is_sparse:
        for _, rows in _calls(z, z.precision, width):
            extension.run("dense_scatter", *rows, matrix, total, row_bytes=row_bytes)
        return total
    shift, sums = _shift(z, matrix), np.zeros(matrix.shape[1])
    for _, rows in _calls(z._replace(offset=None), z.precision, width):
        extension.run("sparse_scatter", *rows, matrix, shift, total, sums, row_bytes=row_bytes)
    if z.offset is not None:
        total -= z.offset[:, None] * sums
    return total


def _shift(z: Rows, matrix: Array) -> Array:
    """What the offset takes from each row's scores. Subtracted from the rows, it would make them dense."""
    return np.zeros(matrix.shape[1]) if z.offset is None else np.einsum("i,ij->j", z.offset, matrix)


def _row_length(z: Rows) -> float:
    return float(z.values.nnz / z.n_rows + np.count_nonzero(z.anchor) if z.is_sparse else z.n_columns)


def _calls(z: Rows, precision: str, products_a_value: float) -> Iterator[tuple[slice, tuple[Array, ...]]]:
    """Spans of rows, each with the arguments that describe it."""
    values, sparse = z.values, z.is_sparse
    # Reading a value costs about as much as 16 products with it, so no call is long for being thin.
    budget = _SPARSE_CALL_PRODUCTS if sparse else _DENSE_CALL_PRODUCTS
    step = min(_CALL_ROWS, int(budget / (1 + _row_length(z) * (products_a_value + 16))) + 1)
    centre_type = "float64" if sparse else precision
    anchor = np.zeros(z.n_columns, centre_type) if z.anchor is None else _vector(z.anchor, centre_type)
    offset, roots = _vector(z.offset, centre_type), _vector(z.roots, precision)
    for span in spans(z.n_rows, step):
        rows = (
            (values.data, values.indices, values.indptr[span.start : span.stop + 1])
            if sparse
            else (values[span],)
        )
        yield span, (*rows, anchor, offset, None if roots is None else roots[span])


def _vector(values: Array | None, precision: str) -> Array:
    if values is None:
        return None
    # A vector that came over a network can begin at any byte.
    return np.asarray(values, precision, "C", copy=None if values.flags.aligned else True)
