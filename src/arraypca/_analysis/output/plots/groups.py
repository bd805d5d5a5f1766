"""What the rows are coloured by, and the groups that this makes."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from ...fitted import Fitted, remembered, rows_of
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
    return values.rename(fitted.provenance.shown(values.name))


def _matched(fitted: Fitted, given: Any) -> Any:
    """A pandas series is matched by label if it has the rows' labels, and anything else by position."""
    if np.ndim(given) != 1:
        raise ValueError("color must be a column's name, or hold one value for each row.")
    values = pd.Series(given, name=getattr(given, "name", None) or "")
    values = (
        values.astype(object)
        if values.dtype.name in ("category", "bool", "boolean") or values.dtype.kind in "mM"
        else values
    )
    table, (offsets, _) = rows_of(fitted).table, offsets_and_weights(fitted)
    if isinstance(given, pd.Series) and given.index.is_unique:
        # A file's row numbers start at 1, and are not what a default index means.
        own = [] if table.files else [pd.Index(table.row_labels(offsets))]
        named = [] if isinstance(given.index, pd.RangeIndex) else [scores_on(fitted, [0])[0]]
        for labels in (*own, *named):
            if labels.isin(given.index).all():
                return values.reindex(labels)
    if len(values) not in (len(offsets), fitted.provenance.rows_read):
        raise ValueError(
            f"color has {len(values):,} values for {fitted.provenance.rows_read:,} rows. Give one per row."
        )
    return values if len(values) == len(offsets) else values.iloc[offsets]


def groups_of(values: Any, words: dict[str, str]) -> Groups | None:
    """None for measurements, as opposed to names or a few whole-number codes. The rarest names share a group."""
    counts = values.value_counts()
    if not pd.api.types.is_numeric_dtype(values):
        levels = sorted(counts.index[: len(PALETTE)], key=str)
        names = [shortened(level) for level in levels]
        colors = to_rgba_array(PALETTE)[: len(levels)]
    elif len(counts) > len(_MARKERS) or any(level % 1 for level in counts.index):
        return None
    else:
        levels = sorted(counts.index)
        names = [f"{level:.0f}" for level in levels]
        colors = colormaps["viridis"](np.linspace(0, 0.92, len(levels)))
    codes = pd.Index(levels).get_indexer(values)
    return Groups(
        np.where(values.isna(), len(levels) + 1, np.where(codes < 0, len(levels), codes)),
        [*names, words["other"], words["blank"]],
        np.vstack([colors, to_rgba_array([GREY, "#dcdfe3"])]),
        [*_MARKERS[: len(levels)], *_OTHER_MARKERS],
    )
