"""A Dask array or data frame as a source. Partitions are summarized where they are, and merged as a tree."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from importlib import import_module
from itertools import accumulate
from typing import Any, NamedTuple, cast

import dask
import dask.array
import numpy as np

from .._backends import HOST, Array, move, move_all, spans
from .._backends.resolution import resolution_of_columns
from .._kernels import Block
from .containers import home_of, is_instance, is_sparse
from .local import LocalSource, open_local
from .names import pooled_names, require_width
from .readers import reader_for
from .readers.checks import check_shape
from .source import Merge, Source, T, fold
from .weights import host_weights

_FAN_IN = 4
# Of results that are fetched together.
_PARTITIONS_A_CORE = 4
_WEIGHT_COLUMN = "__arraypca_weight__"
_ALIKE = (
    "Make the weights a column of X; or to go by position, pass sample_weight.to_dask_array(lengths=True)."
)


class _Partition(NamedTuple):
    backend: str
    n_columns: int
    names: Sequence[Any] | None
    carries_weights: bool
    in_float64: bool
    first_row: int = 0
    part: str = ""
    chosen: Array | None = None


class _Outcome(NamedTuple):
    result: Any
    n_rows: int
    backend: str | None


class DaskSource(Source):
    #: Whether `map` gives a Dask array, or computes it.
    lazy = True

    def __init__(self, data: Any, sample_weight: Any, backend: str, progress: bool, in_float64: bool) -> None:
        # The client only holds small matrices, so it needs no GPU even when the workers use theirs.
        self.backend = self.home = HOST
        self._ran_on, self._progress, carried = backend, progress, False
        self._lengths: list[Any]
        self._is_sparse = False
        if isinstance(data, dask.array.Array):
            check_shape([0 if math.isnan(size) else size for size in data.shape])
            if math.isnan(data.shape[1]):
                raise ValueError("The number of columns is unknown. Call X.compute_chunk_sizes() first.")
            self._pieces = [list(row) for row in data.to_delayed()]
            self._lengths = list(data.chunks[0])
            self._is_sparse = is_sparse(data._meta)  # noqa: SLF001
            empty = np.empty((0, data.shape[1]), data.dtype)
        else:
            data = data.to_frame() if data.ndim == 1 else data
            empty = _example_of(data)
            if is_instance(sample_weight, "dask.dataframe", "Series"):
                data, sample_weight, carried = _with_weights(data, sample_weight), None, True
            elif np.ndim(sample_weight) and _is_shuffled(data):
                raise ValueError(
                    "X comes from a shuffle or a merge, so the order of its rows is not fixed, and sample_weight "
                    "cannot go by position. Make the weights a column of X, or call X.persist() first."
                )
            self._pieces = [[partition] for partition in data.to_delayed()]
            self._lengths = [math.nan] * len(self._pieces)
        example = open_local(empty, None, "numpy", in_float64=in_float64)
        self.n_columns, self.precision = example.n_columns, example.precision
        self.names, self.header, self.resolution = example.names, example.header, example.resolution
        self._weights = self._weights_by_partition(sample_weight)
        self.n_rows = sum(self._lengths) if self._knows_lengths else None
        layout = _Partition(backend, self.n_columns, self.names, carried, in_float64)
        self._partitions = [
            layout._replace(first_row=start)
            if self._knows_lengths
            else layout._replace(part=f" of partition {i}")
            for i, start in enumerate([0, *accumulate(self._lengths[:-1])])
        ]

    @property
    def backend_name(self) -> str:
        return self._ran_on

    @cached_property
    def density(self) -> float | None:  # type: ignore[override]
        """That of the longest partition, which has to be computed for it."""
        if not self._is_sparse:
            return None
        longest = int(np.argmax(self._lengths))
        density: float | None = dask.delayed(_density)(
            self._pieces[longest], _shared(self._partitions[longest])
        ).compute()
        return density

    def keep_columns(self, columns: Array) -> None:
        self.n_columns, self.resolution = len(columns), resolution_of_columns(self.resolution, columns)
        self._partitions = [partition._replace(chosen=columns) for partition in self._partitions]

    @property
    def _knows_lengths(self) -> bool:
        return not math.isnan(sum(self._lengths))

    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        job = _shared((work, merge, result_size))
        outcomes = [
            dask.delayed(_reduce_partition)(job, pieces, weights, _shared(partition))
            for pieces, weights, partition in zip(self._pieces, self._weights, self._partitions, strict=True)
        ]
        merger = _shared(merge)
        while len(outcomes) > 1:
            groups = (outcomes[start : start + _FAN_IN] for start in range(0, len(outcomes), _FAN_IN))
            outcomes = [dask.delayed(_merge_outcomes)(merger, *group) for group in groups]
        with self._progress_bar():
            outcome = outcomes[0].compute()
        self.n_rows, self._ran_on = outcome.n_rows, outcome.backend or self._ran_on
        result: T | None = outcome.result
        return result

    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        joined = self._mapped(work, width, checked)
        return joined if self.lazy else joined.compute()

    def map_blocks(self, work: Callable[[Block], Array], width: int) -> Generator[Array, None, None]:
        """They come to the client, since a worker would write to its own copy of an array."""
        parts = self._mapped(work, width, True).to_delayed().ravel()
        for span in spans(len(parts), _PARTITIONS_A_CORE * HOST.workers(0)):
            yield from dask.compute(*parts[span])

    def _mapped(self, work: Callable[[Block], Array], width: int | None, checked: bool) -> Array:
        columns = () if width is None else (width,)
        empty = np.empty((0, *columns), self.precision)
        # The work runs later, and its arrays may be a model's, which can be edited meanwhile.
        job = _shared((deepcopy(work, {id(HOST): HOST}), width, checked, empty))
        parts = [
            dask.array.from_delayed(
                dask.delayed(_map_partition)(job, pieces, _shared(partition)), (length, *columns), meta=empty
            )
            for pieces, partition, length in zip(self._pieces, self._partitions, self._lengths, strict=True)
        ]
        return dask.array.concatenate(parts)

    def _progress_bar(self) -> Any:
        if not self._progress:
            return nullcontext()
        from tqdm.dask import TqdmCallback

        return TqdmCallback(desc="arraypca")

    def _weights_by_partition(self, sample_weight: Any) -> list[Any]:
        count = len(self._pieces)
        if not dask.is_dask_collection(sample_weight):
            weights = host_weights(sample_weight, None)
            if weights is None or not weights.ndim:
                return [weights] * count
            sample_weight = dask.array.from_array(weights, chunks=-1)
        if sample_weight.ndim != 1:
            raise ValueError("sample_weight must have one dimension: one weight for each row.")
        if isinstance(sample_weight, dask.array.Array) and not math.isnan(sample_weight.shape[0]):
            if not self._knows_lengths:
                self._lengths = list(dask.compute(*(dask.delayed(len)(pieces[0]) for pieces in self._pieces)))
            if sample_weight.shape[0] != sum(self._lengths):
                raise ValueError(
                    f"sample_weight has {sample_weight.shape[0]} values, but X has {sum(self._lengths)} rows."
                )
            sample_weight = sample_weight.rechunk((tuple(self._lengths),))
        parts = list(sample_weight.to_delayed())
        if len(parts) != count:
            raise ValueError(
                f"sample_weight has {len(parts)} partitions of unknown size and X has {count}. Partition them "
                "alike, or pass the weights as a NumPy array."
            )
        return parts


def _example_of(frame: Any) -> Any:
    """Rows with the frame's columns and types. The length and type of vectors can only be read from one."""
    empty = frame._meta  # noqa: SLF001  # Dask's documented name for it.
    if empty.shape[1] == 1 and empty.dtypes.iloc[0].kind in "OU":
        for number, partition in enumerate(frame.to_delayed()):
            if len(first := dask.delayed(_first_rows)(partition).compute()):
                if isinstance(cell := first.iloc[0, 0], str) and cell.startswith("["):
                    raise ValueError(
                        "X holds text that looks like vectors. Dask turns a column of objects into text, unless "
                        "dask.config.set({'dataframe.convert-string': False}) comes before it is made."
                    )
                reader_for(first, "numpy", 0, f" of partition {number}")
                return first
    return empty


