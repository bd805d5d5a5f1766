"""Plots of categories: where each lies, and how much their columns have to do with the components."""

from collections import Counter
from collections.abc import Hashable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ... import frames
from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from .canvas import Canvas, name_of
from .groups import MARKERS, group_colors
from .look import Look
from .pattern import Pattern, chosen_rows, plane_names
from .points import key

_MOST_NAMED = 60


def categories(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    pattern, found = Pattern.of(fitted), frames.categories_of(fitted)
    if not found.categories:
        raise NotApplicableError("no_categories")
    names, columns = plane_names(pattern, look.components), found.texts
    points = frames.category_coordinates(fitted)[names].to_numpy()
    owners = np.array([columns.index(name) for name, _ in found.categories])
    chosen = np.sort(chosen_rows(np.bincount(owners, _inertia(points, found.sizes)), columns, look.columns))
    columns = [columns[place] for place in chosen]
    canvas = Canvas(ax, look)
    canvas.plane(pattern, names, fill=True)
    # With more columns than colours, the names must say whose each is.
    is_keyed = look.palette is not None or len(columns) <= len(canvas.theme.palette)
    colors = (
        group_colors(columns, look.palette, canvas.theme) if is_keyed else [canvas.theme.main] * len(columns)
    )
    styles = dict(zip(columns, zip(colors, cycle(MARKERS if is_keyed else "^")), strict=True))
    entries = draw_categories(canvas, fitted, points, styles, are_keyed=is_keyed)
    if is_keyed and entries:
        canvas.legend_outside(entries)
    if fitted.provenance.levels and not fitted.provenance.levels.keys() >= styles.keys():
        canvas.remark("hollow")
    canvas.ax.margins(0.12)
    return canvas.finish(pattern.title(canvas.words, "categories"))


def draw_categories(
    canvas: Canvas,
    fitted: Fitted,
    points: Any,
    styles: dict[Hashable, tuple[Any, str]],
    *,
    are_keyed: bool,
    most: int = _MOST_NAMED,
) -> list[tuple[Artist, str]]:
    """Those of the columns that have a colour and a shape in `styles`. Gives a legend's entry for each column."""
    found, provenance, theme = frames.categories_of(fitted), fitted.provenance, canvas.theme
    hidden = found.revealing if canvas.in_a_page and not canvas.look.names_all else ()
    rows = [row for row, (name, _) in enumerate(found.categories) if name in styles and row not in hidden]
    entries = []
    for name, (color, marker) in styles.items():
        style: dict[str, Any] = {"color": color, "markersize": 6 * theme.scale}
        style["markerfacecolor"] = color if name in provenance.levels or not provenance.levels else "none"
        own = [row for row in rows if found.categories[row][0] == name]
        canvas.ax.plot(*points[own].T, marker=marker, linestyle="", zorder=4, **style)
        entries.append((key(marker, **style), name_of(provenance.shown(name))))
    canvas.arranger.keep_clear(points[rows], solid=True)
    shared, inertia = Counter(str(found.categories[row][1]) for row in rows), _inertia(points, found.sizes)

    def text(name: Hashable, level: Hashable) -> str:
        is_plain = (are_keyed or len(styles) == 1) and isinstance(level, str) and shared[level] == 1
        return (
            str(level)
            if is_plain or (len(str(name)) > 2 and str(name) in str(level))
            else f"{provenance.shown(name)}: {level}"
        )

    rows.sort(key=lambda row: -inertia[row])
    texts = [text(*found.categories[row]) for row in rows]
    named = rows[: canvas.room_for(texts[:most])]
    canvas.arranger.leave_unnamed(points[rows[len(named) :]])
    canvas.label(
        points[named],
        texts[: len(named)],
        [theme.stronger(styles[found.categories[row][0]][0], 0.8) for row in named],
    )
    return entries


def eta2(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    pattern, provenance, supplement = Pattern.of(fitted), fitted.provenance, fitted.supplement
    names = plane_names(pattern, look.components)
    texts = [] if supplement.eta2 is None else supplement.texts
    columns = [*provenance.active, *supplement.numbers, *texts]
    shares = np.vstack(
        [
            frames.eta2_of(fitted),
            supplement.loadings**2,
            *([] if supplement.eta2 is None else [supplement.eta2]),
        ]
    )
    points = np.nan_to_num(shares[:, [*map(fitted.names.index, names)]])
    rows = chosen_rows(points.sum(axis=1), columns, look.columns)
    canvas = Canvas(ax, look)
    theme, entries = canvas.theme, []
    canvas.plane(pattern, names, fill=False)
    is_text = np.array([name in provenance.levels or name in texts for name in columns])
    for kind, color, marker in (("numbers", theme.main, "o"), ("categories", theme.warning, "^")):
        style: dict[str, Any] = {"color": color, "markersize": 6 * theme.scale}
        own = rows[is_text[rows] == (kind == "categories")]
        for part, face in (
            (own[own < len(provenance.active)], color),
            (own[own >= len(provenance.active)], "none"),
        ):
            canvas.ax.plot(
                *points[part].T, marker=marker, linestyle="", markerfacecolor=face, zorder=4, **style
            )
        entries += [(key(marker, **style), canvas.words[kind])] * bool(len(own))
    canvas.arranger.keep_clear(points[rows], solid=True)
    labels = [str(provenance.shown(columns[row])) for row in rows]
    named = rows[: canvas.room_for(labels[:_MOST_NAMED]) if look.columns is None else None]
    canvas.label(points[named], labels[: len(named)], theme.ink)
    canvas.arranger.leave_unnamed(points[rows[len(named) :]])
    if (rows >= len(provenance.active)).any():
        canvas.remark("hollow")
    reach = min(1.0, 1.15 * points[rows].max(initial=0.1))
    canvas.ax.set(xlim=reach * np.array([-0.06, 1.06]), ylim=reach * np.array([-0.06, 1.06]))
    if len(entries) > 1:
        canvas.legend_outside(entries)
    return canvas.finish(canvas.words["eta2"])


def _inertia(points: Any, sizes: Any) -> Any:
    return np.square(points).sum(axis=1) * (sizes if len(sizes) == len(points) else 1)
