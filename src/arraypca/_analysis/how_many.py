"""The size of the sample, all the eigenvalues, and what they say about the number of components."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .core import Model, fewest_exceeding
from .not_applicable import NotApplicableError
from .statistics import retention
from .tables.table import Floats

RULES = ("parallel", "kaiser")
_USUAL_SHARE = 0.8


class Sample(NamedTuple):
    """How many observations the rows stand for."""

    #: "counts" or "sampling"; "unknown" if only the user can tell; None for the estimators' rule.
    weight_kind: str | None = None
    #: What is left of them for a test of correlations, where blanks were filled.
    observed_share: float = 1.0
    #: False for a matrix that came without its number of rows.
    is_sized: bool = True

    def row_weight(self, typical_weight: float) -> float:
        """The weight that counts as one observation. With sampling weights, this gives Kish's sample size."""
        if not self.is_sized or self.weight_kind == "unknown":
            raise NotApplicableError("weight_kind" if self.is_sized else "unknown_size")
        return {"counts": 1.0, "sampling": typical_weight}.get(
            self.weight_kind or "", min(1.0, typical_weight)
        )

    def size(self, model: Model) -> float:
        return model.weight / self.row_weight(model.typical_weight)


class Observed(NamedTuple):
    """Of the values that were present. Filling from the components strengthens them, so no check may see that."""

    eigenvalues: Floats
    variances: Floats
    correlations: Floats | None

    def scree(self, model: Model, sample: Sample) -> "Scree":
        variances = self.variances[self.variances > 0]
        return Scree(
            np.pad(self.eigenvalues, (0, len(variances)))[: len(variances)], variances, model, sample
        )


@dataclass(frozen=True)
class Scree:
    eigenvalues: Floats
    """One for each column that varies, descending."""
    variances: Floats
    """Of those columns, as analysed."""
    model: Model
    sample: Sample
    factors: int = 0
    """How many of the active columns hold categories."""

    @classmethod
    def of(cls, model: Model, eigenvalues: Floats, sample: Sample, factors: int = 0) -> "Scree":
        variances = model.column_variances[model.column_variances > 0]
        if not len(variances):
            raise NotApplicableError("no_variation")
        # The model knows which of its own components are real; past those, size alone has to tell.
        count = max(
            model.rank, len(retention.significant(eigenvalues)) if model.rank == model.n_components else 0
        )
        real = eigenvalues[: min(count, len(variances))]
        return cls(np.pad(real, (0, len(variances) - len(real))), variances, model, sample, factors)

    @property
    def ratios(self) -> Floats:
        return self.eigenvalues / float(self.variances.sum())

    @cached_property
    def noise(self) -> Floats:
        """The 95th percentile of each ratio in independent columns with these variances, from a fixed seed."""
        if self.factors:
            raise NotApplicableError("parallel_of_categories")
        rows = self.sample.size(self.model) * self.sample.observed_share
        freedom = math.floor(rows + 1e-6) - 1
        if freedom < 2:
            raise NotApplicableError("few_rows", needed=3, rows=rows)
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
            return retention.leading_above(self.ratios, 1 / max(1, len(self.variances) - self.factors))
        return fewest_exceeding(self.ratios, _USUAL_SHARE)
