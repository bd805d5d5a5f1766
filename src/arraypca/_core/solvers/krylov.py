"""A few eigenpairs by block Krylov iteration, each step one pass that computes Zᵀ(ZV)."""

import math
import operator
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from ..._backends import Array, move, namespace
from ..._costs import EXTRA_VECTORS, basis_bytes, basis_limit, usual_basis
from ..._errors import AccuracyWarning, amount, warn
from ..._sources import Block, Centre, Source
from .. import accuracy
from ..problem import Eigenpairs, Problem
from .krylov_space import KrylovSpace

# A pair is found when ‖Cv − θv‖ ≤ tol·θ, which bounds the eigenvalue's relative error by tol.
_TOLERANCE = {"float32": 5e-5, "float64": 1e-8}
_ARPACK_TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
# A looser rule stops before the leading directions have all appeared.
_LOOSEST_TOLERANCE = 1e-2
MAX_PASSES = 500
_FIRST_COUNT_FOR_FRACTION = 20
# Pairs within this factor of the largest are found to rounding and set aside, so that smaller ones show.
_DEFLATED_SPAN = 1e-3
_DEFLATED_TOLERANCE = 500 * accuracy.EPSILON_64


class _Pairs(NamedTuple):
    values: Array
    vectors: Array
    #: "converged", "graded" (too small beside the largest), "slow" or "exhausted" (no passes left).
    outcome: str
    worst: float = 0.0


def solve(problem: Problem, source: Source, exact_cost: float) -> Eigenpairs | None:
    """None hands over to an exact solver, whose cost in passes is `exact_cost` (infinite if none fits)."""
    xp, request = problem.backend.xp, problem.request
    iteration = _Iteration(problem, source, exact_cost)
    share = request.n_components if isinstance(request.n_components, float) else None
    count = problem.wanted if share is None else min(_FIRST_COUNT_FOR_FRACTION, problem.limit)
    while (pairs := iteration.leading(count)) is not None:
        if share is None or count == problem.limit or float(xp.sum(pairs.values)) > share * problem.trace:
            floor = accuracy.noise_floor(problem, pairs.values[0], pairs.vectors)
            floor = floor if iteration.deflated else xp.zeros_like(floor)
            return Eigenpairs(problem, pairs.values, pairs.vectors, floor, "krylov")
        count = min(2 * count, problem.limit)
        iteration.require_room(count)
    return None


