"""What `PCA` and `IncrementalPCA` share: a fit that more rows can join, and whose results wait until they are read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .. import _store
from .._backends import HOST, Array, as_numpy, at_home
from .._core import likelihood
from .._core.accumulator import accumulate
from .._core.model import Model
from .._core.request import Request
from .._core.summary import out_of_range_error
from .._core.weighting import full_width_matrix, kept_columns, narrow_model, narrow_source
from .._sources import Source, pooled_names
from . import saved
from .columns import feature_names
from .fitted import ATTRIBUTES, Fitted, described_by, is_same, model_of
from .transformer import Transformer, on_host

_OF_COLUMNS = ("components_", "mean_", "scale_")


class Principal(Transformer):
    _RESULTS: ClassVar[tuple[str, ...]] = ATTRIBUTES
    #: The attributes whose edits `partial_fit` follows.
    _WATCHED: ClassVar[tuple[str, ...]] = ()
    _state: Fitted
    whiten: bool

    def get_covariance(self) -> Array:
        """Return the covariance under probabilistic PCA, in the original units."""
        return self._matrix(likelihood.covariance, left_out=np.nan)

    def get_precision(self) -> Array:
        """Return the inverse of `get_covariance`; if that is singular, warn and return the pseudo-inverse."""
        return self._matrix(likelihood.precision, left_out=0.0)

    def save(self, path: _store.PathLike, resumable: bool | None = None) -> None:
        """Write a file that `arraypca.load` opens. Only such a file is replaced, and only by a whole new one.

        Parameters
        ----------
        resumable : bool or None, default=None
            True writes all that `partial_fit` needs to continue exactly. With no more rows than columns, the rows
            can be recovered from that. False writes the model alone. None writes no more than is safe to share.
        """
        state = self._fitted_state()
        if resumable not in (True, False, None):
            raise ValueError(f"resumable must be True, False or None, not {resumable!r}.")
        if resumable is None and self._must_keep_rows(state):
            raise ValueError(
                "This stream has no more rows than columns, so its rows can be recovered from what partial_fit "
                "continues from. Pass resumable=True to write that too, or resumable=False for the model alone."
            )
        if resumable and state.kept is None:
            raise ValueError(f"This fit cannot be saved as resumable. {self._why_not_resumable()}")
        if resumable:
            state = self._state_to_continue() or state
        resumable = bool(self._is_harmless(state) if resumable is None else resumable)
        solved = state.model is not None or not self.__dict__.keys().isdisjoint(ATTRIBUTES) or not resumable
        contents = saved.as_saved(self._KIND, state, self._host_model() if solved else None, resumable)
        self._write(path, contents, state.request.seed)

    def _is_harmless(self, state: Fitted) -> bool:
        return saved.is_harmless(state)

    def _must_keep_rows(self, state: Fitted) -> bool:
        """Whether writing only what is safe to share would lose rows that cannot be read again."""
        return state.streamed and not saved.is_harmless(state)

    def _state_to_continue(self) -> Fitted | None:
        state: Fitted | None = self.__dict__.get("_state")
        return state

    def _why_not_resumable(self) -> str:
        if self._state.model is not None and self._state.model.bounds is not None:
            return "It has clip, and more rows would move the bounds. Call fit on all the rows."
        if self._state.loaded:
            return (
                "Its file or pickle held the model alone. Write one with save(path, resumable=True) instead."
            )
        return (
            f"Its {self.solver_} solver kept neither the covariance matrix nor a copy of the rows. Use partial_fit "
            'from the start, or fit with svd_solver="covariance_eigh".'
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
            raise ValueError(f"partial_fit cannot continue this fit. {self._why_not_resumable()}")
        rows = accumulate(earlier.accumulator if earlier else None, source, truncate_to, later=request)
        guess = earlier and (
            earlier.guess if earlier.model is None else narrow_model(earlier.model).components
        )
        state = Fitted(request, rows, home, labels, guess=guess, streamed=True)
        return self._adopt(state, names, source.backend_name)

    def _adopt(self, state: Fitted, names: Sequence[str] | None, ran_on: str) -> Self:
        """Replace the whole fit. Everything that can fail comes first."""
        state.originals = dict.fromkeys(self._WATCHED)
        results = {} if state.model is None else state.published(self.backend)
        facts = {"backend_": ran_on, "n_samples_": state.shape[0], "n_features_in_": state.shape[1]}
        return self._replace_results({**results, **facts, "_state": state}, names, state.names)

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
            {*object.__dir__(self), *self._RESULTS} if "_state" in self.__dict__ else super().__dir__()
        )

    def __getstate__(self) -> dict[str, Any]:
        values = on_host(super().__getstate__(), ["column_weights"])
        if not (state := values.get("_state")):
            return values
        resumable = self._is_harmless(state) or self._must_keep_rows(state)
        model = state.model if resumable else state.solved(self.backend)
        contents = saved.as_saved(self._KIND, state, model, resumable)
        values = on_host({**state.attributes, **values, "_state": _store.as_plain(contents)}, ATTRIBUTES)
        if model is not None:  # What is as long as a row is written once, unless it has been edited.
            derived = Fitted(state.request, None, HOST, model=model.to(HOST)).published(None)
            for name in _OF_COLUMNS:
                if is_same(values.get(name), derived[name]):
                    values.pop(name, None)
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        if "_state" in values:
            state = saved.from_saved(_store.from_plain(values["_state"]))
            state.originals = dict.fromkeys(self._WATCHED)
            labels = {} if "feature_names_in_" in values or state.names is None else {"_labels": state.names}
            values = {
                **({} if state.model is None else state.published(None)),
                **labels,
                **values,
                "_state": state,
            }
        super().__setstate__(values)

    def __sklearn_is_fitted__(self) -> bool:
        # As in scikit-learn, attributes set by hand are enough to transform with.
        needed = {"components_", "mean_", "explained_variance_"} if self.whiten else {"components_", "mean_"}
        return "_state" in self.__dict__ or needed <= self.__dict__.keys()


def _kept(request: Request, n_columns: int) -> Array:
    return np.ones(n_columns, bool) if request.column_weights is None else request.column_weights > 0
