"""The kernels for sparse rows on a device. Products are float64, since cuSPARSE's sums cannot be kept short."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from .._backends.base import Array
from .._backends.device_csr import DeviceCsr
from .._backends.dtypes import EPSILON
from .._backends.threads import spans
from .._backends.wide_values import split_wide_values
from .block import Block, Sums
from .portable import Chunk, project_chunks, scatter_chunks
from .portable_sparse import CHUNK_ROWS, densified

__all__ = ["densified", "moments", "project", "scatter"]


class _Shifted(NamedTuple):
    """``values - anchor - offset``. The columns that this shifts are in `dense`, and are 0 in `rest`."""

    rest: DeviceCsr
    filled: Array
    dense: Array

    def __matmul__(self, matrix: Array) -> Array:
        return self.rest.backend.sparse(self.rest) @ matrix + self.dense @ matrix[self.filled, :]

    def inner(self, right: Array) -> Array:
        backend = self.rest.backend
        product = backend.sparse(self.rest).T @ right
        if self.filled.shape[0]:
            product[self.filled, :] = backend.inner(self.dense, right)
        return product

    def times(self, other: "_Shifted") -> "_Shifted":
        """Value by value, for two that store the same entries."""
        rest = replace(self.rest, data=self.rest.data * other.rest.data)
        return _Shifted(rest, self.filled, self.dense * other.dense)

    def sizes(self) -> "_Shifted":
        return _Shifted(replace(self.rest, data=abs(self.rest.data)), self.filled, abs(self.dense))


class _ShiftedChunk(Chunk):
    def inner(self, scores: Array) -> Array:
        return self.shifted.inner(scores)


def moments(z: Block, diagonal: bool) -> Sums:
    """Only the diagonal. The whole matrix comes from dense chunks."""
    assert diagonal

    def of_chunk(span: slice, shifted: _Shifted) -> Sums:
        ones = z.backend.xp.ones((span.stop - span.start, 1))
        weights = ones if z.roots is None else z.widen(z.roots[span, None] ** 2)
        total, squares = shifted.inner(weights), shifted.times(shifted).inner(weights)
        return Sums(total[:, 0], squares[:, 0], shifted.sizes().inner(ones)[:, 0] != 0, EPSILON["float64"])

    return reduce(Sums.plus, (of_chunk(*chunk) for chunk in _shifted(z)))


def project(z: Block, matrix: Array) -> Array:
    return z.operand(project_chunks(_product_chunks(z), z.widen(matrix)))


def scatter(z: Block, matrix: Array) -> Array:
    return scatter_chunks(z, _product_chunks(z), z.widen(matrix))


def _product_chunks(z: Block) -> Iterator[Chunk]:
    for span, shifted in _shifted(z._replace(offset=None)):
        yield _ShiftedChunk(z.backend, shifted, z.offset, None if z.roots is None else z.widen(z.roots[span]))


def _shifted(z: Block) -> Iterator[tuple[slice, _Shifted]]:
    backend, xp = z.backend, z.backend.xp
    is_filled = z.anchor != 0 if z.offset is None else (z.anchor != 0) | (z.offset != 0)
    filled = xp.nonzero(is_filled)[0]
    count = filled.shape[0]
    # The other columns' entries all land in one more column, which is dropped.
    places = xp.full(z.n_columns, count)
    places[filled] = xp.arange(count)
    for span in spans(z.n_rows, min(CHUNK_ROWS["float64"], backend.chunk_rows(8 * (count + 1), 1))):
        rows = z.values.view(span)
        data, dense = backend.cast(rows.data, "float64"), xp.zeros((rows.shape[0], 0))
        if count:
            gathered = replace(rows, indices=places[rows.indices], n_columns=count + 1).toarray()
            values, residue = split_wide_values(gathered[:, :count], "float64")
            dense = backend.cast(values, "float64") - z.anchor[filled]
            if residue is not None:
                dense += residue
            if z.offset is not None:
                dense -= z.offset[filled]
            data = xp.where(is_filled[rows.indices], 0.0, data)
        yield span, _Shifted(replace(rows, data=data), filled, dense)
