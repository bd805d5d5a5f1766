"""CUDA backends, on a card or on the simulator, beyond the tests that every backend runs."""

import os
import pickle
import subprocess
import sys

import libraries
import numpy as np
import pandas as pd
import pytest
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca

from arraypca import PCA, decompose
from arraypca._backends import HOST, choice
from arraypca._backends import cuda as cuda_backend
from arraypca._backends.cuda import CudaBackend
from arraypca._sources import local, open_source
from arraypca._sources.readers.array import ArrayReader


@pytest.fixture(scope="module")
def rows():
    """Sorted, so that a block read from the wrong buffer changes the result."""
    values = correlated(400_000, 64).astype("float32")
    return values[np.argsort(values[:, 0])]


@pytest.mark.parametrize("order", ["C", "F"])
def test_streaming_through_reused_buffers(cuda, rows, monkeypatch, order):
    monkeypatch.setattr(CudaBackend, "copied_block_bytes", 5 * 2**20)
    rows = np.asarray(rows, order=order)
    expected = PCA(20).fit(rows)
    for _ in range(1 if cuda.name == libraries.SIMULATED else 3):  # A race needs a card to show.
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
        "import pickle, sys; print(pickle.load(sys.stdin.buffer).explained_variance_[0]); "
        "assert not {'cupy', 'torch'} & set(sys.modules)"
    )
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(pca), env=environment)
    assert float(output) == pytest.approx(svd_pca(rows[:1000])[0][0], rel=1e-4)


def test_checks_that_were_put_off_are_still_made(cuda, rows):
    rows = rows[::4]
    spoiled = rows.copy()
    spoiled[70_001, 5] = np.nan
    with pytest.raises(ValueError, match="row 70001, column 5"):
        PCA(backend=cuda.backend).fit(spoiled)
    close_together = np.where(rows[:, :4] > 3, 1e7, 1e7 + 1).astype("float32")
    assert_eigenvalues(PCA(backend=cuda.backend).fit(close_together), svd_pca(close_together)[0])
    times = (rows[:, :4] * 100).astype("int64") + 1_700_000_000_000_000_001
    assert_eigenvalues(PCA().fit(cuda.convert(times)), svd_pca(times)[0])


def test_a_blank_among_integers_is_not_cast_on_the_way(cuda, rng):
    frame = pd.DataFrame(rng.integers(0, 100, (100_000, 20))).astype("Int32")
    frame.iloc[-1, 3] = pd.NA
    with pytest.raises(ValueError, match="NaN at row 99999, column 3"):
        PCA(2, svd_solver="full", backend=cuda.backend).fit(frame)


def test_auto_uses_a_gpu_only_for_a_job_that_gains(cupy, monkeypatch, rows):
    assert PCA(2, backend="auto").fit(rows[:1000]).backend_ == "numpy"
    monkeypatch.setattr(HOST, "workers", lambda _: 2)
    assert local.gains_from_gpu(ArrayReader(np.broadcast_to(np.float32(1), (5_000_000, 1000))), None)
    monkeypatch.setattr(local, "gains_from_gpu", lambda *_: True)
    assert PCA(2, backend="auto").fit(rows[:1000]).backend_ == "cupy"
    monkeypatch.setattr(choice, "_any_gpu", lambda: None)
    assert PCA(2, backend="auto").fit(rows[:1000]).backend_ == "numpy"


@pytest.mark.parametrize(
    ("solver", "shape"), [("covariance", (300, 260)), ("qr", (300, 260)), ("qr", (30, 260))]
)
def test_matrices_too_large_for_cusolver_are_decomposed_on_the_host(cupy, monkeypatch, solver, shape):
    monkeypatch.setattr(cuda_backend, "_LARGEST_EIGH", 250)
    monkeypatch.setattr(cuda_backend, "_LARGEST_SVD", 250)
    for name in ("eigh", "svd"):
        monkeypatch.setattr(f"array_api_compat.cupy.linalg.{name}", None)
    values = correlated(*shape)
    assert_eigenvalues(fit_with(solver, cupy.asarray(values), 5), svd_pca(values)[0])


def test_a_failed_decomposition_is_not_silent(cupy):
    singular = cupy.zeros((3, 3))
    with choice.backend_of(singular).active(), pytest.raises(np.linalg.LinAlgError):
        cupy.linalg.cholesky(singular)


@pytest.mark.parametrize("frames", ["pandas", "polars"])
def test_scores_as_a_data_frame(cuda, frames):
    pytest.importorskip(frames)
    values, pca = correlated(50, 4), PCA(2).set_output(transform=frames)
    for scores in (pca.fit_transform(cuda.array(values)), pca.transform(cuda.array(values))):
        assert list(scores.columns) == ["pca0", "pca1"]
        assert_close(scores.to_numpy(), PCA(2).fit_transform(values), 1e-12)


def test_a_list_of_batches_is_told_how_to_be_read(cuda):
    with pytest.raises(ValueError, match=r"pass iter\(X\)"):
        PCA().fit([cuda.array(correlated(n_rows, 4)) for n_rows in (5, 6)])


def test_cupy_itself_is_asked_about_tf32(cupy, monkeypatch):
    from cupy._core import _routines_linalg as products

    rows, before = cupy.asarray(correlated(300, 5), "float32"), products.get_compute_type("float32")
    monkeypatch.delenv("CUPY_TF32", raising=False)
    try:
        for setting, precision in ((7, "float64"), (1, "float32")):  # TF32, and the default.
            products.set_compute_type("float32", setting)
            if products.get_compute_type("float32") == setting:  # Older cards have no TF32.
                assert open_source(rows).reduce(lambda block: block.precision, max) == precision
    finally:
        products.set_compute_type("float32", before)


@pytest.fixture
def foreign_pool(cupy):
    """As RMM's allocator: it lends memory that it owns, and raises a plain MemoryError for a large request."""
    usual, refused = cupy.cuda.get_allocator(), []

    def allocate(size):
        if size > 2**23:
            refused.append(size)
            raise MemoryError("std::bad_alloc: out_of_memory")
        owner = usual(size)
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(owner.ptr, size, owner, owner.device_id), 0)

    with cupy.cuda.using_allocator(allocate):
        yield refused


def test_the_retry_works_with_any_allocator(foreign_pool, rows):
    assert_eigenvalues(PCA(3, backend="cupy").fit(rows[:100_000]), svd_pca(rows[:100_000])[0])
    assert foreign_pool


def test_another_allocators_pool_does_not_count_as_used(cupy, foreign_pool, monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "memGetInfo", lambda: (0, 10**10))
    cupy.get_default_memory_pool().free_all_blocks()
    values = correlated(20, 1100)
    assert_eigenvalues(PCA(2).fit(cupy.asarray(values)), svd_pca(values)[0])
    assert choice.resolve("cupy", HOST).free_bytes() >= 10**9


def test_decompose_takes_a_stack_too_long_for_cusolver(cuda, rng):
    values = rng.standard_normal((3, 11_000, 4, 2))
    variances = decompose(cuda.convert(values)).explained_variance
    singular = np.linalg.svd(values - values.mean(axis=2, keepdims=True), compute_uv=False)
    assert_close(variances, singular**2 / 3, 1e-12)
