"""A few eigenpairs by block Krylov iteration, each step one pass that computes Zᵀ(ZV)."""

import math
import operator
from functools import partial
from typing import NamedTuple

from ..._backends import Array, move, namespace
from ..._errors import AccuracyWarning, warn
from ..._sources import Block, Centre, Source
from .. import accuracy
from ..problem import Problem, Solution
from ..spectrum import sorted_eigenpairs

# A pair is found when ‖Cv − θv‖ ≤ tol·θ, which bounds the eigenvalue's relative error by tol.
_TOLERANCE = {"float32": 5e-5, "float64": 1e-8}
_ARPACK_TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
# Smaller blocks can miss a member of a cluster and still meet the stopping rule.
EXTRA_VECTORS = 10
MAX_PASSES = 500
_BASIS_BYTES = 2**28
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


def basis_limit(n_columns: int, block_size: int) -> int:
    return max(4 * block_size, min(12 * block_size, _BASIS_BYTES // (16 * n_columns)))


def solve(problem: Problem, source: Source, exact_cost: float) -> Solution | None:
    """None hands over to an exact solver, whose cost in passes is `exact_cost` (infinite if none fits)."""
    xp, request = problem.backend.xp, problem.request
    iteration = _Iteration(problem, source, exact_cost)
    share = request.n_components if isinstance(request.n_components, float) else None
    count = problem.wanted if share is None else min(_FIRST_COUNT_FOR_FRACTION, problem.limit)
    while (pairs := iteration.leading(count)) is not None:
        if share is None or count == problem.limit or float(xp.sum(pairs.values)) > share * problem.trace:
            floor = accuracy.noise_floor(problem, pairs.values[0], pairs.vectors)
            floor = floor if iteration.deflated else xp.zeros_like(floor)
            return Solution(problem, pairs.values, pairs.vectors, floor, "krylov")
        count = min(2 * count, problem.limit)
        iteration.require_room(count)
    return None


class _Iteration:
    def __init__(self, problem: Problem, source: Source, exact_cost: float) -> None:
        self.problem, self.source, self.exact_cost = problem, source, exact_cost
        self.backend, self.xp = problem.backend, problem.backend.xp
        defaults = _ARPACK_TOLERANCE if problem.request.solver == "arpack" else _TOLERANCE
        self.tolerance = max(problem.request.tol, defaults[problem.summary.precision])
        self.epsilon = problem.summary.epsilon
        self.deflated = False
        self.passes = 0

    def require_room(self, count: int) -> None:
        size = self.problem.summary.n_columns
        needed = 3 * 8 * size * basis_limit(size, count + EXTRA_VECTORS)
        if needed > self.backend.free_bytes():
            raise MemoryError(
                f"Reaching this share of the variance takes more than {count // 2} components, and looking for "
                f"{count} needs about {needed / 1e9:,.1f} GB. Ask for a smaller share, or for a count."
            )

    def leading(self, count: int) -> _Pairs | None:
        xp = self.xp
        values = xp.zeros(0, dtype=xp.float64, device=self.backend.device)
        vectors = xp.zeros((self.problem.summary.n_columns, 0), dtype=xp.float64, device=self.backend.device)
        while values.shape[0] < count:
            pairs = self._converge(count - values.shape[0], vectors, values[0] if values.shape[0] else 0.0)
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
        start = self.backend.noise((size, block_size), problem.request.seed)
        basis = _orthonormal(xp.where(problem.summary.varies[:, None], start, 0.0), found)
        images = self._apply(basis, found)
        projected = basis.T @ images
        history: list[float] = []
        while True:
            all_values, turn = sorted_eigenpairs((projected + projected.T) / 2, basis.shape[1])
            tracked = min(block_size, basis.shape[1])
            values, vectors = all_values[:tracked], basis @ turn[:, :tracked]
            residuals = images @ turn[:, :tracked] - vectors * values
            norms = xp.linalg.vector_norm(residuals, axis=0)
            largest, smallest = float(values[0]), float(values[count - 1])
            # Early estimates of the smallest are too low, so they are trusted only after a few passes.
            graded = 4 * self.epsilon * largest > self.tolerance * smallest and len(history) >= 2
            if graded and not self.deflated:
                return _Pairs(values, vectors, "graded")
            if found.shape[1] and len(history) >= 2:
                floor = accuracy.noise_floor(problem, largest_found, vectors)
                if bool(xp.all(values <= floor)):  # Only rounding noise is left, and that never converges.
                    return _Pairs(values[:count], vectors[:, :count], "converged")
            kept, allowed = count, self.tolerance * values
            if graded:
                kept = int(xp.count_nonzero(values[:count] >= _DEFLATED_SPAN * largest))
                allowed = xp.full_like(values, _DEFLATED_TOLERANCE * largest)
            excess = norms / xp.where(allowed > 0, allowed, self.epsilon**2)
            history.append(float(xp.max(excess[:kept])))
            outcome = "converged" if history[-1] <= 1 else self._reason_to_stop(history)
            open_pairs = xp.nonzero(excess > 1)[0]
            if not outcome:
                fresh = _orthonormal(xp.take(residuals, open_pairs, axis=1), found, basis)
                if not fresh.shape[1]:  # The basis spans an invariant subspace; what is left is rounding.
                    if len(history) < 3:
                        continue
                    outcome = "converged"
            if outcome:
                polished = _polished(values[:kept], vectors[:, :kept], residuals[:, :kept], self.tolerance)
                return _Pairs(values[:kept], polished, outcome, history[-1] * self.tolerance)
            del vectors, residuals
            if basis.shape[1] + fresh.shape[1] > basis_limit(size, block_size):
                best = turn[:, : basis.shape[1] // 2]
                basis, images, projected = basis @ best, images @ best, best.T @ projected @ best
            fresh_images = self._apply(fresh, found)
            across = basis.T @ fresh_images
            lower = xp.concat([across.T, fresh.T @ fresh_images], axis=1)
            projected = xp.concat([xp.concat([projected, across], axis=1), lower])
            basis = xp.concat([basis, fresh], axis=1)
            images = xp.concat([images, fresh_images], axis=1)

    def _reason_to_stop(self, history: list[float]) -> str:
        remaining = 0.0
        if len(history) >= 3:
            # Convergence speeds up as the basis grows, so the latest rate overstates what is left.
            gain = max(math.log(history[-2] / history[-1]), 0.05)
            remaining = min(math.log(history[-1]) / gain / 2, MAX_PASSES / 4)
        if max(remaining, self.passes) > self.exact_cost:
            return "slow"
        return "exhausted" if self.passes >= MAX_PASSES else ""

    def _apply(self, vectors: Array, found: Array) -> Array:
        """C @ vectors, without the directions already found."""
        problem = self.problem
        self.passes += 1
        factor = problem.factor[:, None]
        work = partial(_scatter_times, problem.centre, vectors * factor, self.deflated)
        images = move(self.source.reduce(work, operator.add, math.prod(vectors.shape)), self.backend)
        images = images * (factor / problem.divisor)
        for _ in range(2 if found.shape[1] else 0):
            images -= found @ (found.T @ images)
        return images


def _scatter_times(centre: Centre, matrix: Array, widened: bool, block: Block) -> Array:
    return (block.widened() if widened else block).scatter_times(centre, matrix)


def _orthonormal(vectors: Array, *bases: Array) -> Array:
    """An orthonormal basis for what the vectors add to the bases, by products alone, which are fast."""
    xp = namespace(vectors)
    for _ in range(2):
        vectors = vectors / xp.linalg.vector_norm(vectors, axis=0)
        for basis in bases:
            if basis.shape[1]:
                vectors -= basis @ (basis.T @ vectors)
        lengths, turn = xp.linalg.eigh(vectors.T @ vectors)
        first = int(xp.count_nonzero(lengths < 1e-12))
        if first == lengths.shape[0]:
            return vectors[:, :0]
        vectors = vectors @ (turn[:, first:] / xp.sqrt(lengths[first:]))
    return vectors


def _polished(values: Array, vectors: Array, residuals: Array, tolerance: float) -> Array:
    """One free power step, Cv/θ, which makes the entries of small columns, and so their loadings, right."""
    xp = namespace(vectors)
    small = xp.linalg.vector_norm(residuals, axis=0) < min(100 * tolerance, 0.1) * values
    vectors = vectors + xp.where(small, residuals / xp.where(small, values, 1.0), 0.0)
    return vectors @ xp.linalg.inv(xp.linalg.cholesky(vectors.T @ vectors).T)
