import gc
import os
import sys
from contextlib import ExitStack

# Both are read on import. The second keeps JAX from taking most of a GPU that other libraries need too.
os.environ.setdefault("SCIPY_ARRAY_API", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")  # For sharded arrays.
# Idle threads sleep at once. Spinning, they would take the cores from the other test processes.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import cuda_simulator
import libraries
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import arraypca
from arraypca._backends import backend_of
from arraypca._kernels.extension import INSTRUCTION_SETS

if not INSTRUCTION_SETS:  # Otherwise the warning about them would fail whichever test came first.
    os.environ["ARRAYPCA_KERNELS"] = "portable"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: needs an NVIDIA GPU")
    config.addinivalue_line("markers", "simulated: runs on the CUDA simulator, which is not a GPU")
    for name in libraries.DEMANDED:
        if name not in libraries.NAMES:
            raise pytest.UsageError(
                f"ARRAYPCA_TEST_BACKENDS lists {name!r}, which is not in {libraries.NAMES}"
            )
        if isinstance(reason := libraries.find(name), str):
            raise pytest.UsageError(f"ARRAYPCA_TEST_BACKENDS demands a backend that is absent. {reason}")


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks through every imported library.


def pytest_terminal_summary(terminalreporter):
    if cuda_simulator.is_running():
        terminalreporter.write_line("CuPy ran on the CUDA simulator. This was not a run on a GPU.")


def _parameters(names):
    marks = dict.fromkeys(libraries.CUDA, pytest.mark.cuda) | {libraries.SIMULATED: pytest.mark.simulated}
    return [pytest.param(name, marks=marks.get(name, ())) for name in names]


def _require(name):
    found = libraries.find(name)
    if isinstance(found, str):
        pytest.skip(found)
    return found


@pytest.fixture(params=_parameters(libraries.NAMES))
def library(request):
    """Each array library and device in turn."""
    return _require(request.param)


@pytest.fixture(params=_parameters(["numpy", "torch", "jax", *libraries.CUDA]))
def target(request):
    """Each library that `backend=` can name."""
    return _require(request.param)


@pytest.fixture(params=_parameters(libraries.CUDA))
def cuda(request):
    return _require(request.param)


@pytest.fixture(params=_parameters(["cupy", libraries.SIMULATED]))
def cupy(request):
    """The module, on a card and on the simulator."""
    _require(request.param)
    return sys.modules["cupy"]


@pytest.fixture(params=_parameters([libraries.SIMULATED]))
def simulated(request, monkeypatch):
    """CuPy on the simulator, whose settings a test may change."""
    _require(request.param)
    for name, value in vars(cuda_simulator.settings).items():
        monkeypatch.setattr(cuda_simulator.settings, name, value)
    return sys.modules["cupy"]


@pytest.fixture
def on_its_device(library):
    """For tests of the core's own functions, whose callers enter the device."""
    with backend_of(library.array([0.0])).active():
        yield


@pytest.fixture(params=["float32", "float64"])
def dtype(request, library):
    if request.param == "float64" and not library.has_float64:
        pytest.skip(f"{library.name} has no float64")
    return np.dtype(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_blocks(monkeypatch):
    """Call with a length, so that little data makes many blocks. The test fails if it gets a longer one, or none."""
    from arraypca._config import limited
    from arraypca._sources.readers.base import ALL, Reader

    asked, made, make = [], [], Reader._make

    def watched(reader, values, window, *rest):
        if asked:
            made.append(values.shape[0 if window.columns == ALL else 1] <= asked[-1])
        return make(reader, values, window, *rest)

    monkeypatch.setattr(Reader, "_make", watched)
    with ExitStack() as stack:
        yield lambda length: (asked.append(length), stack.enter_context(limited(block_length=length)))
    assert all(made)
    assert made or not asked


@pytest.fixture
def passes(monkeypatch):
    """A list that grows by one for each pass of a fit over the data."""
    from arraypca._sources.local import LocalSource

    counted = []
    for name in ("reduce", "reduce_columns"):
        read = getattr(LocalSource, name)
        monkeypatch.setattr(LocalSource, name, lambda *given, read=read: (counted.append(1), read(*given))[1])
    return counted


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    monkeypatch.delenv("ARRAYPCA_BACKEND", raising=False)
    yield
    arraypca.set_config(backend=None, progress=None)


@pytest.fixture
def one_pair(monkeypatch):
    """For a test of what a report says, which need not wait for the plots of further pairs of components."""
    monkeypatch.setattr("arraypca._analysis.output.report.figures._COMPONENTS_OFFERED", ((np.inf, 2),))
