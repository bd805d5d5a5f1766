"""Fitting rows in memory again and again, as resampling and filling do."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._core import pipeline
from ..._core.model import Model
from ..._core.problem import Request
from ..._sources import Source, open_source
from ..prepare import Prepared
from ..tables.base import Floats


class HeldRows(NamedTuple):
    values: Floats
    weights: Floats

    @classmethod
    def of(cls, blocks: Iterable[Prepared], width: int) -> "HeldRows":
        """The rows that have a positive weight."""
        values, weights = [np.empty((0, width))], [np.empty(0)]
        for block in blocks:
            values.append(block.active[block.frequencies > 0])
            weights.append(block.frequencies[block.frequencies > 0])
        return cls(np.concatenate(values), np.concatenate(weights))


def refit(source: Source, count: int | None, standardize: bool, ddof: float = 0) -> Model:
    """Fit without repeating the analysis's own warning of constant columns."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", message=".* constant and cannot be standardized", category=UserWarning
        )
        return pipeline.fit(source, Request(count, standardize, ddof)).model


def refit_rows(values: Floats, weights: Floats, count: int | None, standardize: bool, backend: str) -> Model:
    return refit(open_source(values, weights, backend), count, standardize)
