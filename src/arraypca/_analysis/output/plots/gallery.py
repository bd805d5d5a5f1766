"""Every plot of an analysis, drawn off screen: for the report, and for a folder of results."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...._errors import warn
from ...diagnostics.requested import RequestedChecks
from ...fitted import Fitted
from ...not_applicable import NotApplicableError, outcome
from ...prepare.roles import resolve
from .arrows import circle
from .canvas import PLANE_SIZE
from .categories import categories, eta2
from .contributions import contributions, contributions_size
from .influence import influence
from .loadings import loadings, loadings_size
from .look import Look
from .rows import biplot, scores
from .scree import SCREE_SIZE, scree
from .theme import is_set


class Plot(NamedTuple):
    draw: Callable[[Fitted, Axes | None, Look], Axes]
    size: Callable[[Fitted], tuple[float, float]] = lambda _: PLANE_SIZE


class Paper(NamedTuple):
    """How plots become files. `size` is in inches; None gives each plot its own."""

    suffix: str = "png"
    size: tuple[float, float] | None = None
    dpi: float = 150
    font_size: float | None = None

    @property
    def settings(self) -> Any:
        if self.font_size is None and is_set("font.size"):
            return {}
        return {"font.size": self.font_size or (7 if self.size and self.size[0] < _NARROW else 9.5)}


PLOTS = {
    "scree": Plot(scree, lambda _: SCREE_SIZE),
    "loadings": Plot(loadings, loadings_size),
    "contributions": Plot(contributions, contributions_size),
    "circle": Plot(circle),
    "categories": Plot(categories),
    "eta2": Plot(eta2),
    "scores": Plot(scores),
    "biplot": Plot(biplot),
    "influence": Plot(influence),
}
_ROTATED = ("loadings", "contributions", "circle", "scores", "biplot")
# In inches. A plot for one column of a journal has smaller text.
_NARROW = 4.5
# Without a date or the program's name, the same analysis gives the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "Producer", "CreationDate")),
}
FILE_NAMES = tuple(
    f"{name}.{suffix}" for name in (*PLOTS, *(f"rotated_{name}" for name in _ROTATED)) for suffix in _METADATA
)


def drawings(
    fitted: Fitted, checks: RequestedChecks, look: Look, paper: Paper, kind: type[Figure] = Figure
) -> dict[str, Callable[[], Axes]]:
    """By name, a function that draws the plot on a figure of its own, or raises `NotApplicableError`."""
    provenance, supplement = fitted.provenance, fitted.supplement
    numbers, texts = [*provenance.numeric, *supplement.numbers], [*provenance.levels, *supplement.texts]
    listed = resolve(look.columns, [*numbers, *texts], "to draw") if np.iterable(look.columns) else None

    def draw(name: str, solution: Fitted) -> Axes:
        own = look
        if name == "loadings":
            own = look._replace(components=None, columns=None)
        elif name == "contributions":
            own = look._replace(components=look.components if solution.kept > 1 else 1, columns=None)
        elif listed is not None:  # Each plot takes its own from one list.
            among = {"categories": texts, "eta2": listed}.get(name, numbers)
            own = look._replace(columns=[column for column in listed if column in among] or None)
        with rc_context(paper.settings):
            figure = kind(
                figsize=paper.size or PLOTS[name].size(solution), dpi=paper.dpi, layout="constrained"
            )
            return PLOTS[name].draw(solution, figure.add_subplot(), own)

    absent = (
        ()
        if provenance.method == "famd"
        else ("categories", "eta2")
        if provenance.numeric
        else ("loadings", "circle")
    )
    found = {name: partial(draw, name, fitted) for name in PLOTS if name not in absent}
    if checks.rotated is not None:
        found |= {f"rotated_{name}": partial(draw, name, checks.rotated.solution) for name in _ROTATED}
    return {**found}


def save(ax: Axes, target: Any, suffix: str, dpi: float, settings: dict[str, Any] | None = None) -> None:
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


def save_all(fitted: Fitted, checks: RequestedChecks, folder: Path, look: Look, paper: Paper) -> None:
    """Write each plot that applies, and say why the others do not."""
    # One title would not tell the plots apart.
    plots, suffix = (
        drawings(fitted, checks, look._replace(title=None if look.title else look.title), paper),
        paper.suffix,
    )
    if not checks.diagnostics:
        del plots["influence"]
    absent: dict[str, list[str]] = {}
    with each_warning_once():
        for name, draw in plots.items():
            ax = outcome(draw)
            if isinstance(ax, NotApplicableError):
                absent.setdefault(str(ax), []).append(f"{name}.{suffix}")
            else:
                save(ax, folder / f"{name}.{suffix}", suffix, paper.dpi)
    for reason, names in absent.items():
        warn(f"Not drawn: {', '.join(names)}. {reason}")
