"""The loadings that a plot draws, whether of an analysis or of its rotation."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ... import frames
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted
from ...not_applicable import NotApplicableError


class Pattern(NamedTuple):
    """Each is a labelled pandas object."""

    loadings: Any
    ratios: Any
    supplementary: Any = None
    #: The rotation's name, which then is the plot's title.
    method: str | None = None

    @classmethod
    def of(cls, fitted: Fitted) -> "Pattern":
        return cls(
            frames.loadings(fitted), frames.summary(fitted)["ratio"], frames.supplementary_loadings(fitted)
        )

    @classmethod
    def of_rotation(cls, rotated: Rotated) -> "Pattern":
        return cls(rotated.loadings, rotated.summary["ratio"], method=rotated.method)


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
