"""The report's plots, and the pairs of components that its reader can choose among."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from ...diagnostics import outliers
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted, rows_of
from ..document import Choice, Picture
from ..plots import Look
from ..plots.canvas import BrowserFigure
from ..plots.gallery import drawings
from ..plots.influence import influence_points
from ..plots.pattern import ordered_axis
from ..plots.rows import planes
from .pictures import picture

# Each pair is drawn beforehand: up to so many rows, those of so many components, as long as they fit the page.
_COMPONENTS_OFFERED = ((1_000, 5), (20_000, 4), (np.inf, 3))
_PAIRS_BYTES, _NAMES_BYTES = 2_200_000, 1_000_000


class Figures:
    def __init__(self, fitted: Fitted, checks: RequestedChecks, look: Look) -> None:
        self._fitted, self._checks, self._look = fitted, checks, look
        rows = 0 if fitted.rows is None else fitted.provenance.rows_used
        offered = min(fitted.kept, next(count for most, count in _COMPONENTS_OFFERED if rows <= most))
        others = [
            pair for pair in combinations(range(1, offered + 1), 2) if set(pair) != set(look.components)
        ]
        self._pairs = [tuple(look.components), *sorted(others, key=max)]

    def one(self, name: str, pair: Sequence[int] | None = None) -> Picture:
        """Raises `NotApplicableError`, as the drawing does."""
        fitted, look = self._fitted, self._look._replace(components=pair or self._look.components)
        ax, unique = drawings(fitted, self._checks, look, BrowserFigure)[name](), f"{name} {look.components}"
        if name == "influence":
            points = influence_points(fitted, outliers.control_limits(fitted, outliers.USUAL_CONFIDENCE))
            labels = outliers.influence(fitted).index
        elif name in ("scores", "biplot", "rotated_scores"):
            rotated = self._checks.rotation if name == "rotated_scores" else None
            assert rotated is None or isinstance(rotated, Rotated)
            used, placed = planes(fitted, look.components, rotated)
            points = np.vstack([placed.points, used.points])
            labels = [*placed.labels, *used.labels] if len(placed.labels) else used.labels
        else:
            return picture(ax, unique)
        if not self.names_points:
            return picture(ax, unique)
        return picture(ax, unique, points, labels, _NAMES_BYTES // (3 * len(self._pairs) + 1))

    @cached_property
    def names_points(self) -> bool:
        """Whether a row is named under the pointer. A page is passed on, so unasked it holds no name out of sight."""
        table, provenance = rows_of(self._fitted).table, self._fitted.provenance
        numbers = np.arange(provenance.rows_read)
        is_numbered = not table.is_indexed or np.array_equal(table.row_labels(numbers), numbers)
        return self._look.labels == "all" or (is_numbered and not provenance.named_rows)

    def by_pair(self, label: str, *names: str) -> Choice:
        letters = "RC" if names[0].startswith("rotated") else "PC"
        pictures = {
            f"{letters}{x} × {letters}{y}": [drawn[name] for name in names]
            for (x, y), drawn in self._planes.items()
            if names[0] in drawn
        }
        return Choice(label, pictures)

    def planes_of_rotation(self) -> list[str]:
        return [f"rotated_{name}" for name in self._plane_names if name != "biplot"]

    @cached_property
    def _plane_names(self) -> list[str]:
        names = [] if ordered_axis(self._fitted.provenance.active) else ["circle"]
        return names if self._fitted.rows is None else [*names, "scores", "biplot"]

    @cached_property
    def _planes(self) -> dict[tuple[int, int], dict[str, Picture]]:
        # Kept components that have no variance are not rotated.
        rotation = self._checks.rotation
        n_rotated = rotation.loadings.shape[1] if isinstance(rotation, Rotated) else 0
        found, used = {}, 0
        for x, y in self._pairs:
            names = self._plane_names + (self.planes_of_rotation() if max(x, y) <= n_rotated else [])
            found[x, y] = drawn = {name: self.one(name, (x, y)) for name in names}
            used += (size := sum(len(picture.svg.encode(errors="replace")) for picture in drawn.values()))
            if used + size > _PAIRS_BYTES:
                break
        return found
