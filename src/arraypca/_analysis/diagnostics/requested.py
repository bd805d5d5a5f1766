"""What was asked for beyond the analysis, worked out once for all the outputs."""

from typing import NamedTuple

from ..fitted import Fitted
from ..not_applicable import NotApplicableError, outcome
from .bootstrap import Bootstrap, bootstrap
from .rotation import Rotated, rotate


class RequestedChecks(NamedTuple):
    """The rotation and the intervals are None if they were not asked for, and the reason if they do not apply."""

    method: str | None
    rotation: Rotated | NotApplicableError | None
    intervals: Bootstrap | NotApplicableError | None
    #: Whether the other checks were asked for too, and so may take long.
    diagnostics: bool


def run_checks(
    fitted: Fitted, method: str | None, resamples: int | None, *, diagnostics: bool = False
) -> RequestedChecks:
    rotation = None if method is None else outcome(lambda: rotate(fitted, method))
    intervals = None if resamples is None else outcome(lambda: bootstrap(fitted, resamples, seed=0))
    return RequestedChecks(method, rotation, intervals, diagnostics)
