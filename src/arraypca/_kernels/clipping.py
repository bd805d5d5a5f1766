"""Blocks whose values are held within bounds. Sparse rows stay sparse, and the input is not written to."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from .._backends import HOST, Array, DeviceCsr, move, namespace
from . import portable
from .block import Block, Centre


class Bounds(NamedTuple):
    """A row becomes ``clip(row - anchor, lower, upper)``. The vectors are float64, on the host.

    The anchor keeps the bounds' digits at a large offset. It also puts 0 between them, as sparse rows need.
    """

    anchor: Array
    lower: Array
    upper: Array

    def map(self, function: Callable[[Array], Array]) -> "Bounds":
        return Bounds(*map(function, self))


def clip(values: Array, lower: Array, upper: Array) -> Array:
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, lower), upper)


def stays_sparse(block: Block, bounds: Bounds) -> bool:
    """A column with an anchor is stored in full, which on a device is done in dense chunks."""
    return block.is_sparse and not (isinstance(block.values, DeviceCsr) and bounds.anchor.any())


def clipped(block: Block, bounds: Bounds, multipliers: Array | None = None) -> Block:
    """A copy of the rows, clipped, and then with each column multiplied. A value that is not finite gives NaN."""
    z = block._replace(weights=None).centred(Centre(bounds.anchor, HOST.zeros(block.n_columns)))
    is_scipy = block.is_sparse and not isinstance(block.values, DeviceCsr)
    lower, upper, multipliers = (
        None if vector is None else move(vector, HOST if is_scipy else block.backend, block.precision)
        for vector in (bounds.lower, bounds.upper, multipliers)
    )

    def bounded(values: Array, columns: Array | None = None) -> Array:
        def of_values(vector: Array) -> Array:
            return vector if columns is None else vector.take(columns)

        result = clip(values, of_values(lower), of_values(upper))
        result += values * 0  # Infinity must not pass for a large value.
        if multipliers is not None:
            result *= of_values(multipliers)
        return result

    if is_scipy:
        values = import_module(".portable_sparse", __package__).with_values(z, bounded)
    elif stays_sparse(block, bounds):
        rows = block.values
        values = replace(rows, data=bounded(block.backend.cast(rows.data, block.precision), rows.indices))
    else:
        parts = import_module(".device_sparse", __package__).densified(z, 1) if z.is_sparse else [z]
        chunks = [bounded(chunk) for part in parts for chunk in portable.dense_chunks(part, 1)]
        values = chunks[0] if len(chunks) == 1 else block.backend.xp.concat(chunks)
    return block._replace(values=values, residue=None, exact=False)
