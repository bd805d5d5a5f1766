"""The moments of a source, in one pass: each block's about a guess of its mean, corrected and merged."""

from functools import partial

from .. import _kernels as kernels
from .._backends import EPSILON, HOST, TINY, Array, backend_of, move
from .._kernels import Block, Centre
from .._kernels.block import typical_weight
from .._sources import Source, refuse_nonfinite
from .summary import Summary, diagonal_of, empty, merge, out_of_range_error, slabs

_ATTEMPTS = 4
# Enough rows that their mean is rarely off by a third of a standard deviation in any column.
_SAMPLE_ROWS = 256
_CANDIDATES = 64


def summarize(
    source: Source, *, diagonal: bool = False, widened: bool = False, defer_checks: bool = False
) -> Summary:
    """The mean and the covariance matrix, or only its `diagonal`. `widened` multiplies in float64.

    With `defer_checks` the device is not waited for, and the caller must read `needs_recheck`.
    """
    size = source.n_columns * (16 if diagonal else source.n_columns)
    for deferred in (True,) if defer_checks else check_modes(source):
        summary = source.reduce(partial(summarize_block, diagonal, widened, deferred), merge, size)
        if defer_checks or summary is None or passed_checks(summary.needs_recheck):
            break
    summary = summary or empty(source.n_columns, source.precision, diagonal)
    assert source.n_rows is not None
    summary = summary._replace(n_rows=source.n_rows, needs_recheck=defer_checks and summary.needs_recheck)
    return summary.with_resolution(source.resolution)


def check_modes(source: Source) -> tuple[bool, ...]:
    """Whether to defer checks, for each try. A queued device is waited for block by block only if they fail."""
    may_defer = source.backend.queued and source.rereadable and source.density is None
    return (True, False) if may_defer else (False,)


def passed_checks(needs_recheck: Array) -> bool:
    return needs_recheck is False or not move(needs_recheck, HOST)


def summarize_block(diagonal: bool, widened: bool, defer_checks: bool, block: Block) -> Summary:
    block = block.widened() if widened else block
    xp, n_rows, weight = block.backend.precise.xp, block.n_rows, block.weight
    anchor, offset = _guessed_mean(block), None
    for attempt in range(1, _ATTEMPTS + 1):
        total, products, nonzero, rounding = kernels.moments(block.about(anchor, offset, weight), diagonal)
        mean = total / n_rows
        products /= n_rows
        squares = diagonal_of(products)
        varies = nonzero | (squares > 0)
        drifted = mean * mean > _allowed_drift(block) * squares
        out_of_range = ~xp.isfinite(squares)
        if block.precision == "float32":
            out_of_range |= varies & (squares < TINY["float32"] / EPSILON["float32"])
        needs_recheck = xp.any(drifted | out_of_range)
        centre = Centre(anchor, mean if offset is None else offset + mean)
        if defer_checks or not move(needs_recheck, HOST):
            break
        if bool(xp.any(out_of_range)):
            refuse_nonfinite(block)
            if block.precision == "float32":
                return summarize_block(diagonal, True, defer_checks, block)
            raise out_of_range_error("float64")
        if attempt < _ATTEMPTS:
            anchor, offset = _moved_shift(block, centre, offset, drifted)
    for lines in slabs(products):
        products[lines, ...] -= mean[lines] * mean[lines] if diagonal else mean[lines, None] * mean
    precision = block.result_precision
    return Summary(
        n_rows=n_rows,
        n_used=n_rows,
        weight=weight,
        centre=centre,
        covariance=products,
        varies=varies,
        precision=precision,
        epsilon=EPSILON[precision],
        exact=block.exact,
        needs_recheck=needs_recheck if defer_checks else False,
        rounding=rounding,
        typical_weight=1.0 if block.weights is None else typical_weight(block.weights, weight),
    )


def _moved_shift(block: Block, centre: Centre, offset: Array | None, drifted: Array) -> tuple[Array, Array]:
    """The mean as two values that the block can subtract exactly, for the columns that drifted."""
    xp = block.backend.precise.xp
    anchor = block.rounded(centre.mean)
    rest = block.rounded((centre.anchor - anchor) + centre.offset)
    # A remainder far below the spacing of the values is rounding. Dropping it makes a constant column 0.
    spacing = 1.0 if block.exact else EPSILON[block.precision] * xp.abs(anchor)
    rest = xp.where(xp.abs(rest) < spacing / 32, 0.0, rest)
    unmoved = 0.0 if offset is None else offset
    return xp.where(drifted, anchor, centre.anchor), xp.where(drifted, rest, unmoved)


def _allowed_drift(block: Block) -> float:
    """The share of a column's sum of squares that may cancel when its anchor is corrected to the mean."""
    # Products of stored values are float64. One bit of them spares an anchor up to half-filled columns.
    return 1 / 2 if block.is_sparse and kernels.multiplies_stored_values(block) else 1 / 8


def _guessed_mean(block: Block) -> Array:
    """A cheap estimate that the block's precision can hold, and exact for a constant dense column."""
    backend = block.backend
    if block.is_sparse:  # Only for mostly filled columns, since one with an anchor is stored in full.
        home = backend_of(block.values.data)
        sums = kernels.moments(block.about(home.xp.zeros(block.n_columns))._replace(backend=home), True)
        mean, squares = sums.total / block.n_rows, sums.products / block.n_rows
        return block.rounded(block.widen(home.xp.where(mean**2 > _allowed_drift(block) * squares, mean, 0.0)))
    size = _SAMPLE_ROWS * (8 if backend.accelerated else 1)
    if block.weights is None:
        step = max(1, block.n_rows // size)
        sample = block.values[step // 2 :: step, :]
    else:  # Rows are drawn in proportion to their weights, from among more that are evenly spaced.
        step = max(1, block.n_rows // (_CANDIDATES * size))
        reached, size = HOST.xp.cumulative_sum(block.weights[::step]), min(size, 4 * block.n_rows)
        picks = step * HOST.xp.searchsorted(reached, (HOST.xp.arange(size) + 0.5) / size * reached[-1])
        sample = backend.take(block.values, picks, axis=0)
    first = block.widen(backend.cast(sample[0, :], block.precision))
    total = kernels.moments(Block(backend, sample, block.precision, first), diagonal=True).total
    return block.rounded(first + total / sample.shape[0])
