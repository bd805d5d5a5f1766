"""`analyze`: the steps from a table to an `Analysis`."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.pipeline import loadings_of, ratios_of
from .._errors import warn
from .._statistics.supplementary import orientation
from .._tables.messages import listed, option, quoted, require_column
from .._tables.opening import open_table
from .._tables.table import Table
from .analysis import Analysis
from .fitted import Fitted, Supplement
from .fitting import fit, request_for
from .prepare.census import blank_counts
from .prepare.direct import direct_table
from .prepare.filling import fit_filler, present_means, unfillable
from .prepare.roles import Recipe, plan, roles_of
from .prepare.rows import PreparedTable
from .prepare.sources import choose_backend
from .prepare.suspicions import suspicions
from .provenance import Provenance
from .row_results import RowResults
from .supplement import relate


def analyze(
    data: Any,
    n_components: int | float | str | None = None,
    *,
    standardize: bool = True,
    ddof: int = 1,
    columns: Iterable[Hashable] | None = None,
    label: Hashable | None = None,
    supplementary: Iterable[Hashable] | None = (),
    log10: Iterable[Hashable] | None = (),
    weights: Any = None,
    missing: str = "error",
    orient: Hashable | None = None,
    backend: str | None = None,
) -> Analysis:
    """Principal component analysis of a table, with labelled results.

    Parameters
    ----------
    data : pandas or polars DataFrame, anything else that `PCA.fit` takes, path, or list of paths
        Files may be delimited text (also gzipped), xlsx, Parquet or npy. Large ones are read in blocks.
    n_components : int, float, "parallel", "kaiser" or None, default=None
        How many components to keep. A fraction keeps the fewest whose cumulative ratio exceeds it, and
        None keeps all. "parallel" keeps those that stand above simulated noise (Horn's parallel analysis),
        and "kaiser" those with an eigenvalue above the mean.
    standardize : bool, default=True
        Scale each column to variance 1, which analyses the correlation matrix.
    ddof : int, default=1
        Variances divide by the number of rows less this. R's ``prcomp`` uses 1, FactoMineR 0.
    columns : column names, optional
        The active columns, which shape the components. By default, every numeric column without another role.
    label : column name, optional
        Names the rows. By default they keep a frame's index or a file's row names, or else are numbered.
    supplementary : column names, default=()
        Columns of numbers or text to relate to the components, without shaping them.
    log10 : column names, default=()
        Columns to replace by their logarithm, here and in `Analysis.transform`.
    weights : column name or array of shape (n_rows,), optional
        How many times each row counts.
    missing : {"error", "drop", "mean", "iterative"}, default="error"
        For blanks in active columns: stop, leave those rows out, fill in the column's mean, or fill them
        from the components, which reads the table into memory.
    orient : column name, optional
        Turn each component so that it correlates positively with this numeric column.
    backend : str, optional
        Where the work runs; see `set_config`. The results are pandas objects in any case.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import arraypca
    >>> from sklearn.datasets import load_iris
    >>> result = arraypca.analyze(load_iris(as_frame=True).data, 2)
    >>> result.summary["eigenvalue"].round(4).tolist()
    [2.9185, 0.914, 0.1468, 0.0207]
    """
    request = request_for(n_components, standardize, ddof)
    backend = choose_backend(backend, data)
    table = open_table(data)
    recipe = plan(
        table,
        columns=columns,
        label=label,
        supplementary=supplementary,
        log10=log10,
        weights=weights,
        missing=missing,
    )
    orient = _orienting_column(orient, table, recipe)
    imputation, direct = None, direct_table(table, recipe, backend)
    if missing == "mean" and not direct:
        recipe = replace(recipe, fill=present_means(table, recipe))
    elif missing == "iterative":
        filler, imputation = fit_filler(
            PreparedTable(table, recipe), present_means(table, recipe), request, backend
        )
        recipe = replace(recipe, filler=filler)
    prepared = direct or PreparedTable(table, recipe)
    model, whole, moments, ran_on = fit(prepared, request, backend)
    census = prepared.census
    assert census is not None
    notes = [*suspicions(table, recipe, census), *unfillable(table, recipe, chosen=columns is not None)]
    for note in notes:
        warn(note)
    # The fit has warned of these.
    constant = [quoted(recipe.active[field]) for field in np.flatnonzero(model.column_variances == 0)]
    if constant and request.standardize:
        notes.append(f"Constant, and so without influence: {listed(constant)}.")

    numbers = [name for name in recipe.supplementary if table.kinds[name] == "number"]
    texts = [name for name in recipe.supplementary if table.kinds[name] != "number"]
    guide = [] if orient is None or orient in recipe.active or orient in numbers else [orient]
    supplement, blanks = relate(RowResults(prepared, model, ran_on), numbers + guide, texts)
    if orient is not None:
        signs = _signs(
            orient, [*recipe.active, *supplement.numbers], [loadings_of(model), supplement.loadings]
        )
        model = replace(model, components=model.components * signs[:, None])
        supplement = _turned(supplement, signs, len(numbers))

    provenance = Provenance(
        source=table.source,
        readings=[(name, facts) for name, facts in table.readings if facts],
        rows_read=census.rows,
        rows_used=census.rows - (census.incomplete_rows if missing == "drop" else 0),
        total_weight=model.weight,
        roles=roles_of(table, recipe),
        active=recipe.active,
        label=recipe.label,
        named_columns=table.named,
        named_rows=recipe.label is not None or table.has_index,
        logged=recipe.logged,
        missing=missing,
        missing_counts=blank_counts(census, recipe.active),
        supplementary_blanks={name: count for name, count in blanks.items() if name not in guide},
        standardize=request.standardize,
        ddof=request.ddof,
        orient=orient,
        backend=ran_on,
        notes=notes,
        rule=request.n_components if isinstance(request.n_components, str) else None,
        imputation=imputation,
    )
    ratios = ratios_of(whole)
    return Analysis(
        Fitted(
            provenance=provenance,
            model=model,
            loadings=loadings_of(model),
            supplement=supplement,
            eigenvalues=whole.eigenvalues,
            ratios=ratios,
            cumulative=ratios.cumsum(),
            moments=moments,
            filler=recipe.filler,
            rows=prepared,
            backend=ran_on,
        )
    )


def _orienting_column(orient: Hashable | None, table: Table, recipe: Recipe) -> Hashable | None:
    if orient is None:
        return None
    orient = require_column(orient, table.names, "to orient the components by")
    if table.kinds[orient] != "number" and orient not in recipe.active:
        raise ValueError(f"{option('orient')} needs a column of numbers, and {quoted(orient)} is not one.")
    return orient


def _signs(orient: Hashable, names: list[Hashable], loadings: list[Any]) -> Any:
    correlations = np.concatenate(loadings)[names.index(orient)]
    if not np.nan_to_num(correlations).any():
        raise ValueError(
            f"Column {quoted(orient)} does not vary with any component. Choose another {option('orient')}."
        )
    return orientation(correlations)


def _turned(supplement: Supplement, signs: Any, count: int) -> Supplement:
    """With these signs, and only the first `count` numeric columns."""
    return Supplement(
        supplement.numbers[:count],
        supplement.loadings[:count] * signs,
        supplement.categories,
        supplement.scores * signs,
        supplement.v_tests * signs,
    )
