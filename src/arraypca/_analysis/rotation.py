"""`Rotation`: the public face of a rotation's record."""

from functools import cached_property
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from . import frames
from .diagnostics import bootstrap
from .diagnostics.rotation import Rotated, rotated_scores, with_eta2
from .fitted import Fitted
from .naming import Rotating
from .new_rows import transform_options, with_new_rows
from .output import notebook
from .output.notes import findings
from .row_results import own_rows
from .solution import Solution

if TYPE_CHECKING:
    from pandas import DataFrame


class Rotation(Solution):
    """The kept components turned towards a simpler pattern: RC1, RC2, …, by descending variance.

    It has the tables and plots of an `Analysis`. After promax or oblimin, `loadings` are regression weights.
    """

    def __init__(self, analysis: Any, unrotated: Fitted, rotated: Rotated) -> None:
        self._analysis, self._unrotated, self._rotated = analysis, unrotated, rotated
        self._fitted = rotated.solution

    @property
    def method(self) -> str:
        return self._rotated.choice.method

    @property
    def summary(self) -> "DataFrame":
        """Each component's `variance`, `ratio` and `cumulative` ratio. The total is as before rotation."""
        return frames.summary(self._fitted)

    @property
    def correlations(self) -> "DataFrame":
        """Between the components' scores: the identity after varimax."""
        return frames.component_correlations(self._fitted)

    @cached_property
    def scores(self) -> "DataFrame":
        """Rows used × components, read on first use. Each has variance 1, or less with pairwise blanks."""
        return own_rows(self._fitted).frame("scores")

    @property
    def structure(self) -> "DataFrame":
        """Active columns × components: the correlation of the column with the score. After varimax, `loadings`."""
        return frames.structure(self._fitted)

    @property
    def supplementary_eta2(self) -> "DataFrame":
        """Supplementary columns of categories × components: the share of the score's variance between them."""
        return frames.supplementary_eta2(with_eta2(self._fitted))

    def bootstrap(self, n: int = 1000, seed: int | None = 0) -> "bootstrap.Bootstrap":
        """95% intervals for the `ratios` and `loadings`. Each resample is rotated anew, and matched to this one."""
        return bootstrap.bootstrap(self._unrotated, n, seed, self._rotated)[-1]

    def transform(self, new: Any, *, missing: str | None = None, **options: Any) -> "DataFrame":
        """The rotated scores of new rows, which are read as `Analysis.transform` reads them."""
        given = transform_options(missing, options)
        return with_new_rows(self._unrotated, new, given, lambda rows: rotated_scores(rows, self._rotated))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what `Analysis.save` writes, and so no rows."""
        method, normalize, (flip, names) = self._rotated.choice
        return methodcaller("rotate", method, normalize=normalize, flip=flip, names=dict(names)), (
            self._analysis,
        )

    def __repr__(self) -> str:
        tables = f"{self.method} rotation\n{self.summary.round(4)!r}\n\n{self.loadings.round(4)!r}"
        return "\n\n".join([tables, *(note.text for note in findings(self._fitted, "en"))])

    def _repr_html_(self) -> str:
        return notebook.of_rotation(self._rotated)


def choice_of(rotate: "str | Rotation | None", fitted: Fitted) -> Rotating | None:
    """Of an output's `rotate`. None, or the same method, stands for the rotation that the analysis was saved with."""
    saved = fitted.provenance.rotation
    if not isinstance(rotate, Rotation):
        return saved if rotate is None or (saved and saved.method == rotate) else Rotating(rotate)
    theirs = rotate._unrotated.loadings  # noqa: SLF001
    if theirs.shape != fitted.loadings.shape or abs(theirs - fitted.loadings).max() > 1e-9:
        raise ValueError("This rotation is of another analysis. Call rotate() on this one, and pass that.")
    return rotate._rotated.choice  # noqa: SLF001
