"""Fitting a tally, and fitting rows so that more can follow."""

from dataclasses import replace
from typing import NamedTuple

from .._backends import HOST, Backend, move_all
from .._sources import Centre, Source
from . import accuracy, factor, pipeline, room
from .assembly import assemble
from .checks import check_columns, check_count
from .discarded import warn_if_moved
from .model import Model
from .problem import Eigenpairs, Problem, Request, standardize
from .solvers.dispatch import plan_for
from .tally import Tally, added, after_fit, leading


class Resumable(NamedTuple):
    model: Model
    #: None if further rows cannot be added.
    tally: Tally | None


def fit(source: Source, request: Request) -> Resumable:
    """`pipeline.fit`, for rows that more may follow or that can be read only once."""
    if source.rereadable or request.solver != "auto":
        model, summary = pipeline.fit(source, request)
        return Resumable(model, after_fit(source, summary))
    tally = added(None, source)
    return Resumable(fit_tally(tally, request, source.backend), tally)


def fit_bounded(source: Source, request: Request) -> Resumable:
    """As `fit`, for a count of components. More rows can always follow, since the tally may be truncated."""
    check_columns(source)
    count, size = request.fixed_count, source.n_columns
    assert count is not None
    free = room.free_bytes(size, source.backend)
    tallest, kept = room.truncation(count, size, source.precision, free)
    if not source.rereadable or source.n_rows is None or source.n_rows < min(size, tallest + 1):
        tally = added(None, source, count)
    elif kept >= size or room.matrix_is_affordable(None, size, free, may_truncate=True):
        if source.n_rows >= size:
            return fit(source, request._replace(solver="covariance"))
        tally = added(None, source, count)
    else:
        tally = leading(source, kept, sketch_seed=0)
    return Resumable(fit_tally(tally, request, source.backend), tally)


def fit_tally(tally: Tally, request: Request, backend: Backend) -> Model:
    summary = tally.summary
    summary.divisor(request.ddof)
    check_count(request, summary.n_used, summary.n_columns)
    if tally.folded is not None:
        return pipeline.fit_summary(tally.whole(), request, backend)
    algebra = backend.algebra(summary.n_columns)
    with summary.backend.active():
        pieces = tally.waiting if request.center else (*tally.waiting, factor.mean_row(summary))
    source = factor.as_source(pieces, backend.precise)
    with source.backend.active(), algebra.active():
        problem = standardize(summary.to(algebra), request)
        centre, zeros = problem.preparation.centre, algebra.xp.zeros_like(problem.variances)
        # The factor's rows are centred already.
        problem = problem._replace(preparation=replace(problem.preparation, centre=Centre(zeros, zeros)))
        exact = tally.discarded is None
        model = assemble(_eigenpairs_of_factor(problem, source, insists=not exact), source if exact else None)
        model = replace(model, preparation=replace(model.preparation, centre=move_all(centre, HOST)))
    if tally.discarded is not None:
        warn_if_moved(tally.discarded, model)
    return model


def _eigenpairs_of_factor(problem: Problem, source: Source, insists: bool) -> Eigenpairs:
    """Those of the factor's own moments about 0, which differ from the problem's only in their divisor."""
    request = problem.request
    if not problem.wanted:
        return Eigenpairs.none(problem, "gram")
    own = Request(
        request.n_components if isinstance(request.n_components, float) else problem.wanted,
        request.standardize,
        ddof=0,
        solver="covariance" if request.solver == "covariance_eigh" else "auto",
        seed=request.seed,
        center=False,
        insists=insists,
        column_weights=request.column_weights,
    )
    pairs = pipeline.eigenpairs(source, own, plan_for(source, own), problem.backend)
    ratio = 1.0 if request.standardize else pairs.problem.divisor / problem.divisor
    values = pairs.values[: problem.wanted] * (pairs.problem.unit / problem.unit * ratio)
    vectors = pairs.vectors[:, : problem.wanted]
    return Eigenpairs(
        problem, values, vectors, accuracy.noise_floor(problem, values[0], vectors), pairs.solver
    )
