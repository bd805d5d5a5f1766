"""An SVD of rows that are not centred. Its eigenvalues hold the mean too, so the scores' variances are measured."""

import operator
from dataclasses import replace
from functools import partial

from .. import _kernels as kernels
from .._backends import HOST, Array, in_c_order, move
from .._kernels import Block, Centre
from .._sources import Source
from . import factor
from .accumulator import accumulate, fit_accumulated
from .fit import fit
from .measure import summarize
from .model import Model
from .request import Request
from .spectrum import fewest_exceeding, ratios
from .summary import Summary, about_zero


def fit_uncentred(source: Source, request: Request) -> tuple[Model, Array, Array]:
    """The model; each score's variance about its mean, with the divisor Σw; and its share of the columns'."""
    share = request.n_components if isinstance(request.n_components, float) else None
    if source.rereadable:
        source = source.for_many_passes()
        request = request if share is None else _for_share(request, share, summarize(source, diagonal=True))
        model, summary = fit(source, request)
        variances = _score_squares(source, summary.centre, model) / summary.weight
    else:
        kept = accumulate(None, source)
        request = request if share is None else _for_share(request, share, kept.summary)
        model, summary = fit_accumulated(kept, request, source.backend).to(HOST), kept.summary
        if kept.folded is None:
            origin = Centre(*HOST.xp.zeros((2, summary.n_columns)))
            rows = factor.as_source(kept.waiting, summary.backend)
            variances = _score_squares(rows, origin, model) / summary.weight
        else:
            products = model.components @ move(kept.whole().covariance, HOST)
            variances = HOST.xp.maximum(HOST.xp.sum(products * model.components, axis=1), 0.0)
    with summary.backend.active():
        shares = ratios(variances, move(summary.variances, HOST))
    if share is None:
        return model, variances, shares
    count = fewest_exceeding(shares, share)
    with model.backend.active():
        model = replace(
            model, components=model.components[:count, :] * 1, eigenvalues=model.eigenvalues[:count]
        )
    return model, variances[:count], shares[:count]


def _for_share(request: Request, share: float, summary: Summary) -> Request:
    """One for enough components: the variance that they leave out is at most the squares that they leave out."""
    with summary.backend.active():
        summary = summary.diagonal().to(HOST)
    variance, squares = float(summary.variances.sum()), float(about_zero(summary).variances.sum())
    return request._replace(n_components=1 - (1 - share) * variance / squares if variance else 1)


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
