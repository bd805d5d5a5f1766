"""The correlation matrix, the Kaiser-Meyer-Olkin measure and Bartlett's test. Constant columns take no part."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core import Request, Summary, standardize
from ..fitted import Fitted, require_numbers_alone
from ..frames import index_of
from ..not_applicable import NotApplicableError
from ..prepare.sources import WHOLE_SPECTRUM_COLUMNS
from ..statistics import adequacy
from ..tables.table import Floats

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class KMO(NamedTuple):
    """From 0 to 1. Below 0.5, the columns share too little for a few components to stand for them."""

    overall: float
    per_variable: "Series"


class Bartlett(NamedTuple):
    """The χ² test of the hypothesis that no two columns are correlated."""

    statistic: float
    df: int
    pvalue: float


def kmo(fitted: Fitted) -> KMO:
    import pandas as pd

    overall, measures = adequacy.kaiser_meyer_olkin(_correlation(fitted))
    per_variable = np.full(fitted.model.n_columns, np.nan)
    per_variable[_moments(fitted).beyond_rounding()] = measures
    return KMO(overall, pd.Series(per_variable, index_of(fitted.provenance.active), name="kmo"))


def bartlett(fitted: Fitted) -> Bartlett:
    from scipy.special import chdtrc

    statistic, df = adequacy.sphericity(_correlation(fitted), _observations(fitted))
    return Bartlett(statistic, df, float(chdtrc(df, statistic)))


def correlations(fitted: Fitted) -> "DataFrame":
    import pandas as pd

    moments, names = _moments(fitted), index_of(fitted.provenance.active)
    problem = standardize(moments, Request(standardize=True, ddof=0))
    matrix, varies = np.clip(problem.covariance(), -1, 1), problem.variances > 0
    np.fill_diagonal(matrix, 1)
    return pd.DataFrame(np.where(varies[:, None] & varies, matrix, np.nan), names, names)


def _observations(fitted: Fitted) -> float:
    return fitted.sample_size * fitted.provenance.sample.observed_share


def _moments(fitted: Fitted) -> Summary:
    require_numbers_alone(fitted, "correlations_of_categories")
    if fitted.moments is None:
        is_wide = len(fitted.provenance.active) > WHOLE_SPECTRUM_COLUMNS
        raise NotApplicableError("many_columns" if is_wide else "matrix_not_saved")
    return fitted.moments


def _correlation(fitted: Fitted) -> Floats:
    moments = _moments(fitted)
    if fitted.provenance.smoothed:
        raise NotApplicableError("smoothed")
    varying = np.flatnonzero(moments.beyond_rounding())
    if len(varying) < 2:
        raise NotApplicableError("one_column")
    if (rows := min(moments.sample_size, moments.n_used)) <= len(varying):
        raise NotApplicableError("few_rows", needed=len(varying) + 1, rows=rows)
    observed = None if fitted.observed is None else fitted.observed.correlations
    correlation: Floats = (correlations(fitted).to_numpy() if observed is None else observed)[
        np.ix_(varying, varying)
    ]
    if adequacy.is_singular(correlation):
        raise NotApplicableError("singular")
    return correlation
