"""A block of rows and its centred products.

Z stands for the centred rows, each multiplied by the root of its weight over the block's mean weight.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from .. import _kernels as kernels
from .._backends import Array, Backend, itemsize, move, spans
from .._kernels import Rows, Sums

# Scores that are used as they come should still be in the cache.
_SCORE_BYTES = 2**22
EMPTY_COLUMN_REMEDY = (
    "So do the next rows. Drop them or fill in the values; or if the whole column is empty, drop it, or fit PCA "
    "with a 0 for it in column_weights."
)


class Centre(NamedTuple):
    """A mean as a sum of two float64 vectors, which holds digits that one would lose at a large offset."""

    anchor: Array
    offset: Array

    @property
    def mean(self) -> Array:
        return self.anchor + self.offset

    def columns(self, span: slice | Array) -> "Centre":
        return Centre(self.anchor[span], self.offset[span])


class Place(NamedTuple):
    """Where a block's rows and columns stand in the data, for messages."""

    rows: Any
    first_column: int = 0
    names: Sequence[Any] | None = None
    part: str = ""
    #: The numbers of the columns that are read, if not all are.
    chosen: Array | None = None

    def refuse(self, value: float, row: int, column: int, whole_column: bool = False) -> NoReturn:
        column += self.first_column
        column = column if self.chosen is None else int(self.chosen[column])
        remedy = EMPTY_COLUMN_REMEDY if whole_column else "Drop the row or fill in the value."
        name = "" if self.names is None else f" ({self.names[column]!r})"
        kind = "NaN" if np.isnan(value) else "infinity"
        raise ValueError(
            f"Input X contains {kind} at row {self.rows[row]}{self.part}, column {column}{name}, counting "
            f"from 0. {remedy}"
        )


@dataclass(frozen=True, kw_only=True)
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
    #: What dense `rows` lack of values too long for a float, such as nanosecond times.
    residue: Array | None = None
    #: Where `Source.map` will put this block's results, for work that can spare it the copy.
    room: Array | None = None

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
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

    @property
    def allowed_drift(self) -> float:
        """The share of a column's sum of squares that may cancel when its anchor is corrected to the mean."""
        return 1 / 8

    @abstractmethod
    def guess_mean(self) -> Array:
        """A cheap estimate that the block's precision can hold, and exact for a constant dense column."""

    @abstractmethod
    def refuse_nonfinite(self) -> None:
        """Raise an error naming the first NaN or infinity, if there is one."""

    def sums(self, anchor: Array, offset: Array | None, diagonal: bool) -> Sums:
        """The moments of Z about ``anchor + offset``; the block's precision can hold both exactly."""
        return kernels.moments(self._about(anchor, offset), diagonal)

    def times(self, centre: Centre, matrix: Array, room: Array | None = None) -> Array:
        """Z @ matrix, which may be written into `room`."""
        return kernels.project(self._centred(centre), self.operand(matrix), room)

    def transposed_times(self, centre: Centre, matrix: Array) -> Array:
        """Zᵀ @ matrix."""
        return kernels.project_columns(self._centred(centre), self.operand(matrix))

    def row_products(self, centre: Centre, factor: Array) -> Sums:
        """The moments of Zᵀ, whose products are ZZᵀ, with a factor for each column."""
        return kernels.gram(self._centred(centre), factor)

    def times_in_chunks(self, centre: Centre, matrix: Array) -> Iterator[Array]:
        """Z @ matrix, a few rows at a time, for a result that is not kept."""
        z, matrix = self._centred(centre), self.operand(matrix)
        size = self.backend.chunk_bytes if self.backend.accelerated else _SCORE_BYTES
        step = max(size // (matrix.shape[1] * itemsize(self.precision)), 2 * matrix.shape[1])
        return (kernels.project(z.part(span), matrix) for span in spans(self.n_rows, step))

    def score_products(self, centre: Centre, matrix: Array, diagonal: bool = False) -> Array:
        """Σ w (matrixᵀ z)(zᵀ matrix) over the block's rows, or only its diagonal, in float64."""
        chunks = (
            Rows(self.backend, scores, self.precision) for scores in self.times_in_chunks(centre, matrix)
        )
        sums = reduce(Sums.plus, (kernels.moments(chunk, diagonal) for chunk in chunks))
        return sums.products * self.mean_weight

    def scatter_times(self, centre: Centre, matrix: Array) -> Array:
        """Σ w z (zᵀ matrix) over the block's rows, in float64."""
        total = kernels.scatter(self._centred(centre), self.operand(matrix))
        if self.weights is not None:
            total *= self.mean_weight
        return total

    def dense(self, centre: Centre, at_least: int = 1) -> Iterator[Array]:
        """Z in dense chunks of `at_least` rows, if there are that many.

        Each may be overwritten. One that holds the whole block has a buffer of its own, and can be kept.
        """
        return kernels.dense_chunks(self._centred(centre), at_least)

    def _about(self, anchor: Array, offset: Array | None) -> Rows:
        roots = None
        if self.weights is not None:
            roots = self.weights / self.mean_weight
            np.sqrt(roots, out=roots)
        return Rows(self.backend, self.rows, self.precision, anchor, offset, roots, self.residue)

    def _centred(self, centre: Centre) -> Rows:
        """Z, with an anchor that can be subtracted exactly and what is left of the mean."""
        anchor, offset = move(centre.anchor, self.backend.precise), move(centre.offset, self.backend.precise)
        if self.precision == "float64":
            return self._about(anchor, offset)
        rounded = self.rounded(anchor)
        return self._about(rounded, (anchor - rounded) + offset)
