"""What every plot shares: its axes, colours, wording and lettering."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text
from numpy.typing import NDArray

from ..language import TERMS, Phrasebook, translate
from ..messages import printable
from ..obstacles import NotApplicableError
from .fonts import make_legible
from .labels import label_points

# After Okabe and Ito, whose colours stay distinct under the common colour blindnesses.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a51a3", "#8c6d31", "#222222")
BLUE, RED, GREEN = PALETTE[0], PALETTE[5], PALETTE[2]
PALE_BLUE, GREY, DARK_GREY = "#b5d3e7", "#b9bdc4", "#5f6670"

PLANE_SIZE = (7.0, 5.6)
_NAME_LENGTH = 32

_PHRASES: Phrasebook = {
    **TERMS,
    "scree": ("Variance explained", "固有値と寄与率"),
    "not_kept": ("Not kept", "採用しない主成分"),
    "noise": ("Noise (95th percentile)", "ノイズ（95 パーセンタイル）"),
    "circle": ("Correlation circle", "主成分負荷量（相関円）"),
    "biplot": ("Scores and loadings", "主成分得点と主成分負荷量"),
    "influence": ("Unusual rows (dashed: {} limit)", "外れ値（破線は {} 管理限界）"),
    "t2": ("Hotelling's T²", "ホテリングの T²"),
    "q": ("Squared residual Q", "残差平方和 Q"),
    "no_residual": ("Every component is kept, so there is no Q", "全主成分を採用しているため Q はありません"),
    "other": ("(other)", "（その他）"),
    "blank": ("(blank)", "（欠損）"),
    "first_components": (
        "First {shown:,} of {total:,} components",
        "{total:,} 個中、最初の {shown:,} 個の主成分",
    ),
    "some_columns": (
        "The {shown:,} best explained of {total:,} columns",
        "{total:,} 列中、上位 {shown:,} 列",
    ),
    "some_rows": (
        "{shown:,} of {total:,} rows drawn, all outlying ones among them",
        "{total:,} 行中 {shown:,} 行を表示（外れた点はすべて含む）",
    ),
}


class Solution(Protocol):
    """An analysis or a rotation of one: labelled loadings, and each component's share of the variance."""

    @property
    def loadings(self) -> Any: ...
    @property
    def summary(self) -> Any: ...


class Canvas:
    """The axes of one plot, with the texts put on them so far."""

    def __init__(self, ax: Axes | None, lang: str, size: tuple[float, float] = PLANE_SIZE) -> None:
        self.words = translate(_PHRASES, lang)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        self.ax = ax
        self.texts: list[Text] = []
        self._remarks: list[str] = []
        self._row_names: list[Text] = []

    def remark(self, key: str, **fields: int) -> None:
        """Say in the plot's corner what it leaves out."""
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

    def plane(self, solution: Solution, names: Sequence[str], *, fill: bool) -> None:
        """Axes for two components on one scale. `fill` widens the limits instead of shrinking the frame."""
        ax = self.ax
        x, y = (f"{name} ({solution.summary['ratio'][name]:.1%})" for name in names)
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
                (0, 1),
                xycoords="axes fraction",
                xytext=(4, -4),
                textcoords="offset points",
                va="top",
                fontsize=7.5,
                color=DARK_GREY,
            )
            self.texts.append(remarks)
        heading = ax.set_title(title, fontsize=11)
        make_legible([*self.texts, *self._row_names, heading, ax.xaxis.label, ax.yaxis.label])
        if self._row_names:  # The axis rewrites its tick labels at every draw, from its own list.
            ax.set_yticklabels([text.get_text() for text in self._row_names])
        return ax


def shortened(name: object) -> str:
    """A name on one line. A long one loses its middle, since similar names differ at either end."""
    text = printable(name)
    half = _NAME_LENGTH // 2
    return text if len(text) <= _NAME_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def component_names(solution: Solution, components: Sequence[int]) -> list[str]:
    """The labels of kept components, given by number from 1."""
    kept = list(solution.loadings.columns)
    if np.ndim(components) != 1 or not len(components):
        raise ValueError(f"components must list component numbers, such as (1, 2), not {components!r}.")
    for number in components:
        if not isinstance(number, Integral) or not 1 <= number <= len(kept):
            raise ValueError(
                f"There is no component {number!r}: the kept ones are numbered 1 to {len(kept)}. "
                "Raise n_components to keep more."
            )
    return [kept[number - 1] for number in components]


def plane_names(solution: Solution, components: Sequence[int]) -> list[str]:
    """The labels of the two components that span a plot."""
    if solution.loadings.shape[1] < 2:
        raise NotApplicableError("one_component")
    names = component_names(solution, components)
    if len(set(names)) != 2 or len(names) != 2:
        raise ValueError(f"components must be two different numbers, such as (1, 2), not {components!r}.")
    return names
