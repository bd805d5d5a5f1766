"""`decompose`: its arguments, and where it runs. The mathematics is in `_core/batched.py`."""

import math
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._backends import (
    HOST,
    Array,
    backend_of,
    is_array,
    is_complex,
    lacks_arithmetic,
    move,
    move_all,
    namespace,
    resolve,
    spans,
    with_mask,
)
from .._backends.resolution import resolution_of
from .._backends.tracing import (
    beside,
    carries_gradient,
    conjugate,
    full_precision,
    has_float64,
    in_double,
    in_single,
    is_single,
    is_traced,
    rounds_products,
)
from .._config import backend_name
from .._core import batched
from .._core.batched import Results
from .._core.summary import LEAST_FREEDOM, out_of_range_error, too_few_rows_error
from .._sources.containers import index_of, is_frame
from .._sources.digits import require_kept_digits
from .._sources.names import require_same_order
from .._sources.readers import reader_for
from .._sources.weights import without_negative_zeros

# On the host, matrices are taken in groups of this size, which stay in the cache. Each takes many calls, so with
# smaller ones the threads queue for the interpreter.
_GROUP_BYTES = 2**22
_THREADED_BYTES = 2**18
_SIGN_BIT = -(2**63)
# The share of a score's deviation that the rounding of long integers may move it by.
_ALLOWED_SHIFT = 1e-4


class Decomposition(NamedTuple):
    """One PCA for each matrix. Every field begins with the leading axes of the data."""

    #: (..., k, d). Each row is a unit vector whose largest entry is real and positive.
    components: Array
    #: (..., k)
    explained_variance: Array
    explained_variance_ratio: Array
    #: (..., d, k): the correlation of each column with each score.
    loadings: Array
    #: (..., d). The scale is 1 without `standardize`.
    mean: Array
    scale: Array
    #: (...): how many of the components stand clear of rounding.
    rank: Array

    def transform(self, X: Array) -> Array:
        """Return the scores, of shape (..., m, k), of rows of shape (..., m, d)."""
        if is_frame(X) or hasattr(type(X), "coords"):
            raise TypeError(
                "A Decomposition does not know the names of its columns. Put them in the order of the fit, and "
                "pass .to_numpy()."
            )
        X = X if _is_followed(X) else _as_array(X)
        with full_precision(self.mean):
            mean, weights = self.mean, (conjugate(self.components) / self.scale[..., None, :]).mT
        if X.ndim < 2 or X.shape[-1] != mean.shape[-1] or (is_complex(X) and not is_complex(mean)):
            raise ValueError(
                f"X is {X.dtype} of the shape {tuple(X.shape)}, but transform takes "
                f"{'real ' * (not is_complex(mean))}(..., rows, {mean.shape[-1]})."
            )
        if _is_followed(X):
            mean, weights = beside(mean, X), beside(weights, X)
        with full_precision(mean):
            scores = (beside(X, mean, mean.dtype) - mean[..., None, :]) @ weights
            return _unless_rounded(scores, self) if _holds_integers(X) else scores


Decomposition.__module__ = "arraypca"


def decompose(
    X: Any,
    n_components: int | None = None,
    *,
    standardize: bool = False,
    center: bool = True,
    ddof: float = 1,
    sample_weight: Any = None,
    backend: str | None = None,
) -> Decomposition:
    """One PCA for each n × d matrix of X. It can be traced, batched and differentiated.

    Parameters
    ----------
    X : array of shape (..., n, d)
        Of NumPy, CuPy, PyTorch, JAX or another array API library. Complex data has the Hermitian covariance,
        and complex components, loadings, mean and scores.
    n_components : int or None, default=None
        None keeps min(n, d).
    standardize, center, ddof
        As in `PCA`.
    sample_weight : array that broadcasts to (..., n), optional
        As in `PCA.fit`, such as an attention mask. A row of weight 0 may hold NaN.
    backend : str or None, default=None
        Where the work runs. An array that is traced or carries a gradient stays in its own library.

    Returns
    -------
    Decomposition
        In the library and on the device of X. When X is traced, a matrix that would raise an error gives NaN.

    Examples
    --------
    >>> decompose([[[0.0, 0.0], [6.0, 8.0]], [[1.0, 5.0], [3.0, 5.0]]], 1).explained_variance.round(6)
    array([[50.],
           [ 2.]])
    """
    resolution = None
    if not is_traced(X):
        require_same_order(index_of(X), index_of(sample_weight), "sample_weight")
        is_real_frame = is_frame(X) and "complex" not in str([*getattr(X, "dtypes", ())])
        resolution = reader_for(X, "numpy").resolution if is_real_frame else None
        X = _as_array(X)
    if _is_followed(sample_weight):
        X = beside(X, sample_weight)
    elif sample_weight is not None and not isinstance(sample_weight, Real):
        sample_weight = _as_array(sample_weight)
    count = _checked_count(X, n_components, standardize, center, ddof)
    options = {"count": count, "standardize": standardize, "center": center, "ddof": ddof}
    options["resolution"] = (
        resolution_of(str(X.dtype).rpartition(".")[2]) if resolution is None else resolution
    )
    if _is_followed(X) or _is_followed(sample_weight):
        with full_precision(X):
            return _decomposed(X, sample_weight, backend, **options)
    with (home := backend_of(X)).active():
        return move_all(_decomposed(home.freely_shaped(X), sample_weight, backend, **options), home)


