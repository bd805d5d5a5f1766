"""The record's results as labelled pandas objects. Each is a copy, so the user may change it."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from .fitted import Fitted
from .not_applicable import NotApplicableError
from .statistics import interpretation
from .statistics.descriptives import DESCRIPTIVES
from .tables.table import Floats

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def index_of(names: list[Hashable]) -> Any:
    import pandas as pd

    return pd.Index(names, tupleize_cols=False)


def summary(fitted: Fitted) -> "DataFrame":
    import pandas as pd

    columns = {"eigenvalue": fitted.eigenvalues, "ratio": fitted.ratios, "cumulative": fitted.cumulative}
    return pd.DataFrame(columns, component_names(len(fitted.eigenvalues)), copy=True)


def descriptives(fitted: Fitted) -> "DataFrame":
    import pandas as pd

    if fitted.descriptives is None:
        raise NotApplicableError("not_saved")
    names = index_of([*fitted.provenance.active, *fitted.supplement.numbers])
    table = pd.DataFrame(fitted.descriptives, names, list(DESCRIPTIVES), copy=True)
    return table.astype({"count": int, "blanks": int})


def eigenvectors(fitted: Fitted) -> "DataFrame":
    return _by_active_column(fitted, fitted.model.components.T)


def loadings(fitted: Fitted) -> "DataFrame":
    return _by_active_column(fitted, fitted.loadings)


def communalities(fitted: Fitted) -> "Series":
    import pandas as pd

    shares = interpretation.communalities(fitted.loadings)
    return pd.Series(shares, index_of(fitted.provenance.active), name="communality")


def variable_cos2(fitted: Fitted) -> "DataFrame":
    return _by_active_column(fitted, interpretation.variable_cos2(fitted.loadings))


def variable_contributions(fitted: Fitted) -> "DataFrame":
    return _by_active_column(fitted, interpretation.variable_contributions(fitted.model.components.T))


def supplementary_loadings(fitted: Fitted) -> "DataFrame":
    return _frame(fitted.supplement.loadings, index_of(fitted.supplement.numbers))


def category_scores(fitted: Fitted) -> "DataFrame":
    return _by_category(fitted, fitted.supplement.scores)


def category_v_tests(fitted: Fitted) -> "DataFrame":
    if fitted.supplement.categories:
        fitted.provenance.sample.size(fitted.model)  # It says why, if there are none.
    return _by_category(fitted, fitted.supplement.v_tests)


def supplementary_eta2(fitted: Fitted) -> "DataFrame":
    supplement = fitted.supplement
    if supplement.eta2 is None:
        raise NotApplicableError("not_saved")
    return _frame(supplement.eta2, index_of(supplement.texts))


def as_shown(fitted: Fitted, table: Any) -> Any:
    """A table with a row for each column, named as a reader should see them."""
    return table.set_axis(index_of([*map(fitted.provenance.shown, table.index)]))


def _by_active_column(fitted: Fitted, values: Floats) -> "DataFrame":
    return _frame(values, index_of(fitted.provenance.active))


def _by_category(fitted: Fitted, values: Floats) -> "DataFrame":
    import pandas as pd

    levels = [index_of([pair[level] for pair in fitted.supplement.categories]) for level in range(2)]
    return _frame(values, pd.MultiIndex.from_arrays(levels, names=["column", "category"]))


def _frame(values: Floats, index: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(values, index, component_names(values.shape[1]), copy=True)
