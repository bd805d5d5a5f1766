"""The kernels, as launches of fused.cu and what adds up the sums of its blocks. None waits for the device."""

from functools import reduce

from ..._backends.base import SHORT_RUN, Array, sum_rounding
from ..._backends.dtypes import itemsize
from ..._backends.threads import spans
from ..block import Block, Sums
from .launching import PANEL, QUAD, Launch, launch, tiles_and_groups

#: With more, a projection is bound by arithmetic, which cuBLAS does faster.
FEW_COMPONENTS = 16
# Panels this narrow have eight lanes, so that a warp reads whole sectors of column-major rows too.
_CENTRED_PANEL = 64
# Each block leaves up to 70 kB of products.
_BLOCKS_A_LAUNCH = 2048


def moments(z: Block, diagonal: bool) -> Sums:
    if diagonal:
        return _column_sums(z, None)
    if z.n_columns <= PANEL:
        kernel, step = _narrow_moments, _BLOCKS_A_LAUNCH * Launch.of(z, PANEL).block_rows
    else:
        kernel, step = _wide_moments, z.backend.chunk_rows(z.n_columns * itemsize(z.precision), 1)
    return reduce(Sums.plus, (kernel(z.part(span)) for span in spans(z.n_rows, step)))


def project(z: Block, matrix: Array, out: None = None) -> Array:
    layout, count = Launch.of(z, PANEL), matrix.shape[1]
    padded = _empty(z, (layout.width, count + -count % QUAD), z.precision)
    padded[...] = 0
    padded[: z.n_columns, :count] = matrix
    scores = _empty(z, (z.n_rows, count), z.precision)
    launch("project", z, layout, padded, count, scores)
    return scores


def _column_sums(z: Block, centred: Array | None) -> Sums:
    layout = Launch.of(z, _CENTRED_PANEL)
    sums = _empty(z, (layout.spans(z) * layout.lanes, 3, z.n_columns))
    launch("centre", z, layout, sums, centred)
    total, nonzero, squares = z.backend.add_up(sums)
    return Sums(total, squares, nonzero > 0, sum_rounding(z.precision))


def _wide_moments(z: Block) -> Sums:
    centred = _empty(z, z.values.shape, z.precision)
    sums = _column_sums(z, centred)
    products = z.widen(z.backend.inner(centred, centred))
    return sums._replace(products=products, rounding=z.backend.rounding(z.n_columns, z.precision))


def _narrow_moments(z: Block) -> Sums:
    layout = Launch.of(z, PANEL)
    tiles, groups = tiles_and_groups(layout.width)
    sums = _empty(z, (layout.spans(z) * layout.lanes, 2, z.n_columns))
    products = _empty(z, (layout.spans(z) * groups, tiles * QUAD * QUAD), z.precision)
    launch("moments", z, layout, sums, products)
    total, nonzero = z.backend.add_up(sums)
    matrix = _empty(z, (z.n_columns, z.n_columns))
    launch("unpack", z, layout, z.backend.add_up(products), matrix)
    # Float64 is summed in one round, and float32 in two of at most 64 terms.
    terms = min(layout.block_rows, z.n_rows) / groups if z.precision == "float64" else SHORT_RUN
    return Sums(total, matrix, nonzero > 0, sum_rounding(z.precision, terms))


def _empty(z: Block, shape: tuple[int, ...], dtype: str = "float64") -> Array:
    """From the rows' own library, so that a tensor's results need no second pool and no conversion."""
    return z.backend.xp.empty(tuple(shape), dtype=z.backend.dtype(dtype), device=z.backend.device)
