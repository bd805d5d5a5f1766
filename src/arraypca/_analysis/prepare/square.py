"""A table that holds a correlation or covariance matrix, whole or as one triangle."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from ..findings import Finding, doubt, question
from ..tables.codes import MissingCodes
from ..tables.messages import option, quoted, require_column, spelling
from ..tables.table import Floats, Table
from .roles import resolve

# Journals put one on the diagonal.
DASHES = ("-", "--", "–", "—", "―", "ー")
_DIAGONALS = ("variances", "deviations", "ones")


def read_matrix(
    table: Table, options: Mapping[str, Any], codes: MissingCodes
) -> tuple[Floats, list[Hashable], list[Finding]]:
    """The symmetric matrix, its names, and what was found. An excluded column goes with its row, if it has one."""
    label, exclude, diagonal = options["label"], options["exclude"], options["diagonal"]
    if diagonal not in (None, *_DIAGONALS):
        raise ValueError(f'diagonal must be "variances", "deviations" or "ones", not {diagonal!r}.')
    if label is not None:
        label = require_column(label, table.names, "to name the matrix's rows with")
    else:
        texts = [name for name in table.names if table.kinds[name] == "text"]
        label = table.row_names or next(iter(texts), None)
    names = [name for name in table.names if name != label and table.kinds[name] in ("number", "empty")]
    blocks = list(table.read(names, [] if label is None else [label]))
    values = codes.without_numbers(
        np.concatenate([np.empty((0, len(names))), *(rows.numbers for rows in blocks)]), names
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
    values, names, labels = _with_diagonal(values, names, labels)
    if len(names) != len(values) or not names:
        raise ValueError(
            f"With {option('n_observations')} the table must be a square matrix, but {table.source} has "
            f"{len(values):,} rows and {len(names):,} columns of numbers. Give every variable a row and a column, "
            f"even if empty. Leave out means or deviations with {option('exclude')} or "
            "--skip-lines. For rows of data, leave out that option."
        )
    values, titles = _matched(values, names, labels, table)
    kept = np.flatnonzero(
        [{name, title}.isdisjoint(excluded) for name, title in zip(names, titles, strict=True)]
    )
    values, titles = values[np.ix_(kept, kept)], [titles[field] for field in kept]
    findings, deviations = table.findings, np.ones(len(values))
    if (
        diagonal is None
        and (np.diagonal(values) < 0).all()
        and any(found.kind == "negatives" for found in findings)
    ):
        diagonal = "ones"
        findings = [
            *(found for found in findings if found.kind != "negatives"),
            Finding("brackets", table.source),
        ]
    if diagonal == "deviations":
        deviations = np.diagonal(values).copy()
        if not (deviations > 0).all():
            raise ValueError(
                f"The diagonal of {table.source} cannot hold deviations: not all of it is above 0."
            )
    if diagonal in ("deviations", "ones"):
        np.fill_diagonal(values, 1)
    matrix = _mirrored(values, titles)
    if diagonal is None and not options["as_is"]:
        findings += _other_diagonals(matrix, table.source, is_triangle=bool(np.isnan(values).any()))
    return _consistent(matrix, findings) * deviations[:, None] * deviations, titles, findings


def _with_diagonal(
    values: Floats, names: list[Hashable], labels: list[Any]
) -> tuple[Floats, list[Hashable], list[Any]]:
    """A triangle without its diagonal may lack the first variable's row, the last one's column, or both."""
    rows, columns, (height, width) = [*map(spelling, labels)], [*map(spelling, names)], values.shape
    if not (labels and width):
        return values, names, labels
    if height == width + 1 and np.isnan(values[np.triu_indices(height, 0, width)]).all():
        last = str(height) if _number_in(names[0]) == "1" else labels[-1]
        return np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan), [*names, last], labels
    if (
        height + 1 == width
        and np.isnan(values[np.tril_indices(height, 0, width)]).all()
        and rows == columns[:-1]
    ):
        return np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan), names, [*labels, names[-1]]
    if height == width > 1 and rows[:-1] == columns[1:] and np.isnan(values[np.triu_indices(width, 1)]).all():
        return (
            np.pad(values, ((1, 0), (0, 1)), constant_values=np.nan),
            [*names, labels[-1]],
            [names[0], *labels],
        )
    if (
        height == width > 1
        and rows[1:] == columns[:-1]
        and np.isnan(values[np.tril_indices(width, -1)]).all()
    ):
        return (
            np.pad(values, ((0, 1), (1, 0)), constant_values=np.nan),
            [labels[0], *names],
            [*labels, names[-1]],
        )
    return values, names, labels


def _other_diagonals(matrix: Floats, source: str, *, is_triangle: bool) -> Iterator[Finding]:
    """Journals put deviations or reliabilities on the diagonal of a table of correlations."""
    diagonal, is_off = np.diagonal(matrix), ~np.eye(len(matrix), dtype=bool)
    others = np.abs(matrix[is_off])
    if len(matrix) < 2 or others.max() > 1 or not (np.abs(diagonal - 1) > 1e-6).any() or diagonal.min() <= 0:
        return
    are_reliabilities = 0.5 < diagonal.min() <= diagonal.max() <= 1
    implied = np.abs(matrix / np.sqrt(diagonal[:, None] * diagonal))
    text = (
        f"The diagonal of {source} is not 1, but the rest could be correlations. Does it hold the variances of a "
        f"covariance matrix, as with {option('diagonal', 'variances')}; standard deviations, as with "
        f"{option('diagonal', 'deviations')}; or something to ignore, as with {option('diagonal', 'ones')}?"
    )
    is_rounded = np.allclose(others, others.round(3), rtol=0, atol=1e-12)
    # As covariances they would be impossible, or would leave the columns all but uncorrelated.
    if implied.max() > 1.01 or (
        is_rounded and implied[is_off].max() < others.max() / 4 and others.max() > 0.3
    ):
        yield question(text, diagonal="ones" if are_reliabilities else "deviations")
    elif is_triangle or are_reliabilities:
        yield doubt(f"{text} It is read as a covariance matrix.")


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


def _consistent(matrix: Floats, findings: list[Finding]) -> Floats:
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
    text = (
        f"The matrix has the eigenvalue {values[0]:.2g}, which its rounding explains. That is set to 0, which "
        f"moves no correlation by more than {np.abs(smoothed - matrix).max():.2g}."
    )
    findings.append(doubt(text))
    return smoothed
