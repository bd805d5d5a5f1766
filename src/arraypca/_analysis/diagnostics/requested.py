"""What was asked for beyond the analysis, worked out once for all the outputs."""

from typing import NamedTuple

from ..fitted import Fitted
from ..naming import Rotating
from ..not_applicable import NotApplicableError, outcome
from .bootstrap import Bootstrap, bootstrap
from .rotation import Rotated, rotate

SEED = 0


class RequestedChecks(NamedTuple):
    """The rotation and the intervals are None if they were not asked for, and the reason if they do not apply."""

    choice: Rotating | None
    rotation: Rotated | NotApplicableError | None
    resamples: int | None
    #: Those of the components, and then those of the rotation if it applies.
    intervals: list[Bootstrap] | NotApplicableError | None
    #: Whether the other checks were asked for too, and so may take long.
    diagnostics: bool

    @property
    def rotated(self) -> Rotated | None:
        return self.rotation if isinstance(self.rotation, Rotated) else None


def run_checks(
    fitted: Fitted, choice: Rotating | None, resamples: int | None, *, diagnostics: bool = False
) -> RequestedChecks:
    rotation = None if choice is None else outcome(lambda: rotate(fitted, choice))
    checks = RequestedChecks(choice, rotation, resamples, None, diagnostics)
    if resamples is None:
        return checks
    return checks._replace(intervals=outcome(lambda: bootstrap(fitted, resamples, SEED, checks.rotated)))
