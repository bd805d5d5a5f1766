"""The analysis of a table of rows."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._backends import HOST, resolve
from .._errors import warn
from .core import Request
from .fitted import Fitted
from .fitting import fit, fit_moments, guide_for, oriented, orienting_column, recorded, rule_of
from .prepare.census import blank_counts
from .prepare.direct import direct_table
from .prepare.filling import fit_filler, present_means, unfillable
from .prepare.pairs import pairwise_moments
from .prepare.roles import Recipe, roles_of
from .prepare.rows import PreparedTable
from .prepare.suspicions import suspicions
from .provenance import Provenance, Transposition
from .row_results import RowResults
from .supplement import relate
from .tables.messages import listed, quoted
from .tables.table import Table


def fit_rows(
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
    orient = orienting_column(orient, table, recipe)
    imputation, direct = None, direct_table(table, recipe, backend, inspected=True)
    if missing == "mean" and not direct:
        recipe = replace(recipe, fill=present_means(table, recipe))
    elif missing == "iterative":
        filler, imputation = fit_filler(
            PreparedTable(table, recipe), present_means(table, recipe), request, backend
        )
        recipe = replace(recipe, filler=filler)
    prepared = direct or PreparedTable(table, recipe, inspected=True)
    if missing == "pairwise" and not direct:
        summary = pairwise_moments(prepared, request)
        found = fit_moments(summary, recipe.active, request, resolve(backend, HOST))
        recipe = prepared.recipe = replace(recipe, fill=summary.centre.mean)
    else:
        found = fit(prepared, request, backend)
    model, ran_on = found.model, found.backend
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
    guide = guide_for(orient, recipe)
    rows = RowResults(prepared, model, ran_on)
    supplement, blanks = relate(rows, numbers + guide, texts)
    model, supplement = oriented(model, supplement, orient, recipe.active, len(numbers))

    provenance = Provenance(
        source=table.source,
        readings=[(name, facts) for name, facts in table.readings if facts],
        rows_read=census.rows,
        rows_used=census.used,
        total_weight=rows.totals[0],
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
        rule=rule_of(request),
        imputation=imputation,
        log1p=recipe.log1p,
        na_values=recipe.codes.texts,
        transposition=transposition,
        skips=table.skips,
        descriptions=table.descriptions,
        supplementary_rows=len(recipe.placed),
    )
    descriptives = seen.descriptives.table(request.ddof)
    return recorded(found._replace(model=model), provenance, supplement, descriptives, prepared, table.files)
