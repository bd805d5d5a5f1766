"""Single-cell files, labelled arrays, and columns of vectors."""

import subprocess
import sys

import dask
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import polars as pl
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca

from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD, analyze, decompose
from arraypca import _kernels as kernels
from arraypca._backends import HOST
from arraypca._core.measure import summarize
from arraypca._sources import open_source
from arraypca._sources.readers import stored_sparse

DENSE = correlated(150, 60) * (np.random.default_rng(0).random((150, 60)) < 0.2)
DENSE[40:45], DENSE[:, 20] = 0, 0
EXPECTED = svd_pca(DENSE)[0]
pytestmark = pytest.mark.filterwarnings("ignore:::(anndata|zarr)", "ignore:.*(zarr|Zarr)")


@pytest.fixture
def anndata():
    return pytest.importorskip("anndata")


@pytest.fixture(params=["csr", "csc"])
def layout(request):
    return request.param


@pytest.fixture(params=["h5ad", "zarr", "group"])
def stored(request, anndata, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_sparse, "_BLOCK_BYTES", 3000)
    cells = anndata.AnnData(scipy.sparse.csr_matrix(DENSE).asformat(layout))
    if request.param == "zarr":
        import zarr

        cells.write_zarr(tmp_path / "cells.zarr")
        yield anndata.io.sparse_dataset(zarr.open(tmp_path / "cells.zarr", mode="r")["X"])
        return
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    yield backed if request.param == "h5ad" else backed.X.group
    backed.file.close()


def test_a_sparse_matrix_in_a_file(stored):
    pca = PCA(4).fit(stored)
    assert_eigenvalues(pca, EXPECTED)
    assert_close(pca.transform(stored), (DENSE - DENSE.mean(axis=0)) @ pca.components_.T, 1e-12)
    assert_eigenvalues(fit_with("krylov", stored, 4), EXPECTED, 1e-8)
    assert_eigenvalues(IncrementalPCA(4).fit(stored), EXPECTED)
    assert_allclose(TruncatedSVD(2).fit(stored).singular_values_, np.linalg.svd(DENSE)[1][:2])
    assert_close(Moments.of(stored).covariance(), np.cov(DENSE.T), 1e-12)


def test_some_rows_and_columns_of_a_file(stored, layout, rng):
    genes, cells = rng.random(60) < 0.3, rng.integers(0, 3, 150)
    for solver in ["covariance", *["gram"] * (layout == "csc")]:
        pca = fit_with(solver, stored, 4, cells, column_weights=genes)
        assert_eigenvalues(pca, svd_pca(DENSE[:, genes], cells)[0])


def test_analyze_a_file(stored):
    names = analyze(stored, 1, standardize=False).loadings.index
    chosen = [31, 5, 59, 6]
    result = analyze(stored, 2, standardize=False, columns=names[chosen], supplementary=[names[0]])
    scores = PCA(2).fit_transform(DENSE[:, chosen])
    assert_close(result.scores.to_numpy(), scores, 1e-12)
    assert_close(
        result.supplementary_loadings.to_numpy()[0], np.corrcoef(DENSE[:, 0], scores.T)[0, 1:], 1e-12
    )


def write_group(path, matrix):
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})
        file.update({name: getattr(matrix, name) for name in ("data", "indices", "indptr")})


def test_a_file_is_read_a_block_at_a_time(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_sparse, "_BLOCK_BYTES", 2**19)
    matrix = scipy.sparse.random_array((20_000, 200), density=0.5, format=layout, random_state=0)
    write_group(tmp_path / "large.h5", matrix)
    with h5py.File(tmp_path / "large.h5") as file:
        PCA(2).fit(matrix[:10])
        with measured_memory() as memory:
            pca = PCA(2).fit(file)
    assert memory.peak < matrix.data.nbytes
    assert_eigenvalues(pca, np.linalg.eigvalsh(np.cov(matrix.toarray().T))[::-1])


@pytest.mark.skipif(
    not kernels.are_compiled(HOST), reason="the portable kernels hold a result for each thread"
)
def test_a_wide_file_is_summed_in_two_matrices(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_sparse, "_BLOCK_BYTES", 2**21)
    matrix = scipy.sparse.random_array((10_000, 1500), density=0.04, format="csr", random_state=0)
    write_group(tmp_path / "wide.h5", matrix)
    with h5py.File(tmp_path / "wide.h5") as file:
        Moments.of(matrix[:10, :10])
        with measured_memory() as memory:
            summary = summarize(open_source(file))
    assert memory.peak < 2.9 * summary.covariance.nbytes
    assert_close(summary.covariance, np.cov(matrix.toarray().T, ddof=0), 1e-12)


