"""Things that are legal in a table, but more often a mistake than meant."""

from collections.abc import Hashable, Iterator
from itertools import islice

import numpy as np

from ..tables.messages import listed, option, printable, quoted
from ..tables.table import Floats, Table
from .edges import Edges
from .inspection import Inspection
from .keys import non_measurements
from .roles import Recipe

_EXACT_INTEGERS = 2.0**53
_MOST_OF_A_KIND = 5


def suspicions(table: Table, recipe: Recipe, seen: Inspection) -> Iterator[str]:
    yield from table.doubts
    yield from _codes(seen)
    yield from keys(recipe.active, seen.first_rows, table)
    if nominal := [quoted(name) for name in recipe.active if table.coded.get(name) == "nominal"]:
        yield (
            f"Declared nominal, but analysed as measurements: {listed(nominal)}. "
            f"Give any that are not ratings as {option('categorical')}."
        )
    chosen = {recipe.label, *recipe.supplementary, *recipe.excluded}
    amounts = [quoted(name) for name, kind in table.kinds.items() if kind == "amount" and name not in chosen]
    if amounts:
        yield (
            f"Set aside as text, because the numbers carry a unit or a sign: {listed(amounts)}. "
            "Write plain numbers to have them analysed."
        )
    if vectors := [quoted(name) for name in table.vectors if name not in chosen]:
        yield (
            f"Set aside, because each cell holds a list: {listed(vectors)}. To analyse such a column, pass it alone, "
            "or give each of its values a column."
        )
    yield from rows_that_are_no_data(table, seen)


def _codes(seen: Inspection) -> Iterator[str]:
    for code in seen.ends.codes(seen.first_rows):
        number = _spelled(code.value)
        apart, ordinary = (listed([quoted(seen.names[field]) for field in fields]) for fields in code[1:])
        caution = (
            f" That would blank it in {ordinary} too, where it may be real: if so, edit the table instead."
        )
        yield (
            f"The value {number} recurs far outside the rest of {apart}, and is analysed as it stands. "
            f"If it means missing, use na_values=[{number}] (--na-values {number}).{caution if ordinary else ''}"
        )


def keys(names: list[Hashable], rows: Floats, table: Table) -> Iterator[str]:
    for name, kind in islice(non_measurements(names, rows, table.names[0]), _MOST_OF_A_KIND):
        yield (
            f"Column {quoted(name)} looks like {kind}, but is analysed as a measurement. "
            f"Give it as {option('label')}, or leave it out with {option('exclude')}."
        )


def rows_that_are_no_data(table: Table, seen: Inspection) -> Iterator[str]:
    if seen.descriptives.rows == len(seen.first_rows) and _is_matrix(seen.first_rows):
        yield (
            "The table looks like a correlation or covariance matrix, but is read as rows of data. "
            f"If it is one, give the size of its sample as {option('n_observations')}."
        )
        return
    yield from stray_rows(table, seen.edges)


def stray_rows(table: Table, edges: Edges) -> Iterator[str]:
    for unit, positions, at_end, finding in islice(edges.stray_rows(), _MOST_OF_A_KIND):
        place = f"{unit} {printable(positions[-1 if at_end else 0], 60)}"
        more = f" with {len(positions) - 1} more beside it" if positions[1:] else ""
        yield (
            f"The {'last' if at_end else 'first'} row ({place}) {finding}, and is read as data{more}. "
            f"If that is wrong, {table.how_to_skip(unit, positions, at_end)}."
        )


def _is_matrix(values: Floats) -> bool:
    """Square, and either symmetric about a positive diagonal or blank on one side of it."""
    if not 3 <= len(values) == values.shape[1]:
        return False
    above = np.triu_indices(len(values), 1)
    one, other = values[above], values.T[above]
    is_symmetric = np.allclose(one, other, atol=0) and (np.diagonal(values) > 0).all() and np.ptp(values) > 0
    return bool(is_symmetric or np.isnan(one).all() or np.isnan(other).all())


def _spelled(value: float) -> str:
    """With the digits that were typed, if the value was stored as float32."""
    with np.errstate(over="ignore"):
        is_short = float(np.float32(value)) == value and not (
            value.is_integer() and abs(value) < _EXACT_INTEGERS
        )
    return str(np.float32(value) if is_short else value).removesuffix(".0")
