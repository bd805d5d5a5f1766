"""What PyTorch must be asked for on CUDA and on Apple's GPUs. The tensors are on the CPU, and the calls are watched."""

import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca

from arraypca import PCA
from arraypca import _kernels as kernels
from arraypca._core.measure import summarize_block
from arraypca._core.summary import merge
from arraypca._sources import open_source

torch = pytest.importorskip("torch")


def running_as(kind, monkeypatch):
    from arraypca._backends import torch_

    backend = getattr(torch_, kind)(torch.device("cpu"))
    backend.accelerated, backend.native_kernels = True, None
    monkeypatch.setattr(torch_, "on_device", lambda _: backend)
    return backend


@pytest.mark.parametrize(("solver", "shape"), [("qr", (300, 210)), ("gram", (20, 210))])
def test_cuda_takes_the_svd_that_suits_ill_conditioned_matrices(monkeypatch, solver, shape):
    backend, svd, drivers = running_as("TorchCudaBackend", monkeypatch), torch.linalg.svd, []
    monkeypatch.setattr(backend, "adopt", lambda array, origin: backend.from_host(origin.to_host(array)))
    monkeypatch.setattr(torch.cuda, "current_stream", torch.cpu.current_stream)
    monkeypatch.setattr(torch.cpu.Stream, "synchronize", lambda _: None, raising=False)
    monkeypatch.setattr(
        torch.linalg,
        "svd",
        lambda *given, driver=None, **rest: (drivers.append(driver), svd(*given, **rest))[1],
    )
    values = correlated(*shape)
    assert_eigenvalues(fit_with(solver, torch.tensor(values), 3), svd_pca(values)[0])
    assert set(drivers) == {"gesvd"}


class Products(torch.overrides.TorchFunctionMode):
    """Of each product: the length of its sums, and whether its left operand is contiguous."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function.__name__ in ("matmul", "__matmul__", "mm", "bmm"):
            self.seen.append((arguments[0].shape[-1], arguments[0].is_contiguous()))
        return function(*arguments, **options or {})


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("solver", "shape"), [("covariance", (70_000, 20)), ("gram", (40, 40_000)), ("krylov", (60, 40_000))]
)
def test_apple_gpus_get_no_product_that_is_reported_to_be_wrong(monkeypatch, solver, shape, order):
    running_as("AppleBackend", monkeypatch)
    values = np.asarray(correlated(*shape), "float32", order)
    rows, expected = torch.from_numpy(values), PCA(3).fit(values)
    with Products() as products:
        pca = fit_with(solver, rows, 3)
        scores, errors = pca.transform(rows), pca.reconstruction_error(rows)
        restored = pca.inverse_transform(scores)
    lengths, contiguous = zip(*products.seen, strict=True)
    assert max(lengths) < 32_767
    assert all(contiguous)
    assert_eigenvalues(pca, svd_pca(values)[0])
    assert_close(errors, expected.reconstruction_error(values), 1e-4)
    assert_close(restored, expected.inverse_transform(expected.transform(values)), 1e-4)


@pytest.mark.parametrize("weights", [None, np.arange(40_000) % 3])
@pytest.mark.parametrize("kind", ["float32", "float64", "int64"])
def test_the_block_loop_never_waits_for_the_device(small_blocks, weights, kind):
    """Tensors on the meta device hold no values, so reading one raises."""
    small_blocks(15_000)
    source = open_source(torch.empty((40_000, 7), dtype=getattr(torch, kind), device="meta"), weights)
    summary = source.reduce(lambda block: summarize_block(False, False, True, block), merge)
    assert (summary.covariance.shape, summary.covariance.device.type) == ((7, 7), "meta")
    images = source.reduce(
        lambda block: kernels.scatter(block.centred(summary.centre), np.ones((7, 2))), torch.add
    )
    assert images.shape == (7, 2)
