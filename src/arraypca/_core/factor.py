"""A factor F of the scatter matrix, FᵀF = Σw(x − μ)(x − μ)ᵀ, and what truncating it leaves out.

F has one row for each row seen. While there are fewer rows than columns it is smaller than the matrix, and nothing
in it has been squared.
"""

import math
import operator
from functools import partial, reduce
from typing import NamedTuple

from .. import _kernels as kernels
from .._backends import HOST, Array, Backend, dtype_name, itemsize, move, move_all, spans, wider_dtype
from .._errors import AccuracyWarning, warn
from .._kernels import Block, Centre
from .._sources import Source, open_local
from .accuracy import WARNING_LEVEL
from .model import Model
from .summary import Summary

_SPAN_VALUES = 2**22
# A sketch of this many rows gives less than half of the true vᵀDv once in a hundred times.
SKETCH_ROWS, _SAFETY = 32, 2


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
            anchor, offset = move_all(earlier.centre, own.backend)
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
        dtype = reduce(wider_dtype, (dtype_name(piece.rows) for piece in factor))
        parts = (move(piece.rows, backend, dtype) for piece in factor)
        return open_local(backend.deliver(parts, backend, height(factor)), weights, backend)


def orthogonalize_rows(factor: Factor, precision: str) -> Piece:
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
    rotation = xp.linalg.eigh(products)[1].T
    rows = xp.empty((count, size), dtype=precision)
    for span in parts:
        rows[:, span] = rotation @ columns(span)
    return Piece(rows, heaviest)


def _pieces(centre: Centre, block: Block) -> Factor:
    (rows,) = kernels.dense_chunks(block.centred(centre), at_least=block.n_rows)
    return (Piece(block.backend.cast(rows, block.result_precision), block.mean_weight),)


class Discarded(NamedTuple):
    """The true scatter matrix is FᵀF + D, where D sums what each truncation discarded.

    D has no negative eigenvalue, so variances can only be too low. One of size λ, with the direction v, is too low by
    at most ‖D‖. If λ > ‖D‖, a Schur complement lowers that to about λ·vᵀDv / (λ − ‖D‖), which is usually far less.
    """

    #: Random sums of the discarded rows, S, on the host. On average SᵀS is D.
    sketch: Array
    #: A bound on ‖D‖: the sum of the largest eigenvalue that each truncation left out.
    largest: float

    def plus(self, other: "Discarded | None") -> "Discarded":
        return self if other is None else Discarded(self.sketch + other.sketch, self.largest + other.largest)


def discarded_by(source: Source, model: Model, count: int, seed: int) -> Discarded:
    """What the model's first `count` components leave out of the rows that it was fitted to."""
    model = model.to(HOST)
    work = partial(_block_sketch, model.preparation.centre, seed)
    sketch = move(source.reduce(work, operator.iadd, SKETCH_ROWS * source.n_columns), HOST)
    basis = HOST.cast(model.components[:count, :], "float64")
    sketch -= (sketch @ basis.T) @ basis
    return Discarded(sketch, float(model.eigenvalues[count]) * model.divisor)


def unrecorded(scatter: Array, components: Array, singular_values: Array) -> Discarded:
    """What another program's truncation left out, guessed from each column's scatter alone."""
    left = HOST.xp.maximum(scatter - singular_values**2 @ components**2, 0.0)
    sketch = HOST.noise((SKETCH_ROWS, len(left)), seed=0) * HOST.xp.sqrt(left / SKETCH_ROWS)
    sketch -= (sketch @ components.T) @ components
    return Discarded(sketch, float(min(left.sum(), singular_values.min() ** 2)))


def warn_if_moved(discarded: Discarded, model: Model) -> None:
    xp, model = HOST.xp, model.to(HOST)
    scatter = model.eigenvalues[: model.rank] * model.divisor
    along = xp.sum((discarded.sketch @ model.components[: model.rank, :].T) ** 2, axis=0)
    moved = (discarded.largest > WARNING_LEVEL * scatter) & (
        _SAFETY * along > WARNING_LEVEL * (scatter - discarded.largest)
    )
    if xp.any(moved):
        warn(
            f"The rows were too many to keep exactly, and what was discarded could make {xp.count_nonzero(moved)} "
            f"of the kept variances over 1% too low, starting with component {xp.argmax(moved)}, counting from 0. "
            "Ask for more components than you need, or pass all the rows to fit, for example as a memory map.",
            AccuracyWarning,
        )


def _block_sketch(centre: Centre, seed: int, block: Block) -> Array:
    sketch, start = 0.0, int(block.place.rows[0])
    for chunk in kernels.dense_chunks(block.centred(centre), at_least=2 * SKETCH_ROWS):
        noise = HOST.noise((SKETCH_ROWS, chunk.shape[0]), seed=(seed << 40) + start)
        sketch += block.widen(block.backend.multiply(block.operand(noise), chunk))
        start += chunk.shape[0]
    return sketch * math.sqrt(block.mean_weight / SKETCH_ROWS)
