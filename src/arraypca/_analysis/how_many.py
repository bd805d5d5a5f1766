"""All the eigenvalues, and what they say about the number of components."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .core import Model, fewest_exceeding
from .not_applicable import NotApplicableError
from .statistics import retention
from .tables.table import Floats

RULES = ("parallel", "kaiser")
_USUAL_SHARE = 0.8


@dataclass(frozen=True)
class Scree:
    eigenvalues: Floats
    """One for each column that varies, descending."""
    variances: Floats
    """Of those columns, as analysed."""
    rows: float
    """How many the weights stand for."""

    @classmethod
    def of(cls, model: Model, eigenvalues: Floats) -> "Scree":
        variances = model.column_variances[model.column_variances > 0]
        if not len(variances):
            raise NotApplicableError("no_variation")
        # The model knows which of its own components are real; past those, size alone has to tell.
        count = max(
            model.rank, len(retention.significant(eigenvalues)) if model.rank == model.n_components else 0
        )
        real = eigenvalues[: min(count, len(variances))]
        return cls(np.pad(real, (0, len(variances) - len(real))), variances, model.sample_size)

    @property
    def ratios(self) -> Floats:
        return self.eigenvalues / float(self.variances.sum())

    @cached_property
    def noise(self) -> Floats:
        """The 95th percentile of each ratio in independent columns with these variances, from a fixed seed."""
        freedom = math.floor(self.rows + 1e-6) - 1
        if freedom < 2:
            raise NotApplicableError("few_rows", needed=3, rows=self.rows)
        return np.asarray(retention.noise_thresholds(self.variances, freedom))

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
        return fewest_exceeding(self.ratios, _USUAL_SHARE)
