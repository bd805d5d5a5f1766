"""A table that holds a correlation or covariance matrix, whole or as one triangle."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..tables.codes import MissingCodes
from ..tables.messages import option, quoted, require_column, spelling
from ..tables.table import Floats, Table
from .roles import resolve

# Journals put one on the diagonal.
DASHES = ("-", "--", "–", "—", "―", "ー")


def read_matrix(table: Table, label: Any, exclude: Any, codes: MissingCodes) -> tuple[Floats, list[Hashable]]:
    """The symmetric matrix and its names. An excluded column goes with its row, if it has one."""
    if label is not None:
        label = require_column(label, table.names, "to name the matrix's rows with")
    else:
        texts = [name for name in table.names if table.kinds[name] == "text"]
        label = table.row_names or next(iter(texts), None)
    names = [name for name in table.names if name != label and table.kinds[name] in ("number", "empty")]
    blocks = list(table.read(names, [] if label is None else [label]))
    values = codes.without_numbers(
        np.concatenate([np.empty((0, len(names))), *(rows.numbers for rows in blocks)])
    )
    if label is not None:
        labels = [cell for rows in blocks for cell in rows.texts[0]]
    else:
        labels = list(table.row_labels(np.arange(len(values)))) if table.has_index else []

    rows_named = set(map(spelling, labels))
    # An excluded name may be that of a row, where the header only numbers the columns.
    excluded = resolve(
        exclude, [*table.names, *(name for name in labels if name not in table.kinds)], "to leave out"
    )
    # Such as a column of means. One before column 1 is surplus even if the table is square, and lacks another.
    first = next((field for field, name in enumerate(names) if _number_in(name) == "1"), 0)
    fields = [
        field
        for field, name in enumerate(names)
        if not (
            (name in excluded or table.is_nameless_end(name))
            and spelling(name) not in rows_named
            and (len(names) > len(values) or field < first)
        )
    ]
    values, names = values[:, fields], [names[field] for field in fields]
    if len(names) != len(values) or not names:
        raise ValueError(
            f"With {option('n_observations')} the table must be a square matrix, but {table.source} has "
            f"{len(values):,} rows and {len(names):,} columns of numbers. Give every variable a row and a column, "
            f"even if empty. Remove any stars, and leave out means or deviations with {option('exclude')} or "
            "--skip-lines. For rows of data, leave out that option."
        )
    values, titles = _matched(values, names, labels, table)
    kept = np.flatnonzero(
        [{name, title}.isdisjoint(excluded) for name, title in zip(names, titles, strict=True)]
    )
    values, titles = values[np.ix_(kept, kept)], [titles[field] for field in kept]
    if _may_be_correlations(values):
        table.doubts.append(
            f"The diagonal of {table.source} is not 1, so it is read as a covariance matrix. If it holds "
            "correlations, put 1 there, in place of any deviations or reliabilities; or add the diagonal, if it "
            "was left out."
        )
    return _consistent(_mirrored(values, titles), table), titles


def _may_be_correlations(values: Floats) -> bool:
    """Whether they could stand about a diagonal that holds something else, as they do in a journal's triangle."""
    diagonal, others = np.diagonal(values), values[~np.eye(len(values), dtype=bool)]
    if (np.abs(others) > 1).any() or not (np.abs(diagonal - 1) > 1e-6).any():
        return False
    return bool(np.isnan(values).any() or 0.5 < diagonal.min() <= diagonal.max() <= 1)


def _number_in(name: Hashable) -> str:
    return spelling(name).strip("().")


def _matched(
    values: Floats, names: list[Hashable], labels: list[Any], table: Table
) -> tuple[Floats, list[Hashable]]:
    """With the rows in the order of the columns, and the more telling of their two sets of names."""
    rows, columns = [*map(spelling, labels)], [*map(spelling, names)]
    if sorted(rows) == sorted(columns):
        return values[[*map(rows.index, columns)]], names
    for row, column in zip(rows, columns, strict=False):
        if row != column and row in columns:
            raise ValueError(
                f"In {table.source}, row {quoted(row)} meets column {quoted(column)} on the diagonal. Give every "
                "variable a row and a column, in the same order."
            )
    is_numbered = not table.named or all(_number_in(name).isdecimal() for name in names)
    return values, labels if is_numbered and len(set(labels)) == len(names) else names


def _mirrored(values: Floats, names: list[Hashable]) -> Floats:
    matrix = np.where(np.isnan(values), values.T, values)
    if np.isnan(np.diagonal(matrix)).all() and not (np.abs(matrix) > 1).any():
        np.fill_diagonal(matrix, 1)
    with np.errstate(invalid="ignore"):
        sizes = np.sqrt(np.abs(np.diagonal(matrix)))
        differs = np.abs(matrix - matrix.T) > 1e-6 * sizes[:, None] * sizes
    for faults, finding in (
        (~np.isfinite(matrix), "is missing. Fill it in"),
        (differs, "differs from its mirror image. Correct it, or blank one triangle"),
    ):
        if faults.any():
            row, column = np.argwhere(faults)[0]
            raise ValueError(
                f"The matrix's entry for {quoted(names[row])} and {quoted(names[column])} {finding}."
            )
    return np.asarray((matrix + matrix.T) / 2)


def _consistent(matrix: Floats, table: Table) -> Floats:
    """Rounding to a journal's two or three decimals can make a nearly singular correlation matrix impossible."""
    decimals = next(
        (count for count in (2, 3, 4) if np.allclose(matrix.round(count), matrix, rtol=0, atol=1e-12)), None
    )
    if decimals is None or (np.diagonal(matrix) != 1).any():
        return matrix
    values, vectors = np.linalg.eigh(matrix)
    if not 1e-12 < -values[0] <= 10.0**-decimals * np.sqrt(len(matrix)):
        return matrix
    factor = vectors * np.sqrt(values.clip(0))
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    smoothed: Floats = factor @ factor.T
    table.doubts.append(
        f"The matrix has the eigenvalue {values[0]:.2g}, which its rounding explains. That is set to 0, which "
        f"moves no correlation by more than {np.abs(smoothed - matrix).max():.2g}."
    )
    return smoothed
