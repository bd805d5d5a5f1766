"""From moments to the standardized eigenproblem, and what a solver makes of that."""

import math
from typing import NamedTuple

from .._backends import EPSILON, HOST, HUGE, TINY, Array, Backend, move, move_all
from .._backends.resolution import rounding_of
from .._kernels import Centre
from .preparation import Preparation
from .request import Request, check_count
from .summary import Summary, about_zero, out_of_range_error

_SMALLEST_VARIANCE = TINY["float64"] / EPSILON["float64"]
#: A column with less than this share of a variance is faint beside it.
FAINT = 1e-12


class Problem(NamedTuple):
    """C is the covariance of the prepared rows.

    Besides its weight, every column has the same gain, which keeps every product far from overflow.
    """

    request: Request
    #: Where C is decomposed, and where the arrays below are.
    backend: Backend
    #: The moments that are decomposed, which without centring are about 0.
    summary: Summary
    #: Those about the mean, where they were measured.
    measured: Summary
    divisor: float
    #: Its centre has an anchor only for columns whose mean is large enough to cancel digits.
    preparation: Preparation
    #: The numbers of the columns that are not constant. The others' gain is 0.
    varying: Array
    #: How many eigenvalues can differ from 0, and how many eigenpairs a solver must find.
    limit: int
    wanted: int
    #: What an eigenvalue of C is multiplied by to give an explained variance.
    unit: float
    #: The diagonal of C, and its sum.
    variances: Array
    trace: float
    #: The part of that diagonal which products of rows gave, and so rounded. Rows are centred in any case.
    multiplied_variances: Array
    has_faint_columns: bool
    #: The part of that diagonal which the rounding of the data could be, on the host.
    rounding_variances: Array

    @property
    def n_varying(self) -> int:
        return int(self.varying.shape[0])

    def guess(self) -> Array | None:
        """The request's, as columns here. The caller may have changed it in any way."""
        if self.request.guess is None:
            return None
        guess = move(self.request.guess, self.backend, "float64").T
        return self.backend.xp.where((abs(guess) <= 1) & (self.variances > 0)[:, None], guess, 0.0)

    def covariance(self) -> Array:
        """C, from a summary that holds the whole matrix."""
        xp, summary = self.backend.xp, self.summary
        multipliers = self.preparation.multipliers * math.sqrt(summary.weight / self.divisor)
        matrix = summary.covariance * multipliers
        matrix *= multipliers[:, None]
        if self.preparation.scale is None:
            return matrix
        on_diagonal = xp.eye(summary.n_columns, dtype=xp.bool, device=self.backend.device)
        return xp.where(on_diagonal, self.variances, matrix)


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


def standardize(measured: Summary, request: Request, backend: Backend = HOST) -> Problem:
    """How to centre and scale the rows that have these moments, to be decomposed on `backend`.

    That takes many small decisions, so they are made on the host, from one download of the columns' moments.
    """
    whole = measured.to(backend)
    about_mean = whole if backend is HOST else whole.diagonal().to(HOST)
    summary = about_mean if request.center else about_zero(about_mean.diagonal())
    xp, varies, precision = HOST.xp, summary.varies, summary.precision
    divisor = summary.divisor(request.ddof)
    if summary.n_used < 2 and request.center:
        raise ValueError("Found 1 sample with a positive weight, but PCA needs at least two rows.")
    variances = summary.variances * (summary.weight / divisor)
    smallest, largest = float(xp.min(variances)), float(xp.max(variances))
    if not math.isfinite(largest):
        raise out_of_range_error("float64")
    if smallest < _SMALLEST_VARIANCE and xp.any(underflowed := varies & (variances < _SMALLEST_VARIANCE)):
        if request.standardize or largest * EPSILON["float64"] ** 4 < _SMALLEST_VARIANCE:
            raise out_of_range_error("float64", int(xp.nonzero(underflowed)[0][0]))
        # Such as the far tails of a spectrum, which cannot affect any digit of an eigenvalue.
        varies, variances = varies & ~underflowed, xp.where(underflowed, 0.0, variances)
    if request.standardize:
        varies = varies & summary.beyond_rounding()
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
        weights = request.column_weights
        largest = float(xp.max(variances * weights))
        root = _root_near(largest)
        gain, variances = gain * xp.sqrt(weights) / root, variances * weights / root / root
        unit = unit * root * root
        if not (math.isfinite(largest) and 0 < unit < math.inf):
            raise out_of_range_error("float64")
    (anchor, offset), mean = summary.centre, summary.centre.mean
    # Not the summary's anchor, which may be one of the rows.
    nearest = xp.where(xp.abs(mean) <= deviations, 0.0, mean)
    centre = Centre(nearest, (anchor - nearest) + offset)
    check_count(request, summary.n_used, summary.n_columns)
    preparation, trace, multiplied = Preparation(centre, scale, gain), float(xp.sum(variances)), variances
    multipliers = preparation.multipliers
    rounding = rounding_of(summary.resolution, mean, deviations) * multipliers
    if not request.center:
        multiplied = about_mean.variances * multipliers * multipliers * (summary.weight / divisor)
    uneven = request.column_weights is not None or (scale is None and smallest / unit < FAINT * trace)
    has_faint_columns = uneven and bool(xp.any(varies & (variances < FAINT * trace)))
    arrays = preparation, xp.nonzero(varies)[0], variances, multiplied
    preparation, varying, variances, multiplied = arrays if backend is HOST else move_all(arrays, backend)
    count, limit = request.fixed_count, min(varying.shape[0], summary.n_used - (1 if request.center else 0))
    return Problem(
        request=request,
        backend=backend,
        summary=whole if request.center else about_zero(whole),
        measured=measured,
        divisor=divisor,
        preparation=preparation,
        varying=varying,
        limit=limit,
        wanted=limit if count is None else min(count, limit),
        unit=unit,
        variances=variances,
        trace=trace,
        multiplied_variances=multiplied,
        has_faint_columns=has_faint_columns,
        rounding_variances=rounding * rounding,
    )


def _root_near(variance: float) -> float:
    """A power of two, so that scaling by it rounds nothing."""
    return 2.0 ** (math.frexp(variance)[1] // 2 - 1)
