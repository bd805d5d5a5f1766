"""Matching values that the user gives apart from the table to its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tables.messages import quoted, spelling
from ..tables.table import Table


def places_in(
    given: Any, subject: str, table: Table, height: int, offsets: NDArray[np.int64], labels: Sequence[Any]
) -> NDArray[np.int64]:
    """Where `given` has the value of each of these rows, of the table's `height`.

    A pandas series is matched by its index, unless that is the default one. Anything else is matched by position.
    """
    if hasattr(given, "iloc"):
        index = [*map(spelling, given.index)]
        is_default = given.index.dtype.kind in "iu" and np.array_equal(given.index, np.arange(len(given)))
        places = dict(zip(index, range(len(index)), strict=True))
        candidates = [] if table.files else [table.row_labels(offsets)]
        if not is_default:
            # pandas numbers a file's rows from 0, and we from 1.
            from_zero = table.files and places.keys() == set(map(str, range(height)))
            if not (from_zero and np.array_equal(labels, offsets + 1)):
                candidates.append(labels)
            if from_zero:
                candidates.append(offsets)
        for candidate in candidates:
            wanted = [*map(spelling, candidate)]
            if wanted == index:
                return np.arange(len(index))
            if len(places) == len(index) and places.keys() >= set(wanted):
                return np.array([places[label] for label in wanted])
        if not is_default:
            absent = next((label for label in labels if spelling(label) not in places), None)
            fault = "repeats a label" if absent is None else f"lacks the row {quoted(absent)}"
            raise ValueError(
                f"The index of {subject} {fault}. Give it the rows' labels, or pass .to_numpy() to go by position."
            )
    if len(given) not in (len(offsets), height):
        raise ValueError(f"{subject} has {len(given):,} values for {height:,} rows. Give one per row.")
    return np.arange(len(offsets)) if len(given) == len(offsets) else offsets
