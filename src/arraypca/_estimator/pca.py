"""`PCA`."""

from typing import Any, ClassVar, Self

from .._backends import HOST, Array, at_home, backend_of, is_array, resolve
from .._backends.tracing import is_traced, untraced
from .._config import backend_name
from .._core import likelihood, model
from .._core.accumulator import Accumulator, accumulate, fit_accumulated
from .._core.clipping import fit_clipped, unclipped
from .._core.fit import fit, fit_summary
from .._core.weighting import kept_columns, narrow_model, narrow_request, narrow_source
from .._sources import is_stream, open_source
from .columns import feature_names, textual
from .export import exported_pca
from .fitted import Fitted
from .locks import LOCKS
from .moments import Moments, contents_of
from .parameters import column_weights_of, request_of
from .principal import Principal
from .projection import Projection, projection_of


class PCA(Principal):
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
        The relative error that an iteration may leave in an eigenvalue. 0 keeps the full accuracy.
    random_state : int, RandomState or None, default=None
        Seeds the iterations. None gives the same result every time.
    standardize : bool, default=False
        Divide each column by its standard deviation, so that the correlation matrix is analysed.
    clip : float, optional
        With `standardize`, values beyond this many deviations are set to it, in `fit` and `transform`, as by
        scanpy's ``scale(max_value=clip)``. Sparse data stays sparse. `scale_` is that of the values before
        clipping, and `mean_` after. The rows are read twice, so they cannot come as a stream.
    center : bool, default=True
        False takes moments about 0. `mean_` is then 0, `singular_values_` are those of X, `standardize`
        divides by each column's root mean square, and loadings are cosines.
    column_weights : array of shape (n_features,), optional
        After centring and standardizing, each column is multiplied by the root of its weight. 0 leaves it
        out, even if it holds NaN: its components and loadings are 0, and `inverse_transform` gives NaN.
    ddof : float, default=1
        Variances have the divisor ``n - ddof``, where n is the number of rows that the weights stand for.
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
    _KIND = "pca"
    # With metadata routing, weights come here only on request, as scikit-learn's PCA takes none.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False}
    #: For the pickles of releases that had no such parameters.
    center = True
    column_weights: Any = None
    clip: float | None = None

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
        clip: float | None = None,
        center: bool = True,
        column_weights: Any = None,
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
        self.clip = clip
        self.center = center
        self.column_weights = column_weights
        self.ddof = ddof
        self.backend = backend

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit afresh to an array, data frame, sparse matrix, file-backed array, path, Dask collection or iterator.

        In `sample_weight`, 2 counts a row twice, and 0 leaves it out; the scale of shares does not matter. `y` is
        ignored.
        """
        request = request_of(self, _DEFAULTS)
        if is_stream(X):
            self._refuse_clip("an iterator gives them once")
        source = open_source(X, sample_weight, self.backend)
        names = feature_names(source)
        weights = column_weights_of(self, source.n_columns, source.names)
        request = request._replace(column_weights=weights)
        source, narrow = narrow_source(source, kept_columns(weights)), narrow_request(request)
        if self.clip is not None:
            solved, rows = fit_clipped(source, narrow, float(self.clip)), None
        elif source.rereadable or request.solver != "auto":
            solved, summary = fit(source, narrow)
            rows = Accumulator.after_fit(source, summary)
        else:
            rows = accumulate(None, source)
            solved = fit_accumulated(rows, narrow, source.backend)
        fitted = Fitted(request, rows, source.home, source.names).with_model(solved)
        return self._adopt(fitted, names, source.backend_name)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The result is that of one `fit` to all the rows so far.

        Calls from several threads run one at a time.
        """
        request = request_of(self, _DEFAULTS)
        self._refuse_clip("partial_fit sees them once")
        source = open_source(X, sample_weight, self.backend)
        with LOCKS.of(self):
            earlier = self._state_to_continue()
            weights = column_weights_of(self, earlier.shape[1] if earlier else source.n_columns, source.names)
            return self._add(source, request._replace(column_weights=weights), earlier)

    def fit_moments(self, moments: Moments) -> Self:
        """Fit afresh to the rows that a `Moments` summarizes."""
        if not isinstance(moments, Moments):
            raise TypeError(
                f"fit_moments takes Moments, not {type(moments).__name__}. Use Moments.of(X), or fit."
            )
        request = request_of(self, _DEFAULTS)
        self._refuse_clip("Moments do not hold them")
        summary, names, home = contents_of(moments)
        backend = resolve(backend_name(self.backend), home)
        weights = column_weights_of(self, summary.n_columns, names)
        request, kept = request._replace(column_weights=weights), kept_columns(weights)
        summary = summary if kept is None else summary.to(HOST).columns(kept)
        solved = fit_summary(summary, narrow_request(request), backend)
        fitted = Fitted(request, Accumulator.of_matrix(summary), home, names).with_model(solved)
        return self._adopt(fitted, textual(names), backend.name)

    def _refuse_clip(self, reason: str) -> None:
        if self.clip is not None:
            raise ValueError(
                f"clip needs to read the rows twice, and {reason}. Call fit on data that can be read again, such "
                "as a path, a memory map or a Dask array; or leave clip out."
            )

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit`, then `transform`. A row of weight 0 may hold NaN, and its scores are then NaN."""
        return self._fit_and_transform(PCA.fit, X, sample_weight=sample_weight)

    def score_samples(self, X: Any) -> Array:
        """Return each row's log-likelihood under probabilistic PCA, in the original units."""
        source = self._model_and(X)[1]
        return likelihood.log_likelihoods(unclipped(narrow_model(self._host_model())), source)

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

    @property
    def loadings_(self) -> Array:
        home, fitted = self._fitted_state().home, self._usable_model()
        with fitted.backend.active():
            return at_home(fitted.loadings, home, fitted.precision)

    def projection(self, like: Any = None) -> Projection:
        """Return `transform` as a fixed function that checks no values, for use inside a model.

        Its arrays have the library, device and type of `like`, or else those of `components_`.
        """
        like = self.components_ if like is None else like
        fitted = untraced(self._host_model) if is_traced(like) else self._host_model()
        return projection_of(fitted, self.whiten, like)

    def to_sklearn(self) -> Any:
        """Return the same transform as scikit-learn's own `PCA`, or as a `Pipeline` of a scaler and that.

        It needs no arraypca, and holds NumPy arrays and nothing that only `partial_fit` uses.
        """
        return exported_pca(self, self._host_model(), "PCA")


_DEFAULTS = vars(PCA())
