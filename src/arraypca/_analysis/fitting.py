"""The prepared rows, handed to the core."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._backends import HOST, backend_of, is_array, resolve
from .._config import backend_name
from .._core import pipeline, spectrum
from .._core.checks import warn_of_constant_columns
from .._core.model import Model
from .._core.moments import Summary
from .._core.problem import Request, standardize
from .._sources import Batch, BatchSource, Source, open_source
from .messages import listed, quoted
from .prepare import Prepared, Reader, blank_counts
from .trust.spectrum import RULES, Spectrum

WHOLE_SPECTRUM_COLUMNS = 1000
# Tables up to these sizes are held in memory while they are fitted. That spares a small file a second
# reading, and lets the core choose the Gram solver for a wide one.
_HELD_CELLS = 1 << 20
_HELD_WIDE_CELLS = 1 << 25


class Fitted(NamedTuple):
    model: Model
    """The kept components."""
    whole: Model
    """Every component that was computed."""
    moments: Summary | None
    backend: str


def choose_backend(backend: str | None, data: Any = None) -> str:
    """The name of the backend, with "input" settled while the array is still where its owner has it."""
    name = backend_name(backend)
    home = backend_of(data) if is_array(data) else HOST
    chosen = resolve(name, home)
    if name in ("input", "auto") and (chosen is HOST or chosen.name == "input" or not chosen.has_float64):
        return name
    if not chosen.has_float64:
        raise ValueError(
            f"An analysis is computed in float64, which backend {name!r} does not have here. "
            'For JAX, set JAX_ENABLE_X64=1; otherwise use backend="numpy".'
        )
    return chosen.name


def request_for(n_components: Any, standardize: Any, ddof: Any) -> Request:
    if isinstance(n_components, Integral) and not isinstance(n_components, bool) and int(n_components) > 0:
        n_components = int(n_components)
    elif isinstance(n_components, Real) and 0 < float(n_components) < 1:
        n_components = float(n_components)
    elif n_components is not None and not (isinstance(n_components, str) and n_components in RULES):
        raise ValueError(
            'n_components must be a count such as 2, a share such as 0.8, "parallel", "kaiser" or None, '
            f"not {n_components!r}."
        )
    if not isinstance(standardize, bool | np.bool_):
        raise ValueError(f"standardize must be True or False, not {standardize!r}.")
    if not (isinstance(ddof, Real) and float(ddof) >= 0):
        raise ValueError(f"ddof must be 0 or more, not {ddof!r}.")
    return Request(n_components, bool(standardize), int(ddof) if isinstance(ddof, Integral) else float(ddof))


def fit(reader: Reader, request: Request, backend: str) -> Fitted:
    _check_count(request, len(reader.recipe.active), "active columns")
    source = as_source(reader, backend)
    if source.n_columns > WHOLE_SPECTRUM_COLUMNS:
        _check_count(request, source.n_rows, "rows")
        rule = request.n_components if isinstance(request.n_components, str) else None
        whole = pipeline.fit(source, request._replace(n_components=None) if rule else request).model
        return Fitted(
            _first(whole, _count_by(rule, whole)) if rule else whole, whole, None, source.backend_name
        )
    moments = pipeline.summarize_whole(source)
    whole = pipeline.fit_summary(moments, request._replace(n_components=None), source.backend, source)
    _check_count(request, moments.n_used, "rows")
    warn_of_constant_columns(whole, source.names)
    moments = moments.to(HOST)
    return Fitted(_first(whole, _how_many(request, whole, moments)), whole, moments, source.backend_name)


def as_source(reader: Reader, backend: str) -> Source:
    width = len(reader.recipe.active)
    room = _HELD_WIDE_CELLS if width > WHOLE_SPECTRUM_COLUMNS else _HELD_CELLS
    blocks = reader.blocks()
    held: list[Prepared] = []
    source: Source
    for block in blocks:
        held.append(block)
        room -= block.active.size
        if room < 0:
            source = BatchSource(_Passes(reader, chain(_drained(held), blocks)), backend)
            break
    else:
        _check_rows(reader, sum(len(block.active) for block in held))
        weighted = held[0].weights is not None
        weights = np.concatenate([block.frequencies for block in held]) if weighted else None
        source = open_source(np.concatenate([block.active for block in held]), weights, backend)
    source.names = reader.recipe.active
    return source


class _Passes:
    """Starts each pass over a table. The first has been started already, to see how large the table is."""

    def __init__(self, reader: Reader, started: Iterator[Prepared]) -> None:
        self._reader = reader
        self._started: Iterator[Prepared] | None = started

    def __call__(self) -> Iterator[Batch]:
        blocks, self._started = self._started or self._reader.blocks(), None
        return (Batch(block.active, block.weights) for block in blocks)


def _drained(blocks: list[Prepared]) -> Iterator[Prepared]:
    while blocks:
        yield blocks.pop(0)


def _how_many(request: Request, whole: Model, moments: Summary) -> int:
    if isinstance(request.n_components, str):
        return _count_by(request.n_components, whole)
    problem = standardize(moments, request)
    return spectrum.how_many(problem, whole.eigenvalues[: problem.limit] / problem.unit)


def _count_by(rule: str, whole: Model) -> int:
    return Spectrum.of(whole, whole.eigenvalues).count(rule)


def _first(whole: Model, count: int) -> Model:
    others = whole.eigenvalues[count:]
    return replace(
        whole,
        components=whole.components[:count].copy(),
        eigenvalues=whole.eigenvalues[:count],
        rank=min(whole.rank, count),
        noise_variance=float(others.mean()) if len(others) else 0.0,
    )


def _check_count(request: Request, available: int | None, what: str) -> None:
    if available is not None and (request.fixed_count or 0) > available:
        raise ValueError(
            f"n_components={request.fixed_count} (-k) asks for more components than there are {what}: {available}."
        )


def _check_rows(reader: Reader, used: int) -> None:
    census = reader.census
    if used >= 2 or census is None:
        return
    message = f"An analysis needs at least two rows, and {reader.table.source} has {census.rows:,}."
    if census.incomplete_rows and reader.recipe.missing == "drop":
        counts = [
            f"{quoted(name)} {count:,}" for name, count in blank_counts(census, reader.recipe.active).items()
        ]
        message = (
            f"An analysis needs at least two rows, and {used} of {census.rows:,} rows are complete. "
            f"Missing: {listed(counts, 30)}. Leave out the emptiest columns, or fill the blanks."
        )
    raise ValueError(message)
