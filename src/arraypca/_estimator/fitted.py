"""What a fit leaves behind. Its public attributes are the model: every use reads them, so an edit takes effect."""

import math
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, cast

from sklearn.exceptions import NotFittedError

from .._backends import (
    HOST,
    Array,
    Backend,
    as_numpy,
    at_home,
    backend_of,
    dtype_name,
    is_array,
    move,
    resolve,
)
from .._config import backend_name
from .._core.accumulator import Accumulator, fit_accumulated
from .._core.model import Model, warn_of_constant_columns
from .._core.preparation import Preparation
from .._core.request import Request, check_count
from .._core.weighting import full_width_model, narrow_request
from .._kernels import Centre

# The components can be large, and are shared with the model. Its other arrays are copied, by a product with 1.
_ARRAYS: dict[str, Callable[[Model], Array]] = {
    "components_": lambda model: model.components,
    "explained_variance_": lambda model: model.eigenvalues * 1,
    "explained_variance_ratio_": lambda model: model.ratios,
    "singular_values_": lambda model: model.singular_values,
    "mean_": lambda model: model.preparation.centre.mean,
    "scale_": lambda model: None if model.preparation.scale is None else model.preparation.scale * 1,
    "noise_variance_": lambda model: HOST.xp.asarray(model.noise_variance),
}
ATTRIBUTES = (*_ARRAYS, "cumulative_variance_ratio_", "n_components_", "rank_", "solver_")
_MODEL = ("components_", "mean_", "scale_", "explained_variance_")


@dataclass
class Fitted:
    """After `partial_fit` there is no model until a result is first needed."""

    request: Request
    #: What `partial_fit` continues from, if it can; or a function that makes that.
    kept: Accumulator | Callable[[], Accumulator] | None
    #: Where results belong.
    home: Backend
    names: Sequence[Any] | None = None
    #: As it was solved, at home if that has float64. It holds the digits that the attributes were rounded from.
    model: Model | None = None
    #: The components of the last model of fewer rows, of the columns that have a weight, until this one is solved.
    guess: Array | None = None
    #: Empty until they are first handed out.
    attributes: dict[str, Any] = field(default_factory=dict)
    #: Whether the last rows came by `partial_fit`, and so cannot be read again.
    streamed: bool = False
    #: Whether it came from a file or a pickle.
    loaded: bool = False
    #: The attributes whose edits must be noticed, and a copy of each as it was handed out.
    originals: dict[str, Array | None] = field(default_factory=dict)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fitted":
        # The accumulator is never changed, and a backend exists once.
        memo |= {id(shared): shared for shared in (self.kept, self.home)}
        twin = memo[id(self)] = copy(self)
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    @property
    def accumulator(self) -> Accumulator | None:
        if callable(kept := self.kept):
            kept = self.kept = kept()
        return kept

    @property
    def shape(self) -> tuple[int, int]:
        """Of the data so far. The accumulator leaves out the columns of weight 0."""
        seen, weights = self.model or cast(Accumulator, self.accumulator).summary, self.request.column_weights
        return seen.n_rows, seen.n_columns if weights is None else len(weights)

    def with_model(self, model: Model) -> "Fitted":
        """Take in the model of the columns that have a weight."""
        model = full_width_model(model, self.request.column_weights)
        warn_of_constant_columns(model, self.names, self.request.center)
        self.model, self.guess = model.to(self.home.precise), None
        return self

    def solved(self, backend: str | None) -> Model:
        if self.model is None:
            assert self.accumulator is not None
            summary = self.accumulator.summary
            try:
                summary.divisor(self.request.ddof)
                check_count(self.request, summary.n_used, summary.n_columns)
            except ValueError as error:
                raise NotFittedError(f"{error} Give partial_fit more rows first.") from None
            runner = resolve(backend_name(backend), summary.backend)
            request = narrow_request(self.request)._replace(guess=self.guess)
            self.with_model(fit_accumulated(self.accumulator, request, runner))
        assert self.model is not None
        return self.model

    def published(self, backend: str | None) -> dict[str, Any]:
        if not self.attributes:
            model = self.solved(backend)
            with model.backend.active():
                arrays = {name: read(model) for name, read in _ARRAYS.items()}
                ratios = arrays["explained_variance_ratio_"]
                arrays["cumulative_variance_ratio_"] = model.backend.xp.cumulative_sum(ratios)
                if model.precision != "float64" or self.home is not HOST:
                    arrays = {
                        name: at_home(each, self.home, model.precision) for name, each in arrays.items()
                    }
            if self.home is HOST:
                arrays["noise_variance_"] = arrays["noise_variance_"][()]
            counts = {"n_components_": model.n_components, "rank_": model.n_resolved, "solver_": model.solver}
            if self.originals:
                with self.home.active():
                    self.originals = {name: arrays[name] * 1 for name in self.originals}
            self.attributes = arrays | counts
        return self.attributes


