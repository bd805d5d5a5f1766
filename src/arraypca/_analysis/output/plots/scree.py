"""The scree plot."""

import math
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ...diagnostics.retention import observed_scree, require_cheap_spectrum
from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from ...tables.table import Floats
from .canvas import BLUE, DARK_GREY, GREY, PALE_BLUE, RED, Canvas, percent

SCREE_SIZE = (7.0, 4.4)
_USUAL_BARS, _MOST_BARS, _MOST_TICKS = 20, 100, 14


def scree(fitted: Fitted, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Each component's ratio as a bar, beside what noise alone would reach.

    The cumulative ratios are numbers along the top. As a line they would set the scale, and flatten the elbow.
    """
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
    ax.plot(numbers, ratios, color=DARK_GREY, marker="o", markersize=3.5, linewidth=1.2)
    entries: list[tuple[Artist, str]] = [(bars[0], words["kept"])]
    if kept < shown:
        entries.append((bars[-1], words["not_kept"]))
    # The cumulative ratio that gets quoted is that of the last kept component.
    ticks = numbers[(numbers - (kept if kept < shown else 1)) % math.ceil(shown / _MOST_TICKS) == 0]
    top = ax.secondary_xaxis("top")
    top.set_ticks(ticks, [f"{share:.0%}" for share in cumulative[ticks - 1]])
    top.tick_params(labelsize=8, length=0, labelcolor=DARK_GREY)
    top.spines["top"].set_edgecolor(GREY)
    canvas.texts.append(top.set_xlabel(words["cumulative"], fontsize=9, color=DARK_GREY))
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

    cut = f" ({words['first_components'].format(shown=shown, total=total)})" if shown < total else ""
    ax.set(xlabel=words["component"] + cut, ylabel=words["ratio"], xlim=(0.4, shown + 0.6))
    ax.set_ylim(0, 1.06 * (ax.dataLim.ymax if ratios[0] else 1))
    ax.set_xticks(ticks)
    ax.yaxis.set_major_formatter(percent)
    ax.grid(axis="y", color=GREY, linewidth=0.5, alpha=0.4)
    ax.set_axisbelow(True)
    canvas.legend(entries, loc="best")
    return canvas.finish(words["scree"])


def _noise(fitted: Fitted) -> Floats | None:
    try:
        require_cheap_spectrum(fitted)
        return observed_scree(fitted).noise
    except NotApplicableError:
        return None
