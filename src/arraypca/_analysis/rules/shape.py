"""Tables that are not what they seem as a whole: a matrix, variables in rows, or columns that add up to another."""

import re
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ..findings import Finding, doubt, suspicion
from ..tables.messages import listed, option, quoted
from ..tables.table import Floats, Table
from .digits import last_place

# What is measured, in the fields that write a row for each variable.
_VARIABLE = re.compile(
    r"#? ?(?:ensembl[ _]?)?(?:gene|transcript|protein|probe(?:set)?|compound|metabolite|analyte|peak|feature|"
    r"variable|otu|asv|taxon|wavelength|wavenumber|m/z|遺伝子|化合物|変数)s?(?:[ _.]?(?:id|name|symbol|名))?",
    re.IGNORECASE,
)
MATRIX = suspicion(
    "The table looks like a correlation or covariance matrix, and not like rows of data. Of how many rows is it? "
    f"Give that as {option('n_observations')}; without it there are no tests and no parallel analysis.",
    n_observations="unknown",
)
_FEWEST_VARIABLES, _FEWEST_SUMMED, _MOST_COMPARED, _MOST_SUMS = 8, 6, 200, 20


def matrix(values: Floats) -> Iterator[Finding]:
    """Square, and either symmetric about a positive diagonal or blank on one side of it."""
    if not 3 <= len(values) <= values.shape[1] + 1 <= len(values) + 1:
        return
    # The last column of a triangle without its diagonal is empty, and so is not there.
    values = np.pad(values, ((0, 0), (0, len(values) - values.shape[1])), constant_values=np.nan)
    above = np.triu_indices(len(values), 1)
    one, other = values[above], values.T[above]
    is_symmetric = np.allclose(one, other, atol=0) and (np.diagonal(values) > 0).all() and np.ptp(values) > 0
    if is_symmetric or np.isnan(one).all() or np.isnan(other).all():
        # Few distinct values are symmetric by chance.
        is_weak = is_symmetric and len(np.unique(one)) < 3
        yield doubt(f"{MATRIX.text} For now it is read as rows.") if is_weak else MATRIX


def variables_in_rows(table: Table, names: Sequence[Hashable], rows: Floats) -> Iterator[Finding]:
    """The first name says so, or the header has groups; and the columns are samples, which all rank the rows alike."""
    first = table.names[0]
    is_called = isinstance(first, str) and _VARIABLE.fullmatch(first)
    if not (
        is_called and table.kinds[first] == "text" and len(rows) >= _FEWEST_VARIABLES and len(names) >= 3
    ):
        return
    from scipy.stats import rankdata

    values = np.nan_to_num(rows)
    ranks = rankdata(np.column_stack([values, np.median(values, axis=1)]), axis=0)
    with np.errstate(all="ignore"):
        centred = ranks - ranks.mean(axis=0)
        agreement = (
            centred[:, -1] @ centred / np.linalg.norm(centred[:, -1]) / np.linalg.norm(centred, axis=0)
        )
        levels = np.quantile(np.abs(values), 0.9, axis=0)
        is_sample = (agreement[:-1] > 0.7) & (np.abs(np.log10(levels / np.median(levels))) < 1)
    if is_sample.sum() < max(3, len(names) / 2):
        return
    samples = {name for name, is_one in zip(names, is_sample, strict=True) if is_one}
    unlike = [name for name in names if name not in samples]
    others = [
        name for name in table.names[1:] if table.kinds[name] != "number" and not table.is_nameless_end(name)
    ]
    text = (
        f"The first column is called {quoted(first)}, and the others are on one scale, as samples are"
        + f" (except {listed([*map(quoted, unlike)])})" * bool(unlike)
        + ". Are the variables in the rows?"
    )
    yield suspicion(
        text, transpose=True, label=first, **({"exclude": others + unlike} if others or unlike else {})
    )


def sums_of_columns(names: Sequence[Hashable], rows: Floats) -> Iterator[Finding]:
    """Each column that is the sum of others, to within their rounding."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not (3 <= len(names) <= _MOST_COMPARED and len(rows) >= _FEWEST_SUMMED):
        return
    with np.errstate(all="ignore"):
        centred = rows - rows.mean(axis=0)
        sizes = np.linalg.norm(centred, axis=0)
        if not (np.isfinite(sizes).all() and sizes[sizes > 0].min(initial=1) > 1e-140):
            return
        relations = [*_relations(centred, sizes)]
    for signs in relations:
        fields, signs = np.flatnonzero(signs), signs[signs != 0]
        rounding = last_place(rows[:20, fields]).min(axis=0).max() * len(fields) / 2
        lone = [sign for sign in (1, -1) if (signs == -sign).sum() == len(signs) - 1 and sign in signs]
        if len(fields) > 2 and lone:
            total, parts = fields[signs == lone[0]][0], fields[signs == -lone[0]]
            if np.abs(rows[:, fields] @ signs).max() <= rounding < sizes[total] / np.sqrt(len(rows)):
                yield doubt(
                    f"Column {quoted(names[total])} is the sum of {listed([quoted(names[n]) for n in parts])}, which "
                    f"therefore count twice. To count them once, give it as {option('supplementary')}."
                )


def _relations(centred: Floats, sizes: Floats) -> Iterator[Floats]:
    """Whole coefficients that may cancel the columns."""
    height, width = centred.shape
    if width > height - 5:
        # So few rows fit any relation, and can confirm only the usual ones: a first or last column of totals.
        for field in (0, width - 1):
            yield np.where(np.arange(width) == field, -1.0, 1.0)
        return
    varying = np.flatnonzero(sizes)
    scaled = centred[:, varying] / sizes[varying]
    # What is left of each column after those before it.
    left = np.diagonal(np.linalg.cholesky(scaled.T @ scaled + 1e-9 * np.eye(len(varying))))
    determined = varying[left < 0.03]
    for field in determined[:_MOST_SUMS].tolist():
        free, signs = np.setdiff1d(varying[varying < field], determined), np.zeros(width)
        signs[free], signs[field] = np.linalg.lstsq(centred[:, free], centred[:, field])[0].round(), -1
        yield signs
