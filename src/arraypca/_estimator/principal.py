"""What `PCA` and `IncrementalPCA` share: a fit that more rows can join, and whose results wait until they are read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .. import _store
from .._backends import Array, as_numpy, at_home
from .._core import likelihood
from .._core.accumulator import accumulate
from .._core.model import Model
from .._core.request import Request
from .._core.summary import out_of_range_error
from .._core.weighting import full_width_matrix, kept_columns, narrow_model, narrow_source
from .._sources import Source, pooled_names
from . import saved
from .columns import feature_names
from .fitted import ATTRIBUTES, Fitted, described_by, model_of
from .transformer import Transformer, on_host


class Principal(Transformer):
    _RESULTS: ClassVar[tuple[str, ...]] = ATTRIBUTES
    _state: Fitted
    whiten: bool

    def get_covariance(self) -> Array:
        """Return the covariance under probabilistic PCA, in the original units."""
        return self._matrix(likelihood.covariance, left_out=np.nan)

    def get_precision(self) -> Array:
        """Return the inverse of `get_covariance`; if that is singular, warn and return the pseudo-inverse."""
        return self._matrix(likelihood.precision, left_out=0.0)

    def save(self, path: _store.PathLike) -> None:
        """Write a file that `arraypca.load` opens. An earlier file is replaced only by a whole new one."""
        state = self._fitted_state()
        solved = state.model is not None or not self.__dict__.keys().isdisjoint(ATTRIBUTES)
        self._write(
            path,
            saved.as_saved(self._KIND, state, self._host_model() if solved else None),
            state.request.seed,
        )

    @classmethod
    def _restored(cls, contents: _store.Saved) -> Self:
        made, header = cls._unfitted_from(contents), contents.header
        return made._adopt(saved.from_saved(contents), header["names"], header["ran_on"])  # noqa: SLF001

    @property
    def _whitens(self) -> bool:
        return self.whiten

    def _add(
        self, source: Source, request: Request, earlier: Fitted | None, truncate_to: int | None = None
    ) -> Self:
        """The caller must hold the lock."""
        if earlier is None:
            names, home = feature_names(source), source.home
        else:
            self._check_columns(source, earlier.shape[1])
            if not np.array_equal(*(_kept(each, source.n_columns) for each in (earlier.request, request))):
                raise ValueError(
                    "The columns of weight 0 have changed between batches, and earlier batches were read without "
                    "them. Set column_weights back, or call fit to start afresh."
                )
            names, home = self.__dict__.get("feature_names_in_"), earlier.home
        labels = pooled_names(earlier.names if earlier else None, source.names, "This batch")
        source = narrow_source(source, kept_columns(request.column_weights))
        if request.fixed_count is not None and request.fixed_count > source.n_columns > 0:
            raise ValueError(
                f"n_components={request.fixed_count} is more than the n_features={source.n_columns} of X"
                + ("." if request.column_weights is None else " that have a weight.")
            )
        if earlier and earlier.accumulator is None:
            raise ValueError(
                f"partial_fit cannot continue this fit, whose {self.solver_} solver kept neither the covariance "
                "matrix nor a copy of the rows. Use partial_fit from the start, or fit with "
                'svd_solver="covariance_eigh".'
            )
        rows = accumulate(earlier.accumulator if earlier else None, source, truncate_to, later=request)
        guess = earlier and (
            earlier.guess if earlier.model is None else narrow_model(earlier.model).components
        )
        return self._adopt(Fitted(request, rows, home, labels, guess=guess), names, source.backend_name)

    def _adopt(self, state: Fitted, names: Sequence[str] | None, ran_on: str) -> Self:
        """Replace the whole fit. Everything that can fail comes first."""
        results = {} if state.model is None else state.published(self.backend)
        facts = {"backend_": ran_on, "n_samples_": state.shape[0], "n_features_in_": state.shape[1]}
        return self._replace_results({**results, **facts, "_state": state}, names)

    def _fitted_state(self) -> Fitted:
        if "_state" not in self.__dict__:
            raise self._not_fitted()
        return self._state

    def _usable_model(self) -> Model:
        if "_state" not in self.__dict__ and self.__sklearn_is_fitted__():
            return described_by(self.__dict__.get, model_of(self.components_))
        return described_by(partial(getattr, self), self._fitted_state().solved(self.backend))

    def _host_model(self) -> Model:
        # Only here is the noise read, since it is a number, and reading one waits for the device.
        model, noise = super()._host_model(), getattr(self, "noise_variance_", None)
        noise = as_numpy(0.0 if noise is None else noise)
        unedited = noise.dtype.kind == "f" and noise == noise.dtype.type(model.noise_variance)
        return model if unedited else replace(model, noise_variance=float(noise))

    def _matrix(self, compute: Callable[[Model], Array], left_out: float) -> Array:
        home, model = self._fitted_state().home, self._host_model()
        matrix, limits = compute(narrow_model(model)), np.finfo(model.precision)
        if (largest := np.diagonal(matrix).max()) > limits.max or 0 < largest < limits.tiny:
            raise out_of_range_error(model.precision)
        return at_home(full_width_matrix(matrix, model, left_out), home, model.precision)

    def __getattr__(self, name: str) -> Any:
        # Reached only for what is not set: after `partial_fit`, results are solved for on first use.
        if isinstance(member := getattr(type(self), name, None), property):
            return member.__get__(self)  # Repeats the property's own error, which Python would hide.
        if name in ATTRIBUTES and "_state" in self.__dict__:
            return self._state.published(self.backend)[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted(
            {*object.__dir__(self), *ATTRIBUTES} if "_state" in self.__dict__ else super().__dir__()
        )

    def __getstate__(self) -> dict[str, Any]:
        values = on_host(super().__getstate__(), ["column_weights"])
        if state := values.get("_state"):
            plain = _store.as_plain(saved.as_saved(self._KIND, state, state.model))
            return on_host({**state.attributes, **values, "_state": plain}, ATTRIBUTES)
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        if "_state" in values:
            values = {**values, "_state": saved.from_saved(_store.from_plain(values["_state"]))}
        super().__setstate__(values)

    def __sklearn_is_fitted__(self) -> bool:
        # As in scikit-learn, attributes set by hand are enough to transform with.
        needed = {"components_", "mean_", "explained_variance_"} if self.whiten else {"components_", "mean_"}
        return "_state" in self.__dict__ or needed <= self.__dict__.keys()


def _kept(request: Request, n_columns: int) -> Array:
    return np.ones(n_columns, bool) if request.column_weights is None else request.column_weights > 0
