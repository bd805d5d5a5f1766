"""The record's results as labelled pandas objects. Each is a copy, so the user may change it."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from .fitted import Fitted, Supplement
from .not_applicable import NotApplicableError, outcome
from .statistics import factors, interpretation, supplementary
from .statistics.descriptives import DESCRIPTIVES
from .tables.table import Floats

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def index_of(names: list[Hashable]) -> Any:
    import pandas as pd

    return pd.Index(names, tupleize_cols=False)


def summary(fitted: Fitted) -> "DataFrame":
    import pandas as pd

    size = "eigenvalue" if fitted.turn is None else "variance"
    columns = {size: fitted.eigenvalues, "ratio": fitted.ratios, "cumulative": fitted.cumulative}
    return pd.DataFrame(columns, fitted.provenance.naming.of_first(len(fitted.eigenvalues)), copy=True)


def descriptives(fitted: Fitted) -> "DataFrame":
    import pandas as pd

    if fitted.descriptives is None:
        raise NotApplicableError("not_saved")
    names = index_of([*fitted.provenance.numeric, *fitted.supplement.numbers])
    table = pd.DataFrame(fitted.descriptives, names, list(DESCRIPTIVES), copy=True)
    return table.astype({"count": int, "blanks": int})


def eigenvectors(fitted: Fitted) -> "DataFrame":
    levels = [f"{name}={level}" for name, level in _active_pairs(fitted)]
    return _frame(fitted, fitted.model.components.T, [*fitted.provenance.numeric, *levels])


def loadings(fitted: Fitted) -> "DataFrame":
    return _frame(fitted, fitted.loadings, fitted.provenance.numeric)


def structure(fitted: Fitted) -> "DataFrame":
    return _frame(fitted, fitted.structure, fitted.provenance.numeric)


def component_correlations(fitted: Fitted) -> "DataFrame":
    return _frame(
        fitted, np.eye(fitted.kept) if fitted.turn is None else fitted.turn.correlations, [*fitted.names]
    )


def communalities(fitted: Fitted) -> "Series":
    import pandas as pd

    shares = np.vstack([fitted.loadings * fitted.structure, _cos2(fitted)[len(fitted.loadings) :]])
    return pd.Series(
        np.minimum(shares.sum(axis=1), 1.0), index_of(fitted.provenance.active), name="communality"
    )


def eta2(fitted: Fitted) -> "DataFrame":
    return _frame(fitted, eta2_of(fitted), fitted.provenance.active)


def eta2_of(fitted: Fitted) -> Floats:
    """For each active column. That of a number is its squared correlation."""
    model, provenance = fitted.model, fitted.provenance
    if not provenance.levels:
        return fitted.structure**2
    inertia = factors.by_variable(model.components.T**2, provenance.level_counts) * model.eigenvalues
    return np.asarray(np.minimum(inertia * (1 if provenance.numeric else len(provenance.levels)), 1.0))


def variable_cos2(fitted: Fitted) -> "DataFrame":
    return _frame(fitted, _cos2(fitted), fitted.provenance.active)


def variable_contributions(fitted: Fitted) -> "DataFrame":
    model = fitted.model
    if fitted.turn is None:
        shares = factors.by_variable(model.components.T**2, fitted.provenance.level_counts)
    else:
        shares = fitted.loadings * fitted.structure * model.column_variances[:, None] / fitted.eigenvalues
    return _frame(fitted, shares, fitted.provenance.active)


def supplementary_loadings(fitted: Fitted) -> "DataFrame":
    return _frame(fitted, fitted.supplement.loadings, fitted.supplement.numbers)


def categories_of(fitted: Fitted) -> Supplement:
    """Those of the active columns, and then those of the supplementary ones. It has no numbers, and no η²."""
    model, others, pairs = fitted.model, fitted.supplement, _active_pairs(fitted)
    scores = v_tests = nothing = np.empty((0, fitted.kept))
    rows = [[count for _, count in levels] for levels in fitted.provenance.levels.values()]
    if pairs:
        own, share = slice(-len(pairs), None), model.divisor / model.weight
        correlations, variances = model.loadings[own], model.preparation.scale[own] ** 2 * share  # type: ignore[index]
        deviations = model.score_deviations() * share**0.5
        scores = factors.centroids(correlations, model.preparation.centre.mean[own], variances, deviations)
        size = outcome(lambda: fitted.sample_size)
        v_tests = correlations * (np.nan if isinstance(size, NotApplicableError) else (size - 1) ** 0.5)
    marks = [mark for counts in rows for mark in supplementary.reveals(np.array(counts), sum(counts))]
    return Supplement(
        [],
        nothing,
        [*pairs, *others.categories],
        np.vstack([scores, others.scores]),
        np.vstack([v_tests, others.v_tests]),
        None,
        revealing=frozenset([*np.flatnonzero(marks).tolist(), *(len(pairs) + n for n in others.revealing)]),
        sizes=[*(count for counts in rows for count in counts), *others.sizes],
    )


def category_scores(fitted: Fitted) -> "DataFrame":
    found = categories_of(fitted)
    return _by_category(fitted, found.scores, found.categories)


def category_v_tests(fitted: Fitted) -> "DataFrame":
    if (found := categories_of(fitted)).categories:
        fitted.provenance.sample.size(fitted.model)  # It says why, if there are none.
    return _by_category(fitted, found.v_tests, found.categories)


def category_coordinates(fitted: Fitted) -> "DataFrame":
    """With categories alone, their map is stretched to spread as the rows do."""
    scores = category_scores(fitted)
    return (
        scores * fitted.model.score_deviations(inverse=True) if fitted.provenance.method == "mca" else scores
    )


def category_sizes(fitted: Fitted) -> "DataFrame":
    """The number of rows, whatever their weights."""
    found, scores = categories_of(fitted), category_scores(fitted)
    if len(found.sizes) < len(scores):
        raise NotApplicableError("not_saved")
    return scores[[]].assign(count=found.sizes)


def category_contributions(fitted: Fitted) -> "DataFrame":
    pairs, shares = _active_pairs(fitted), fitted.model.components.T**2
    return _by_category(fitted, shares[len(shares) - len(pairs) :], pairs)


def supplementary_eta2(fitted: Fitted) -> "DataFrame":
    supplement = fitted.supplement
    if supplement.eta2 is None:
        raise NotApplicableError("not_saved" if fitted.turn is None else "no_rows")
    return _frame(fitted, supplement.eta2, supplement.texts)


def as_shown(fitted: Fitted, table: Any, shown: Callable[[Hashable], Hashable] | None = None) -> Any:
    """A table with a row for each column, named as a reader should see them."""
    return table.set_axis(index_of([*map(shown or fitted.provenance.shown, table.index)]))


def _cos2(fitted: Fitted) -> Floats:
    """A factor's variance is one less than its number of categories."""
    sizes = np.r_[np.ones(len(fitted.loadings)), np.subtract(fitted.provenance.level_counts, 1)]
    return np.asarray(interpretation.share(eta2_of(fitted), sizes[:, None]))


def _active_pairs(fitted: Fitted) -> list[tuple[Hashable, Hashable]]:
    return [(name, level) for name, levels in fitted.provenance.levels.items() for level, _ in levels]


def _by_category(fitted: Fitted, values: Floats, pairs: list[tuple[Hashable, Hashable]]) -> "DataFrame":
    import pandas as pd

    levels = [index_of([pair[level] for pair in pairs]) for level in range(2)]
    index = pd.MultiIndex.from_arrays(levels, names=["column", "category"])
    return pd.DataFrame(values, index, fitted.names, copy=True)


def _frame(fitted: Fitted, values: Floats, names: list[Hashable]) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(values, index_of(names), fitted.names, copy=True)
