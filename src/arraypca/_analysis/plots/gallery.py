"""Every plot of an analysis, drawn off screen: for the report, and for a folder of results."""

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._errors import warn
from ..._store import replacing
from ..obstacles import NotApplicableError
from ..trust.explanation import Extras
from ..trust.rotation import Rotation
from .canvas import PLANE_SIZE
from .influence import influence
from .rows import biplot, scores
from .spectrum import SCREE_SIZE, scree
from .variables import CIRCLE_SIZE, circle, loadings, loadings_size

if TYPE_CHECKING:
    from ..result import Analysis

DPI = 150
_USUAL = ("scree", "loadings", "circle", "scores", "biplot")
_ROTATED = ("rotated_loadings", "rotated_circle")
FILE_NAMES = tuple(f"{name}.png" for name in (*_USUAL, *_ROTATED, "influence"))


def drawings(
    analysis: "Analysis", extras: Extras, color: Hashable | None, lang: str
) -> dict[str, Callable[[], Axes]]:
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
        "influence": partial(draw, influence, analysis, PLANE_SIZE, color=color),
        "rotated_loadings": partial(draw, loadings, extras.rotation, loadings_size(analysis)),
        "rotated_circle": partial(draw, circle, extras.rotation, CIRCLE_SIZE),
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
    for message, category in dict.fromkeys((str(warning.message), warning.category) for warning in caught):
        warn(message, category)


def save_all(analysis: "Analysis", extras: Extras, folder: Path, color: Hashable | None, lang: str) -> None:
    """Write each plot that applies as a PNG file."""
    draw = drawings(analysis, extras, color, lang)
    names = [*_USUAL, *_ROTATED * isinstance(extras.rotation, Rotation), *["influence"] * extras.diagnostics]
    with each_warning_once():
        for name in names:
            with suppress(NotApplicableError):
                ax = draw[name]()
                with replacing(folder / f"{name}.png") as file:
                    write_png(ax, file)
