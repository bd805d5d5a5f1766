"""Rotated components, with their labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._errors import warn
from ..core import signs
from ..fitted import Fitted
from ..frames import index_of, supplementary_loadings
from ..not_applicable import NotApplicableError
from ..row_results import RowResults, placed_scores
from ..statistics import adequacy, rotation, supplementary
from ..tables.messages import quoted
from ..tables.table import Floats

if TYPE_CHECKING:
    from pandas import DataFrame


METHODS = ("varimax", "promax", "oblimin")
# d·k² beyond which turning every component takes long, to no purpose.
_MOST_FOR_ALL = 1e7
# Loadings below this are rounding error, which Kaiser's normalization would give a full column's say.
_NO_LOADING = 1e-10


@dataclass(frozen=True, eq=False)
class Rotated:
    """The plain record of a rotation. `Rotation` describes its tables."""

    method: str
    loadings: "DataFrame"
    summary: "DataFrame"
    correlations: "DataFrame"
    supplementary_loadings: "DataFrame"
    """Turned as the active columns' are."""
    from_scores: Floats
    """What the analysis's scores are multiplied by to give the rotated ones."""

    @property
    def is_oblique(self) -> bool:
        return self.method != "varimax"

    @property
    def structure(self) -> "DataFrame":
        return self.loadings @ self.correlations


def rotated_placed_scores(fitted: Fitted, rotated: Rotated) -> "DataFrame":
    return (placed_scores(fitted) @ rotated.from_scores).set_axis(rotated.loadings.columns, axis=1)


def rotated_scores(rows: RowResults, rotated: Rotated) -> "DataFrame":
    import pandas as pd

    index, scores = rows.collect("scores")
    return pd.DataFrame(scores @ rotated.from_scores, index, rotated.loadings.columns, copy=False)


def rotate(fitted: Fitted, method: str) -> Rotated:
    import pandas as pd

    if method not in METHODS:
        raise ValueError(f"The rotation must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")
    model = fitted.model
    kept = model.rank
    if kept < 2:
        raise NotApplicableError("one_to_rotate" if kept else "no_variation")
    if kept >= min(model.n_columns, model.n_rows - 1) and model.n_columns * kept**2 > _MOST_FOR_ALL:
        raise NotApplicableError("many_to_rotate", kept=kept)
    correlations = fitted.loadings[:, :kept]
    # In the columns' own units, so that without standardizing the variances still add up.
    covariances = correlations * np.sqrt(model.column_variances)[:, None]
    explained = np.abs(correlations).max(axis=1) > _NO_LOADING
    turn = _turn(covariances[explained], method)
    variances = rotation.component_variances(covariances, turn)
    order = np.argsort(-variances, kind="stable")
    turn, variances = turn[:, order], variances[order]
    turn = turn * _signs(fitted, correlations, turn)

    names = [f"RC{number}" for number in range(1, kept + 1)]
    ratios = variances / model.column_variances.sum()
    between = rotation.component_correlations(turn) if method != "varimax" else np.eye(kept)
    from_scores = np.zeros((model.n_components, kept))
    from_scores[:kept] = model.score_deviations(inverse=True)[:kept, None] * rotation.score_turn(turn)
    return Rotated(
        method=method,
        loadings=pd.DataFrame(correlations @ turn, index_of(fitted.provenance.active), names),
        summary=pd.DataFrame({"variance": variances, "ratio": ratios, "cumulative": ratios.cumsum()}, names),
        correlations=pd.DataFrame(between, names, names),
        supplementary_loadings=(supplementary_loadings(fitted).iloc[:, :kept] @ turn).set_axis(names, axis=1),
        from_scores=from_scores,
    )


def _turn(loadings: Floats, method: str) -> Floats:
    turn, converged = rotation.varimax(loadings)
    try:
        if method == "oblimin":
            turn, converged = rotation.oblimin(loadings, turn)
        elif method == "promax":
            turn = turn @ rotation.promax(loadings @ turn)
        collapsed = adequacy.is_singular(rotation.component_correlations(turn))
    except np.linalg.LinAlgError:
        collapsed = True
    if collapsed or not converged:
        raise NotApplicableError("collapsed_rotation" if collapsed else "unsettled_rotation")
    return np.asarray(turn)


def _signs(fitted: Fitted, correlations: Floats, turn: Floats) -> Floats:
    """As for the components themselves: towards the `orient` column, or else the largest loading positive."""
    guide = _guide(fitted)
    if guide is None:
        return np.asarray(signs((correlations @ turn).T))
    return np.asarray(supplementary.orientation(guide[: len(turn)] @ rotation.score_turn(turn)))


def _guide(fitted: Fitted) -> Floats | None:
    """The correlations of the `orient` column with the components."""
    orient, supplement = fitted.provenance.orient, fitted.supplement
    names = [*fitted.provenance.active, *supplement.numbers]
    if orient in names:
        return np.asarray(np.concatenate([fitted.loadings, supplement.loadings])[names.index(orient)])
    if orient is not None and supplement.guide is None:
        warn(
            f"The rotated signs do not follow {quoted(orient)}, whose loadings the release that saved this analysis "
            "left out. Each component's largest loading is positive instead. Analyze the data again."
        )
    return supplement.guide
