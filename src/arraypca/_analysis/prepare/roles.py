"""Which column of a table does what."""

from collections.abc import Callable, Collection, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Finding
from ..provenance import MISSING_RULES, Provenance, Role
from ..statistics.imputation import Filler
from ..statistics.ranks import Ranks
from ..tables.codes import NO_CODES, MissingCodes
from ..tables.messages import find_column, listed, option, quoted, require_column
from ..tables.ranges import TypedColumns
from ..tables.table import Floats, Table, has_decimal_comma
from .factors import Factor
from .matching import matched_columns, matched_weights

_ROLES_FOUND: dict[str, Role] = {
    "key": "key",
    "date": "date",
    **dict.fromkeys(("design", "nominal", "groups"), "supplementary"),
}
_PLANNED = (
    "columns",
    "exclude",
    "label",
    "supplementary",
    "categorical",
    "log10",
    "log1p",
    "weights",
    "missing",
)
COLUMN_ACTS = tuple(_ROLES_FOUND)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a table's rows become the rows of the analysis. Names are spelled as in that table."""

    active: list[Hashable]
    label: Hashable | None
    logged: list[Hashable]
    missing: str
    log1p: list[Hashable] = field(default_factory=list)
    codes: MissingCodes = NO_CODES
    supplementary: list[Hashable] = field(default_factory=list)
    numbers: list[Hashable] = field(default_factory=list)
    """The supplementary columns that are not categories."""
    categorical: set[Hashable] = field(default_factory=set)
    excluded: list[Hashable] = field(default_factory=list)
    placed: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """The offsets of the supplementary rows."""
    left_out: tuple[int, ...] = ()
    """The offsets of the rows that are no data."""
    left_out_labels: frozenset[str] = frozenset()
    """In a new table: the labels that such rows had in the analysed one."""
    known_by: Hashable | None = None
    """The column that tells rows apart for the rules: the label, or else the first of text. None is the index."""
    set_aside: Mapping[Hashable, Role] = field(default_factory=dict)
    """The columns of numbers that were found to be no measurements."""
    own_scale: Floats | None = None
    """Two rows, which are subtracted from the active values and divide them."""
    weights_column: Hashable | None = None
    weights: Floats | None = None
    fill: Floats | None = None
    """With `missing="mean"` or `"pairwise"`, each active column's mean, after the logarithm."""
    filler: Filler | None = None
    """With `missing="iterative"`. Until one of these two is known, blanks pass through as NaN."""
    factors: Sequence[Factor] = ()
    """The last of the active columns, which hold categories. Until their levels are known, they pass as codes."""
    ranks: Sequence[Ranks] = ()
    """For each active column of numbers, if they are replaced by their ranks."""
    new_ranks: Sequence[Ranks] = ()
    """The same, for rows that took no part."""
    other_ranks: Sequence[Ranks] = ()
    """The same, for the supplementary numbers."""

    @property
    def numeric(self) -> list[Hashable]:
        return self.active[: len(self.active) - len(self.factors)]

    @property
    def encoded(self) -> list[Hashable]:
        """The names of the model's columns."""
        return [
            *self.numeric,
            *(f"{each.name}={level}" for each in self.factors for level in each.levels or [""]),
        ]

    def encode(self, active: Floats, counts: Any, place: Callable[[int], str]) -> Floats:
        """With ranks for the numbers, and a column for each category. The rest is as in `Factor.mark`."""
        factors = [factor for factor in self.factors if factor.levels is not None]
        if not (active.shape[1] and (self.ranks or factors)):
            return active
        start, encoded = len(self.numeric), np.zeros((len(active), len(self.encoded)))
        encoded[:, :start] = active[:, :start]
        for column, ranks in enumerate(self.ranks):
            encoded[:, column] = ranks.of(active[:, column])
        for factor, codes in zip(factors, active.T[start:], strict=True):
            factor.mark(encoded[:, start : (start := start + len(factor.levels or ()))], codes, counts, place)
        return encoded


