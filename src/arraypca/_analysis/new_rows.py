"""Other rows, read by the decisions that an analysis was made with."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from .._errors import warn
from .findings import Finding, Policy, act_lines, doubt, question
from .fitted import Fitted
from .prepare.census import blank_counts
from .prepare.direct import direct_table
from .prepare.roles import Recipe, repeat
from .prepare.rows import PreparedTable
from .prepare.shaping import open_as_analysed, read_options
from .prepare.sources import choose_backend
from .provenance import Provenance
from .row_results import RowResults
from .statistics.descriptives import Descriptives
from .tables.messages import listed, option, quoted
from .tables.opening import repeatable
from .tables.table import FORMAT_OPTIONS, Table

T = TypeVar("T")

OPTIONS = ("na_values", "below_limit", "standardize", *FORMAT_OPTIONS)
_FATES = {
    "drop": "have no score",
    "mean": "are filled with the analysed table's means, or have a blank score if all are missing",
    "pairwise": "are filled with the analysed table's means, or have no score if all are missing",
    "iterative": "are filled from the components, or have a blank score if all are missing",
}
# In standard errors of a mean, and as a factor of a deviation.
_MOST_SHIFT, _MOST_STRETCH = 5, 3


def transform_options(missing: str | None, others: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := [name for name in others if name not in OPTIONS]:
        raise TypeError(f"New rows take no option {unknown[0]!r}, only missing, {', '.join(OPTIONS)}.")
    return {"missing": missing, **others}


def with_new_rows(fitted: Fitted, data: Any, options: Mapping[str, Any], use: Callable[[RowResults], T]) -> T:
    """`options` are those of `transform`. `use` reads the rows, and may be called again after a question."""
    provenance, data, policy = fitted.provenance, repeatable(data), Policy(options)
    backend = choose_backend(options.get("backend") or fitted.backend)
    means = fitted.model.preparation.centre.mean
    lacks_means = provenance.from_matrix and not means.any()
    if options.get("standardize") is not None and not lacks_means:
        raise ValueError(f"{option('standardize')} applies only to an analysis of a matrix. Leave it out.")

    def attempt(options: dict[str, Any]) -> T:
        table, codes = open_as_analysed(data, provenance, read_options(options, provenance))
        recipe = repeat(
            provenance,
            table,
            codes,
            options.get("missing") or provenance.missing,
            means,
            fitted.filler,
            fitted.new_ranks,
        )
        if lacks_means and options.get("standardize") is not False:
            recipe = _on_scale_of_matrix(fitted, table, recipe, policy)
        prepared = direct_table(table, recipe, backend) or PreparedTable(table, recipe)
        result = use(RowResults(prepared, fitted.model, backend, fitted.names))
        _require_same_scale(fitted, table, recipe)
        policy.review([*table.findings, *_about_rows(prepared, provenance)])
        policy.conclude()
        return result

    result = policy.run(attempt)
    # No summary says what was done with new rows.
    for note in (
        *policy.notes,
        *act_lines([act for act in policy.acts if act[0] in ("remarks", "errors")], "en"),
    ):
        warn(note)
    return result


def _about_rows(prepared: PreparedTable, provenance: Provenance) -> list[Finding]:
    census, recipe, found = prepared.census, prepared.recipe, []
    if census and census.left_out:
        found.append(
            doubt(f"Rows left out, as totals or remarks in the analysed table: {census.left_out:,}.")
        )
    if census and census.rows == provenance.rows_read and census.left_out < provenance.rows_left_out:
        text = (
            f"The analysed table had as many rows, and {provenance.rows_left_out:,} were left out. "
            "Those without a label of their own are not known again, and so get scores."
        )
        found.append(doubt(text))
    if census and census.incomplete_rows:
        names, fate = listed([*map(quoted, blank_counts(census, recipe.active))]), _FATES[recipe.missing]
        found.append(
            doubt(
                f"{census.incomplete_rows:,} of {census.rows:,} rows have missing values ({names}), and {fate}."
            )
        )
    return found


def _require_same_scale(fitted: Fitted, table: Table, recipe: Recipe) -> None:
    """Where only one of the tables writes %, the other may hold 0.5 or 50 for the same value."""
    numeric, found = fitted.provenance.numeric, table.units
    for field, (name, own) in enumerate(zip(numeric, recipe.numeric, strict=True)):
        units = fitted.provenance.units.get(name), found.get(own)
        if units[0] == units[1] or not any(units):
            continue
        is_other = all(units)
        if not is_other and {"%", "‰"} & {*units} and fitted.descriptives is not None:
            sizes = np.abs(next(table.read([own], [])).numbers)
            usual, size = (
                np.hypot(*fitted.descriptives[field, 2:4]),
                np.nansum(sizes) / max(1, np.isfinite(sizes).sum()),
            )
            is_other = size > 10 * usual if units[1] else 0 < size < usual / 10 and np.nanmax(sizes) <= 1
        if is_other:
            then, now = (f"in {unit}" if unit else "a fraction" for unit in units)
            raise ValueError(
                f"Column {quoted(own)} is {now} in {table.source}, and was {then} in the analysis. Write it so."
            )


def _on_scale_of_matrix(fitted: Fitted, table: Table, recipe: Recipe, policy: Policy) -> Recipe:
    """A matrix has no means, and one of correlations no deviations. The rows must have lost theirs, or lend them."""
    seen, expected = Descriptives(len(recipe.active)), np.sqrt(fitted.model.column_variances)
    expected = expected / fitted.model.preparation.multipliers
    for block in PreparedTable(table, replace(recipe, missing="mean", fill=None)).blocks():
        seen.update(block.active, None)
    means, deviations = seen.table(fitted.provenance.ddof)[:, 2:4].T
    are_correlations = np.allclose(expected, 1)
    if policy.options.get("standardize"):
        if not (deviations > 0).all():
            raise ValueError(
                f"The rows of {table.source} are too few, or too alike, to be standardized by themselves. Do that "
                "with the means and deviations of the matrix's sample, and pass standardize=False (--no-standardize)."
            )
        return replace(
            recipe, own_scale=np.stack([means, deviations if are_correlations else np.ones(len(means))])
        )
    start = f"The analysis was made from a matrix, which has no means{' or deviations' * are_correlations}"
    with np.errstate(all="ignore"):
        is_raw = np.abs(means) > expected * (0.5 + _MOST_SHIFT / np.sqrt(seen.counts))
        is_raw |= (deviations > _MOST_STRETCH * expected) | (
            (deviations < expected / _MOST_STRETCH) & (seen.counts > 20)
        )
    if is_raw.any() and not fitted.provenance.as_is:
        names = listed([quoted(recipe.active[field]) for field in np.flatnonzero(is_raw)])
        text = (
            f"{start}, and the new rows still have theirs in {names}. Should their own stand in for those of the "
            "matrix's sample, as with standardize=True (--standardize)? If they are right as they are, pass "
            "standardize=False (--no-standardize)."
        )
        policy.review([question(text, standardize=True)])
    policy.review(
        [
            doubt(
                f"{start}, so the new rows are taken to be {'standardized' if are_correlations else 'centred'} already."
            )
        ]
    )
    return recipe
