"""PCA of rows that are standardized and then clipped.

One pass finds the means and deviations. What follows is the plain PCA of the clipped rows: they are centred again,
since clipping moves a mean, but not scaled again.
"""

from dataclasses import replace

from .._backends import HOST, Array, move, move_all, namespace
from .._backends.resolution import rounding_of
from .._kernels import Centre
from .._kernels.clipping import Bounds
from .._sources import Source
from .._sources.clipped import ClippedSource
from .fit import fit
from .measure import summarize
from .model import Model
from .request import Request, check_columns, check_count
from .standardize import standardize

# Up to so many deviations from 0, a column is clipped as it stands, which costs at most three bits.
_LARGE_MEAN = 8


def fit_clipped(source: Source, request: Request, limit: float) -> Model:
    """`limit` is in deviations."""
    check_columns(source)
    if source.n_rows:
        check_count(request, source.n_rows, source.n_columns)
    with source.backend.active():
        summary = summarize(source, diagonal=True).to(HOST)
    xp = HOST.xp
    with HOST.active():
        preparation = standardize(summary, request._replace(column_weights=None)).preparation
        centre, scale, multipliers = preparation.centre, preparation.scale, preparation.multipliers
        assert scale is not None
        anchor = xp.where(xp.abs(centre.mean) > min(limit, _LARGE_MEAN) * scale, centre.mean, 0.0)
        offset = (centre.anchor - anchor) + centre.offset
        bounds = Bounds(anchor, offset - limit * scale, offset + limit * scale)
        rows = ClippedSource(source, bounds, multipliers)
        # The rounding of the values stays what it was, though they have been moved nearer to 0.
        rounding = rounding_of(summary.resolution, centre.mean, scale) * multipliers
        rows.resolution = rounding / xp.hypot(offset * multipliers, 1.0)
    model = fit(rows, request._replace(standardize=False))[0]
    with model.backend.active():
        anchor, scale = move_all((anchor, scale), model.backend)
        # The clipped mean of a constant column is the mean that it had.
        offset, varies = move_all((offset, multipliers > 0), model.backend)
        offset = model.backend.xp.where(varies, model.preparation.centre.mean * scale, offset)
        preparation = model.preparation._replace(centre=_anchored(anchor, offset, scale), scale=scale)
    return replace(model, preparation=preparation, bounds=bounds)


def with_clipping(model: Model, source: Source) -> tuple[Model, Source]:
    """A model that does not clip, and the rows that it takes in place of these."""
    return (
        (model, source) if model.bounds is None else (unclipped(model), ClippedSource(source, model.bounds))
    )


def unclipped(model: Model) -> Model:
    """The model of the rows of a `ClippedSource`."""
    if model.bounds is None:
        return model
    with model.backend.active():
        (anchor, offset), origin = model.preparation.centre, move(model.bounds.anchor, model.backend)
        preparation = model.preparation._replace(centre=Centre(anchor - origin, offset))
    return replace(model, preparation=preparation, bounds=None)


def _anchored(anchor: Array, offset: Array, deviations: Array) -> Centre:
    """As in any model, a mean of more than a deviation is subtracted before anything is multiplied."""
    mean = anchor + offset
    nearest = namespace(mean).where(abs(mean) > deviations, mean, 0.0)
    return Centre(nearest, (anchor - nearest) + offset)
