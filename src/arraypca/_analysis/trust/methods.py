"""The part of `Analysis` that says how far it can be trusted."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..._errors import AccuracyWarning, warn
from ..account import Imputation
from ..fitting import choose_backend
from ..language import translate
from ..obstacles import NotApplicableError
from . import adequacy, bootstrap, outliers, rotation
from .explanation import outcome
from .notes import notes
from .phrases import PHRASES
from .refitting import refit
from .spectrum import RULES, Spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series

    from ..result import Analysis

# d·min(n, d)² up to which a plot or a report finds all the eigenvalues, and the noise, without being asked.
_UNASKED_COST = 2e9
_WORDS = translate(PHRASES, "en")


class TrustMethods:
    """Where one of these does not apply to the table, it raises a `ValueError` that says why."""

    @property
    def notes(self) -> list[str]:
        """What to bear in mind: the warnings given, components too close to read apart, and blanks filled."""
        account = self._whole._account
        found = [*account.notes, *(note.text for note in notes(account, self._whole._findings, "en"))]
        # A loaded wide analysis has lost the eigenvalues that this needs.
        if account.rule == "parallel" and outcome(lambda: self._spectrum.is_noise) is True:
            found.append(_WORDS["only_noise"])
        return found

    @property
    def imputation(self) -> Imputation | None:
        """What `missing="iterative"` did: `filled`, `share`, `n_components`, `rounds` and `converged`."""
        return self._whole._account.imputation

    @property
    def suggested_components(self) -> "Series":
        """How many components each rule keeps: "parallel", "kaiser" and "80%"."""
        import pandas as pd

        return pd.Series({rule: self._spectrum.count(rule) for rule in (*RULES, "80%")}, name="n_components")

    @property
    def kmo(self) -> adequacy.KMO:
        """The Kaiser-Meyer-Olkin measure of sampling adequacy: `overall`, and `per_variable`."""
        return adequacy.kmo(self._whole)

    @property
    def bartlett(self) -> adequacy.Bartlett:
        """Bartlett's test that the columns are uncorrelated: `statistic`, `df` and `pvalue`."""
        return adequacy.bartlett(self._whole)

    def bootstrap(self, n: int = 1000, seed: int | None = 0) -> "bootstrap.Bootstrap":
        """95% intervals for the `ratios` and `loadings`, from `n` resamples of the rows, held in memory.

        Each resample's components are matched to the analysis's in order and sign. A component that mixes
        with another is marked as not `reliable`.
        """
        return bootstrap.bootstrap(self._whole, n, seed)

    def rotate(self, method: str = "varimax") -> rotation.Rotation:
        """The kept components after "varimax" (uncorrelated) or "promax" (correlated) rotation.

        Returns
        -------
        Rotation
            With `loadings`, `scores`, `summary`, `correlations`, `plot_loadings` and `plot_circle`.
        """
        return rotation.rotate(self._whole, method)

    def influence(self, new: Any = None) -> "DataFrame":
        """Each row's Hotelling `t2` and squared residual `q`; or those of new rows, read as `transform` does."""
        if new is None:
            return self._influence.copy()
        rows = self._whole._new_rows(new, None, None)
        table = outliers.influence(rows.reader, self._whole._model, self._backend_name)
        rows.warn_of_blanks()
        return table

    def control_limits(self, confidence: float = 0.99) -> "Series":
        """The `t2` and `q` that a new Gaussian row stays below, each with this probability.

        ``influence() > control_limits()`` marks the rows beyond them. `q` is NaN if no residual is left.
        An `AccuracyWarning` says when too many components or filled blanks make the limits unreliable.
        """
        import pandas as pd

        limits = outliers.control_limits(self._whole, confidence)
        if np.isnan(limits.q):
            warn("The kept components leave no residual, so Q has no limit. Keep fewer, with n_components=.")
        for key in outliers.doubts(self._whole):
            warn(_WORDS[key], AccuracyWarning)
        return pd.Series(limits._asdict(), name="limit")

    def plot_influence(
        self,
        ax: "Axes | None" = None,
        *,
        confidence: float = 0.99,
        color: Hashable | None = None,
        lang: str = "en",
    ) -> "Axes":
        """Each row's T² against its Q, with the control limits and the names of the rows furthest beyond."""
        from .. import plots

        return plots.influence(self._whole, ax, confidence=confidence, color=color, lang=lang)

    @property
    def _whole(self) -> "Analysis":
        return cast("Analysis", self)

    @property
    def _backend_name(self) -> str:
        return choose_backend(self._whole._backend)

    @cached_property
    def _influence(self) -> "DataFrame":
        if not self._whole._has_rows:
            raise NotApplicableError("no_rows")
        return outliers.influence(self._whole._rows.reader, self._whole._model, self._backend_name)

    @cached_property
    def _spectrum(self) -> Spectrum:
        analysis = self._whole
        account, eigenvalues = analysis._account, analysis._findings.eigenvalues
        if analysis._moments is None and len(eigenvalues) < min(account.rows_used, len(account.active)):
            if not analysis._has_rows:
                raise NotApplicableError("no_rows")
            eigenvalues = refit(analysis._source(), None, account.standardize, account.ddof).eigenvalues
        return Spectrum.of(analysis._model, eigenvalues)

    def _require_cheap_spectrum(self) -> None:
        account = self._whole._account
        d = len(account.active)
        if (
            account.rule is None
            and d * min(d, max(account.rows_used, account.total_weight)) ** 2 > _UNASKED_COST
        ):
            raise NotApplicableError("costly")
