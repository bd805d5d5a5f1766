"""What every plot shares: its axes, colours, wording and lettering."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from ...language import translate
from ...tables.messages import printable
from ..typesetting import width
from ..wording.plots import PHRASES
from .fonts import make_legible
from .labels import label_points
from .pattern import Pattern

# After Okabe and Ito, whose colours stay distinct under the common colour blindnesses.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a51a3", "#8c6d31", "#222222")
BLUE, RED, GREEN = PALETTE[0], PALETTE[5], PALETTE[2]
PALE_BLUE, GREY, DARK_GREY = "#b5d3e7", "#b9bdc4", "#5f6670"

PLANE_SIZE = (7.0, 6.0)
_NAME_LENGTH = 32


class BrowserFigure(Figure):
    """One whose text a browser will draw, with the reader's fonts."""


class Canvas:
    """The axes of one plot, with the texts put on them so far."""

    def __init__(self, ax: Axes | None, lang: str, size: tuple[float, float] = PLANE_SIZE) -> None:
        self.words = translate(PHRASES, lang)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        self.ax = ax
        self.texts: list[Text] = []
        self._remarks: list[str] = []
        self._row_names: list[Text] = []

    def remark(self, key: str, **fields: int) -> None:
        """Say below the plot's title what it leaves out, where that hides no point."""
        self._remarks.append(self.words[key].format(**fields))

    def label(self, points: NDArray[Any], names: Sequence[object], color: str = DARK_GREY) -> None:
        self.texts += label_points(self.ax, points, [shortened(name) for name in names], color)

    def name_rows(self, names: Sequence[object]) -> None:
        """Names down the vertical axis, at 0, 1, ..."""
        self.ax.set_yticks(range(len(names)), [shortened(name) for name in names])
        self._row_names = self.ax.get_yticklabels()

    def legend(self, entries: Sequence[tuple[Artist, str]], title: str | None = None, **place: Any) -> None:
        # The names are set afterwards, since matplotlib hides those that start with an underscore.
        handles = [handle for handle, _ in entries]
        legend = self.ax.legend(
            handles, ["-"] * len(entries), title=title, fontsize=9, title_fontsize=9, frameon=False, **place
        )
        for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(name)
        self.texts += [*legend.get_texts(), legend.get_title()]

    def legend_outside(self, entries: Sequence[tuple[Artist, str]], title: str | None = None) -> None:
        """Below the axes, if the figure lays itself out and so makes room for that."""
        figure = self.ax.figure.figure
        place: dict[str, Any] = {"loc": "best"}
        if figure.get_layout_engine() is not None:
            inches = self.ax.bbox.width / figure.dpi
            columns = max(1, int(inches / (0.5 + 0.07 * max(width(name) for _, name in entries))))
            below = self.ax.transAxes + ScaledTranslation(0, -0.42, figure.dpi_scale_trans)
            place = {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, 0),
                "bbox_transform": below,
                "ncols": columns,
            }
        self.legend(entries, title, handletextpad=0.3, columnspacing=1.2, **place)

    def plane(self, pattern: Pattern, names: Sequence[str], *, fill: bool) -> None:
        """Axes for two components on one scale. `fill` widens the limits instead of shrinking the frame."""
        ax = self.ax
        x, y = (f"{name} ({pattern.ratios[name]:.1%})" for name in names)
        ax.set(xlabel=x, ylabel=y)
        shared = len(ax.get_shared_x_axes().get_siblings(ax) + ax.get_shared_y_axes().get_siblings(ax)) > 2
        ax.set_aspect("equal", adjustable="datalim" if fill and not shared else "box")
        ax.axhline(0, color=GREY, linewidth=0.7, zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.7, zorder=0)

    def finish(self, title: str) -> Axes:
        ax = self.ax
        ax.tick_params(labelsize=9)
        for spine in ax.spines.values():
            spine.set_edgecolor(GREY)
        if self._remarks:
            remarks = ax.annotate(
                "\n".join(self._remarks),
                (0.5, 1),
                xycoords="axes fraction",
                xytext=(0, 3),
                textcoords="offset points",
                ha="center",
                va="bottom",
                fontsize=7.5,
                color=DARK_GREY,
            )
            self.texts.append(remarks)
        heading = ax.set_title(title, fontsize=11, pad=6 + 10 * len(self._remarks))
        texts = [*self.texts, *self._row_names, heading, ax.xaxis.label, ax.yaxis.label]
        make_legible(texts, drawn_here=not isinstance(ax.figure, BrowserFigure))
        if self._row_names:  # The axis rewrites its tick labels at every draw, from its own list.
            ax.set_yticklabels([text.get_text() for text in self._row_names])
        return ax


def shortened(name: object) -> str:
    """A name on one line. A long one loses its middle, since similar names differ at either end."""
    text = printable(name)
    half = _NAME_LENGTH // 2
    return text if len(text) <= _NAME_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def percent(share: float, _: object = None) -> str:
    """For the ticks of an axis."""
    return f"{round(100 * share, 6):g}%"
