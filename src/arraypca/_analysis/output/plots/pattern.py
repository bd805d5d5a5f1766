"""The loadings that a plot draws, whether of an analysis or of its rotation."""

import re
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ... import frames
from ...fitted import Fitted, Turn
from ...not_applicable import NotApplicableError
from ...prepare.roles import resolve

_POSITION = re.compile(r"X?(-?\d+(?:[.,]\d+)?) ?((?:[^\W\d].{0,7})?)")
_FEWEST_POSITIONS, _MOST_ITEMS = 10, 40


class Axis(NamedTuple):
    positions: Any
    unit: str


class Pattern(NamedTuple):
    """Each is a labelled pandas object."""

    loadings: Any
    ratios: Any
    supplementary: Any
    turn: Turn | None
    axis: Axis | None
    #: Of the active columns, unless they are standardized.
    deviations: Any

    @classmethod
    def of(cls, fitted: Fitted) -> "Pattern":
        return cls(
            loadings=frames.as_shown(fitted, frames.loadings(fitted)),
            ratios=frames.summary(fitted)["ratio"],
            supplementary=frames.as_shown(fitted, frames.supplementary_loadings(fitted)),
            turn=fitted.turn,
            axis=ordered_axis(fitted.provenance.active),
            deviations=None if fitted.provenance.standardize else np.sqrt(fitted.model.column_variances),
        )

    @property
    def is_oblique(self) -> bool:
        return self.turn is not None and self.turn.is_oblique

    def title(self, words: dict[str, str], key: str) -> str:
        return words[key] if self.turn is None else f"{words[key]} ({words[self.turn.method]})"


def chosen_rows(sizes: Any, columns: Sequence[Hashable], asked: Any) -> Any:
    """The places of the `columns` that are `asked` for in a list; or of so many, or of all, by descending size."""
    if np.iterable(asked):
        return np.array([columns.index(name) for name in resolve(asked, columns, "to draw")], int)
    return np.argsort(-np.nan_to_num(np.asarray(sizes)), kind="stable")[:asked]


def ordered_axis(names: Sequence[Hashable]) -> Axis | None:
    """Where the columns lie, if their names are numbers in order, as 400, "402 nm" or R's "X404" are."""
    matches = [match for name in names if (match := _POSITION.fullmatch(str(name)))]
    if len(matches) < max(len(names), _FEWEST_POSITIONS) or len({match[2] for match in matches}) > 1:
        return None
    positions = np.array([float(match[1].replace(",", ".")) for match in matches])
    steps, unit = np.diff(positions), matches[0][2]
    usual = np.median(steps)
    if len(names) > _MOST_ITEMS:
        is_axis = unit or not (usual == 1 and positions[0] in (0, 1))  # An array's columns are numbered so.
    else:  # A questionnaire's items are called 101, 2.4 or 3a, and a heat map has room for them.
        counts_off = usual == 1 or (np.isclose(usual, 0.1) and (positions % 1).all())
        is_axis = len(unit) > 1 or (
            not counts_off and np.isclose(steps, usual, rtol=0.1, atol=0).mean() > 0.85
        )
    return Axis(positions, unit) if is_axis and ((steps > 0).all() or (steps < 0).all()) else None


def component_names(pattern: Pattern, components: Sequence[int]) -> list[str]:
    """The labels of kept components, given by number from 1."""
    kept = list(pattern.loadings.columns)
    if np.ndim(components) != 1 or not len(components):
        raise ValueError(f"components must list component numbers, such as (1, 2), not {components!r}.")
    for number in components:
        if not isinstance(number, Integral) or not 1 <= number <= len(kept):
            raise ValueError(
                f"There is no component {number!r}: the kept ones are numbered 1 to {len(kept)}. "
                "Raise n_components to keep more."
            )
    return [kept[number - 1] for number in components]


def plane_names(pattern: Pattern, components: Sequence[int]) -> list[str]:
    """The labels of the two components that span a plot."""
    if pattern.loadings.shape[1] < 2:
        raise NotApplicableError("one_component")
    names = component_names(pattern, components)
    if len(set(names)) != 2 or len(names) != 2:
        raise ValueError(f"components must be two different numbers, such as (1, 2), not {components!r}.")
    return names
