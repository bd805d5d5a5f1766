"""What a fit leaves behind, and the public attributes that are read from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from .._backends import HOST, Array, Backend, is_array, move, resolve
from .._config import backend_name
from .._core.checks import check_count, warn_of_constant_columns
from .._core.model import Model
from .._core.moments import Summary
from .._core.pipeline import fit_summary
from .._core.problem import Request
from .._sources import Centre

_ARRAYS: dict[str, Callable[[Model], Array | None]] = {
    "components_": lambda model: model.components,
    "explained_variance_": lambda model: model.eigenvalues,
    "explained_variance_ratio_": lambda model: model.ratios,
    "cumulative_variance_ratio_": lambda model: model.cumulative_ratios,
    "singular_values_": lambda model: model.singular_values,
    "mean_": lambda model: model.centre.mean,
    "scale_": lambda model: model.scale,
    "noise_variance_": lambda model: np.asarray(model.noise_variance),
}
ATTRIBUTES = (*_ARRAYS, "n_components_", "rank_", "solver_")


@dataclass
class State:
    """After `partial_fit` there is no model until a result is first needed."""

    request: Request
    #: Kept when it holds the whole covariance matrix, so that `partial_fit` can continue.
    summary: Summary | None
    model: Model | None
    home: Backend
    names: Sequence[Any] | None = None
    _attributes: dict[str, Any] | None = field(default=None, init=False)

    def on_host(self) -> "State":
        return replace(self, summary=None if self.summary is None else self.summary.to(HOST), home=HOST)

    def solved(self, backend: str | None) -> Model:
        if self.model is None:
            assert self.summary is not None
            try:
                self.summary.divisor(self.request.ddof)
                check_count(self.request, self.summary.n_used, self.summary.n_columns)
            except ValueError as error:
                raise NotFittedError(f"{error} Give partial_fit more rows first.") from None
            runner = resolve(backend_name(backend), self.summary.backend)
            model = fit_summary(self.summary, self.request, runner)
            warn_of_constant_columns(model, self.names)
            self.model = model
        return self.model

    def attributes(self, backend: str | None) -> dict[str, Any]:
        if self._attributes is None:
            model = self.solved(backend)
            attributes: dict[str, Any] = {name: self.at_home(read(model)) for name, read in _ARRAYS.items()}
            if self.home is HOST:
                attributes["noise_variance_"] = attributes["noise_variance_"][()]
            counts = {"n_components_": model.n_components, "rank_": model.rank, "solver_": model.solver}
            self._attributes = attributes | counts
        return self._attributes

    def at_home(self, array: Array | None) -> Array | None:
        assert self.model is not None
        if array is None:
            return None
        if array is not self.model.components:  # Those can be large, and are meant to be shared.
            array = np.array(array, order="C")
        return move(array, self.home, self.model.precision if self.home.has_float64 else "float32")


def with_edits(model: Model, attribute: Callable[[str], Any]) -> Model:
    """The model as the public attributes now describe it.

    Programs written for scikit-learn flip, cut or replace `components_` and the like, and expect an effect.
    """

    def current(name: str, fitted: Array | None) -> Array | None:
        value = attribute(name)
        if value is None:
            return None
        value = np.asarray(move(value, HOST) if is_array(value) else value)
        # Unedited, the model's own values are the more precise.
        unchanged = (
            fitted is not None
            and value.dtype.kind == "f"
            and np.array_equal(value, fitted.astype(value.dtype))
        )
        return fitted if unchanged else value.astype(np.float64)

    components = attribute("components_")
    components = np.asarray(move(components, HOST) if is_array(components) else components)
    fitted_mean = model.centre.mean
    mean = current("mean_", fitted_mean)
    zeros = np.zeros_like(fitted_mean)
    eigenvalues = current("explained_variance_", model.eigenvalues)
    assert eigenvalues is not None
    return replace(
        model,
        components=components,
        centre=model.centre
        if mean is fitted_mean
        else Centre(zeros if mean is None else zeros + mean, zeros),
        scale=current("scale_", model.scale),
        eigenvalues=eigenvalues[: len(components)],
        rank=min(model.rank, len(components)),
    )
