"""Columns of weight 0. Solvers never see them: they are left out before a fit, and come back in its model as zeros."""

from dataclasses import replace

from .._backends import HOST, Array
from .._sources import Centre, Source
from .model import Model
from .moments import Summary
from .preparation import Preparation
from .problem import Request


def kept_columns(weights: Array | None) -> Array | None:
    """Their numbers, or None if all are kept."""
    return None if weights is None or weights.all() else HOST.xp.nonzero(weights)[0]


def leave_out(source: Source, weights: Array | None) -> Source:
    if (kept := kept_columns(weights)) is not None:
        source.keep_columns(kept)
    return source


def narrow_request(request: Request) -> Request:
    weights = request.column_weights
    return request if weights is None else request._replace(column_weights=weights[weights > 0])


def narrow_summary(summary: Summary, weights: Array | None) -> Summary:
    """From one that holds the whole matrix."""
    if (kept := kept_columns(weights)) is None:
        return summary
    return summary.to(HOST).columns(kept)


def narrow_model(model: Model) -> Model:
    preparation = model.preparation
    if (kept := kept_columns(preparation.gain)) is None:
        return model
    scale, gain = (None if part is None else part[kept] for part in (preparation.scale, preparation.gain))
    return replace(
        model,
        preparation=Preparation(preparation.centre.columns(kept), scale, gain),
        components=model.components.take(kept, axis=1),
        column_variances=model.column_variances[kept],
    )


def widened(model: Model, weights: Array | None) -> Model:
    """The model of the kept columns as one of all. The others have the mean 0 and the scale 1."""
    if weights is None or (kept := kept_columns(weights)) is None:
        return model

    def spread(values: Array | None, filler: float = 0.0) -> Array:
        if values is None:
            return None
        wide = HOST.xp.full((*values.shape[:-1], len(weights)), filler, values.dtype)
        wide[..., kept] = values
        return wide

    preparation = model.preparation
    return replace(
        model,
        preparation=Preparation(
            Centre(*map(spread, preparation.centre)), spread(preparation.scale, 1.0), spread(preparation.gain)
        ),
        components=spread(model.components),
        column_variances=spread(model.column_variances),
    )


def widened_matrix(matrix: Array, model: Model, filler: float) -> Array:
    """A d × d matrix for this model, from that of its kept columns."""
    if (kept := kept_columns(model.preparation.gain)) is None:
        return matrix
    wide = HOST.xp.full((model.n_columns, model.n_columns), filler)
    wide[kept[:, None], kept] = matrix
    return wide
