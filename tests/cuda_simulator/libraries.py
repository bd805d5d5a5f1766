"""cuBLAS, cuSOLVER, cuSPARSE and Thrust, as modules in the place of CuPy's wrappers."""

import importlib
import math
import sys
import types

import numpy as np

from . import dense_algebra, sparse_algebra
from .memory import vector
from .runtime import new_handle
from .state import Fault, settings


class _Library(types.ModuleType):
    """A constant that no routine reads only has to differ from the others."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if name.startswith("CU"):
            return vars(self).setdefault(name, new_handle())
        if name.startswith("create"):
            return lambda *_: new_handle()
        if name.startswith(("destroy", "set")):
            return lambda *_: None
        if "buffersize" in name.lower():
            return lambda *_: 1

        def missing(*_):
            raise Fault(f"The simulator has no {self.__name__}.{name}.")

        return missing


def _routine(name, function):
    def call(_handle, *arguments):
        if settings.arithmetic:
            with np.errstate(all="ignore"):
                function(*arguments)

    call.__name__ = name
    return call


def _replace(name, routines, values):
    module = sys.modules[name] = _Library(name)
    vars(module).update({key: _routine(key, function) for key, function in routines.items()}, **values)
    package, _, last = name.rpartition(".")
    setattr(importlib.import_module(package), last, module)


def install():
    _replace("cupy_backends.cuda.libs.cublas", dense_algebra.CUBLAS, dense_algebra.CUBLAS_VALUES)
    _replace("cupy_backends.cuda.libs.cusolver", dense_algebra.CUSOLVER, dense_algebra.CUSOLVER_VALUES)
    _replace("cupy_backends.cuda.libs.cusparse", sparse_algebra.CUSPARSE, sparse_algebra.CUSPARSE_VALUES)


def install_extensions(cupy):
    """The wheel holds these as machine code: Thrust's sorts, and wrappers that link to the real cuSOLVER."""

    def syevj(stack, triangle, with_vectors):
        if math.prod(stack.shape[:-2]) > 32_000:
            raise Fault("cuSOLVER is reported to refuse so long a stack.")
        values, vectors = map(cupy.asarray, np.linalg.eigh(stack.get(), triangle))
        return (values, vectors) if with_vectors else values

    def batched_qr(stack, mode):
        assert mode == "reduced"
        return tuple(map(cupy.stack, zip(*map(cupy.linalg.qr, stack), strict=True)))

    def view(address, dtype, shape):
        return vector(address, math.prod(shape), dtype).reshape(shape)

    def argsort(dtype, order, data, _keys, shape, *_, **__):
        view(order, "int64", shape)[...] = np.argsort(view(data, dtype, shape), kind="stable")

    def sort(dtype, data, _keys, shape, *_, **__):
        view(data, dtype, shape).sort()

    _replace(
        "cupyx.cusolver",
        {},
        {"check_availability": lambda _: True, "syevj": syevj, "_geqrf_orgqr_batched": batched_qr},
    )
    cupy.cuda.thrust.argsort, cupy.cuda.thrust.sort = argsort, sort