def plan(
    table: Table, options: Mapping[str, Any], codes: MissingCodes, acts: Sequence[Finding] = ()
) -> Recipe:
    """The recipe for the options of `analyze`, each checked against the table, and for what the policy has decided."""
    columns, exclude, label, supplementary, categorical, log10, log1p, weights, missing = (
        options[name] for name in _PLANNED
    )
    check_missing_rule(missing)
    label = table.row_names if label is None else require_column(label, table.names, "to label the rows with")
    excluded = resolve(exclude, table.names, "to leave out")
    categories = resolve(categorical, table.names, "to make categorical", excluded)
    supplementing = resolve(supplementary, table.names, "to make supplementary", excluded)
    roles = {name: _ROLES_FOUND[act.kind] for act in acts for name in act.columns}
    categories += [name for name, role in roles.items() if role == "supplementary"]
    colored = resolve(options.get("color"), table.names, "to colour by", excluded)
    categories += [name for name in (*supplementing, *colored) if name in table.coded]
    by_name = weights is not None and np.ndim(weights) == 0
    weights_column = require_column(weights, table.names, "to take weights from") if by_name else None

    taken: dict[Hashable, str] = {label: "the label", weights_column: "the weights"}
    taken |= dict.fromkeys(supplementing, "supplementary")
    if columns is None:
        aside = {*taken, *excluded, *roles, *categories, *colored}
        active = [name for name in table.measurements if name not in aside]
    else:
        named = _named_active(columns, table, taken, {*categories, *colored})
        active = resolve(
            [each for name in named for each in table.vectors.get(name, [name])], table.names, "", excluded
        )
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

    coded = set(categories)
    factors = [name for name in active if name in coded or table.kinds[name] == "text"]
    numeric = [name for name in active if name not in factors]
    others = dict.fromkeys([*colored, *categories])
    supplementing += [name for name in others if name not in (label, weights_column, *active, *supplementing)]
    _check_encoding(factors, options)
    numbers = [name for name in supplementing if table.kinds[name] == "number" and name not in coded]
    logged = _logged(log10, "log10", table, excluded, {*numeric, *numbers})
    if isinstance(log1p, bool | np.bool_):
        log1p = numeric if log1p else None
    shifted = _logged(log1p, "log1p", table, excluded, {*numeric, *numbers})
    if both := [quoted(name) for name in logged if name in shifted]:
        raise ValueError(
            f"Both {option('log10')} and {option('log1p')} take in {listed(both)}. Name it in one; "
            "if need be, list the columns of log1p."
        )
    return Recipe(
        active=[*numeric, *factors],
        factors=[*map(Factor, factors)],
        label=label,
        logged=logged,
        log1p=shifted,
        codes=codes,
        missing=missing,
        supplementary=supplementing,
        numbers=numbers,
        categorical=coded,
        left_out=tuple(row for act in acts for row in act.rows),
        known_by=_leading_text(table, active) if label is None else label,
        set_aside=roles,
        excluded=excluded,
        weights_column=weights_column,
        weights=None if weights is None or by_name else matched_weights(weights, table, active[0], label),
    )


def _named_active(
    columns: Any, table: Table, taken: Collection[Hashable], grouping: set[Hashable]
) -> list[Hashable]:
    """A range of measurements passes over the columns for `grouping`. A range of categories takes them in."""
    among, named = [*table.names, *table.vectors], []
    for part in (
        [TypedColumns([word]) for word in columns] if isinstance(columns, TypedColumns) else [columns]
    ):
        found = resolve(part, among, "to analyse", passed_over={*taken, *grouping})
        has_numbers = any(table.kinds.get(name) != "text" and name not in grouping for name in found)
        named += found if has_numbers else resolve(part, among, "to analyse", passed_over=taken)
    return named


