"""What the user has chosen for the plots and the report."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ...diagnostics.outliers import USUAL_CONFIDENCE
from ...statistics.ellipses import KINDS


class Look(NamedTuple):
    color: Any = None
    lang: str = "en"
    components: Any = (1, 2)
    ellipses: str | None = None
    #: Of the ellipses.
    confidence: float = 0.95
    #: The rows to name: "all", "none", a count or a list.
    labels: Any = None
    #: The columns to draw: a count or a list.
    columns: Any = None
    palette: Any = None
    title: str | None = None
    sort: bool | None = None
    cutoff: float | None = None
    arrow_color: str | None = None
    limit_confidence: float = USUAL_CONFIDENCE

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Look":
        """From those of a method's arguments that have these names."""
        look = cls(**{name: arguments[name] for name in cls._fields if name in arguments})
        labels, columns, cutoff = look.labels, look.columns, look.cutoff
        for name, value, is_valid, expected in (
            ("ellipses", look.ellipses, look.ellipses in (None, *KINDS), '"data", "mean" or None'),
            ("confidence", look.confidence, _within(look.confidence, 0, 1), "between 0 and 1, such as 0.95"),
            (
                "labels",
                labels,
                labels in ("all", "none") if isinstance(labels, str) else _is_choice(labels),
                '"all", "none", a count, or a list of rows',
            ),
            ("columns", columns, _is_choice(columns), "a count, or a list of columns"),
            ("cutoff", cutoff, cutoff is None or cutoff == 0 or _within(cutoff, 0, 1), "from 0 to below 1"),
            ("title", look.title, isinstance(look.title, str | None), 'a text, or "" for none'),
            ("sort", look.sort, isinstance(look.sort, bool | np.bool_ | None), "True or False"),
            (
                "color",
                look.arrow_color,
                isinstance(look.arrow_color, str | None)
                and look.arrow_color in (None, "cos2", "contribution"),
                '"cos2", "contribution" or None',
            ),
        ):
            if not is_valid:
                raise ValueError(f"{name} must be {expected}, not {value!r}.")
        return look

    @property
    def names_all(self) -> bool:
        return isinstance(self.labels, str) and self.labels == "all"


def _within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high


def _is_choice(value: Any) -> bool:
    is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0
    return value is None or is_count or np.iterable(value)
