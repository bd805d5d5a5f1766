"""Every plot of an analysis, drawn off screen: for the report, and for a folder of results."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...._errors import warn
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted
from ...not_applicable import NotApplicableError, outcome
from .canvas import PLANE_SIZE
from .contributions import contributions, contributions_size
from .influence import influence
from .pattern import Pattern
from .rows import Look, biplot, scores
from .scree import SCREE_SIZE, scree
from .variables import CIRCLE_SIZE, circle, loadings, loadings_size

DPI = 150
_NAMES = ("scree", "loadings", "contributions", "circle", "scores", "biplot", "influence")
_ROTATED_NAMES = ("rotated_loadings", "rotated_circle", "rotated_scores")
# Without a date or the program's name, the same analysis gives the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "Producer", "CreationDate")),
}
FILE_NAMES = tuple(f"{name}.{suffix}" for name in (*_NAMES, *_ROTATED_NAMES) for suffix in _METADATA)


def drawings(
    fitted: Fitted, checks: RequestedChecks, look: Look, kind: type[Figure] = Figure
) -> dict[str, Callable[[], Axes]]:
    """By name, a function that draws the plot on a figure of its own, or raises `NotApplicableError`."""

    def drawing(plot: Callable[..., Axes], subject: Any, size: tuple[float, float], **options: Any) -> Any:
        return lambda: plot(
            subject, kind(figsize=size, dpi=DPI, layout="constrained").add_subplot(), **options
        )

    worded = partial(drawing, lang=look.lang)
    pattern, pair = Pattern.of(fitted), look.components
    found = {
        "scree": worded(scree, fitted, SCREE_SIZE),
        "loadings": worded(loadings, pattern, loadings_size(pattern)),
        "contributions": worded(
            contributions, fitted, contributions_size(fitted), components=pair if fitted.kept > 1 else 1
        ),
        "circle": worded(circle, pattern, CIRCLE_SIZE, components=pair),
        "scores": drawing(scores, fitted, PLANE_SIZE, look=look),
        "biplot": drawing(biplot, fitted, PLANE_SIZE, look=look),
        "influence": worded(influence, fitted, PLANE_SIZE, color=look.color),
    }
    if isinstance(rotated := checks.rotation, Rotated):
        turned = Pattern.of(fitted, rotated)
        found["rotated_loadings"] = worded(loadings, turned, loadings_size(turned))
        found["rotated_circle"] = worded(circle, turned, CIRCLE_SIZE, components=pair)
        found["rotated_scores"] = drawing(scores, fitted, PLANE_SIZE, look=look, rotated=rotated)
    return found


def save(ax: Axes, target: Any, suffix: str, settings: dict[str, Any] | None = None, dpi: int = DPI) -> None:
    """Save the whole figure, uncropped whatever the user's settings say: hover positions depend on that."""
    figure = ax.figure.figure
    # Journals refuse matplotlib's usual Type 3 fonts.
    usual = {"savefig.bbox": None, "pdf.fonttype": 42, "svg.hashsalt": "arraypca"}
    with rc_context(cast(Any, usual | (settings or {}))):
        figure.savefig(target, format=suffix, dpi=dpi, metadata=_METADATA[suffix])


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Several plots lack the same font, and that is one piece of news."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for message, category in dict.fromkeys((str(warning.message), warning.category) for warning in caught):
        warn(message, category)


def save_all(fitted: Fitted, checks: RequestedChecks, folder: Path, look: Look, suffix: str) -> None:
    """Write each plot that applies, and say why the others do not."""
    plots = drawings(fitted, checks, look)
    if not checks.diagnostics:
        del plots["influence"]
    absent: dict[str, list[str]] = {}
    with each_warning_once():
        for name, draw in plots.items():
            ax = outcome(draw)
            if isinstance(ax, NotApplicableError):
                absent.setdefault(str(ax), []).append(f"{name}.{suffix}")
            else:
                save(ax, folder / f"{name}.{suffix}", suffix)
    for reason, names in absent.items():
        warn(f"Not drawn: {', '.join(names)}. {reason}")
