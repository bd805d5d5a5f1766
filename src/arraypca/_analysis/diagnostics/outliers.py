"""Rows far out within the kept components (T²), or far from them (Q)."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..fitted import Fitted, remembered
from ..not_applicable import NotApplicableError
from ..row_results import own_rows
from ..statistics import limits
from ..tables.table import Floats
from .retention import scree_of

if TYPE_CHECKING:
    from pandas import DataFrame


# The share of filled values beyond which the limits are clearly too tight.
_MOST_FILLED = 0.05
USUAL_CONFIDENCE = 0.99


class ControlLimits(NamedTuple):
    """`q` is NaN where the kept components leave no residual."""

    t2: float
    q: float


def control_limits(fitted: Fitted, confidence: float) -> ControlLimits:
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.99, not {confidence!r}.")
    if fitted.provenance.levels or fitted.provenance.ranks:
        raise NotApplicableError("limits_not_gaussian")
    model = fitted.model
    rows, kept = fitted.sample_size, model.rank
    if rows < kept + limits.SPARE_ROWS:
        raise NotApplicableError("few_rows_for_components", rows=rows, kept=kept)
    # The limits are derived for the divisor n − 1. Another rescales T², and Q unless the columns are scaled too.
    ddof_factor = model.divisor / fitted.row_weight / (rows - 1)
    standardized = model.preparation.scale is not None
    eigenvalues = scree_of(fitted).eigenvalues * (1 if standardized else ddof_factor)
    t2 = limits.t2_limit(eigenvalues, kept, rows, confidence)
    if not eigenvalues[kept:].any():
        return ControlLimits(t2 * ddof_factor, math.nan)
    q = limits.q_limit(eigenvalues, kept, rows, confidence, standardized=standardized)
    return ControlLimits(t2 * ddof_factor, q * (ddof_factor if standardized else 1))


def doubts(fitted: Fitted) -> list[str]:
    """The reasons why the limits will miss their confidence, as keys of the phrasebook."""
    model, provenance = fitted.model, fitted.provenance
    found = []
    if limits.is_overfitted(scree_of(fitted).eigenvalues, model.rank, fitted.sample_size):
        found.append("overfitted_limits")
    filled = sum(provenance.missing_counts.values()) if provenance.missing != "drop" else 0
    if filled > _MOST_FILLED * provenance.rows_used * len(provenance.active):
        found.append("pairwise_limits" if provenance.missing == "pairwise" else "filled_limits")
    return found


@remembered
def influence(fitted: Fitted) -> "DataFrame":
    return own_rows(fitted).influence()


def excess(table: Any, bounds: ControlLimits) -> Floats:
    """Rows × 2: each row's T² and Q as multiples of their limits; 0 for a Q that has none."""
    return np.asarray(table.to_numpy() / np.nan_to_num(bounds, nan=np.inf))


def most_unusual(multiples: Floats, count: int) -> NDArray[np.intp]:
    return np.argsort(-multiples.max(axis=1), kind="stable")[:count]