def _decomposed(X: Array, sample_weight: Any, backend: str | None, **options: Any) -> Decomposition:
    rows, shift = _as_floats(X, options["center"])
    weights = None if sample_weight is None else _weights_for(sample_weight, rows)
    solve: Callable[..., Results] = partial(_solved, **options)
    traced = is_traced(rows) or is_traced(weights)
    if _is_followed(rows) or _is_followed(weights):
        _require_own_backend(backend, rows)
        results = solve(rows, weights)
    else:
        results = _on_backend(solve, rows, weights, backend_name(backend))
    xp = namespace(rows)
    if shift is not None:
        results = results._replace(mean=results.mean + shift)
    # Inside `jax.jit`, even what is computed from a concrete array is traced.
    if traced or is_traced(all_valid := xp.all(results.valid)):
        return Decomposition(*(_blanked(field, results.valid) for field in results[:-1]))
    if not bool(all_valid):
        raise _fault(rows, weights, results.valid, options["ddof"])
    return Decomposition(*results[:-1])


def _unless_rounded(scores: Array, fitted: Decomposition) -> Array:
    """The fit subtracts integers exactly, but its result has only the rounded mean."""
    xp = namespace(scores)
    mean, components, scale, variances = (
        beside(field, scores)
        for field in (fitted.mean, fitted.components, fitted.scale, fitted.explained_variance)
    )
    spacing = float(xp.finfo(mean.dtype).eps) * xp.abs(mean)
    shifts = xp.sum(xp.abs(components) * (xp.where(spacing > 2, spacing, 0.0) / scale)[..., None, :], axis=-1)
    sound = xp.all((shifts <= _ALLOWED_SHIFT * xp.sqrt(variances)) | (variances == 0), axis=-1)
    if is_traced(all_sound := xp.all(sound)):
        return xp.where(sound[..., None, None], scores, math.nan)
    if not bool(all_sound):
        raise ValueError(
            f"These integers are too long for {mean.dtype}, so their scores would be mostly rounding. Subtract a "
            "typical value from each column before decompose and transform, or use PCA, which keeps every digit."
        )
    return scores


def _holds_integers(X: Array) -> bool:
    return "int" in str(X.dtype).rpartition(".")[2][:4]


def _is_followed(values: Any) -> bool:
    """Whether its library records what is done to it, so that it must not leave."""
    return is_traced(values) or carries_gradient(values)


def _as_array(X: Any) -> Array:
    """With NaN for a masked value."""
    if (like := _foreign_in(X)) is not None:
        if not isinstance(X, list | tuple):
            return X
        # Stacked in that library, which keeps the device and any gradient.
        return namespace(like).stack([beside(_as_array(item), like) for item in X])
    if not (isinstance(X, list | tuple | Real) or hasattr(X, "__array__")):
        raise TypeError(
            f"decompose takes a dense array of shape (..., n, d), not a {type(X).__name__}. For sparse "
            "matrices, files and streams, use PCA."
        )
    given, X = X, with_mask(X)
    if is_frame(given) or isinstance(given, list | tuple):
        require_kept_digits(given, X)
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    return X.astype(X.dtype.newbyteorder("="), copy=False)


