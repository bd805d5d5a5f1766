"""What the rows are coloured by, and the groups that this makes."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from ...fitted import Fitted, remembered, rows_of
from ...prepare.matching import places_in
from ...row_results import offsets_and_weights, own_rows, scores_on
from .canvas import GREY, PALETTE, shortened

# Shapes tell the groups apart in greyscale. The last two are for the rare values and the blanks.
_MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<", ">", "p")
_OTHER_MARKERS = ("h", ".")


class Groups(NamedTuple):
    codes: NDArray[Any]
    names: list[str]
    colors: NDArray[Any]
    markers: list[str]

    @property
    def proper(self) -> range:
        """The codes, but for the rare values and the blanks."""
        return range(len(self.names) - len(_OTHER_MARKERS))


def color_values(fitted: Fitted, color: Any) -> Any:
    """A value for each row used, as a series that is named as the legend should be."""
    if color is None:
        return None
    return _column(fitted, color) if isinstance(color, Hashable) else _matched(fitted, color)


@remembered
def _column(fitted: Fitted, name: Hashable) -> Any:
    values = own_rows(fitted).column(name)
    if (order := rows_of(fitted).table.orders.get(values.name)) is not None:
        values = values.astype(pd.CategoricalDtype(list(dict.fromkeys([*order, *values.dropna()]))))
    return values.rename(fitted.provenance.shown(values.name))


def _matched(fitted: Fitted, given: Any) -> Any:
    if np.ndim(given) != 1:
        raise ValueError("color must be a column's name, or hold one value for each row.")
    values = pd.Series(given, name=getattr(given, "name", None) or "")
    if values.dtype.kind in "bmM":
        values = values.astype(object)
    (offsets, _), (labels, _) = offsets_and_weights(fitted), scores_on(fitted, [0])
    return values.iloc[
        places_in(given, "color", rows_of(fitted).table, fitted.provenance.rows_read, offsets, labels)
    ]


def groups_of(values: Any, words: dict[str, str]) -> Groups | None:
    """None for measurements, as opposed to names or a few whole-number codes. The rarest names share a group."""
    counts = values.value_counts()
    if not pd.api.types.is_numeric_dtype(values):
        commonest = counts[counts > 0].index[: len(PALETTE)]
        has_order = isinstance(commonest, pd.CategoricalIndex) or commonest.inferred_type in (
            "integer",
            "mixed-integer-float",
        )
        levels = list(commonest.sort_values()) if has_order else sorted(commonest, key=str)
        names = [shortened(level) for level in levels]
        colors = to_rgba_array(PALETTE)[: len(levels)]
    elif len(counts) > len(_MARKERS) or any(level % 1 for level in counts.index):
        return None
    else:
        levels = sorted(counts.index)
        names = [f"{level:.0f}" for level in levels]
        colors = colormaps["viridis"](np.linspace(0, 0.92 if len(levels) > 3 else 0.65, len(levels)))
    codes = pd.Index(levels, dtype=object).get_indexer(values.astype(object))
    return Groups(
        np.where(values.isna(), len(levels) + 1, np.where(codes < 0, len(levels), codes)),
        [*names, words["other"], words["blank"]],
        np.vstack([colors, to_rgba_array([GREY, "#dcdfe3"])]),
        [*_MARKERS[: len(levels)], *_OTHER_MARKERS],
    )
