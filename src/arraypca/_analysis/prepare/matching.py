"""Matching values that the user gives apart from a table to its rows, and an analysis to its columns."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._sources.containers import index_of
from ..._sources.names import spelling
from ..provenance import Provenance
from ..tables.messages import listed, quoted, require_column
from ..tables.table import Floats, Table, to_numpy
from ..tables.vectors import require_same_lengths, vector_of


def places_in(
    given: Any, subject: str, table: Table, height: int, offsets: NDArray[np.int64], labels: Sequence[Any]
) -> NDArray[np.int64]:
    """Where `given` has the value of each of these rows, of the table's `height`.

    A series is matched by its index, in which a label that repeats is never looked up. Failing that, one with the
    default index is matched by position, as anything else is.
    """
    # The rows of an array have no labels, and an index may be that of the frame that it came from.
    has_labels = table.files or table.is_indexed or not np.array_equal(labels, offsets)
    if (index := index_of(given)) is not None and has_labels:
        is_default = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
        if (found := _looked_up(index, is_default, table, height, offsets, labels)) is not None:
            return found
        if not is_default:
            known = {*map(spelling, index)}
            absent = next((label for label in labels if spelling(label) not in known), None)
            fault = "or of the rows repeats a label" if absent is None else f"lacks the row {quoted(absent)}"
            raise ValueError(
                f"The index of {subject} {fault}. Give it the rows' labels, or pass .to_numpy() to go by position."
            )
    if len(given) not in (len(offsets), height):
        raise ValueError(f"{subject} has {len(given):,} values for {height:,} rows. Give one per row.")
    return np.arange(len(offsets)) if len(given) == len(offsets) else offsets


def _looked_up(
    index: Any, is_default: bool, table: Table, height: int, offsets: NDArray[np.int64], labels: Sequence[Any]
) -> NDArray[np.int64] | None:
    own = table.row_labels(np.arange(height)) if table.is_indexed else None
    if own is not None and own.equals(index):
        return offsets
    spelled = [*map(spelling, index)]
    places = dict(zip(spelled, range(len(index)), strict=True))
    # Each is the labels of these rows, and whether no other row shares one.
    candidates: list[tuple[Any, bool]] = [] if own is None else [(own[offsets], own.is_unique)]
    if not is_default:
        # pandas numbers a file's rows from 0, and we from 1.
        from_zero = table.files and places.keys() == set(map(str, range(height)))
        if not (from_zero and np.array_equal(labels, offsets + 1)):
            candidates.append((labels, own is None or own.is_unique or not own[offsets].equals(labels)))
        if from_zero:
            candidates.append((offsets, True))
    for candidate, is_unique in candidates:
        wanted = [*map(spelling, candidate)]
        if wanted == spelled:
            return np.arange(len(index))
        distinct = set(wanted)
        if (
            is_unique
            and len(distinct) == len(wanted)
            and len(places) == len(index)
            and places.keys() >= distinct
        ):
            return np.array([places[label] for label in wanted])
    return None


def labels_of(table: Table, numbers: Hashable, label: Hashable | None) -> Any:
    """Of all the rows. Without a column of `numbers`, a reader would not know the empty rows, which do not count."""
    blocks = table.read([numbers] if table.kinds[numbers] != "text" else [], [] if label is None else [label])
    if label is None:
        return table.row_labels(np.arange(sum(len(rows.numbers) for rows in blocks)))
    return [cell for rows in blocks for cell in rows.texts[0].tolist()]


def matched_weights(weights: Any, table: Table, numbers: Hashable, label: Hashable | None) -> Floats:
    """In the order of the rows."""
    try:
        values: Floats = np.ma.filled(to_numpy(weights).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"weights must be a column name or an array of numbers ({error}).") from None
    if values.ndim != 1:
        raise ValueError(f"weights has shape {values.shape}. Give one number per row.")
    if index_of(weights) is None:
        return values
    labels = labels_of(table, numbers, label)
    return values[places_in(weights, "weights", table, len(labels), np.arange(len(labels)), labels)]


def matched_columns(provenance: Provenance, table: Table) -> Mapping[Hashable, Hashable | None]:
    """The new table's name for each analysed column. Every active one is there."""
    original, active = list(provenance.roles), provenance.active
    require_same_lengths(table, original)
    vectors = {name: None for each in active if (name := vector_of(each))}
    # Vectors that the user chose, as in FILE::NAME, need not be called as they were.
    is_renamed = len(vectors) == len(table.vectors) == 1 and vectors.keys().isdisjoint(table.vectors)
    if (
        table.vectors
        and (is_renamed or not provenance.named_columns)
        and len(table.measurements) == len(active)
    ):
        return dict(zip(active, table.measurements, strict=True))
    if not table.named:
        # A matrix of vectors has no IDs among its columns, so one that is a little wider is of another model.
        stored = [name for name in original if not vectors or vector_of(name) or name in active]
        for order in (stored, active):
            if len(order) == len(table.names):
                return dict(zip(order, table.names, strict=True))
        raise ValueError(
            f"There are no column names in {table.source}, and {len(table.names)} columns where the analysis "
            f"has {len(active)}: {listed([*map(quoted, active)])}. Pass just those, or a table with a header."
        )
    spelled = {spelling(name): name for name in table.names}
    found = {name: name if name in table.kinds else spelled.get(spelling(name)) for name in active}
    if absent := [name for name in active if found[name] is None]:
        others = f" (nor {listed([*map(quoted, absent[1:])])})" if absent[1:] else ""
        matched = set(found.values())
        unmatched = [name for name in table.names if name not in matched]
        try:
            require_column(
                absent[0], unmatched, f"in {table.source}{others}, which the analysis needs", table.names
            )
        except ValueError as error:
            if vector_of(absent[0]):
                error.add_note(
                    "If the vectors have another name, rename them, or pass their file as FILE::NAME."
                )
            raise
    return found
