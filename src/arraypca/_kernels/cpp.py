"""The kernels in C++, for NumPy and SciPy rows. Each reads the rows once, and leaves the interpreter free."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._backends.base import Array, sum_rounding
from .._backends.dtypes import itemsize
from .._backends.host import HOST
from .._backends.threads import BLAS, spans
from . import extension
from .block import Block, Sums

# Ctrl-C is noticed between calls, so one call does at most this many multiplications. Its float64 totals are
# sums too, which the limit on its rows keeps short.
_DENSE_CALL_PRODUCTS, _SPARSE_CALL_PRODUCTS, _CALL_ROWS = 2**32, 2**30, 2**16
# Sparse moments multiply without vectors, so each of their products counts this many times.
_SCALAR_COST = 4
# Reading a value costs about as much as this many products with it, so no call is long for being thin.
_READING_COST = 16
# The widest dense results that are not left to BLAS, which draws level at about 1,500 columns on x86. The limits
# for NEON and the baseline are cautious, and not measured.
_WIDEST = {"avx2": 1400, "avx512": 1400, "neon": 128, "baseline": 32}
# Below this width a result for each thread takes little memory, and spares them reading the same rows.
_NARROWEST_SHARED = 1024


def offers(kernel: str, z: Block, width: int) -> bool:
    """Whether this kernel can read the rows, and is the faster way to a result `width` wide."""
    name, dtype = extension.instruction_set(), z.values.dtype
    if not name or not dtype.isnative or dtype.itemsize > 8:
        return False
    if not z.is_sparse:
        # Without memory for a total on each thread, only BLAS has threads to offer.
        total_rows = z.n_rows if kernel == "gram" else z.n_columns if kernel in ("moments", "scatter") else 0
        return dtype.kind in "biuf" and width <= _WIDEST[name] and HOST.shares_out(8 * width * total_rows)
    if kernel in ("gram", "project_columns"):
        return False
    if dtype.kind == "f":
        return True
    # Repeated entries add up in their own type, and long integers must be split to keep their digits.
    data = z.values.data
    exact = dtype.itemsize < 8 or max(int(data.max(initial=0)), -int(data.min(initial=0))) <= 2**53
    return exact and bool(z.values.has_canonical_format)


def moments(z: Block, diagonal: bool) -> Sums:
    width, sparse = z.n_columns, z.is_sparse
    precision = "float64" if sparse else z.precision
    total, nonzero = np.zeros(width), np.zeros(width, bool)
    products = np.zeros(width if diagonal else (width, width))
    kernel = ("sparse_" if sparse else "dense_") + ("squares" if diagonal else "moments")
    run = partial(extension.run, kernel, row_bytes=width * itemsize(precision))
    products_a_value = 1 if diagonal else _row_lengths(z) / 2
    for _, rows in _calls(z, precision, products_a_value * (_SCALAR_COST if sparse else 1)):
        if sparse and not diagonal:
            _share_triangle(partial(run, *rows), total, products, nonzero)
        else:
            run(*rows, total, products, nonzero)
    if not diagonal:
        extension.run("mirror", products)
    return Sums(total, products, nonzero, sum_rounding(precision))


def shares_triangle(width: int) -> bool:
    """Whether the sparse moments of this many columns run on threads of their own, if any are free."""
    return width >= _NARROWEST_SHARED


def _share_triangle(run: Callable[..., None], total: Array, products: Array, nonzero: Array) -> None:
    """Each thread reads every row and fills its own lines of the one result, so no digit depends on how many do."""
    threads = BLAS.free_threads() if shares_triangle(len(total)) else 1

    def fill(share: int) -> None:
        sums, seen = (total, nonzero) if share == 0 else (np.zeros_like(total), np.zeros_like(nonzero))
        run(sums, products, seen, np.arange(len(total)) % threads == share)

    list(HOST.run(fill, range(threads), threads))


def project(z: Block, matrix: Array, out: Array | None = None) -> Array:
    scores = np.empty((z.n_rows, matrix.shape[1]), z.precision) if out is None else out
    row_bytes = matrix.shape[1] * matrix.itemsize
    if not z.is_sparse:
        for span, rows in _calls(z, z.precision, matrix.shape[1]):
            extension.run("dense_project", *rows, matrix, scores[span], row_bytes=row_bytes)
        return scores
    shift = _shift(z, matrix)
    for span, rows in _calls(z._replace(offset=None), z.precision, matrix.shape[1]):
        extension.run("sparse_project", *rows, matrix, shift, scores[span], row_bytes=row_bytes)
    return scores


def scatter(z: Block, matrix: Array) -> Array:
    total, width, row_bytes = np.zeros(matrix.shape), 2 * matrix.shape[1], matrix.shape[1] * matrix.itemsize
    if not z.is_sparse:
        for _, rows in _calls(z, z.precision, width):
            extension.run("dense_scatter", *rows, matrix, total, row_bytes=row_bytes)
        return total
    shift, sums = _shift(z, matrix), np.zeros(matrix.shape[1])
    for _, rows in _calls(z._replace(offset=None), z.precision, width):
        extension.run("sparse_scatter", *rows, matrix, shift, total, sums, row_bytes=row_bytes)
    if z.offset is not None and z.offset.any():
        total -= z.offset[:, None] * sums
    return total


def gram(z: Block, multipliers: Array) -> Sums:
    size, multipliers = z.n_rows, _vector(multipliers, z.precision)
    total, products, nonzero = np.zeros(size), np.zeros((size, size)), np.zeros(size, bool)
    for span, columns in _column_calls(z, size / 2):
        extension.run("dense_gram", *columns, multipliers[span], total, products, nonzero)
    extension.run("mirror", products)
    return Sums(total, products, nonzero, sum_rounding(z.precision))


def project_columns(z: Block, matrix: Array) -> Array:
    scores = np.empty((z.n_columns, matrix.shape[1]), z.precision)
    row_bytes = matrix.shape[1] * matrix.itemsize
    for span, columns in _column_calls(z, matrix.shape[1]):
        extension.run("dense_project_columns", *columns, matrix, scores[span], row_bytes=row_bytes)
    return scores


def _shift(z: Block, matrix: Array) -> Array:
    """What the offset takes from each row's scores. Subtracted from the rows, it would make them dense."""
    return np.zeros(matrix.shape[1]) if z.offset is None else np.einsum("i,ij->j", z.offset, matrix)


