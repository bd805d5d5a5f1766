"""The space that block Lanczos builds, and the best eigenpairs in it."""

import itertools
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from .._backends import HOST, Array, backend_of, in_c_order, move_all, namespace
from .spectrum import sorted_eigenpairs

# A direction of unit length that keeps less than this of its square, outside a space, lies inside it.
_INSIDE = 1e-12
# One that keeps more than this was orthogonal enough for the last projection to have been exact.
_OUTSIDE = 0.25
# Nearly all of a new image lies in the last pieces, so the first projection leaves out the others.
_NEIGHBOURS = 3
# Older pieces are joined until they have this many rows, since a thin product is mostly traffic.
_JOINED_ROWS = 64
# A smaller product gains less from a thread than it costs to hand over.
_THREADED_PRODUCTS = 2**24


class KrylovSpace:
    """It grows from the columns of `start`, and stays orthogonal to those of `excluded`. `apply` multiplies by C.

    With Q the basis and F the frontier, all orthonormal, CQ = QH + FB. So the small matrices H and B give each Ritz
    value and the length of its residual. They are kept on the host, and the long vectors where `start` is. Those are
    held as rows, which BLAS multiplies twice as fast.

    It begins with `size` vectors if it can, and never multiplies more at once than `start` has.
    """

    #: H's eigenvalues, descending, and its eigenvectors; H; and B.
    values: Array
    _rotation: Array
    _inner: Array
    _outer: Array

    def __init__(self, apply: Callable[[Array], Array], start: Array, excluded: Array, size: int) -> None:
        self._apply, self._backend = apply, backend_of(start)
        self._excluded = [_rows(excluded)] if excluded.shape[1] else []
        # Q is kept in pieces, since joining them all would copy them at every step.
        self._basis: list[Array] = []
        first, _ = _extension(_rows(start), self._excluded, start.T[:0, :])
        self._frontier, self._inner = first[:0, :], HOST.xp.zeros((0, 0))
        self._add(first, HOST.xp.zeros((first.shape[0], 0)), self._inner)
        self._extend_to(size)

    @property
    def size(self) -> int:
        return int(self._inner.shape[0])

    def residual_lengths(self, count: int) -> Array:
        """‖Cv − θv‖ for the leading pairs, whose values are the first of `values`."""
        return HOST.xp.linalg.vector_norm(self._outer @ self._rotation[:, :count], axis=0)

    def vectors(self, count: int) -> Array:
        weights = self._backend.from_host(self._rotation[:, :count].T)
        ends = itertools.accumulate(piece.shape[0] for piece in self._basis)
        parts = [
            (weights[:, end - piece.shape[0] : end], piece)
            for piece, end in zip(self._basis, ends, strict=True)
        ]
        return _sum_of(lambda part: part[0] @ part[1], parts, self._frontier, math.prod(weights.shape)).T

    def residuals(self, count: int) -> Array:
        """Cv − θv for each of `vectors`."""
        return self._of_frontier(self._outer @ self._rotation[:, :count]).T

    def grow(self, pairs: Array, limit: int, rounds: int = 1) -> None:
        """In each round, take in a vector for each pair with these numbers. At `limit`, first drop the worse half."""
        count, residuals = pairs.shape[0], self._outer @ self._rotation[:, pairs]
        if self.size + count > limit:
            best = self._rotation[:, : self.size // 2]
            self._basis = [self.vectors(best.shape[1]).T]
            self._inner, self._outer = best.T @ self._inner @ best, self._outer @ best
        size = self.size + count
        if count < self._frontier.shape[0]:  # Their residuals span only a part of the frontier.
            rotation = HOST.xp.linalg.qr(residuals, mode="complete")[0]
            taken, left = rotation[:, :count], rotation[:, count:]
            fresh, self._frontier = self._of_frontier(taken), self._of_frontier(left)
            self._add(fresh, taken.T @ self._outer, left.T @ self._outer)
        else:
            size = max(size, min(self.size + rounds * count, limit))
        self._extend_to(size)

    def _of_frontier(self, weights: Array) -> Array:
        return self._backend.from_host(weights.T) @ self._frontier

    def _extend_to(self, size: int) -> None:
        while self.size < size and self._frontier.shape[0]:
            fresh, self._frontier = self._frontier, self._frontier[:0, :]
            self._add(fresh, self._outer, self._outer[:0, :])
        self.values, self._rotation = sorted_eigenpairs(self._inner, self.size)

    def _add(self, fresh: Array, across: Array, outer: Array) -> None:
        """`across` and `outer` are the products of `fresh` and of the frontier with the images so far."""
        xp, images = HOST.xp, _rows(self._apply(fresh.T))
        self._basis = [*_joined(self._basis[:-1]), *self._basis[-1:], fresh]
        pieces = [*self._excluded, *self._basis, self._frontier]
        products = fresh @ images.T, self._frontier @ images.T
        beyond, (further, within, earlier) = _extension(images, pieces, images, products)
        self._frontier = self._backend.xp.concat([self._frontier, beyond]) if len(earlier) else beyond
        lower = xp.concat([across, (within + within.T) / 2], axis=1)
        self._inner = xp.concat([xp.concat([self._inner, across.T], axis=1), lower])
        zeros = xp.zeros((beyond.shape[0], outer.shape[1]))
        self._outer = xp.concat([xp.concat([outer, zeros]), xp.concat([earlier, further])], axis=1)


def _rows(columns: Array) -> Array:
    return in_c_order(columns.T)


def _joined(pieces: list[Array]) -> list[Array]:
    """With the small pieces at the end as one, if together they are not small."""
    small = [*itertools.takewhile(lambda piece: piece.shape[0] < _JOINED_ROWS, reversed(pieces))][::-1]
    if sum(piece.shape[0] for piece in small) < _JOINED_ROWS:
        return pieces
    return [*pieces[: -len(small)], namespace(small[0]).concat(small)]


def _within(rows: Array, pieces: list[Array]) -> Array:
    """The part of the rows that lies in the space of orthonormal pieces."""
    products = rows.shape[0] * sum(piece.shape[0] for piece in pieces)
    return _sum_of(lambda piece: (rows @ piece.T) @ piece, pieces, rows, products)


def _sum_of(product: Callable[[Any], Array], tasks: list[Any], like: Array, products_an_entry: int) -> Array:
    """On the threads that make the passes. Those of BLAS would go on spinning during the next one."""
    backend, large = backend_of(like), like.shape[1] * products_an_entry >= _THREADED_PRODUCTS
    return reduce(operator.iadd, backend.run(product, tasks, backend.workers(0) if large else 1))


def _extension(
    rows: Array, pieces: list[Array], images: Array, others: tuple[Array, ...] = ()
) -> tuple[Array, tuple[Array, ...]]:
    """An orthonormal basis for what the rows add to orthonormal pieces, by products alone, which are fast.

    Also, on the host, its products with `images`, and `others`. They share a download with its own small matrix.
    """
    backend, xp = backend_of(rows), namespace(rows)
    for projection in itertools.count():
        lengths = xp.sqrt(xp.vecdot(rows, rows))[:, None]
        rows = rows / xp.where(lengths > 0, lengths, 1.0)
        if near := [piece for piece in (pieces if projection else pieces[-_NEIGHBOURS:]) if piece.shape[0]]:
            rows -= _within(rows, near)
        small = rows @ rows.T, rows @ images.T if projection else None, others
        gram, products, others = small if backend is HOST else move_all(small, HOST)
        squares, rotation = HOST.xp.linalg.eigh(gram)
        if projection and squares[0] > _OUTSIDE:
            rotation = (rotation / HOST.xp.sqrt(squares)).T
            return backend.from_host(rotation) @ rows, (rotation @ products, *others)
        # What the first whole projection leaves may be little and still matter, so it is judged by the next.
        count = int(HOST.xp.count_nonzero(squares > _INSIDE)) if projection > 1 else squares.shape[0]
        if not count:
            break
        rows = backend.from_host(rotation[:, -count:].T) @ rows
    return rows[:0, :], (HOST.xp.zeros((0, images.shape[0])), *others)
