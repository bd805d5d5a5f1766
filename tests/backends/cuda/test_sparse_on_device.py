"""CuPy's sparse matrices."""

import cuda_simulator
import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, assert_same_fit, fit_with, svd_pca

from arraypca import PCA, Moments, analyze

SOLVERS = ["covariance", "gram", "krylov", "qr"]


@pytest.fixture
def upload(cupy):
    """To the last device, which on the simulator is not the current one."""
    import cupyx.scipy.sparse

    def convert(matrix, kind="csr_matrix"):
        with cupy.cuda.Device(cupy.cuda.runtime.getDeviceCount() - 1):
            return getattr(cupyx.scipy.sparse, kind)(scipy.sparse.coo_matrix(matrix).asformat(kind[:3]))

    return convert


def scattered(shape=(400, 50), density=0.1, dtype="float64"):
    values = scipy.sparse.random_array(shape, density=density, rng=0).toarray()
    return (values / np.sqrt(np.arange(1, shape[1] + 1))).astype(dtype)


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csr_array", "csc_matrix", "csc_array", "coo_matrix", "coo_array"]
)
def test_every_format_answers_on_its_device(upload, kind):
    values = scattered()
    matrix, expected = upload(values, kind), PCA(0.8).fit(values)
    pca = PCA(0.8).fit(matrix)
    assert_same_fit(pca, expected, 1e-11)
    assert pca.backend_.startswith("cupy")
    for method in ("transform", "score_samples", "hotelling_t2", "reconstruction_error"):
        result = getattr(pca, method)(matrix)
        assert result.device == pca.components_.device == matrix.data.device
        assert_close(result, getattr(expected, method)(values), 1e-11)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("standardize", [False, True])
def test_unix_times_and_weights(upload, rng, small_blocks, solver, standardize):
    small_blocks(50)
    values = scattered((600, 50), 0.02)
    values[1::12][np.arange(50), np.arange(50)] += 1  # No column is empty.
    values[:, 5] = 1.7e9 + rng.standard_normal(600) / 10
    weights = np.arange(600) % 3
    pca = fit_with(solver, upload(values), 4, weights, standardize=standardize)
    expected = svd_pca(values, weights, standardize=standardize)[0][:4]
    assert_allclose(to_numpy(pca.explained_variance_), expected, rtol=1e-11)
    assert_close(pca.transform(upload(values)), pca.transform(values), 1e-12)


@pytest.mark.parametrize("solver", SOLVERS)
def test_float32(upload, solver):
    values = scattered(dtype="float32")
    pca = fit_with(solver, upload(values), 3)
    assert_eigenvalues(pca, svd_pca(values)[0])
    assert pca.transform(upload(values)).dtype == pca.components_.dtype == "float32"


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_values_never_reach_the_host(simulated, upload, solver):
    values = scattered((150, 1500) if solver == "gram" else (6000, 40), 0.5)
    matrix = upload(values)
    fit_with(solver, matrix, 2)
    with cuda_simulator.recording() as record:
        fit_with(solver, matrix, 2).transform(matrix)
    assert record.bytes_downloaded < matrix.data.nbytes / 4


def test_more_chunks_do_not_mean_more_waits(simulated, upload, monkeypatch):
    from arraypca._kernels import device_sparse

    def waits(chunk_rows):
        monkeypatch.setattr(device_sparse, "CHUNK_ROWS", {"float64": chunk_rows})
        with cuda_simulator.recording() as record:
            fit_with("krylov", matrix, 2)
        return record.waits

    matrix = upload(scattered())
    waits(400)
    assert waits(50) == waits(400)


def test_no_room_to_convert(simulated, upload):
    matrix = upload(scattered((60_000, 50), 0.5), "coo_matrix")
    with matrix.data.device:
        simulated.get_default_memory_pool().free_all_blocks()
        cuda_simulator.settings.memory_bytes = simulated.get_default_memory_pool().total_bytes() + 10**6
    with pytest.raises(MemoryError, match=r"X.get\(\) with backend='cupy:1'"):
        PCA(2).fit(matrix)


def test_a_large_matrix_is_never_dense(simulated, upload):
    """One-hot rows, whose eigenvalues follow from the shares of the groups."""
    groups = np.random.default_rng(0).geometric(0.45, 30_000) - 1
    matrix = upload(
        scipy.sparse.csr_array((np.ones(30_000, "f"), groups, np.arange(30_001)), (30_000, 20_000))
    )
    with cuda_simulator.recording() as record:
        pca = PCA(2, ddof=0, svd_solver="arpack").fit(matrix)
    shares = np.bincount(groups) / len(groups)
    assert_eigenvalues(pca, np.linalg.eigvalsh(np.diag(shares) - np.outer(shares, shares))[::-1])
    assert record.peak_bytes < 100e6


def test_repeated_entries_add_up_and_the_input_is_untouched(cupy, rng):
    from cupyx.scipy.sparse import csr_matrix

    columns = rng.integers(0, 60, 1500).astype("int32")
    columns[::3] = columns[1::3]
    parts = (np.ones(1500), columns, np.arange(0, 1501, 3, dtype="int32"))
    matrix = csr_matrix(tuple(map(cupy.asarray, parts)), (500, 60))
    expected = svd_pca(scipy.sparse.csr_array(parts, (500, 60), copy=True).toarray())[0][:3]
    for solver in ("covariance", "krylov"):
        assert_allclose(fit_with(solver, matrix, 3).explained_variance_.get(), expected, rtol=1e-8)
    assert np.array_equal(matrix.indices.get(), columns)


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_matrix", "coo_matrix"])
@pytest.mark.parametrize("index", [-1, 400])
def test_an_index_out_of_range_is_refused(upload, kind, index):
    matrix = upload(scattered(), kind)
    with matrix.data.device:
        (matrix.col if kind == "coo_matrix" else matrix.indices)[7] = index
    with pytest.raises(ValueError, match=f"index {index}, which is out of the range"):
        PCA(2).fit(matrix)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_bad_value_is_located(upload, solver):
    values = scattered()
    values[123, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 123, column 7"):
        fit_with(solver, upload(values), 2)


def test_empty_rows_and_columns(upload):
    values = scattered()
    values[:, 3], values[:, 4] = 0, 0.1
    with pytest.warns(UserWarning, match="Columns 3, 4 are constant"):
        pca = PCA(standardize=True).fit(upload(values))
    assert to_numpy(pca.explained_variance_).sum() == pytest.approx(48)
    assert_close(pca.transform(upload(np.zeros((5, 50)))), pca.transform(np.zeros((5, 50))), 1e-12)
    assert PCA(2).fit(upload(np.zeros((5, 4)))).rank_ == 0


def test_other_backends_batches_and_analyses(upload):
    values = scattered()
    expected = svd_pca(values)[0]
    on_cpu = PCA(3, backend="numpy").fit(upload(values))
    assert (on_cpu.backend_, on_cpu.components_.device) == ("numpy", upload(values).data.device)
    batches = [upload(values[:150]), values[150:200], upload(values[200:])]
    for pca in (on_cpu, PCA(3).fit(iter(batches)), PCA(3).fit_moments(sum(map(Moments.of, batches)))):
        assert_eigenvalues(pca, expected)
    assert_allclose(
        analyze(upload(values), 3, standardize=False).scores, PCA(3).fit_transform(values), atol=1e-12
    )
