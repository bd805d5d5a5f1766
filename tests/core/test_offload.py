"""The logic of GPU offload, on stand-ins. Runs on a real card are in test_cuda.py."""

import late_gpu
import numpy as np
import pandas as pd
import pytest
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca

from arraypca import PCA
from arraypca._backends import HOST, choice, staging
from arraypca._core.moments import merge, summarize_block
from arraypca._sources import open_source
from arraypca._sources.readers import Reader
from arraypca._sources.table import gains_from_gpu

WAITS = ["kernels wait for the copy", "the copy waits for kernels", "the host waits for the copy"]
BLOCKS = [np.arange(12.0).reshape(4, 3) + 100 * number for number in range(10)]


def uploaded(link, blocks):
    seen = []
    for rows in staging.upload(link, blocks):
        link.compute.submit(lambda rows=rows: seen.append(rows.copy()))
        if link.prompt_kernels:
            link.compute.synchronize()
    link.compute.synchronize()
    return np.concatenate(seen)


def downloaded(link, blocks):
    def results():
        for block in blocks:
            result = np.zeros_like(block)
            link.compute.submit(lambda result=result, block=block: np.copyto(result, block))
            yield result

    return staging.download(link, results(), sum(map(len, blocks)))


@pytest.mark.parametrize("stream", [uploaded, downloaded])
@pytest.mark.parametrize("prompt_kernels", [False, True])
def test_blocks_arrive_intact_through_three_buffers(stream, prompt_kernels):
    link = late_gpu.LateLink(prompt_kernels=prompt_kernels)
    assert np.array_equal(stream(link, BLOCKS), np.concatenate(BLOCKS))
    assert link.allocations == 3


@pytest.mark.parametrize("stream", [uploaded, downloaded])
def test_blocks_of_changing_size(stream, rng):
    blocks = [rng.random((size, 3)) for size in (2, 1, 3, 9, 1, 1, 20, 4)]
    assert np.array_equal(stream(late_gpu.LateLink(), blocks), np.concatenate(blocks))


def test_column_major_blocks():
    assert np.array_equal(
        uploaded(late_gpu.LateLink(), map(np.asfortranarray, BLOCKS)), np.concatenate(BLOCKS)
    )


@pytest.mark.parametrize(
    ("stream", "wait"), [*((uploaded, w) for w in WAITS), *((downloaded, w) for w in WAITS[1:])]
)
def test_each_wait_is_needed(stream, wait):
    link = late_gpu.LateLink(omit=wait, prompt_kernels=wait == "kernels wait for the copy")
    assert not np.array_equal(stream(link, BLOCKS), np.concatenate(BLOCKS))


def test_an_abandoned_upload_leaves_no_copy_under_way():
    link = late_gpu.LateLink()
    blocks = staging.upload(link, BLOCKS)
    next(blocks)
    blocks.close()
    assert not link.copies.queue


@pytest.fixture
def gpu(monkeypatch):
    pytest.importorskip("torch")
    from arraypca._backends import torch_

    backend = late_gpu.torch_backend()
    monkeypatch.setattr(torch_, "on_device", lambda _: backend)
    return backend


@pytest.fixture(scope="module")
def rows():
    return correlated(100_000, 60).astype("float32")


def test_streamed_fit_and_transform(gpu, rows):
    pca, expected = PCA(3, backend="torch").fit(rows), PCA(3).fit(rows)
    assert gpu.uploads_started == 3
    assert_same_fit(pca, expected, 1e-5)
    scores = pca.transform(rows)
    assert type(scores) is np.ndarray
    assert_close(scores, expected.transform(rows), 1e-5)
    assert_close(pca.hotelling_t2(rows), expected.hotelling_t2(rows), 1e-5)


