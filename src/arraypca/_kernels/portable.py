"""The definition of the kernels for dense rows, in the array API. Rows are centred a cache-sized chunk at a time."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._backends.base import Array, Backend
from .._backends.dtypes import EPSILON, TINY, dtype_name, itemsize
from .._backends.host import HOST
from .._backends.threads import spans
from .._backends.transfer import move
from .block import Block, Sums

# Enough rows that reading the other factor of a product is a small part of its cost.
_PRODUCT_ROWS = 256
_LARGEST_CHUNK_BYTES = 2**24


def moments(z: Block, diagonal: bool) -> Sums:
    backend, precise, xp = z.backend, z.backend.precise, z.backend.xp
    # Enough rows that adding up the chunks' products is a small part of computing them.
    enough = 16 if diagonal else min(8 * z.n_columns, 2**15 // itemsize(z.precision))
    step = min(z.n_rows, _chunk_rows(z, enough, bounded=False))
    probes = xp.ones((step, 1), dtype=backend.dtype(z.precision), device=backend.device)
    probe_underflow = backend.queued or z.roots is not None or _may_underflow(z)
    if probe_underflow:
        # Tiny values have squares of 0, and may cancel in a plain sum; in an irregular one they do not.
        irregular = 2 + xp.sin(xp.arange(step, dtype=probes.dtype, device=backend.device))
        probes = xp.concat([probes, irregular[:, None]], axis=1)
    total = products = nonzero = None
    for chunk, roots in _weighted_chunks(z, step):
        probe = probes[: chunk.shape[0], :]
        linear = backend.inner(probe if roots is None else probe * roots[:, None], chunk)
        square = backend.column_squares(chunk) if diagonal else backend.inner(chunk, chunk)
        if total is None:
            total, products = z.widen(linear), z.widen(square)
            nonzero = total[-1, :] != 0
            continue
        linear = move(linear, precise)
        total += linear
        products += move(square, precise)
        if probe_underflow:
            nonzero |= linear[-1, :] != 0
    assert total is not None
    if (
        probe_underflow
        and z.precision in backend.flushed_types
        and (backend.queued or not bool(precise.xp.all(nonzero)))
    ):
        nonzero = nonzero | _differs_from_anchor(z, step)
    return Sums(total[0, :], products, nonzero, backend.rounding(z.n_columns, z.precision))


def project(z: Block, matrix: Array) -> Array:
    return project_chunks(_product_chunks(z), matrix)


def scatter(z: Block, matrix: Array) -> Array:
    return scatter_chunks(z, _product_chunks(z), matrix)


def dense_chunks(z: Block, at_least: int) -> Iterator[Array]:
    return (chunk for chunk, _ in _weighted_chunks(z, max(_chunk_rows(z, _PRODUCT_ROWS), at_least)))


class Chunk(NamedTuple):
    """Rows of Z as ``(shifted - offset) * roots``. The offset goes into the products, so sparse rows stay sparse."""

    backend: Backend
    shifted: Any
    offset: Array | None
    roots: Array | None

    def times(self, matrix: Array) -> Array:
        scores = self.backend.multiply(self.shifted, matrix)
        if self.offset is not None:
            scores = self.backend.shift_rows(scores, self.backend.multiply(self.offset, matrix))
        return self.weighted(scores)

    def weighted(self, scratch: Array) -> Array:
        return scratch if self.roots is None else self.backend.scale_rows(scratch, self.roots)

    def inner(self, scores: Array) -> Array:
        """``shifted.T @ scores``."""
        return self.backend.inner(self.shifted, scores)


def project_chunks(chunks: Iterable[Chunk], matrix: Array) -> Array:
    parts = []
    for chunk in chunks:
        parts.append(chunk.times(matrix))
    return parts[0] if len(parts) == 1 else chunk.backend.xp.concat(parts)


def scatter_chunks(z: Block, chunks: Iterable[Chunk], matrix: Array) -> Array:
    backend = z.backend
    total = sums = None
    for chunk in chunks:
        scores = chunk.weighted(chunk.times(matrix))
        product = chunk.inner(scores)
        chunk_sums = z.widen(backend.inner(backend.xp.ones_like(scores[:, :1]), scores))
        if total is None:
            total, sums = z.widen(product), chunk_sums
        else:
            total += move(product, backend.precise)
            sums += chunk_sums
    if chunk.offset is not None:
        total -= z.widen(chunk.offset)[:, None] * sums
    return total


def _product_chunks(z: Block) -> Iterator[Chunk]:
    offset, roots = z.operand(z.offset), z.operand(z.roots)
    if z.backend is HOST and z.anchor is not None and not z.anchor.any():
        z = z._replace(anchor=None)
    for span, chunk in _shifted_chunks(z, _chunk_rows(z, _PRODUCT_ROWS)):
        yield Chunk(z.backend, chunk, offset, None if roots is None else roots[span])


def _chunk_rows(z: Block, at_least: int, bounded: bool = True) -> int:
    row_bytes = max(1, z.n_columns) * itemsize(z.precision)
    if bounded:
        at_least = max(1, min(at_least, _LARGEST_CHUNK_BYTES // row_bytes))
    return z.backend.chunk_rows(row_bytes, at_least)


def _may_underflow(z: Block) -> bool:
    # Values that differ from an ordinary anchor at all differ by enough to be squared.
    xp, ordinary = z.backend.precise.xp, math.sqrt(TINY[z.precision]) / EPSILON[z.precision] ** 2
    return z.anchor is None or float(xp.min(xp.abs(z.anchor))) < ordinary


def _differs_from_anchor(z: Block, step: int) -> Array:
    """Told from the bits, for a backend that would flush a subnormal value or difference to 0."""
    backend, xp = z.backend, z.backend.xp
    if z.anchor is None or dtype_name(z.values) != z.precision:
        return False
    integers = z.precision.replace("float", "int")
    anchor, counts = z.operand(z.anchor).view(integers), 0.0
    for span in spans(z.n_rows, step):
        bits = z.values[span, :].view(integers)
        # The shift drops the signs, so that -0 equals 0.
        differs = backend.cast((bits != anchor) & ((bits | anchor) << 1 != 0), z.precision)
        counts += z.widen(backend.inner(xp.ones_like(differs[:, :1]), differs))[0, :]
    return counts > 0 if z.offset is None else (counts > 0) & (z.offset == 0)


def _shifted_chunks(z: Block, step: int) -> Iterator[tuple[slice, Array]]:
    """Without an anchor these may be the rows themselves; otherwise each is valid until the next is asked for."""
    subtract = None if z.anchor is None else z.backend.subtractor(z.values, z.operand(z.anchor), step)
    for span in spans(z.n_rows, step):
        rows = z.values[span, :]
        if subtract is None:
            chunk = z.backend.cast(rows, z.precision)
            yield span, chunk if z.residue is None else chunk + z.residue[span, :]
            continue
        chunk = subtract(rows)
        if z.residue is not None:
            chunk += z.residue[span, :]
        yield span, chunk


def _weighted_chunks(z: Block, step: int) -> Iterator[tuple[Array, Array | None]]:
    offset, roots = z.operand(z.offset), z.operand(z.roots)
    for span, chunk in _shifted_chunks(z, step):
        if offset is not None:
            chunk = z.backend.shift_rows(chunk, offset)
        if roots is None:
            yield chunk, None
        else:
            yield z.backend.scale_rows(chunk, roots[span]), roots[span]
