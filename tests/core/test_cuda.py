"""Tests that need a real NVIDIA GPU, beyond those that every backend runs."""

import os
import pickle
import subprocess
import sys

import libraries
import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca

from arraypca import PCA
from arraypca._backends.cuda import CudaBackend


@pytest.fixture(scope="module")
def rows():
    """Sorted, so that a block read from the wrong buffer changes the result."""
    values = correlated(400_000, 64).astype("float32")
    return values[np.argsort(values[:, 0])]


@pytest.fixture
def cupy(cuda):
    if cuda.name != "cupy":
        pytest.skip("about CuPy only")
    return sys.modules["cupy"]


@pytest.mark.parametrize("order", ["C", "F"])
def test_streaming_through_reused_buffers(cuda, rows, monkeypatch, order):
    monkeypatch.setattr(CudaBackend, "copied_block_bytes", 5 * 2**20)
    rows = np.asarray(rows, order=order)
    expected = PCA(20).fit(rows)
    for _ in range(3):
        pca = PCA(20, backend=cuda.backend).fit(rows)
        assert_same_fit(pca, expected, 1e-4)
        assert_close(pca.transform(rows), expected.transform(rows), 1e-4)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_decompositions_on_the_device(cuda, solver):
    values = correlated(500, 400)
    values[:, 17] = 2
    assert_same_fit(fit_with(solver, cuda.array(values), 5), PCA(5).fit(values), 1e-7)


def test_tensors_cross_to_cupy_without_the_host(cupy, rows, monkeypatch):
    torch = libraries.find("torch-cuda")
    if isinstance(torch, str):
        pytest.skip(torch)
    from arraypca._backends.torch_ import TorchBackend

    sizes, to_host = [], TorchBackend.to_host
    monkeypatch.setattr(
        TorchBackend, "to_host", lambda self, array: (sizes.append(array.numel()), to_host(self, array))[1]
    )
    pca = PCA(3, backend="cupy")
    scores = pca.fit_transform(torch.convert(rows).requires_grad_())
    assert torch.holds(scores)
    assert pca.backend_ == "cupy"
    assert max(sizes) < 1000
    assert_close(scores, PCA(3).fit_transform(rows), 1e-4)


def test_data_larger_than_the_memory_allowed(cupy, rows):
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    used, expected = pool.used_bytes(), svd_pca(rows)[0]
    try:
        pool.set_limit(pool.total_bytes() + rows.nbytes // 2)
        assert_eigenvalues(PCA(3, backend="cupy").fit(rows), expected)
        pool.free_all_blocks()
        pool.set_limit(pool.total_bytes() + 4096)
        with pytest.raises(MemoryError, match="needs about"):
            PCA(3, backend="cupy").fit(rows)
    finally:
        pool.set_limit(0)
    assert pool.used_bytes() <= used
    assert_eigenvalues(PCA(3, backend="cupy").fit(rows), expected)


def test_tf32_is_not_used(cuda, rows):
    if cuda.name != "torch-cuda":
        pytest.skip("CuPy reads its TF32 setting once, at start")
    matmul = sys.modules["torch"].backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        scores = PCA(3).fit_transform(cuda.convert(rows))
    finally:
        matmul.fp32_precision = before
    assert_close(scores, PCA(3).fit_transform(rows), 1e-5)


def test_a_gpu_model_loads_without_a_gpu_library(cuda, rows):
    pca = PCA(3).partial_fit(cuda.convert(rows[:1000]))
    code = (
        "import pickle, sys; sys.modules.update(cupy=None); "
        "print(pickle.load(sys.stdin.buffer).explained_variance_[0])"
    )
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(pca), env=environment)
    assert float(output) == pytest.approx(svd_pca(rows[:1000])[0][0], rel=1e-4)
