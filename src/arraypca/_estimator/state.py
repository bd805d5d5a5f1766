"""What a fit leaves behind, and the public attributes that are read from it."""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from .._backends import HOST, Array, Backend, as_numpy, resolve
from .._config import backend_name
from .._core.checks import check_count, warn_of_constant_columns
from .._core.model import Model
from .._core.moments import Summary
from .._core.pipeline import ratios_of
from .._core.preparation import Preparation
from .._core.problem import Request
from .._core.streaming import fit_tally
from .._core.tally import Tally
from .._core.weighting import narrow_request, widened
from .._sources import Centre

_ARRAYS: dict[str, Callable[[Model], Array | None]] = {
    "components_": lambda model: model.components,
    "explained_variance_": lambda model: model.eigenvalues,
    "explained_variance_ratio_": ratios_of,
    "cumulative_variance_ratio_": lambda model: ratios_of(model).cumsum(),
    "singular_values_": lambda model: model.singular_values,
    "mean_": lambda model: model.preparation.centre.mean,
    "scale_": lambda model: model.preparation.scale,
    "noise_variance_": lambda model: np.asarray(model.noise_variance),
}
ATTRIBUTES = (*_ARRAYS, "n_components_", "rank_", "solver_")
_EDITABLE = ("mean_", "scale_", "explained_variance_", "noise_variance_")


@dataclass
class State:
    """After `partial_fit` there is no model until a result is first needed."""

    request: Request
    #: What `partial_fit` continues from, if it can.
    tally: Tally | None
    model: Model | None
    home: Backend
    names: Sequence[Any] | None = None
    _attributes: dict[str, Any] | None = field(default=None, init=False)
    #: The model for some contents of the editable attributes.
    _edited: tuple[list[object], Model] | None = field(default=None, init=False)

    def __deepcopy__(self, memo: dict[int, Any]) -> "State":
        # The tally is never changed, and a backend exists once.
        memo |= {id(shared): shared for shared in (self.tally, self.home)}
        twin = memo[id(self)] = copy(self)
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    @property
    def n_rows(self) -> int:
        return self._sizes.n_rows

    @property
    def n_columns(self) -> int:
        """Of the data. The tally leaves out those of weight 0."""
        weights = self.request.column_weights
        return self._sizes.n_columns if weights is None else len(weights)

    @property
    def _sizes(self) -> Model | Summary:
        if self.model is not None:
            return self.model
        assert self.tally is not None
        return self.tally.summary

    @property
    def attributes_read(self) -> dict[str, Any]:
        """The attributes, if any has been handed out: the caller may have changed it in place."""
        return self._attributes or {}

    def solved(self, backend: str | None) -> Model:
        if self.model is None:
            assert self.tally is not None
            summary = self.tally.summary
            try:
                summary.divisor(self.request.ddof)
                check_count(self.request, summary.n_used, summary.n_columns)
            except ValueError as error:
                raise NotFittedError(f"{error} Give partial_fit more rows first.") from None
            runner = resolve(backend_name(backend), summary.backend)
            model = widened(
                fit_tally(self.tally, narrow_request(self.request), runner), self.request.column_weights
            )
            warn_of_constant_columns(model, self.names, self.request.center)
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

    def edited(self, backend: str | None, attribute: Callable[[str], Any]) -> Model:
        """`with_edits`, which is slower than transforming a row, and so is skipped while nothing has changed."""
        model = self.solved(backend)
        # Variances that are missing or cut are derived from the components, whose contents are not compared.
        variances = getattr(attribute("explained_variance_"), "shape", None)
        if attribute("components_") is not model.components or variances != model.eigenvalues.shape:
            return with_edits(model, attribute)
        contents = [_contents(attribute(name)) for name in _EDITABLE]
        known = self._edited
        if known is None or known[0] != contents:
            known = self._edited = contents, with_edits(model, attribute)
        return known[1]

    def at_home(self, array: Array | None) -> Array | None:
        assert self.model is not None
        if array is None:
            return None
        precision = self.model.precision if self.home.has_float64 else "float32"
        # The components can be large, and are meant to be shared; changing the others must not reach the model.
        return self.home.from_host(
            array.astype(precision, order="C", copy=array is not self.model.components)
        )


def _contents(value: Any) -> object:
    """Something that is equal to an earlier result only if the value has not changed."""
    if type(value) is np.ndarray or isinstance(value, np.floating):
        return (value.dtype, value.shape, value.tobytes()) if value.dtype.kind == "f" else object()
    return None if value is None else object()


def with_edits(model: Model, attribute: Callable[[str], Any]) -> Model:
    """The model as the public attributes now describe it.

    Programs written for scikit-learn flip, cut or replace `components_` and the like, and expect an effect.
    """

    def current(name: str, fitted: Array | None) -> Array | None:
        value = attribute(name)
        if value is None:
            return None
        value = as_numpy(value)
        # Unedited, the model's own values are the more precise.
        if (
            fitted is not None
            and value.dtype.kind == "f"
            and value.tobytes() == fitted.astype(value.dtype).tobytes()
        ):
            return fitted
        return value.astype(np.float64)

    components = as_numpy(attribute("components_"))
    fitted_mean = model.preparation.centre.mean
    mean = current("mean_", fitted_mean)
    centre, zeros = model.preparation.centre, np.zeros_like(fitted_mean)
    if mean is not fitted_mean:
        centre = Centre(zeros if mean is None else zeros + mean, zeros)
    eigenvalues = current("explained_variance_", model.eigenvalues)
    if eigenvalues is None or len(eigenvalues) != len(components):  # Only the components were cut.
        eigenvalues = (components @ model.components.T) ** 2 @ model.eigenvalues
    noise = current("noise_variance_", np.asarray(model.noise_variance))
    return replace(
        model,
        components=components,
        preparation=Preparation(centre, current("scale_", model.preparation.scale), model.preparation.gain),
        eigenvalues=eigenvalues,
        noise_variance=0.0 if noise is None else float(noise),
        rank=min(model.rank, len(components)),
    )


def assembled(attributes: dict[str, Any]) -> Model:
    """A model for an estimator that was never fitted, but given `components_` and the like by hand."""
    return with_edits(unfitted_model(np.zeros(np.shape(attributes["components_"]))), attributes.get)


def unfitted_model(components: Array) -> Model:
    """One that only multiplies by these components."""
    count, size = components.shape
    zeros = np.zeros(size)
    return Model(
        preparation=Preparation(Centre(zeros, zeros)),
        components=components,
        eigenvalues=np.zeros(count),
        column_variances=zeros,
        noise_variance=0.0,
        rank=count,
        n_rows=0,
        weight=0.0,
        divisor=0.0,
        precision="float64",
        solver="",
    )