def _foreign_in(values: Any) -> Array | None:
    """The first array that is not NumPy's. A list that starts with a number holds none."""
    if isinstance(values, list | tuple):
        found = (_foreign_in(item) for item in takewhile(lambda item: not isinstance(item, Real), values))
        return next((array for array in found if array is not None), None)
    is_foreign = not isinstance(values, np.ndarray | np.generic) and (is_traced(values) or is_array(values))
    return values if is_foreign else None


def _checked_count(X: Array, count: Any, standardize: Any, center: Any, ddof: Any) -> int:
    # An export may leave the number of rows open, and the results' shapes then cannot depend on it.
    n_rows = X.shape[-2] if X.ndim > 1 and isinstance(X.shape[-2], int) else math.inf
    if X.ndim < 2 or n_rows < (2 if center else 1) or X.shape[-1] < 1:
        raise ValueError(
            f"X has the shape {tuple(X.shape)}, but decompose takes (..., n, d) with at least two rows and one "
            "column."
        )
    if standardize not in (True, False) or center not in (True, False):
        raise ValueError(f"standardize and center must be True or False, not {standardize!r} and {center!r}.")
    if not (isinstance(ddof, Real) and 0 <= float(ddof) < math.inf):
        raise ValueError(f"ddof must be a number that is not negative, not {ddof!r}.")
    most: int = X.shape[-1] if n_rows == math.inf else min(X.shape[-2:])
    if count is None:
        return most
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise ValueError(
            f"n_components must be None or a count from 1 to min(n, d) = {most}, not {count!r}. A share of the "
            "variance would give each matrix its own count: use PCA for that."
        )
    return int(count)


def _as_floats(X: Array, center: bool) -> tuple[Array, Array | None]:
    """The rows in single or double precision, and what was taken from integers so that they keep their digits."""
    xp, name = namespace(X), str(X.dtype)
    if is_complex(X):
        wide = name.endswith(("128", "256"))
        return xp.astype(X, xp.complex128 if wide else xp.complex64, copy=False), None
    if "float" in name:
        wide = "float64" in name or "float128" in name
        return xp.astype(X, xp.float64 if wide else xp.float32, copy=False), None
    if not _holds_integers(X) and "bool" not in name:
        raise ValueError(f"X holds values of the type {name}, but decompose takes numbers. Convert it first.")
    dtype = xp.float64 if has_float64(X) else xp.float32
    if not center or not name.endswith(("32", "64")):
        return xp.astype(X, dtype), None
    if lacks_arithmetic(X):  # With its first bit reversed, a value keeps its order as a signed one.
        rows, shift = _shifted_integers(xp.astype(X, xp.int64) ^ _SIGN_BIT)
        return xp.astype(rows, dtype), xp.astype(xp.astype(shift ^ _SIGN_BIT, xp.uint64), dtype)
    rows, shift = _shifted_integers(X)
    return xp.astype(rows, dtype), xp.astype(shift, dtype)


def _shifted_integers(X: Array) -> tuple[Array, Array]:
    """The value nearest to 0 in each column's range can be subtracted without overflow."""
    xp = namespace(X)
    least, greatest = xp.min(X, axis=-2), xp.max(X, axis=-2)
    zeros = xp.zeros_like(least)
    shift = xp.maximum(least, zeros) + xp.minimum(greatest, zeros)
    return X - shift[..., None, :], shift


def _weights_for(sample_weight: Any, rows: Array) -> Array:
    if isinstance(sample_weight, np.ndarray) and sample_weight.dtype.kind == "f" and sample_weight.size:
        sample_weight = without_negative_zeros(sample_weight)
        # Shares may be too small for the rows' type, and their scale does not matter.
        sample_weight = sample_weight / (min(1.0, sample_weight.max()) if sample_weight.max() > 0 else 1.0)
    if hasattr(sample_weight, "dtype") and is_complex(sample_weight):
        raise ValueError("sample_weight is complex, but weights must be real. Pass their absolute values.")
    xp = namespace(rows)
    weights, shape = (
        beside(sample_weight, rows, xp.float32 if is_single(rows) else xp.float64),
        tuple(rows.shape[:-1]),
    )
    sizes = zip(weights.shape[::-1], shape[::-1], strict=False)
    if weights.ndim > len(shape) or any(given != 1 and given != needed for given, needed in sizes):
        raise ValueError(
            f"sample_weight has the shape {tuple(weights.shape)}, which does not broadcast to {shape}, one weight "
            "for each row. Add an axis for each that it lacks, as in mask[:, None, :]."
        )
    return xp.broadcast_to(weights, shape)