@pytest.mark.parametrize("name", ["indices", "indptr"])
def test_a_malformed_file(layout, name, tmp_path):
    matrix = scipy.sparse.csr_array(DENSE).asformat(layout)
    getattr(matrix, name)[3] = 10**6
    write_group(tmp_path / "bad.h5", matrix)
    with h5py.File(tmp_path / "bad.h5") as file, pytest.raises(ValueError, match="malformed"):
        PCA(2).fit(file)


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix, da.from_array])
def test_anndata_in_memory(anndata, container):
    cells = anndata.AnnData(container(DENSE))
    cells.obs_names = [f"cell {row}" for row in range(150)]
    assert_eigenvalues(PCA(4).fit(cells), EXPECTED)
    assert_eigenvalues(PCA(4).fit(cells[10:]), svd_pca(DENSE[10:])[0])
    assert list(analyze(cells, 2, standardize=False).scores.index) == list(cells.obs_names)
    with pytest.raises(ValueError, match="layers"):
        PCA().fit(anndata.AnnData(obs=cells.obs))


def test_dask_with_sparse_chunks_is_costed_as_sparse():
    rows = da.from_array(DENSE, chunks=(50, 30)).map_blocks(scipy.sparse.csr_matrix)
    assert open_source(rows).density == np.count_nonzero(DENSE[:50]) / 3000
    assert_eigenvalues(PCA(4).fit(rows), EXPECTED)


def test_xarray_computes_each_chunk_once():
    xarray, computed = pytest.importorskip("xarray"), []

    def chunk(part):
        computed.append(1)
        return part

    parts = [
        da.from_delayed(dask.delayed(chunk)(part), part.shape, float) for part in np.array_split(DENSE, 4)
    ]
    field = xarray.DataArray(da.concatenate(parts), dims=("time", "place"))
    pca = PCA(4).fit(field)
    assert len(computed) == 4
    assert_eigenvalues(pca, EXPECTED)
    assert type(pca.transform(field)) is np.ndarray


def test_no_container_library_is_imported():
    program = (
        "import sys, arraypca; rows = [[0, 1], [2, 5], [3, 3]]; arraypca.PCA().fit(rows); arraypca.analyze(rows); "
        "assert not {'anndata', 'xarray', 'h5py', 'zarr', 'torch', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


VECTORS = {
    "polars array": lambda rows: pl.Series(rows),
    "polars list": lambda rows: pl.Series(rows.tolist()),
    "polars frame": lambda rows: pl.DataFrame({"embedding": rows}),
    "pandas series": lambda rows: pd.Series(list(rows)),
    "pandas lists": lambda rows: pd.Series(rows.tolist()),
    "pandas frame": lambda rows: pd.DataFrame({"embedding": list(rows)}),
}


@pytest.mark.parametrize("container", VECTORS)
def test_vectors_are_rows(container):
    rows = VECTORS[container](DENSE)
    assert_allclose(PCA(3).fit(rows).transform(rows).var(axis=0, ddof=1), EXPECTED[:3])
    assert_allclose(analyze(rows, 3, standardize=False).scores.var(), EXPECTED[:3])


def test_vectors_beside_numbers():
    assert_eigenvalues(PCA(3).fit(pl.DataFrame({"a": DENSE[:, 0], "b": DENSE[:, 1:]})), EXPECTED)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
@pytest.mark.parametrize("odd", [[1.0], None])
def test_vectors_of_unequal_length(series, odd):
    with pytest.raises(ValueError, match="row 2 of X"):
        PCA().fit(series([[1.0, 2.0], [3.0, 5.0], odd]))


def test_a_list_of_torch_bfloat16_rows():
    torch = pytest.importorskip("torch")
    rows = torch.tensor(DENSE).bfloat16()
    assert_eigenvalues(PCA(3).fit(list(rows)), svd_pca(rows.double().numpy())[0])


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array, pd.DataFrame, da.from_array])
def test_rows_of_weight_0_may_hold_anything(container, small_blocks):
    small_blocks(40)
    values, weights = DENSE.copy(), np.r_[0, 0, 0, np.ones(147)]
    values[0, 3], values[1, 4] = np.nan, np.inf
    pca = PCA(2)
    with dask.config.set(
        scheduler="synchronous"
    ):  # The threads of an old Dask would not see the blocks' length.
        scores = np.asarray(pca.fit_transform(container(values), sample_weight=weights))
    assert np.isnan(scores[:2]).all()
    assert_close(scores[2:], (DENSE[2:] - DENSE[3:].mean(axis=0)) @ pca.components_.T, 1e-12)


