"""All that analyses take from the core. They work in NumPy, so every model comes to the host here."""

from .._backends import HOST, Backend
from .._core import fit
from .._core.fit import measure_covariance
from .._core.measure import summarize
from .._core.model import (
    Model,
    hotelling_t2,
    reconstruction_error,
    score_blocks,
    transform,
    warn_of_constant_columns,
)
from .._core.request import Request
from .._core.spectrum import fewest_exceeding, how_many, signs
from .._core.standardize import standardize
from .._core.summary import LEAST_FREEDOM, Summary, from_covariance
from .._sources import Source


def fit_model(source: Source, request: Request) -> Model:
    return fit.fit(source, request)[0].to(HOST)


def fit_summary(summary: Summary, request: Request, backend: Backend, source: Source | None = None) -> Model:
    return fit.fit_summary(summary, request, backend, source).to(HOST)
