"""Rotated components, with their labels."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..._errors import warn
from ..core import signs
from ..fitted import Fitted, Turn, remembered, require_numbers_alone
from ..naming import Naming, Rotating
from ..not_applicable import NotApplicableError
from ..row_results import RowResults, own_rows
from ..statistics import adequacy, rotation, supplementary
from ..supplement import relate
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
    """The plain record of a rotation."""

    choice: Rotating
    solution: Fitted
    from_scores: Floats
    """What the analysis's scores are multiplied by to give the rotated ones."""

    @property
    def is_oblique(self) -> bool:
        return self.choice.method != "varimax"


def rotated_scores(rows: RowResults, rotated: Rotated) -> "DataFrame":
    import pandas as pd

    index, scores = rows.collect("scores")
    return pd.DataFrame(scores @ rotated.from_scores, index, rotated.solution.names, copy=False)


@remembered
def with_eta2(solution: Fitted) -> Fitted:
    """η² does not turn with the components, so it takes a pass over the rows."""
    if solution.supplement.eta2 is not None or solution.rows is None:
        return solution
    found, _ = relate(own_rows(solution), [], solution.supplement.texts, solution.provenance.sample)
    return replace(solution, supplement=replace(solution.supplement, eta2=found.eta2))


def rotate(fitted: Fitted, choice: Rotating) -> Rotated:
    if choice.method not in METHODS:
        raise ValueError(
            f"The rotation must be one of {', '.join(map(repr, METHODS))}, not {choice.method!r}."
        )
    require_numbers_alone(fitted, "rotation_of_categories")
    model, naming = fitted.model, choice.naming
    kept = model.rank
    if kept < 2:
        raise NotApplicableError("one_to_rotate" if kept else "no_variation")
    if kept >= min(model.n_columns, model.n_rows - 1) and model.n_columns * kept**2 > _MOST_FOR_ALL:
        raise NotApplicableError("many_to_rotate", kept=kept)
    naming.check(kept, kept, "RC", fitted.names)
    correlations = fitted.loadings[:, :kept]
    turn, variances = turn_of(correlations, model.column_variances, choice)
    order = np.argsort(-variances, kind="stable")
    turn, variances = turn[:, order], variances[order]
    turn = turn * _signs(fitted, correlations, turn) * naming.signs(kept)

    ratios, supplement, score_turn = (
        variances / model.column_variances.sum(),
        fitted.supplement,
        rotation.score_turn(turn),
    )
    between = rotation.component_correlations(turn) if choice.method != "varimax" else np.eye(kept)
    from_scores = np.zeros((model.n_components, kept))
    from_scores[:kept] = model.score_deviations(inverse=True)[:kept, None] * score_turn
    names = Naming(names=tuple(enumerate(naming.of_first(kept, "RC"), 1)))
    solution = replace(
        fitted,
        provenance=replace(fitted.provenance, naming=names),
        model=replace(
            model,
            components=from_scores.T @ model.components,
            eigenvalues=np.ones(kept),
            rounding_components=(),
        ),
        loadings=correlations @ turn,
        supplement=replace(
            supplement,
            loadings=supplement.loadings[:, :kept] @ turn,
            scores=supplement.scores @ from_scores,
            v_tests=supplement.v_tests[:, :kept] @ score_turn,
            eta2=None if supplement.categories else np.empty((0, kept)),
        ),
        eigenvalues=variances,
        ratios=ratios,
        cumulative=ratios.cumsum(),
        turn=Turn(choice.method, between),
    )
    return Rotated(choice, solution, from_scores)


def turn_of(correlations: Floats, column_variances: Floats, choice: Rotating) -> tuple[Floats, Floats]:
    """What turns these loadings, and the variance of each rotated component."""
    # In the columns' own units, so that without standardizing the variances still add up.
    covariances = correlations * np.sqrt(column_variances)[:, None]
    loadings = covariances[np.abs(correlations).max(axis=1) > _NO_LOADING]
    turn, converged = rotation.varimax(loadings, choice.normalize)
    try:
        if choice.method == "oblimin":
            turn, converged = rotation.oblimin(loadings, turn, choice.normalize)
        elif choice.method == "promax":
            turn = turn @ rotation.promax(loadings @ turn)
        collapsed = adequacy.is_singular(rotation.component_correlations(turn))
    except np.linalg.LinAlgError:
        collapsed = True
    if collapsed or not converged:
        raise NotApplicableError("collapsed_rotation" if collapsed else "unsettled_rotation")
    return turn, rotation.component_variances(covariances, turn)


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
