"""A factor F of the scatter matrix, FᵀF = Σw(x − μ)(x − μ)ᵀ, with one row for each row seen.

While there are fewer rows than columns it is smaller than that matrix, and nothing in it has been squared.
"""

import math
import operator
from functools import partial
from typing import NamedTuple

from .._backends import HOST, Array, Backend, dtype_name, itemsize, move, spans
from .._sources import Block, Centre, Source, open_local
from .moments import Summary

_SPAN_VALUES = 2**22


class Piece(NamedTuple):
    """Some rows of F, which are these times √weight. The weight is kept apart, since it may not fit their type."""

    rows: Array
    weight: float


Factor = tuple[Piece, ...]


def height(factor: Factor) -> int:
    return sum(piece.rows.shape[0] for piece in factor)


def size_in_bytes(factor: Factor) -> int:
    return sum(math.prod(piece.rows.shape) * itemsize(dtype_name(piece.rows)) for piece in factor)


def further_rows(source: Source, own: Summary, earlier: Summary | None = None) -> Factor:
    """What the source adds to the factor of the `earlier` rows. `own` is the source's summary."""
    centre = own.centre
    if earlier is not None and earlier.n_used:
        # Merging adds W·W'/(W + W') times the square of the gap between the means. Centring the new rows
        # this far from their own mean adds exactly that, and so needs no row of its own.
        with own.backend.active():
            anchor, offset = (move(part, own.backend) for part in earlier.centre)
            gap = (centre.anchor - anchor) + (centre.offset - offset)
            share = earlier.weight / (earlier.weight + own.weight)
            centre = Centre(centre.anchor, centre.offset - math.sqrt(share) * gap)
    return source.reduce(partial(_pieces, centre), operator.add) or ()


def mean_row(summary: Summary) -> Piece:
    """What turns the scatter about the mean into that about 0."""
    return Piece(summary.backend.cast(summary.centre.mean[None, :], summary.precision), summary.weight)


def as_source(factor: Factor, backend: Backend) -> Source:
    """Rows whose weighted products about 0 are FᵀF."""
    weights = None
    if any(piece.weight != 1 for piece in factor):
        weights = HOST.xp.concat([HOST.xp.full(piece.rows.shape[0], piece.weight) for piece in factor])
    with backend.active():
        parts = [move(piece.rows, backend) for piece in factor]
        return open_local(parts[0] if len(parts) == 1 else backend.xp.concat(parts), weights, backend)


def turned(factor: Factor, precision: str) -> Piece:
    """The factor with the same FᵀF whose rows are orthogonal, on the host. It tells no more about any one row of
    the data than the covariance matrix would, which is why files hold this one."""
    xp, count, size = HOST.xp, height(factor), factor[0].rows.shape[1]
    heaviest = max(piece.weight for piece in factor)
    factor = tuple(Piece(move(piece.rows, HOST), piece.weight / heaviest) for piece in factor)
    largest = max(float(max(xp.max(piece.rows), -xp.min(piece.rows))) for piece in factor) or 1.0

    def columns(span: slice) -> Array:
        return xp.concat([HOST.cast(rows[:, span], "float64") * math.sqrt(weight) for rows, weight in factor])

    parts = list(spans(size, max(1, _SPAN_VALUES // count)))
    products = xp.zeros((count, count))
    for span in parts:
        scaled = columns(span) / largest
        products += scaled @ scaled.T
    # Any orthogonal matrix keeps FᵀF, so the squaring here costs no accuracy.
    turn = xp.linalg.eigh(products)[1].T
    rows = xp.empty((count, size), dtype=precision)
    for span in parts:
        rows[:, span] = turn @ columns(span)
    return Piece(rows, heaviest)


def _pieces(centre: Centre, block: Block) -> Factor:
    (rows,) = block.dense(centre, at_least=block.n_rows)
    return (Piece(block.backend.cast(rows, block.result_precision), block.mean_weight),)
