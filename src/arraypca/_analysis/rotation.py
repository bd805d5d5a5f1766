"""`Rotation`: the public face of a rotation's record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from .diagnostics.rotation import Rotated, rotated_scores
from .fitted import Fitted
from .new_rows import transform_options, with_new_rows
from .output import notebook
from .row_results import own_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Rotation:
    """The kept components turned towards a simpler pattern: RC1, RC2, …, by descending variance."""

    method: str
    loadings: "DataFrame"
    """Active columns × components. After promax or oblimin these are the pattern: regression weights."""
    summary: "DataFrame"
    """Each component's `variance`, `ratio` and `cumulative` ratio. The total is as before rotation."""
    correlations: "DataFrame"
    """Between the components' scores: the identity after varimax."""
    _fitted: Fitted = field(repr=False)
    _rotated: Rotated = field(repr=False)
    _analysis: Any = field(repr=False)

    @cached_property
    def scores(self) -> "DataFrame":
        """Rows used × components, read on first use. Each has variance 1, or less with pairwise blanks."""
        return rotated_scores(own_rows(self._fitted), self._rotated)

    @property
    def structure(self) -> "DataFrame":
        """Active columns × components: the correlation of the column with the score. After varimax, `loadings`."""
        return self._rotated.structure

    def transform(self, new: Any, *, missing: str | None = None, **options: Any) -> "DataFrame":
        """The rotated scores of new rows, which are read as `Analysis.transform` reads them."""
        given = transform_options(missing, options)
        return with_new_rows(self._fitted, new, given, lambda rows: rotated_scores(rows, self._rotated))

    def plot_scores(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        color: Any = None,
        ellipses: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The rows on two rotated components, as in `Analysis.plot_scores`."""
        from .output import plots

        return plots.scores(self._fitted, ax, plots.Look(color, lang, components, ellipses), self._rotated)

    def plot_loadings(
        self, ax: "Axes | None" = None, *, components: Sequence[int] | None = None, lang: str = "en"
    ) -> "Axes":
        """Each column's loadings on these components, counted from 1."""
        from .output import plots

        return plots.loadings(
            plots.Pattern.of(self._fitted, self._rotated), ax, components=components, lang=lang
        )

    def plot_circle(
        self, ax: "Axes | None" = None, *, components: tuple[int, int] = (1, 2), lang: str = "en"
    ) -> "Axes":
        """The columns' loadings on two components, as arrows in the unit circle."""
        from .output import plots

        return plots.circle(
            plots.Pattern.of(self._fitted, self._rotated), ax, components=components, lang=lang
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what `Analysis.save` writes, and so no rows."""
        return methodcaller("rotate", self.method), (self._analysis,)

    def __repr__(self) -> str:
        return f"{self.method} rotation\n{self.summary.round(4)!r}\n\n{self.loadings.round(4)!r}"

    def _repr_html_(self) -> str:
        return notebook.of_rotation(self._fitted, self._rotated)
