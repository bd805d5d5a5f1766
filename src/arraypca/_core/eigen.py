"""Leading eigenpairs of a symmetric operator with no negative eigenvalue: a matrix, or a pass over the rows.

Block Lanczos, in stages. A round multiplies one vector for each pair that is still sought. Where products are cheap
it does so a few at a time, which reaches higher powers and so needs about half as many vectors. Each stage locks the
pairs that it has found, and the next works in the space orthogonal to them.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Literal, NamedTuple

from .._backends import EPSILON, HOST, Array, backend_of, move, move_all
from .._costs import EXTRA_VECTORS, basis_limit, matrix_pace
from .lanczos import KrylovSpace
from .request import Plan, Request
from .spectrum import fewest_exceeding, sorted_eigenpairs

EPSILON_64 = EPSILON["float64"]
MAX_ROUNDS = 500
# Even a flat spectrum seldom needs more narrow rounds than this.
_USUAL_ROUNDS = 22
_FIRST_COUNT_FOR_SHARE = 20
# A looser rule stops before the leading directions have all appeared.
_LOOSEST_TOLERANCE = 1e-2
# Of a matrix: near what rounding has put into it, so that iterating is as exact as a dense solver.
_MATRIX_TOLERANCE = {"float32": 1e-6, "float64": 1e-12}
# Values within this many tolerances of each other may be copies of one. A loose rule would make most of them so.
_CROWD_SPAN, _LOOSEST_NARROW_TOLERANCE = 10, 1e-4
# A product is wrong by about this many ε of the largest eigenvalue that is not locked.
_ROUNDINGS = 4
# A stage locks no pair below this share of its largest. float32 products reach no pair below the second, of all.
_LOCKED_SPAN, _FLOAT32_SPAN = 1e-3, 1e-4
# An earlier answer knows nothing of a direction that is new, so noise is added to it: this much, and
# enough for removing it to take rounds in which such a direction grows.
_BLUR, _BLUR_TOLERANCES = 0.02, 400
# A filter lifts the last wanted pair to cosh of the first of these, and the largest to no more than of the second.
_LIFT, _LARGEST_LIFT = 2, 4
# BLAS starts no threads for a smaller eigenproblem, and limiting them would be much of its time.
_NEVER_THREADED = 100

# A Chebyshev polynomial's degree, and the value up to which it damps.
_Filter = tuple[int, float]


class Operator(NamedTuple):
    #: From vectors, and whether to multiply in float64, to their images.
    apply: Callable[[Array, bool], Array]
    #: Its diagonal and the sum of that; and how many of its entries are not 0.
    diagonal: Array
    trace: float
    rank: int
    #: Of a product that is not widened.
    epsilon: float
    #: From a count of pairs to the library's settings while they are sought.
    settings: Callable[[int], AbstractContextManager[Any]]
    #: From the largest eigenvalue and some vectors to the values that are only noise.
    noise_floor: Callable[[float, Array], Array]
    has_faint_columns: bool = False


class _Stage(NamedTuple):
    #: "graded" needs wider products, "crowded" wider steps, "flat" a filter, and "short" more pairs. "slow" gives up.
    outcome: Literal["converged", "graded", "crowded", "flat", "short", "slow"]
    space: KrylovSpace
    #: How many of its pairs have converged.
    found: int = 0


class Search:
    """A pair is found when ‖Cv − θv‖ ≤ tolerance · θ, which bounds its eigenvalue's relative error by that.

    It gives up if it expects to need more further rounds than the plan's fallback costs, or twice as many in all.
    """

    def __init__(self, operator: Operator, tolerance: float, plan: Plan, seed: int) -> None:
        self._operator, self._backend = operator, backend_of(operator.diagonal)
        self._tolerance, self._patience, self._seed = (
            min(tolerance, _LOOSEST_TOLERANCE),
            plan.fallback_rounds,
            seed,
        )
        self._width = plan.width if tolerance <= _LOOSEST_NARROW_TOLERANCE else None
        self._degree, self._has_cheap_products = plan.degree, plan.degree > 1
        # Where products cost far more than the algebra, a longer basis saves some of them.
        self._shortest_block = 0 if plan.degree else 32
        #: In rounds: so far, and for each product of this stage.
        self._spent = self._cost = 0.0
        #: Whether the pairs span so much that products are in float64, and the last may be only noise.
        self.widened = plan.widened
        #: The locked pairs, with their values on the host.
        self.values, self.vectors = HOST.xp.zeros(0), self._backend.zeros((operator.diagonal.shape[0], 0))

    def find(self, wanted: int, request: Request, guess: Array | None, affords: Callable[[int], Any]) -> bool:
        """The `wanted` pairs, or for a share of the variance only enough of them; or else give up.

        `guess` has about their span, as columns of unit length. `affords` tells whether to look for so many.
        """
        xp, backend, share = self._backend.xp, self._backend, request.n_components
        total = share * self._operator.trace if isinstance(share, float) else math.inf
        count = min(_FIRST_COUNT_FOR_SHARE, wanted) if isinstance(share, float) else wanted
        start = None if guess is None or self._operator.has_faint_columns else self._blurred(guess)
        polynomial: _Filter | None = None
        while (known := self.values.shape[0]) < wanted and (lacking := total - self.values.sum()) >= 0:
            if count == known:
                count = min(2 * count, wanted)
            if not affords(count):
                return False
            with self._operator.settings(count):
                outcome, space, found = self._stage(count - known, start, polynomial, lacking, count < wanted)
                if outcome == "slow":
                    return False
                if found:
                    values, vectors = self._finished(space, found, filtered=polynomial is not None)
                    self.values = HOST.xp.concat([self.values, values])
                    self.vectors = xp.concat([self.vectors, vectors], axis=1)
            self.widened |= outcome == "graded"
            self._width = None if outcome in ("crowded", "graded") else self._width
            polynomial = (
                self._polynomial(space.values, count - known, polynomial) if outcome == "flat" else None
            )
            # Beside far larger pairs, the other Ritz vectors are mostly rounding.
            resumes = known + found < count and outcome != "crowded" and not self.widened
            start = space.vectors(count - known + EXTRA_VECTORS)[:, found:] if resumes else None
            if outcome == "short":  # No further value is above the last, and they seldom stay that large.
                values = space.values[: count - known]
                fewest = (lacking - values.sum()) / (values[-1] or 1)
                count = int(min(count + max(count, 2 * fewest), wanted))
        order = HOST.xp.argsort(-self.values, stable=True)
        self.values, self.vectors = self.values[order], backend.take(self.vectors, order, axis=1)
        return True

    def _stage(
        self, most: int, start: Array | None, polynomial: _Filter | None, lacking: float, may_grow: bool
    ) -> _Stage:
        """Up to `most` pairs, but no more than it takes for their values to exceed `lacking`."""
        operator, xp = self._operator, HOST.xp
        block = min(max(most + EXTRA_VECTORS, self._width or 0), operator.rank - self.values.shape[0])
        width = min(self._width or block, block)
        apply = self._apply if polynomial is None else partial(_chebyshev, self._apply, *polynomial)
        self._cost = width / block * (2 if self.widened and operator.epsilon > EPSILON_64 else 1)
        self._cost /= 1 if polynomial is None else 2  # A filter's products come without their algebra.
        space = KrylovSpace(apply, self._start(start, width), self.vectors, block)
        if width < block and space.size < block:
            return _Stage("crowded", space)
        # A filter's residual bounds the operator's own only after division by the lift beyond 1.
        tolerance = self._tolerance * (1 if polynomial is None else 1 - 1 / math.cosh(_LIFT))
        epsilon = EPSILON_64 if self.widened else operator.epsilon
        history: list[float] = []
        rounds = 1
        while True:
            values, lengths = space.values[:block], space.residual_lengths(block)
            count = most if lacking == math.inf else min(fewest_exceeding(values, lacking), most)
            rounding, found, allowed = _ROUNDINGS * epsilon * float(values[0]), count, tolerance * values
            # Early estimates of the smallest are too low, so they are trusted only after a few rounds.
            trusted = len(history) >= 2 or bool(xp.all((lengths <= allowed)[:count]))
            falls_short = may_grow and (values + lengths)[:most].sum() <= lacking
            if trusted and falls_short and rounding < allowed[count - 1]:
                return _Stage("short", space)
            if trusted and self.widened and self._is_noise(space, block):  # That would never converge.
                return _Stage("converged", space, count)
            if rounding > allowed[count - 1]:
                # Lock the largest pairs, found to rounding, so that the others show.
                span = min(max(_LOCKED_SPAN, 4 * _ROUNDINGS * epsilon / tolerance), 0.25)
                largest = int(xp.count_nonzero(values[:count] >= span * values[0]))
                reaches = self.widened or polynomial is not None or self._suits_float32(values, count)
                if trusted and not reaches:
                    return _Stage("graded", space)
                if trusted or (reaches and xp.all(lengths[:largest] <= rounding)):
                    found, allowed = largest, xp.full(block, rounding)
            excess = lengths / xp.where(allowed > 0, allowed, epsilon**2)
            history += [float(xp.max(excess[:found]))] * rounds
            if history[-1] <= 1:
                crowded = width < most and _is_crowded(values[:found], width, tolerance)
                return _Stage("crowded", space) if crowded else _Stage("converged", space, found)
            remaining = _remaining_rounds(history)
            if max(remaining, (self._spent + remaining) / 2) > self._patience or self._spent > MAX_ROUNDS:
                return _Stage("slow", space)
            may_filter = found == most and lacking == math.inf and remaining > 3
            if may_filter and self._polynomial(values, count, polynomial):
                return _Stage("flat", space)
            # Each look solves an eigenproblem, which far from the end is better saved.
            far = remaining > 4 or (self._has_cheap_products and (remaining > 1 or len(history) < 3))
            rounds = 2 if far and found == count and polynomial is None else 1
            limit = basis_limit(self.vectors.shape[0], max(block, self._shortest_block))
            space.grow(xp.nonzero(excess > 1)[0], limit, rounds)

    def _noise(self, count: int) -> Array:
        """Of about unit length. Images are in proportion to the columns' deviations, and so all rounding is too."""
        operator = self._operator
        shares = self._backend.xp.sqrt(operator.diagonal / operator.trace)[:, None]
        return self._backend.noise((shares.shape[0], count), self._seed) * shares

    def _blurred(self, guess: Array) -> Array:
        """Evenly in every column, since beside a large one the others have almost no share of the trace."""
        operator, backend = self._operator, self._backend
        size = max(_BLUR, _BLUR_TOLERANCES * self._tolerance) / math.sqrt(operator.rank)
        noise = backend.noise(guess.shape, self._seed + 1)
        return guess + backend.xp.where(operator.diagonal[:, None] > 0, size * noise, 0.0)

    def _start(self, known: Array | None, width: int) -> Array:
        if known is None:
            return self._noise(width)
        if known.shape[1] > width:
            return known @ self._backend.noise((known.shape[1], width), self._seed)
        return self._backend.xp.concat([known, self._noise(width - known.shape[1])], axis=1)

    def _apply(self, vectors: Array) -> Array:
        """Without the directions that are locked."""
        self._spent += self._cost
        images = self._operator.apply(vectors, self.widened)
        for _ in range(2 if self.values.shape[0] else 0):
            images = images - self.vectors @ (self.vectors.T @ images)
        return images

    def _is_noise(self, space: KrylovSpace, count: int) -> bool:
        if not self.values.shape[0]:
            return False
        floor = self._operator.noise_floor(float(self.values[0]), space.vectors(count))
        return bool(HOST.xp.all(space.values[:count] <= move(floor, HOST)))

    def _suits_float32(self, values: Array, count: int) -> bool:
        """Locking takes away the rounding that the largest pairs bring, but not that of the whole trace."""
        operator, smallest = self._operator, float(values[count - 1])
        largest = float(self.values[0] if self.values.shape[0] else values[0])
        reaches = operator.epsilon**2 * operator.trace < (self._tolerance / 2) ** 2 * smallest
        return operator.epsilon > EPSILON_64 and reaches and smallest > _FLOAT32_SPAN * largest

    def _polynomial(self, values: Array, count: int, current: _Filter | None) -> _Filter | None:
        """The degree and the cut of a Chebyshev filter, if products are cheap enough and the values flat enough.

        One that is in use is replaced once the Ritz values have risen far above its cut.
        """
        if current is not None:
            if values[count - 1] < math.cosh(2 * _LIFT):
                return None
            values = current[1] * HOST.xp.cosh(HOST.xp.acosh(values[:count]) / 2 / current[0]) ** 2
        for degree in range(self._degree, 2, -1):
            cut = float(values[count - 1]) / math.cosh(_LIFT / 2 / degree) ** 2
            if cut > 0 and degree * math.acosh(2 * float(values[0]) / cut - 1) <= _LARGEST_LIFT:
                return degree, cut
        return None

    def _finished(self, space: KrylovSpace, count: int, filtered: bool) -> tuple[Array, Array]:
        """After one power step, Cv/θ, which makes the entries of small columns, and so their loadings, right."""
        backend, xp, operator = self._backend, self._backend.xp, self._operator
        values, vectors = backend.from_host(space.values[:count]), space.vectors(count)
        # A basis that reaches far below these values is large in faint columns, and hides them in its rounding.
        deep = space.values[-1] < (operator.epsilon / self._tolerance) ** 2 * space.values[0]
        if filtered or deep or self.widened or operator.has_faint_columns:
            images = self._apply(vectors)
            values = xp.sum(vectors * images, axis=0) if filtered else values
            residuals = images - vectors * values
        else:
            residuals = space.residuals(count)
        small = xp.linalg.vector_norm(residuals, axis=0) < min(100 * self._tolerance, 0.1) * values
        vectors = vectors + xp.where(small, residuals / xp.where(small, values, 1.0), 0.0)
        gram, values = move_all((vectors.T @ vectors, values), HOST)
        return values, vectors @ backend.from_host(HOST.xp.linalg.inv(HOST.xp.linalg.cholesky(gram).T))


