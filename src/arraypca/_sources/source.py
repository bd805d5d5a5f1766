"""The one seam between the mathematics and the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from .._backends import Array, Backend
from .._config import limits
from .._kernels import Block

T = TypeVar("T")
Merge = Callable[[T, T], T]

# Up to here everything fits, and asking how much memory is free would slow a small fit.
_COLUMNS_THAT_FIT = 1000


class Source(ABC):
    """Rows that can be worked on a block at a time. Functions given to it must be pure and picklable."""

    #: Where the work runs, and where results belong.
    backend: Backend
    home: Backend
    n_columns: int
    #: None while unknown; a whole pass sets it.
    n_rows: int | None
    #: Of rows that arrive in batches.
    first_batch_rows: int | None = None
    #: "float32" or "float64": the type of results.
    precision: str
    #: That of the values' own type, or a vector of each column's on the host. A whole pass may make it coarser.
    resolution: Array = 0.0
    #: Column names, if the data has them, and a frame that carries them.
    names: Sequence[Any] | None = None
    header: Any = None
    #: The share of values that are stored, for sparse data.
    density: float | None = None
    rereadable = True
    #: Whether a pass costs little more than the arithmetic; false for files and clusters.
    in_memory = False
    has_column_blocks = False

    @property
    def backend_name(self) -> str:
        """What really ran."""
        return self.backend.name

    def memory_budget(self) -> float:
        """The bytes that are free for a solver's matrices, or for what a stream keeps."""
        if (budget := limits().memory_budget) is not None:
            return budget
        return self.backend.precise.free_bytes() if self.n_columns > _COLUMNS_THAT_FIT else math.inf

    @abstractmethod
    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        """Merge `work`'s result for each block, in a fixed order; None if no row has any weight.

        `result_size` is about how many numbers one result holds, which sets the size of the blocks. `merge` may
        overwrite its first argument.
        """

    @abstractmethod
    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        """Join `work`'s rows for each block, at home. A `width` of None means one number for each row.

        If `checked`, a result that is not finite is an error.
        """

    @abstractmethod
    def map_blocks(self, work: Callable[[Block], Array], width: int) -> Generator[Array, None, None]:
        """The rows of a checked `map` in order, a block at a time, on whichever backend made them."""

    @abstractmethod
    def keep_columns(self, columns: Array) -> None:
        """From now on hold only the columns with these numbers. Messages and `names` still refer to all."""

    def reduce_columns(
        self, work: Callable[[Block, slice], T], merge: Merge[T], result_size: int = 0
    ) -> T | None:
        """As `reduce`, over blocks that hold all the rows of a span of columns."""
        raise TypeError(f"{type(self).__name__} has no column blocks")

    def parts(self) -> Iterator["Source"]:
        """The rows as sources that can each be read several times, until the next is asked for."""
        yield self

    def sample(self, count: int) -> Array | None:
        """`count` evenly spaced rows, dense; or None if they cannot be had for next to nothing."""
        return None

    def sparse_copy(self) -> "Source | None":
        """The same rows in memory of their own, if they are a sparse matrix on the host."""
        return None

    def shares_passes(self, result_size: int) -> bool:
        """Whether a pass runs on threads of our own, and so needs none from BLAS."""
        return False

    def for_many_passes(self) -> "Source":
        """The same rows, kept on the device if they had to be uploaded and they fit there."""
        return self


def fold(results: Iterable[T | None], merge: Merge[T]) -> T | None:
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
        del result  # It can be a large matrix, and the next one is made before this name is bound again.
    return total


def with_progress(items: Iterable[T], total: int | None, shown: bool, unit: str) -> Iterator[T]:
    if not shown:
        return iter(items)
    from tqdm.auto import tqdm

    counted: Iterable[T] = tqdm(items, "arraypca", total, unit=unit)
    return iter(counted)
