"""Dense rows, centred a cache-sized chunk at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._backends import EPSILON, HOST, TINY, Array, dtype_name, itemsize, move
from .block import Block, Centre, Centred, Sums, spans

# Enough rows that their mean is rarely off by a third of a standard deviation in any column.
_SAMPLE_ROWS = 256
# Enough rows that reading the other factor of a product is a small part of its cost.
_PRODUCT_ROWS = 256
_LARGEST_CHUNK_BYTES = 2**24


@dataclass(frozen=True)
class DenseBlock(Block):
    #: What `rows` lacks of values too long for a float, such as nanosecond times.
    residue: Array | None = None

    def widened(self) -> Self:
        precise = self.backend.precise
        residue = None if self.residue is None else move(self.residue, precise)
        return replace(super().widened(), rows=move(self.rows, precise), residue=residue)

    def guess_mean(self) -> Array:
        backend, xp = self.backend, self.backend.xp
        size = _SAMPLE_ROWS * (8 if backend.accelerated else 1)
        if self.weights is None:
            step = max(1, self.n_rows // size)
            sample = self.rows[step // 2 :: step, :]
        else:  # Rows are drawn in proportion to their weights.
            reached = np.cumsum(self.weights)
            size = min(size, 4 * self.n_rows)
            picks = np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])
            sample = xp.take(self.rows, backend.from_host(picks.astype(np.int32)), axis=0)
        first = backend.cast(sample[0, :], self.precision)
        size = sample.shape[0]
        step = self._chunk_rows(1)
        subtract = backend.subtractor(sample, first, step)
        shares = xp.full(min(size, step), 1 / size, dtype=first.dtype, device=backend.device)
        chunks = (sample[span, :] for span in spans(size, step))
        return self.widen(first + sum(shares[: chunk.shape[0]] @ subtract(chunk) for chunk in chunks))

    def sums(self, anchor: Array, offset: Array | None, diagonal: bool) -> Sums:
        backend, precise, xp = self.backend, self.backend.precise, self.backend.xp
        # Enough rows that adding up the chunks' products is a small part of computing them.
        enough = 16 if diagonal else min(8 * self.n_columns, 2**15 // itemsize(self.precision))
        step = min(self.n_rows, self._chunk_rows(enough, bounded=False))
        probes = xp.ones((step, 1), dtype=backend.dtype(self.precision), device=backend.device)
        watched = backend.queued or self.weights is not None or self._may_underflow(anchor)
        if watched:
            # Tiny values have squares of 0, and may cancel in a plain sum; in an irregular one they do not.
            irregular = 2 + xp.sin(xp.arange(step, dtype=probes.dtype, device=backend.device))
            probes = xp.concat([probes, irregular[:, None]], axis=1)
        total = products = nonzero = None
        for chunk, roots in self._weighted_chunks(anchor, offset, step):
            probe = probes[: chunk.shape[0], :]
            linear = backend.inner(probe if roots is None else probe * roots[:, None], chunk)
            square = backend.column_squares(chunk) if diagonal else backend.inner(chunk, chunk)
            if total is None:
                total, products = self.widen(linear), self.widen(square)
                nonzero = total[-1, :] != 0
                continue
            linear = move(linear, precise)
            total += linear
            products += move(square, precise)
            if watched:
                nonzero |= linear[-1, :] != 0
        assert total is not None
        assert products is not None
        products /= self.n_rows
        return Sums(total[0, :] / self.n_rows, products, nonzero)

    def centred(self, centre: Centre) -> Iterator[Centred]:
        anchor, offset = self._split(centre)
        offset, roots = self.operand(offset), self._roots()
        step = self._chunk_rows(_PRODUCT_ROWS)
        chunks = self._shifted_chunks(anchor, step)
        if (
            self.backend is HOST
            and self.rows.dtype == self.precision
            and self.residue is None
            and not anchor.any()
        ):
            chunks = ((span, self.rows[span]) for span in spans(self.n_rows, step))  # Nothing to subtract.
        for span, chunk in chunks:
            yield Centred(chunk, offset, None if roots is None else roots[span], self.backend)

    def dense(self, centre: Centre, at_least: int = 1) -> Iterator[Array]:
        step = max(self._chunk_rows(_PRODUCT_ROWS), at_least)
        return (chunk for chunk, _ in self._weighted_chunks(*self._split(centre), step))

    def refuse_nonfinite(self) -> None:
        if "float" not in dtype_name(self.rows):
            return
        xp = self.backend.xp
        for span in spans(self.n_rows, self._chunk_rows(1)):
            chunk = self.rows[span, :]
            if not bool(xp.all(xp.isfinite(chunk))):
                values = self.backend.to_host(chunk)
                row, column = np.argwhere(~np.isfinite(values))[0]
                self.place.refuse(values[row, column], span.start + row, column)

    def _chunk_rows(self, at_least: int, bounded: bool = True) -> int:
        row_bytes = max(1, self.n_columns) * itemsize(self.precision)
        if bounded:
            at_least = max(1, min(at_least, _LARGEST_CHUNK_BYTES // row_bytes))
        return self.backend.chunk_rows(row_bytes, at_least)

    def _may_underflow(self, anchor: Array) -> bool:
        # Values that differ from an ordinary anchor at all differ by enough to be squared.
        xp = self.backend.precise.xp
        return float(xp.min(xp.abs(anchor))) < math.sqrt(TINY[self.precision]) / EPSILON[self.precision] ** 2

    def _shifted_chunks(self, anchor: Array, step: int) -> Iterator[tuple[slice, Array]]:
        subtract = self.backend.subtractor(self.rows, self.operand(anchor), step)
        for span in spans(self.n_rows, step):
            chunk = subtract(self.rows[span, :])
            if self.residue is not None:
                chunk += self.residue[span, :]
            yield span, chunk

    def _weighted_chunks(
        self, anchor: Array, offset: Array | None, step: int
    ) -> Iterator[tuple[Array, Array | None]]:
        offset = None if offset is None else self.operand(offset)
        roots = self._roots()
        for span, chunk in self._shifted_chunks(anchor, step):
            if offset is not None:
                chunk = self.backend.shift_rows(chunk, offset)
            if roots is None:
                yield chunk, None
            else:
                yield self.backend.scale_rows(chunk, roots[span]), roots[span]
