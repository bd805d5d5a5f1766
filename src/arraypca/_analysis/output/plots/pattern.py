"""The loadings that a plot draws, whether of an analysis or of its rotation."""

import re
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ... import frames
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted
from ...not_applicable import NotApplicableError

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
    #: The rotation's name, which then is the plot's title.
    method: str | None = None
    axis: Axis | None = None
    #: Of the active columns, unless they are standardized.
    deviations: Any = None

    @classmethod
    def of(cls, fitted: Fitted, rotated: Rotated | None = None) -> "Pattern":
        if rotated is None:
            tables = frames.loadings(fitted), frames.summary(fitted), frames.supplementary_loadings(fitted)
        else:
            tables = rotated.loadings, rotated.summary, rotated.supplementary_loadings
        loadings, summary, supplementary = tables
        return cls(
            loadings=frames.as_shown(fitted, loadings),
            ratios=summary["ratio"],
            supplementary=frames.as_shown(fitted, supplementary),
            method=None if rotated is None else rotated.method,
            axis=ordered_axis(fitted.provenance.active),
            deviations=None if fitted.provenance.standardize else np.sqrt(fitted.model.column_variances),
        )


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
