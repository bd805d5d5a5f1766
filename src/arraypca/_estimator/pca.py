"""The estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._set_output import _get_output_config

from .. import _store
from .._backends import HOST, Array, backend_of, is_array, move, resolve
from .._config import backend_name
from .._core import likelihood, model, moments, pipeline
from .._core.checks import warn_of_constant_columns
from .._core.problem import Request
from .._moments import Moments, contents_of
from .._sources import Source, is_few_rows, is_stream, open_source, pooled_names
from . import saved
from .columns import check_names, feature_names, textual
from .parameters import NAMES, request_of
from .state import ATTRIBUTES, State, assembled
from .turns import TURNS


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis, a replacement for scikit-learn's.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        A count; or the share of the variance to exceed; or Minka's estimate. None keeps min(n, d).
    whiten : bool, default=False
        Scale each score to unit variance. Components beyond `rank_` give 0.
    svd_solver : {"auto", "covariance_eigh", "full", "arpack", "randomized"}, default="auto"
        Every choice is accurate; "auto" is the fastest.
    tol : float, default=0.0
        Loosens the Krylov solver: the relative error allowed in an eigenvalue.
    random_state : int, RandomState or None, default=None
        Seeds the Krylov solver. None gives the same result every time.
    standardize : bool, default=False
        Divide each column by its standard deviation, so that the correlation matrix is analysed.
    ddof : float, default=1
        Variances have the divisor ``sum(weights) - ddof``.
    backend : str or None, default=None
        Where the work runs, such as "numpy", "cupy" or "auto". None follows `arraypca.get_config`.
    copy, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted for compatibility. They have no effect, and the input is never changed.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Unit eigenvectors, each with its largest entry positive.
    explained_variance_, singular_values_ : array of shape (n_components,)
    explained_variance_ratio_, cumulative_variance_ratio_ : array of shape (n_components,)
        Each eigenvalue's share of the total variance, and the running sum.
    loadings_ : array of shape (n_features, n_components)
        The correlation of each column with each score.
    mean_, scale_ : array of shape (n_features,)
        `scale_` is None without `standardize`.
    noise_variance_ : float
        The mean of the eigenvalues that were not kept.
    rank_ : int
        How many of the kept components stand above rounding noise.
    n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    solver_, backend_ : str
        What really ran.

    Examples
    --------
    >>> pca = PCA(1).fit([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])
    >>> pca.components_.round(6), pca.explained_variance_.round(6)
    (array([[0.6, 0.8]]), array([25.]))
    """

    __module__ = "arraypca"
    _state: State

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        standardize: bool = False,
        ddof: float = 1,
        backend: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.standardize = standardize
        self.ddof = ddof
        self.backend = backend

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit afresh to an array, data frame, sparse matrix, file-backed array, Dask collection or iterator.

        `sample_weight` holds frequencies: 2 counts a row twice, and 0 leaves it out. `y` is ignored.
        """
        request = request_of(self)
        source = open_source(X, sample_weight, self.backend)
        names = feature_names(source)
        fitted, summary = pipeline.fit(source, request)
        warn_of_constant_columns(fitted, source.names)
        state = State(
            request, summary if summary.covariance.ndim == 2 else None, fitted, source.home, source.names
        )
        return self._adopt(state, names, source.backend_name)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The result is that of one `fit` to all the rows so far.

        Calls from several threads take turns.
        """
        request = request_of(self)
        source = open_source(X, sample_weight, self.backend)
        if request.fixed_count is not None and request.fixed_count > source.n_columns > 0:
            raise ValueError(
                f"n_components={request.fixed_count} is more than the n_features={source.n_columns} of X."
            )
        with TURNS.of(self):
            return self._add(source, request)

    def fit_moments(self, moments: Moments) -> Self:
        """Fit afresh to the rows that a `Moments` summarizes."""
        if not isinstance(moments, Moments):
            raise TypeError(
                f"fit_moments takes Moments, not {type(moments).__name__}. Use Moments.of(X), or fit."
            )
        request = request_of(self)
        summary, names, home = contents_of(moments)
        backend = resolve(backend_name(self.backend), home)
        fitted = pipeline.fit_summary(summary, request, backend)
        warn_of_constant_columns(fitted, names)
        state = State(request, summary, fitted, home, names)
        return self._adopt(state, textual(names), backend.name)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit`, then `transform`."""
        if is_stream(X):
            raise TypeError(
                "fit_transform reads the data twice, and an iterator can be read once. Call fit, then transform "
                "each batch."
            )
        self.fit(X, sample_weight=sample_weight)
        return self._scores(X)

    def transform(self, X: Any) -> Array:
        """Return the scores, of shape (n_samples, n_components), in the library and on the device of X."""
        fitted = self._usable_model()
        if (
            is_few_rows(X, self.backend)
            and X.shape[1] == fitted.n_columns
            and "feature_names_in_" not in self.__dict__
        ):
            scores = model.project_few(fitted, X, self.whiten)
            if scores is not None and scores.size:
                return scores
        return self._scores(X)

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows, in the original units, that have the scores X."""
        fitted = self._usable_model()
        scores = _require_rows(open_source(X, None, self.backend, width=fitted.n_columns))
        if scores.n_columns != fitted.n_components:
            raise ValueError(
                f"X has {scores.n_columns} columns, but inverse_transform takes the scores of the "
                f"{fitted.n_components} components."
            )
        return model.reconstruct(fitted, scores, self.whiten)

    def score_samples(self, X: Any) -> Array:
        """Return each row's log-likelihood under probabilistic PCA, in the original units."""
        return likelihood.log_likelihoods(*self._model_and(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `score_samples`."""
        values = self.score_samples(X)
        if not is_array(values):  # A Dask array.
            return float(values.mean())
        backend = backend_of(values)
        with backend.active():
            return float(backend.xp.mean(values))

    def hotelling_t2(self, X: Any) -> Array:
        """Return each row's Hotelling T²: the sum of its squared scores over their variances."""
        return model.hotelling_t2(*self._model_and(X))

    def reconstruction_error(self, X: Any) -> Array:
        """Return each row's squared distance from the kept components, Q; in standardized units if fitted so."""
        return model.reconstruction_error(*self._model_and(X))

    def get_covariance(self) -> Array:
        """Return the covariance under probabilistic PCA, in the original units."""
        return self._representable(likelihood.covariance(self._model()))

    def get_precision(self) -> Array:
        """Return the inverse of `get_covariance`; if that is singular, warn and return the pseudo-inverse."""
        return self._representable(likelihood.precision(self._model()))

    @property
    def loadings_(self) -> Array:
        loadings = pipeline.loadings_of(self._model())
        return self._state.at_home(loadings)

    def save(self, path: _store.PathLike) -> None:
        """Write a file that `arraypca.load` opens. An earlier file is replaced only by a whole new one."""
        self._require_fitted()
        state, names = self._state, self.__dict__.get("feature_names_in_")
        solved = state.model is not None or not self.__dict__.keys().isdisjoint(ATTRIBUTES)
        contents = saved.as_saved(
            state, self._model() if solved else None, None if names is None else [*map(str, names)]
        )
        parameters = {name: getattr(self, name) for name in NAMES}
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = state.request.seed
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        contents.header.update(parameters=parameters, ran_on=self.backend_, output=output)
        _store.write(path, contents)

    def _add(self, source: Source, request: Request) -> Self:
        if not self.__sklearn_is_fitted__():
            names = feature_names(source)
            state = State(request, pipeline.summarize(source), None, source.home, source.names)
            return self._adopt(state, names, source.backend_name)
        earlier = self._state
        self._check_columns(source, self.n_features_in_)
        labels = pooled_names(earlier.names, source.names, "This batch")
        if earlier.summary is None:
            raise ValueError(
                f"partial_fit cannot continue this fit, whose {self.solver_} solver kept no covariance matrix. "
                'Fit with svd_solver="covariance_eigh", or use partial_fit from the start.'
            )
        summary = moments.combine(earlier.summary, pipeline.summarize(source))
        state = State(request, summary, None, earlier.home, labels)
        return self._adopt(state, self.__dict__.get("feature_names_in_"), source.backend_name)

    def _adopt(self, state: State, names: Sequence[str] | None, ran_on: str) -> Self:
        """Replace the whole fit. Everything that can fail comes first."""
        shapes = state.model or state.summary
        assert shapes is not None
        attributes = {} if state.model is None else state.attributes(self.backend)
        for name in (*ATTRIBUTES, "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes)
        self._state, self.backend_ = state, ran_on
        self.n_samples_, self.n_features_in_ = shapes.n_rows, shapes.n_columns
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)
        return self

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This PCA instance is not fitted yet. Call 'fit' or 'partial_fit' first.")

    def _model(self) -> model.Model:
        self._require_fitted()
        return self._state.edited(self.backend, partial(getattr, self))

    def _usable_model(self) -> model.Model:
        """As in scikit-learn, attributes set by hand are enough to transform with."""
        if not self.__sklearn_is_fitted__():
            needed = (
                {"components_", "mean_", "explained_variance_"} if self.whiten else {"components_", "mean_"}
            )
            if needed <= self.__dict__.keys():
                return assembled(self.__dict__)
        return self._model()

    def _scores(self, X: Any) -> Array:
        scores = model.project(*self._model_and(X), self.whiten)
        # The data frame that `set_output` asks for cannot hold a device's array.
        framed = is_array(scores) and _get_output_config("transform", self)["dense"] != "default"
        return move(scores, HOST) if framed else scores

    def _model_and(self, X: Any) -> tuple[model.Model, Source]:
        fitted = self._usable_model()
        source = open_source(X, None, self.backend, width=fitted.n_components)
        self._check_columns(source, fitted.n_columns)
        return fitted, _require_rows(source)

    def _check_columns(self, source: Source, expected: int) -> None:
        check_names(self, source)
        if source.n_columns != expected:
            raise ValueError(
                f"X has {source.n_columns} features, but PCA is expecting {expected} features as input."
            )

    def _representable(self, matrix: Array) -> Array:
        precision = self._model().precision
        sizes, limits = np.diagonal(matrix), np.finfo(precision)
        if sizes.max() > limits.max or 0 < sizes.max() < limits.tiny:
            raise moments.out_of_range_error(precision)
        return self._state.at_home(matrix)

    @property
    def _n_features_out(self) -> int:
        return int(self.components_.shape[0])

    def __getattr__(self, name: str) -> Any:
        # Reached only for what is not set: after `partial_fit`, results are solved for on first use.
        if name == "loadings_":
            self._model()  # Repeats the property's own error, which Python would hide.
        if name in ATTRIBUTES and self.__sklearn_is_fitted__():
            return self._state.attributes(self.backend)[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        fitted = self.__sklearn_is_fitted__()
        return sorted({*object.__dir__(self), *ATTRIBUTES} if fitted else super().__dir__())

    def __getstate__(self) -> dict[str, Any]:
        values = dict(super().__getstate__())
        if state := values.get("_state"):
            plain = _store.as_plain(saved.as_saved(state, state.model, state.names))
            values = {**state.attributes_read, **values, "_state": plain}
        # Device arrays cannot be unpickled without their device.
        for name in ATTRIBUTES:
            if is_array(values.get(name)):
                values[name] = move(values[name], HOST)
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        if "_state" in values:
            values = {**values, "_state": saved.from_pickle(values["_state"])}
        super().__setstate__(values)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.array_api_support = True
        return tags


def restore_pca(contents: _store.Saved) -> PCA:
    header = contents.header
    pca = PCA(**{name: header["parameters"][name] for name in NAMES})
    pca._adopt(saved.from_saved(contents), header["names"], header["ran_on"])  # noqa: SLF001
    pca.set_output(transform=header["output"])
    return pca


def _require_rows(source: Source) -> Source:
    if source.n_rows == 0:
        raise ValueError(
            f"Found array with 0 sample(s) (shape=(0, {source.n_columns})), but at least 1 is required."
        )
    return source
