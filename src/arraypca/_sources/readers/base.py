"""What every reader offers: it knows its table, and turns windows onto it into blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._backends import Array, Backend
from ..._backends.resolution import resolution_of
from ..._kernels import Block, Place
from ..containers import home_of
from .checks import check_shape

ALL = slice(None)


class Window(NamedTuple):
    """The part of a table that one block covers."""

    rows: slice
    columns: slice
    #: Which of those rows have a weight, if not all do; and their weights.
    kept: Array | None
    weights: Array | None
    place: Place


class Arithmetic(NamedTuple):
    """Where blocks are multiplied, in which type, and the type of the results."""

    backend: Backend
    precision: str
    result_precision: str


class Reader(ABC):
    dtype: str
    names: Sequence[Any] | None = None
    header: Any = None
    #: The share of values that are stored, for sparse data.
    density: float | None = None
    #: Whether a pass costs little more than the arithmetic, and whether a span of columns can be read.
    in_memory = True
    slices_columns = True

    def __init__(self, data: Any) -> None:
        self.shape = check_shape(data.shape)
        #: Where the values are, and so where results belong.
        self.home = home_of(data)

    @property
    def resolution(self) -> Array:
        """Of the whole table, whichever columns are read."""
        return resolution_of(self.dtype)

    @abstractmethod
    def block(self, window: Window, arithmetic: Arithmetic) -> Block:
        """The caller has entered `home`."""

    def blocks(self, windows: Iterable[Window], arithmetic: Arithmetic) -> Iterator[Block]:
        """Each block is valid until the next is asked for."""
        for window in windows:
            with self.home.active():
                block = self.block(window, arithmetic)
            yield block
            del block  # One that was read from a file would otherwise be held while the next is.

    @abstractmethod
    def block_rows(self, arithmetic: Arithmetic, result_size: int, width: int, drops_rows: bool) -> int:
        """How long a block is best, if its work gives `result_size` numbers in all, or `width` for each row."""

    @abstractmethod
    def workers(self, backend: Backend, result_size: int) -> int:
        """How many blocks to work on at once."""

    @abstractmethod
    def dense_rows(self, rows: slice) -> Array:
        """A few rows, as an array."""

    @abstractmethod
    def with_columns(self, columns: Array) -> "Reader":
        """A reader of only the columns with these numbers, in this order. The others may hold anything."""

    def needs_float64(self, backend: Backend) -> bool:
        """Whether float32 values are best multiplied in float64."""
        return not backend.has_exact_float32

    def kept_on(self, backend: Backend) -> "Reader":
        """The same rows on that backend's device, if uploading them once pays and they fit."""
        return self

    def _make(
        self, values: Any, window: Window, arithmetic: Arithmetic, residue: Array | None = None
    ) -> Block:
        return Block(
            backend=arithmetic.backend,
            values=values,
            weights=window.weights,
            precision=arithmetic.precision,
            result_precision=arithmetic.result_precision,
            exact="float" not in self.dtype,
            place=window.place,
            residue=residue,
        )
