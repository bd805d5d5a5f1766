"""What the kernels take and give."""

from typing import Any, NamedTuple

from .._backends.base import Array, Backend
from .._backends.device_csr import DeviceCsr
from .._backends.transfer import move


class Rows(NamedTuple):
    """Z = (values − anchor + residue − offset) · roots, which no kernel forms as a whole."""

    backend: Backend
    #: Dense or a `DeviceCsr`, on the backend; or a SciPy CSR array on the host, in which repeated entries add up.
    values: Any
    #: The type that products are computed in.
    precision: str
    #: float64, on the backend's `precise`. `precision` holds the anchor exactly. Only dense rows that are
    #: already Z have None.
    anchor: Array = None
    offset: Array | None = None
    #: One for each row, in float64 on the host.
    roots: Array | None = None
    residue: Array | None = None

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.values, "indptr")

    def operand(self, array: Array | None) -> Array:
        """The array beside the rows, ready to be multiplied with them."""
        return None if array is None else move(array, self.backend, self.precision)

    def widen(self, array: Array) -> Array:
        return move(array, self.backend.precise, "float64")

    def part(self, span: slice) -> "Rows":
        """Some of the rows, without a copy."""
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
