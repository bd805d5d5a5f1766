"""The report's plots, and the pairs of components that its reader can choose among."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from ...diagnostics import outliers
from ...diagnostics.requested import RequestedChecks
from ...fitted import Fitted, rows_of
from ...not_applicable import NotApplicableError
from ..document import Choice, Picture
from ..plots import Look, Paper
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
        look = self._look._replace(components=pair or self._look.components, title=None)
        solution = self._solution(name)
        ax = drawings(self._fitted, self._checks, look, Paper(), BrowserFigure)[name]()
        unique = f"{name} {look.components}"
        if not name.endswith(("influence", "scores", "biplot")) or not self.names_points:
            return picture(ax, unique)
        if name == "influence":
            points = influence_points(solution, outliers.control_limits(solution, outliers.USUAL_CONFIDENCE))
            labels = outliers.influence(solution).index
        else:
            used, placed = planes(solution, look.components)
            points = np.vstack([placed.points, used.points])
            labels = [*placed.labels, *used.labels] if len(placed.labels) else used.labels
        return picture(ax, unique, points, labels, _NAMES_BYTES // (3 * len(self._pairs) + 1))

    @cached_property
    def names_points(self) -> bool:
        """Whether a row is named under the pointer. A page is passed on, so unasked it holds no name out of sight."""
        table, provenance = rows_of(self._fitted).table, self._fitted.provenance
        numbers = np.arange(provenance.rows_read)
        is_numbered = not table.is_indexed or np.array_equal(table.row_labels(numbers), numbers)
        return self._look.names_all or (is_numbered and not provenance.named_rows)

    def by_pair(self, label: str, *names: str) -> list[Choice]:
        """Of those of these plots that apply."""
        if self._fitted.kept < 2:
            raise NotApplicableError("one_component")
        pictures = {
            pair: [drawn[name] for name in names if name in drawn] for pair, drawn in self._planes.items()
        }
        pictures = {pair: own for pair, own in pictures.items() if own}
        return [Choice(label, pictures, self._solution(names[0]).names)] * bool(pictures)

    def _solution(self, name: str) -> Fitted:
        rotated = self._checks.rotated
        return rotated.solution if rotated is not None and name.startswith("rotated") else self._fitted

    @cached_property
    def _planes(self) -> dict[tuple[int, int], dict[str, Picture]]:
        provenance = self._fitted.provenance
        plain = ["circle"] * (bool(provenance.numeric) and not ordered_axis(provenance.active))
        plain += ["scores", "biplot"] * (self._fitted.rows is not None)
        turned = [f"rotated_{name}" for name in plain]
        plain += ["categories", "eta2"] * bool(provenance.levels)
        # Kept components that have no variance are not rotated.
        n_rotated = 0 if self._checks.rotated is None else self._checks.rotated.solution.kept
        found, used = {}, 0
        for x, y in self._pairs:
            names = plain + (turned if max(x, y) <= n_rotated else [])
            found[x, y] = drawn = {name: self.one(name, (x, y)) for name in names}
            used += (size := sum(len(picture.svg.encode(errors="replace")) for picture in drawn.values()))
            if used + size > _PAIRS_BYTES:
                break
        return found
