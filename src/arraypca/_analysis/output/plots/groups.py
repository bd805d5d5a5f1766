"""What the rows are coloured by, and the groups that this makes."""

from collections.abc import Hashable, Sequence, Sized
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, is_color_like, to_hex, to_rgba_array
from numpy.typing import NDArray

from ...fitted import Fitted, remembered, rows_of
from ...prepare.categories import in_order
from ...prepare.matching import places_in
from ...row_results import offsets_and_weights, own_rows, scores_on
from ...tables.messages import listed, quoted, spelling
from .canvas import Canvas, name_of
from .theme import Theme

# Shapes tell the groups apart in greyscale. The last two are for the rare values and the blanks.
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<", ">", "p")
_OTHER_MARKERS = ("h", ".")
_MOST_GROUPS = 9


class Groups(NamedTuple):
    codes: NDArray[Any]
    names: list[str]
    colors: NDArray[Any]
    markers: list[str]

    @property
    def proper(self) -> list[int]:
        """The codes that occur, but for the rare values and the blanks."""
        return [
            code for code in np.unique(self.codes).tolist() if code < len(self.names) - len(_OTHER_MARKERS)
        ]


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


def groups_of(values: Any, canvas: Canvas) -> Groups | None:
    """None for measurements, as opposed to names or a few whole-number codes. The rarest names share a group."""
    counts, theme, palette = values.value_counts(), canvas.theme, canvas.look.palette
    if not pd.api.types.is_numeric_dtype(values):
        if canvas.in_a_page and not canvas.look.names_all:  # A group of one would name its row.
            counts = counts[counts != 1]
        most = max(
            _MOST_GROUPS, len(palette) if isinstance(palette, Sized) and not isinstance(palette, str) else 0
        )
        # A category keeps its colour whether or not it occurs.
        commonest = counts.index if len(counts) <= most else counts[counts > 0].index[:most]
        levels = (
            list(commonest.sort_values())
            if isinstance(commonest, pd.CategoricalIndex)
            else in_order(commonest, None)
        )
        names, colors = [name_of(level) for level in levels], group_colors(levels, palette, theme)
    elif len(counts) > len(MARKERS) or any(level % 1 for level in counts.index):
        return None
    else:
        levels = sorted(counts.index)
        names = [f"{level:.0f}" for level in levels]
        shades = theme.sequential(np.linspace(0, 0.92 if len(levels) > 3 else 0.65, len(levels)))
        colors = [*map(to_hex, shades)] if palette is None else group_colors(levels, palette, theme)
    codes = pd.Index(levels, dtype=object).get_indexer(values.astype(object))
    return Groups(
        np.where(values.isna(), len(levels) + 1, np.where(codes < 0, len(levels), codes)),
        [*names, canvas.words["other"], canvas.words["blank"]],
        to_rgba_array([*colors, theme.rule, theme.paler(theme.ink, 0.14)]),
        [*islice(cycle(MARKERS), len(levels)), *_OTHER_MARKERS],
    )


def group_colors(levels: Sequence[Hashable], palette: Any, theme: Theme) -> list[str]:
    """`palette` is a list, a colour map or its name, or a mapping from some of the levels."""
    usual = [*islice(cycle(theme.palette), len(levels))]
    if palette is None:
        return usual
    if hasattr(palette, "items"):
        given = {spelling(level): color for level, color in palette.items()}
        if not given.keys() & {*map(spelling, levels)}:
            raise ValueError(f"palette names none of the groups, which are {listed([*map(quoted, levels)])}.")
        colors = [given.get(spelling(level), color) for level, color in zip(levels, usual, strict=True)]
    elif isinstance(palette, Colormap) or (isinstance(palette, str) and palette in colormaps):
        shades = colormaps.get_cmap(palette)
        # A short one is a list of distinct colours, and a long one a scale.
        colors = [
            *shades(
                np.arange(len(levels)) % shades.N if shades.N <= 20 else np.linspace(0.05, 0.95, len(levels))
            )
        ]
    else:
        colors = [palette] if isinstance(palette, str) or not np.iterable(palette) else list(palette)
    if bad := [repr(color) for color in colors if not is_color_like(color)]:
        raise ValueError(
            f"palette has {listed(bad)}, which matplotlib knows neither as a colour nor as a colour map."
        )
    if len(colors) < len(levels):
        raise ValueError(
            f"palette has {len(colors)} of the {len(levels)} colours for {listed([*map(quoted, levels)])}."
        )
    return [to_hex(color) for color in colors[: len(levels)]]


def shades_of(canvas: Canvas) -> Colormap:
    """For measurements."""
    palette = canvas.look.palette
    if isinstance(palette, Colormap) or (isinstance(palette, str) and palette in colormaps):
        return colormaps.get_cmap(palette)
    if isinstance(palette, list | tuple) and len(palette) > 1:
        return LinearSegmentedColormap.from_list(
            "palette", group_colors(range(len(palette)), palette, canvas.theme)
        )
    return canvas.theme.sequential