def described_by(attribute: Callable[[str], Any], solved: Model) -> Model:
    """The model as the attributes now have it. No value is read from a device.

    Programs written for scikit-learn flip, cut or replace `components_` and the like, and expect an effect. A value
    that is still the rounding of the solved one gets that one's further digits: `mean_` alone would shift nanosecond
    times by more than their deviation.
    """
    backend, (centre, scale, gain) = solved.backend, solved.preparation
    xp, (components, mean, deviations, variances) = backend.xp, map(attribute, _MODEL)
    # On the host, all that follows takes longer than transforming a row, and seeing that it changes nothing does not.
    if backend is HOST and components is solved.components:
        pairs = (mean, centre.mean), (deviations, scale), (variances, solved.eigenvalues)
        if all(starmap(_has_bytes_of, pairs)):
            return solved
    with backend.active():
        components, variances = _array_on(backend, components), _array_on(backend, variances)
        if components.ndim != 2 or components.shape[1] != solved.n_columns:
            raise ValueError(f"components_ must have a row of {solved.n_columns} values for each component.")
        mean, unedited = _read("mean_", 0.0 if mean is None else mean, centre.mean)
        centre = Centre(xp.where(unedited, centre.anchor, mean), xp.where(unedited, centre.offset, 0.0))
        if deviations is not None:
            deviations, unedited = _read("scale_", deviations, xp.ones_like(mean) if scale is None else scale)
            deviations = deviations if scale is None else xp.where(unedited, scale, deviations)
        if variances is None or variances.shape != components.shape[:1]:  # Only the components were cut.
            cosines = backend.cast(components, "float64") @ backend.cast(solved.components, "float64").T
            variances = cosines**2 @ solved.eigenvalues
        elif variances.shape == solved.eigenvalues.shape:
            variances, unedited = _read("explained_variance_", variances, solved.eigenvalues)
            variances = xp.where(unedited, solved.eigenvalues, variances)
        variances = backend.cast(variances, "float64")
    preparation, rank = Preparation(centre, deviations, gain), min(solved.rank, components.shape[0])
    return replace(solved, components=components, preparation=preparation, eigenvalues=variances, rank=rank)


def is_same(value: Any, original: Any) -> bool:
    """Whether an attribute, on any device, still has this type and these values."""
    if not (is_array(value) and is_array(original)):
        return value is original
    value, original = as_numpy(value), as_numpy(original)
    return bool(value.dtype == original.dtype and HOST.xp.array_equal(value, original))


def _has_bytes_of(value: Any, exact: Array | None) -> Any:
    if exact is None or type(value) is not HOST.xp.ndarray:
        return value is exact
    return value.dtype.kind == "f" and value.tobytes() == exact.astype(value.dtype, copy=False).tobytes()


def _read(name: str, value: Any, exact: Array) -> tuple[Array, Array]:
    """An attribute in float64, and for each entry whether it is still the rounding of the exact one."""
    backend = backend_of(exact)
    value = _array_on(backend, value)
    if (size := math.prod(value.shape)) not in (1, exact.shape[0]):
        raise ValueError(f"{name} has {size} values, but must have {exact.shape[0]}.")
    value, dtype = backend.xp.reshape(value, (size,)), dtype_name(value)
    rounded = backend.cast(backend.cast(exact, dtype), "float64") if "float" in dtype else exact
    return (wide := backend.cast(value, "float64")), wide == rounded


def _array_on(backend: Backend, value: Any) -> Array:
    if value is not None and (not is_array(value) or dtype_name(value) in ("object", "float128")):
        value = as_numpy(value).astype("float64")
    return None if value is None else move(value, backend)


def model_of(components: Any) -> Model:
    """One that only multiplies by these components."""
    backend = backend_of(components).precise if is_array(components) else HOST
    components = _array_on(backend, components)
    variances, zeros = map(backend.zeros, components.shape)
    return Model(
        preparation=Preparation(Centre(zeros, zeros)),
        components=components,
        eigenvalues=variances,
        column_variances=zeros,
        noise_variance=0.0,
        rank=components.shape[0],
        n_rows=0,
        weight=0.0,
        divisor=0.0,
        precision="float64",
        solver="",
    )
