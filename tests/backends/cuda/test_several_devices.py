"""Two devices, and Dask as the way to use them all."""

import os
import pickle
import sys

import cuda_simulator
import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca

from arraypca import PCA, Moments

DATA = correlated(1000, 6)


@pytest.fixture
def on(cupy):
    """Copies values to the device with a number. Device 0 stays current."""
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two devices")
    return upload


def upload(device, values):
    import cupy

    with cupy.cuda.Device(device):
        return cupy.asarray(values)


def test_score_on_a_device_that_is_not_current(on):
    assert PCA(2).fit(DATA).score(on(1, DATA)) == pytest.approx(PCA(2).fit(DATA).score(DATA), rel=1e-12)


@pytest.mark.parametrize(("home", "runner"), [(0, 1), (1, 0)])
@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_work_on_one_device_for_data_on_the_other(on, cupy, small_blocks, solver, home, runner):
    small_blocks(100)
    values, weights = correlated(250, 220), np.arange(250) % 3
    pca = fit_with(solver, on(home, values), 3, on(runner, weights), backend=f"cupy:{runner}")
    assert_same_fit(pca, PCA(3).fit(values, sample_weight=weights), 1e-7)
    scores = pca.transform(on(home, values))
    assert_close(scores, pca.transform(values), 1e-12)
    assert (scores.device.id, pca.components_.device.id, cupy.cuda.Device().id) == (home, home, 0)


def test_the_solver_is_chosen_from_a_sample_on_the_other_device(on):
    values = correlated(2500, 2400).astype("float32")
    assert_eigenvalues(
        PCA(2, svd_solver="randomized", backend="cupy:0").fit(on(1, values)),
        1 / np.arange(1, 3) * 2500 / 2499,
    )


def test_batches_and_summaries_from_both_devices(on):
    batches, expected = [on(1, DATA[:300]), on(0, DATA[300:700]), on(1, DATA[700:])], svd_pca(DATA)[0]
    growing = PCA(3)
    for batch in batches:
        growing.partial_fit(batch)
    merged = PCA(3).fit_moments(sum(map(Moments.of, batches)))
    for pca in (growing, merged, PCA(3).fit(iter(batches)), pickle.loads(pickle.dumps(growing))):
        assert_eigenvalues(pca, expected)
    assert_close(merged.transform(iter(batches)), PCA(3).fit_transform(DATA), 1e-12)


@pytest.mark.parametrize("solver", ["covariance", "qr"])
@pytest.mark.parametrize("chunks", [(300, 6), (300, 4)])
def test_dask_chunks_on_both_devices(on, chunks, solver):
    da = pytest.importorskip("dask.array")
    rows = da.from_array(DATA, chunks).map_blocks(
        lambda chunk, block_id: on(block_id[0] % 2, chunk), meta=on(0, DATA[:0])
    )
    weights = np.arange(1000) % 3
    pca = fit_with(solver, rows, 3, da.from_array(on(0, weights), 400))
    assert pca.backend_ == "cupy"
    assert_eigenvalues(pca, svd_pca(DATA, weights)[0])
    assert_close(pca.transform(rows).compute(), pca.transform(DATA), 1e-12)
    assert pca.score(rows) == pytest.approx(pca.score(DATA), rel=1e-12)


@pytest.mark.parametrize("chunks", [(300, 6), (300, 4)])
def test_dask_with_sparse_chunks(cupy, chunks):
    from cupyx.scipy.sparse import csr_matrix
    from scipy import sparse

    da = pytest.importorskip("dask.array")
    values = np.where(DATA > 3.5, DATA, 0)
    rows = da.from_array(values, chunks).map_blocks(
        lambda chunk: csr_matrix(sparse.csr_matrix(chunk)), meta=values[:0]
    )
    assert_eigenvalues(PCA(3).fit(rows), svd_pca(values)[0])


def on_the_workers_device(chunk):
    import distributed

    return upload(distributed.get_worker().name, chunk)


def devices_held(dask_worker):
    return {chunk.device.id for chunk in dask_worker.data.values() if hasattr(chunk.device, "id")}


def test_a_cluster_with_one_worker_to_each_device(on, monkeypatch):
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    # Dask moves a CuPy chunk through Numba or RMM. Without its own module for that, it pickles the chunk.
    preload = ["import sys, types; sys.modules['distributed.protocol.cupy'] = types.ModuleType('empty')"]
    if cuda_simulator.is_running():
        preload.append("import cuda_simulator; cuda_simulator.start()")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "preload": preload}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        parts = [
            client.submit(on_the_workers_device, part, workers=[number % 2])
            for number, part in enumerate(np.split(DATA, 4))
        ]
        distributed.wait(parts)
        assert sorted(map(list, client.run(devices_held).values())) == [[0], [1]]
        client.submit(len, parts[0], workers=[1]).result(timeout=60)  # The scheduler may move any chunk.
        rows = da.concatenate([da.from_delayed(part, (250, 6), meta=on(0, DATA[:0])) for part in parts])
        pca = PCA(3).fit(rows)
        assert pca.backend_.startswith("cupy")
        assert_eigenvalues(pca, svd_pca(DATA)[0])
        assert_close(pca.transform(rows).compute(), PCA(3).fit_transform(DATA), 1e-12)