def _first_rows(partition: Any) -> Any:
    """Up to the first that is not null."""
    return (
        partition.iloc[: 1 + int(partition.iloc[:, 0].notna().to_numpy().argmax())]
        if len(partition)
        else partition
    )


def _is_shuffled(frame: Any) -> bool:
    return any("Shuffle" in type(step).__name__ for step in frame.optimize(fuse=False).expr.walk())


def _with_weights(frame: Any, weights: Any) -> Any:
    """In one frame, because a shuffle that runs twice can order a partition's rows differently."""
    if import_module("dask.dataframe.dask_expr._expr").are_co_aligned(frame.expr, weights.expr):
        return frame.assign(**{_WEIGHT_COLUMN: weights})
    # Dask would look up every label, repeated or not.
    if frame.known_divisions and weights.known_divisions:
        weights = weights.repartition(divisions=frame.divisions, force=True)
    if frame.npartitions != weights.npartitions:
        raise ValueError(
            f"sample_weight has {weights.npartitions} partitions and X has {frame.npartitions}. {_ALIKE}"
        )
    pairs = zip(frame.to_delayed(), weights.to_delayed(), strict=True)
    return import_module("dask.dataframe").from_delayed(
        [dask.delayed(_partition_with_weights)(*pair) for pair in pairs],
        frame._meta.assign(**{_WEIGHT_COLUMN: weights._meta}),  # noqa: SLF001
        verify_meta=False,
    )


