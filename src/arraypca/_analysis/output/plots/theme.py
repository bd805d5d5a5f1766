"""Sizes and colours, which follow matplotlib's settings. Where those are its defaults, the colours are ours."""

from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams, rcParamsDefault
from matplotlib.colors import Colormap, to_hex, to_rgb, to_rgba
from matplotlib.font_manager import FontProperties

# After Okabe and Ito, whose colours stay distinct under the common colour blindnesses.
_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a51a3", "#8c6d31", "#222222")


class Theme:
    """As the settings are now. Sizes are in points."""

    def __init__(self) -> None:
        self.size, self.small = _points(rcParams["font.size"]), _points("small")
        self.ticks = {axis: _points(_setting(f"{axis}tick.labelsize")) for axis in "xy"}
        self.label, self.title, self.legend = (
            _points(_setting(key)) for key in ("axes.labelsize", "axes.titlesize", "legend.fontsize")
        )
        #: What marks and lines are multiplied by, to stay in proportion to the text.
        self.scale = self.size / 10
        self.ink = to_hex(rcParams["text.color"])
        papers = (rcParams["axes.facecolor"], rcParams["figure.facecolor"], "white")
        self.paper = to_hex(next(color for color in papers if to_rgba(color)[3]))
        self.is_dark = sum(to_rgb(self.paper)) < 1.5
        self.muted, self.rule = self.paler(self.ink, 0.62), self.paler(self.ink, 0.27)
        self.frame = rcParams["axes.edgecolor"] if is_set("axes.edgecolor") else self.rule
        cycle = rcParams["axes.prop_cycle"].by_key().get("color") if is_set("axes.prop_cycle") else None
        self.palette = [*map(to_hex, cycle or _PALETTE)]
        self.main, self.warning, self.other = (
            self.palette[place % len(self.palette)] for place in ((0, 1, 2) if cycle else (0, 5, 2))
        )
        self.sequential: Colormap = colormaps[rcParams["image.cmap"]]
        self.diverging: Colormap = self.sequential if is_set("image.cmap") else colormaps["RdBu"]

    def paler(self, color: Any, strength: float) -> str:
        return _blend(color, self.paper, strength)

    def stronger(self, color: Any, strength: float = 0.7) -> str:
        return _blend(color, self.ink, strength)


def is_set(key: Any) -> bool:
    return bool(rcParams[key] != rcParamsDefault[key])


def _setting(key: Any) -> Any:
    return rcParams[key]


def _points(size: Any) -> float:
    return float(FontProperties(size=size).get_size_in_points())


def _blend(color: Any, other: Any, share: float) -> str:
    return to_hex(tuple(share * np.array(to_rgb(color)) + (1 - share) * np.array(to_rgb(other))))
