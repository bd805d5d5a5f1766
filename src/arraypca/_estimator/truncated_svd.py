"""`TruncatedSVD`."""

from typing import Any, Self

import numpy as np

from .. import _store
from .._backends import Array, as_numpy, at_home
from .._core.model import Model
from .._core.request import Request
from .._core.uncentred import fit_uncentred
from .._sources import open_source
from .columns import feature_names
from .export import exported
from .fitted import model_of
from .parameters import check_parameters, seed_of
from .transformer import Transformer

_ARRAYS = ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_")


class TruncatedSVD(Transformer):
    """The leading singular vectors of rows that are not centred, a replacement for scikit-learn's.

    Parameters
    ----------
    n_components : int or float, default=2
        A count, at most the number of columns; with fewer rows than that, as many are kept as there are rows. Or
        the share that `explained_variance_ratio_` is to exceed in all.
    algorithm : {"randomized", "arpack"}, default="randomized"
        Both are accurate. "randomized" takes the fastest solver, and "arpack" is as in `PCA`.
    tol : float, default=0.0
        The relative error that an iteration may leave in a squared singular value. "arpack" squares it first.
    random_state : int, RandomState or None, default=None
        Seeds the iterations. None gives the same result every time.
    backend : str or None, default=None
        Where the work runs. None follows `arraypca.get_config`.
    n_iter, n_oversamples, power_iteration_normalizer
        Accepted for compatibility. They have no effect.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The right singular vectors, each with its largest entry positive.
    singular_values_ : array of shape (n_components,)
    explained_variance_, explained_variance_ratio_ : array of shape (n_components,)
        The variance of each score, with the divisor n, and its share of the columns'. These need not descend.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    solver_, backend_ : str
        What really ran.

    Examples
    --------
    >>> svd = TruncatedSVD(1).fit([[3.0, 4.0], [0.0, 0.0]])
    >>> svd.components_.round(6), svd.singular_values_.round(6)
    (array([[0.6, 0.8]]), array([5.]))
    """

    __module__ = "arraypca"
    _KIND = "truncated_svd"
    _RESULTS = _ARRAYS
    _seed: int

    def __init__(
        self,
        n_components: int | float = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
        backend: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.backend = backend

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit afresh to anything that `PCA.fit` takes. `y` is ignored."""
        check_parameters(self, "TruncatedSVD")
        source = open_source(X, None, self.backend)
        names, count = feature_names(source), self.n_components
        count = float(count) if count < 1 else int(count)
        if source.n_rows and count <= source.n_columns:
            count = min(count, source.n_rows)
        request = Request(count, ddof=0, tol=float(self.tol), seed=seed_of(self.random_state), center=False)
        if self.algorithm == "arpack" and source.rereadable:
            request = request._replace(solver="arpack")
        fitted, variances, ratios = fit_uncentred(source, request)
        with fitted.backend.active():
            arrays = (fitted.components, fitted.singular_values, variances, ratios)
            results = {
                name: at_home(array, source.home, fitted.precision)
                for name, array in zip(_ARRAYS, arrays, strict=True)
            }
        return self._adopt(results, fitted.solver, source.backend_name, request.seed, names, source.names)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit`, then `transform`."""
        return self._fit_and_transform(TruncatedSVD.fit, X)

    def save(self, path: _store.PathLike) -> None:
        """Write a file that `arraypca.load` opens. Only such a file is replaced, and only by a whole new one."""
        if "solver_" not in self.__dict__:
            raise self._not_fitted()
        arrays = {f"svd/{name[:-1]}": as_numpy(getattr(self, name)) for name in _ARRAYS}
        self._write(path, _store.Saved(self._KIND, {"solver": self.solver_}, arrays), self._seed)

    def to_sklearn(self) -> Any:
        """Return the same transform as scikit-learn's own `TruncatedSVD`, which needs no arraypca."""
        size = self._usable_model().n_columns
        arrays = {name: np.array(as_numpy(getattr(self, name))) for name in _ARRAYS if name in self.__dict__}
        return exported(self, "TruncatedSVD", {**arrays, "n_features_in_": size})

    @classmethod
    def _restored(cls, contents: _store.Saved) -> Self:
        header = contents.header
        results = {name: contents.arrays[f"svd/{name[:-1]}"] for name in _ARRAYS}
        made = cls._unfitted_from(contents)
        names, labels = header["names"], _store.get_names(contents)
        return made._adopt(results, header["solver"], header["ran_on"], 0, names, labels)  # noqa: SLF001

    def _adopt(
        self, results: dict[str, Array], solver: str, ran_on: str, seed: int, names: Any, labels: Any
    ) -> Self:
        facts = {"n_features_in_": results["components_"].shape[1], "solver_": solver, "backend_": ran_on}
        return self._replace_results({**results, **facts, "_seed": seed}, names, labels)

    def _usable_model(self) -> Model:
        if "components_" not in self.__dict__:
            raise self._not_fitted()
        return model_of(self.components_)
