"""`IncrementalPCA`."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from sklearn.utils import metadata_routing

from .._backends import Array, move
from .._core import streaming
from .._core.problem import Request
from .._sources import Source, open_source
from .columns import feature_names
from .export import exported_pca
from .parameters import check_parameters
from .principal import Principal
from .state import State
from .turns import TURNS

# scikit-learn's default batch has this many rows for each column.
_BATCH_ASPECT = 5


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
        source = open_source(X, None, self.backend)
        names, step = feature_names(source), self._batch_rows(source.n_columns)
        request = self._request(source, step)
        try:
            fitted, tally = streaming.fit_bounded(source, request)
        except MemoryError:
            if not (source.rereadable and source.n_rows and source.n_rows > step):
                raise
            rows = X.tocsr() if hasattr(X, "tocsr") else X
            batches = (rows[start : start + step] for start in range(0, source.n_rows, step))
            fitted, tally = streaming.fit_bounded(open_source(batches, None, self.backend), request)
        return self._adopt(
            State(request, tally, fitted, source.home, source.names), names, source.backend_name
        )

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add a batch of any size, which is checked whatever `check_input` says. Threads take turns."""
        check_parameters(self, "IncrementalPCA")
        source = open_source(X, None, self.backend)
        with TURNS.of(self):
            request = self._state.request if "_state" in self.__dict__ else self._request(source, None)
            if self.n_components not in (None, request.n_components):
                raise ValueError(
                    f"n_components has changed from {request.n_components} to {self.n_components} between "
                    "batches. Set it back, or call fit to start afresh."
                )
            return self._add(source, request, truncate_to=request.fixed_count)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit`, then `transform`."""
        return self._fit_and_transform(X)

    def to_sklearn(self) -> Any:
        """Return the same transform as scikit-learn's own `IncrementalPCA`, which needs no arraypca."""
        return exported_pca(self, self._usable_model(), "IncrementalPCA")

    def _batch_rows(self, n_columns: int) -> int:
        return int(self.batch_size or _BATCH_ASPECT * n_columns)

    def _request(self, source: Source, batch_rows: int | None) -> Request:
        if self.n_components is not None:
            return Request(int(self.n_components))
        if source.n_rows == 0 and batch_rows is None:
            raise ValueError(
                "Found array with 0 sample(s), but with n_components=None the first batch sets the number of "
                "components. Give a count, or start with a batch that has rows."
            )
        return Request(
            min(size for size in (source.n_rows, batch_rows, source.n_columns) if size is not None)
        )

    def _adopt(self, state: State, names: Sequence[str] | None, ran_on: str) -> Self:
        assert state.tally is not None
        summary = state.tally.summary
        with summary.backend.active():
            precision = summary.precision if state.home.has_float64 else "float32"
            variances = move(summary.variances * 1.0, state.home, precision)  # A copy, which may be edited.
        super()._adopt(state, names, ran_on)
        self.var_, self.n_samples_seen_ = variances, summary.n_rows
        self.batch_size_ = self._batch_rows(summary.n_columns)
        return self
