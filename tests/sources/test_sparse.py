import numpy as np
import pytest
import scipy.sparse as sp
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import assert_close, assert_same_fit, fit_with, svd_pca
from threadpoolctl import threadpool_limits

from arraypca import PCA


def scattered(shape=(400, 80), density=0.1, dtype="float64"):
    matrix = sp.random_array(shape, density=density, random_state=np.random.default_rng(0), format="csr")
    return (matrix @ sp.diags_array(np.arange(1, shape[1] + 1) ** -0.5)).astype(dtype)


@pytest.mark.parametrize(
    "kind", [sp.csr_array, sp.csc_array, sp.coo_array, sp.csr_matrix, sp.csc_matrix, sp.lil_matrix]
)
def test_every_format(kind):
    matrix = scattered()
    pca, expected = PCA(0.8).fit(kind(matrix)), PCA(0.8).fit(matrix.toarray())
    assert_same_fit(pca, expected, 1e-11)
    scores = pca.transform(kind(matrix))
    assert type(scores) is np.ndarray
    assert_close(scores, expected.transform(matrix.toarray()), 1e-11)
    assert_close(pca.score_samples(kind(matrix)), expected.score_samples(matrix.toarray()), 1e-11)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
@pytest.mark.parametrize("density", [0.01, 0.3])
@pytest.mark.parametrize("standardize", [False, True])
def test_unix_times_and_weights(rng, small_blocks, solver, density, standardize):
    small_blocks(150)
    values = scattered((600, 50), density).toarray()
    values[1::12][np.arange(50), np.arange(50)] += 1  # No column is empty.
    values[:, 5] = 1.7e9 + rng.standard_normal(600) / 10
    weights = np.arange(600) % 3
    pca = fit_with(solver, sp.csr_array(values), 4, weights, standardize=standardize)
    assert_allclose(
        pca.explained_variance_, svd_pca(values, weights, standardize=standardize)[0][:4], rtol=1e-11
    )
    assert_close(pca.transform(sp.csr_array(values)), pca.transform(values), 1e-12)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
@pytest.mark.parametrize("density", [0.005, 0.1])
def test_offload(target, solver, density):
    matrix = scattered(density=density, dtype="float32")
    pca, expected = fit_with(solver, matrix, 3, backend=target.backend), PCA(3).fit(matrix.toarray())
    assert pca.backend_ == target.backend
    assert_same_fit(pca, expected, 1e-4)
    assert_close(pca.transform(matrix), expected.transform(matrix.toarray()), 1e-4)


@pytest.mark.parametrize("dtype", ["int64", "bool", "float32"])
def test_repeated_entries_add_up_and_the_input_is_untouched(rng, dtype):
    columns = rng.integers(0, 200, 1500).astype("int32")
    columns[::3] = columns[1::3]
    matrix = sp.csr_array((np.ones(1500, dtype), columns.copy(), np.arange(0, 1501, 3)), shape=(500, 200))
    expected = svd_pca(matrix.toarray().astype(float))[0][:3]
    for solver in ("covariance", "krylov"):
        assert_allclose(fit_with(solver, matrix, 3).explained_variance_, expected, rtol=1e-5)
    assert np.array_equal(matrix.indices, columns)


def test_empty_and_constant_columns():
    values = scattered(density=0.025).toarray()
    values[:, 3], values[:, 4] = 0, 0.1
    with pytest.warns(UserWarning, match="Columns 3, 4 are constant"):
        pca = PCA(standardize=True).fit(sp.csr_array(values))
    assert pca.explained_variance_.sum() == pytest.approx(78)
    assert PCA(2).fit(sp.csr_array((5, 4))).rank_ == 0


def test_never_dense_as_a_whole():
    matrix = scattered((60_000, 20_000), 3e-4, "float32")
    with measured_memory() as memory, threadpool_limits(2):
        scores = PCA(3).fit_transform(matrix)
    assert memory.peak < 150e6
    mean = matrix.mean(axis=0, dtype=float)
    centred = sp.linalg.aslinearoperator(matrix.astype(float)) - sp.linalg.aslinearoperator(
        np.ones((60_000, 1))
    ) @ sp.linalg.aslinearoperator(mean[None])
    singular = sp.linalg.svds(centred, 3, return_singular_vectors=False, v0=np.ones(20_000))
    assert_allclose(np.linalg.norm(scores.astype(float), axis=0), np.sort(singular)[::-1], rtol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_krylov_finds_the_rank_of_repeated_rows(rng, weighted):
    rows = sp.random_array((5, 2000), density=0.02, random_state=rng, format="csr")[rng.integers(0, 5, 2000)]
    assert fit_with("krylov", rows, 8, rng.random(2000) if weighted else None).rank_ == 4


@pytest.mark.parametrize("n_columns", [100, 20_000])
def test_long_runs_of_equal_values_in_float32(rng, n_columns):
    groups = np.sort(rng.geometric(0.45, 130_000) - 1)
    rows = sp.csr_array(
        (np.ones(len(groups), "float32"), groups, np.arange(len(groups) + 1)), (len(groups), n_columns)
    )
    shares = np.bincount(groups) / len(groups)
    expected = np.linalg.eigvalsh(np.diag(shares) - np.outer(shares, shares))[:-4:-1]
    assert_allclose(fit_with("krylov", rows, 3, ddof=0).explained_variance_, expected, rtol=1e-4)
