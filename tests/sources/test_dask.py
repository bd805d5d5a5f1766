import os
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from oracle import (
    assert_close,
    assert_eigenvalues,
    assert_same_fit,
    correlated,
    fit_with,
    svd_pca,
    with_singular_values,
)
from platforms import WINE

from arraypca import PCA, Moments
from arraypca._core.measure import summarize
from arraypca._core.summary import merge
from arraypca._sources import open_source

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
dask_ = pytest.importorskip("arraypca._sources.dask_")

DATA = correlated(1000, 6, offset=1e9)
CHUNKS = ((100, 0, 1, 299, 100, 500), (2, 4))


@pytest.fixture(scope="module")
def cluster():
    if WINE and sys.version_info < (3, 13):
        pytest.skip(
            "distributed waits there for Windows' clock to stand still between ticks, and Wine's never does"
        )
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster):
        yield cluster


def test_empty_chunks_and_chunked_columns(client):
    pca = PCA(3, standardize=True).fit(da.from_array(DATA, CHUNKS))
    assert_eigenvalues(pca, svd_pca(DATA, standardize=True)[0])
    assert (type(pca.components_), pca.n_samples_, pca.backend_) == (np.ndarray, 1000, "numpy")


def test_unknown_chunk_sizes(client):
    rows, kept = da.from_array(DATA, CHUNKS), DATA[:, 0] > 1e9
    selected = rows[rows[:, 0] > 1e9]
    pca = PCA(3).fit(selected)
    assert_eigenvalues(pca, svd_pca(DATA[kept])[0])
    assert pca.n_samples_ == kept.sum()
    assert_close(pca.transform(selected).compute(), pca.transform(DATA[kept]), 1e-13)


@pytest.mark.parametrize("kind", ["numpy", "dask array", "column"])
def test_data_frame_with_weights(client, rng, kind):
    weights = rng.integers(0, 3, 1000)
    frame = dd.from_pandas(pd.DataFrame(DATA, columns=list("abcdef")).assign(w=weights), npartitions=7)
    given = {"numpy": weights, "dask array": da.from_array(weights, 300), "column": frame["w"]}[kind]
    pca = PCA(3).fit(frame[list("abcdef")], sample_weight=given)
    assert_eigenvalues(pca, svd_pca(DATA, weights)[0])
    assert list(pca.feature_names_in_) == list("abcdef")


def test_one_pass_on_the_workers_and_a_lazy_transform(client, tmp_path):
    def noted(block):
        with open(tmp_path / "reads", "a") as file:
            print(os.getpid(), file=file)
        return block

    rows = da.from_array(DATA, (100, 6)).map_blocks(noted, meta=DATA[:0])
    pca = PCA(2)
    scores = pca.fit_transform(rows)
    readers = (tmp_path / "reads").read_text().split()
    assert len(readers) == 10
    assert str(os.getpid()) not in readers
    assert scores.chunks == ((100,) * 10, (2,))
    assert_close(scores.compute(), PCA(2).fit_transform(DATA), 1e-11)
    assert pca.score(rows) == pytest.approx(pca.score(DATA))
    assert_close(pca.inverse_transform(scores).compute(), pca.inverse_transform(scores.compute()), 1e-15)


def test_very_wide_data_uses_krylov(client):
    values = with_singular_values(0.7 ** np.arange(30), 200, 20_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(da.Array, "__array__", None)  # Any attempt to gather the rows fails.
        patch.setattr(da.Array, "compute", None)
        rows = da.concatenate(
            [da.from_delayed(part, (50, 20_000), float) for part in client.scatter(np.split(values, 4))]
        )
        pca = PCA(3).fit(rows)
    assert pca.solver_ == "krylov"
    assert_eigenvalues(pca, svd_pca(values)[0], rtol=1e-8)


def test_a_worker_killed_mid_fit(client, tmp_path):
    def die_once(block, block_id=None):
        if block_id[0] == 6 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    pca = PCA(3).fit(da.from_array(DATA, (100, 6)).map_blocks(die_once, meta=DATA[:0]))
    assert (tmp_path / "died").exists()
    assert pca.n_samples_ == 1000
    assert_eigenvalues(pca, svd_pca(DATA)[0])


def test_workers_use_the_configured_backend(target):
    values = (DATA - 1e9 + 3).astype("float32")
    pca = PCA(3, backend=target.backend).fit(da.from_array(values, (500, 6)))
    assert pca.backend_ == target.backend
    assert_same_fit(pca, PCA(3).fit(values), 1e-5)


@pytest.mark.parametrize("solver", ["covariance", "qr"])
def test_refinement_and_moments(solver):
    values = with_singular_values(np.geomspace(1, 1e-7, 6), 1000)
    rows = da.from_array(values, CHUNKS)
    np.testing.assert_allclose(fit_with(solver, rows).explained_variance_, svd_pca(values)[0], rtol=1e-8)
    assert_close(Moments.of(rows).covariance(), np.cov(values.T), 1e-13)


def test_a_bad_value_is_located():
    values = DATA.copy()
    values[650, 3] = np.nan
    with pytest.raises(ValueError, match="row 650, column 3"):
        PCA().fit(da.from_array(values, CHUNKS))
    with pytest.raises(ValueError, match="row 150 of partition 1, column 3"):
        PCA().fit(dd.from_pandas(pd.DataFrame(values), npartitions=2))


def test_weights_stay_with_their_rows_through_a_shuffle(rng):
    weights = (DATA[:, 0] > 1e9) * 5.0 + 0.1
    table = pd.DataFrame(DATA, columns=list("abcdef")).assign(w=weights, key=rng.integers(0, 50, 1000))
    frame = dd.from_pandas(table, npartitions=8).shuffle("key")
    assert_eigenvalues(PCA().fit(frame[list("abcdef")], sample_weight=frame["w"]), svd_pca(DATA, weights)[0])


def test_partitions_must_have_the_declared_columns():
    table = pd.DataFrame(DATA, columns=list("abcdef"))
    frame = dd.from_map(
        lambda order: table[list(order)], ["abcdef", "fedcba"], meta=table[:0], enforce_metadata=False
    )
    with pytest.raises(ValueError, match="same order"):
        PCA().fit(frame)


def test_masked_and_sparse_chunks_side_by_side():
    masked = np.ma.masked_equal(DATA, DATA[50, 3])
    with pytest.raises(ValueError, match="masked value"):
        PCA().fit(da.from_array(masked, (500, 2)))
    sparse = da.from_array(DATA, (500, 2)).map_blocks(scipy.sparse.csr_matrix)
    assert_eigenvalues(PCA().fit(sparse), svd_pca(DATA)[0])


def test_a_merge_can_be_run_again():
    parts = [dask_._Outcome(summarize(open_source(rows)), 500, "numpy") for rows in np.split(DATA - 1e9, 2)]
    for _ in range(2):
        merged = dask_._merge_outcomes(dask_._Opaque(merge), *parts).result
        assert_close(merged.covariance, np.cov((DATA - 1e9).T, ddof=0), 1e-12)
