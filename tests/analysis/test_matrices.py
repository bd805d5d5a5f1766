"""`analyze` takes what `PCA` takes, and leaves it sparse and where it is."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracle import assert_close, correlated, svd_pca

from arraypca import analyze
from arraypca._analysis.tables.matrices import MatrixTable

DENSE = (correlated(200, 12) * (np.random.default_rng(0).random((200, 12)) < 0.4)).astype("float32")
DENSE[:, 1] = np.arange(200) % 3 + 1
OPTIONS = {"columns": [7, 2, 3, 4, 9, 11], "supplementary": [0], "weights": 1}
CONTAINERS = {
    "csr": scipy.sparse.csr_array,
    "coo": scipy.sparse.coo_matrix,
    "dask": lambda values: da.from_array(values, chunks=(70, 5)),
    "dask of unknown size": lambda values: da.from_array(values, chunks=70)[
        da.ones(200, dtype=bool, chunks=70)
    ],
    "dask with sparse chunks": lambda values: da.from_array(values, chunks=70).map_blocks(
        scipy.sparse.csr_matrix
    ),
}


def check_equal(result, expected):
    for name in ("summary", "loadings", "scores", "row_cos2", "row_contributions", "supplementary_loadings"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(expected, name), rtol=1e-9, atol=1e-11)


@pytest.fixture
def dense_cells(monkeypatch):
    """A list of how many columns of all the rows were brought to the host as dense."""
    widths, read = [], MatrixTable.read
    monkeypatch.setattr(
        MatrixTable,
        "read",
        lambda table, *names: (widths.append(sum(map(len, names))), read(table, *names))[1],
    )
    return widths


@pytest.mark.parametrize("container", CONTAINERS)
def test_only_the_other_columns_are_made_dense(container, dense_cells):
    rows, expected = CONTAINERS[container](DENSE), analyze(DENSE, 3, **OPTIONS)
    result = analyze(rows, 3, **OPTIONS)
    check_equal(result, expected)
    assert_close(result.transform(rows).to_numpy(), expected.scores.to_numpy(), 1e-12)
    eigenvalues = svd_pca(DENSE[:, OPTIONS["columns"]], DENSE[:, 1], standardize=True)[0]
    assert_allclose(result.summary["eigenvalue"], eigenvalues, rtol=1e-12)
    assert max(dense_cells) == 2


def test_device_data_stays_on_its_device(library, dense_cells):
    check_equal(analyze(library.array(DENSE, "float32"), 3, **OPTIONS), analyze(DENSE, 3, **OPTIONS))
    assert max(dense_cells, default=0) <= 2 or not library.has_float64


def test_sparse_device_data(cupy, dense_cells):
    import cupyx.scipy.sparse

    result = analyze(cupyx.scipy.sparse.csr_matrix(scipy.sparse.csr_matrix(DENSE)), 3, **OPTIONS)
    check_equal(result, analyze(DENSE, 3, **OPTIONS))
    assert max(dense_cells) == 2


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_blanks_and_logarithms(container, missing):
    values = DENSE.copy()
    values[5, 3] = np.nan
    options = {"missing": missing, "log10": [1]}
    check_equal(analyze(CONTAINERS[container](values), 2, **options), analyze(values, 2, **options))
    with pytest.raises(ValueError, match="first at row 5"):
        analyze(CONTAINERS[container](values))


def test_a_masked_dask_array():
    values = DENSE.copy()
    values[80, 3] = -9999
    result = analyze(da.ma.masked_equal(da.from_array(values, chunks=70), -9999), missing="drop")
    expected = svd_pca(np.delete(DENSE, 80, axis=0), standardize=True)[0]
    assert_allclose(result.summary["eigenvalue"], expected, rtol=1e-12)


def test_a_change_to_the_matrix_is_noticed():
    rows = scipy.sparse.csr_array(DENSE)
    result = analyze(rows, 2)
    rows.data[7] += 1
    with pytest.raises(ValueError, match="have changed"):
        result.scores.sum()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, scipy.sparse.csr_array])
def test_an_iterator(container):
    result = analyze(map(container, np.split(DENSE, 4)), 2)
    assert_close(result.scores.to_numpy(), analyze(DENSE, 2).scores.to_numpy(), 1e-12)


def test_a_dask_frame():
    frame = pd.DataFrame(DENSE).add_prefix("c")
    check_equal(analyze(dd.from_pandas(frame, 3), 2), analyze(frame, 2))


def test_bfloat16():
    values = DENSE.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert_allclose(analyze(values).summary["eigenvalue"], svd_pca(values.astype(float), standardize=True)[0])


def test_a_tensor_that_is_reordered_or_pickled(rng):
    rows = pytest.importorskip("torch").tensor(rng.normal(size=(30, 4)))
    result = analyze(rows, 2)
    copied = pickle.loads(pickle.dumps(result))
    assert_allclose(copied.transform(rows).var(), np.linalg.eigvalsh(np.corrcoef(rows.numpy().T))[:1:-1])
    rows[:] = rows.flip(0)
    with pytest.raises(ValueError, match="changed since"):
        _ = result.scores
