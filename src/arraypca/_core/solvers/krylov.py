"""A few eigenpairs by block Krylov iteration, each step one pass that computes Zᵀ(ZV).

A round multiplies one vector for each pair that is still sought. Where passes are cheap it does so a few at a time,
which reaches higher powers of C and so needs about half as many vectors.
"""

import math
import operator
from contextlib import nullcontext
from functools import partial
from typing import Literal, NamedTuple

from ... import _kernels as kernels
from ..._backends import HOST, Array, backend_of, move, namespace
from ..._costs import EXTRA_VECTORS, basis_bytes, basis_limit, usual_basis
from ..._errors import AccuracyWarning, amount, warn
from ..._kernels import Block, Centre
from ..._sources import Source
from .. import accuracy
from ..eigen import KrylovSpace
from ..measure import summarize
from ..request import Plan, Request
from ..standardize import Eigenpairs, Problem
from ..summary import Summary

# A pair is found when ‖Cv − θv‖ ≤ tol·θ, which bounds the eigenvalue's relative error by tol.
_TOLERANCE = {"float32": 5e-5, "float64": 1e-8}
_ARPACK_TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
# A looser rule stops before the leading directions have all appeared.
_LOOSEST_TOLERANCE = 1e-2
MAX_ROUNDS = 500
_FIRST_COUNT_FOR_FRACTION = 20
# Values within this many tolerances of each other may be copies of one. A loose rule would make most of them so.
_CROWD_SPAN, _LOOSEST_NARROW_TOLERANCE = 10, 1e-4
# Pairs within this factor of the largest are found to rounding and set aside, so that smaller ones show.
_DEFLATED_SPAN = 1e-3
_DEFLATED_TOLERANCE = 500 * accuracy.EPSILON_64


# "graded" is too small beside the largest, "crowded" too many alike for a narrow step, and "exhausted" out of rounds.
_Outcome = Literal["converged", "graded", "crowded", "slow", "exhausted"]


class _Pairs(NamedTuple):
    #: Ritz values, on the host.
    values: Array
    vectors: Array
    outcome: _Outcome
    worst: float = 0.0


def measure(source: Source, request: Request, plan: Plan) -> Summary:
    return summarize(source, diagonal=True)