def _require_own_backend(backend: str | None, rows: Array) -> None:
    library = "torch" if hasattr(rows, "requires_grad") else "jax"
    if backend is not None and backend.partition(":")[0] not in ("input", "auto", library):
        raise ValueError(
            f"X is traced or carries a gradient, which backend={backend!r} would lose. Leave the backend out."
        )


def _solved(rows: Array, weights: Array | None, **options: Any) -> Results:
    if not isinstance(options["resolution"], float):
        options["resolution"] = beside(options["resolution"], rows, rows.dtype)
    with full_precision(rows):
        if not rounds_products(rows):
            return batched.pca(rows, weights, **options)
        results = batched.pca(in_double(rows), None if weights is None else in_double(weights), **options)
        return Results._make([*map(in_single, results[:-2]), results.rank, results.valid])


def _on_backend(solve: Callable[..., Results], rows: Array, weights: Array | None, name: str) -> Results:
    home = backend_of(rows)
    runner = resolve(name, home)
    if runner is home and home is not HOST:
        with home.active():
            return solve(rows, weights)
    if not (is_single(rows) or runner.has_float64):
        wide, narrow = ("complex128", "complex64") if is_complex(rows) else ("float64", "float32")
        raise TypeError(
            f"The data needs {wide}, which backend {runner.name!r} does not have on this device. Convert the data "
            f'to {narrow}, or use backend="numpy".'
        )
    with home.active(), runner.active():
        rows, weights = move_all((rows, weights), runner)
        return move_all(_in_groups(solve, rows, weights) if runner is HOST else solve(rows, weights), home)


def _in_groups(solve: Callable[..., Results], rows: Array, weights: Array | None) -> Results:
    """Along the first axis that is longer than 1, on the host's threads."""
    axis = next((axis for axis, size in enumerate(rows.shape[:-2]) if size > 1), None)
    if axis is None or rows.nbytes <= _THREADED_BYTES:
        return solve(rows, weights)
    length, workers = rows.shape[axis], HOST.workers(0)
    step = max(1, min(length * _GROUP_BYTES // rows.nbytes, math.ceil(length / workers)))

    def solve_group(span: slice) -> Results:
        index = (slice(None),) * axis + (span,)
        return solve(rows[index], None if weights is None else weights[index])

    parts = HOST.run(solve_group, spans(length, step), workers if length >= workers else 1)
    return Results(*(np.concatenate(field, axis) for field in zip(*parts, strict=True)))


def _blanked(field: Array, valid: Array) -> Array:
    valid = valid[(..., *[None] * (field.ndim - valid.ndim))]
    return namespace(field).where(valid, field, 0 if _holds_integers(field) else math.nan)


def _fault(rows: Array, weights: Array | None, valid: Array, ddof: float) -> ValueError:
    """Why the first matrix that is not valid is not."""
    item = tuple(np.argwhere(~move(valid, HOST))[0].tolist())
    values = move(rows[(*item, ...)], HOST)
    shares = np.ones(len(values)) if weights is None else move(weights[(*item, ...)], HOST)
    subject = f"X{list(item)}" if item else "X"
    if len(faults := np.flatnonzero(~(np.isfinite(shares) & (shares >= 0)))):
        return ValueError(
            f"The weight of row {[*item, int(faults[0])]} is {shares[faults[0]]}. Weights must be finite and not "
            "negative; 0 leaves a row out."
        )
    if len(cells := np.argwhere(~np.isfinite(values) & (shares > 0)[:, None])):
        kind = "NaN" if np.isnan(values[tuple(cells[0])]) else "infinity"
        return ValueError(
            f"Input X contains {kind} at index {[*item, *cells[0].tolist()]}. Fill in the value, or give its row "
            "a sample_weight of 0. A masked value counts as NaN."
        )
    if (sample_size := float(batched.in_rows(shares).sum())) * (1 - LEAST_FREEDOM) <= ddof:
        return too_few_rows_error(f"The rows of {subject}", sample_size, ddof)
    return ValueError(f"In {subject}: {out_of_range_error(values.real.dtype.name)}")
