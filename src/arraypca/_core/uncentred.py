"""An SVD of rows that are not centred. Its eigenvalues hold the mean too, so the scores' variances are measured."""

import operator
from functools import partial

from .. import _kernels as kernels
from .._backends import HOST, Array, in_c_order, move
from .._kernels import Block, Centre
from .._sources import Source
from . import factor
from .accumulator import accumulate, fit_accumulated
from .fit import fit
from .model import Model
from .request import Request
from .spectrum import ratios


def fit_uncentred(source: Source, request: Request) -> tuple[Model, Array, Array]:
    """The model; each score's variance about its mean, with the divisor Σw; and its share of the columns'."""
    if source.rereadable:
        source = source.for_many_passes()
        model, summary = fit(source, request)
        variances = _score_squares(source, summary.centre, model) / summary.weight
    else:
        kept = accumulate(None, source)
        model, summary = fit_accumulated(kept, request, source.backend).to(HOST), kept.summary
        if kept.folded is None:
            origin = Centre(*HOST.xp.zeros((2, summary.n_columns)))
            rows = factor.as_source(kept.waiting, summary.backend)
            variances = _score_squares(rows, origin, model) / summary.weight
        else:
            products = model.components @ move(kept.whole().covariance, HOST)
            variances = HOST.xp.maximum(HOST.xp.sum(products * model.components, axis=1), 0.0)
    with summary.backend.active():
        return model, variances, ratios(variances, move(summary.variances, HOST))


def _score_squares(source: Source, centre: Centre, model: Model) -> Array:
    """Taking the squared mean from an eigenvalue would cancel, so the rows are centred first."""
    with model.backend.active():
        # In units of the largest score's size, the squares neither overflow nor underflow.
        unit = float(model.eigenvalues[0]) ** 0.5 or 1.0
        matrix = in_c_order(model.components.T / unit)
    squares = source.reduce(partial(_block_squares, centre, matrix), operator.add, model.n_components)
    return move(squares, HOST) * unit * unit


def _block_squares(centre: Centre, matrix: Array, block: Block) -> Array:
    return kernels.score_products(block.centred(centre), matrix, diagonal=True) * block.mean_weight
