"""What is asked for, and the standardized eigenproblem that answers it."""

import math
from typing import NamedTuple

from .._backends import EPSILON, HUGE, TINY, Array, Backend
from .._sources import Centre
from .moments import Summary, about_zero, out_of_range_error
from .preparation import Preparation

_SMALLEST_VARIANCE = TINY["float64"] / EPSILON["float64"]


class Request(NamedTuple):
    #: A count, a fraction of the variance, "mle", or None for all.
    n_components: int | float | str | None = None
    standardize: bool = False
    ddof: float = 1
    #: One of scikit-learn's `svd_solver` names, or one of our solvers' own.
    solver: str = "auto"
    #: Krylov's stopping rule; 0 for the default.
    tol: float = 0.0
    seed: int = 0
    #: False takes the moments about 0.
    center: bool = True
    #: Whether to try the leanest solver even if it does not seem to fit: a truncated factor cannot shrink further.
    insists: bool = False
    #: One for each column, in float64 on the host. Solvers take only positive ones: see `weighting`.
    column_weights: Array | None = None

    @property
    def fixed_count(self) -> int | None:
        """The number of components, if it is known before solving."""
        return self.n_components if isinstance(self.n_components, int) else None


class Problem(NamedTuple):
    """C is the covariance of the prepared rows.

    Besides its weight, every column has the same gain, which keeps every product far from overflow.
    """

    request: Request
    #: The moments that are decomposed, and those about the mean. They differ only without centring.
    summary: Summary
    measured: Summary
    divisor: float
    #: Its centre has an anchor only for columns whose mean is large enough to cancel digits.
    preparation: Preparation
    #: False for a constant column, whose gain is 0.
    varies: Array
    #: What an eigenvalue of C is multiplied by to give an explained variance.
    unit: float
    #: The diagonal of C, and its sum.
    variances: Array
    trace: float
    n_varying: int
    #: ZZᵀ, which has C's eigenvalues, if it was measured instead of C.
    gram: Array | None = None

    @property
    def backend(self) -> Backend:
        return self.summary.backend

    @property
    def limit(self) -> int:
        """How many eigenvalues can differ from 0."""
        return min(self.n_varying, self.summary.n_used - (1 if self.request.center else 0))

    @property
    def wanted(self) -> int:
        """How many eigenpairs a solver must find."""
        count = self.request.fixed_count
        return self.limit if count is None else min(count, self.limit)

    @property
    def multiplied_variances(self) -> Array:
        """The part of C's diagonal that products of rows gave, and so rounded. Rows are centred in any case."""
        if self.request.center:
            return self.variances
        factor = self.preparation.factor
        return self.measured.variances * factor * factor * (self.summary.weight / self.divisor)

    def covariance(self) -> Array:
        """C, from a summary that holds the whole matrix."""
        xp, summary = self.backend.xp, self.summary
        factor = self.preparation.factor * math.sqrt(summary.weight / self.divisor)
        matrix = summary.covariance * factor
        matrix *= factor[:, None]
        if self.preparation.scale is None:
            return matrix
        return xp.where(
            xp.eye(summary.n_columns, dtype=xp.bool, device=self.backend.device), self.variances, matrix
        )


class Eigenpairs(NamedTuple):
    """Leading eigenpairs of a problem's C: values descending, vectors as columns."""

    problem: Problem
    values: Array
    vectors: Array
    #: For each pair, the value at or below which it is only rounding noise.
    floor: Array
    solver: str

    @classmethod
    def none(cls, problem: Problem, solver: str) -> "Eigenpairs":
        """For a request of no components, or data that does not vary."""
        none = problem.variances[:0]
        return cls(problem, none, problem.variances[:, None] * none, none, solver)


def standardize(measured: Summary, request: Request) -> Problem:
    """How to centre and scale the rows that have these moments."""
    summary = measured if request.center else about_zero(measured)
    xp, varies, precision = summary.backend.xp, summary.varies, summary.precision
    divisor = summary.divisor(request.ddof)
    if summary.n_used < 2 and request.center:
        raise ValueError("Found 1 sample with a positive weight, but PCA needs at least two rows.")
    variances = summary.variances * (summary.weight / divisor)
    largest = float(xp.max(variances))
    if not math.isfinite(largest):
        raise out_of_range_error("float64")
    underflowed = varies & (variances < _SMALLEST_VARIANCE)
    if bool(xp.any(underflowed)):
        if request.standardize or largest * EPSILON["float64"] ** 4 < _SMALLEST_VARIANCE:
            raise out_of_range_error("float64", int(xp.nonzero(underflowed)[0][0]))
        # Such as the far tails of a spectrum, which cannot affect any digit of an eigenvalue.
        varies, variances = varies & ~underflowed, xp.where(underflowed, 0.0, variances)
    ones = xp.astype(varies, xp.float64)
    deviations = xp.sqrt(variances)
    if request.standardize:
        margin = EPSILON[precision]
        extreme = varies & ((deviations < TINY[precision] / margin) | (deviations > HUGE[precision] * margin))
        if bool(xp.any(extreme)):
            raise out_of_range_error(precision, int(xp.nonzero(extreme)[0][0]))
        scale, unit = xp.where(varies, deviations, 1.0), 1.0
        gain = variances = ones
    else:
        if largest > HUGE[precision] or 0 < largest < TINY[precision]:
            raise out_of_range_error(precision)
        root = _root_near(largest)
        scale, unit = None, root * root
        gain, variances = ones / root, variances / unit
    if request.column_weights is not None:
        weights = summary.backend.from_host(request.column_weights)
        largest = float(xp.max(variances * weights))
        root = _root_near(largest)
        gain, variances, unit = (
            gain * xp.sqrt(weights) / root,
            variances * weights / root / root,
            unit * root * root,
        )
        if not (math.isfinite(largest) and 0 < unit < math.inf):
            raise out_of_range_error("float64")
    mean = summary.centre.mean
    near_zero = xp.abs(mean) <= deviations
    centre = Centre(
        xp.where(near_zero, 0.0, summary.centre.anchor), xp.where(near_zero, mean, summary.centre.offset)
    )
    trace, n_varying = float(xp.sum(variances)), int(xp.count_nonzero(varies))
    return Problem(
        request=request,
        summary=summary,
        measured=measured,
        divisor=divisor,
        preparation=Preparation(centre, scale, gain),
        varies=varies,
        unit=unit,
        variances=variances,
        trace=trace,
        n_varying=n_varying,
    )


def _root_near(variance: float) -> float:
    """A power of two, so that scaling by it rounds nothing."""
    return 2.0 ** (math.frexp(variance)[1] // 2 - 1)
