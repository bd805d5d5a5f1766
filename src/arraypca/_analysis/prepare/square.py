"""A table that holds a correlation or covariance matrix, whole or as one triangle."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..._tables.codes import MissingCodes
from ..._tables.messages import option, quoted, require_column, spelling
from ..._tables.table import Floats, Table
from .roles import resolve

# Journals put one on the diagonal.
DASHES = ("-", "–", "—")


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

    excluded = resolve(exclude, table, "to leave out")
    rows_named = set(map(spelling, labels))
    # Such as a column of means, or the empty one after a separator that ends each line.
    is_surplus = [
        (name in excluded or table.kinds[name] == "empty") and spelling(name) not in rows_named
        for name in names
    ]
    fields = np.flatnonzero(np.logical_not(is_surplus)) if len(names) > len(values) else np.arange(len(names))
    values, names = values[:, fields], [names[field] for field in fields]
    if len(names) != len(values) or not names:
        raise ValueError(
            f"With {option('n_observations')} the table must be a square matrix, but {table.source} has "
            f"{len(values):,} rows and {len(names):,} columns of numbers. Leave out any means or deviations, with "
            f"{option('exclude')} or --skip-lines; or for rows of data, leave out that option."
        )
    kept = np.flatnonzero([name not in excluded for name in names])
    values, names = _matched(values, names, labels, table)
    return _mirrored(values[np.ix_(kept, kept)], [names[field] for field in kept])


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
    is_numbered = not table.named or all(column.strip("().").isdecimal() for column in columns)
    return values, labels if is_numbered and len(set(labels)) == len(names) else names


def _mirrored(values: Floats, names: list[Hashable]) -> tuple[Floats, list[Hashable]]:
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
    return (matrix + matrix.T) / 2, names
