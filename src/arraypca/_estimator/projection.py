"""A fitted transform as a plain function of arrays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._backends import Array, is_array, namespace
from .._backends.tracing import beside, broadcasting, has_float64
from .._core import model
from .._core.model import Model, affine


@dataclass(frozen=True, eq=False)
class Projection:
    """``(X - mean) @ weights`` over any leading axes. Make one with `PCA.projection`.

    It checks no values, so it runs under autograd, `jit`, `vmap` and export.

    Attributes
    ----------
    mean : array of shape (n_features,)
    weights : array of shape (n_features, n_components)
        Scaling, column weights and whitening are folded in.
    """

    __module__ = "arraypca"

    mean: Array
    weights: Array
    _inverse_weights: Array = field(repr=False)
    #: False for a column of weight 0, if there is one. NaN times 0 would be NaN.
    _kept: Array | None = field(repr=False)

    def __call__(self, X: Array) -> Array:
        """Return the scores of X, of shape (..., n_features)."""
        if isinstance(X, np.ma.MaskedArray) or hasattr(type(X), "columns"):
            raise TypeError(
                "A projection checks neither masks nor column names. Use transform, or a plain array."
            )
        if X.shape[-1] != self.mean.shape[0]:  # One column would be broadcast.
            raise ValueError(f"X has {X.shape[-1]} columns, but the projection takes {self.mean.shape[0]}.")
        rows = X if self._kept is None else namespace(X).where(self._kept, X, self.mean)
        return broadcasting(affine, X)(rows, self.mean, None, self.weights)

    def inverse(self, scores: Array) -> Array:
        """Return the rows that have these scores, of shape (..., n_components)."""
        rows = broadcasting(affine, scores)(scores, None, None, self._inverse_weights, self.mean)
        return rows if self._kept is None else namespace(rows).where(self._kept, rows, float("nan"))


def projection_of(fitted: Model, whiten: bool, like: Any) -> Projection:
    if not is_array(like):
        raise TypeError(
            f"like must be an array of NumPy, CuPy, PyTorch or JAX, not a {type(like).__name__}. "
            "Pass one of those that the projection will take."
        )
    xp, gain = namespace(like), fitted.preparation.gain
    dtype = like.dtype
    if "float" not in str(dtype):
        dtype = xp.__array_namespace_info__().default_dtypes()["real floating"]
    arrays = (
        fitted.preparation.centre.mean,
        model.projection(fitted, whiten).matrix,
        model.inverse(fitted, whiten).matrix,
    )
    mean, weights, inverse = (beside(np.array(array, order="C"), like, dtype) for array in arrays)
    return Projection(mean, weights, inverse, None if gain is None or gain.all() else beside(gain > 0, like))


def apply_to_traced(fitted: Model, whiten: bool, X: Array, inverse: bool) -> Array:
    """With the types and the precision of `transform` and `inverse_transform`, unlike a bare projection."""
    xp, name, centre = namespace(X), str(X.dtype), fitted.preparation.centre
    is_wide = "float64" in name or ("float" not in name and has_float64(X))
    floats = xp.astype(X, xp.float64 if is_wide else xp.float32, copy=False)
    projection = projection_of(fitted, whiten, floats)
    if inverse or X.shape[-1] != fitted.n_columns:
        return projection.inverse(floats) if inverse else projection(floats)
    # What the type can hold of the mean is subtracted first, which is exact at a large offset.
    if name.rpartition(".")[2] in ("int32", "int64") and np.abs(centre.mean).max() < xp.iinfo(X.dtype).max:
        anchor = centre.mean.round()
        floats = xp.astype(X - beside(anchor.astype(np.int64), X, X.dtype), floats.dtype)
    else:
        anchor = centre.mean.astype(np.float64 if is_wide else np.float32)
        floats = floats - beside(anchor, floats)
    remainder = beside((centre.anchor - anchor) + centre.offset, floats, floats.dtype)
    return replace(projection, mean=remainder)(floats)
