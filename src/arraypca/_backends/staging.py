"""Streaming between host memory and a CUDA device, through reused pinned buffers.

Three things overlap: threads fill one pinned buffer, the copy stream empties another, and the compute
stream works on a third block. A buffer is reused only after an event says that its last reader is done.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, cycle
from typing import Any, Protocol

import numpy as np

from .base import MIB, Array
from .dtypes import dtype_name
from .machine import usable_cores

_SLOTS = 3
# One thread copies at a fraction of the bus's rate; beyond about a dozen, memory is the limit.
_COPY_THREADS = min(12, usable_cores())


class Link(Protocol):
    """A copy stream beside the compute stream. Events offer ``synchronize()``."""

    def pinned(self, size: int, dtype: str) -> Array:
        """A flat NumPy array in pinned memory."""

    def buffer(self, size: int, dtype: str) -> Array:
        """A flat device array."""

    def mark(self) -> Any:
        """An event after all work queued so far on the compute stream."""

    def wait(self, event: Any) -> None:
        """Hold later work on the compute stream until the event."""

    def upload(self, pinned: Array, buffer: Array, after: Any) -> Any:
        """Queue a copy to the device, to start after an event; return the event of its end."""

    def download(self, buffer: Array, pinned: Array, after: Any) -> Any:
        """Queue a copy to the host, to start after an event; return the event of its end."""

    def drain(self) -> None:
        """Wait for the copy stream."""


@dataclass
class _Slot:
    pinned: Array = None
    buffer: Array = None
    uploaded: Any = None
    consumed: Any = None

    def prepare(self, link: Link, block: Array) -> None:
        if self.uploaded is not None:
            self.uploaded.synchronize()
        dtype = dtype_name(block)
        if self.pinned is None or self.pinned.size < block.size or dtype_name(self.pinned) != dtype:
            self.pinned, self.buffer = link.pinned(block.size, dtype), link.buffer(block.size, dtype)
            # The pool may hand out memory that queued kernels are still using.
            self.consumed = link.mark()


def _start_copy(pool: ThreadPoolExecutor, target: Array, values: Array) -> list[Future[None]]:
    step = math.ceil(len(values) / min(_COPY_THREADS, math.ceil(values.nbytes / MIB) or 1))
    return [
        pool.submit(np.copyto, target[start : start + step], values[start : start + step])
        for start in range(0, len(values), step)
    ]


def _finish(copies: list[Future[None]]) -> None:
    for copy in copies:
        copy.result()


def upload(link: Link, blocks: Iterable[Array]) -> Generator[Array, None, None]:
    """Yield each host block on the device. A block is valid until the next is asked for."""

    def stage(slot: _Slot, block: Array) -> tuple[_Slot, tuple[int, ...], bool, list[Future[None]]]:
        # Column-major rows travel as they lie, since the host transposes slowly.
        transposed = abs(block.strides[0]) < abs(block.strides[-1]) and block.shape[-1] > 1
        values = block.T if transposed else block
        slot.prepare(link, values)
        target = slot.pinned[: values.size].reshape(values.shape)
        return slot, values.shape, transposed, _start_copy(pool, target, values)

    slots = [_Slot() for _ in range(_SLOTS)]
    try:
        with ThreadPoolExecutor(_COPY_THREADS, "arraypca-upload") as pool:
            staged = map(stage, cycle(slots), blocks)
            current = next(staged, None)
            while current is not None:
                slot, shape, transposed, copies = current
                size = math.prod(shape)
                _finish(copies)
                slot.uploaded = link.upload(slot.pinned[:size], slot.buffer[:size], after=slot.consumed)
                current = next(staged, None)
                link.wait(slot.uploaded)
                rows = slot.buffer[:size].reshape(shape)
                yield rows.T if transposed else rows
                slot.consumed = link.mark()
    finally:
        link.drain()  # The buffers go back to their pools, so no copy may still be using them.
        for slot in slots:
            slot.pinned = slot.buffer = None


def download(link: Link, results: Iterator[Array], n_rows: int) -> Array:
    """Join blocks of device rows into one host array, copying each while later ones compute."""
    first = next(results)
    joined = np.empty((n_rows, *first.shape[1:]), dtype_name(first))
    flat = joined.reshape(-1)
    # Each entry keeps its device array alive until the copy has read it.
    under_way: deque[tuple[Any, Array, Array, slice]] = deque()

    def land() -> Array:
        arrived, pinned, _, span = under_way[0]
        arrived.synchronize()
        _finish(_start_copy(pool, flat[span], pinned[: span.stop - span.start]))
        under_way.popleft()
        return pinned

    try:
        with ThreadPoolExecutor(_COPY_THREADS, "arraypca-download") as pool:
            start = 0
            for result in chain([first], results):
                values = result.reshape(-1)
                size = values.shape[0]
                if not size:
                    continue
                pinned = land() if len(under_way) == _SLOTS else None
                if pinned is None or pinned.size < size:
                    pinned = link.pinned(size, joined.dtype.name)
                arrived = link.download(values, pinned[:size], after=link.mark())
                under_way.append((arrived, pinned, values, slice(start, start + size)))
                start += size
            while under_way:
                land()
    finally:
        link.drain()
        under_way.clear()
    return joined
