"""What must be learnt from all the rows before any can be analysed: the categories, and the ranks."""

from dataclasses import replace

import numpy as np

from ..statistics.ranks import ranks_of
from ..tables.messages import option, quoted
from .rows import PreparedTable


def settle_encoding(prepared: PreparedTable, *, ranks: bool) -> None:
    """One pass, after which the blocks hold ranks, and a column for each category."""
    recipe = prepared.recipe
    if not (ranks or recipe.factors):
        return
    width, factors = len(recipe.numeric), recipe.factors
    counts = [factor.counted(np.empty(0)) for factor in factors]
    held, weights = [np.empty((0, width + len(recipe.numbers)))], [np.empty(0)]
    for block in prepared.blocks(recipe.numbers if ranks else ()):
        values = block.active if block.weights is None else block.active[block.weights > 0]
        for field, factor in enumerate(factors):
            counts[field] += factor.counted(values[:, width + field])
        if ranks:
            held.append(np.hstack([values[:, :width], block.numbers[block.frequencies > 0]]))
            weights.append(block.frequencies[block.frequencies > 0])
    prepared.require_rows()
    for factor, own in zip(factors, counts, strict=True):
        factor.settle(own, prepared.table.orders.get(factor.name))
    exact, summaries, frequencies = [], [], np.concatenate(weights)
    for field, name in enumerate([*recipe.numeric, *recipe.numbers] if ranks else ()):
        column = np.concatenate([part[:, field] for part in held])
        if np.isnan(column).all():
            raise ValueError(
                f"Column {quoted(name)} has no value to rank. Leave it out with {option('exclude')}."
            )
        own_ranks, summary = ranks_of(column, frequencies)
        exact.append(own_ranks)
        summaries.append(summary)
    prepared.recipe = replace(
        recipe, ranks=exact[:width], new_ranks=summaries[:width], other_ranks=exact[width:]
    )
