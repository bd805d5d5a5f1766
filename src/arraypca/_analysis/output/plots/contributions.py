"""The columns that shape a component most, as bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ... import frames
from ...fitted import Fitted
from .canvas import BLUE, GREY, RED, Canvas, percent
from .pattern import Pattern, component_names

_MOST_BARS = 30


def contributions_size(fitted: Fitted) -> tuple[float, float]:
    return 7.0, max(2.6, 1.2 + 0.22 * min(len(fitted.loadings), _MOST_BARS))


def contributions(
    fitted: Fitted, ax: Axes | None = None, *, components: int | Sequence[int] = 1, lang: str = "en"
) -> Axes:
    """Several components count by their eigenvalues."""
    pattern = Pattern.of(fitted)
    names = component_names(pattern, np.atleast_1d(components).tolist())
    sizes = pattern.ratios[names].to_numpy()
    table = frames.variable_contributions(fitted)[names].to_numpy()
    shares = np.average(table, axis=1, weights=sizes if sizes.any() else None)
    largest = np.argsort(-shares, kind="stable")[:_MOST_BARS]

    canvas = Canvas(ax, lang, contributions_size(fitted))
    ax, words = canvas.ax, canvas.words
    ax.barh(range(len(largest)), shares[largest], height=0.72, color=BLUE)
    even = ax.axvline(1 / len(shares), color=RED, linestyle="--", linewidth=1.2)
    canvas.name_rows(list(pattern.loadings.index[largest]))
    ax.set_ylim(len(largest) - 0.4, -0.6)
    ax.xaxis.set_major_formatter(percent)
    ax.grid(axis="x", color=GREY, linewidth=0.5, alpha=0.4)
    ax.set_axisbelow(True)
    cut = words["largest_columns"].format(shown=len(largest), total=len(shares))
    ax.set_xlabel(f"{words['contributions']} {cut}" if len(largest) < len(shares) else words["contributions"])
    canvas.legend([(even, words["even_share"])], loc="lower right")
    return canvas.finish(words["contributions_to"].format(", ".join(names)))
