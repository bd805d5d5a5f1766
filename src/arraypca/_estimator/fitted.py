"""What a fit leaves behind. Its public attributes are the model: every use reads them, so an edit takes effect."""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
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

ATTRIBUTES = (
    *("components_", "explained_variance_", "explained_variance_ratio_", "cumulative_variance_ratio_"),
    *("singular_values_", "mean_", "scale_", "noise_variance_", "n_components_", "rank_", "solver_"),
)
_MODEL = ("components_", "mean_", "scale_", "explained_variance_")


@dataclass
class Fitted:
    """After `partial_fit` there is no model until a result is first needed."""

    request: Request
    #: What `partial_fit` continues from, if it can.
    accumulator: Accumulator | None
    #: Where results belong.
    home: Backend
    names: Sequence[Any] | None = None
    #: As it was solved, at home if that has float64. It holds the digits that the attributes were rounded from.
    model: Model | None = None
    #: Empty until they are first handed out.
    attributes: dict[str, Any] = field(default_factory=dict)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fitted":
        # The accumulator is never changed, and a backend exists once.
        memo |= {id(shared): shared for shared in (self.accumulator, self.home)}
        twin = memo[id(self)] = copy(self)
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    @property
    def shape(self) -> tuple[int, int]:
        """Of the data so far. The accumulator leaves out the columns of weight 0."""
        seen, weights = self.model or cast(Accumulator, self.accumulator).summary, self.request.column_weights
        return seen.n_rows, seen.n_columns if weights is None else len(weights)

    def holding(self, model: Model) -> "Fitted":
        """Take in the model of the columns that have a weight."""
        model = full_width_model(model, self.request.column_weights)
        warn_of_constant_columns(model, self.names, self.request.center)
        self.model = model.to(self.home.precise)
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
            self.holding(fit_accumulated(self.accumulator, narrow_request(self.request), runner))
        assert self.model is not None
        return self.model

    def published(self, backend: str | None) -> dict[str, Any]:
        if not self.attributes:
            model = self.solved(backend)
            with model.backend.active():
                ratios, scale = model.ratios, model.preparation.scale
                # The components can be large, and are shared. The model's other arrays are copied, by the product.
                arrays: Sequence[Array] = (
                    *(
                        model.components,
                        model.eigenvalues * 1,
                        ratios,
                        model.backend.xp.cumulative_sum(ratios),
                    ),
                    *(
                        model.singular_values,
                        model.preparation.centre.mean,
                        None if scale is None else scale * 1,
                    ),
                    HOST.xp.asarray(model.noise_variance),
                )
                if model.precision != "float64" or self.home is not HOST:
                    arrays = [at_home(array, self.home, model.precision) for array in arrays]
            *results, noise = arrays
            results += [
                noise[()] if self.home is HOST else noise,
                model.n_components,
                model.rank,
                model.solver,
            ]
            self.attributes = dict(zip(ATTRIBUTES, results, strict=True))
        return self.attributes


def described_by(attribute: Callable[[str], Any], solved: Model) -> Model:
    """The model as the attributes now have it. No value is read from a device.

    Programs written for scikit-learn flip, cut or replace `components_` and the like, and expect an effect. A value
    that is still the rounding of the solved one gets that one's further digits: `mean_` alone would shift nanosecond
    times by more than their deviation.
    """
    backend, (centre, scale, gain) = solved.backend, solved.preparation
    xp, values = backend.xp, [*map(attribute, _MODEL)]
    # On the host, all that follows takes longer than transforming a row, and seeing that it changes nothing does not.
    exact = (centre.mean, scale, solved.eigenvalues) if backend is HOST else None
    if exact and values[0] is solved.components and all(map(_has_bytes_of, values[1:], exact)):
        return solved
    with backend.active():
        components, mean, deviations, eigenvalues = (_array_on(backend, value) for value in values)
        if (unedited := _is_rounding(mean, centre.mean, backend)) is not None:
            anchor = xp.where(unedited, centre.anchor, backend.cast(mean, "float64"))
            centre = Centre(anchor, centre.offset * backend.cast(unedited, "float64"))
        else:
            zeros = xp.zeros_like(centre.offset)
            centre = Centre(zeros if mean is None else zeros + backend.cast(mean, "float64"), zeros)
        if eigenvalues is not None and eigenvalues.shape[0] == components.shape[0]:
            eigenvalues = _with_digits(eigenvalues, solved.eigenvalues, backend)
        else:  # Only the components were cut.
            cosines = backend.cast(components, "float64") @ backend.cast(solved.components, "float64").T
            eigenvalues = cosines**2 @ solved.eigenvalues
        preparation = Preparation(centre, _with_digits(deviations, scale, backend), gain)
    rank = min(solved.rank, components.shape[0])
    return replace(solved, components=components, preparation=preparation, eigenvalues=eigenvalues, rank=rank)


def _has_bytes_of(value: Any, exact: Array | None) -> bool:
    if exact is None or type(value) is not HOST.xp.ndarray:
        return value is exact
    return bool(
        value.dtype.kind == "f" and value.tobytes() == exact.astype(value.dtype, copy=False).tobytes()
    )


def _array_on(backend: Backend, value: Any) -> Array:
    return None if value is None else move(value if is_array(value) else as_numpy(value), backend)


def _is_rounding(value: Array | None, exact: Array | None, backend: Backend) -> Array | None:
    """For each entry; or None if the value cannot be compared."""
    if value is None or exact is None or value.shape != exact.shape or "float" not in dtype_name(value):
        return None
    return value == backend.cast(exact, dtype_name(value))


def _with_digits(value: Array | None, exact: Array | None, backend: Backend) -> Array:
    if value is None or dtype_name(value) == "float64":
        return value
    unedited, wide = _is_rounding(value, exact, backend), backend.cast(value, "float64")
    return wide if unedited is None else backend.xp.where(unedited, exact, wide)


def model_of(components: Any) -> Model:
    """One that only multiplies by these components."""
    backend = backend_of(components).precise if is_array(components) else HOST
    components = _array_on(backend, components)
    with backend.active():
        variances, zeros = (
            backend.xp.zeros(size, dtype=backend.xp.float64, device=backend.device)
            for size in components.shape
        )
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
