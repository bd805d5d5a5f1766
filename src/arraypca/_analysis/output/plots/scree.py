"""The scree plot."""

from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...._tables.table import Floats
from ...diagnostics.retention import require_cheap_spectrum, scree_of
from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from .canvas import BLUE, DARK_GREY, GREY, PALE_BLUE, RED, Canvas

SCREE_SIZE = (7.0, 4.4)
_USUAL_BARS, _MOST_BARS = 20, 100


def scree(fitted: Fitted, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Each component's ratio as a bar, with the cumulative ratio and what noise alone would reach."""
    canvas = Canvas(ax, lang, SCREE_SIZE)
    ax, words = canvas.ax, canvas.words
    kept, total = fitted.kept, len(fitted.eigenvalues)
    shown = min(total, max(_USUAL_BARS, kept + 5 if kept < total else 0), _MOST_BARS)
    eigenvalues, ratios, cumulative = (
        fitted.eigenvalues[:shown],
        fitted.ratios[:shown],
        fitted.cumulative[:shown],
    )
    numbers = np.arange(1, shown + 1)

    bars = ax.bar(numbers, ratios, width=0.75, color=[BLUE if n <= kept else PALE_BLUE for n in numbers])
    (line,) = ax.plot(numbers, cumulative, color=DARK_GREY, marker="o", markersize=3.5, linewidth=1.2)
    entries: list[tuple[Artist, str]] = [(bars[0], words["ratio"]), (line, words["cumulative"])]
    if kept < shown:
        entries.insert(1, (bars[-1], words["not_kept"]))
    if ratios[0] > 0:
        trace = float(eigenvalues[0] / ratios[0])
        right = ax.secondary_yaxis(
            "right", functions=(partial(np.multiply, trace), partial(np.multiply, 1 / trace))
        )
        right.tick_params(labelsize=9)
        right.spines["right"].set_edgecolor(GREY)
        canvas.texts.append(right.set_ylabel(words["eigenvalue"]))
    if (noise := _noise(fitted)) is not None:
        (curve,) = ax.plot(numbers[: len(noise)], noise[:shown], color=RED, linestyle="--", linewidth=1.2)
        entries.append((curve, words["noise"]))
    if shown < total:
        canvas.remark("first_components", shown=shown, total=total)

    ax.set(xlabel=words["component"], ylabel=words["ratio"], xlim=(0.4, shown + 0.6))
    ax.set_ylim(0, 1.06 * (max(cumulative[-1], ax.dataLim.ymax) or 1))
    ax.xaxis.set_major_locator(MaxNLocator(_USUAL_BARS + 1, integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=GREY, linewidth=0.5, alpha=0.4)
    ax.set_axisbelow(True)
    canvas.legend(entries, loc="best")
    return canvas.finish(words["scree"])


def _noise(fitted: Fitted) -> Floats | None:
    try:
        require_cheap_spectrum(fitted)
        return scree_of(fitted).noise
    except NotApplicableError:
        return None
