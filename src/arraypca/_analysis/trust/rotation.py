"""Rotated components, with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..._core import adequacy, rotation, spectrum, supplementary
from ..._errors import warn
from ..messages import quoted
from ..obstacles import NotApplicableError
from ..supplement import relate
from ..tables.base import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from ..result import Analysis

METHODS = ("varimax", "promax")
# Loadings below this are rounding error, which Kaiser's normalization would give a full column's say.
_NO_LOADING = 1e-10


@dataclass(frozen=True, eq=False)
class Rotation:
    """The kept components turned towards a simpler pattern: RC1, RC2, …, by descending variance."""

    method: str
    loadings: "DataFrame"
    """Active columns × components. After promax these are regression weights (the pattern), not correlations."""
    summary: "DataFrame"
    """Each component's `variance`, `ratio` and `cumulative` ratio. The total is as before rotation."""
    correlations: "DataFrame"
    """Between the components' scores: the identity after varimax."""
    _analysis: "Analysis" = field(repr=False)
    _from_scores: Floats = field(repr=False)

    @cached_property
    def scores(self) -> "DataFrame":
        """Rows used × components, each with variance 1. Computed on first use, by reading the table again."""
        import pandas as pd

        index, scores = self._analysis._rows.collect("scores")
        return pd.DataFrame(scores @ self._from_scores, index, self.loadings.columns, copy=False)

    def plot_loadings(
        self, ax: "Axes | None" = None, *, components: Sequence[int] | None = None, lang: str = "en"
    ) -> "Axes":
        """Each column's loadings on these components, counted from 1."""
        from .. import plots

        return plots.loadings(self, ax, components=components, lang=lang)

    def plot_circle(
        self, ax: "Axes | None" = None, *, components: tuple[int, int] = (1, 2), lang: str = "en"
    ) -> "Axes":
        """The columns' loadings on two components, as arrows in the unit circle."""
        from .. import plots

        return plots.circle(self, ax, components=components, lang=lang)

    def __repr__(self) -> str:
        return f"{self.method} rotation\n{self.summary.round(4)!r}\n\n{self.loadings.round(4)!r}"


def rotate(analysis: "Analysis", method: str) -> Rotation:
    import pandas as pd

    if method not in METHODS:
        raise ValueError(f"The rotation must be {' or '.join(map(repr, METHODS))}, not {method!r}.")
    model = analysis._model
    kept = model.rank
    if kept < 2:
        raise NotApplicableError("one_to_rotate" if kept else "no_variation")
    correlations = model.loadings[:, :kept]
    # In the columns' own units, so that without standardizing the variances still add up.
    covariances = correlations * np.sqrt(model.column_variances)[:, None]
    explained = np.abs(correlations).max(axis=1) > _NO_LOADING
    turn = _turn(covariances[explained], method)
    variances = rotation.component_variances(covariances, turn)
    order = np.argsort(-variances, kind="stable")
    turn, variances = turn[:, order], variances[order]
    turn = turn * _signs(analysis, correlations, turn)

    names = [f"RC{number}" for number in range(1, kept + 1)]
    ratios = variances / model.column_variances.sum()
    between = rotation.component_correlations(turn) if method == "promax" else np.eye(kept)
    from_scores = np.zeros((model.n_components, kept))
    from_scores[:kept] = model.score_deviations(inverse=True)[:kept, None] * rotation.score_turn(turn)
    return Rotation(
        method,
        pd.DataFrame(correlations @ turn, analysis.loadings.index, names),
        pd.DataFrame({"variance": variances, "ratio": ratios, "cumulative": ratios.cumsum()}, names),
        pd.DataFrame(between, names, names),
        analysis,
        from_scores,
    )


def _turn(loadings: Floats, method: str) -> Floats:
    turn, converged = rotation.varimax(loadings)
    if not converged:
        raise NotApplicableError("unsettled_rotation")
    if method == "promax":
        try:
            turn = turn @ rotation.promax(loadings @ turn)
            collapsed = adequacy.is_singular(rotation.component_correlations(turn))
        except np.linalg.LinAlgError:
            collapsed = True
        if collapsed:
            raise NotApplicableError("collapsed_rotation")
    return np.asarray(turn)


def _signs(analysis: "Analysis", correlations: Floats, turn: Floats) -> Floats:
    """As for the components themselves: towards the `orient` column, or else the largest loading positive."""
    guide = _guide(analysis)
    if guide is None:
        return np.asarray(spectrum.signs((correlations @ turn).T))
    return np.asarray(supplementary.orientation(guide[: len(turn)] @ rotation.score_turn(turn)))


def _guide(analysis: "Analysis") -> Floats | None:
    """The correlations of the `orient` column with the components."""
    orient, supplement = analysis._account.orient, analysis._findings.supplement
    names = [*analysis._account.active, *supplement.numbers]
    if orient in names:
        return np.asarray(
            np.concatenate([analysis._findings.loadings, supplement.loadings])[names.index(orient)]
        )
    if orient is None:
        return None
    if not analysis._has_rows:
        warn(
            f"The rotated signs do not follow {quoted(orient)}: a saved analysis knows only its active and "
            "supplementary columns. Each component's largest loading is positive instead. Make that column "
            "supplementary before saving."
        )
        return None
    return relate(analysis._rows, [orient], [])[0].loadings[0, :]
