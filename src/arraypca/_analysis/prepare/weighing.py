"""Whether weights count rows, or only say how much each matters."""

from collections.abc import Iterator

from ..findings import Finding, question
from ..tables.messages import option
from ..tables.table import Floats

WEIGHT_KINDS = ("counts", "sampling")
# Surveys give whole weights in the hundreds and thousands, and so does a table of frequencies.
_LARGEST_USUAL_COUNT = 20


class Weighing:
    """Of the weights that were read. Reading them again changes nothing."""

    def __init__(self) -> None:
        self._total, self._rows, self._has_fractions = 0.0, 0, False

    def add(self, weights: Floats) -> None:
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