class _Iteration:
    def __init__(self, problem: Problem, source: Source, exact_cost: float) -> None:
        self.problem, self.source, self.exact_cost = problem, source, exact_cost
        self.backend, self.xp = problem.backend, problem.backend.xp
        asked, defaults = problem.request.tol, _TOLERANCE
        if problem.request.solver == "arpack":  # SciPy squares the tolerance before ARPACK sees it.
            asked, defaults = asked**2, _ARPACK_TOLERANCE
        self.tolerance = max(min(asked, _LOOSEST_TOLERANCE), defaults[problem.summary.precision])
        self.epsilon = problem.summary.epsilon
        self.deflated = False
        self.passes = 0

    def require_room(self, count: int) -> None:
        needed = basis_bytes(self.problem.summary.n_columns, count)
        if needed > self.backend.free_bytes():
            raise MemoryError(
                f"Reaching this share of the variance takes more than {count // 2} components, and looking for "
                f"{count} needs about {amount(needed)}. Ask for a smaller share, or for a count."
            )

    def leading(self, count: int) -> _Pairs | None:
        xp = self.xp
        values = xp.zeros(0, dtype=xp.float64, device=self.backend.device)
        vectors = xp.zeros((self.problem.summary.n_columns, 0), dtype=xp.float64, device=self.backend.device)
        shared = self.source.shares_passes(vectors.shape[0] * (count + EXTRA_VECTORS))
        while values.shape[0] < count:
            with self.backend.between_passes(usual_basis(count) ** 3) if shared else nullcontext():
                pairs = self._converge(
                    count - values.shape[0], vectors, values[0] if values.shape[0] else 0.0
                )
            if pairs.outcome == "slow" or (pairs.outcome != "converged" and self.exact_cost < MAX_PASSES):
                return None
            if pairs.outcome == "graded":
                self.deflated, self.epsilon = True, accuracy.EPSILON_64
                continue
            if pairs.outcome == "exhausted":
                warn(
                    f"Krylov iteration did not converge in {MAX_PASSES} passes: variances may be "
                    f"{pairs.worst:.0e} wrong, relatively. Raise tol to accept that, or change n_components.",
                    AccuracyWarning,
                )
            values = xp.concat([values, pairs.values])
            vectors = xp.concat([vectors, pairs.vectors], axis=1)
        order = xp.argsort(-values, stable=True)
        return _Pairs(xp.take(values, order), xp.take(vectors, order, axis=1), "converged")

    def _converge(self, count: int, found: Array, largest_found: Array) -> _Pairs:
        """Up to `count` leading pairs of C in the space orthogonal to `found`."""
        xp, problem = self.xp, self.problem
        size = problem.summary.n_columns
        block_size = min(count + EXTRA_VECTORS, problem.n_varying - found.shape[1])
        start = xp.where(
            problem.varies[:, None], self.backend.noise((size, block_size), problem.request.seed), 0.0
        )
        space = KrylovSpace(partial(self._apply, found), start, found)
        history: list[float] = []
        while True:
            values, lengths = space.values[:block_size], space.residual_lengths(block_size)
            kept, allowed = count, self.tolerance * values
            # Early estimates of the smallest are too low, so they are trusted only after a few passes.
            trusted = len(history) >= 2 or bool(xp.all((lengths <= allowed)[:count]))
            largest, smallest = float(values[0]), float(values[count - 1])
            graded = trusted and 4 * self.epsilon * largest > self.tolerance * smallest
            if graded and not self.deflated:
                return _Pairs(values, None, "graded")
            if trusted and found.shape[1]:
                vectors = space.vectors(block_size)
                # Only rounding noise is left, and that never converges.
                if bool(xp.all(values <= accuracy.noise_floor(problem, largest_found, vectors))):
                    return _Pairs(values[:count], vectors[:, :count], "converged")
            if graded:
                kept = int(xp.count_nonzero(values[:count] >= _DEFLATED_SPAN * largest))
                allowed = xp.full_like(values, _DEFLATED_TOLERANCE * largest)
            excess = lengths / xp.where(allowed > 0, allowed, self.epsilon**2)
            history.append(float(xp.max(excess[:kept])))
            if outcome := "converged" if history[-1] <= 1 else self._reason_to_stop(history):
                vectors = _polished(values[:kept], space.vectors(kept), space.images(kept), self.tolerance)
                return _Pairs(values[:kept], vectors, outcome, history[-1] * self.tolerance)
            space.grow(xp.nonzero(excess > 1)[0], basis_limit(size, block_size))

    def _reason_to_stop(self, history: list[float]) -> str:
        remaining = 0.0
        if len(history) >= 3:
            # Convergence speeds up as the basis grows, so the latest rate overstates what is left.
            gain = max(math.log(history[-2] / history[-1]), 0.05)
            remaining = min(math.log(history[-1]) / gain / 2, MAX_PASSES / 4)
        if max(remaining, self.passes) > self.exact_cost:
            return "slow"
        return "exhausted" if self.passes >= MAX_PASSES else ""

    def _apply(self, found: Array, vectors: Array) -> Array:
        """C @ vectors, without the directions already found."""
        problem = self.problem
        self.passes += 1
        preparation = problem.preparation
        work = partial(
            _scatter_times, preparation.centre, preparation.for_centred_rows(vectors), self.deflated
        )
        images = move(self.source.reduce(work, operator.iadd, math.prod(vectors.shape)), self.backend)
        images = images * (preparation.factor[:, None] / problem.divisor)
        for _ in range(2 if found.shape[1] else 0):
            images -= found @ (found.T @ images)
        return images


def _scatter_times(centre: Centre, matrix: Array, widened: bool, block: Block) -> Array:
    return (block.widened() if widened else block).scatter_times(centre, matrix)


def _polished(values: Array, vectors: Array, images: Array, tolerance: float) -> Array:
    """One free power step, Cv/θ, which makes the entries of small columns, and so their loadings, right."""
    xp, residuals = namespace(vectors), images - vectors * values
    small = xp.linalg.vector_norm(residuals, axis=0) < min(100 * tolerance, 0.1) * values
    vectors = vectors + xp.where(small, residuals / xp.where(small, values, 1.0), 0.0)
    return vectors @ xp.linalg.inv(xp.linalg.cholesky(vectors.T @ vectors).T)
