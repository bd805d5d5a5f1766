"""Each way in which CuPy can be unusable, and its message."""

import sys

import numpy as np
import pytest
from oracle import correlated

import arraypca
from arraypca import PCA, BackendUnavailableError

DATA = correlated(20, 3)


@pytest.fixture
def cupy():
    """The package, which needs no card."""
    return pytest.importorskip("cupy")


def test_a_silently_failed_decomposition_is_an_error(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: (np.ones(len(matrix)), matrix * np.nan))
    with pytest.raises(ArithmeticError, match="eigensolver"):
        PCA().fit(DATA)


def test_missing_wheel(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delitem(sys.modules, "arraypca._backends.cupy_", raising=False)
    with pytest.raises(BackendUnavailableError, match=r'pip install "cupy-cuda13x\[ctk\]".*set_params'):
        PCA(backend="cupy").fit(DATA)
    assert "cupy" not in arraypca.available_backends()


def test_missing_driver(cupy, monkeypatch):
    def no_driver():
        raise cupy.cuda.runtime.CUDARuntimeError(35)

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", no_driver)
    with pytest.raises(BackendUnavailableError, match="nvidia-smi"):
        PCA(backend="cupy").fit(DATA)


def test_missing_device_number(cupy, monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", lambda: 2)
    with pytest.raises(BackendUnavailableError, match="no GPU number 2: CuPy sees 2"):
        PCA(backend="cupy:2").fit(DATA)


def test_missing_toolkit(cupy, monkeypatch):
    from arraypca._backends import cupy_

    def no_toolkit(_):
        raise ImportError("libcublas.so.13: cannot open shared object file")

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", lambda: 99)
    monkeypatch.setattr(cupy_.CupyBackend, "_settings", no_toolkit)
    with pytest.raises(BackendUnavailableError, match=r"libcublas.*toolkit is probably missing"):
        PCA(backend="cupy:98").fit(DATA)
