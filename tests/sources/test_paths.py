"""Arrays by path, and in chunks. Parquet is in test_vectors.py."""

import sys
from collections import Counter

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca
from platforms import WINDOWS

from arraypca import PCA
from arraypca._config import limited

ROWS = np.maximum(correlated(60, 5, offset=0), 0)


def safetensors(path, **arrays):
    pytest.importorskip("safetensors.numpy").save_file(
        {key: np.array(each) for key, each in arrays.items()}, path
    )


def hdf5(path, **arrays):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.update(arrays)


def mat_73(path, **arrays):
    """As MATLAB writes it: a header before the HDF5, and each matrix transposed."""
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            if scipy.sparse.issparse(values):
                group = file.create_group(name)
                group.update(data=values.data, ir=values.indices.astype("u8"), jc=values.indptr.astype("u8"))
                group.attrs["MATLAB_sparse"] = np.uint64(values.shape[0])
            else:
                file.create_dataset(name, data=np.atleast_2d(values).T, compression="gzip")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "rows.npz": np.savez,
    "compressed.npz": np.savez_compressed,
    "fortran.npz": lambda path, **arrays: np.savez(
        path, **{k: np.asfortranarray(v) for k, v in arrays.items()}
    ),
    "rows.mat": lambda path, **arrays: scipy.io.savemat(path, arrays, do_compression=True),
    "version-4.mat": lambda path, **arrays: scipy.io.savemat(path, arrays, format="4"),
    "version-7.3.mat": mat_73,
    "rows.safetensors": safetensors,
    "rows.h5": hdf5,
}


def check(path, rows=ROWS):
    pca = PCA(2)
    scores = pca.fit_transform(path)
    assert_eigenvalues(pca, svd_pca(rows)[0])
    assert_close(
        scores, (rows - rows.mean(axis=0)) @ pca.components_.T, 1e-12 if scores.dtype == "f8" else 1e-5
    )
    return pca


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(name, tmp_path, small_blocks):
    path = tmp_path / name
    WRITERS[name](path, X=ROWS, y=np.arange(60.0), rate=np.array(3.0))
    small_blocks(16)
    check(path)
    assert_eigenvalues(fit_with("krylov", str(path), 2), svd_pca(ROWS)[0], 1e-8)
    WRITERS[name](path := tmp_path / f"two-{name}", train=ROWS, test=ROWS[:20])
    for given in (path, f"{path}::other"):
        with pytest.raises(ValueError, match=rf"'train' \(60 × 5\).*Choose one, as in .*{name}::t\w+['\"]"):
            PCA().fit(given)
    check(f"{path}::test", ROWS[:20])
    WRITERS[name](path := tmp_path / f"cut-{name}", X=ROWS)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        PCA().fit(path)


def test_npy_and_sparse_matrices(tmp_path):
    sparse = scipy.sparse.csc_matrix(ROWS)
    np.save(tmp_path / ("a.npy" if WINDOWS else "a::b.npy"), ROWS.astype(">f8"))
    scipy.sparse.save_npz(tmp_path / "sparse.npz", sparse)
    scipy.io.savemat(tmp_path / "sparse.mat", {"X": sparse, "note": "text"})
    mat_73(tmp_path / "large.mat", X=sparse)
    for path in tmp_path.iterdir():
        check(path)


def test_bfloat16(tmp_path):
    rows = ROWS.astype(pytest.importorskip("ml_dtypes").bfloat16)
    safetensors(tmp_path / "rows", X=rows)
    check(tmp_path / "rows", rows.astype(float))


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_h5ad(kind, tmp_path):
    cells = pytest.importorskip("anndata").AnnData(kind(ROWS), layers={"twice": kind(2 * ROWS)})
    cells.var_names, cells.obsm["X_old"] = list("abcde"), ROWS[:, :3]
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    pca = check(path)
    assert list(pca.feature_names_in_) == list("abcde")
    assert_close(pca.transform(cells), pca.transform(path), 1e-13)
    assert list(check(f"{path}::layers/twice", 2 * ROWS).feature_names_in_) == list("abcde")
    check(f"{path}::obsm/X_old", ROWS[:, :3])
    with pytest.raises(ValueError, match=r"'X' \(60 × 5\), 'layers/twice' \(60 × 5\), 'obsm/X_old'"):
        PCA().fit(f"{path}::counts")


@pytest.mark.parametrize(
    "attributes",
    [
        {"encoding-type": np.bytes_("csr_matrix"), "shape": (60, 5)},
        {"encoding-type": np.array([b"csc_matrix"]), "shape": (60, 5)},
        {"h5sparse_format": "csr", "h5sparse_shape": (60, 5)},
        {"h5sparse_format": np.bytes_("csc"), "h5sparse_shape": (60, 5)},
    ],
)
def test_sparse_groups_of_other_writers(attributes, tmp_path):
    matrix = scipy.sparse.csr_array(ROWS).asformat("csr" if "csr" in str(attributes) else "csc")
    with pytest.importorskip("h5py").File(tmp_path / "old.h5ad", "w") as file:
        group = file.create_group("X")
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
        group.attrs.update(attributes)
        check(group)
    check(tmp_path / "old.h5ad")


def test_files_that_hold_no_rows(tmp_path, monkeypatch):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    (tmp_path / "empty").mkdir()
    np.savez(tmp_path / "objects.npz", X=ROWS.astype(object), images=np.zeros((4, 3, 2)))
    PCA(2).fit(ROWS[:4]).save(tmp_path / "model.npz")
    np.save(tmp_path / "objects.npy", ROWS.astype(object))
    faults = {
        "objects.npy": "holds Python objects",
        "table.csv": r"arraypca\.analyze",
        "empty": "holds no Parquet file",
        "objects.npz": r"'X' \(not numbers\), 'images' \(4 × 3 × 2\)",
        "model.npz": r"arraypca\.load",
    }
    for name, message in faults.items():
        with pytest.raises(ValueError, match=message):
            PCA().fit(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"absent\.npz'"):
        PCA().fit(f"{tmp_path}/absent.npz::X")
    safetensors(tmp_path / "rows", X=ROWS)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ModuleNotFoundError, match="pip install safetensors"):
        PCA().fit(tmp_path / "rows")


@pytest.mark.parametrize(
    ("solver", "chunks", "budget", "times"),
    [
        ("covariance", (25, 2), None, 1),
        ("gram", (7, 25), None, 1),
        ("covariance", (60, 2), 4 * 8 * 5 * 24, 2),
    ],
)
def test_each_chunk_is_read_once_a_pass_where_memory_allows(solver, chunks, budget, times, passes):
    zarr, reads = pytest.importorskip("zarr", minversion="3"), Counter()

    class Counting(zarr.storage.MemoryStore):
        async def get(self, key, *given, **options):
            reads[key] += 1
            return await super().get(key, *given, **options)

    rows = correlated(12, 60) if solver == "gram" else ROWS
    stored = zarr.create_array(Counting(), shape=rows.shape, chunks=chunks, dtype=float)
    stored[:] = rows
    reads.clear()
    with limited(block_length=6, memory_budget=budget):
        assert_eigenvalues(fit_with(solver, stored, 2), svd_pca(rows)[0])
    assert set(reads.values()) == {times * len(passes)}
