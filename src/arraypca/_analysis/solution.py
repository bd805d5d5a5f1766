"""`Solution`: the tables and plots that an `Analysis` and a `Rotation` share."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import frames
from .fitted import Fitted
from .row_results import own_rows, placed_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series


class Solution:
    """Components count from 1. Each plot takes a `title`, or "" for none, and `lang`, which is "en" or "ja"."""

    _fitted: Fitted

    @property
    def loadings(self) -> "DataFrame":
        """Active numbers × components: the correlation of the column with the score."""
        return frames.loadings(self._fitted)

    @property
    def communalities(self) -> "Series":
        """The share of each active column's variance that the kept components hold."""
        return frames.communalities(self._fitted)

    @property
    def variable_cos2(self) -> "DataFrame":
        """Active columns × components: the share of the column's variance that the component holds."""
        return frames.variable_cos2(self._fitted)

    @property
    def variable_contributions(self) -> "DataFrame":
        """Active columns × components: the column's share of the component. Each component's sum to 1."""
        return frames.variable_contributions(self._fitted)

    @cached_property
    def row_contributions(self) -> "DataFrame":
        """Rows used × components: the row's share of the component's variance. Each component's sum to 1."""
        return own_rows(self._fitted).frame("row_contributions")

    @property
    def supplementary_loadings(self) -> "DataFrame":
        """Supplementary columns of numbers × components: as `loadings`."""
        return frames.supplementary_loadings(self._fitted)

    @property
    def category_scores(self) -> "DataFrame":
        """(Column, category) × components: the mean score of the category's rows. Active columns come first."""
        return frames.category_scores(self._fitted)

    @property
    def category_v_tests(self) -> "DataFrame":
        """As `category_scores`, in standard errors. Beyond ±2, the category stands apart on that component."""
        return frames.category_v_tests(self._fitted)

    @property
    def supplementary_scores(self) -> "DataFrame":
        """Supplementary rows × components: where each lies."""
        return placed_scores(self._fitted).copy()

    def plot_scores(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        color: Any = None,
        ellipses: str | None = None,
        confidence: float = 0.95,
        labels: Any = None,
        palette: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The rows on two components.

        `color` is a column's name, or a value for each row; `palette` has the groups' colours, as a list, a mapping
        or a colour map's name. `ellipses` draws for each group the ellipse that holds its rows ("data") or its true
        centre ("mean"), with that `confidence`. `labels` are the rows to name: "all", "none", a count or a list.
        """
        return self._plot("scores", locals())

    def plot_loadings(
        self,
        ax: "Axes | None" = None,
        *,
        components: Sequence[int] | None = None,
        columns: Any = None,
        sort: bool | None = None,
        cutoff: float | None = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The loadings of some `columns`, a count or a list, on these components.

        `sort` groups them by component, as is usual after a rotation. Those smaller than `cutoff` are blank.
        """
        return self._plot("loadings", locals())

    def plot_circle(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        columns: Any = None,
        color: str | None = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The loadings of some `columns`, a count or a list, as arrows. `color` is "cos2" or "contribution"."""
        return self._plot("circle", locals() | {"color": None, "arrow_color": color})

    def plot_biplot(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        color: Any = None,
        ellipses: str | None = None,
        confidence: float = 0.95,
        labels: Any = None,
        columns: Any = None,
        palette: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The rows as in `plot_scores`, with the arrows of some `columns` and the active categories."""
        return self._plot("biplot", locals())

    def plot_contributions(
        self,
        ax: "Axes | None" = None,
        *,
        components: int | Sequence[int] = 1,
        columns: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """Each column's share of a component, or of several together, as bars."""
        return self._plot("contributions", locals())

    def plot_categories(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        columns: Any = None,
        palette: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The categories on two components, coloured by their column. `columns` is a list of those, or a count."""
        return self._plot("categories", locals())

    def _plot(self, name: str, arguments: dict[str, Any]) -> "Axes":
        from .output import plots

        return plots.PLOTS[name].draw(self._fitted, arguments["ax"], plots.Look.of(arguments))
