"""Every plot of an analysis, drawn off screen: for the report, and for a folder of results."""

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...._errors import warn
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted
from ...not_applicable import NotApplicableError, outcome
from .canvas import PLANE_SIZE
from .influence import influence
from .pattern import Pattern
from .rows import biplot, scores
from .scree import SCREE_SIZE, scree
from .variables import CIRCLE_SIZE, circle, loadings, loadings_size

DPI = 150
_NAMES = (
    "scree",
    "loadings",
    "circle",
    "scores",
    "biplot",
    "rotated_loadings",
    "rotated_circle",
    "influence",
)
FILE_NAMES = tuple(f"{name}.png" for name in _NAMES)


def drawings(
    fitted: Fitted, checks: RequestedChecks, color: Hashable | None, lang: str
) -> dict[str, Callable[[], Axes]]:
    """By name, a function that draws the plot on a figure of its own, or raises `NotApplicableError`."""

    def draw(plot: Callable[..., Axes], subject: Any, size: tuple[float, float], **options: Any) -> Axes:
        figure = Figure(figsize=size, dpi=DPI, layout="constrained")
        return plot(subject, figure.add_subplot(), lang=lang, **options)

    pattern = Pattern.of(fitted)
    found: dict[str, Callable[[], Axes]] = {
        "scree": partial(draw, scree, fitted, SCREE_SIZE),
        "loadings": partial(draw, loadings, pattern, loadings_size(pattern)),
        "circle": partial(draw, circle, pattern, CIRCLE_SIZE),
        "scores": partial(draw, scores, fitted, PLANE_SIZE, color=color),
        "biplot": partial(draw, biplot, fitted, PLANE_SIZE, color=color),
        "influence": partial(draw, influence, fitted, PLANE_SIZE, color=color),
    }
    if isinstance(checks.rotation, Rotated):
        rotated = Pattern.of_rotation(checks.rotation)
        found["rotated_loadings"] = partial(draw, loadings, rotated, loadings_size(rotated))
        found["rotated_circle"] = partial(draw, circle, rotated, CIRCLE_SIZE)
    return found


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


def save_all(
    fitted: Fitted, checks: RequestedChecks, folder: Path, color: Hashable | None, lang: str
) -> None:
    """Write each plot that applies as a PNG file."""
    plots = drawings(fitted, checks, color, lang)
    if not checks.diagnostics:
        del plots["influence"]
    absent: dict[str, list[str]] = {}
    with each_warning_once():
        for name, draw in plots.items():
            ax = outcome(draw)
            if isinstance(ax, NotApplicableError):
                absent.setdefault(str(ax), []).append(f"{name}.png")
            else:
                write_png(ax, folder / f"{name}.png")
    for reason, names in absent.items():
        warn(f"Not drawn: {', '.join(names)}. {reason}")
