"""`analyze`: the steps from a table to an `Analysis`."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.pipeline import loadings_of, ratios_of
from .._core.problem import Request
from .._errors import warn
from .._statistics.supplementary import orientation
from .._tables.codes import MissingCodes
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
from .prepare.shaping import transposed
from .prepare.sources import choose_backend
from .prepare.suspicions import suspicions
from .provenance import Provenance, Transposition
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
    exclude: Iterable[Hashable] | None = (),
    na_values: Iterable[str | float] | str | float | None = (),
    categorical: Iterable[Hashable] | None = (),
    log1p: Iterable[Hashable] | bool | None = False,
    transpose: bool = False,
    backend: str | None = None,
) -> Analysis:
    """Principal component analysis of a table, with labelled results.

    Parameters
    ----------
    data : pandas or polars DataFrame, anything else that `PCA.fit` takes, path, or list of paths
        Files may be delimited text (also gzipped), xlsx, SPSS, Stata, Parquet or npy. Large ones are read in blocks.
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
    exclude : column names, default=()
        Columns to leave out.
    na_values : words and numbers, default=()
        Further values that mean missing, such as ``["?", -999]``.
    categorical : column names, default=()
        Columns of numeric codes, to relate to the components as supplementary categories.
    log1p : column names or bool, default=False
        Columns to replace by ln(1 + x). True is every active column.
    transpose : bool, default=False
        Swap rows and columns, in memory, after `label`, `exclude` and `na_values`. The other options then
        name the new columns.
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
    codes, transposition = MissingCodes(na_values), None
    table = open_table(data, codes)
    if not isinstance(transpose, bool | np.bool_):
        raise ValueError(f"transpose must be True or False, not {transpose!r}.")
    with _doubts_on_failure(table):
        if transpose:
            table, transposition = transposed(table, label, exclude)
            label = exclude = None
        recipe = plan(
            table,
            columns=columns,
            exclude=exclude,
            label=label,
            supplementary=supplementary,
            categorical=categorical,
            log10=log10,
            log1p=log1p,
            codes=codes,
            weights=weights,
            missing=missing,
        )
        return Analysis(
            _fitted(table, recipe, request, orient, backend, transposition, chosen=columns is not None)
        )


@contextmanager
def _doubts_on_failure(table: Table) -> Iterator[None]:
    """What was doubtful in reading, such as the choice of a sheet, may be the cause."""
    try:
        yield
    except ValueError as error:
        for doubt in table.doubts:
            error.add_note(doubt)
        raise


def _fitted(
    table: Table,
    recipe: Recipe,
    request: Request,
    orient: Hashable | None,
    backend: str,
    transposition: Transposition | None,
    *,
    chosen: bool,
) -> Fitted:
    missing = recipe.missing
    orient = _orienting_column(orient, table, recipe)
    imputation, direct = None, direct_table(table, recipe, backend, inspected=True)
    if missing == "mean" and not direct:
        recipe = replace(recipe, fill=present_means(table, recipe))
    elif missing == "iterative":
        filler, imputation = fit_filler(
            PreparedTable(table, recipe), present_means(table, recipe), request, backend
        )
        recipe = replace(recipe, filler=filler)
    prepared = direct or PreparedTable(table, recipe, inspected=True)
    model, whole, moments, ran_on = fit(prepared, request, backend)
    census, seen = prepared.census, prepared.inspection
    assert census is not None
    assert seen is not None
    notes = [*suspicions(table, recipe, seen), *unfillable(table, recipe, chosen=chosen)]
    for note in notes:
        warn(note)
    # The fit has warned of these.
    constant = [quoted(recipe.active[field]) for field in np.flatnonzero(model.column_variances == 0)]
    if constant and request.standardize:
        notes.append(f"Constant, and so without influence: {listed(constant)}.")

    numbers = recipe.numbers
    texts = [name for name in recipe.supplementary if name not in numbers]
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
        log1p=recipe.log1p,
        na_values=recipe.codes.texts,
        transposition=transposition,
        skips=table.skips,
        descriptions=table.descriptions,
    )
    ratios = ratios_of(whole)
    return Fitted(
        provenance=provenance,
        model=model,
        loadings=loadings_of(model),
        supplement=supplement,
        eigenvalues=whole.eigenvalues,
        ratios=ratios,
        cumulative=ratios.cumsum(),
        moments=moments,
        descriptives=seen.descriptives.table(request.ddof),
        filler=recipe.filler,
        rows=prepared,
        backend=ran_on,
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
