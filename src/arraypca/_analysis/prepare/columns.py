"""The columns that a recipe asks for, without their codes for a missing value."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tables import table as tables
from ..tables.table import Table, TableRows
from .categories import categories
from .roles import Recipe


def read_columns(
    table: Table, recipe: Recipe, numbers: Sequence[Hashable], texts: Sequence[Hashable], n_active: int
) -> Iterator[TableRows]:
    """As `Table.read`, but a column may be asked for twice, and no block is empty.

    The first `n_active` numbers are the active columns. Those of categories come as their codes.
    """
    factors = recipe.factors if n_active else ()
    first_code = n_active - len(factors)
    numbers = [*numbers[:first_code], *numbers[n_active:]]
    distinct_numbers = list(dict.fromkeys(numbers))
    distinct_texts = list(dict.fromkeys([*texts, *(factor.name for factor in factors)]))
    places = {name: place for place, name in enumerate(distinct_numbers)}
    repeats = [places[name] for name in numbers] if len(places) < len(numbers) else slice(None)
    for rows in table.read(distinct_numbers, distinct_texts):
        if not len(rows.numbers):
            continue
        by_name = dict(zip(distinct_texts, rows.texts, strict=True))
        coded = rows.numbers[:, repeats]
        values, has_codes = (
            recipe.codes.without_numbers(coded, numbers),
            recipe.codes.numbers or recipe.codes.by_column,
        )
        if factors:
            codes = [
                factor.coded(meant(table, recipe, factor.name, by_name[factor.name])) for factor in factors
            ]
            values = np.column_stack([values[:, :first_code], *codes, values[:, first_code:]])
        rows = TableRows(
            values, [by_name[name] for name in texts], rows.positions, rows.unit, coded if has_codes else None
        )
        # A column for each category makes a block far wider.
        step = max(16, 2 * tables.CELLS_PER_BLOCK // len(recipe.encoded)) if factors else len(values)
        yield from (rows.at(slice(start, start + step)) for start in range(0, len(values), step))


def meant(table: Table, recipe: Recipe, name: Hashable, cells: NDArray[Any]) -> NDArray[Any]:
    """The cells of a column of text or of categories."""
    if name == recipe.label:
        return cells
    are_numbers = table.kinds[name] == "number" and name in recipe.categorical
    return categories(
        cells, recipe.codes.of(name), table.missing_labels.get(name, ()), are_numbers=are_numbers
    )
