"""Rows far out within the kept components (T²), or far from them (Q)."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import limits, model
from ..._sources import open_source
from ..obstacles import NotApplicableError
from ..prepare import Reader
from ..tables.base import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..result import Analysis

# The share of filled values beyond which the limits are clearly too tight.
_MOST_FILLED = 0.05


class ControlLimits(NamedTuple):
    """`q` is NaN where the kept components leave no residual."""

    t2: float
    q: float


def control_limits(analysis: "Analysis", confidence: float) -> ControlLimits:
    from scipy.special import chdtri, fdtri

    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.99, not {confidence!r}.")
    fitted = analysis._model
    rows, kept = fitted.weight, fitted.rank
    if rows < kept + limits.SPARE_ROWS:
        raise NotApplicableError("few_rows_for_components", rows=rows, kept=kept)
    # The limits are derived for the divisor n − 1. Another rescales T², and Q unless the columns are scaled too.
    ddof_factor = fitted.divisor / (rows - 1)
    standardized = fitted.scale is not None
    eigenvalues = analysis._spectrum.eigenvalues * (1 if standardized else ddof_factor)
    t2 = limits.t2_limit(eigenvalues, kept, rows, lambda *freedom: float(fdtri(*freedom, confidence)))
    if not eigenvalues[kept:].any():
        return ControlLimits(t2 * ddof_factor, math.nan)
    q = limits.q_limit(
        eigenvalues,
        kept,
        rows,
        lambda freedom: float(chdtri(freedom, 1 - confidence)),
        standardized=standardized,
    )
    return ControlLimits(t2 * ddof_factor, q * (ddof_factor if standardized else 1))


def doubts(analysis: "Analysis") -> list[str]:
    """The reasons why the limits will miss their confidence, as keys of the phrasebook."""
    fitted, account = analysis._model, analysis._account
    found = []
    if limits.is_overfitted(analysis._spectrum.eigenvalues, fitted.rank, fitted.weight):
        found.append("overfitted_limits")
    filled = sum(account.missing_counts.values()) if account.missing != "drop" else 0
    if filled > _MOST_FILLED * account.rows_used * len(account.active):
        found.append("filled_limits")
    return found


def influence(reader: Reader, fitted: model.Model, backend: str) -> "DataFrame":
    import pandas as pd

    names, parts = [], [np.empty((0, 2))]
    for block in reader.blocks(labels=True):
        source = open_source(block.active, None, backend, width=fitted.n_components)
        names.append((block.offsets, block.labels))
        parts.append(
            np.column_stack([model.hotelling_t2(fitted, source), model.reconstruction_error(fitted, source)])
        )
    return pd.DataFrame(np.concatenate(parts), reader.index(names), ["t2", "q"], copy=False)


def excess(table: Any, bounds: ControlLimits) -> Floats:
    """Rows × 2: each row's T² and Q as multiples of their limits; 0 for a Q that has none."""
    return np.asarray(table.to_numpy() / np.nan_to_num(bounds, nan=np.inf))


def most_unusual(multiples: Floats, count: int) -> NDArray[np.intp]:
    return np.argsort(-multiples.max(axis=1), kind="stable")[:count]
