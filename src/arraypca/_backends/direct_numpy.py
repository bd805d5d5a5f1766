"""NumPy as the host's namespace. The functions that a fit calls most skip wrappers that cost more than they do."""

from typing import Any

import numpy as np

from .base import Array


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__array_namespace_info__":
        raise AttributeError(name)
    value = globals()[name] = getattr(np, name)
    return value


def sum(x: Array, /, *, axis: Any = None, **options: Any) -> Array:
    return np.add.reduce(x, axis, **options)


def max(x: Array, /, *, axis: Any = None, **options: Any) -> Array:
    return np.maximum.reduce(x, axis, **options)


def min(x: Array, /, *, axis: Any = None, **options: Any) -> Array:
    return np.minimum.reduce(x, axis, **options)


def any(x: Array, /, *, axis: Any = None, **options: Any) -> Array:
    return np.bool(np.count_nonzero(x)) if axis is None else np.logical_or.reduce(x, axis, **options)


def reshape(x: Array, /, shape: Any) -> Array:
    return x.reshape(shape)


def cumulative_sum(x: Array, /, **options: Any) -> Array:
    return np.cumulative_sum(x, **options) if options else x.cumsum()


def flip(x: Array, /, *, axis: int | None = None) -> Array:
    return x[..., ::-1] if axis == -1 else np.flip(x, axis)


def argmax(x: Array, /, **options: Any) -> Array:
    return x.argmax(**options)


def astype(x: Array, dtype: Any, /, **options: Any) -> Array:
    return x.astype(dtype, **options)


def nonzero(x: Array, /) -> Array:
    return x.nonzero()
