"""`analyze`: the steps from a table to an `Analysis`."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._estimator.moments import Moments
from .analysis import Analysis
from .fitting import request_for
from .of_matrix import fit_matrix, variables_of_matrix, variables_of_moments
from .of_rows import fit_rows
from .prepare.placed import placed_offsets
from .prepare.roles import plan
from .prepare.shaping import transposed
from .prepare.sources import choose_backend
from .tables.codes import MissingCodes
from .tables.messages import option
from .tables.opening import open_table
from .tables.table import Table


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
    n_observations: float | None = None,
    supplementary_rows: Any = (),
    backend: str | None = None,
) -> Analysis:
    """Principal component analysis of a table, with labelled results.

    Parameters
    ----------
    data : pandas or polars DataFrame, anything else that `PCA.fit` takes, `Moments`, path, or list of paths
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
    missing : {"error", "drop", "mean", "iterative", "pairwise"}, default="error"
        For blanks in active columns: stop, leave those rows out, fill in the column's mean, fill them from the
        components, which reads the table into memory, or correlate each pair over the rows that have both.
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
    n_observations : int, optional
        Says that the table is a correlation or covariance matrix, whole or as a triangle, of so many rows.
    supplementary_rows : row labels, or a truth value for each row, default=()
        Rows to place among the components, without shaping them.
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
    if not isinstance(transpose, bool | np.bool_):
        raise ValueError(f"transpose must be True or False, not {transpose!r}.")
    codes, transposition = MissingCodes(na_values), None
    recipe_for = partial(
        plan,
        columns=columns,
        supplementary=supplementary,
        categorical=categorical,
        log10=log10,
        log1p=log1p,
        codes=codes,
        weights=weights,
        missing=missing,
    )
    if isinstance(data, Moments) or n_observations is not None:
        _refuse_for_matrix(
            log10=log10,
            log1p=log1p,
            categorical=categorical,
            weights=weights,
            transpose=transpose,
            supplementary_rows=supplementary_rows,
            missing=missing != "error",
        )
        if isinstance(data, Moments):
            _refuse_for_matrix(label=label, n_observations=n_observations)
            variables = variables_of_moments(data)
        else:
            variables = variables_of_matrix(data, n_observations, label, exclude, codes, request.ddof)
            exclude = None
        recipe = recipe_for(variables, label=None, exclude=exclude)
        return Analysis(fit_matrix(variables, recipe, request, orient, backend))

    table = open_table(data, codes)
    with _doubts_on_failure(table):
        if transpose:
            table, transposition = transposed(table, label, exclude)
            label = exclude = None
        recipe = recipe_for(table, label=label, exclude=exclude)
        recipe = replace(recipe, placed=placed_offsets(supplementary_rows, table, recipe))
        return Analysis(
            fit_rows(table, recipe, request, orient, backend, transposition, chosen=columns is not None)
        )


def _refuse_for_matrix(**options: Any) -> None:
    for name, value in options.items():
        if not (value is None or value is False or (isinstance(value, list | tuple) and not value)):
            raise ValueError(
                f"{option(name)} does not apply, since only the rows' moments are given. Leave it out."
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
