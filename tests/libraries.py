"""The array libraries and devices that tests run on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import cuda_simulator
import numpy as np
import pytest

SIMULATED = "cupy-simulated"
CUDA = ("cupy", "torch-cuda", SIMULATED)
NAMES = ("numpy", "numpy-readonly", "strict", "strict-no-float64", "torch", "jax", *CUDA)
DEMANDED = [name for name in os.environ.get("ARRAYPCA_TEST_BACKENDS", "").replace(" ", "").split(",") if name]


@dataclass(frozen=True)
class Library:
    name: str
    #: From a NumPy array to one of this library, on its device.
    convert: Callable
    #: The `backend=` value that offloads to it, if it has one.
    backend: str | None = None
    has_float64: bool = True

    @property
    def finest(self):
        return np.float64 if self.has_float64 else np.float32

    def array(self, values, dtype=None):
        """Floats take the finest type that the library has, unless one is given."""
        values = np.asarray(values)
        return self.convert(
            values.astype(dtype or (self.finest if values.dtype.kind == "f" else values.dtype))
        )

    def holds(self, array):
        example = self.array(np.zeros(1))
        return type(array) is type(example) and array.device == example.device


class _Optional:
    """A library whose absence skips only the tests that call it, so that a file's CUDA tests still run."""

    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *given, **options: getattr(pytest.importorskip(self._module), name)(*given, **options)


polars = import_module("polars") if find_spec("polars") else _Optional("polars")


def to_numpy(array):
    """Written apart from the package's own transfers, so that it can check them."""
    if isinstance(array, np.ndarray | np.generic):
        return np.asarray(array)
    library = type(array).__module__.partition(".")[0]
    if library == "cupy":
        return array.get()
    if library == "torch":
        return array.cpu().numpy()
    if library == "array_api_strict":
        import array_api_strict

        return np.asarray(array.to_device(array_api_strict.Device("CPU_DEVICE")))
    return np.asarray(array)


def _readonly(values):
    values = values.view()
    values.flags.writeable = False
    return values


@cache
def find(name):
    """The library, or the reason why it is absent."""
    try:
        return _load(name)
    except (ImportError, RuntimeError, AssertionError) as error:
        return f"{name} is not available: {str(error).strip().splitlines()[0]}"


def _load(name):
    if name.startswith("numpy"):
        return Library(name, np.asarray, "numpy") if name == "numpy" else Library(name, _readonly)
    if name.startswith("strict"):
        import array_api_strict as xp

        device = xp.Device("device1" if name == "strict" else "no_float64")
        return Library(name, lambda values: xp.asarray(values, device=device), None, name == "strict")
    if name.startswith("torch"):
        import torch

        device = "cpu" if name == "torch" else "cuda"
        torch.ones(1, device=device)
        return Library(name, lambda values: torch.tensor(values, device=device), name.replace("-", ":"))
    if name == "jax":
        import jax

        return Library(name, jax.numpy.asarray, "jax", jax.config.jax_enable_x64)
    if name == SIMULATED:
        return _simulated()
    if SIMULATED in DEMANDED:
        raise RuntimeError("the simulator has taken its place, and is not a GPU")
    import cupy

    cupy.ones((2, 2)) @ cupy.ones((2, 2))
    return Library(name, cupy.asarray, "cupy")


def _simulated():
    if SIMULATED not in DEMANDED:
        raise RuntimeError("it replaces CUDA for the whole process, so ARRAYPCA_TEST_BACKENDS must list it")
    cuda_simulator.start()
    import cupy

    def convert(values):
        # Device 0 stays current, so CuPy refuses any work on these arrays that does not enter their device.
        with cupy.cuda.Device(1):
            return cupy.asarray(values)

    return Library(SIMULATED, convert, "cupy:1")
