"""The results of an analysis that do not grow with the rows, as NumPy arrays."""

from collections.abc import Hashable
from dataclasses import dataclass

from .tables.base import Floats


@dataclass(frozen=True)
class Supplement:
    """Where the supplementary columns lie among the kept components."""

    numbers: list[Hashable]
    loadings: Floats
    categories: list[tuple[Hashable, Hashable]]
    """(column, category) pairs."""
    scores: Floats
    v_tests: Floats


@dataclass(frozen=True)
class Findings:
    """The first three cover every component that was computed; the others, the kept ones."""

    eigenvalues: Floats
    ratios: Floats
    cumulative: Floats
    loadings: Floats
    supplement: Supplement

    @property
    def kept(self) -> int:
        return int(self.loadings.shape[1])
