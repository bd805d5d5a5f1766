"""The QR solver's result for tall data, from one pass of fast products instead of Householder's reflections.

Rounding spoils a sum of products in proportion to its two columns' sizes. Rotated onto the eigenvectors that
the first pass gave, each small component is a small column of its own, so squaring it loses nothing.
"""

import operator
from functools import partial

from ..._backends import Array, move, namespace
from ..._sources import Block, Centre, Source
from ..problem import Eigenpairs, Problem
from ..spectrum import embedded, sorted_eigenpairs
from . import qr


def solve(problem: Problem, source: Source) -> Eigenpairs:
    """The problem's summary holds the whole matrix, multiplied in float64."""
    xp, size = problem.backend.xp, problem.summary.n_columns
    deviations = xp.sqrt(problem.variances)
    # Those of the correlation matrix, so that a column in small units is not rounded with the large ones.
    inverse = 1 / xp.where(deviations > 0, deviations, xp.inf)
    columns = xp.nonzero(problem.varies)[0]
    correlation = xp.take(
        xp.take(problem.covariance() * inverse * inverse[:, None], columns, axis=0), columns, axis=1
    )
    turn = embedded(sorted_eigenpairs(correlation, problem.n_varying)[1], columns, size)
    del correlation
    work = partial(
        _score_products, problem.preparation.centre, turn * (inverse * problem.preparation.factor)[:, None]
    )
    products = move(source.reduce(work, operator.iadd, size * size), problem.backend) / problem.divisor
    return qr.from_factor(problem, _root(products) @ (turn.T * deviations))


def _score_products(centre: Centre, matrix: Array, block: Block) -> Array:
    return block.widened().score_products(centre, matrix)


def _root(products: Array) -> Array:
    """R with RᵀR equal to the matrix, to the precision of each of its columns, even if it is singular."""
    xp = namespace(products)
    lengths = xp.sqrt(xp.linalg.diagonal(products))
    inverse = 1 / xp.where(lengths > 0, lengths, xp.inf)
    values, vectors = sorted_eigenpairs(products * inverse * inverse[:, None], products.shape[0])
    return (vectors * xp.sqrt(values)) @ vectors.T * lengths
