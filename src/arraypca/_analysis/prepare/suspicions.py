"""Things that are legal in a table, but more often a mistake than meant."""

import re
import unicodedata
from collections.abc import Hashable, Iterator

import numpy as np

from ..._tables.messages import listed, option, quoted
from ..._tables.table import Floats, Table
from .census import Census
from .roles import Recipe

_EXACT_INTEGERS = 2.0**53
_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|idx|uid|index|key|code|zip)$|^id[^a-z]|^(?:no|nr|#|row)\.?$|[ _]no\.?$|^unnamed: )"
    r"|[a-z]I[dD]$|(?:番号|コード|No\.?)$"
)


def suspicions(table: Table, recipe: Recipe, census: Census) -> Iterator[str]:
    yield from table.doubts
    identifiers = [
        name for name, values in zip(recipe.active, census.first_rows.T, strict=True) if _is_id(name, values)
    ]
    for name in identifiers[:5]:
        yield (
            f"Column {quoted(name)} looks like an ID, but is analysed as a measurement. "
            f"Give it as {option('label')}, or leave it out of {option('columns')}."
        )
    for name, values in zip(recipe.active, census.first_rows.T, strict=True):
        if abs(values[0]) > _EXACT_INTEGERS and 0 < np.ptp(values) < 1e-10 * abs(values[0]):
            yield (
                f"The values of column {quoted(name)} differ only in digits that float64 rounds. "
                "Subtract a typical value from them first."
            )
    chosen = {recipe.label, *recipe.supplementary}
    amounts = [quoted(name) for name, kind in table.kinds.items() if kind == "amount" and name not in chosen]
    if amounts:
        yield (
            f"Set aside as text, because the numbers carry a unit or a sign: {listed(amounts)}. "
            "Write plain numbers to have them analysed."
        )
    if _ends_with_totals(census):
        yield (
            f"The last row ({census.last_place}) holds the totals of the others, and is analysed as one of "
            "them. Delete it."
        )


def _is_id(name: Hashable, values: Floats) -> bool:
    """Whole numbers under a name such as "user_id", or ones that count the rows off."""
    values = values[~np.isnan(values)]
    if len(values) < 3 or (values != np.round(values)).any():
        return False
    if _ID_NAME.search(unicodedata.normalize("NFKC", str(name))):
        return True
    steps = np.diff(values)
    if (steps == 1).all():
        return len(values) >= 8
    # Measurements that lie this close together would repeat.
    return bool(len(values) >= 20 and np.ptp(values) < 1.5 * len(values) and np.diff(np.sort(values)).all())


def _ends_with_totals(census: Census) -> bool:
    last = census.last_row
    telling = ~np.isnan(last) & (last != 0)
    agrees = np.isclose(last[telling], census.sums[telling] / 2, rtol=1e-4, atol=0)
    return census.rows >= 5 and agrees.sum() >= 2 and 2 * agrees.sum() > len(last)
