"""The fused kernels on PyTorch's tensors: on a card, and on the simulator, whose kernels can read CPU tensors."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import cuda_simulator
import libraries
import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca

from arraypca import PCA

torch = pytest.importorskip("torch")


@pytest.fixture
def device(cupy, monkeypatch):
    """On the simulator, CPU tensors take the CUDA backend, and PyTorch's streams are only numbers."""
    if not cuda_simulator.is_running():
        if isinstance(reason := libraries.find("torch-cuda"), str):
            pytest.skip(reason)
        return "cuda"
    from arraypca._backends import torch_

    backend, streams = torch_.TorchCudaBackend(torch.device("cpu")), [SimpleNamespace(cuda_stream=0)]
    backend.index, backend.accelerated, backend.queued = 0, True, True
    monkeypatch.setattr(torch_, "on_device", lambda _: backend)

    @contextmanager
    def entered(stream):
        streams.append(stream)
        yield
        streams.pop()

    monkeypatch.setattr(torch.cuda, "Stream", lambda: SimpleNamespace(cuda_stream=4242))
    monkeypatch.setattr(torch.cuda, "stream", entered)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda _: SimpleNamespace(synchronize=lambda: None, **vars(streams[-1]))
    )
    return "cpu"


@pytest.fixture
def launched(device, monkeypatch):
    """Each kernel's name, and the address of the rows that it was given."""
    from arraypca._kernels.cuda import fused

    seen, launch = [], fused.launch
    monkeypatch.setattr(
        fused,
        "launch",
        lambda name, z, *rest: (seen.append((name, z.values.data_ptr())), launch(name, z, *rest)),
    )
    return seen


@pytest.mark.parametrize("width", [20, 140])
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64", "int16"])
def test_tensors_are_read_where_they_lie(device, launched, dtype, layout, width):
    rows = torch.tensor(20 * correlated(700, width), device=device).to(getattr(torch, dtype))
    rows = {"C": rows, "F": rows.T.contiguous().T, "strided": rows.repeat_interleave(2, 1)[:, ::2]}[layout]
    values, weights = rows.double().cpu().numpy(), np.arange(700) % 3 + 1
    pca = PCA(4).fit(rows, sample_weight=weights)
    scores = pca.transform(rows)
    read = {name for name, address in launched if address == rows.data_ptr()}
    assert read >= ({"moments", "project"} if width <= 128 else {"centre"})
    assert scores.device == pca.components_.device == rows.device
    assert_eigenvalues(pca, svd_pca(values, weights)[0])
    centred = values - np.average(values, axis=0, weights=weights)
    assert_close(scores, centred @ pca.components_.double().cpu().numpy().T, 1e-5)


def test_every_normal_bfloat16_is_decoded_exactly(device):
    from arraypca._backends import backend_of
    from arraypca._kernels import Block
    from arraypca._kernels.cuda import fused

    rows = torch.arange(-(2**15), 2**15, dtype=torch.int16, device=device).view(torch.bfloat16)[:, None]
    ones = torch.ones((1, 1), dtype=torch.float64, device=device)
    scores = fused.project(Block(backend_of(rows), rows, "float64"), ones)
    assert np.array_equal(scores.cpu().numpy(), rows.cpu().double().numpy(), equal_nan=True)


def test_work_goes_on_the_callers_stream(device):
    values = correlated(200_000 if device == "cuda" else 500, 20).astype("float32")
    source, stream = torch.tensor(values, device=device), torch.cuda.Stream()
    PCA(2).fit_transform(source)  # Past the first-use check, and with the upload finished.
    with torch.cuda.stream(stream):
        if device == "cuda":  # The rows are late, so a kernel on any other stream would read too soon.
            torch.cuda._sleep(10**8)
            pca = PCA(2).fit(source * 2)
        else:
            with cuda_simulator.recording() as record:
                (pca := PCA(2)).fit_transform(source * 2)
            assert {handle for _, handle in record.launches} == {4242}
        assert_eigenvalues(pca, 4 * svd_pca(values)[0])


def test_a_lazily_negated_tensor_keeps_its_sign(device):
    values = correlated(300, 5)
    rows = torch.tensor(values * 1j, device=device).conj().imag
    assert rows.is_neg()
    assert_close(PCA(2).fit(rows).mean_, -values.mean(axis=0), 1e-13)


def test_without_cupy_the_portable_kernels_run(device, launched, monkeypatch):
    from arraypca._backends import torch_

    rows = torch.tensor(correlated(300, 5), device=device)
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(
        torch_.of(rows), "native_kernels", torch_.TorchCudaBackend(rows.device).native_kernels
    )
    assert_eigenvalues(PCA(2).fit(rows), svd_pca(correlated(300, 5))[0])
    assert not launched
