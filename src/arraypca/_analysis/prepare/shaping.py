"""Opening a table as it is meant: as the options say, transposed, or as an analysed one was."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Policy
from ..provenance import Provenance, Transposition
from ..tables.codes import MissingCodes
from ..tables.messages import find_column, fingerprint, option, require_column
from ..tables.numbers import BELOW_LIMIT
from ..tables.opening import open_table
from ..tables.table import FORMAT_OPTIONS, ReadOptions, Skips, Table, TableRows
from ..tables.text.delimited import DELIMITERS
from ..tables.transposed import TransposedTable, transposable
from ..tables.vectors import named_columns
from .inspection import Inspection
from .review import Review
from .roles import resolve

_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ",", None: None}


def read_options(options: Mapping[str, Any], earlier: Provenance | None = None, **more: Any) -> ReadOptions:
    """From the arguments of `analyze` or `transform`. What an `earlier` analysis decided holds unless they differ."""
    given: dict[str, Any] = {name: options.get(name) for name in (*FORMAT_OPTIONS, "below_limit")}
    delimiter = given["delimiter"] = DELIMITERS.get(given["delimiter"], given["delimiter"])
    lines = (
        [given["skip_lines"]] if isinstance(given["skip_lines"], Integral) else [*(given["skip_lines"] or ())]
    )
    for name, is_valid, expected in (
        ("decimal", given["decimal"] in _DECIMALS, '"point" or "comma"'),
        ("below_limit", given["below_limit"] in (None, *BELOW_LIMIT), '"half", "zero" or "missing"'),
        ("header", given["header"] is None or _is_count(given["header"]), "a line's number, or 0 for none"),
        ("skip_lines", all(isinstance(line, Integral) for line in lines), "the numbers of lines"),
        (
            "delimiter",
            delimiter is None or (len(str(delimiter)) == 1 and delimiter not in '"\r\n'),
            "one character",
        ),
    ):
        if not is_valid:
            raise ValueError(f"{option(name)} must be {expected}, not {given[name]!r}.")
    skips = None if earlier is None or 0 in lines else earlier.skips
    asked = [int(line) for line in lines if line]
    if skips or asked:
        skips = Skips(asked, set(skips.marks), earlier=skips.lines) if skips else Skips(asked)
    given |= {"decimal": _DECIMALS[given["decimal"]], "skip_lines": skips}
    codes = options.get("na_values")
    if earlier is None:
        return ReadOptions(
            **given, codes=MissingCodes(codes), as_is=options["as_is"], **named_columns(options), **more
        )
    given["below_limit"] = given["below_limit"] or earlier.below_limit
    return ReadOptions(
        **given,
        codes=MissingCodes(
            [
                *earlier.na_values,
                earlier.column_codes,
                *(codes if isinstance(codes, list | tuple) else [codes]),
            ]
        ),
        expected=earlier.active if earlier.named_columns and earlier.transposition is None else [],
        units=earlier.units,
        customary_mark=earlier.decimal,
        as_is=earlier.as_is,
    )


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


def transposed(
    table: Table, label: Any, exclude: Any, reading: ReadOptions, policy: Policy
) -> tuple[TransposedTable, Transposition]:
    if label is not None:
        label = require_column(label, table.names, "to name the transposed columns with")
    excluded = resolve(exclude, table.names, "to leave out before transposing")
    aside = policy.acts_on("key", "date", "design", "nominal", transposed=False)
    how = Transposition(label, [*excluded, *(name for finding in aside for name in finding.columns)])
    left_out = [
        row for finding in policy.acts_on("summaries", "remarks", transposed=False) for row in finding.rows
    ]
    label = table.row_names if label is None else label
    columns = transposable(table, label, how.excluded)
    seen = Inspection(table, columns, len(columns), for_rules=not reading.as_is)

    def keep(rows: TableRows, offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        kept = ~np.isin(offsets, left_out)
        if kept.any():
            labels = rows.texts[0] if rows.texts else table.own_labels(offsets)
            seen.add(rows.at(kept), offsets[kept], None, labels[kept])
        return kept

    turned = TransposedTable(table, label, how.excluded, reading.codes.among(table.names, strict=True), keep)
    Review(policy, table, (), as_is=reading.as_is).before_transposing(seen)
    return turned, how


def open_as_analysed(data: Any, provenance: Provenance, reading: ReadOptions) -> tuple[Table, MissingCodes]:
    """The table, and the codes that are still to be blanked in it."""
    table, how = open_table(data, reading), provenance.transposition
    codes = reading.codes.among(table.names)
    if how is None:
        return table, codes
    label = None if how.label is None else find_column(how.label, table.names)
    if how.label is not None and label is None and table.row_names is None and not table.has_index:
        require_column(how.label, table.names, f"in {table.source}, which names the analysis's columns")
    excluded = [find_column(name, table.names) for name in how.excluded]

    def keep(rows: TableRows, offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        labels = rows.texts[0] if rows.texts else table.own_labels(offsets)
        return np.array([fingerprint(label) not in provenance.left_out for label in labels], bool)

    return TransposedTable(
        table, table.row_names if label is None else label, excluded, codes, keep
    ), MissingCodes(codes.texts)
