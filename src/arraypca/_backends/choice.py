"""From a name or an array to a backend, without importing a library just to recognize its arrays."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

import array_api_compat as compat
import numpy as np

from .._errors import BackendUnavailableError
from .base import Array, Backend
from .host import HOST

_INSTALL = {
    "cupy": 'pip install "cupy-cuda13x[ctk]", or "cupy-cuda12x[ctk]" for a CUDA 12 driver',
    "torch": "pip install torch",
    "jax": "pip install jax",
}
_NAMES = ("numpy", "cupy", "torch", "torch:cuda", "jax")


def _library(name: str) -> Any:
    return import_module(f".{name}_", __package__)


def is_array(data: object) -> bool:
    """Whether the data is an array that a backend can work on as it is."""
    return hasattr(data, "__array_namespace__") or compat.is_torch_array(data) or compat.is_cupy_array(data)


def backend_of(array: Array) -> Backend:
    if type(array) is np.ndarray or isinstance(array, np.ndarray | np.generic):
        return HOST
    if compat.is_torch_array(array):
        backend: Backend = _library("torch").of(array)
    elif compat.is_cupy_array(array):
        backend = _library("cupy").of(array)
    elif compat.is_jax_array(array):
        backend = _library("jax").of(array)
    else:
        backend = _portable(compat.array_namespace(array), array.device)
    return backend


@cache
def _portable(xp: Any, device: Any) -> Backend:
    return Backend("input", xp, device, HOST)


def _named(name: str) -> Backend:
    if name == "numpy":
        return HOST
    library, _, device = name.partition(":")
    try:
        module = _library(library)
    except (ImportError, OSError) as error:
        raise BackendUnavailableError(
            f"{library} cannot be imported ({str(error).strip()}). Install it: {_INSTALL[library]}."
        ) from error
    backend: Backend = module.named(device)
    return backend


def gpu_is_started() -> bool:
    return f"{__package__}.cupy_" in sys.modules


def resolve(name: str, home: Backend, gains_from_gpu: bool = False) -> Backend:
    """The backend that runs a job on data living at `home`. Only "auto" looks at `gains_from_gpu`."""
    if name == "auto" and gains_from_gpu and not home.accelerated:
        return _any_gpu() or home
    # A name without a device number leaves data on the device where it is.
    if name in ("input", "auto") or name == home.name.rstrip("0123456789").removesuffix(":"):
        return home
    try:
        return _named(name)
    except BackendUnavailableError as error:
        raise BackendUnavailableError(
            f"backend={name!r} is not usable. {error} "
            'To run on the CPU instead, use backend="numpy"; on a model, set_params(backend="numpy").'
        ) from error.__cause__


def _any_gpu() -> Backend | None:
    try:
        return _named("cupy")
    except BackendUnavailableError:
        return None


def backend_status() -> dict[str, str | None]:
    """For each backend's name, None if it is usable, else the cause and the remedy."""
    status: dict[str, str | None] = dict.fromkeys(_NAMES)
    for name in _NAMES:
        try:
            _named(name)
        except BackendUnavailableError as error:
            status[name] = str(error)
    return status


def available_backends() -> list[str]:
    """Return the backends that can run on this machine, found by importing and trying each.

    ``"input"`` and ``"auto"`` choose among these, so they always work and are not listed.
    """
    return [name for name, problem in backend_status().items() if problem is None]