def solve(problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs | None:
    assert source is not None
    xp, request = problem.backend.xp, problem.request
    iteration = _Iteration(problem, source, plan)
    share = request.n_components if isinstance(request.n_components, float) else None
    count = problem.wanted if share is None else min(_FIRST_COUNT_FOR_FRACTION, problem.limit)
    while (pairs := iteration.leading(count)) is not None:
        if share is None or count == problem.limit or float(pairs.values.sum()) > share * problem.trace:
            floor = accuracy.noise_floor(problem, float(pairs.values[0]), pairs.vectors)
            floor = floor if iteration.deflated else xp.zeros_like(floor)
            return Eigenpairs(
                problem, problem.backend.from_host(pairs.values), pairs.vectors, floor, "krylov"
            )
        count = min(2 * count, problem.limit)
        iteration.require_room(count)
    return None


class _Iteration:
    def __init__(self, problem: Problem, source: Source, plan: Plan) -> None:
        self.problem, self.source, self.exact_cost = problem, source, plan.fallback_rounds
        self.backend, self.xp = problem.backend, problem.backend.xp
        asked, defaults = problem.request.tol, _TOLERANCE
        if problem.request.solver == "arpack":  # SciPy squares the tolerance before ARPACK sees it.
            asked, defaults = asked**2, _ARPACK_TOLERANCE
        self.tolerance = max(min(asked, _LOOSEST_TOLERANCE), defaults[problem.summary.precision])
        self.epsilon = problem.summary.epsilon
        self.deflated = False
        self.rounds = 0
        self.width = plan.width if self.tolerance <= _LOOSEST_NARROW_TOLERANCE else None

    def require_room(self, count: int) -> None:
        needed = basis_bytes(self.problem.summary.n_columns, count)
        if needed > self.backend.free_bytes():
            raise MemoryError(
                f"Reaching this share of the variance takes more than {count // 2} components, and looking for "
                f"{count} needs about {amount(needed)}. Ask for a smaller share, or for a count."
            )

    def leading(self, count: int) -> _Pairs | None:
        xp = self.xp
        values = HOST.xp.zeros(0)
        vectors = xp.zeros((self.problem.summary.n_columns, 0), dtype=xp.float64, device=self.backend.device)
        shared = self.source.shares_passes(vectors.shape[0] * (self.width or count + EXTRA_VECTORS))
        while values.shape[0] < count:
            with self.backend.between_passes(usual_basis(count) ** 3) if shared else nullcontext():
                pairs = self._converge(
                    count - values.shape[0], vectors, float(values[0]) if values.shape[0] else 0.0
                )
            if pairs.outcome == "crowded":
                self.width = None
                continue
            if pairs.outcome == "slow" or (pairs.outcome != "converged" and self.exact_cost < MAX_ROUNDS):
                return None
            if pairs.outcome == "graded":
                self.deflated, self.epsilon, self.width = True, accuracy.EPSILON_64, None
                continue
            if pairs.outcome == "exhausted":
                warn(
                    f"Krylov iteration did not converge in {MAX_ROUNDS} rounds: variances may be "
                    f"{pairs.worst:.0e} wrong, relatively. Raise tol to accept that, or change n_components.",
                    AccuracyWarning,
                )
            values = HOST.xp.concat([values, pairs.values])
            vectors = xp.concat([vectors, pairs.vectors], axis=1)
        order = HOST.xp.argsort(-values, stable=True)
        return _Pairs(values[order], self.backend.take(vectors, order, axis=1), "converged")

    def _converge(self, count: int, found: Array, largest_found: float) -> _Pairs:
        """Up to `count` leading pairs of C in the space orthogonal to `found`."""
        xp, problem = HOST.xp, self.problem
        size = problem.summary.n_columns
        block_size = min(count + EXTRA_VECTORS, problem.n_varying - found.shape[1])
        width = min(self.width or block_size, block_size)
        # Every image is in proportion to the columns' deviations. If the start is too, then so is all rounding.
        start = (
            self.backend.noise((size, width), problem.request.seed) * self.xp.sqrt(problem.variances)[:, None]
        )
        space = KrylovSpace(partial(self._apply, found), start, found, block_size)
        narrow = width < block_size
        if narrow and space.size < block_size:
            return _Pairs(space.values, None, "crowded")
        history: list[float] = []
        while True:
            self.rounds += 1
            values, lengths = space.values[:block_size], space.residual_lengths(block_size)
            kept, allowed = count, self.tolerance * values
            # Early estimates of the smallest are too low, so they are trusted only after a few rounds.
            trusted = len(history) >= 2 or bool(xp.all((lengths <= allowed)[:count]))
            largest, smallest = float(values[0]), float(values[count - 1])
            graded = trusted and 4 * self.epsilon * largest > self.tolerance * smallest
            if graded and not self.deflated:
                return _Pairs(values, None, "graded")
            if trusted and found.shape[1]:
                vectors = space.vectors(block_size)
                # Only rounding noise is left, and that never converges.
                if bool(xp.all(values <= move(accuracy.noise_floor(problem, largest_found, vectors), HOST))):
                    return _Pairs(values[:count], vectors[:, :count], "converged")
            if graded:
                kept = int(xp.count_nonzero(values[:count] >= _DEFLATED_SPAN * largest))
                allowed = xp.full_like(values, _DEFLATED_TOLERANCE * largest)
            excess = lengths / xp.where(allowed > 0, allowed, self.epsilon**2)
            history.append(float(xp.max(excess[:kept])))
            if outcome := self._reason_to_stop(history):
                if narrow and outcome != "slow" and self._is_crowded(values[:count], width):
                    return _Pairs(values, None, "crowded")
                vectors = self._finished(space, kept, found)
                return _Pairs(values[:kept], vectors, outcome, history[-1] * self.tolerance)
            space.grow(xp.nonzero(excess > 1)[0], basis_limit(size, block_size))

    def _finished(self, space: KrylovSpace, count: int, found: Array) -> Array:
        values, vectors = self.backend.from_host(space.values[:count]), space.vectors(count)
        # A basis that reaches far below these values is large in faint columns, and hides them in its rounding.
        deep = float(space.values[-1]) < (self.epsilon / self.tolerance) ** 2 * float(space.values[0])
        deep = deep or self.deflated or self.problem.has_faint_columns
        residuals = self._apply(found, vectors) - vectors * values if deep else space.residuals(count)
        return _polished(values, vectors, residuals, self.tolerance)

    def _is_crowded(self, values: Array, width: int) -> bool:
        """Steps of `width` vectors find at most that many copies of a value, so half as many are suspect."""
        run = width // 2
        if values.shape[0] <= run:
            return False
        return bool(HOST.xp.any(values[run:] >= (1 - _CROWD_SPAN * self.tolerance) * values[:-run]))

    def _reason_to_stop(self, history: list[float]) -> _Outcome | None:
        if history[-1] <= 1:
            return "converged"
        remaining = 0.0
        if len(history) >= 3:
            # Convergence speeds up as the basis grows, so the latest rate overstates what is left.
            gain = max(math.log(history[-2] / history[-1]), 0.05)
            remaining = min(math.log(history[-1]) / gain / 2, MAX_ROUNDS / 4)
        if max(remaining, self.rounds) > self.exact_cost:
            return "slow"
        return "exhausted" if self.rounds >= MAX_ROUNDS else None

    def _apply(self, found: Array, vectors: Array) -> Array:
        """C @ vectors, without the directions already found."""
        problem = self.problem
        preparation = problem.preparation
        work = partial(
            _scatter_times, preparation.centre, preparation.for_centred_rows(vectors), self.deflated
        )
        images = move(self.source.reduce(work, operator.iadd, math.prod(vectors.shape)), self.backend)
        images = images * (preparation.multipliers[:, None] / problem.divisor)
        for _ in range(2 if found.shape[1] else 0):
            images -= found @ (found.T @ images)
        return images


def _scatter_times(centre: Centre, matrix: Array, widened: bool, block: Block) -> Array:
    total = kernels.scatter((block.widened() if widened else block).centred(centre), matrix)
    return total if block.weights is None else total * block.mean_weight


def _polished(values: Array, vectors: Array, residuals: Array, tolerance: float) -> Array:
    """One power step, Cv/θ, which makes the entries of small columns, and so their loadings, right."""
    xp = namespace(vectors)
    small = xp.linalg.vector_norm(residuals, axis=0) < min(100 * tolerance, 0.1) * values
    vectors = vectors + xp.where(small, residuals / xp.where(small, values, 1.0), 0.0)
    triangle = HOST.xp.linalg.cholesky(move(vectors.T @ vectors, HOST)).T
    return vectors @ backend_of(vectors).from_host(HOST.xp.linalg.inv(triangle))
