"""All the eigenvalues, and what they say about the number of components."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core import resampling, retention
from ..._core.model import Model
from ..obstacles import NotApplicableError
from ..tables.base import Floats

RULES = ("parallel", "kaiser")
_USUAL_SHARE = 0.8
_PERCENTILE = 0.95
# A draw costs d·r², so large tables get fewer; their noise also varies less. With 19, the largest is the
# 95th percentile.
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWS_COST = 499, 19, 1e9
_BATCH_VALUES = 1 << 21
# Below this share of the largest, an eigenvalue is rounding error.
_NEGLIGIBLE = 1e-24


@dataclass(frozen=True)
class Spectrum:
    eigenvalues: Floats
    """One for each column that varies, descending."""
    variances: Floats
    """Of those columns, as analysed."""
    rows: float
    """The sum of the weights."""

    @classmethod
    def of(cls, model: Model, eigenvalues: Floats) -> "Spectrum":
        variances = model.column_variances[model.column_variances > 0]
        if not len(variances):
            raise NotApplicableError("no_variation")
        # The model knows which of its own components are real; past those, size alone has to tell.
        count = max(model.rank, len(significant(eigenvalues)) if model.rank == model.n_components else 0)
        real = eigenvalues[: min(count, len(variances))]
        return cls(np.pad(real, (0, len(variances) - len(real))), variances, model.weight)

    @property
    def ratios(self) -> Floats:
        return self.eigenvalues / float(self.variances.sum())

    @cached_property
    def noise(self) -> Floats:
        """The 95th percentile of each ratio in independent columns with these variances, from a fixed seed."""
        freedom, d = math.floor(self.rows + 1e-6) - 1, len(self.variances)
        if freedom < 2:
            raise NotApplicableError("few_rows", needed=3, rows=self.rows)
        rank = min(d, freedom)
        draws = int(np.clip(_DRAWS_COST / (d * rank**2), _FEWEST_DRAWS, _MOST_DRAWS))
        batch, random, ratios = max(1, _BATCH_VALUES // (d * rank)), np.random.default_rng(0), []
        for start in range(0, draws, batch):
            size = min(batch, draws - start)
            normals = random.standard_normal((size, d, rank))
            chi_squares = random.chisquare(float(freedom) - np.arange(rank), (size, rank))
            ratios.append(retention.noise_ratios(normals, chi_squares, np.sqrt(self.variances)))
        return np.asarray(resampling.quantile(np.concatenate(ratios), _PERCENTILE))

    @property
    def is_noise(self) -> bool:
        """Whether even the first component fails parallel analysis, which keeps it all the same."""
        return len(self.variances) > 1 and bool(self.ratios[0] <= self.noise[0])

    def count(self, rule: str) -> int:
        """How many components "parallel", "kaiser" or "80%" keeps."""
        if rule == "parallel":
            return retention.leading_above(self.ratios[: len(self.noise)], self.noise)
        if rule == "kaiser":
            return retention.leading_above(self.ratios, 1 / len(self.variances))
        return retention.fewest_exceeding(self.ratios, _USUAL_SHARE)


def significant(eigenvalues: Floats) -> Floats:
    return eigenvalues[eigenvalues > _NEGLIGIBLE * float(eigenvalues[0])]


def inseparable_runs(eigenvalues: Floats, kept: int, rows: float) -> list[tuple[int, int]]:
    """The first and last number of each run of components too close to their neighbours.

    The first one dropped counts, since it may as well have been the last one kept.
    """
    runs: list[tuple[int, int]] = []
    for number in np.flatnonzero(retention.inseparable(significant(eigenvalues[: kept + 1]), rows)) + 1:
        first = runs.pop()[0] if runs and runs[-1][1] == number else int(number)
        runs.append((first, int(number) + 1))
    return runs
