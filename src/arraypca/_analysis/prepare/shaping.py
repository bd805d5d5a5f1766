"""Opening a table as the options say that it is meant: with their codes for missing values, and transposed."""

from collections.abc import Hashable
from typing import Any

from ..provenance import Provenance, Transposition
from ..tables.codes import MissingCodes
from ..tables.messages import find_column, require_column
from ..tables.opening import open_table
from ..tables.table import Skips, Table, TableRows
from ..tables.transposed import TransposedTable
from .edges import Edges, part_of
from .inspection import SAMPLE_ROWS
from .roles import resolve
from .suspicions import keys, stray_rows


def transposed(table: Table, label: Any, exclude: Any) -> tuple[Table, Transposition]:
    if label is not None:
        label = require_column(label, table.names, "to name the transposed columns with")
    how = Transposition(label, resolve(exclude, table.names, "to leave out before transposing"))
    edges = Edges()

    def watch(rows: TableRows) -> None:
        if len(rows.numbers):
            edges.add(part_of(rows.unit, rows.numbers, rows.positions, rows.texts[0] if rows.texts else []))

    turned = TransposedTable(table, *how, watch)
    turned.doubts += stray_rows(table, edges)
    turned.doubts += keys(turned.old_columns.tolist(), turned.values.T[:SAMPLE_ROWS], table)
    return turned, how


def repeated_skips(provenance: Provenance) -> Skips | None:
    skips = provenance.skips
    return skips and Skips((), set(skips.marks), earlier=skips.lines)


def expected_names(provenance: Provenance) -> list[Hashable]:
    """Those that the header of a new table should have."""
    return provenance.active if provenance.named_columns and provenance.transposition is None else []


def open_as_analysed(data: Any, provenance: Provenance, codes: MissingCodes) -> Table:
    table = open_table(data, codes, repeated_skips(provenance), expected=expected_names(provenance))
    how = provenance.transposition
    if how is None:
        return table
    label = None if how.label is None else find_column(how.label, table.names)
    if how.label is not None and label is None and table.row_names is None and not table.has_index:
        require_column(how.label, table.names, f"in {table.source}, which names the analysis's columns")
    return TransposedTable(table, label, [find_column(name, table.names) for name in how.excluded])
