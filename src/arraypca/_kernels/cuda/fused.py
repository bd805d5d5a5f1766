"""The kernels, as launches of fused.cu and what adds up the sums of its blocks. None waits for the device."""

from functools import cache, reduce

import cupy
import numpy as np

from ..._backends.base import SHORT_RUN, Array, sum_rounding
from ..._backends.dtypes import itemsize
from ..._backends.threads import spans
from ..rows import Rows, Sums
from .launching import PANEL, QUAD, Launch, launch, tiles_and_groups

#: With more, a projection is bound by arithmetic, which cuBLAS does faster.
FEW_COMPONENTS = 16
# Panels this narrow have eight lanes, so that a warp reads whole sectors of column-major rows too.
_CENTRED_PANEL = 64
# Each block leaves up to 70 kB of products.
_BLOCKS_A_LAUNCH = 2048


def moments(z: Rows, diagonal: bool) -> Sums:
    if diagonal:
        return _column_sums(z, None)
    if z.n_columns <= PANEL:
        kernel, step = _narrow_moments, _BLOCKS_A_LAUNCH * Launch.of(z, PANEL).block_rows
    else:
        kernel, step = _wide_moments, z.backend.chunk_rows(z.n_columns * itemsize(z.precision), 1)
    return reduce(Sums.plus, (kernel(z.part(span)) for span in spans(z.n_rows, step)))


def project(z: Rows, matrix: Array) -> Array:
    layout, count = Launch.of(z, PANEL), matrix.shape[1]
    padded = cupy.zeros((layout.width, count + -count % QUAD), z.precision)
    padded[: z.n_columns, :count] = matrix
    scores = cupy.empty((z.n_rows, count), z.precision)
    launch("project", z, layout, padded, np.int64(count), scores)
    return scores


def _column_sums(z: Rows, centred: Array | None) -> Sums:
    layout = Launch.of(z, _CENTRED_PANEL)
    sums = cupy.empty((layout.spans(z) * layout.lanes, 3, z.n_columns))
    launch("centre", z, layout, sums, centred)
    total, nonzero, squares = z.backend.add_up(sums)
    return Sums(total, squares, nonzero > 0, sum_rounding(z.precision))


def _wide_moments(z: Rows) -> Sums:
    centred = cupy.empty(z.values.shape, z.precision)
    sums = _column_sums(z, centred)
    products = z.widen(z.backend.inner(centred, centred))
    return sums._replace(products=products, rounding=z.backend.rounding(z.n_columns, z.precision))


def _narrow_moments(z: Rows) -> Sums:
    layout = Launch.of(z, PANEL)
    tiles, groups = tiles_and_groups(layout.width)
    sums = cupy.empty((layout.spans(z) * layout.lanes, 2, z.n_columns))
    products = cupy.empty((layout.spans(z) * groups, tiles * QUAD * QUAD), z.precision)
    launch("moments", z, layout, sums, products)
    total, nonzero = z.backend.add_up(sums)
    matrix = z.backend.add_up(products).take(cupy.asarray(_places(z.n_columns)))
    # Float64 is summed in one round, and float32 in two of at most 64 terms.
    terms = min(layout.block_rows, z.n_rows) / groups if z.precision == "float64" else SHORT_RUN
    return Sums(total, matrix, nonzero > 0, sum_rounding(z.precision, terms))


@cache
def _places(size: int) -> Array:
    """Where the kernel leaves each entry of the symmetric matrix."""
    numbers = np.arange(size, dtype=np.int32)
    down, row = np.divmod(np.maximum.outer(numbers, numbers), QUAD)
    across, column = np.divmod(np.minimum.outer(numbers, numbers), QUAD)
    return ((down * (down + 1) // 2 + across) * QUAD + row) * QUAD + column
