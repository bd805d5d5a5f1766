"""``transform(X, out=)``."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from libraries import polars, to_numpy
from oracle import assert_close, correlated

from arraypca import PCA, IncrementalPCA, TruncatedSVD

ROWS = correlated(60, 5)
FITTED = PCA(2).fit(ROWS)
SCORES = (ROWS - ROWS.mean(axis=0)) @ FITTED.components_.T


class Recorder:
    """It has nothing but slice assignment."""

    def __init__(self, **attributes):
        vars(self).update(attributes)
        self.writes = []

    def __setitem__(self, span, values):
        self.writes.append((span.start, span.stop, values.copy()))


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arrays_on_disk(dtype, tmp_path, h5py, small_blocks):
    small_blocks(16)
    zarr = pytest.importorskip("zarr")
    with h5py.File(tmp_path / "scores.h5", "w") as file:
        for out in (
            np.lib.format.open_memmap(tmp_path / "scores.npy", "w+", dtype, (60, 2)),
            file.create_dataset("scores", (60, 2), dtype),
            zarr.open(tmp_path / "scores.zarr", mode="w", shape=(60, 2), chunks=(25, 1), dtype=dtype),
        ):
            assert FITTED.transform(ROWS, out=out) is out
            assert_close(out[:], SCORES, max(1e-14, np.finfo(dtype).eps / 2))
    assert_close(np.load(tmp_path / "scores.npy"), SCORES, 1e-3)


def test_each_library(library, small_blocks):
    small_blocks(16)
    rows, blank = library.array(ROWS), partial(library.array, np.zeros((60, 2)), "float32")
    assert_close(FITTED.transform(rows, out=np.empty((60, 2), order="F")), SCORES, 1e-5)
    if library.name in ("jax", "numpy-readonly"):
        with pytest.raises((TypeError, ValueError), match=r"cannot be changed|read-only"):
            FITTED.transform(rows, out=blank())
        return
    for given in (rows, ROWS):
        assert_close(FITTED.transform(given, out=blank()), SCORES, 1e-5)
    if "strict" not in library.name:
        with pytest.raises(ValueError, match="shares its memory"):
            FITTED.transform(rows, out=rows[:, 1:3])
        np.testing.assert_array_equal(to_numpy(rows), ROWS)


def test_blocks_are_written_as_they_come_and_in_whole_chunks(small_blocks):
    small_blocks(10)
    plain, chunked = Recorder(), Recorder(shape=(60, 2), chunks=(25, 2), dtype=np.dtype(float))
    for out, stops in ((plain, [10, 20, 30, 40, 50, 60]), (chunked, [25, 50, 60])):
        FITTED.transform(ROWS, out=out)
        assert [write[:2] for write in out.writes] == list(zip([0, *stops], stops, strict=False))
        assert_close(np.concatenate([write[2] for write in out.writes]), SCORES, 1e-13)


def test_each_kind_of_input():
    lazy = pytest.importorskip("dask.array").from_array(ROWS, chunks=(5, 3))
    for given in (
        pd.DataFrame(ROWS),
        scipy.sparse.csr_array(ROWS),
        iter(np.split(ROWS, [0, 7])),
        lazy,
        ROWS.tolist(),
    ):
        assert_close(FITTED.transform(given, out=np.empty((60, 2))), SCORES, 1e-13)
    for estimator in (IncrementalPCA(2, whiten=True).fit(ROWS), TruncatedSVD(2).fit(ROWS)):
        assert_close(estimator.transform(ROWS, out=np.empty((60, 2))), estimator.transform(ROWS), 1e-13)


def test_leading_axes(small_blocks):
    small_blocks(7)
    out = np.empty((2, 5, 4, 3)).T
    assert_close(FITTED.transform(ROWS.reshape(3, 4, 5, 5), out=out), SCORES.reshape(3, 4, 5, 2), 1e-13)


def test_a_wrong_out_is_refused_before_any_work(tmp_path, h5py):
    np.save(tmp_path / "scores.npy", np.zeros((60, 2)))
    with h5py.File(tmp_path / "scores.h5", "w") as file:
        file["scores"] = np.zeros((60, 2))
    unusable = np.full((60, 5), np.nan)
    with h5py.File(tmp_path / "scores.h5") as file:
        for out, message in (
            (np.empty((59, 2)), r"shape \(59, 2\), but the scores have \(60, 2\)"),
            (np.empty((60, 3)), "shape"),
            (np.empty(120), "shape"),
            (np.empty((60, 2), int), "holds int64"),
            ([], "is a list"),
            ("scores.npy", "is a str"),
            (np.load(tmp_path / "scores.npy", mmap_mode="r"), "read-only"),
            (np.load(tmp_path / "scores.npy", mmap_mode="c"), "nothing would reach its file"),
            (np.lib.stride_tricks.as_strided(np.empty(2), (60, 2), (0, 8)), "broadcast"),
            (file["scores"], "read-only"),
        ):
            with pytest.raises((TypeError, ValueError), match=message):
                FITTED.transform(unusable, out=out)
    with pytest.raises(ValueError, match="set_output"):
        PCA(2).fit(ROWS).set_output(transform="pandas").transform(ROWS, out=np.empty((60, 2)))


@pytest.mark.parametrize(("length", "message"), [(59, "X has more"), (61, "X had only 60")])
def test_the_length_of_a_stream_is_checked_as_it_is_read(length, message):
    with pytest.raises(ValueError, match=message):
        FITTED.transform(iter(np.split(ROWS, 3)), out=np.empty((length, 2)))


def test_an_out_that_overlaps_the_input_is_refused(tmp_path, h5py):
    zarr, da = pytest.importorskip("zarr"), pytest.importorskip("dask.array")
    pca, rows, sparse = PCA().fit(ROWS), ROWS.copy(), scipy.sparse.csr_array(ROWS)
    np.save(path := tmp_path / "rows.npy", ROWS)
    zarr.save(str(tmp_path / "rows.zarr"), ROWS)
    mapped, stored = np.load(path, mmap_mode="r+"), zarr.open(tmp_path / "rows.zarr", mode="r+")
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        file["X"] = ROWS
        for given, out in (
            (rows, rows),
            (rows, rows[::-1]),
            (pd.DataFrame(rows, copy=False), rows),
            (pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), 5), rows),
            (
                pd.Series(pd.arrays.ArrowExtensionArray(pa.FixedSizeListArray.from_arrays(rows.ravel(), 5))),
                rows,
            ),
            (iter([rows]), rows),
            (sparse, sparse.data.reshape(60, 5)),
            (np.asarray(np.load(path, mmap_mode="r"))[10:], mapped[:50]),
            (path, mapped),
            (file["X"], file["X"]),
            (tmp_path / "rows.h5", file["X"]),
            (zarr.open(tmp_path / "rows.zarr", mode="r"), stored),
            (da.from_array(stored), stored),
            (da.from_zarr(str(tmp_path / "rows.zarr"))[::-1], stored),
            (da.from_array(file["X"], inline_array=True), file["X"]),
        ):
            before = np.array(out[:])
            with pytest.raises(ValueError, match="shares its memory or its file"):
                pca.transform(given, out=out)
            np.testing.assert_array_equal(out[:], before)
        assert_close(
            FITTED.transform(file["X"], out=file.create_dataset("scores", (60, 2), float))[:], SCORES, 1e-13
        )
    both = np.hstack([ROWS, np.zeros((60, 2))])
    assert_close(FITTED.transform(both[:, :5], out=both[:, 5:]), SCORES, 1e-13)
    pca.transform(np.load(path, mmap_mode="r")[:30], out=mapped[30:])
    assert_close(mapped[30:, :2], SCORES[:30], 1e-13)


def test_an_out_that_a_polars_frame_or_a_nullable_column_views_is_refused():
    pca, rows, columns = PCA().fit(ROWS), ROWS.copy(), ROWS.copy("F")
    nullable = {
        place: pd.arrays.FloatingArray(column, np.zeros(60, bool)) for place, column in enumerate(columns.T)
    }
    for given, out in (
        (pd.DataFrame(nullable, copy=False), columns),
        (polars.from_numpy(columns), columns),
        (polars.Series(rows), rows),
    ):
        with pytest.raises(ValueError, match="shares its memory"):
            pca.transform(given, out=out[::-1])


def test_faults_name_their_row_and_what_was_written(small_blocks):
    small_blocks(10)
    rows, out = ROWS.copy(), np.zeros((60, 2), "float16")
    rows[43] = FITTED.inverse_transform([[1.0, -7e4]])
    with pytest.raises(
        ValueError, match=r"(?s)-70000 at row 43, component 1.*too large for float16.*first 40 rows"
    ):
        FITTED.transform(rows, out=out)
    assert_close(out[:40], SCORES[:40], 1e-3)
    assert not out[40:].any()
    rows[43] = FITTED.inverse_transform([[1.0, 65519.0]])
    assert FITTED.transform(rows, out=out)[43, 1] == 65504
    rows[51, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 51, column 3"):
        FITTED.transform(rows, out=out)
