"""Columns of weight 0. Solvers never see them: they are left out before a fit, and come back in its model as zeros."""

from dataclasses import replace
from functools import partial

from .._backends import HOST, Array
from .._sources import Source
from .model import Model
from .request import Request


def kept_columns(weights: Array | None) -> Array | None:
    """Their numbers, or None if all are kept."""
    return None if weights is None or weights.all() else HOST.xp.nonzero(weights)[0]


def narrow_source(source: Source, kept: Array | None) -> Source:
    if kept is not None:
        source.keep_columns(kept)
    return source


def narrow_request(request: Request) -> Request:
    weights = request.column_weights
    return request if weights is None else request._replace(column_weights=weights[weights > 0])


def narrow_model(model: Model) -> Model:
    if model.kept_columns is None:
        return model
    narrow = partial(model.backend.take, numbers=model.kept_columns, axis=0)
    with model.backend.active():
        return replace(
            model,
            preparation=model.preparation.map(narrow),
            components=narrow(model.components, axis=1),
            column_variances=narrow(model.column_variances),
            kept_columns=None,
            bounds=model.bounds and model.bounds.map(lambda vector: vector[model.kept_columns]),
        )


def full_width_model(model: Model, weights: Array | None) -> Model:
    """The model of the kept columns as one of all. The others have the mean 0 and the scale 1."""
    if weights is None or (kept := kept_columns(weights)) is None:
        return model

    def spread(values: Array, filler: float = 0.0) -> Array:
        wide = HOST.xp.full((*values.shape[:-1], len(weights)), filler, values.dtype)
        wide[..., kept] = values
        return wide

    model = model.to(HOST)
    scale = model.preparation.scale
    return replace(
        model,
        preparation=model.preparation.map(spread)._replace(
            scale=None if scale is None else spread(scale, 1.0)
        ),
        components=spread(model.components),
        column_variances=spread(model.column_variances),
        kept_columns=kept,
        bounds=model.bounds and model.bounds.map(spread),
    )


def full_width_matrix(matrix: Array, model: Model, filler: float) -> Array:
    """A d × d matrix for this model, from that of its kept columns."""
    if (kept := model.kept_columns) is None:
        return matrix
    wide = HOST.xp.full((model.n_columns, model.n_columns), filler)
    wide[kept[:, None], kept] = matrix
    return wide