def test_checks_that_were_put_off_are_still_made(gpu, rows):
    spoiled = rows.copy()
    spoiled[70_001, 5] = np.nan
    with pytest.raises(ValueError, match="row 70001, column 5"):
        PCA(backend="torch").fit(spoiled)
    close_together = np.where(rows[:, :4] > 3, 1e7, 1e7 + 1).astype("float32")
    assert_eigenvalues(PCA(backend="torch").fit(close_together), svd_pca(close_together)[0])
    tiny = rows[:, :4] * np.float32(1e-25)
    assert_eigenvalues(
        PCA(backend="torch", standardize=True).fit(tiny), svd_pca(rows[:, :4], standardize=True)[0]
    )
    times = (rows[:, :4] * 100).astype("int64") + 1_700_000_000_000_000_001
    assert_eigenvalues(PCA(backend="torch").fit(gpu.from_host(times)), svd_pca(times)[0])


def test_many_passes_upload_once_if_the_data_fits(gpu, rows):
    expected = svd_pca(rows)[0]
    assert_eigenvalues(fit_with("krylov", rows, 2, backend="torch"), expected)
    assert gpu.uploads_started == 3
    gpu.free = rows.nbytes
    assert_eigenvalues(fit_with("krylov", rows, 2, backend="torch"), expected)
    assert gpu.uploads_started > 9


def test_out_of_memory_means_smaller_blocks_then_an_error(gpu, rows):
    gpu.largest_allocation = 500_000
    assert_eigenvalues(PCA(3, backend="torch").fit(rows), svd_pca(rows)[0])
    assert gpu.releases == 2
    gpu.largest_allocation = 100
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ MB.*backend=\"numpy\""):
        PCA(3, backend="torch").fit(rows)
    gpu.largest_allocation = 2**40
    assert_eigenvalues(PCA(3, backend="torch").fit(rows), svd_pca(rows)[0])


@pytest.mark.parametrize("weights", [None, np.arange(40_000) % 3])
@pytest.mark.parametrize("kind", ["float32", "float64", "int64"])
def test_the_block_loop_never_waits_for_the_device(small_blocks, weights, kind):
    """Tensors on the meta device hold no values, so reading one raises."""
    torch = pytest.importorskip("torch")
    small_blocks(15_000)
    source = open_source(torch.empty((40_000, 7), dtype=getattr(torch, kind), device="meta"), weights)
    summary = source.reduce(lambda block: summarize_block(False, False, True, block), merge)
    assert (summary.covariance.shape, summary.covariance.device.type) == ((7, 7), "meta")
    images = source.reduce(lambda block: block.scatter_times(summary.centre, np.ones((7, 2))), torch.add)
    assert images.shape == (7, 2)


def test_auto_uses_a_gpu_only_for_a_job_that_gains(gpu, monkeypatch, rows):
    from arraypca._sources import table

    monkeypatch.setattr(choice, "_any_gpu", lambda: gpu)
    assert PCA(2, backend="auto").fit(rows[:1000]).backend_ == "numpy"
    monkeypatch.setattr(HOST, "workers", lambda _: 2)
    large = Reader(np.broadcast_to(np.float32(1), (5_000_000, 1000)))
    assert choice.resolve("auto", HOST, gains_from_gpu(large, None)) is gpu
    monkeypatch.setattr(table, "gains_from_gpu", lambda *_: True)
    assert PCA(2, backend="auto").fit(rows).backend_ == gpu.name
    monkeypatch.setattr(choice, "_any_gpu", lambda: None)
    assert PCA(2, backend="auto").fit(rows).backend_ == "numpy"


def test_a_blank_among_integers_is_not_cast_on_the_way(gpu, rng):
    frame = pd.DataFrame(rng.integers(0, 100, (100_000, 20))).astype("Int32")
    frame.iloc[-1, 3] = pd.NA
    with pytest.raises(ValueError, match="NaN at row 99999, column 3"):
        PCA(2, svd_solver="full", backend="torch").fit(frame)


def test_one_value_for_each_row_can_be_uploaded():
    blocks = [block.ravel() for block in BLOCKS]
    assert np.array_equal(uploaded(late_gpu.LateLink(), blocks), np.concatenate(blocks))
