"""Staging on a stand-in whose copies finish late. On the simulator they finish at once, which hides a missing wait."""

import late_gpu
import numpy as np
import pytest
from oracle import assert_close, assert_same_fit, correlated

from arraypca import PCA
from arraypca._backends import staging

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


def test_one_value_for_each_row_can_be_uploaded():
    blocks = [block.ravel() for block in BLOCKS]
    assert np.array_equal(uploaded(late_gpu.LateLink(), blocks), np.concatenate(blocks))
