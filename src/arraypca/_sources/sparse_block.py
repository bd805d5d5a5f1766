"""SciPy sparse rows. Only columns with an anchor, the mostly filled ones, are centred explicitly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from .._backends import HOST, Array, itemsize, move, move_all
from .block import Block, Centre, Centred, Sums, spans
from .dense_block import DenseBlock
from .wide_values import split_wide_values

# Above this share of stored values, BLAS on dense chunks beats a product of sparse matrices.
DENSE_PRODUCT_DENSITY = 0.03
_DENSE_CHUNK_BYTES = 2**25
_FILLED_VALUES = 2**21


@dataclass(frozen=True)
class SparseBlock(Block):
    """`rows` is a CSR array on the host, without repeated entries. It may share the input's memory."""

    def guess_mean(self) -> Array:
        mean, squares, _ = self._host_sums(np.zeros(self.n_columns), None, diagonal=True)
        return self.rounded(self.widen(np.where(mean**2 > squares / 8, mean, 0.0)))

    def sums(self, anchor: Array, offset: Array | None, diagonal: bool) -> Sums:
        if diagonal or self.rows.nnz < DENSE_PRODUCT_DENSITY * self.n_rows * self.n_columns:
            return move_all(
                self._host_sums(*move_all((anchor, offset), HOST), diagonal), self.backend.precise
            )
        mean = products = 0.0
        nonzero: Array = False
        for block in self._densified(min(4 * self.n_columns, 4096)):
            sums, share = block.sums(anchor, offset, diagonal), block.weight / self.weight
            mean, nonzero = mean + share * sums.mean, nonzero | sums.nonzero
            products += share * sums.products
        return Sums(mean, products, nonzero)

    def centred(self, centre: Centre) -> Iterator[Centred]:
        roots = self._roots()
        for span, shifted, offset in self._pieces(centre):
            yield Centred(shifted, offset, None if roots is None else roots[span], self.backend)

    def dense(self, centre: Centre, at_least: int = 1) -> Iterator[Array]:
        for block in self._densified(at_least):
            for chunk in block.dense(centre, at_least):
                if self.weights is not None:  # From the chunk's mean weight to this block's.
                    chunk *= (block.mean_weight / self.mean_weight) ** 0.5
                yield chunk

    def refuse_nonfinite(self) -> None:
        faults = np.flatnonzero(~np.isfinite(self.rows.data))
        if faults.size:
            row = int(np.searchsorted(self.rows.indptr, faults[0], side="right")) - 1
            self.place.refuse(self.rows.data[faults[0]], row, self.rows.indices[faults[0]])

    def _inner(self, left: Any, right: Array) -> Array:
        return (_transposed(left, left.data) if scipy.sparse.issparse(left) else left.T) @ right

    def _pieces(self, centre: Centre) -> Iterator[tuple[slice, Any, Array]]:
        anchor, offset = self._split(centre)
        anchor, offset = move(anchor, HOST), self.operand(offset)
        for span, shifted in self._shifted(anchor, None, self.precision):
            if self.backend.multiplies_sparse:
                yield span, self.backend.sparse(shifted), offset
                continue
            for part in spans(shifted.shape[0], self._dense_rows(1)):
                rows = slice(span.start + part.start, span.start + part.stop)
                yield rows, self.backend.from_host(shifted[part].toarray()), offset

    def _shifted(self, anchor: Array, offset: Array | None, precision: str) -> Iterator[tuple[slice, Any]]:
        """``rows - anchor - offset`` as CSR arrays, in which the shifted columns are stored in full."""
        filled = np.flatnonzero(anchor if offset is None else (anchor != 0) | (offset != 0))
        if not filled.size:
            yield slice(0, self.n_rows), self.rows.astype(precision, copy=False)
            return
        for span in spans(self.n_rows, max(1, _FILLED_VALUES // filled.size)):
            rows = self.rows[span]
            values, residue = split_wide_values(rows[:, filled].toarray(), "float64")
            values = values - anchor[filled]
            if residue is not None:
                values += residue
            if offset is not None:
                values -= offset[filled]
            rest = rows.astype(precision)
            rest.data[np.isin(rest.indices, filled, kind="table")] = 0
            columns = np.tile(filled.astype(rows.indices.dtype), len(values))
            starts = np.arange(0, values.size + 1, filled.size, dtype=rows.indptr.dtype)
            full = scipy.sparse.csr_array((values.astype(precision).ravel(), columns, starts), rows.shape)
            yield span, rest + full

    def _host_sums(self, anchor: Array, offset: Array | None, diagonal: bool) -> Sums:
        width = self.n_columns
        mean, sizes, products = (
            np.zeros(width),
            np.zeros(width),
            np.zeros(width if diagonal else (width, width)),
        )
        weights = np.ones(self.n_rows) if self.weights is None else self.weights / self.weights.mean()
        for span, shifted in self._shifted(anchor, offset, "float64"):
            # Products with a vector, unlike bincount, leave the interpreter to the other threads.
            mean += _transposed(shifted, shifted.data) @ weights[span]
            sizes += _transposed(shifted, np.abs(shifted.data)) @ np.ones(shifted.shape[0])
            if diagonal:
                products += _transposed(shifted, shifted.data * shifted.data) @ weights[span]
            else:
                weighted = shifted.data * np.repeat(weights[span], np.diff(shifted.indptr))
                products += (_transposed(shifted, weighted).tocsr() @ shifted).toarray()
        products /= self.n_rows
        return Sums(mean / self.n_rows, products, sizes != 0)

    def _dense_rows(self, at_least: int) -> int:
        return max(at_least, _DENSE_CHUNK_BYTES // (self.n_columns * itemsize(self.precision)))

    def _densified(self, at_least: int) -> Iterator[DenseBlock]:
        for span in spans(self.n_rows, self._dense_rows(at_least)):
            values, residue = split_wide_values(self.rows[span].toarray(), self.precision)
            yield DenseBlock(
                self.backend,
                self.operand(values),
                None if self.weights is None else self.weights[span],
                self.precision,
                self.result_precision,
                self.exact,
                self.place._replace(rows=self.place.rows[span]),
                None if residue is None else self.operand(residue),
            )


def sharing(kind: Any, shape: tuple[int, int], values: Array, indices: Array, starts: Array) -> Any:
    """A CSR or CSC array on this very memory. SciPy's constructor copies a view of a much larger array."""
    matrix = kind(shape, dtype=values.dtype)
    matrix.data, matrix.indices, matrix.indptr = values, indices, starts
    return matrix


def _transposed(rows: Any, values: Array) -> Any:
    """The transpose of CSR rows, with these values in place of theirs."""
    return sharing(scipy.sparse.csc_array, rows.shape[::-1], values, rows.indices, rows.indptr)
