"""The last resort, when even float64 products leave a kept eigenvalue unresolved: a factor that squares nothing."""

import operator
from functools import partial

from ... import _kernels as kernels
from ..._backends import Array, move, namespace
from ..._kernels import Block, Centre
from ..._sources import Source
from ..request import Plan
from ..spectrum import embedded, sorted_eigenpairs
from ..standardize import Eigenpairs, Problem
from . import gram, qr
from .covariance import varying_part

# With fewer rows for each column, two more eigenproblems cost more than Householder's QR does.
_TALL = 4


def refine_by_qr(problem: Problem, source: Source) -> Eigenpairs:
    summary = problem.summary
    if summary.gram is not None:
        return gram.by_qr(problem, source)
    if summary.n_used < _TALL * summary.n_columns:
        return qr.solve(problem, source, Plan("qr"))
    return qr.from_factor(problem, _rotated_factor(problem, source))


def _rotated_factor(problem: Problem, source: Source) -> Array:
    """R with RᵀR = C, from one pass of fast products instead of Householder's reflections.

    Rounding spoils a sum of products in proportion to its two columns' sizes. Rotated onto the eigenvectors that
    the first pass gave, each small component is a small column of its own, so squaring it loses nothing.
    """
    xp, preparation = problem.backend.xp, problem.preparation
    deviations = xp.sqrt(problem.variances)
    # Those of the correlation matrix, so that a column in small units is not rounded with the large ones.
    inverse = 1 / xp.where(deviations > 0, deviations, xp.inf)
    correlation = varying_part(problem, problem.covariance() * inverse * inverse[:, None])
    rotation = embedded(
        sorted_eigenpairs(correlation, problem.n_varying)[1], problem.varying, inverse.shape[0]
    )
    del correlation
    matrix = rotation * (inverse * preparation.multipliers)[:, None]
    work = partial(_score_products, preparation.centre, matrix)
    products = move(source.reduce(work, operator.iadd, problem.summary.n_columns**2), problem.backend)
    return _root(products / problem.divisor) @ (rotation.T * deviations)


def _score_products(centre: Centre, matrix: Array, block: Block) -> Array:
    return kernels.score_products(block.widened().centred(centre), matrix) * block.mean_weight


def _root(products: Array) -> Array:
    """R with RᵀR equal to the matrix, to the precision of each of its columns, even if it is singular."""
    xp = namespace(products)
    lengths = xp.sqrt(xp.linalg.diagonal(products))
    inverse = 1 / xp.where(lengths > 0, lengths, xp.inf)
    values, vectors = sorted_eigenpairs(products * inverse * inverse[:, None], products.shape[0])
    return (vectors * xp.sqrt(values)) @ vectors.T * lengths
