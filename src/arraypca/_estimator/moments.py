"""The public face of the core's summary."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self, cast

import numpy as np

from .. import _store
from .._backends import HOST, Array, Backend, as_numpy, at_home, backend_of, is_array
from .._core.fit import measure_covariance
from .._core.summary import Summary, combine, from_covariance, require_representable, reweighted
from .._sources import open_source, pooled_names, require_width
from .._sources.containers import index_of
from .._sources.names import require_same_order


class Moments:
    """An exact summary of rows: their count, mean and covariance.

    Make one with `of` or `from_covariance`, merge with ``+`` or `sum`, weigh with ``*``, and fit with
    `PCA.fit_moments`.

    Examples
    --------
    >>> merged = Moments.of([[0.0], [0.0]]) + Moments.of([[3.0]])
    >>> merged.count, merged.mean, merged.covariance().round(6)
    (3.0, array([1.]), array([[3.]]))
    """

    __module__ = "arraypca"

    _summary: Summary
    _names: Sequence[Any] | None
    _home: Backend
    _holding: Any = classmethod(_store.moments_from)

    def __init__(self) -> None:
        raise TypeError("Make Moments with Moments.of(X) or Moments.from_covariance(matrix, count).")

    @classmethod
    def _with_contents(cls, summary: Summary, names: Sequence[Any] | None, home: Backend) -> Self:
        made = object.__new__(cls)
        made._summary, made._names, made._home = summary, names, home
        return made

    @classmethod
    def _restored(cls, saved: _store.Saved) -> Self:
        return cls._with_contents(cast(Summary, _store.get_summary(saved)), _store.get_names(saved), HOST)

    @classmethod
    def of(cls, X: Any, sample_weight: Any = None) -> Self:
        """Summarize anything that `PCA.fit` takes, on the configured backend. It may have no rows."""
        source = open_source(X, sample_weight)
        return cls._with_contents(measure_covariance(source), source.names, source.home)

    @classmethod
    def from_covariance(cls, matrix: Any, count: float, mean: Any = None) -> Self:
        """Start from a covariance or correlation matrix.

        Parameters
        ----------
        matrix : array or data frame of shape (n_features, n_features)
            Computed with the divisor ``count - 1``.
        count : float
            How many rows it was computed from.
        mean : array of shape (n_features,), optional
            Zero if not given.
        """
        if not isinstance(count, Real) or not 1 < count < math.inf:
            raise ValueError(f"count={count!r} is not valid. Give the number of rows, at least 2.")
        home = backend_of(matrix) if is_array(matrix) else HOST
        values = _on_host(matrix)
        if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
            raise ValueError(f"The matrix has shape {values.shape}, but a covariance matrix is square.")
        centre = np.zeros(len(values)) if mean is None else _on_host(mean).astype(np.float64)
        if centre.shape != (len(values),):
            raise ValueError(f"The mean has shape {centre.shape}, expected ({len(values)},).")
        narrow = values.dtype.kind == "f" and values.itemsize <= 4
        precision = "float32" if narrow or not home.has_float64 else "float64"
        summary = from_covariance(values.astype(np.float64), float(count), centre, 1, precision)
        names = list(matrix.columns) if hasattr(matrix, "columns") else None
        require_same_order(index_of(matrix, 1), index_of(matrix), "the matrix")
        if (labels := index_of(mean)) is not None:
            pooled_names(names, list(labels), "The mean")
        return cls._with_contents(summary, names, home)

    @property
    def count(self) -> float:
        """The sum of the rows' weights."""
        return self._summary.weight

    @property
    def mean(self) -> Array:
        """The weighted mean of each column."""
        self._summary.divisor(0)
        with self._summary.backend.active():
            return at_home(self._summary.centre.mean, self._home, self._summary.precision)

    def covariance(self, ddof: float = 1) -> Array:
        """Return the covariance matrix with the divisor that `PCA` has for this `ddof`."""
        summary = self._summary
        with summary.backend.active():
            matrix = summary.covariance * (summary.weight / summary.divisor(ddof))
            require_representable(summary)
            return at_home(matrix, self._home, summary.precision)

    def save(self, path: _store.PathLike) -> None:
        """Write a file that `arraypca.load` opens. Only such a file is replaced, and only by a whole new one."""
        _store.write(path, self._saved(self._names and _store.encoded(list(self._names))))

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        require_width(self._summary.n_columns, other._summary.n_columns, "The second Moments")
        names = pooled_names(self._names, other._names, "The second Moments")
        return self._with_contents(combine(self._summary, other._summary), names, self._home)

    def __radd__(self, other: object) -> "Moments":
        # How `sum` starts, and a loop that forgets.
        return self if isinstance(other, Real) and other == 0 else NotImplemented

    def __mul__(self, factor: float) -> "Moments":
        """Multiply every row's weight, so that ``m = 0.97 * m + Moments.of(batch)`` forgets."""
        if not isinstance(factor, Real):
            return NotImplemented
        if not 0 <= factor < math.inf:
            raise ValueError(
                f"Moments cannot be multiplied by {factor}. Weights must be finite and not negative; to forget, use "
                "a factor between 0 and 1."
            )
        return self._with_contents(reweighted(self._summary, float(factor)), self._names, self._home)

    __rmul__ = __mul__
    __array_ufunc__ = None  # Or an array of factors would give an array of Moments.

    def __repr__(self) -> str:
        return f"Moments(count={self.count:.15g}, columns={self._summary.n_columns})"

    def __getstate__(self) -> dict[str, Any]:
        return _store.as_plain(self._saved(self._names))

    def __setstate__(self, plain: dict[str, Any]) -> None:
        vars(self).update(vars(self._restored(_store.from_plain(plain))))

    # It never changes, so it is its own copy, and keeps a device's arrays as a pickle cannot.

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _saved(self, names: Sequence[Any] | None) -> _store.Saved:
        saved = _store.Saved("moments", {"names": None if names is None else list(names)}, {})
        _store.put_summary(saved, self._summary)
        return saved


def _on_host(values: Any) -> Array:
    array = as_numpy(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Expected real numbers, but got values of type {array.dtype}.")
    return array


def contents_of(moments: Moments) -> tuple[Summary, Sequence[Any] | None, Backend]:
    """The summary, the names of its columns, and where results belong."""
    return moments._summary, moments._names, moments._home  # noqa: SLF001
