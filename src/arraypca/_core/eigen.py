"""Leading eigenpairs of a symmetric operator: of a matrix, or of anything that can multiply vectors."""

import itertools
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from .._backends import HOST, Array, backend_of, move_all, namespace
from .spectrum import sort

# A direction of unit length that keeps less than this of its square, outside a space, lies inside it.
_INSIDE = 1e-12
# One that keeps more than this was orthogonal enough for the last projection to have been exact.
_OUTSIDE = 0.25
# Nearly all of a new image lies in the last pieces, so the first projection leaves out the others.
_NEIGHBOURS = 3
# Older pieces are joined until they are this wide, since a narrow product is mostly traffic.
_JOINED_WIDTH = 64
# A smaller product gains less from a thread than it costs to hand over.
_THREADED_PRODUCTS = 2**24


def sorted_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of a symmetric matrix, and their vectors."""
    return sort(*backend_of(matrix).leading_eigenpairs(matrix, count))


class KrylovSpace:
    """The space that block Krylov iteration builds from `start`, orthogonal to `excluded`. `apply` multiplies by C.

    With Q the basis and F the frontier, all orthonormal, CQ = QH + FB. So the small matrices H and B give each Ritz
    value and the length of its residual. They are kept on the host, and the long vectors where `start` is.

    It begins with `size` vectors if it can, and never multiplies more at once than `start` has.
    """

    #: H's eigenvalues, descending, and its eigenvectors; H; and B.
    values: Array
    _rotation: Array
    _inner: Array
    _outer: Array

    def __init__(self, apply: Callable[[Array], Array], start: Array, excluded: Array, size: int) -> None:
        self._apply, self._backend = apply, backend_of(start)
        self._excluded = [excluded] if excluded.shape[1] else []
        # Q is kept in pieces, since joining them all would copy them at every step.
        self._basis: list[Array] = []
        first, _ = _extension(start, self._excluded, start[:, :0])
        self._frontier, self._inner = first[:, :0], HOST.xp.zeros((0, 0))
        self._add(first, HOST.xp.zeros((first.shape[1], 0)), self._inner)
        self._extend_to(size)

    @property
    def size(self) -> int:
        return int(self._inner.shape[0])

    def residual_lengths(self, count: int) -> Array:
        """‖Cv − θv‖ for the leading pairs, whose values are the first of `values`."""
        return HOST.xp.linalg.vector_norm(self._outer @ self._rotation[:, :count], axis=0)

    def vectors(self, count: int) -> Array:
        return _combined(self._basis, self._backend.from_host(self._rotation[:, :count]))

    def residuals(self, count: int) -> Array:
        """Cv − θv for each of `vectors`."""
        return self._frontier @ self._backend.from_host(self._outer @ self._rotation[:, :count])

    def grow(self, pairs: Array, limit: int) -> None:
        """Take in a vector for each of the pairs with these numbers. At `limit`, first drop the worse half."""
        count, residuals = pairs.shape[0], self._outer @ self._rotation[:, pairs]
        if self.size + count > limit:
            self._shrink(self.size // 2)
        size = self.size + count
        if count < self._frontier.shape[1]:  # Their residuals span only a part of the frontier.
            rotation = HOST.xp.linalg.qr(residuals, mode="complete")[0]
            taken, left = rotation[:, :count], rotation[:, count:]
            fresh, self._frontier = (self._frontier @ self._backend.from_host(part) for part in (taken, left))
            self._add(fresh, taken.T @ self._outer, left.T @ self._outer)
        self._extend_to(size)

    def _extend_to(self, size: int) -> None:
        while self.size < size and self._frontier.shape[1]:
            fresh, self._frontier = self._frontier, self._frontier[:, :0]
            self._add(fresh, self._outer, self._outer[:0, :])
        self.values, self._rotation = sorted_eigenpairs(self._inner, self.size)

    def _shrink(self, count: int) -> None:
        best = self._rotation[:, :count]
        self._basis = [self.vectors(count)]
        self._inner, self._outer = best.T @ self._inner @ best, self._outer @ best

    def _add(self, fresh: Array, across: Array, outer: Array) -> None:
        """`across` and `outer` are the products of `fresh` and of the frontier with the images so far."""
        xp, images = HOST.xp, self._apply(fresh)
        self._basis = [*_joined(self._basis[:-1]), *self._basis[-1:], fresh]
        pieces = [*self._excluded, *self._basis, self._frontier]
        products = fresh.T @ images, self._frontier.T @ images
        beyond, (further, within, earlier) = _extension(images, pieces, images, products)
        self._frontier = self._backend.xp.concat([self._frontier, beyond], axis=1)
        lower = xp.concat([across, (within + within.T) / 2], axis=1)
        self._inner = xp.concat([xp.concat([self._inner, across.T], axis=1), lower])
        zeros = xp.zeros((beyond.shape[1], outer.shape[1]))
        self._outer = xp.concat([xp.concat([outer, zeros]), xp.concat([earlier, further])], axis=1)


def _joined(pieces: list[Array]) -> list[Array]:
    """With the narrow pieces at the end as one, if together they are not narrow."""
    narrow = [*itertools.takewhile(lambda piece: piece.shape[1] < _JOINED_WIDTH, reversed(pieces))][::-1]
    if sum(piece.shape[1] for piece in narrow) < _JOINED_WIDTH:
        return pieces
    return [*pieces[: -len(narrow)], namespace(narrow[0]).concat(narrow, axis=1)]


def _combined(pieces: list[Array], weights: Array) -> Array:
    """The pieces, side by side, times `weights`."""
    ends = itertools.accumulate(piece.shape[1] for piece in pieces)
    parts = [(piece, weights[end - piece.shape[1] : end, :]) for piece, end in zip(pieces, ends, strict=True)]
    return _sum_of(lambda part: part[0] @ part[1], parts, pieces[0], math.prod(weights.shape))


def _within(vectors: Array, pieces: list[Array]) -> Array:
    """The part of the vectors that lies in the space of orthonormal pieces."""
    products = vectors.shape[1] * sum(piece.shape[1] for piece in pieces)
    return _sum_of(lambda piece: piece @ (piece.T @ vectors), pieces, vectors, products)


def _sum_of(product: Callable[[Any], Array], tasks: list[Any], like: Array, products_a_row: int) -> Array:
    """On the threads that make the passes. Those of BLAS would go on spinning during the next one."""
    backend, large = backend_of(like), like.shape[0] * products_a_row >= _THREADED_PRODUCTS
    return reduce(operator.iadd, backend.run(product, tasks, backend.workers(0) if large else 1))


def _extension(
    vectors: Array, pieces: list[Array], images: Array, others: tuple[Array, ...] = ()
) -> tuple[Array, tuple[Array, ...]]:
    """An orthonormal basis for what the vectors add to orthonormal pieces, by products alone, which are fast.

    Also, on the host, its products with `images`, and `others`. They share a download with its own small matrix.
    """
    backend, xp = backend_of(vectors), namespace(vectors)
    for projection in itertools.count():
        lengths = xp.linalg.vector_norm(vectors, axis=0)
        vectors = vectors / xp.where(lengths > 0, lengths, 1.0)
        if near := [piece for piece in (pieces if projection else pieces[-_NEIGHBOURS:]) if piece.shape[1]]:
            vectors -= _within(vectors, near)
        gram, products, others = move_all(
            (vectors.T @ vectors, vectors.T @ images if projection else None, others), HOST
        )
        squares, rotation = HOST.xp.linalg.eigh(gram)
        if projection and squares[0] > _OUTSIDE:
            rotation = rotation / HOST.xp.sqrt(squares)
            return vectors @ backend.from_host(rotation), (rotation.T @ products, *others)
        # What the first whole projection leaves may be little and still matter, so it is judged by the next.
        count = int(HOST.xp.count_nonzero(squares > _INSIDE)) if projection > 1 else squares.shape[0]
        if not count:
            break
        vectors = vectors @ backend.from_host(rotation[:, -count:])
    return vectors[:, :0], (HOST.xp.zeros((0, images.shape[1])), *others)
