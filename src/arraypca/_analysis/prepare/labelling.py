"""What readers are told of the columns, besides their names."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..tables.messages import option, require_column
from ..tables.table import Table


def column_labels(given: Any, table: Table) -> dict[Hashable, str]:
    if given is None or given is False:
        return {}
    if given is True:
        if not table.descriptions:
            raise ValueError(
                f"{table.source} has no labels for its columns, as SPSS and Stata files do. Give each in "
                f"{option('column_labels')}, as {{NAME: LABEL}} or NAME=LABEL."
            )
        return dict(table.descriptions)
    if not hasattr(given, "items"):
        raise ValueError(f"column_labels must map columns to their labels, or be True; not {given!r}.")
    return {require_column(name, table.names, "to give a label"): str(text) for name, text in given.items()}


def scale_ends(table: Table, names: Sequence[Hashable], descriptives: Any) -> dict[Hashable, str]:
    """Which way each rating runs. A label far outside the values, as for "Refused", is no end of the scale."""
    found = {}
    for name, (*_, least, greatest) in zip(names, descriptives if table.value_labels else (), strict=False):
        labels: Mapping[Any, str] = {
            code: text
            for code, text in table.value_labels.get(name, {}).items()
            if not isinstance(code, str) and text not in table.missing_labels.get(name, ())
        }
        # The scale goes on for as long as its codes follow each other.
        while least - 1 in labels:
            least -= 1
        while greatest + 1 in labels:
            greatest += 1
        if len(codes := sorted(code for code in labels if least <= code <= greatest)) > 1:
            found[name] = " … ".join(f"{code:g} = {labels[code]}" for code in (codes[0], codes[-1]))
    return found