def _row_lengths(z: Block) -> Array:
    return np.diff(z.values.indptr) + float(np.count_nonzero(z.anchor)) if z.is_sparse else z.n_columns


def _calls(z: Block, precision: str, products_a_value: Array) -> Iterator[tuple[slice, tuple[Array, ...]]]:
    """Spans of rows, each with the arguments that describe it."""
    values, sparse = z.values, z.is_sparse
    anchor, offset = _centre(z, "float64" if sparse else precision)
    roots = _vector(z.roots, precision)
    costs = _cost(_row_lengths(z), products_a_value)
    for span in _uneven_spans(costs) if sparse else _even_spans(z.n_rows, costs):
        rows = (
            (values.data, values.indices, values.indptr[span.start : span.stop + 1])
            if sparse
            else (values[span],)
        )
        yield span, (*rows, anchor, offset, None if roots is None else roots[span])


def _column_calls(z: Block, products_a_value: float) -> Iterator[tuple[slice, tuple[Array, ...]]]:
    """The same for spans of dense columns."""
    (anchor, offset), roots = _centre(z, z.precision), _vector(z.roots, z.precision)
    for span in _even_spans(z.n_columns, _cost(z.n_rows, products_a_value)):
        yield span, (z.values[:, span], anchor[span], None if offset is None else offset[span], roots)


def _cost(values: Array, products_a_value: Array) -> Array:
    return 1 + values * (products_a_value + _READING_COST)


def _even_spans(length: int, cost: float) -> Iterator[slice]:
    return spans(length, min(_CALL_ROWS, int(_DENSE_CALL_PRODUCTS / cost) + 1))


def _uneven_spans(costs: Array) -> Iterator[slice]:
    spent = np.cumsum(costs)
    cuts = np.searchsorted(spent, np.arange(0, spent[-1], _SPARSE_CALL_PRODUCTS))
    edges = np.union1d(cuts, [*range(0, len(costs), _CALL_ROWS), len(costs)])
    return (slice(edges[call.start], edges[call.stop]) for call in spans(len(edges) - 1, 1))


def _centre(z: Block, precision: str) -> tuple[Array, Array]:
    anchor = np.zeros(z.n_columns, precision) if z.anchor is None else _vector(z.anchor, precision)
    return anchor, _vector(z.offset, precision)


def _vector(values: Array | None, precision: str) -> Array:
    if values is None:
        return None
    # A vector that came over a network can begin at any byte.
    return np.asarray(values, precision, "C", copy=None if values.flags.aligned else True)
