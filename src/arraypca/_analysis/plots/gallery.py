"""Every plot of an analysis, drawn off screen: for the report, and for a folder of results."""

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..messages import warn
from ..obstacles import NotApplicableError
from .canvas import PLANE_SIZE
from .rows import biplot, scores
from .spectrum import SCREE_SIZE, scree
from .variables import CIRCLE_SIZE, circle, loadings, loadings_size

if TYPE_CHECKING:
    from ..result import Analysis

DPI = 150
FILE_NAMES = ("scree.png", "loadings.png", "circle.png", "scores.png", "biplot.png")


def drawings(analysis: "Analysis", color: Hashable | None, lang: str) -> dict[str, Callable[[], Axes]]:
    """By name, a function that draws the plot on a figure of its own, or raises `NotApplicableError`."""

    def draw(plot: Callable[..., Axes], subject: Any, size: tuple[float, float], **options: Any) -> Axes:
        figure = Figure(figsize=size, dpi=DPI, layout="constrained")
        return plot(subject, figure.add_subplot(), lang=lang, **options)

    return {
        "scree": partial(draw, scree, analysis, SCREE_SIZE),
        "loadings": partial(draw, loadings, analysis, loadings_size(analysis)),
        "circle": partial(draw, circle, analysis, CIRCLE_SIZE),
        "scores": partial(draw, scores, analysis, PLANE_SIZE, color=color),
        "biplot": partial(draw, biplot, analysis, PLANE_SIZE, color=color),
    }


def write_png(ax: Axes, target: Any) -> None:
    """Save the whole figure, uncropped whatever the user's settings say: hover positions depend on that."""
    figure = ax.figure.figure
    figure.savefig(target, format="png", dpi=DPI, bbox_inches=figure.bbox_inches, metadata={"Software": None})


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Several plots lack the same font, and that is one piece of news."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        warn(message)


def save_all(
    analysis: "Analysis", directory: Path, *, color: Hashable | None = None, lang: str = "en"
) -> list[Path]:
    """Write each plot that applies as a PNG file, and return the files."""
    written = []
    with each_warning_once():
        for name, draw in drawings(analysis, color, lang).items():
            try:
                ax = draw()
            except NotApplicableError:
                continue
            written.append(directory / f"{name}.png")
            write_png(ax, written[-1])
    return written
