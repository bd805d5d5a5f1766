"""A fitted transform as a plain function of arrays."""

import sys
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

import numpy as np

from .._backends import Array, as_numpy, dtype_name, is_array, namespace
from .._backends.tracing import beside, has_float64, within_library
from .._backends.transfer import is_tensor
from .._core import model
from .._core.model import Model, affine, column_deviations, shows_in_scores
from .._kernels.clipping import clip

# The rounding of the mean may move a score by so many roundings of its deviation, which spares a subtraction.
_ALLOWED_ROUNDINGS = 16


@dataclass(frozen=True, eq=False)
class Projection:
    """``(X - mean) @ weights`` over any leading axes. Make one with `PCA.projection`.

    It checks no values, so it runs under autograd, `jit`, `vmap` and export. If the PCA clips, so does this. It is
    a JAX pytree, provided that JAX was imported before it was made or loaded.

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
    #: What `mean` lacks of the true one, if the mean is so large that its rounding could show in the scores.
    _remainder: Array | None = field(default=None, repr=False)
    #: For integers too long for `mean`'s type: the whole part of the true mean, and the rest.
    _split_mean: tuple[Array, Array] | None = field(default=None, repr=False)
    #: The type of results, if it is too narrow for the arrays above.
    _dtype: Any = field(default=None, repr=False)
    #: The lower and the upper one, of centred rows.
    _bounds: tuple[Array, Array] | None = field(default=None, repr=False)

    def __call__(self, X: Array) -> Array:
        """Return the scores of X, of shape (..., n_features)."""
        is_plain = (
            is_tensor(X) or type(X) is np.ndarray
        )  # For one row, each further check is much of the time.
        if not is_plain and (
            np.ma.isMaskedArray(X) or hasattr(type(X), "columns") or hasattr(type(X), "dims")
        ):
            raise TypeError(
                "A projection checks neither masks nor column names. Use transform, or a plain array."
            )
        if X.shape[-1] != self.mean.shape[0]:  # One column would be broadcast.
            raise ValueError(f"X has {X.shape[-1]} columns, but the projection takes {self.mean.shape[0]}.")
        if is_plain and self._kept is self._split_mean is self._dtype is self._bounds is None:
            return affine(X, self.mean, self._remainder, self.weights)
        return within_library(self._scores, X)(X)

    def _scores(self, X: Array) -> Array:
        mean, remainder = self.mean, self._remainder
        if self._split_mean is not None and "float" not in str(X.dtype):
            xp, (whole, mean), remainder = namespace(X), self._split_mean, None
            X = xp.astype(xp.astype(X, whole.dtype) - whole, mean.dtype)
        rows = X if self._kept is None else namespace(X).where(self._kept, X, mean)
        if self._bounds is not None:
            rows = rows - mean if remainder is None else rows - mean - remainder
            rows, mean, remainder = clip(rows, *self._bounds), None, None
        scores = affine(rows, mean, remainder, self.weights)
        return scores if self._dtype is None else namespace(scores).astype(scores, self._dtype)

    def inverse(self, scores: Array) -> Array:
        """Return the rows that have these scores, of shape (..., n_components)."""
        return within_library(self._rows, scores)(scores)

    def _rows(self, scores: Array) -> Array:
        xp = namespace(scores)
        scores = scores if self._dtype is None else xp.astype(scores, self.mean.dtype)
        rows = affine(scores, None, None, self._inverse_weights, self.mean)
        rows = rows if self._kept is None else xp.where(self._kept, rows, float("nan"))
        return rows if self._dtype is None else xp.astype(rows, self._dtype)

    def to_torch(self) -> Any:
        """Return the same function as a ``torch.nn.Module``, which also has `inverse`.

        Its arrays are buffers, so they follow ``to`` and ``state_dict``, and no optimizer changes them. They are
        copies in the projection's type: on its device if it is PyTorch's, and else on the CPU.
        """
        import torch

        from .torch_module import ProjectionModule

        def wide(array: Array) -> Array:
            return as_numpy(array).astype(np.float64)

        mean, weights = wide(self.mean), wide(self.weights)
        floats = {"weight": weights.T, "inverse_weight": wide(self._inverse_weights).T, "mean": mean}
        # A small mean is subtracted from the scores instead of the rows, which spares a pass over them.
        offset = mean if self._remainder is None else wide(self._remainder)
        floats["bias"] = -offset @ weights
        if self._remainder is not None:
            floats["anchor"] = mean
        if self._bounds is not None:
            floats["lower"], floats["upper"] = (offset + wide(bound) for bound in self._bounds)
        dtype, device = (
            getattr(torch, dtype_name(self.mean)),
            self.mean.device if is_tensor(self.mean) else "cpu",
        )
        buffers = {
            name: torch.tensor(array.copy("C"), dtype=dtype, device=device) for name, array in floats.items()
        }
        if self._kept is not None:
            buffers["kept"] = torch.tensor(as_numpy(self._kept), device=device)
        return ProjectionModule(buffers)

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        _register_pytree()


def _register_pytree() -> None:
    """Only where JAX is in use, since importing it takes seconds."""
    if "jax" in sys.modules:
        _register_with(sys.modules["jax"])


@cache
def _register_with(jax: Any) -> None:
    arrays = [each.name for each in fields(Projection) if each.name != "_dtype"]
    jax.tree_util.register_dataclass(Projection, data_fields=arrays, meta_fields=["_dtype"])


def projection_of(fitted: Model, whiten: bool, like: Any) -> Projection:
    if not is_array(like):
        raise TypeError(
            f"like must be an array of NumPy, CuPy, PyTorch or JAX, not a {type(like).__name__}. "
            "Pass one of those that the projection will take."
        )
    xp, (centre, _, gain) = namespace(like), fitted.preparation
    defaults = xp.__array_namespace_info__().default_dtypes()
    asked = like.dtype if "float" in str(like.dtype) else defaults["real floating"]
    arrays = centre.mean, model.projection(fitted, whiten).matrix, model.inverse(fitted, whiten).matrix
    candidates = (asked, xp.float32, *([xp.float64] if has_float64(like) else []))
    dtype = next((each for each in candidates if _holds(xp.finfo(each), fitted, *arrays)), None)
    if dtype is None:
        raise ValueError(
            f"The means or the weights of this model are too large or too small for {asked}. Use transform, or "
            "change the units so that values are nearer 1."
        )

    def placed(array: Array) -> Array:
        return beside(np.array(array, order="C"), like, dtype)

    mean = _rounded(centre.mean, xp.finfo(dtype))
    remainder, split_mean = (centre.anchor - mean) + centre.offset, None
    epsilon = float(xp.finfo(dtype).eps)
    matrix = model.projection(fitted).matrix
    # The size of the mean's own scores, or of the terms that cancel in them.
    sizes = np.maximum(np.abs(mean @ matrix), np.hypot.reduce(mean[:, None] * matrix))
    shows = shows_in_scores(
        fitted, np.maximum(sizes, np.abs(remainder @ matrix) / epsilon), _ALLOWED_ROUNDINGS
    )
    if np.abs(mean).max() * epsilon > 1 / 2:
        integers = xp.int64 if has_float64(like) or is_tensor(like) else xp.int32
        # An unsigned value wraps round as it is cast, and so does its anchor.
        whole = np.where(np.abs(mean) < 2.0 ** xp.iinfo(integers).bits, np.round(mean), 0.0)
        wrapped = np.array([int(value) % 2**64 for value in whole], np.uint64).astype(
            f"int{xp.iinfo(integers).bits}"
        )
        split_mean = beside(wrapped, like), placed((centre.anchor - whole) + centre.offset)
    bounds = None
    if fitted.bounds is not None:
        anchor, *edges = fitted.bounds
        largest, middle = float(xp.finfo(dtype).max), (centre.anchor - anchor) + centre.offset
        lower, upper = (placed(np.clip(edge - middle, -largest, largest)) for edge in edges)
        bounds = lower, upper
    _register_pytree()
    return Projection(
        placed(mean),
        placed(arrays[1]),
        placed(arrays[2]),
        None if gain is None or gain.all() else beside(gain > 0, like),
        placed(remainder) if shows else None,
        split_mean,
        None if dtype == asked else asked,
        bounds,
    )


def _holds(limits: Any, fitted: Model, mean: Array, weights: Array, inverse_weights: Array) -> bool:
    """Whether nothing overflows, and the weights that underflow carry little of any score."""
    if not all(
        np.abs(array).max(initial=0) <= float(limits.max) for array in (mean, weights, inverse_weights)
    ):
        return False
    parts = np.abs(weights) * column_deviations(fitted)[:, None]
    spoiled = (column_deviations(fitted) @ (weights != 0)) * float(limits.smallest_normal)
    return bool((spoiled <= parts.sum(axis=0)).all())


def _rounded(values: Array, limits: Any) -> Array:
    """As a type holds them, even one that NumPy lacks."""
    exponents = np.frexp(np.maximum(np.abs(values), float(limits.smallest_normal)))[1]
    spacing = np.ldexp(float(limits.eps), exponents - 1)
    return values if limits.bits >= 64 else np.round(values / spacing) * spacing


def apply_to_traced(fitted: Model, whiten: bool, X: Array, inverse: bool) -> Array:
    """With the types and the precision of `transform` and `inverse_transform`, unlike a bare projection."""
    xp, name = namespace(X), str(X.dtype)
    is_wide = "float64" in name or ("float" not in name and has_float64(X))
    floats = xp.astype(X, xp.float64 if is_wide else xp.float32, copy=False)
    projection = projection_of(fitted, whiten, floats)
    if inverse:
        return projection.inverse(floats)
    return projection(floats if "float" in name or projection._split_mean is None else X)  # noqa: SLF001
