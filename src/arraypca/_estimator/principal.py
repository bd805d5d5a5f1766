"""What `PCA` and `IncrementalPCA` share: a fit that more rows can join, and whose results wait until they are read."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from .. import _store
from .._backends import Array
from .._core import likelihood, model, moments, tally
from .._core.checks import check_size
from .._core.problem import Request
from .._core.weighting import leave_out, narrow_model, widened_matrix
from .._sources import Source, pooled_names
from . import saved
from .columns import feature_names
from .state import ATTRIBUTES, State, assembled
from .transformer import Transformer, on_host


class Principal(Transformer):
    _RESULTS = ATTRIBUTES
    _state: State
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
            path, saved.as_saved(self._KIND, state, self._model() if solved else None), state.request.seed
        )

    @classmethod
    def _restored(cls, contents: _store.Saved) -> Self:
        made, header = cls._unfitted_from(contents), contents.header
        return made._adopt(saved.from_saved(contents), header["names"], header["ran_on"])  # noqa: SLF001

    @property
    def _whitens(self) -> bool:
        return self.whiten

    def _add(
        self, source: Source, request: Request, earlier: State | None, truncate_to: int | None = None
    ) -> Self:
        """The caller holds this estimator's turn."""
        if earlier is None:
            names, home = feature_names(source), source.home
        else:
            self._check_columns(source, earlier.n_columns)
            if not np.array_equal(*(_kept(each, source.n_columns) for each in (earlier.request, request))):
                raise ValueError(
                    "The columns of weight 0 have changed between batches, and earlier batches were read without "
                    "them. Set column_weights back, or call fit to start afresh."
                )
            names, home = self.__dict__.get("feature_names_in_"), earlier.home
        labels = pooled_names(earlier.names if earlier else None, source.names, "This batch")
        source = leave_out(source, request.column_weights)
        if request.fixed_count is not None and request.fixed_count > source.n_columns > 0:
            raise ValueError(
                f"n_components={request.fixed_count} is more than the n_features={source.n_columns} of X"
                + ("." if request.column_weights is None else " that have a weight.")
            )
        if earlier and earlier.tally is None:
            raise ValueError(
                f"partial_fit cannot continue this fit, whose {self.solver_} solver kept neither the covariance "
                "matrix nor a copy of the rows. Use partial_fit from the start, or fit with "
                'svd_solver="covariance_eigh".'
            )
        rows = tally.added(earlier.tally if earlier else None, source, truncate_to)
        check_size(rows.summary, request)
        return self._adopt(State(request, rows, None, home, labels), names, source.backend_name)

    def _adopt(self, state: State, names: Sequence[str] | None, ran_on: str) -> Self:
        """Replace the whole fit. Everything that can fail comes first."""
        results = {} if state.model is None else state.attributes(self.backend)
        facts = {"backend_": ran_on, "n_samples_": state.n_rows, "n_features_in_": state.n_columns}
        return self._replace_results({**results, **facts, "_state": state}, names)

    def _fitted_state(self) -> State:
        if "_state" not in self.__dict__:
            raise self._not_fitted()
        return self._state

    def _model(self) -> model.Model:
        return self._fitted_state().edited(self.backend, partial(getattr, self))

    def _usable_model(self) -> model.Model:
        if "_state" not in self.__dict__ and self.__sklearn_is_fitted__():
            return assembled(self.__dict__)
        return self._model()

    def _matrix(self, compute: Callable[[model.Model], Array], left_out: float) -> Array:
        fitted = self._model()
        matrix, precision = compute(narrow_model(fitted)), fitted.precision
        sizes, limits = np.diagonal(matrix), np.finfo(precision)
        if sizes.max() > limits.max or 0 < sizes.max() < limits.tiny:
            raise moments.out_of_range_error(precision)
        return self._state.at_home(widened_matrix(matrix, fitted, left_out))

    def __getattr__(self, name: str) -> Any:
        # Reached only for what is not set: after `partial_fit`, results are solved for on first use.
        if isinstance(member := getattr(type(self), name, None), property):
            return member.__get__(self)  # Repeats the property's own error, which Python would hide.
        if name in ATTRIBUTES and "_state" in self.__dict__:
            return self._state.attributes(self.backend)[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted(
            {*object.__dir__(self), *ATTRIBUTES} if "_state" in self.__dict__ else super().__dir__()
        )

    def __getstate__(self) -> dict[str, Any]:
        values = on_host(super().__getstate__(), ["column_weights"])
        if state := values.get("_state"):
            plain = _store.as_plain(saved.as_saved(self._KIND, state, state.model))
            return on_host({**state.attributes_read, **values, "_state": plain}, ATTRIBUTES)
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        if "_state" in values:
            values = {**values, "_state": saved.from_pickle(values["_state"])}
        super().__setstate__(values)

    def __sklearn_is_fitted__(self) -> bool:
        # As in scikit-learn, attributes set by hand are enough to transform with.
        needed = {"components_", "mean_", "explained_variance_"} if self.whiten else {"components_", "mean_"}
        return "_state" in self.__dict__ or needed <= self.__dict__.keys()


def _kept(request: Request, n_columns: int) -> Array:
    return np.ones(n_columns, bool) if request.column_weights is None else request.column_weights > 0
