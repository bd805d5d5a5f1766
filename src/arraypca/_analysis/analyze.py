"""`analyze`: the steps from a table to an `Analysis`."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._estimator.moments import Moments
from .analysis import Analysis
from .findings import Policy, UnsettledError
from .fitted import Fitted
from .fitting import request_for
from .of_matrix import fit_matrix, is_printed_matrix, variables_of_matrix, variables_of_moments
from .of_rows import RowAnalysis
from .prepare.shaping import read_options
from .prepare.sources import choose_backend
from .prepare.weighing import WEIGHT_KINDS
from .rules.shape import MATRIX
from .tables.messages import option
from .tables.opening import open_table, repeatable

_FOR_ROWS_ONLY = (
    "log10",
    "log1p",
    "categorical",
    "weights",
    "transpose",
    "supplementary_rows",
    "below_limit",
)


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
    na_values: Any = (),
    categorical: Iterable[Hashable] | None = (),
    log1p: Iterable[Hashable] | bool | None = False,
    transpose: bool = False,
    n_observations: float | str | None = None,
    supplementary_rows: Any = (),
    backend: str | None = None,
    as_is: bool = False,
    below_limit: str | None = None,
    weight_kind: str | None = None,
    diagonal: str | None = None,
    header: int | None = None,
    skip_lines: Iterable[int] | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    row_names: bool | None = None,
) -> Analysis:
    """Principal component analysis of a table, with labelled results.

    What is as good as certain to be no measurement, such as a row of totals or a counter, is set aside and listed in
    `notes`. What only you can know, such as whether -999 means missing, raises a `ValueError` with all the questions,
    and the arguments that answer them.

    Parameters
    ----------
    data : pandas or polars DataFrame, anything else that `PCA.fit` takes, `Moments`, path, or list of paths
        Files may be delimited text (also gzipped), xlsx, SPSS, Stata, Parquet or a folder of it, npy, npz, mat,
        safetensors, h5ad or HDF5. Large ones are read in blocks. "file.npz::X" chooses among a file's arrays.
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
        A column named here stays active, whatever it looks like.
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
    na_values : words and numbers, or a mapping from columns to them, default=()
        Further values that mean missing, such as ``["?", -999]``, ``{"q1": 9}`` or ``["?", {"q1": [8, 9]}]``.
    categorical : column names, default=()
        Columns of numeric codes, to relate to the components as supplementary categories.
    log1p : column names or bool, default=False
        Columns to replace by ln(1 + x). True is every active column.
    transpose : bool, default=False
        Swap rows and columns, in memory, after `label`, `exclude` and `na_values`. The other options then
        name the new columns.
    n_observations : int or "unknown", optional
        Says that the table is a correlation or covariance matrix, whole or as a triangle, of so many rows.
    supplementary_rows : row labels, or a truth value for each row, default=()
        Rows to place among the components, without shaping them.
    backend : str, optional
        Where the work runs; see `set_config`. The results are pandas objects in any case.
    as_is : bool, default=False
        Take the table literally: set nothing aside, and ask nothing about what it holds.
    below_limit : {"half", "zero", "missing"}, optional
        What stands for a value such as ``<0.7``: half the limit, 0, or a blank.
    weight_kind : {"counts", "sampling"}, optional
        Whether the sample's size is the sum of the weights, or Kish's. By default, fractions are sampling weights,
        and whole numbers with a mean up to 20 are counts.
    diagonal : {"variances", "deviations", "ones"}, optional
        What the diagonal of a matrix holds. With the last two, the other entries are correlations.
    header, skip_lines, sheet, decimal, delimiter, encoding, row_names : optional
        For files, where these cannot be worked out: the header's line, or 0; lines to leave out, from 1, or from -1 at
        the end; a sheet's name; "point" or "comma"; a character; a codec; and whether each row starts with its name.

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
    return Analysis(settled(locals()))


def settled(arguments: Mapping[str, Any], *, needs_size: bool = False) -> Fitted:
    """From all the arguments of `analyze`. `needs_size` says that a check will follow that needs the sample's size."""
    options: dict[str, Any] = {
        name: list(value) if name != "data" and isinstance(value, Iterator) else value
        for name, value in arguments.items()
    }
    request = request_for(options["n_components"], options["standardize"], options["ddof"])
    backend = choose_backend(options["backend"], options["data"])
    _check(options)
    data, policy = repeatable(options["data"]), Policy(options)

    def attempt(options: dict[str, Any]) -> Fitted:
        reading = read_options(
            options,
            needs_scale=not request.standardize
            or not (options["log1p"] is None or options["log1p"] is False),
        )
        if isinstance(data, Moments):
            _refuse_for_matrix(options, "label", "n_observations")
            return fit_matrix(variables_of_moments(data), policy, request, backend)
        if options["n_observations"] is not None:
            _refuse_for_matrix(options, "weight_kind")
            return fit_matrix(
                variables_of_matrix(data, options, reading, request.ddof), policy, request, backend
            )
        if options["diagonal"] is not None:
            raise ValueError(
                f"{option('diagonal')} applies to a matrix. Give {option('n_observations')} too."
            )
        table = None
        try:
            table = open_table(data, reading)
            return RowAnalysis(table, reading, policy, request, backend, needs_size=needs_size).fitted()
        except ValueError as error:
            only_acts = isinstance(error, UnsettledError) and all(found.is_act for found in error.findings)
            if not only_acts and is_printed_matrix(data, options, reading):
                raise UnsettledError([MATRIX]) from None
            # What was doubtful in reading, such as the choice of a sheet, may be the cause.
            for finding in table.found if table else ():
                if not finding.is_certain:
                    error.add_note(finding.text)
            raise

    return policy.run(attempt)


def _check(options: Mapping[str, Any]) -> None:
    for name in ("transpose", "as_is"):
        if not isinstance(options[name], bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {options[name]!r}.")
    if (kind := options["weight_kind"]) is not None:
        if kind not in WEIGHT_KINDS:
            raise ValueError(f'weight_kind must be "counts" or "sampling", not {kind!r}.')
        if options["weights"] is None and not isinstance(options["data"], Moments):
            raise ValueError(
                f"{option('weight_kind')} describes {option('weights')}. Give those, or leave it out."
            )


def _refuse_for_matrix(options: Mapping[str, Any], *others: str) -> None:
    given = {name: options[name] for name in (*_FOR_ROWS_ONLY, *others)} | {
        "missing": options["missing"] != "error"
    }
    for name, value in given.items():
        if not (value is None or value is False or (isinstance(value, list | tuple) and not value)):
            raise ValueError(
                f"{option(name)} does not apply, since only the rows' moments are given. Leave it out."
            )
