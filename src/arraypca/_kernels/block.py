"""What the kernels take and give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend, DeviceCsr, move


class Centre(NamedTuple):
    """A mean as a sum of two float64 vectors, which holds digits that one would lose at a large offset."""

    anchor: Array
    offset: Array

    @property
    def mean(self) -> Array:
        return self.anchor + self.offset


class Place(NamedTuple):
    """Where a block's rows and columns stand in the data, for messages."""

    rows: Any = ()
    first_column: int = 0
    names: Sequence[Any] | None = None
    part: str = ""
    #: The numbers of the columns that are read, if not all are.
    chosen: Array | None = None


class Block(NamedTuple):
    """Some rows. They stand for Z = (values − anchor + residue − offset) · roots, which no kernel forms as a whole.

    A source gives them as they were read. `centred` and `about` set the anchor, the offset and the roots.
    """

    backend: Backend
    #: Dense or a `DeviceCsr`, on the backend; or a SciPy CSR array on the host, in which repeated entries add up.
    #: They may share the input's memory.
    values: Any
    #: The type that products are computed in.
    precision: str
    #: float64, on the backend's `precise`. `precision` holds the anchor exactly. Sparse rows need one.
    anchor: Array = None
    offset: Array | None = None
    #: For each row, the root of its weight over the block's mean weight; in float64 on the host.
    roots: Array | None = None
    #: What dense values lack of numbers too long for a float, such as nanosecond times.
    residue: Array | None = None
    #: Positive, on the host; or None for weights of 1.
    weights: Array | None = None
    #: The type of results, and whether the values are integers, which carry no rounding of their own.
    result_precision: str = "float64"
    exact: bool = False
    place: Place = Place()
    #: Where `Source.map` will put this block's results, for work that can spare it the copy.
    out: Array | None = None

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.values, "indptr")

    @property
    def weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def mean_weight(self) -> float:
        """What a product of Z with itself is multiplied by, to carry the rows' true weights."""
        return self.weight / self.n_rows

    def operand(self, array: Array | None) -> Array:
        """The array beside the rows, ready to be multiplied with them."""
        return None if array is None else move(array, self.backend, self.precision)

    def widen(self, array: Array) -> Array:
        """In float64 where sums are kept, and never a view of an array that cannot be added to."""
        wide = move(array, self.backend.precise, "float64")
        return wide if self.backend.mutable else wide * 1

    def rounded(self, array: Array) -> Array:
        """The nearest float64 values that the block's precision can hold."""
        precise = self.backend.precise
        return precise.cast(precise.cast(array, self.precision), "float64")

    def widened(self) -> "Block":
        """The same block, computing in float64."""
        precise = self.backend.precise
        values = self.values if self.is_sparse else move(self.values, precise)
        residue = None if self.residue is None else move(self.residue, precise)
        return self._replace(backend=precise, precision="float64", values=values, residue=residue)

    def about(self, anchor: Array, offset: Array | None = None, weight: float | None = None) -> "Block":
        """Weighted, and shifted by two vectors that the block's precision can hold exactly.

        A caller that knows the block's `weight` spares it a sum.
        """
        roots = None
        if self.weights is not None:
            roots = self.weights / ((weight or self.weight) / self.n_rows)
            np.sqrt(roots, out=roots)
        return Block(self.backend, self.values, self.precision, anchor, offset, roots, self.residue)

    def centred(self, centre: Centre) -> "Block":
        """Weighted, and shifted by an anchor that can be subtracted exactly and by what is left of the mean."""
        anchor, offset = move(centre.anchor, self.backend.precise), move(centre.offset, self.backend.precise)
        if self.precision == "float64":
            return self.about(anchor, offset)
        rounded = self.rounded(anchor)
        return self.about(rounded, (anchor - rounded) + offset)

    def part(self, span: slice) -> "Block":
        """Some of the rows of Z, without a copy."""
        if span.stop - span.start == self.n_rows:
            return self
        return self._replace(
            values=sparse_view(self.values, span) if self.is_sparse else self.values[span, :],
            roots=None if self.roots is None else self.roots[span],
            residue=None if self.residue is None else self.residue[span, :],
        )


class Sums(NamedTuple):
    """In float64, on the backend's `precise`."""

    #: Of each column of Z times the roots.
    total: Array
    #: ZᵀZ, or only its diagonal.
    products: Array
    #: True for a column seen to hold a value other than 0, even one whose square underflows.
    nonzero: Array
    #: The typical error of a product, relative to the roots of the two sums of squares.
    rounding: float

    def plus(self, other: "Sums") -> "Sums":
        """The sums of both sets of rows. These products may be overwritten."""
        products = self.products
        products += other.products
        rounding = max(self.rounding, other.rounding)
        return Sums(self.total + other.total, products, self.nonzero | other.nonzero, rounding)


def typical_weight(weights: Array, total: float) -> float:
    """Σw²/Σw, from Σw. It is exactly 1 for a mask."""
    squares = float(weights @ weights)
    return squares / total if 1e-200 < squares < 1e200 else float(weights @ (weights / total))


def sharing(kind: Any, shape: tuple[int, int], values: Array, indices: Array, starts: Array) -> Any:
    """A CSR or CSC array on this very memory. SciPy's constructor copies a view of a much larger array."""
    matrix = kind(shape, dtype=values.dtype)
    matrix.data, matrix.indices, matrix.indptr = values, indices, starts
    return matrix


def sparse_view(matrix: Any, rows: slice) -> Any:
    """Rows of a CSR array without the copy that SciPy's slicing makes."""
    if isinstance(matrix, DeviceCsr):
        return matrix.view(rows)
    starts = matrix.indptr[rows.start : rows.stop + 1]
    shape, stored = (len(starts) - 1, matrix.shape[1]), slice(starts[0], starts[-1])
    return sharing(type(matrix), shape, matrix.data[stored], matrix.indices[stored], starts - starts[0])
