"""The prepared rows as a source for the core, and the backend that it runs on."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._backends import HOST, resolve
from ..._config import backend_name
from ..._sources import Batch, BatchSource, Source, open_source
from ..._sources.containers import home_of
from ..core import Model, Request, fit_model
from ..tables.table import Floats
from .direct import DirectTable
from .rows import Prepared, PreparedTable

WHOLE_SPECTRUM_COLUMNS = 1000
# Tables up to these sizes are held in memory while they are fitted. That spares a small file a second
# reading, and lets the core choose the Gram solver for a wide one.
_HELD_CELLS = 1 << 20
_HELD_WIDE_CELLS = 1 << 25


def choose_backend(backend: str | None, data: Any = None) -> str:
    """The name of the backend, with "input" settled while the array is still where its owner has it."""
    name = backend_name(backend)
    home = home_of(data)
    chosen = resolve(name, home)
    if name in ("input", "auto") and (chosen is HOST or chosen.name == "input" or not chosen.has_float64):
        return name
    if not chosen.has_float64:
        raise ValueError(
            f"An analysis is computed in float64, which backend {name!r} does not have here. "
            'For JAX, set JAX_ENABLE_X64=1; otherwise use backend="numpy".'
        )
    return chosen.name


def as_source(prepared: PreparedTable, backend: str) -> Source:
    if isinstance(prepared, DirectTable):
        source = prepared.source(prepared.all_weights())
    else:
        source = _read(prepared, backend)
        source.resolution = prepared.resolution
    source.names = prepared.recipe.encoded
    return source


def _read(prepared: PreparedTable, backend: str) -> Source:
    width = len(prepared.recipe.encoded)
    room = _HELD_WIDE_CELLS if width > WHOLE_SPECTRUM_COLUMNS else _HELD_CELLS
    blocks = prepared.blocks()
    held: list[Prepared] = []
    for block in blocks:
        held.append(block)
        room -= block.active.size
        if room < 0:
            return BatchSource(_Passes(prepared, chain(_drained(held), blocks)), backend)
    prepared.require_rows()
    weighted = held[0].weights is not None
    weights = np.concatenate([block.frequencies for block in held]) if weighted else None
    return open_source(np.concatenate([block.active for block in held]), weights, backend)


class _Passes:
    """Starts each pass over a table. The first has been started already, to see how large the table is."""

    def __init__(self, prepared: PreparedTable, started: Iterator[Prepared]) -> None:
        self._prepared = prepared
        self._started: Iterator[Prepared] | None = started

    def __call__(self) -> Iterator[Batch]:
        blocks, self._started = self._started or self._prepared.blocks(), None
        return (Batch(block.active, block.weights) for block in blocks)


def _drained(blocks: list[Prepared]) -> Iterator[Prepared]:
    while blocks:
        yield blocks.pop(0)


class HeldRows(NamedTuple):
    values: Floats
    weights: Floats

    @classmethod
    def of(cls, blocks: Iterable[Prepared], width: int) -> "HeldRows":
        """The rows that have a positive weight."""
        values, weights = [np.empty((0, width))], [np.empty(0)]
        for block in blocks:
            values.append(block.active[block.frequencies > 0])
            weights.append(block.frequencies[block.frequencies > 0])
        return cls(np.concatenate(values), np.concatenate(weights))


def refit(
    values: Floats, weights: Floats, count: int | None, standardize: bool, backend: str, resolution: Floats
) -> Model:
    """Fit rows in memory, as resampling and filling do again and again."""
    source = open_source(values, weights, backend)
    source.resolution = resolution
    return fit_model(source, Request(count, standardize, ddof=0))
