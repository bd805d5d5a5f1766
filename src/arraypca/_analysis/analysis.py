"""`Analysis`: the public face of the plain record. Each member is a call to a function of that record."""

import math
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _store
from .._errors import AccuracyWarning, warn
from . import frames, saved
from .diagnostics import adequacy, bootstrap, outliers, retention, rotation
from .diagnostics.requested import run_checks
from .fitted import Fitted
from .language import translate
from .naming import Naming, Rotating
from .new_rows import transform_options, with_new_rows
from .not_applicable import NotApplicableError
from .output import notebook, terminal
from .output.notes import all_notes
from .output.paths import REPORT, WORKBOOK, checked_output
from .output.wording.checks import PHRASES
from .provenance import Imputation
from .rotation import Rotation, choice_of
from .row_results import RowResults, own_rows
from .solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series


class Analysis(Solution):
    """The results of `analyze`, as pandas objects labelled with your names and PC1, PC2, ….

    Every share is a fraction. `scores`, `row_cos2` and `row_contributions` are computed on first use, by
    reading the table again; an analysis that was saved and loaded does not have them.
    A check that does not apply to the table raises a `ValueError` that says why.
    """

    __module__ = "arraypca"

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    @classmethod
    def _restored(cls, contents: _store.Saved) -> "Analysis":
        return cls(saved.from_saved(contents))

    @property
    def summary(self) -> "DataFrame":
        """Eigenvalue, ratio and cumulative ratio of every component; beyond 1,000 columns, of the kept ones."""
        return frames.summary(self._fitted)

    @property
    def descriptives(self) -> "DataFrame":
        """Count, blanks, mean, deviation, minimum and maximum of each active or supplementary column of numbers.

        They describe the rows analysed, before any logarithm, ranking or filling. The blanks are those of all rows.
        """
        return frames.descriptives(self._fitted)

    @property
    def correlations(self) -> "DataFrame":
        """The correlation matrix of the active columns, as analysed. A constant column has NaN."""
        return adequacy.correlations(self._fitted)

    @property
    def eigenvectors(self) -> "DataFrame":
        """Active columns × components: the unit vectors that scores are computed with."""
        return frames.eigenvectors(self._fitted)

    @property
    def eta2(self) -> "DataFrame":
        """Active columns × components: the share of the score's variance that the column explains.

        For categories that is η², and for numbers the squared loading.
        """
        return frames.eta2(self._fitted)

    @property
    def category_coordinates(self) -> "DataFrame":
        """Where `plot_categories` draws each: `category_scores`, over √eigenvalue if all active columns are such."""
        return frames.category_coordinates(self._fitted)

    @property
    def category_contributions(self) -> "DataFrame":
        """(Active column, category) × components: the category's share of the component."""
        return frames.category_contributions(self._fitted)

    @cached_property
    def scores(self) -> "DataFrame":
        """Rows used × components: where each row lies."""
        return own_rows(self._fitted).frame("scores")

    @cached_property
    def row_cos2(self) -> "DataFrame":
        """Rows used × components: the component's share of the row's squared distance from the centre."""
        return own_rows(self._fitted).frame("row_cos2")

    @property
    def supplementary_eta2(self) -> "DataFrame":
        """Supplementary columns of categories × components: the share of the score's variance between them."""
        return frames.supplementary_eta2(self._fitted)

    def transform(self, new: Any, *, missing: str | None = None, **options: Any) -> "DataFrame":
        """The scores of new rows, which are read by the decisions that the analysis was made with.

        Parameters
        ----------
        new : DataFrame, array, path or list of paths
            Columns are matched by name, and others are ignored. Those of an array or of a file without a
            header are matched by position.
        missing : {"error", "drop", "mean", "iterative"}, optional
            By default as in the analysis. "mean" fills in the means of the analysed table.
        **options
            `na_values`, `below_limit` and the options for files, as in `analyze`. After the analysis of a matrix,
            `standardize` says whether to centre and scale the new rows by their own means and deviations.
        """
        return with_new_rows(self._fitted, new, transform_options(missing, options), self._scored)

    def _scored(self, rows: RowResults) -> "DataFrame":
        import pandas as pd

        scores, choice = rows.frame("scores"), self._fitted.provenance.rotation
        if choice is None:
            return scores
        rotated = rotation.rotate(self._fitted, choice)
        both = np.hstack([scores.to_numpy(), scores.to_numpy() @ rotated.from_scores])
        return pd.DataFrame(both, scores.index, [*scores.columns, *rotated.solution.names])

    def save(
        self, path: str | os.PathLike[str], *, rotate: str | Rotation | None = None, labels: str | None = None
    ) -> None:
        """Write everything but the rows to a file that `arraypca.load` and `arraypca transform` open.

        With `rotate`, a method or a `Rotation`, what is loaded from it transforms to the rotated scores too.
        An active category of one row reveals that row's scores, and is saved only with `labels="all"`.
        """
        if labels not in (None, "all"):
            raise ValueError(f'save takes labels="all" or None, not {labels!r}.')
        target = checked_output(path, _store.SAVED_FILE, self._fitted.files)
        choice = choice_of(rotate, self._fitted)
        choice = choice and rotation.rotate(self._fitted, choice).choice
        _store.write(target, saved.as_saved(self._fitted, choice, may_reveal_rows=labels == "all"))

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        color: Any = None,
        lang: str = "en",
        rotate: str | Rotation | None = None,
        bootstrap: int | None = None,
        components: tuple[int, int] = (1, 2),
        ellipses: str | None = None,
        confidence: float = 0.95,
        labels: Any = None,
        columns: Any = None,
        palette: Any = None,
        sort: bool | None = None,
        cutoff: float | None = None,
        title: str | None = None,
    ) -> str:
        """A report that works offline, also written to `path` if one is given. `lang` is "en" or "ja".

        `rotate` adds that rotation, and `bootstrap` the intervals from so many resamples. `title` is the page's, and
        the rest are as in the plots. The page holds only the row names that it shows, unless `labels` is "all": then
        every row is named under the pointer.
        """
        from .output import plots, report

        look = plots.Look.of(locals())
        target = None if path is None else checked_output(path, REPORT, self._fitted.files)
        page = report.render(
            self._fitted, run_checks(self._fitted, choice_of(rotate, self._fitted), bootstrap), look
        )
        if target is not None:
            report.write(page, target)
        return page

    def to_excel(
        self,
        path: str | os.PathLike[str],
        *,
        rotate: str | Rotation | None = None,
        bootstrap: int | None = None,
        title: str | None = None,
        lang: str = "en",
    ) -> None:
        """Write an xlsx workbook: a sheet on what was done, and one for each table. The options are `to_html`'s."""
        from .output.workbook import write_workbook

        target = checked_output(path, WORKBOOK, self._fitted.files)
        checks = run_checks(self._fitted, choice_of(rotate, self._fitted), bootstrap)
        write_workbook(self._fitted, checks, target, lang, title)
        for subject, found in (("rotation", checks.rotation), ("intervals", checks.intervals)):
            if isinstance(found, NotApplicableError):
                warn(f"The workbook has no {subject}. {found}")

    def plot_scree(self, ax: "Axes | None" = None, *, title: str | None = None, lang: str = "en") -> "Axes":
        """Each component's share of the variance and its eigenvalue, with the cumulative shares above."""
        return self._plot("scree", locals())

    def plot_eta2(
        self,
        ax: "Axes | None" = None,
        *,
        components: tuple[int, int] = (1, 2),
        columns: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """Each column, of numbers or of categories, at its `eta2` with two components."""
        return self._plot("eta2", locals())

    @property
    def notes(self) -> list[str]:
        """What to bear in mind: what was done unasked, the warnings, inseparable components, and blanks filled."""
        return all_notes(self._fitted)

    @property
    def imputation(self) -> Imputation | None:
        """What `missing="iterative"` did: `filled`, `share`, `n_components`, `rounds` and `converged`."""
        return self._fitted.provenance.imputation

    @property
    def suggested_components(self) -> "Series":
        """How many components each rule keeps: "parallel", "kaiser" and "80%"."""
        import pandas as pd

        return pd.Series(retention.suggested_components(self._fitted), name="n_components")

    @property
    def kmo(self) -> adequacy.KMO:
        """The Kaiser-Meyer-Olkin measure of sampling adequacy: `overall`, and `per_variable`."""
        return adequacy.kmo(self._fitted)

    @property
    def bartlett(self) -> adequacy.Bartlett:
        """Bartlett's test that the columns are uncorrelated: `statistic`, `df` and `pvalue`."""
        return adequacy.bartlett(self._fitted)

    def bootstrap(self, n: int = 1000, seed: int | None = 0) -> "bootstrap.Bootstrap":
        """95% intervals for the `ratios` and `loadings`, from `n` resamples of the rows, held in memory.

        Each resample's components are matched to the analysis's in order and sign. A component that mixes
        with another is marked as not `reliable`.
        """
        return bootstrap.bootstrap(self._fitted, n, seed)[0]

    def rotate(
        self, method: str = "varimax", *, normalize: bool | None = None, flip: Any = None, names: Any = None
    ) -> Rotation:
        """The kept components after "varimax" (uncorrelated), or "promax" or "oblimin" (correlated) rotation.

        `normalize` is Kaiser's normalization, which is on unless it is False. `flip` and `names` are as in `analyze`,
        for the rotated components. An analysis that was saved with this method has its own defaults for all three.
        """
        usual = choice_of(method, self._fitted)
        assert usual is not None
        naming = Naming.of(
            usual.naming.flip if flip is None else flip, dict(usual.naming.names) if names is None else names
        )
        choice = Rotating(method, usual.normalize if normalize is None else bool(normalize), naming)
        return Rotation(self, self._fitted, rotation.rotate(self._fitted, choice))

    def influence(self, new: Any = None, **options: Any) -> "DataFrame":
        """Each row's Hotelling `t2` and squared residual `q`; or those of new rows, read as `transform` does."""
        if new is None:
            return outliers.influence(self._fitted).copy()
        return with_new_rows(
            self._fitted, new, transform_options(None, options), lambda rows: rows.influence(with_empty=True)
        )

    def control_limits(self, confidence: float = 0.99) -> "Series":
        """The `t2` and `q` that a new Gaussian row stays below, each with this probability.

        ``influence() > control_limits()`` marks the rows beyond them. `q` is NaN if no residual is left.
        An `AccuracyWarning` says when too many components or filled blanks make the limits unreliable.
        """
        import pandas as pd

        limits = outliers.control_limits(self._fitted, confidence)
        if math.isnan(limits.q):
            warn("The kept components leave no residual, so Q has no limit. Keep fewer, with n_components=.")
        for key in outliers.doubts(self._fitted):
            warn(translate(PHRASES, "en")[key], AccuracyWarning)
        return pd.Series(limits._asdict(), name="limit")

    def plot_influence(
        self,
        ax: "Axes | None" = None,
        *,
        confidence: float = 0.99,
        color: Any = None,
        labels: Any = None,
        palette: Any = None,
        title: str | None = None,
        lang: str = "en",
    ) -> "Axes":
        """Each row's T² against its Q, with the control limits and the names of the rows furthest beyond."""
        return self._plot("influence", locals() | {"confidence": 0.95, "limit_confidence": confidence})

    def __getstate__(self) -> dict[str, Any]:
        """What `save` writes, and so no rows."""
        return _store.as_plain(saved.as_saved(self._fitted, self._fitted.provenance.rotation))

    def __setstate__(self, plain: dict[str, Any]) -> None:
        self._fitted = saved.from_saved(_store.from_plain(plain))

    # A copy stays in this process, so it keeps the rows. The record never changes.

    def __copy__(self) -> "Analysis":
        return type(self)(self._fitted)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Analysis":
        return type(self)(self._fitted)

    def __repr__(self) -> str:
        return terminal.render(self._fitted, bar="#")

    def _repr_html_(self) -> str:
        return notebook.of_analysis(self._fitted)


def record_of(analysis: Analysis) -> Fitted:
    return analysis._fitted  # noqa: SLF001