def _chebyshev(apply: Callable[[Array], Array], degree: int, cut: float, vectors: Array) -> Array:
    """The images under the polynomial that stays within ±1 from 0 to `cut`, and grows fastest above."""
    before, now = vectors, apply(vectors) * (2 / cut) - vectors
    for _ in range(degree - 1):
        after = apply(now)
        after *= 2 / cut
        after -= now
        after *= 2
        after -= before
        before, now = now, after
    return now


def _is_crowded(values: Array, width: int, tolerance: float) -> bool:
    """Steps of `width` vectors find at most that many copies of a value, so half as many are suspect."""
    run = width // 2
    return bool(HOST.xp.any(values[run:] >= (1 - _CROWD_SPAN * tolerance) * values[:-run]))


def _remaining_rounds(history: list[float]) -> float:
    if len(history) < 3:
        return 0.0
    # Convergence speeds up as the basis grows, so the latest rate overstates what is left. Early on it says little.
    gain = max(math.log(history[-3] / history[-1]) / 2, 0.05)
    return min(math.log(history[-1]) / gain / 2, max(_USUAL_ROUNDS - len(history), len(history)))


def matrix_eigenpairs(
    matrix: Array, wanted: int, request: Request, precision: str, guess: Callable[[], Array | None]
) -> tuple[Array, Array]:
    """The leading pairs, descending, of a matrix of products of this precision: by iteration where that is cheaper.

    For a share of the variance, there may be fewer than `wanted`, but enough. Only an iteration calls `guess`.
    """
    backend, size = backend_of(matrix), matrix.shape[0]
    first = min(_FIRST_COUNT_FOR_SHARE, wanted) if isinstance(request.n_components, float) else wanted
    pace = partial(matrix_pace, size, wanted=wanted, precision=precision, accelerated=backend.accelerated)
    if route := pace(first):
        diagonal = backend.diagonal(matrix)
        trace, rank = move_all((backend.xp.sum(diagonal), backend.xp.count_nonzero(diagonal)), HOST)

        def noise_floor(largest: float, vectors: Array) -> Array:
            return size**0.5 * EPSILON_64 * (diagonal @ (vectors * vectors) + EPSILON_64 * largest)

        operator = Operator(
            lambda vectors, _: (vectors.T @ matrix).T,  # BLAS is faster with the thin operand first.
            *(diagonal, float(trace), int(rank), EPSILON_64),
            lambda _: backend.between_passes(size**3),
            noise_floor,
        )
        plan = Plan("matrix", "dense", route[1], route[0].width, min(route[0].degree, 1), widened=True)
        search = Search(operator, max(request.tolerance, _MATRIX_TOLERANCE[precision]), plan, request.seed)
        if search.find(wanted, request, guess(), affords=lambda count: 2 * count < rank and pace(count)):
            return backend.from_host(search.values), search.vectors
    # A few pairs gain little from threads, which would then spin during the next pass.
    few = size > _NEVER_THREADED and HOST.solves_few_eigenpairs(size, wanted)
    with backend.between_passes(4 * size**3) if few else nullcontext():
        return sorted_eigenpairs(matrix, wanted)
