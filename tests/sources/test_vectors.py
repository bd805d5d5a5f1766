"""Columns whose cells are vectors: in Arrow, Parquet and Dask."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from libraries import polars
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca

from arraypca import PCA, IncrementalPCA, Moments

ROWS = correlated(60, 5)
VALUES, COMPONENTS = svd_pca(ROWS)


def lists(rows=ROWS, kind=None):
    return pa.array([None if row is None else list(row) for row in rows], kind)


def table(rows=ROWS, kind=None):
    return pa.table({"id": np.arange(len(rows)), "word": ["a"] * len(rows), "vector": lists(rows, kind)})


def in_file(rows, folder, kind=None):
    pq.write_table(table(rows, kind), folder / "vectors.parquet", row_group_size=25)
    return folder / "vectors.parquet"


def in_dask(rows, folder):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    with dask.config.set({"dataframe.convert-string": False}):
        return frames.from_pandas(pd.Series(list(rows), name="vector"), npartitions=3)


CONTAINERS = {
    "list": lambda rows, _: lists(rows),
    "large list": lambda rows, _: lists(rows, pa.large_list(pa.float64())),
    "slice": lambda rows, _: lists([[0.0], *rows])[1:],
    "chunks": lambda rows, _: pa.chunked_array([lists(rows)[:0], lists(rows)[:13], lists(rows)[13:]]),
    "table": lambda rows, _: table(rows),
    "batch reader": lambda rows, _: table(rows).to_reader(max_chunksize=25),
    "batches": lambda rows, _: iter([lists(rows)[:0], lists(rows)[:25], lists(rows)[25:]]),
    "pandas": lambda rows, _: pd.Series(list(rows)),
    "pandas on Arrow": lambda rows, _: pd.Series(pd.arrays.ArrowExtensionArray(lists(rows))),
    "polars": lambda rows, _: polars.from_arrow(lists(rows)),
    "file": in_file,
    "dask": in_dask,
}
each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)


def check(make, rows=ROWS):
    pca = PCA(2).fit(make())
    assert_eigenvalues(pca, svd_pca(rows)[0])
    expected = (rows - rows.mean(axis=0, dtype=float)) @ pca.components_.T
    tolerance = 1e-12 if pca.components_.dtype == np.float64 else 1e-5
    assert_close(np.asarray(pca.transform(make())), expected, tolerance)
    assert_close(pca.transform(make(), out=np.empty((len(rows), 2))), expected, tolerance)
    return pca


@each_container
def test_each_container(make, tmp_path, small_blocks):
    make(ROWS, tmp_path)  # A library that is absent skips the test here, before any block is expected.
    small_blocks(20)  # As long as Dask's partitions, since its oldest threads do not take the setting.
    check(lambda: make(ROWS, tmp_path))


@each_container
@pytest.mark.parametrize("row", [0, 31])
def test_a_null_vector_is_named(make, tmp_path, row):
    rows = [*ROWS[:row], None, *ROWS[row + 1 :]]
    place = f"{row % 20} of partition {row // 20}" if make is in_dask else row
    with pytest.raises(ValueError, match=f"vector in row {place} of X, counting from 0, is null"):
        PCA().fit(make(rows, tmp_path))


@each_container
def test_ragged_vectors_are_named_though_their_values_would_fill_the_table(make, tmp_path):
    rows = [*ROWS[:31], ROWS[31, :4], np.append(ROWS[32], 1), *ROWS[33:]]
    place = "11 of partition 1" if make is in_dask else 31
    with pytest.raises(ValueError, match=rf"vector in row {place} of X.*\(4,\), and the first has \(5,\)"):
        PCA().fit(make(rows, tmp_path))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "int64"])
def test_types_and_fixed_sizes(dtype, tmp_path):
    rows = (ROWS * 10).astype(dtype)
    fixed = pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), 5)
    pq.write_table(pa.table({"vector": fixed}), tmp_path / "fixed")
    for given in (fixed, pa.FixedShapeTensorArray.from_numpy_ndarray(rows), tmp_path / "fixed"):
        pca = check(lambda given=given: given, rows)
        assert pca.components_.dtype == ("float32" if "float" in dtype else "float64")
    check(lambda: fixed[7:], rows[7:])


@pytest.mark.parametrize("kind", [pa.float32(), pa.int32()])
def test_a_null_within_a_vector_is_named(kind):
    with pytest.raises(ValueError, match=r"(NaN|null) at row 2, column 1"):
        PCA().fit(pa.array([[1, 2], [3, 5], [4, None]], pa.list_(kind)))


def test_a_table_with_several_candidates():
    with pytest.raises(ValueError, match=r"'vector', 'price'\. Pass one, as X\['vector'\]"):
        PCA().fit(table().append_column("price", pa.array(ROWS[:, 0])))


def test_a_file_with_several_candidates(tmp_path):
    path = tmp_path / "two.parquet"
    pq.write_table(table().append_column("doubled", lists(2 * ROWS)), path)
    for given in (path, f"{path}::word"):
        with pytest.raises(ValueError, match=r"'vector' \(vectors\), 'doubled' .*two\.parquet::vector'"):
            PCA().fit(given)
    check(lambda: f"{path}::doubled", 2 * ROWS)
    with pytest.raises(ValueError, match="different columns: 'doubled', 'vector'"):
        PCA().fit([f"{path}::vector", f"{path}::doubled"])


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path, small_blocks):
    small_blocks(8)
    (tmp_path / "day=1").mkdir()
    paths = [tmp_path / "day=1" / f"part.{number}.parquet" for number in range(12)]
    for path, rows in zip(paths, np.split(ROWS, 12), strict=True):
        pq.write_table(table(rows), path)
    pq.write_table(table(ROWS[:0]), tmp_path / "blank.parquet")
    for name in ("_SUCCESS", ".part.0.crc", "README"):
        (tmp_path / name).write_text("PAR1" * (name != "README"))
    check(lambda: tmp_path)
    check(lambda: paths[::-1], np.concatenate(np.split(ROWS, 12)[::-1]))
    pq.write_table(table([ROWS[0], ROWS[1, :3]]), paths[4])
    with pytest.raises(ValueError, match=r"row 1 of .*part\.4\.parquet"):
        PCA().fit(tmp_path)
    pq.write_table(table().rename_columns(["id", "word", "other"]), paths[4])
    with pytest.raises(ValueError, match=r"part\.4\.parquet has no column of vectors called 'vector'"):
        PCA().fit(tmp_path)
    paths[4].write_bytes(paths[3].read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"part\.4\.parquet cannot be read"):
        PCA().fit(tmp_path)


def test_a_file_is_read_again_and_skips_rows_of_no_weight(tmp_path, small_blocks):
    small_blocks(7)
    path, weights = in_file(ROWS, tmp_path), np.repeat([1, 0, 0, 0, 2, 1], 10)
    assert_eigenvalues(fit_with("krylov", path, 2, weights), svd_pca(ROWS, weights)[0], 1e-8)
    assert_eigenvalues(PCA(2, column_weights=[1, 1, 0, 1, 0]).fit(path), svd_pca(ROWS[:, [0, 1, 3]])[0])
    assert_eigenvalues(IncrementalPCA(2).fit(path), VALUES)
    assert_close(Moments.of(path).covariance(), np.cov(ROWS.T), 1e-13)


def test_plain_columns_keep_their_names_and_leave_out_the_index(tmp_path):
    frame = pd.DataFrame(ROWS, np.arange(60) ** 2, list("abcde"))
    frame[:30].to_parquet(tmp_path / "0.parquet")
    frame[30:][list("edcba")].to_parquet(tmp_path / "1.parquet")
    assert list(check(lambda: tmp_path).feature_names_in_) == list("abcde")


def test_dask_with_empty_partitions_and_weights(tmp_path):
    pytest.importorskip("dask.dataframe")
    frame = pytest.importorskip("dask.dataframe").read_parquet(
        in_file(ROWS.astype("float32"), tmp_path, pa.list_(pa.float32())),
        split_row_groups=True,
        dtype_backend="pyarrow",
    )
    later = frame[frame["id"] >= 25]
    pca = PCA(2).fit(later["vector"], sample_weight=later["id"])
    assert pca.components_.dtype == np.float32
    assert_eigenvalues(pca, svd_pca(ROWS[25:], np.arange(25, 60))[0])
    assert_close(pca.transform(later[["vector"]]).compute(), pca.transform(ROWS[25:]), 1e-5)
