"""Which column of a table does what."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._statistics.imputation import Filler
from ..._tables.messages import find_column, listed, option, quoted, require_column, spelling
from ..._tables.table import Floats, Table, has_decimal_comma
from ..provenance import MISSING_RULES, Provenance, Role


@dataclass(frozen=True)
class Recipe:
    """How a table's rows become the rows of the analysis. Names are spelled as in that table."""

    active: list[Hashable]
    label: Hashable | None
    logged: list[Hashable]
    missing: str
    supplementary: list[Hashable] = field(default_factory=list)
    weights_column: Hashable | None = None
    weights: Floats | None = None
    fill: Floats | None = None
    """With `missing="mean"`, each active column's mean, after the logarithm."""
    filler: Filler | None = None
    """With `missing="iterative"`. Until one of these two is known, blanks pass through as NaN."""


def plan(
    table: Table, *, columns: Any, label: Any, supplementary: Any, log10: Any, weights: Any, missing: str
) -> Recipe:
    """The recipe for the user's choices, each checked against the table."""
    check_missing_rule(missing)
    label = table.row_names if label is None else require_column(label, table.names, "to label the rows with")
    supplementing = _resolve(supplementary, table, "to make supplementary")
    by_name = weights is not None and np.ndim(weights) == 0
    weights_column = require_column(weights, table.names, "to take weights from") if by_name else None

    taken: dict[Hashable, str] = {label: "the label", weights_column: "the weights"}
    taken |= dict.fromkeys(supplementing, "supplementary")
    if columns is None:
        active = [name for name in table.names if table.kinds[name] == "number" and name not in taken]
    else:
        active = _resolve(columns, table, "to analyse")
    for name in active:
        if name in taken:
            raise ValueError(
                f"Column {quoted(name)} is {taken[name]}, so it cannot also be active. "
                f"Take it out of {option('columns')}."
            )
    if not active:
        found = listed([f"{quoted(name)} ({taken.get(name, kind)})" for name, kind in table.kinds.items()])
        raise ValueError(
            f"There is no numeric column to analyse in {table.source}. Its columns: {found or 'none'}."
        )

    logged = _resolve(log10, table, "to take the logarithm of")
    numbers = {*active, *(name for name in supplementing if table.kinds[name] == "number")}
    for name in logged:
        if name not in numbers:
            raise ValueError(
                f"Column {quoted(name)} is not among the numbers analysed, so {option('log10')} does not apply to it."
            )
    given = None if weights is None or by_name else table.aligned(weights)
    return Recipe(active, label, logged, missing, supplementing, weights_column, given)


def repeat(
    provenance: Provenance, table: Table, missing: str, means: Floats, filler: Filler | None
) -> Recipe:
    """The recipe that does to a new table what `provenance` records."""
    check_missing_rule(missing)
    if missing == "iterative" and filler is None:
        raise ValueError(
            f"Only an analysis made with {option('missing', 'iterative')} can fill new rows that way. "
            f"Use {option('missing', 'mean')} or {option('missing', 'drop')}."
        )
    if has_decimal_comma(provenance.readings):
        table.distrust_point()
    original = list(provenance.roles)
    if table.named:
        spelled = {spelling(name): name for name in table.names}
        found = {
            name: name if name in table.kinds else spelled.get(spelling(name)) for name in provenance.active
        }
    elif len(table.names) in (len(provenance.active), len(original)):
        order = original if len(table.names) == len(original) else provenance.active
        found = dict(zip(order, table.names, strict=True))
    else:
        raise ValueError(
            f"There are no column names in {table.source}, and {len(table.names)} columns where the analysis "
            f"has {len(provenance.active)}: {listed([*map(quoted, provenance.active)])}. Add a header."
        )
    absent = [name for name in provenance.active if found[name] is None]
    if absent:
        others = f" (nor {listed([*map(quoted, absent[1:])])})" if absent[1:] else ""
        matched = set(found.values())
        unmatched = [name for name in table.names if name not in matched]
        require_column(
            absent[0], unmatched, f"in {table.source}{others}, which the analysis needs", table.names
        )

    label = None
    if provenance.label is not None:
        label = find_column(provenance.label, table.names) if table.named else found.get(provenance.label)
    return Recipe(
        active=[found[name] for name in provenance.active],
        label=table.row_names if label is None else label,
        logged=[found[name] for name in provenance.logged if provenance.roles[name] == "active"],
        missing=missing,
        fill=means,
        filler=filler,
    )


def roles_of(table: Table, recipe: Recipe) -> dict[Hashable, Role]:
    aside: dict[str, Role] = {
        "number": "unused",
        "amount": "text",
        "text": "text",
        "date": "date",
        "empty": "empty",
    }
    roles = {name: aside[kind] for name, kind in table.kinds.items()}
    chosen: list[tuple[Role, Sequence[Hashable]]] = [
        ("label", [recipe.label]),
        ("weights", [recipe.weights_column]),
        ("supplementary", recipe.supplementary),
        ("active", recipe.active),
    ]
    for role, names in chosen:
        roles.update((name, role) for name in names if name is not None)
    return roles


def check_missing_rule(missing: str) -> None:
    if missing not in MISSING_RULES:
        raise ValueError(f"missing must be one of {', '.join(map(repr, MISSING_RULES))}, not {missing!r}.")


def _resolve(names: Any, table: Table, purpose: str) -> list[Hashable]:
    """One name or several, as the table spells them and without repeats."""
    if names is None:
        return []
    is_one = (
        isinstance(names, str)
        or not isinstance(names, Iterable)
        or (isinstance(names, tuple) and names in table.kinds)
    )
    found = (
        name if type(name) is str and name in table.kinds else require_column(name, table.names, purpose)
        for name in ([names] if is_one else names)
    )
    return list(dict.fromkeys(found))
