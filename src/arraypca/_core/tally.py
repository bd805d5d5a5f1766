"""What is kept of rows that arrive in batches, and cannot be read again.

Rows wait in a factor until there are as many as columns, and then join the covariance matrix. So memory and time
follow min(n, d), and a small batch costs no pass over a large matrix. Only a caller that names a count of
components lets the factor be truncated. That caller stands in for an SVD, so its matrix is formed in float64.
"""

import math
from typing import NamedTuple

from .._backends import HOST, Array, itemsize, move
from .._sources import Source
from . import discarded, factor, moments, pipeline, room
from .checks import check_columns
from .discarded import Discarded
from .factor import Factor, Piece
from .moments import Summary
from .problem import Request


class Tally(NamedTuple):
    #: Of all the rows, with only the diagonal.
    summary: Summary
    #: Their scatter is that of the rows in this matrix, plus the factor's, plus what was discarded.
    folded: Summary | None = None
    waiting: Factor = ()
    discarded: Discarded | None = None

    @classmethod
    def of_matrix(cls, whole: Summary) -> "Tally":
        with whole.backend.active():
            return cls(whole._replace(covariance=whole.variances), whole)

    def whole(self, widened: bool = False) -> Summary:
        """The summary with the whole matrix."""
        assert self.discarded is None
        summary, backend = self.summary, self.summary.backend
        if not self.waiting:
            folded = self.folded or moments.empty(summary.n_columns, summary.precision)
            return folded._replace(n_rows=summary.n_rows)
        with backend.active():
            widened = widened or (self.folded is not None and self.folded.has_wider_products)
            rows = factor.as_source(self.waiting, backend)
            waiting = moments.about_zero(moments.covariance(rows, widened=widened))
            matrix, rounding = waiting.covariance, waiting.rounding
            matrix *= waiting.weight / summary.weight
            if self.folded is not None:
                matrix += move(self.folded.covariance, backend) * (self.folded.weight / summary.weight)
                rounding = max(rounding, self.folded.product_error)
        return summary._replace(covariance=matrix, rounding=rounding)


def added(tally: Tally | None, source: Source, count: int | None = None) -> Tally:
    """With the source's rows too. It may be truncated to what `count` components need, if that is given."""
    check_columns(source)
    for part in source.parts():
        tally = _with_part(tally, part, count)
    assert tally is not None
    return tally


def after_fit(source: Source, summary: Summary) -> Tally | None:
    """What lets more rows follow those of a fit, if that takes no large copy."""
    if summary.covariance.ndim == 2:
        return Tally.of_matrix(summary)
    if not room.copy_is_affordable(summary.n_used, summary.n_columns, summary.precision, source.backend):
        return None
    return Tally(summary, waiting=factor.further_rows(source, summary))


def of_components(summary: Summary, components: Array, singular_values: Array) -> Tally:
    """For a fit of which only these remain."""
    rest = discarded.unrecorded(summary.variances * summary.weight, components, singular_values)
    rows = HOST.cast(components * singular_values[:, None], summary.precision)
    return Tally(summary, waiting=(Piece(rows, 1.0),), discarded=rest)


def leading(source: Source, kept: int, sketch_seed: int, is_factor: bool = False) -> Tally:
    """A tally of only the `kept` leading directions of rows that can be read again. They have more than that."""
    model, summary = pipeline.fit(source, Request(kept + 1, ddof=0, center=not is_factor, insists=is_factor))
    rows = model.components[:kept, :] * model.singular_values[:kept, None]
    with summary.backend.active():
        return Tally(
            summary._replace(covariance=summary.variances),
            waiting=(Piece(move(rows, source.backend, model.precision), 1.0),),
            discarded=discarded.outside(source, model, kept, sketch_seed),
        )


def _with_part(tally: Tally | None, source: Source, count: int | None) -> Tally:
    size, bounded = source.n_columns, count is not None
    free = room.free_bytes(size, source.backend)
    if tally is not None and (tally.folded is not None or tally.discarded is not None):
        folds = tally.discarded is None
    else:
        folds = room.matrix_is_affordable(source.n_rows, size, free, may_truncate=bounded)
    if folds and (math.inf if source.n_rows is None else source.n_rows) >= size:
        whole = moments.covariance(source, widened=bounded)
        return Tally.of_matrix(whole if tally is None else moments.combine(tally.whole(bounded), whole))
    held = 0 if tally is None else factor.size_in_bytes(tally.waiting)
    own = moments.covariance(source, diagonal=True)
    if not bounded:
        room.require_room(held, own.n_used * size * itemsize(own.precision), free)
    tally = _with_waiting_rows(tally, source, own)
    height = factor.height(tally.waiting)
    if folds:
        return Tally.of_matrix(tally.whole(bounded)) if height >= size else tally
    if count is None:
        return tally
    tallest, kept = room.truncation(count, size, tally.summary.precision, free + held, own.n_used)
    return _truncated(tally, kept) if height > tallest and kept < size else tally


def _with_waiting_rows(tally: Tally | None, source: Source, own: Summary) -> Tally:
    if tally is None:
        return Tally(own, waiting=factor.further_rows(source, own))
    summary = moments.combine(tally.summary, own)
    return tally._replace(
        summary=summary, waiting=tally.waiting + factor.further_rows(source, own, tally.summary)
    )


def _truncated(tally: Tally, kept: int) -> Tally:
    summary = tally.summary
    cut = leading(factor.as_source(tally.waiting, summary.backend), kept, summary.n_rows, is_factor=True)
    assert cut.discarded is not None
    return Tally(summary, waiting=cut.waiting, discarded=cut.discarded.plus(tally.discarded))
