"""The rows' weights: whether they are valid, and whether they count rows or only say how much each matters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._sources.weights import without_negative_zeros
from ..findings import Finding, question
from ..tables.messages import option
from ..tables.table import Floats, TableRows
from .roles import Recipe

WEIGHT_KINDS = ("counts", "sampling")
# Surveys give whole weights in the hundreds and thousands, and so does a table of frequencies.
_LARGEST_USUAL_COUNT = 20


class Weighing:
    """Of the weights that were read. Reading them again changes nothing."""

    def __init__(self) -> None:
        self._total, self._rows, self._has_fractions = 0.0, 0, False
        self._fault = ""

    def read(
        self, recipe: Recipe, rows: TableRows, offsets: Any, chosen: Any, *, defers: bool
    ) -> Floats | None:
        """Those of some rows: 0 unless they are `chosen`. A bad one `defers` its error, as the row may be a total."""
        if recipe.weights_column is not None:
            weights = rows.numbers[:, -1]
        elif recipe.weights is None:
            return None
        else:
            # Too few are padded here and refused at the end, when the number of rows is known.
            weights = recipe.weights[offsets[offsets < len(recipe.weights)]]
            weights = np.pad(weights, (0, len(offsets) - len(weights)))
        weights = without_negative_zeros(weights if chosen is None else np.where(chosen, weights, 0.0))
        if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
            row = int(bad.argmax())
            value = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
            self._fault = self._fault or f"{rows.place(row)}: the weight is {value}"
            weights = np.where(bad, 0.0, weights)
        if not defers:
            self.require_valid()
        self._add(weights)
        return weights

    def require_valid(self) -> None:
        if self._fault:
            raise ValueError(f"{self._fault}. Give each row a weight of 0 or more; 0 leaves it out.")

    def _add(self, weights: Floats) -> None:
        self._total += float(weights.sum())
        self._rows += int((weights > 0).sum())
        self._has_fractions = self._has_fractions or bool((weights % 1).any())

    @property
    def kind(self) -> str | None:
        """None without weights, and "unknown" where only the user can tell."""
        if not self._rows:
            return None
        if self._has_fractions:
            return "sampling"
        return "counts" if self._total <= _LARGEST_USUAL_COUNT * self._rows else "unknown"

    def questions(self) -> Iterator[Finding]:
        if self.kind == "unknown":
            yield question(
                f"The weights are whole numbers near {self._total / self._rows:,.0f}, and the size of the sample "
                "depends on what they mean. Is each a number of observations, as with "
                f"{option('weight_kind', 'counts')}; or the part of a population that one observation stands for, "
                f"as with {option('weight_kind', 'sampling')}?",
                weight_kind="sampling",
            )