def _partition_with_weights(rows: Any, weights: Any) -> Any:
    if not rows.index.equals(weights.index):
        if not (rows.index.is_unique and weights.index.is_unique and rows.index.isin(weights.index).all()):
            raise ValueError(
                f"The index of sample_weight lacks a label of the rows, or one is repeated. {_ALIKE}"
            )
        weights = weights.loc[rows.index]
    return rows.assign(**{_WEIGHT_COLUMN: weights.to_numpy()})


class _Opaque:
    """Keeps Dask from searching and rebuilding the tuples inside."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _shared(value: Any) -> Any:
    """One entry in the graph, so that a large operand travels to each worker once."""
    return dask.delayed(_Opaque(value), traverse=False)


def _side_by_side(pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    first = pieces[0]
    if any(map(np.ma.isMaskedArray, pieces)):
        return cast(Any, np.ma).concatenate(pieces, axis=1)
    backend = home_of(first)
    with backend.active():
        if is_sparse(first):
            return import_module("scipy.sparse" if backend is HOST else "cupyx.scipy.sparse").hstack(
                pieces, "csr"
            )
        return backend.xp.concat([move(piece, backend) for piece in pieces], axis=1)


def _open(pieces: list[Any], weights: Any, partition: _Partition) -> LocalSource:
    rows = _side_by_side(pieces)
    if partition.carries_weights:
        rows, weights = rows.drop(columns=_WEIGHT_COLUMN), rows[_WEIGHT_COLUMN]
    if not rows.shape[0] and partition.names is None:  # No vector tells their length.
        rows = np.empty((0, partition.n_columns), np.float32)
    source = open_local(
        rows,
        weights,
        partition.backend,
        first_row=partition.first_row,
        part=partition.part,
        in_float64=partition.in_float64,
    )
    require_width(partition.n_columns, source.n_columns, "A partition")
    pooled_names(partition.names, source.names, "A partition")
    source.threaded = False  # Dask already runs a task on every core.
    if partition.chosen is not None:
        source.keep_columns(partition.chosen)
    return source


def _density(pieces: list[Any], partition: _Opaque) -> float | None:
    return _open(pieces, None, partition.value._replace(backend="numpy")).density


def _reduce_partition(job: _Opaque, pieces: list[Any], weights: Any, partition: _Opaque) -> _Outcome:
    source = _open(pieces, weights, partition.value)
    result = move_all(source.reduce(*job.value), HOST)
    return _Outcome(result, source.n_rows, source.backend_name if source.n_rows else None)


def _merge_outcomes(merge: _Opaque, *outcomes: _Outcome) -> _Outcome:
    results = [outcome.result for outcome in outcomes if outcome.result is not None]
    with HOST.active():
        # A merge may overwrite the first, which Dask needs as it was if it runs this task again.
        result = fold([*map(deepcopy, results[:1]), *results[1:]], merge.value)
    backend = next((outcome.backend for outcome in outcomes if outcome.backend), None)
    return _Outcome(result, sum(outcome.n_rows for outcome in outcomes), backend)


def _map_partition(job: _Opaque, pieces: list[Any], partition: _Opaque) -> Array:
    work, width, checked, empty = job.value
    source = _open(pieces, None, partition.value)
    return move(source.map(work, width, checked), HOST, empty.dtype.name) if source.n_rows else empty
