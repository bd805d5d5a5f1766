"""What is kept of rows that arrive in batches and cannot be read again, and the fit of that.

Rows wait in a factor until that is as large as the covariance matrix, and then join it. So memory and time
follow min(n, d), and a small batch costs no pass over a large matrix. Only a caller that names a count of
components lets the factor be truncated. That caller stands in for an SVD, so its matrix is formed in float64.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._backends import EPSILON, HOST, HUGE, Array, Backend, itemsize, move
from .._costs import square_bytes
from .._errors import amount
from .._kernels import Centre
from .._sources import Source
from . import accuracy, factor
from .assembly import assemble
from .factor import SKETCH_ROWS, Discarded, Factor, Piece
from .fit import fit, fit_summary, solve
from .measure import check_modes, passed_checks, summarize
from .model import Model
from .request import Plan, Request, check_columns, check_count
from .solvers import SOLVERS, plan_for
from .standardize import Eigenpairs, Problem, standardize
from .summary import Summary, about_zero, combine, empty, of_moments, within_range

# `fit` copies wide rows only up to this size, which is that of the covariance of 4,096 columns.
_COPIED_BYTES = 2**27
# Where truncating is allowed, exactness is worth a factor of this size, or the matrix of this many columns.
_EXACT_BYTES, _EXACT_COLUMNS = 2**30, 8192
# The work of a truncation grows with the cube of the factor's height.
_TALLEST_FACTOR = 4096
# Directions are kept beyond those asked for, since one that is discarded early may turn out to be large.
_FEWEST_SPARE = 50
# For each value of the directions that a solver finds, with the rows that are made of them.
_DIRECTION_BYTES = 32
_LARGEST_TO_STANDARDIZE = (HUGE["float32"] * EPSILON["float32"]) ** 2


class Accumulator(NamedTuple):
    """Adding rows makes a new one, so a batch that fails loses nothing."""

    #: Of all the rows, with only the diagonal.
    summary: Summary
    #: Their scatter is that of the rows in this matrix, plus the factor's, plus what was discarded.
    folded: Summary | None = None
    waiting: Factor = ()
    discarded: Discarded | None = None

    @classmethod
    def of_matrix(cls, whole: Summary) -> "Accumulator":
        return cls(whole.diagonal(), whole)

    @classmethod
    def after_fit(cls, source: Source, summary: Summary) -> "Accumulator | Callable[[], Accumulator] | None":
        """What lets more rows follow those of a fit, if that takes no large copy.

        For sparse rows it is a function, since making them dense can take longer than the fit, and is seldom needed.
        """
        if summary.covariance.ndim == 2:
            return cls.of_matrix(summary)
        size = summary.n_used * summary.n_columns * itemsize(summary.precision)
        if summary.n_used >= summary.n_columns or size > _COPIED_BYTES or 4 * size > source.memory_budget():
            return None
        rows, summary = source.sparse_copy(), summary.diagonal()
        return cls._of_rows(source, summary) if rows is None else partial(cls._of_rows, rows, summary)

    @classmethod
    def _of_rows(cls, source: Source, summary: Summary) -> "Accumulator":
        return cls(summary, waiting=factor.further_rows(source, summary))

    @classmethod
    def of_components(cls, summary: Summary, components: Array, singular_values: Array) -> "Accumulator":
        """For a fit of which only these remain."""
        rest = factor.unrecorded(summary.variances * summary.weight, components, singular_values)
        rows = HOST.cast(components * singular_values[:, None], summary.precision)
        return cls(summary, waiting=(Piece(rows, 1.0),), discarded=rest)

    @classmethod
    def of_model(cls, model: Model, largest: float) -> "Accumulator":
        """For a model on the host, of unweighted rows. `largest` is what `largest_beyond` gave for it."""
        variances = model.column_variances * (model.divisor / model.weight)
        summary = of_moments(model.weight, model.preparation.centre.mean, variances, model.precision)
        summary = summary._replace(centre=model.preparation.centre)
        made = cls.of_components(summary, HOST.cast(model.components, "float64"), model.singular_values)
        assert made.discarded is not None
        return made._replace(discarded=made.discarded._replace(largest=largest))

    def largest_beyond(self, model: Model) -> float:
        """A bound on the largest eigenvalue of the scatter that this model, on the host, leaves out."""
        left = max(0.0, float(model.column_variances.sum() - model.eigenvalues.sum()))
        if left <= accuracy.MARGIN * self.summary.epsilon * model.eigenvalues.sum():
            return 0.0
        earlier = 0.0 if self.discarded is None else self.discarded.largest
        return min(left * model.divisor, float(model.eigenvalues.min()) * model.divisor + earlier)

    def whole(self, widened: bool = False, defer_checks: bool = False) -> Summary:
        """The summary with the whole matrix."""
        assert self.discarded is None
        summary, backend = self.summary, self.summary.backend
        if not self.waiting:
            folded = self.folded or empty(summary.n_columns, summary.precision)
            return folded._replace(n_rows=summary.n_rows, needs_recheck=summary.needs_recheck)
        with backend.active():
            widened = widened or (self.folded is not None and self.folded.has_wider_products)
            rows = factor.as_source(self.waiting, backend)
            waiting = about_zero(summarize(rows, widened=widened, defer_checks=defer_checks))
            matrix, rounding = waiting.covariance, waiting.rounding
            matrix *= waiting.weight / summary.weight
            if self.folded is not None:
                matrix += move(self.folded.covariance, backend) * (self.folded.weight / summary.weight)
                rounding = max(rounding, self.folded.product_error)
            needs_recheck = summary.needs_recheck | waiting.needs_recheck
        return summary._replace(covariance=matrix, rounding=rounding, needs_recheck=needs_recheck)


def accumulate(
    kept: Accumulator | None, source: Source, count: int | None = None, later: Request | None = None
) -> Accumulator:
    """With the source's rows too. It may be truncated to what `count` components need, if that is given.

    Rows that are too large for a `later` fit would spoil the stream for good, so they are refused now.
    """
    check_columns(source)
    for part in source.parts():
        budget, backend = part.memory_budget(), part.backend.precise
        if kept is not None:  # It follows the rows, so that further batches there move nothing.
            kept = Accumulator(kept.summary.to(backend), kept.folded and kept.folded.to(backend), *kept[2:])
        for defer_checks in check_modes(part):
            grown, cut_to = _with_part(kept, part, count, budget, defer_checks)
            summary = grown.summary
            if later is not None and summary.precision == "float32":
                largest = _LARGEST_TO_STANDARDIZE if later.standardize else HUGE["float32"]
                summary = within_range(summary, largest, "float32", defer_checks)
            if passed_checks(summary.needs_recheck):
                break
        folded = grown.folded and grown.folded._replace(needs_recheck=False)
        kept = grown._replace(summary=summary._replace(needs_recheck=False), folded=folded)
        del grown, folded  # Truncating needs its memory.
        kept = kept if cut_to is None else _truncated(kept, cut_to)
    assert kept is not None
    return kept


def _with_part(
    kept: Accumulator | None, source: Source, count: int | None, budget: float, defer_checks: bool
) -> tuple[Accumulator, int | None]:
    """Also the number of directions to truncate it to, once its checks have passed; or None."""
    size, bounded = source.n_columns, count is not None
    if kept is not None and (kept.folded is not None or kept.discarded is not None):
        folds = kept.discarded is None
    else:
        folds = _matrix_is_affordable(source.n_rows, size, budget, may_truncate=bounded)
    if folds and (math.inf if source.n_rows is None else source.n_rows) >= size:
        whole = summarize(source, widened=bounded, defer_checks=defer_checks)
        if kept is not None:
            whole = combine(kept.whole(bounded, defer_checks), whole, defer_checks)
        return Accumulator.of_matrix(whole), None
    held = 0 if kept is None else factor.size_in_bytes(kept.waiting)
    own = summarize(source, diagonal=True, defer_checks=defer_checks)
    # Solving makes one more copy of the factor.
    if not bounded and (needed := held + 2 * own.n_used * size * itemsize(own.precision)) > budget:
        raise MemoryError(
            f"Keeping these rows exactly needs about {amount(needed)} more, and {amount(budget)} is free. Pass "
            "data that can be read again, such as a memory map, to fit; or give smaller batches to "
            "IncrementalPCA, which keeps only the leading directions."
        )
    if kept is None:
        kept = Accumulator(own, waiting=factor.further_rows(source, own))
    else:
        waiting = kept.waiting + factor.further_rows(source, own, kept.summary)
        kept = kept._replace(summary=combine(kept.summary, own, defer_checks), waiting=waiting)
    height = factor.height(kept.waiting)
    if folds and factor.size_in_bytes(kept.waiting) >= 8 * size**2:
        return Accumulator.of_matrix(kept.whole(bounded, defer_checks)), None
    if folds or count is None:
        return kept, None
    tallest, directions = _truncation(count, size, kept.summary.precision, budget + held, own.n_used)
    return kept, directions if height > tallest and directions < size else None


def _matrix_is_affordable(n_rows: int | None, n_columns: int, budget: float, may_truncate: bool) -> bool:
    """For a batch of `n_rows`. One that is as large as the matrix shows that its size is no burden."""
    modest = not may_truncate or n_columns <= max(_EXACT_COLUMNS, n_rows or 0)
    return modest and square_bytes(n_columns) <= budget


def _truncation(
    count: int, n_columns: int, precision: str, budget: float, batch_rows: int = 0
) -> tuple[int, int]:
    """The tallest that a factor may be, and how many directions it is then cut to. `budget` includes the factor."""
    # A truncation holds the factor and its last batch twice, the directions, and three sketches.
    row_bytes, direction_bytes = n_columns * itemsize(precision), n_columns * _DIRECTION_BYTES
    spare = budget - 2 * batch_rows * row_bytes - 3 * SKETCH_ROWS * n_columns * 8 - direction_bytes
    directions = max(count + 1, int(min(count + max(count, _FEWEST_SPARE), spare / 2 / direction_bytes)))
    wanted = max(min(_EXACT_BYTES // row_bytes, _TALLEST_FACTOR), 2 * directions)
    return max(directions, int(min(wanted, spare / 4 / row_bytes))), directions


def _leading(source: Source, directions: int, sketch_seed: int, is_factor: bool = False) -> Accumulator:
    """Only the leading directions of rows that can be read again, and that have more than so many."""
    request = Request(directions + 1, ddof=0, center=not is_factor, ignore_memory_limit=is_factor)
    model, summary = fit(source, request)
    with model.backend.active(), summary.backend.active():
        rows = model.components[:directions, :] * model.singular_values[:directions, None]
        piece = Piece(move(rows, source.backend, model.precision), 1.0)
        discarded = factor.discarded_by(source, model, directions, sketch_seed)
        return Accumulator(summary.diagonal(), waiting=(piece,), discarded=discarded)


def _truncated(kept: Accumulator, directions: int) -> Accumulator:
    summary, rows = kept.summary, factor.as_source(kept.waiting, kept.summary.backend)
    cut = _leading(rows, directions, summary.n_rows, is_factor=True)
    assert cut.discarded is not None
    return Accumulator(summary, waiting=cut.waiting, discarded=cut.discarded.plus(kept.discarded))


def fit_bounded(source: Source, request: Request) -> tuple[Model, Accumulator]:
    """A fit of a count of components that more rows can always follow, since what is kept may be truncated."""
    check_columns(source)
    count, size, budget = request.fixed_count, source.n_columns, source.memory_budget()
    assert count is not None
    tallest, directions = _truncation(count, size, source.precision, budget)
    n_rows = (source.rereadable and source.n_rows) or 0
    exact = directions >= size or _matrix_is_affordable(None, size, budget, may_truncate=True)
    if exact and n_rows >= size:
        model, summary = fit(source, request._replace(solver="covariance"))
        return model, Accumulator.of_matrix(summary)
    if exact or n_rows < min(size, tallest + 1):
        kept = accumulate(None, source, count)
    else:
        kept = _leading(source, directions, sketch_seed=0)
    return fit_accumulated(kept, request, source.backend), kept


def fit_accumulated(kept: Accumulator, request: Request, backend: Backend) -> Model:
    summary = kept.summary
    summary.divisor(request.ddof)
    check_count(request, summary.n_used, summary.n_columns)
    if kept.folded is not None:
        return fit_summary(kept.whole(), request, backend)
    algebra, exact = backend.algebra(summary.n_columns), kept.discarded is None
    with summary.backend.active():
        pieces = kept.waiting if request.center else (*kept.waiting, factor.mean_row(summary))
    source = factor.as_source(pieces, backend.precise)
    with source.backend.active(), algebra.active():
        problem = standardize(summary, request, algebra)
        centre, zeros = problem.preparation.centre, algebra.xp.zeros_like(problem.variances)
        # The factor's rows are centred already.
        problem = problem._replace(preparation=problem.preparation._replace(centre=Centre(zeros, zeros)))
        model = assemble(_eigenpairs_of_factor(problem, source, exact), source if exact else None)
        model = replace(model, preparation=model.preparation._replace(centre=centre))
    if kept.discarded is not None:
        factor.warn_if_moved(kept.discarded, model)
    return model


def _eigenpairs_of_factor(problem: Problem, source: Source, exact: bool) -> Eigenpairs:
    """Those of the factor's own moments about 0, which differ from the problem's only in their divisor."""
    request = problem.request
    if not problem.wanted:
        return Eigenpairs.none(problem, "gram")
    own = request._replace(
        n_components=request.n_components if isinstance(request.n_components, float) else problem.wanted,
        ddof=0,
        solver="covariance" if request.solver == "covariance_eigh" else "auto",
        tol=request.tolerance,
        center=False,
        ignore_memory_limit=not exact,
    )
    # The factor has no means to judge rounding by, so it is told which columns count: 2 is beyond any variation.
    source.resolution = 0.0
    if request.standardize and problem.n_varying < problem.summary.n_columns:
        source.resolution = HOST.xp.where(move(problem.variances, HOST) > 0, 0.0, 2.0)
    plan = plan_for(source, own)
    # Passes over the factor multiply by C itself, so they need no moments of their own.
    if plan.solver == "krylov" and (pairs := SOLVERS["krylov"].solve(problem, source, plan)):
        return pairs._replace(floor=accuracy.noise_floor(problem, pairs.values[0], pairs.vectors))
    plan = Plan(plan.fallback) if plan.fallback else plan
    summary = SOLVERS[plan.solver].measure(source, own, plan)
    pairs = solve(standardize(summary, own, problem.backend), source, plan)
    ratio = 1.0 if request.standardize else pairs.problem.divisor / problem.divisor
    values = pairs.values[: problem.wanted] * (pairs.problem.unit / problem.unit * ratio)
    vectors = pairs.vectors[:, : problem.wanted]
    floor = accuracy.noise_floor(problem, values[0], vectors)
    return Eigenpairs(problem, values, vectors, floor, pairs.solver)