def test_genes_in_another_order_are_refused(anndata, rng):
    cells = anndata.AnnData(rng.normal(size=(20, 4)), var=pd.DataFrame(index=list("abcd")))
    cells.raw = cells
    pca = PCA(2).fit(cells.raw)
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(np.cov(cells.X.T))[:1:-1])
    with pytest.raises(ValueError, match="same order"):
        pca.transform(cells[:, ::-1])
    with pytest.raises(ValueError, match="in their order"):
        PCA(2, column_weights=pd.Series([1, 1, 1, 0], list("dcba"))).fit(cells)
    with pytest.raises(ValueError, match="same order"):
        PCA(2).fit(iter([cells[:9], cells[9:, ::-1]]))
    assert list(PCA(2).fit(iter([cells[:9], cells[9:]])).feature_names_in_) == list("abcd")
    assert_allclose(pca.transform(iter([cells])), pca.transform(cells))
    assert_allclose(analyze(iter([cells[:9], cells[9:]])).loadings, analyze(cells).loadings)


def test_vector_columns_in_another_order_are_refused(rng):
    frame = pl.DataFrame({"e": rng.normal(size=(20, 3)), "z": rng.normal(size=20)})
    with pytest.raises(ValueError, match="same order"):
        PCA(2).fit(frame).transform(frame.select("z", "e"))


def test_analyze_batches_from_files(stored):
    expected = svd_pca(np.vstack([DENSE, DENSE]))[0]
    for batches in ([stored, stored], [DENSE, getattr(stored, "X", stored)]):
        assert_allclose(analyze(iter(batches), 2, standardize=False).scores.var(), expected[:2])


def test_a_lazy_anndata(anndata, tmp_path):
    pytest.importorskip("xarray")
    if not hasattr(anndata.experimental, "read_lazy"):
        pytest.skip("this anndata cannot read lazily")
    anndata.AnnData(scipy.sparse.csr_matrix(DENSE)).write_zarr(tmp_path / "cells.zarr")
    assert_eigenvalues(PCA(4).fit(anndata.experimental.read_lazy(tmp_path / "cells.zarr")), EXPECTED)


def test_analyze_asks_whether_vectors_or_plain_columns_are_the_data():
    frame = pl.DataFrame({"e": DENSE[:, 2:5], "a": DENSE[:, 0], "b": DENSE[:, 1]})
    with pytest.raises(ValueError, match=r"could be the data.*'e', 'a', 'b'"):
        analyze(frame)
    assert list(analyze(frame, exclude="e").loadings.index) == ["a", "b"]


MASKED = np.ma.masked_equal(np.where(np.arange(200).reshape(40, 5) == 17, -9999, correlated(40, 5)), -9999)
HIDING = {
    "list": list,
    "tuple": tuple,
    "dask": lambda values: da.from_array(values, asarray=False),
    "series": lambda values: pd.Series(list(values)),
}


@pytest.mark.parametrize("container", HIDING)
def test_what_a_mask_hides_is_never_analysed(container):
    rows = HIDING[container](MASKED)
    with pytest.raises(ValueError, match="masked value at row 3"):
        PCA(2).fit(rows)
    expected = svd_pca(np.delete(MASKED.data, 3, axis=0))[0]
    assert_allclose(analyze(rows, standardize=False, missing="drop").summary["eigenvalue"], expected)
    if container != "series":
        with pytest.raises(ValueError, match=r"NaN at index \[3, 2\]"):
            decompose(rows)


def test_what_a_mask_hides_is_no_weight():
    weights = np.ma.masked_equal([1, 1, 9999, 1, 1], 9999)
    pca = PCA(2, column_weights=da.from_array(weights, asarray=False)).fit(MASKED)
    assert_eigenvalues(pca, svd_pca(np.delete(MASKED.data, 2, axis=1))[0])
    with pytest.raises(ValueError, match="masked"):
        PCA(2).fit(DENSE[:5], sample_weight=da.from_array(weights, asarray=False))
    with pytest.raises(ValueError, match="row 2: the weight is missing"):
        analyze(correlated(5, 3), weights=weights)
