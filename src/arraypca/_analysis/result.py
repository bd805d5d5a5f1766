"""`Analysis`: the labelled results."""

import html
import os
from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core import interpretation
from .._core.imputation import Filler
from .._core.model import Model
from .._core.moments import Summary
from .._sources import Source
from .._store import replacing
from . import screen
from .account import Account
from .findings import Findings
from .fitting import as_source, choose_backend
from .inputs import open_table
from .outputs import checked_output
from .prepare import Reader
from .recipe import repeat
from .rows import RowResults, component_names
from .tables.base import Floats
from .trust.explanation import Extras
from .trust.methods import TrustMethods

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series


class Analysis(TrustMethods):
    """The results of `analyze`, as pandas objects labelled with your names and PC1, PC2, ….

    Every share is a fraction. `scores`, `row_cos2` and `row_contributions` are computed on first use, by
    reading the table again; an analysis that was saved and loaded does not have them.
    """

    def __init__(
        self,
        account: Account,
        findings: Findings,
        model: Model,
        moments: Summary | None,
        reader: Reader | None,
        backend: str | None,
        filler: Filler | None,
    ) -> None:
        self._account = account
        self._findings = findings
        self._model = model
        self._moments = moments
        self._reader = reader
        self._backend = backend
        self._filler = filler
        self._partial_scores: dict[tuple[int, ...], Floats] = {}

    @property
    def summary(self) -> "DataFrame":
        """Eigenvalue, ratio and cumulative ratio of every component; beyond 1,000 columns, of the kept ones."""
        import pandas as pd

        found = self._findings
        columns = {"eigenvalue": found.eigenvalues, "ratio": found.ratios, "cumulative": found.cumulative}
        return pd.DataFrame(columns, component_names(len(found.eigenvalues)), copy=True)

    @property
    def eigenvectors(self) -> "DataFrame":
        """Active columns × components: the unit vectors that scores are computed with."""
        return _frame(self._model.components.T, self._account.active)

    @property
    def loadings(self) -> "DataFrame":
        """Active columns × components: the correlation of the column with the score."""
        return _frame(self._findings.loadings, self._account.active)

    @property
    def communalities(self) -> "Series":
        """The share of each active column's variance that the kept components hold."""
        import pandas as pd

        shares = interpretation.communalities(self._findings.loadings)
        return pd.Series(shares, _index(self._account.active), name="communality")

    @property
    def variable_cos2(self) -> "DataFrame":
        """Active columns × components: the share of the column's variance that the component holds."""
        return _frame(interpretation.variable_cos2(self._findings.loadings), self._account.active)

    @property
    def variable_contributions(self) -> "DataFrame":
        """Active columns × components: the column's share of the component. Each component's sum to 1."""
        return _frame(interpretation.variable_contributions(self._model.components.T), self._account.active)

    @cached_property
    def scores(self) -> "DataFrame":
        """Rows used × components: where each row lies."""
        return self._rows.frame("scores")

    @cached_property
    def row_cos2(self) -> "DataFrame":
        """Rows used × components: the component's share of the row's squared distance from the centre."""
        return self._rows.frame("row_cos2")

    @cached_property
    def row_contributions(self) -> "DataFrame":
        """Rows used × components: the row's share of the component's variance. Each component's sum to 1."""
        return self._rows.frame("row_contributions")

    @property
    def supplementary_loadings(self) -> "DataFrame":
        """Supplementary columns of numbers × components: the correlation of the column with the score."""
        return _frame(self._findings.supplement.loadings, self._findings.supplement.numbers)

    @property
    def category_scores(self) -> "DataFrame":
        """(Supplementary column, category) × components: the mean score of the category's rows."""
        return self._by_category(self._findings.supplement.scores)

    @property
    def category_v_tests(self) -> "DataFrame":
        """As `category_scores`, in standard errors. Beyond ±2, the category stands apart on that component."""
        return self._by_category(self._findings.supplement.v_tests)

    def transform(self, new: Any, *, missing: str | None = None) -> "DataFrame":
        """The scores of new rows, after the same logarithms, centring and scaling.

        Parameters
        ----------
        new : DataFrame, array, path or list of paths
            Columns are matched by name, and others are ignored. Those of an array or of a file without a
            header are matched by position.
        missing : {"error", "drop", "mean", "iterative"}, optional
            By default as in the analysis. "mean" fills in the means of the analysed table.
        """
        rows = self._new_rows(new, missing, None)
        scores = rows.frame("scores")
        rows.warn_of_blanks()
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything but the rows to a file that `arraypca.load` and `arraypca transform` open."""
        from .saved import save_analysis

        save_analysis(self, self._output(path))

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        color: Hashable | None = None,
        lang: str = "en",
        rotate: str | None = None,
        bootstrap: int | None = None,
    ) -> str:
        """A report that works offline, also written to `path` if one is given. `lang` is "en" or "ja".

        `rotate` adds a "varimax" or "promax" rotation, and `bootstrap` the intervals from so many resamples.
        """
        return self._report(path, Extras(self, rotate, bootstrap), color, lang)

    def _report(
        self, path: str | os.PathLike[str] | None, extras: Extras, color: Hashable | None, lang: str
    ) -> str:
        from . import report

        target = None if path is None else self._output(path)
        page = report.render(self, extras, color, lang)
        if target is not None:
            with replacing(target) as file:
                file.write(page.encode(errors="backslashreplace"))
        return page

    def plot_scree(self, ax: "Axes | None" = None, *, lang: str = "en") -> "Axes":
        """Each component's ratio, with the cumulative line."""
        from . import plots

        return plots.scree(self, ax, lang=lang)

    def plot_scores(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        color: Hashable | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The rows on two components, counted from 1, coloured by the column `color`."""
        from . import plots

        return plots.scores(self, ax, components=components, color=color, lang=lang)

    def plot_loadings(
        self, ax: "Axes | None" = None, *, components: Sequence[int] | None = None, lang: str = "en"
    ) -> "Axes":
        """Each column's loadings on these components, counted from 1."""
        from . import plots

        return plots.loadings(self, ax, components=components, lang=lang)

    def plot_circle(
        self, ax: "Axes | None" = None, *, components: tuple[int, int] = (1, 2), lang: str = "en"
    ) -> "Axes":
        """The columns' loadings on two components, as arrows in the unit circle."""
        from . import plots

        return plots.circle(self, ax, components=components, lang=lang)

    def plot_biplot(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        color: Hashable | None = None,
        lang: str = "en",
    ) -> "Axes":
        """The rows and the columns' arrows in one plot."""
        from . import plots

        return plots.biplot(self, ax, components=components, color=color, lang=lang)

    def __repr__(self) -> str:
        return screen.render(self._account, self._findings, bar="#")

    def _repr_html_(self) -> str:
        # Jupyter would typeset what stands between two dollar signs, but leaves <pre> alone.
        return f"<pre>{html.escape(screen.render(self._account, self._findings))}</pre>"

    @property
    def _has_rows(self) -> bool:
        return self._reader is not None

    @property
    def _rows(self) -> RowResults:
        if self._reader is None:
            raise ValueError("A saved analysis holds no rows. Get their scores with transform(data).")
        return RowResults(self._reader, self._model, choose_backend(self._backend))

    @cached_property
    def _row_labels(self) -> Any:
        return self.scores.index if "scores" in vars(self) else self._rows.collect("scores", [])[0]

    def _scores_of(self, components: Sequence[int]) -> Floats:
        """Some columns of `scores`, counted from 0, without holding the others."""
        key = tuple(components)
        if key not in self._partial_scores:
            self._row_labels, self._partial_scores[key] = self._rows.collect("scores", key)
        return self._partial_scores[key]

    def _column(self, name: Hashable) -> "Series":
        """Any column of the table, after its logarithm, for the rows of `scores`."""
        return self._rows.column(name)

    def _source(self) -> Source:
        return as_source(self._rows.reader, choose_backend(self._backend))

    def _new_rows(self, new: Any, missing: str | None, backend: str | None) -> RowResults:
        table = open_table(new)
        recipe = repeat(
            self._account, table, missing or self._account.missing, self._model.centre.mean, self._filler
        )
        return RowResults(Reader(table, recipe), self._model, choose_backend(backend or self._backend))

    def _output(self, path: str | os.PathLike[str]) -> Path:
        return checked_output(path, self._reader.table.files if self._reader else [])

    def _by_category(self, values: Floats) -> "DataFrame":
        import pandas as pd

        pairs = self._findings.supplement.categories
        levels = [_index([pair[level] for pair in pairs]) for level in range(2)]
        return _frame(values, pd.MultiIndex.from_arrays(levels, names=["column", "category"]))


def _index(names: list[Hashable]) -> Any:
    import pandas as pd

    return pd.Index(names, tupleize_cols=False)


def _frame(values: Floats, index: Any) -> "DataFrame":
    """A copy, so that what the user does to it leaves the analysis as it was."""
    import pandas as pd

    index = _index(index) if isinstance(index, list) else index
    return pd.DataFrame(values, index, component_names(values.shape[1]), copy=True)
