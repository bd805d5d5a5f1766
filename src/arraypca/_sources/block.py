"""A block of rows and its centred products.

Z stands for the centred rows, each multiplied by the root of its weight over the block's mean weight.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from .._backends import Array, Backend, move


class Centre(NamedTuple):
    """A mean as a sum of two float64 vectors, which holds digits that one would lose at a large offset."""

    anchor: Array
    offset: Array

    @property
    def mean(self) -> Array:
        return self.anchor + self.offset

    def columns(self, span: slice) -> "Centre":
        return Centre(self.anchor[span], self.offset[span])


class Sums(NamedTuple):
    """Weighted means, in float64, of a block's rows after a shift."""

    mean: Array
    #: Of the products of each pair of columns, or only of each column's squares.
    products: Array
    #: True for a column seen to hold a value other than 0, even one whose square underflows.
    nonzero: Array


class Centred(NamedTuple):
    """Rows of Z, held as ``shifted - offset`` so that sparse rows stay sparse."""

    shifted: Any
    offset: Array
    roots: Array | None
    backend: Backend

    def times(self, matrix: Array) -> Array:
        """Z @ matrix."""
        return self.weighted(self.backend.shift_rows(self.shifted @ matrix, self.offset @ matrix))

    def weighted(self, scratch: Array) -> Array:
        return scratch if self.roots is None else self.backend.scale_rows(scratch, self.roots)


class Place(NamedTuple):
    """Where a block's rows and columns stand in the data, for messages."""

    rows: Any
    first_column: int = 0
    names: Sequence[Any] | None = None
    part: str = ""

    def refuse(self, value: float, row: int, column: int) -> NoReturn:
        column += self.first_column
        name = "" if self.names is None else f" ({self.names[column]!r})"
        kind = "NaN" if np.isnan(value) else "infinity"
        raise ValueError(
            f"Input X contains {kind} at row {self.rows[row]}{self.part}, column {column}{name}, counting "
            "from 0. Drop the row or fill in the value."
        )


@dataclass(frozen=True)
class Block(ABC):
    backend: Backend
    rows: Any
    #: Positive, on the host; or None for weights of 1.
    weights: Array | None
    #: The type that products are computed in.
    precision: str
    #: The type of results, and whether the values are integers, which carry no rounding of their own.
    result_precision: str
    exact: bool
    place: Place

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.rows.shape[1])

    @property
    def weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def mean_weight(self) -> float:
        """What a product of Z with itself is multiplied by, to carry the rows' true weights."""
        return self.weight / self.n_rows

    def operand(self, array: Array) -> Array:
        """The array beside the rows, ready to be multiplied with them."""
        return move(array, self.backend, self.precision)

    def widen(self, array: Array) -> Array:
        return move(array, self.backend.precise, "float64")

    def widened(self) -> Self:
        """The same block, computing in float64."""
        return replace(self, backend=self.backend.precise, precision="float64")

    def rounded(self, array: Array) -> Array:
        """The nearest float64 values that the block's precision can hold."""
        precise = self.backend.precise
        return precise.cast(precise.cast(array, self.precision), "float64")

    @abstractmethod
    def guess_mean(self) -> Array:
        """A cheap estimate that the block's precision can hold, and exact for a constant dense column."""

    @abstractmethod
    def sums(self, anchor: Array, offset: Array | None, diagonal: bool) -> Sums:
        """The sums of ``rows - anchor - offset``; the block's precision can hold both exactly."""

    @abstractmethod
    def centred(self, centre: Centre) -> Iterator[Centred]:
        """Z in chunks, for products. Each is valid until the next is asked for."""

    @abstractmethod
    def dense(self, centre: Centre, at_least: int = 1) -> Iterator[Array]:
        """Z in dense chunks of `at_least` rows, if there are that many. Each may be overwritten."""

    @abstractmethod
    def refuse_nonfinite(self) -> None:
        """Raise an error naming the first NaN or infinity, if there is one."""

    def scatter_times(self, centre: Centre, matrix: Array) -> Array:
        """Σ w z (zᵀ matrix) over the block's rows, in float64."""
        matrix, backend = self.operand(matrix), self.backend
        total = sums = offset = None
        for chunk in self.centred(centre):
            scores = chunk.weighted(chunk.times(matrix))
            ones = backend.xp.ones_like(scores[:, :1])
            product, chunk_sums = self._inner(chunk.shifted, scores), self.widen(backend.inner(ones, scores))
            if total is None:
                total, sums, offset = self.widen(product), chunk_sums, self.widen(chunk.offset)
            else:
                total += move(product, backend.precise)
                sums += chunk_sums
        assert offset is not None
        total -= offset[:, None] * sums
        total *= self.mean_weight
        return total

    def _inner(self, left: Any, right: Array) -> Array:
        return self.backend.inner(left, right)

    def _roots(self) -> Array | None:
        return None if self.weights is None else self.operand(np.sqrt(self.weights / self.weights.mean()))

    def _split(self, centre: Centre) -> tuple[Array, Array]:
        """An anchor that can be subtracted exactly, and what is left of the mean."""
        anchor, offset = (move(part, self.backend.precise) for part in centre)
        rounded = self.rounded(anchor)
        return rounded, (anchor - rounded) + offset


def spans(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices with their ends clamped, which the array API standard asks for."""
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
