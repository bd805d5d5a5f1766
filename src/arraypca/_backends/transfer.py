"""Moving arrays, and results made of arrays, from wherever they are."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import array_api_compat as compat
import numpy as np

from .base import Array, Backend
from .choice import backend_of, is_array
from .host import HOST

T = TypeVar("T")


def namespace(array: Array) -> Any:
    """Of any array, even a traced one."""
    if type(array) is np.ndarray:
        return HOST.xp
    if is_tensor(array):  # PyTorch's compiler warns of the cache in `array_namespace`.
        import array_api_compat.torch

        return array_api_compat.torch
    return HOST.xp if isinstance(array, np.ndarray | np.generic) else compat.array_namespace(array)


def is_tensor(data: Any) -> bool:
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def move(array: Array, target: Backend, dtype: str | None = None) -> Array:
    """The array at `target`, in `dtype` if given. It may share memory with the original."""
    origin = backend_of(array)
    if origin is target:
        return array if dtype is None else target.cast(array, dtype)
    # Narrow before moving and widen after, since one side may have no float64.
    if dtype in ("float32", "complex64"):
        array = origin.cast(array, dtype)
    array = target.adopt(array, origin)
    return array if dtype is None else target.cast(array, dtype)


def in_c_order(matrix: Array) -> Array:
    """Flattening is the array API's way to ask for that."""
    xp = namespace(matrix)
    return xp.reshape(xp.reshape(matrix, (matrix.shape[0] * matrix.shape[1],)), matrix.shape)


def at_home(array: Array | None, home: Backend, precision: str) -> Array:
    """A result for the caller, in the type of results unless `home` lacks it."""
    return None if array is None else move(array, home, precision if home.has_float64 else "float32")


def move_all(value: T, target: Backend) -> T:
    """`move` every array in a nest of tuples and named tuples. A download waits for its device only once."""
    away = [array for array in arrays_in(value) if backend_of(array) is not target]
    if not away:
        return value
    origin, downloaded = backend_of(away[0]), {}
    if target is HOST:
        together = [array for array in away if backend_of(array) is origin]
        downloaded = dict(zip(map(id, together), origin.to_host_all(together), strict=True))

    def moved(item: Any) -> Any:
        if isinstance(item, tuple):
            return getattr(item, "_make", tuple)(map(moved, item))
        return move(downloaded.get(id(item), item), target) if is_array(item) else item

    return cast(T, moved(value))


def arrays_in(value: Any) -> list[Array]:
    if isinstance(value, tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value] if is_array(value) else []


def as_numpy(values: Any) -> Array:
    """An array of any library, or a list, a number or a series, as a NumPy array."""
    return np.asarray(move(values, HOST) if is_array(values) else values)


def with_mask(values: Any) -> Array:
    """As `as_numpy`, but a masked array if anything is masked: in the array itself, its items or its chunks."""
    if isinstance(values, list | tuple) and _holds_special(values):
        items = [*map(with_mask, values)]
        return (np.ma if any(map(np.ma.isMaskedArray, items)) else np).stack(items)
    values = values.compute() if compat.is_dask_array(values) else values
    return values if isinstance(values, np.ma.MaskedArray) else as_numpy(values)


def _holds_special(items: Sequence[Any]) -> bool:
    """Whether NumPy would drop an item's mask, or fail to convert it. A nested list is judged by its first item."""
    # One of each type is enough, and a call for each item would take longer than converting them.
    examples = dict(zip(map(type, items), items, strict=True))
    if any(
        kind is not np.ndarray and not issubclass(kind, np.generic) and hasattr(item, "shape")
        for kind, item in examples.items()
    ):
        return True
    is_nested = any(issubclass(kind, list | tuple) for kind in examples)
    return is_nested and _holds_special(
        [item[0] for item in items if isinstance(item, (list, tuple)) and item]
    )
