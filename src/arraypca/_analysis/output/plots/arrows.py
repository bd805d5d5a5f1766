"""The columns as arrows: in the correlation circle, and for the biplot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.ticker import FuncFormatter

from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from ..typesetting import width
from .canvas import LETTER, Canvas, percent
from .contributions import joint_contributions
from .look import Look
from .pattern import Pattern, chosen_rows, plane_names

_MOST_ARROWS = 30


def circle(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """Each column as an arrow to its loadings on two components."""
    pattern = Pattern.of(fitted)
    if pattern.loadings.empty and pattern.supplementary.empty:
        raise NotApplicableError("no_numbers")
    names = plane_names(pattern, look.components)
    arrows = Arrows(fitted, pattern.loadings[names], pattern.supplementary[names], look)
    canvas = Canvas(ax, look)
    ax, theme = canvas.ax, canvas.theme
    canvas.plane(pattern, names, fill=True)
    # On oblique axes a length is no correlation, and nothing is bound by 1.
    if not pattern.is_oblique:
        ax.add_patch(Circle((0, 0), 1, fill=False, edgecolor=theme.rule, linewidth=theme.scale))
    # Room beside each tip for its name.
    reach = float(np.abs(arrows.tips).max(initial=0.1))
    margin = reach * np.array(
        [min(0.7, 0.1 + 2.6 * arrows.longest_name * LETTER * theme.small / canvas.width), 0.25]
    )
    ax.update_datalim(np.vstack([arrows.tips + margin, arrows.tips - margin, -margin / 2, margin / 2]))
    ax.margins(0.03)
    ax.autoscale_view()

    colors, own, other = [theme.main] * len(pattern.loadings), theme.main, theme.other
    if look.arrow_color is not None:
        qualities = _qualities(fitted, names, look.arrow_color)
        # The end of a colour map that is nearer to the paper's colour is too faint for text.
        scale = ListedColormap(
            theme.sequential(np.linspace(*((0.35, 1) if theme.is_dark else (0.72, 0)), 64))
        )
        shades = ScalarMappable(Normalize(qualities.min(initial=1), qualities.max(initial=0)), scale)
        form = None if look.arrow_color == "cos2" else FuncFormatter(percent)
        canvas.color_bar(shades, canvas.words[look.arrow_color], format=form)
        colors, own, other = [*map(to_hex, shades.to_rgba(qualities))], to_hex(scale(0.5)), theme.muted
    if arrows.draw(canvas, colors, other, _MOST_ARROWS):
        keys: Any = ((own, "-", "active"), (other, "--", "supplementary"))
        canvas.legend_outside(
            [(Line2D([], [], color=c, linestyle=style), canvas.words[key]) for c, style, key in keys]
        )
    return canvas.finish(pattern.title(canvas.words, "pattern" if pattern.is_oblique else "circle"))


def _qualities(fitted: Fitted, names: list[str], kind: str) -> Any:
    """Of each active number, on these components together."""
    if kind == "contribution":
        return joint_contributions(fitted, names)[: len(fitted.loadings)]
    pair = [*map(fitted.names.index, names)]
    structure = fitted.structure[:, pair]
    between = np.eye(2) if fitted.turn is None else fitted.turn.correlations[np.ix_(pair, pair)]
    return np.sum(structure * np.linalg.solve(between, structure.T).T, axis=1)


class Arrows:
    """Those that `look` asks for, longest first, of two tables with two columns each."""

    def __init__(self, fitted: Fitted, active: Any, supplementary: Any, look: Look) -> None:
        tips, names = np.vstack([active, supplementary]), [*active.index, *supplementary.index]
        columns = [*fitted.provenance.numeric, *fitted.supplement.numbers]
        chosen = chosen_rows(np.square(tips).sum(axis=1), columns, look.columns)
        self._rows = chosen[~np.isnan(tips[chosen]).any(axis=1)]
        self._names, self._n_active, self._asked = names, len(active), look.columns
        self.tips = tips[self._rows]
        self.longest_name = max((width(str(names[row])) for row in self._rows[:_MOST_ARROWS]), default=0)

    def draw(
        self, canvas: Canvas, colors: list[str], other_color: str, most: int, scale: float = 1.0
    ) -> bool:
        """`colors` has one for each active column. Says whether any that were drawn are supplementary."""
        theme, rows, tips = canvas.theme, self._rows, scale * self.tips
        if self._asked is None:
            most = canvas.room_for([self._names[row] for row in rows[:most]])
            # The supplementary ones were asked for, and so have a third of the places whatever their length.
            is_placed = np.isin(rows, rows[rows >= self._n_active][: most // 3])
            first = np.sort(np.argsort(~is_placed, kind="stable")[:most])
            rows, tips = rows[first], tips[first]
        if len(rows) < len(self._names) and not np.iterable(self._asked):
            canvas.remark("some_arrows", shown=len(rows), total=len(self._names))
        own_colors = [colors[row] if row < self._n_active else other_color for row in rows]
        for row, (x, y), color in zip(rows, tips, own_colors, strict=True):
            if x or y:  # A constant column has no direction.
                arrow = FancyArrowPatch(
                    (0, 0), (x, y), arrowstyle="-|>", mutation_scale=9 * theme.scale, shrinkA=0, shrinkB=0
                )
                dashes = "-" if row < self._n_active else "--"
                arrow.set(color=color, linestyle=dashes, linewidth=0.9 * theme.scale, alpha=0.85, zorder=4)
                canvas.ax.add_artist(arrow)
        canvas.arranger.keep_clear(np.linspace(0, tips, 60).reshape(-1, 2))
        canvas.label(tips, [self._names[row] for row in rows], own_colors, are_tips=True)
        return bool((rows >= self._n_active).any())
