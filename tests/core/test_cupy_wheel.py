"""What the real CuPy package can show without a GPU: names, keywords, dispatch and messages."""

import inspect
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from oracle import correlated

import arraypca
from arraypca import PCA, BackendUnavailableError
from arraypca._backends import backend_of, dtype_name

SOURCE = Path(arraypca.__file__).parent
DATA = correlated(20, 3)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def lookup(root, dotted):
    for name in dotted.split("."):
        root = getattr(root, name)
    return root


def parameters(function):
    try:
        return set(inspect.signature(function).parameters)
    except ValueError:  # Cython keeps the signature in the docstring.
        return set(re.findall(r"\w+", function.__doc__.partition("\n")[0]))


def test_every_name_exists(cupy):
    import cupyx
    from array_api_compat import cupy as xp

    code = "\n".join(path.read_text("utf-8") for path in SOURCE.glob("_[bcs]*/**/*.py"))
    portable = set(re.findall(r"\bxp\.((?:linalg\.)?\w+)", code))
    assert len(portable) > 30
    for name in portable:
        assert lookup(xp, name) is not None
    native = re.sub(r"(from|import) .*", "", (SOURCE / "_backends" / "cupy_.py").read_text("utf-8"))
    for module, name in re.findall(r"\b(cupyx?)\.([\w.]*\w)", native):
        assert lookup(cupy if module == "cupy" else cupyx, name) is not None
    assert hasattr(cupy.ndarray, "mT")


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("ndarray.set", {"stream"}),
        ("ndarray.get", {"stream", "out", "blocking"}),
        ("cuda.Stream.record", set()),
        ("cuda.Stream.wait_event", {"event"}),
        ("cuda.Stream.synchronize", set()),
        ("cuda.Event.synchronize", set()),
        ("cuda.MemoryPool.get_limit", set()),
        ("cuda.MemoryPool.free_bytes", set()),
        ("linalg.qr", {"mode"}),
    ],
)
def test_every_keyword_exists(cupy, name, keywords):
    assert keywords <= parameters(lookup(cupy, name))


def test_an_array_names_its_device_and_is_not_read(cupy):
    memory = cupy.cuda.UnownedMemory(4096, 96, owner=None, device_id=1)
    array = cupy.ndarray((8, 3), "float32", cupy.cuda.MemoryPointer(memory, 0))
    backend = backend_of(array)
    assert (backend.name, backend.index, dtype_name(array)) == ("cupy:1", 1, "float32")
    source = arraypca._sources.open_source(array, backend="cupy")
    assert source.backend is source.home is backend


def test_work_enters_the_device_and_makes_linear_algebra_raise(cupy, monkeypatch):
    import cupyx

    from arraypca._backends import cupy_

    backend, current = cupy_.on_device(1), []

    @contextmanager
    def device(index):
        current.append(index)
        yield
        current.pop()

    monkeypatch.setattr(cupy.cuda, "Device", device)
    with backend.active():
        assert (current, cupyx.geterr()["linalg"]) == ([1], "raise")
    assert (current, cupyx.geterr()["linalg"]) == ([], "ignore")


def test_a_silently_failed_decomposition_is_an_error(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: (np.ones(len(matrix)), matrix * np.nan))
    with pytest.raises(ArithmeticError, match="eigensolver"):
        PCA().fit(DATA)


def test_missing_wheel(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delitem(sys.modules, "arraypca._backends.cupy_", raising=False)
    with pytest.raises(BackendUnavailableError, match=r"pip install 'arraypca\[cuda13\]'.*set_params"):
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
