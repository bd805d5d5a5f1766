"""What every plot shares: its axes, wording and lettering."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from ...language import translate
from ...tables.messages import printable
from ..typesetting import folded, width
from ..wording.plots import PHRASES
from .fonts import make_legible
from .labels import Arranger
from .look import Look
from .pattern import Pattern
from .theme import Theme, is_set

PLANE_SIZE = (7.0, 6.0)
# In units of the font's size: a letter's usual width, and a line's height.
LETTER, LINE = 0.58, 1.2
_NAME_LENGTH = 26
# Unasked, labels take no more than this share of a plot.
_CROWDED = 0.15


class BrowserFigure(Figure):
    """One whose text a browser will draw, with the reader's fonts."""


class Canvas:
    """The axes of one plot, with the texts put on them so far.

    `width` and `height` are the points that it has for them and their lettering together.
    """

    def __init__(self, ax: Axes | None, look: Look, size: tuple[float, float] = PLANE_SIZE) -> None:
        self.words, self.look, self.theme = translate(PHRASES, look.lang), look, Theme()
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(
                figsize=None if is_set("figure.figsize") else size, layout="constrained"
            ).add_subplot()
        self.ax, self.in_a_page = ax, isinstance(ax.figure, BrowserFigure)
        # Until the figure is laid out, the axes have matplotlib's usual share of their place.
        inches = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi
        self.width, self.height = (
            72 * inches / (0.78 if ax.figure.figure.get_layout_engine() else 0.9)
        ).tolist()
        self.texts: list[Text] = []
        self.above = 0.0
        """The points that a second axis takes above the frame."""
        self.arranger = Arranger(ax, self.theme, self.words["unlabelled"])
        self._remarks: list[str] = []
        self._tick_names: list[tuple[Any, list[Text]]] = []

    def letters(self, share: float, size: float) -> int:
        """How many of this size fit in a share of the width."""
        return max(4, int(share * self.width / (LETTER * size)))

    def remark(self, key: str, **fields: object) -> None:
        """Say below the plot's title what it leaves out, where that hides no point."""
        self._remarks.append(self.words[key].format(**fields))

    def label(
        self, points: NDArray[Any], names: Sequence[object], colors: Any = None, *, are_tips: bool = False
    ) -> None:
        """Most important first. `colors` is one, or one for each."""
        length = min(_NAME_LENGTH, self.letters(0.36, self.theme.small))
        colors = colors if isinstance(colors, list) else [colors or self.theme.muted] * len(names)
        self.texts += self.arranger.add(
            points, [name_of(name, length, 3) for name in names], colors, are_tips
        )

    def room_for(self, names: Sequence[object]) -> int:
        """How many of these can label points without crowding the plot."""
        areas = np.cumsum([4 + width(str(name)) for name in names]) * LETTER * LINE * self.theme.small**2
        return max(3, int(np.count_nonzero(areas <= _CROWDED * self.width * self.height)))

    def most_rows(self, lettering: float) -> int:
        """How many names fit down the side, if so many lines of other text share the height."""
        return max(
            3, int((self.height - lettering * LINE * self.theme.label) / (1.08 * self.theme.ticks["y"]))
        )

    def name_rows(self, names: Sequence[object], lettering: float) -> float:
        """Down the vertical axis, at 0, 1, … Gives the points that they take of the width."""
        size = self.theme.ticks["y"]
        lines = min(3, max(1, self.most_rows(lettering) // max(1, len(names))))
        texts = [name_of(name, self.letters(0.45, size), lines) for name in names]
        self.name_ticks(self.ax.yaxis, texts, linespacing=1.0)
        return LETTER * size * max((width(line) for text in texts for line in text.split("\n")), default=0)

    def name_ticks(self, axis: Any, texts: list[str], first: int = 0, **style: Any) -> None:
        axis.set_ticks(range(first, first + len(texts)), texts, **style)
        self._tick_names.append((axis, axis.get_ticklabels()))

    def color_bar(self, shades: ScalarMappable, label: str = "", **options: Any) -> None:
        bar = self.ax.figure.colorbar(shades, ax=self.ax, fraction=0.04, aspect=30, **options)
        bar.ax.tick_params(labelsize=self.theme.ticks["y"])
        bar.outline.set_visible(False)
        self.texts.append(bar.ax.set_ylabel(label))

    def legend(self, entries: Sequence[tuple[Artist, str]], title: str | None = None, **place: Any) -> None:
        # The names are set afterwards, since matplotlib hides those that start with an underscore.
        legend = self.ax.legend(
            [handle for handle, _ in entries], ["-"] * len(entries), title=title, frameon=False, **place
        )
        for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(name)
        self.texts += [*legend.get_texts(), legend.get_title()]

    def legend_outside(self, entries: Sequence[tuple[Artist, str]], title: str | None = None) -> None:
        """Below the axes, if the figure lays itself out and so makes room for that."""
        figure, theme = self.ax.figure.figure, self.theme
        place: dict[str, Any] = {"loc": "best"}
        if figure.get_layout_engine() is not None:
            longest = max(width(line) for _, name in entries for line in name.split("\n"))
            columns = max(1, int(0.85 * self.width / (theme.legend * (2.8 + LETTER * longest))))
            drop = (7 + LINE * (theme.ticks["x"] + theme.label)) / 72
            below = self.ax.transAxes + ScaledTranslation(0, -drop, figure.dpi_scale_trans)
            place = {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, 0),
                "bbox_transform": below,
                "ncols": columns,
            }
        self.legend(
            entries, title, handlelength=1.5, handletextpad=0.3, columnspacing=1.0, labelspacing=0.3, **place
        )

    def plane(self, pattern: Pattern, names: Sequence[str], *, fill: bool) -> None:
        """Axes for two components on one scale. `fill` widens the limits instead of shrinking the frame."""
        ax, length = self.ax, self.letters(0.6, self.theme.label)
        x, y = (f"{name_of(name, length, 2)} ({pattern.ratios[name]:.1%})" for name in names)
        ax.set(xlabel=x, ylabel=y)
        shared = len(ax.get_shared_x_axes().get_siblings(ax) + ax.get_shared_y_axes().get_siblings(ax)) > 2
        ax.set_aspect("equal", adjustable="datalim" if fill and not shared else "box")
        ax.locator_params(
            nbins=min(8, self.letters(0.7, self.theme.ticks["x"]) // 7) + 1, steps=[1, 2, 5, 10]
        )
        ax.axhline(0, color=self.theme.rule, linewidth=0.7, zorder=0)
        ax.axvline(0, color=self.theme.rule, linewidth=0.7, zorder=0)

    def finish(self, title: str, share: float = 0.8) -> Axes:
        """`share` is what the title and the remarks have of the width, since they are centred on the frame."""
        ax, theme = self.ax, self.theme
        # Ticks are made when they are drawn, by when the settings may be others.
        ax.tick_params("x", labelsize=theme.ticks["x"])
        ax.tick_params("y", labelsize=theme.ticks["y"])
        for spine in ax.spines.values():
            spine.set_edgecolor(theme.frame)
        lines = [line for text in self._remarks for line in folded(text, self.letters(share, theme.small))]
        if lines:
            place: dict[str, Any] = {
                "xycoords": "axes fraction",
                "textcoords": "offset points",
                "ha": "center",
            }
            self.texts.append(
                ax.annotate(
                    "\n".join(lines),
                    (0.5, 1),
                    (0, 3 + self.above),
                    va="bottom",
                    fontsize=theme.small,
                    color=theme.muted,
                    **place,
                )
            )
        title = title if self.look.title is None else self.look.title
        heading = ax.set_title(
            "\n".join(
                line
                for part in title.split("\n")
                for line in folded(printable(part), self.letters(share, theme.title))
            ),
            y=1,
            pad=6 + self.above + 1.1 * LINE * theme.small * len(lines),
        )
        names = [text for _, texts in self._tick_names for text in texts]
        texts = [*self.texts, *self.arranger.notes, *names, heading, ax.xaxis.label, ax.yaxis.label]
        make_legible(texts, drawn_here=not self.in_a_page)
        for axis, texts in self._tick_names:  # It rewrites its tick labels at every draw, from its own list.
            axis.set_ticklabels([text.get_text() for text in texts])
        return ax


def name_of(name: object, length: int = _NAME_LENGTH, lines: int = 2) -> str:
    """Wrapped. Beyond so many lines it loses its middle, since similar names differ at either end."""
    text = printable(name)
    keep = length * lines
    while (
        len(
            found := folded(
                text if len(text) <= keep else f"{text[: keep // 2]}…{text[1 - keep // 2 :]}", length
            )
        )
        > lines
    ):
        keep -= 1
        if keep < 4:
            break
    return "\n".join(found[:lines])


def percent(share: float, _: object = None) -> str:
    """For the ticks of an axis."""
    return f"{round(100 * share, 6):g}%"
