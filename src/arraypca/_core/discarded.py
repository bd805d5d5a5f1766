"""What truncating a factor has left out, and how far that can have moved the kept variances.

The true scatter matrix is FᵀF + D, where D sums what each truncation discarded, and has no negative eigenvalue.
So variances can only be too low. One of size λ, with the direction v, is too low by at most ‖D‖. If λ > ‖D‖,
a Schur complement shows that it is too low by about λ·vᵀDv / (λ − ‖D‖) at most, which is usually far less.
"""

import math
import operator
from functools import partial
from typing import NamedTuple

from .._backends import HOST, Array, move
from .._errors import AccuracyWarning, warn
from .._sources import Block, Centre, Source
from .accuracy import WARNING_LEVEL
from .model import Model

# A sketch of this many rows gives less than half of the true vᵀDv once in a hundred times.
SKETCH_ROWS, _SAFETY = 32, 2


class Discarded(NamedTuple):
    #: Random sums of the discarded rows, S, on the host. On average SᵀS is D.
    sketch: Array
    #: A bound on ‖D‖: the sum of the largest eigenvalue that each truncation left out.
    largest: float

    def plus(self, other: "Discarded | None") -> "Discarded":
        return self if other is None else Discarded(self.sketch + other.sketch, self.largest + other.largest)


def outside(source: Source, model: Model, count: int, seed: int) -> Discarded:
    """What the model's first `count` components leave out of the rows that it was fitted to."""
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
    xp = HOST.xp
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
    for chunk in block.dense(centre, at_least=2 * SKETCH_ROWS):
        noise = HOST.noise((SKETCH_ROWS, chunk.shape[0]), seed=(seed << 40) + start)
        sketch += block.widen(block.backend.multiply(block.operand(noise), chunk))
        start += chunk.shape[0]
    return sketch * math.sqrt(block.mean_weight / SKETCH_ROWS)
