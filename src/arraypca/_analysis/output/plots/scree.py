"""The scree plot."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ...diagnostics.retention import observed_scree, require_cheap_spectrum
from ...fitted import Fitted
from ...not_applicable import NotApplicableError
from ...tables.table import Floats
from ..typesetting import width
from .canvas import LETTER, LINE, Canvas, name_of, percent
from .look import Look

SCREE_SIZE = (7.0, 4.4)
_USUAL_BARS, _MOST_BARS = 20, 100


def scree(fitted: Fitted, ax: Axes | None, look: Look) -> Axes:
    """Each component's share of the variance as a bar, beside what noise alone would reach.

    The cumulative shares are numbers along the top. As a line they would set the scale, and flatten the elbow.
    """
    canvas = Canvas(ax, look, SCREE_SIZE)
    ax, words, theme = canvas.ax, canvas.words, canvas.theme
    kept, total = fitted.kept, len(fitted.eigenvalues)
    room = 0.95 * canvas.width - 6.5 * theme.ticks["y"] - 2 * LINE * theme.label
    usual = min(_USUAL_BARS, int(room / (4.2 * LETTER * theme.small)))
    shown = min(total, max(usual, 5, kept + 3 if kept < total else 0), _MOST_BARS)
    ratios, numbers, pitch = fitted.ratios[:shown], np.arange(1, shown + 1), room / shown

    colors = [theme.main if number <= kept else theme.paler(theme.main, 0.3) for number in numbers]
    bars = ax.bar(numbers, ratios, width=0.75, color=colors)
    ax.plot(
        numbers,
        ratios,
        color=theme.muted,
        marker="o",
        markersize=3.5 * theme.scale,
        linewidth=1.2 * theme.scale,
    )
    entries: list[tuple[Artist, str]] = [(bars[0], words["kept"])]
    if kept < shown:
        entries.append((bars[-1], words["not_kept"]))
    _cumulative_axis(canvas, fitted.cumulative[:shown], min(kept, shown), pitch)
    if ratios[0] > 0:
        trace = float(fitted.eigenvalues[0] / ratios[0])
        right = ax.secondary_yaxis(
            "right", functions=(partial(np.multiply, trace), partial(np.multiply, 1 / trace))
        )
        right.tick_params(labelsize=theme.ticks["y"])
        right.spines["right"].set_edgecolor(theme.frame)
        canvas.texts.append(right.set_ylabel(words["eigenvalue"]))
    if (noise := _noise(fitted)) is not None:
        style: dict[str, Any] = {"color": theme.warning, "linestyle": "--", "linewidth": 1.2 * theme.scale}
        entries.append((ax.plot(numbers[: len(noise)], noise[:shown], **style)[0], words["noise"]))

    cut = f" ({words['first_components'].format(shown=shown, total=total)})" if shown < total else ""
    ax.set(xlabel=words["component"] + cut, ylabel=words["ratio"], xlim=(0.4, shown + 0.6))
    ax.set_ylim(0, 1.06 * (ax.dataLim.ymax if ratios[0] else 1))
    given = dict(fitted.provenance.naming.names)
    if given and pitch >= LINE * theme.ticks["x"]:
        texts = [
            name_of(given.get(number, number), 16, min(2, int(pitch / (LINE * theme.ticks["x"]))))
            for number in range(1, shown + 1)
        ]
        is_level = max(map(width, texts)) + 1 <= pitch / (LETTER * theme.ticks["x"])
        canvas.name_ticks(ax.xaxis, texts, first=1, rotation=0 if is_level else 90)
    else:
        ax.set_xticks(numbers[:: math.ceil((len(str(shown)) + 1) * LETTER * theme.ticks["x"] / pitch)])
    ax.yaxis.set_major_formatter(percent)
    ax.grid(axis="y", color=theme.rule, linewidth=0.5, alpha=0.4)
    ax.set_axisbelow(True)
    # Where the bars fall off slowly, they leave no corner free.
    if ratios[shown // 3] > 0.6 * ratios[0]:
        canvas.legend_outside(entries)
    else:
        canvas.legend(entries, loc="upper right", handlelength=1.5, handletextpad=0.4)
    return canvas.finish(words["scree"])


def _cumulative_axis(canvas: Canvas, shares: Floats, kept: int, pitch: float) -> None:
    """`pitch` is the points from bar to bar. Where not all fit, the last kept comes first, since it gets quoted."""
    theme, texts = canvas.theme, [f"{share:.0%}" for share in shares]
    across = (max(map(len, texts)) + 1.2) * LETTER * theme.small
    is_level = across <= pitch
    step, ticks = (1 if is_level else math.ceil(LINE * theme.small / pitch)), list[int]()
    for number in (kept, *range(1, len(shares) + 1)):
        ticks += [number] * all(abs(number - other) >= step for other in ticks)
    ticks.sort()
    top = canvas.ax.secondary_xaxis("top")
    top.set_ticks(ticks, [texts[number - 1] for number in ticks], rotation=0 if is_level else 90)
    top.tick_params(labelsize=theme.small, length=0, labelcolor=theme.muted)
    top.spines["top"].set_edgecolor(theme.frame)
    canvas.texts.append(top.set_xlabel(canvas.words["cumulative"], fontsize=theme.small, color=theme.muted))
    canvas.above = 7 + LINE * theme.small + (LINE * theme.small if is_level else across)


def _noise(fitted: Fitted) -> Floats | None:
    try:
        require_cheap_spectrum(fitted)
        return observed_scree(fitted).noise
    except NotApplicableError:
        return None
