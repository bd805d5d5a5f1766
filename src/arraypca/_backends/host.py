"""NumPy: threads over blocks, cache-sized reused buffers, and LAPACK's subset eigensolver."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from . import direct_numpy
from .base import MIB, SHORT_RUN, Array, Backend, R, T
from .threads import BLAS, ordered_map

# A centred chunk should still be in the cache when it is multiplied. Smaller chunks lose more than they
# gain, because the threads then queue for the interpreter between calls.
_CHUNK_BYTES, _CHUNK_ROWS = 1_500_000, 2**15
# NumPy pays for each row of a broadcast, so narrow rows are joined into ones about this long.
_JOINED_ROW = 1024
# Up to this width, BLAS's kernel for small general products beats its symmetric one.
_NARROW = 24
_WIDE = 256
# Workspace for LAPACK to reduce a matrix in blocks.
_WORK_COLUMNS = 64
_THREADED_OPERATIONS = 1.5e9


class NumpyBackend(Backend):
    has_float64 = True
    mutable = True
    multiplies_sparse = True
    native_kernels = "cpp"
    resident_block_bytes = 64 * MIB

    @cached_property
    def precise(self) -> Backend:
        return self

    def accepts(self, name: str, origin: Backend) -> bool:
        return name in np.sctypeDict

    def active(self) -> Any:
        return np.errstate(all="ignore")

    def cast(self, array: Array, name: str) -> Array:
        return array.astype(name, copy=False)

    def to_host(self, array: Array) -> Array:
        return array

    def from_host(self, array: Array) -> Array:
        return array

    def sparse(self, matrix: Any) -> Any:
        return matrix

    def take(self, array: Array, numbers: Array, axis: int) -> Array:
        if array.flags.c_contiguous:
            return array.take(numbers, axis=axis)
        return array[:, numbers] if axis else array[numbers]  # take() would first copy the whole array.

    def workers(self, result_bytes: int) -> int:
        return BLAS.threads() if self.shares_out(result_bytes) else 1

    def shares_out(self, result_bytes: int) -> bool:
        """Whether each thread works on blocks of its own, and holds a result of this size."""
        # BLAS threads a tall, narrow product poorly. A wide one it does well, and without a result per thread.
        return result_bytes <= 8 * MIB or result_bytes <= 64 * MIB // BLAS.threads()

    def run(self, work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
        def in_thread(task: T) -> R:
            with self.active():
                return work(task)

        return ordered_map(in_thread, tasks, workers) if workers > 1 else map(work, tasks)

    def chunk_rows(self, row_bytes: int, at_least: int) -> int:
        rows = max(min(_CHUNK_BYTES // row_bytes, _CHUNK_ROWS), at_least, 1)
        return 1 << (rows - 1).bit_length()

    def subtractor(self, rows: Array, anchor: Array, chunk_rows: int) -> Callable[[Array], Array]:
        (n_rows, width), precision = rows.shape, anchor.dtype.type
        by_column = abs(rows.strides[0]) < abs(rows.strides[1])
        buffer = np.empty((min(chunk_rows, n_rows), width), precision, order="F" if by_column else "C")
        return lambda chunk: _subtract(chunk, anchor, buffer[: len(chunk)])

    def shift_rows(self, scratch: Array, row: Array) -> Array:
        return _subtract(scratch, row, scratch)

    def inner(self, left: Array, right: Array) -> Array:
        if left is right and left.shape[1] <= _NARROW:
            right = left.copy(order="K")  # NumPy calls the symmetric routine whenever both are one buffer.
        return super().inner(left, right)

    def run_length(self, width: int, precision: str) -> int:
        if width >= _WIDE and precision == "float32":
            return 8192  # BLAS adds these up in short pieces, and each call costs a pass over a large result.
        # Short narrow products are also the fastest, so float64 takes them too.
        return super().run_length(width, "float32" if width <= _NARROW else precision)

    def add_up(self, matrices: Array) -> Array:
        return matrices.sum(axis=0, dtype=np.float64)

    def column_squares(self, rows: Array) -> Array:
        if len(rows) > 4 * SHORT_RUN:
            return super().column_squares(rows)
        return np.einsum("ij,ij->j", rows, rows)

    def between_passes(self, operations: float) -> AbstractContextManager[Any]:
        # After a call, BLAS's threads spin for about 0.1 s, on the cores that the next pass needs.
        return BLAS.one_thread() if operations < _THREADED_OPERATIONS else nullcontext()

    def diagonal(self, matrix: Array) -> Array:
        return matrix.diagonal()

    def solves_few_eigenpairs(self, size: int, count: int) -> bool:
        return 0 < count <= size // 5

    def leading_eigenpairs(self, matrix: Array, count: int) -> tuple[Array, Array]:
        size = len(matrix)
        if self.solves_few_eigenpairs(size, count):
            # Called directly, since for a small matrix scipy.linalg.eigh's checks take half as long again.
            values, vectors, found, _, failed = _lapack().dsyevr(
                matrix.T, range="I", lower=1, il=size - count + 1, iu=size, lwork=_WORK_COLUMNS * size
            )
            if found == count and not failed:  # Bisection can find fewer when the cut falls inside a cluster.
                return values[:count], vectors
        return super().leading_eigenpairs(matrix, count)

    def triangular_factor(self, matrix: Array) -> Array:
        return np.linalg.qr(matrix, mode="r")


@cache
def _lapack() -> Any:
    return import_module("scipy.linalg.lapack")  # Slow to import, and many programs never need it.


def _subtract(rows: Array, row: Array, out: Array) -> Array:
    joined = 1 << max(0, (_JOINED_ROW // max(1, row.size)).bit_length() - 1)
    split = len(rows) // joined * joined
    if joined > 1 and rows.size > 2**15 and rows.flags.c_contiguous and out.flags.c_contiguous:
        shape = (-1, joined * row.size)
        repeated = np.broadcast_to(row, (joined, row.size)).reshape(-1)
        np.subtract(
            rows[:split].reshape(shape), repeated, out=out[:split].reshape(shape), dtype=out.dtype.type
        )
        np.subtract(rows[split:], row, out=out[split:], dtype=out.dtype.type)
        return out
    return np.subtract(rows, row, out=out, dtype=out.dtype.type)


HOST = NumpyBackend("numpy", direct_numpy, "cpu")