def _check_encoding(factors: list[Hashable], options: Mapping[str, Any]) -> None:
    if not options["standardize"] and (factors or options["ranks"]):
        subject = f"Categories, as in {quoted(factors[0])}," if factors else "Ranks"
        raise ValueError(f"{subject} have no units to keep. Leave out standardize=False (--no-standardize).")
    if factors and options["missing"] in ("iterative", "pairwise"):
        raise ValueError(
            f"{option('missing', options['missing'])} does not apply to categories, as in {quoted(factors[0])}. "
            f"Use {option('missing', 'drop')} or {option('missing', 'mean')}."
        )


def _leading_text(table: Table, active: Sequence[Hashable]) -> Hashable | None:
    before = takewhile(lambda name: name not in active, () if table.has_index else table.names[:3])
    return next((name for name in before if table.kinds[name] in ("text", "date")), None)


def _logged(
    names: Any, how: str, table: Table, excluded: list[Hashable], numbers: set[Hashable]
) -> list[Hashable]:
    logged = resolve(names, table.names, "to take the logarithm of", excluded, {*table.names} - numbers)
    for name in logged:
        if name not in numbers:
            raise ValueError(
                f"Column {quoted(name)} is not among the numbers analysed. Take it out of {option(how)}."
            )
    return logged


def repeat(
    provenance: Provenance,
    table: Table,
    codes: MissingCodes,
    missing: str,
    means: Floats,
    filler: Filler | None,
    ranks: Sequence[Ranks],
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
    found = matched_columns(provenance, table)

    label = None
    if provenance.label is not None:
        label = find_column(provenance.label, table.names) if table.named else found.get(provenance.label)
    if len(table.levels) > 1 and label in table.levels:  # Here it takes several columns to tell rows apart.
        label = None
    known_by = provenance.left_out_by
    if known_by is not None:
        known_by = find_column(known_by, table.names) if table.named else found.get(known_by)
    return Recipe(
        left_out_labels=frozenset(provenance.left_out),
        known_by=known_by,
        active=[found[name] for name in provenance.active],
        label=table.row_names if label is None else label,
        logged=[found[name] for name in provenance.logged if provenance.roles[name] == "active"],
        log1p=[found[name] for name in provenance.log1p if provenance.roles[name] == "active"],
        codes=codes,
        missing=missing,
        fill=means,
        filler=filler,
        ranks=ranks,
        factors=[
            Factor(found[name], [level for level, _ in levels]) for name, levels in provenance.levels.items()
        ],
        categorical={
            found[name]
            for name, levels in provenance.levels.items()
            if all(isinstance(level, int | float) and not isinstance(level, bool) for level, _ in levels)
        },
    )


def roles_of(table: Table, recipe: Recipe) -> dict[Hashable, Role]:
    aside: dict[str, Role] = {
        "number": "unused",
        "text": "text",
        "date": "date",
        "empty": "empty",
    }
    roles = {name: aside[kind] for name, kind in table.kinds.items()} | dict(recipe.set_aside)
    chosen: list[tuple[Role, Sequence[Hashable]]] = [
        ("unused", recipe.excluded),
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


def resolve(
    names: Any,
    among: Sequence[Hashable],
    purpose: str,
    excluded: Iterable[Hashable] = (),
    passed_over: Container[Hashable] = (),
) -> list[Hashable]:
    """One name or several, as the table spells them and without repeats. Only a range skips `passed_over`."""
    if names is None:
        return []
    if isinstance(names, TypedColumns):
        names = [*names.among(among, purpose, passed_over=passed_over)]
    known = set(among)
    is_one = (
        isinstance(names, str)
        or not isinstance(names, Iterable)
        or (isinstance(names, tuple) and names in known)
    )
    found = (
        name if type(name) is str and name in known else require_column(name, among, purpose)
        for name in ([names] if is_one else names)
    )
    left_out = set(excluded)
    return [name for name in dict.fromkeys(found) if name not in left_out]
