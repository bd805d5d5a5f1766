"""Which rows are supplementary: placed among the components, without shaping them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._sources.containers import index_of
from ..tables.messages import listed, option, quoted, spelling
from ..tables.ranges import TypedColumns
from ..tables.table import Table
from .matching import labels_of, places_in
from .roles import Recipe


def placed_offsets(chosen: Any, table: Table, recipe: Recipe) -> NDArray[np.int64]:
    """`chosen` holds the rows' labels, as the scores would have them, or a truth value for each row."""
    given = [chosen] if isinstance(chosen, str) or not isinstance(chosen, Iterable) else list(chosen)
    if chosen is None or not given:
        return np.empty(0, np.int64)
    labels = labels_of(table, recipe.active[0], recipe.label)
    is_flags = len(given) == len(labels) > 2 and set(given) <= {0, 1}
    if is_flags or all(isinstance(value, bool | np.bool_) for value in given):
        rows = np.arange(len(labels))
        flags = given if index_of(chosen) is None else chosen
        return np.flatnonzero(
            np.array(given, bool)[places_in(flags, "supplementary_rows", table, len(rows), rows, labels)]
        )
    spelled = [*map(spelling, labels)]
    if recipe.label is None and recipe.known_by is not None and not {*map(spelling, given)} <= {*spelled}:
        names = labels_of(table, recipe.active[0], recipe.known_by)
        if any(spelling(name) in typed for name in names for typed in map(spelling, given)):
            labels, spelled = names, [*map(spelling, names)]
    if isinstance(chosen, TypedColumns):
        given = [*chosen.among(spelled, "to make supplementary", "row")]
    wanted = set(map(spelling, given))
    if absent := sorted(wanted.difference(spelled)):
        raise ValueError(
            f"There is no row {listed([*map(quoted, absent)])} to make supplementary. {option('supplementary_rows')} "
            f"takes the rows' labels: {listed([*map(quoted, labels[:5])])} and so on."
        )
    return np.flatnonzero([label in wanted for label in spelled])
