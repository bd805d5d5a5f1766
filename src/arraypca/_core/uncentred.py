"""An SVD of rows that are not centred. Its eigenvalues hold the mean too, so the scores' variances are measured."""

import operator
from functools import partial
from typing import NamedTuple

from .._backends import HOST, Array, move
from .._sources import Block, Centre, Source
from . import factor, pipeline, streaming
from .model import Model
from .moments import Summary
from .problem import Request
from .spectrum import ratios
from .tally import Tally


class Uncentred(NamedTuple):
    model: Model
    #: Of each score about its mean, with the divisor Σw, and as a share of the columns' variances.
    variances: Array
    ratios: Array


def fit(source: Source, request: Request) -> Uncentred:
    if source.rereadable:
        source = source.for_many_passes()
        model, summary = pipeline.fit(source, request)
        variances = _score_squares(source, summary.centre, model) / summary.weight
    else:
        model, tally = streaming.fit(source, request)
        assert tally is not None
        summary, variances = tally.summary, _variances_from(tally, model)
    return Uncentred(model, variances, ratios(variances, _on_host(summary)))


def _on_host(summary: Summary) -> Array:
    with summary.backend.active():
        return move(summary.variances, HOST)


def _variances_from(tally: Tally, model: Model) -> Array:
    summary, xp = tally.summary, HOST.xp
    if tally.folded is None:
        zeros = xp.zeros(summary.n_columns)
        source = factor.as_source(tally.waiting, summary.backend)
        return _score_squares(source, Centre(zeros, zeros), model) / summary.weight
    products = model.components @ move(tally.whole().covariance, HOST)
    return xp.maximum(xp.sum(products * model.components, axis=1), 0.0)


def _score_squares(source: Source, centre: Centre, model: Model) -> Array:
    """Taking the squared mean from an eigenvalue would cancel, so the rows are centred first."""
    # In units of the largest score's size, the squares neither overflow nor underflow.
    unit = float(model.eigenvalues[0]) ** 0.5 or 1.0
    matrix = HOST.xp.asarray(model.components.T / unit, order="C")
    squares = source.reduce(partial(_block_squares, centre, matrix), operator.add, model.n_components)
    return move(squares, HOST) * unit * unit


def _block_squares(centre: Centre, matrix: Array, block: Block) -> Array:
    return block.score_products(centre, matrix, diagonal=True)
