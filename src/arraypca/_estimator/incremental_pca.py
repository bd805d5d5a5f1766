"""`IncrementalPCA`."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import metadata_routing

from .._backends import HOST, Array, as_numpy, at_home, dtype_name, is_array, move
from .._core.accumulator import Accumulator, fit_bounded
from .._core.request import Request
from .._core.summary import of_moments
from .._sources import Source, in_batches, open_source, opened
from .columns import feature_names
from .export import exported_pca
from .fitted import Fitted, is_same
from .locks import LOCKS
from .parameters import check_parameters
from .principal import Principal
from .transformer import require_rereadable

# scikit-learn's default batch has this many rows for each column.
_BATCH_ASPECT = 5
_RESUMED = ("components_", "singular_values_", "mean_", "var_")


class IncrementalPCA(Principal):
    """PCA of batches in bounded memory, a replacement for scikit-learn's.

    The result is exact wherever that is affordable. Beyond that only the leading directions are kept, with some
    to spare, and an `AccuracyWarning` says if the rest could move a kept variance by 1%.

    Parameters
    ----------
    n_components : int or None, default=None
        None keeps min(n, d) of the first batch.
    whiten : bool, default=False
        Scale each score to unit variance. Components beyond `rank_` give 0.
    batch_size : int or None, default=None
        The first batch of `fit`, for ``n_components=None``; and every batch, if memory allows no exact solver.
        None is five rows for each column.
    backend : str or None, default=None
        Where the work runs. None follows `arraypca.get_config`.
    copy
        Accepted for compatibility. The input is never changed.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_, noise_variance_
        As in `PCA`.
    var_ : array of shape (n_features,)
        Each column's variance, with the divisor n.
    n_samples_seen_, batch_size_, n_components_, n_features_in_, feature_names_in_
        As in scikit-learn.
    rank_, solver_, backend_
        As in `PCA`.

    Examples
    --------
    >>> pca = IncrementalPCA(1).partial_fit([[0.0, 0.0], [3.0, 4.0]]).partial_fit([[6.0, 8.0]])
    >>> pca.components_.round(6), pca.n_samples_seen_
    (array([[0.6, 0.8]]), 3)
    """

    __module__ = "arraypca"
    _KIND = "incremental_pca"
    _RESULTS = (*Principal._RESULTS, "var_")  # noqa: SLF001
    _WATCHED = _RESUMED[:-1]
    __metadata_request__partial_fit: ClassVar = {"check_input": metadata_routing.UNUSED}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        backend: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.backend = backend

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit afresh to anything that `PCA.fit` takes. `y` is ignored."""
        check_parameters(self, "IncrementalPCA")
        source = open_source(X := opened(X), None, self.backend)
        names, step = feature_names(source), self._batch_rows(source.n_columns)
        request = self._request(source, step)
        try:
            fitted, kept = fit_bounded(source, request)
        except MemoryError:
            if not (source.rereadable and source.n_rows and source.n_rows > step):
                raise
            batches = in_batches(X, source.n_rows, step)
            fitted, kept = fit_bounded(open_source(batches, None, self.backend), request)
        state = Fitted(request, kept, source.home, source.names).with_model(fitted)
        return self._adopt(state, names, source.backend_name)

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add a batch of any size, which is checked whatever `check_input` says. Threads run one at a time."""
        check_parameters(self, "IncrementalPCA")
        source = open_source(X, None, self.backend)
        with LOCKS.of(self):
            earlier = self._state_to_continue()
            request = self._request(source, None) if earlier is None else earlier.request
            if self.n_components not in (None, request.n_components):
                raise ValueError(
                    f"n_components has changed from {request.n_components} to {self.n_components} between "
                    "batches. Set it back, or call fit to start afresh."
                )
            return self._add(source, request, earlier, truncate_to=request.fixed_count)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit`, then `transform`."""
        require_rereadable(X)
        return (self.fit(X) if y is None else self.fit(X, y)).transform(X)

    def to_sklearn(self) -> Any:
        """Return the same transform as scikit-learn's own `IncrementalPCA`, which needs no arraypca."""
        return exported_pca(self, self._host_model(), "IncrementalPCA")

    def _state_to_continue(self) -> Fitted | None:
        """Programs written for scikit-learn resume by setting the attributes of a new estimator."""
        own = self.__dict__
        if "_state" not in own:
            return _state_from(own) if own.get("n_samples_seen_") else None
        if own["n_samples_seen_"] != own["n_samples_"]:
            raise ValueError(
                f"n_samples_seen_ was changed from {own['n_samples_']} to {own['n_samples_seen_']}, but the rows seen "
                "cannot be weighed again. Set it back, or use PCA.partial_fit with a growing sample_weight."
            )
        if not self._is_edited():
            return self._state
        state = _state_from(
            {name: getattr(self, name) for name in (*_RESUMED, "n_samples_seen_")}, self._state
        )
        return replace(state, request=self._state.request, home=self._state.home, names=self._state.names)

    def _is_edited(self) -> bool:
        """Whether what scikit-learn continues from has changed. The sign of a component has no effect on that."""
        own, state = self.__dict__, self._state
        originals = {"var_": _variances(state)} if "var_" in own else {}
        if state.attributes or not own.keys().isdisjoint(self._WATCHED):
            state.published(self.backend)
            originals |= state.originals
        if not originals:
            return False
        xp, same = state.home.xp, []
        with state.home.active():
            for name, original in originals.items():
                value = getattr(self, name)
                if not (is_array(value) and value.shape == original.shape):
                    return True
                value = move(value, state.home, dtype_name(original))
                rows = xp.all(value == original, axis=-1)
                same.append(xp.all(rows | xp.all(value == -original, axis=-1)) if value.ndim > 1 else rows)
            return not move(reduce(operator.and_, same), HOST)

    def _is_harmless(self, state: Fitted) -> bool:
        # The covariance knows nothing of an edit.
        return super()._is_harmless(state) and not self._is_edited()

    def _must_keep_rows(self, state: Fitted) -> bool:
        """With enough rows for a model, that is what scikit-learn's class continues from."""
        assert state.accumulator is not None
        return state.model is None and state.accumulator.summary.n_used < max(
            2, state.request.fixed_count or 0
        )

    def __getattr__(self, name: str) -> Any:
        # It is made on first use, since whatever has been handed out must be checked for edits, which waits for a GPU.
        if name == "var_" and "_state" in self.__dict__:
            return self.__dict__.setdefault(name, _variances(self._state))
        return super().__getattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        values = super().__getstate__()
        if "_state" in values and is_same(values.get("var_"), _variances(self._state)):
            del values["var_"]
        return values

    def _batch_rows(self, n_columns: int) -> int:
        return int(self.batch_size or _BATCH_ASPECT * n_columns)

    def _request(self, source: Source, batch_rows: int | None) -> Request:
        if self.n_components is not None:
            return Request(int(self.n_components), whiten=self.whiten)
        if source.n_rows == 0 and batch_rows is None:
            raise ValueError(
                "Found array with 0 sample(s), but with n_components=None the first batch sets the number of "
                "components. Give a count, or start with a batch that has rows."
            )
        sizes = (source.n_rows, source.first_batch_rows or None, batch_rows, source.n_columns)
        return Request(min(size for size in sizes if size is not None), whiten=self.whiten)

    def _adopt(self, state: Fitted, names: Sequence[str] | None, ran_on: str) -> Self:
        super()._adopt(state, names, ran_on)
        self.n_samples_seen_, self.batch_size_ = state.shape[0], self._batch_rows(state.shape[1])
        if state.model is not None:
            self.var_ = _variances(state)
        return self


def _variances(state: Fitted) -> Array:
    assert state.accumulator is not None
    summary = state.accumulator.summary
    with summary.backend.active():
        return at_home(summary.variances * 1, state.home, summary.precision)  # A copy, to edit.


def _state_from(attributes: dict[str, Any], earlier: Fitted | None = None) -> Fitted:
    if absent := [name for name in _RESUMED if name not in attributes]:
        raise ValueError(
            f"To continue from attributes, partial_fit also needs {', '.join(absent)}. Set them, or call fit."
        )
    components, singular_values, mean, variances = (
        as_numpy(attributes[name]).astype(np.float64) for name in _RESUMED
    )
    if components.ndim != 2 or singular_values.shape != components.shape[:1]:
        raise ValueError(
            "components_ must have a row for each of the singular_values_. Cut both alike, or call fit."
        )
    mean, variances = (np.broadcast_to(vector, components.shape[1:]).copy() for vector in (mean, variances))
    precision = (
        "float64" if earlier is None or earlier.accumulator is None else earlier.accumulator.summary.precision
    )
    summary = of_moments(float(int(attributes["n_samples_seen_"])), mean, variances, precision)
    return Fitted(
        Request(len(components)), Accumulator.of_components(summary, components, singular_values), HOST
    )
