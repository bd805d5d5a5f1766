"""The one iterative eigensolver: on a matrix, on the rows, filtered, and from an earlier answer."""

import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import (
    assert_close,
    assert_eigenvalues,
    assert_orthonormal,
    correlated,
    fit_with,
    svd_pca,
    with_singular_values,
)

from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD
from arraypca._core import eigen
from arraypca._core.request import Plan
from arraypca._costs import Pace

SIZE = 600
TAIL = np.linspace(1, 0.1, SIZE)
SPECTRA = {
    "falling": 1 / np.arange(1, SIZE + 1),
    "flat": TAIL,
    "graded": np.r_[1e6, 1e3, 40, TAIL],
    "rank 5": np.r_[5.0, 4, 3, 2, 1, np.zeros(SIZE)],
    **{
        f"{copies} within {spread}": np.r_[3, 2 + np.linspace(spread, 0, copies), TAIL]
        for copies in (3, 9, 17, 40)
        for spread in (0, 1e-12, 1e-8, 1e-4)
    },
}


@pytest.fixture(scope="module")
def directions():
    return np.linalg.qr(np.random.default_rng(0).standard_normal((SIZE, SIZE)))[0]


@pytest.fixture
def searches(monkeypatch):
    """For each search: whether it found its pairs, and how many vectors it multiplied."""
    done, find = [], eigen.Search.find

    def watched(search, *given, **options):
        widths, operator = [], search._operator
        search._operator = operator._replace(
            apply=lambda vectors, wide: (widths.append(vectors.shape[1]), operator.apply(vectors, wide))[1]
        )
        done.append((find(search, *given, **options), sum(widths)))
        return done[-1][0]

    monkeypatch.setattr(eigen.Search, "find", watched)
    return done


@pytest.fixture
def iterating(monkeypatch):
    """Call with a width, for matrices to be iterated on where a dense solver would be as fast."""
    return lambda width=None: monkeypatch.setattr(
        eigen, "matrix_pace", lambda *_, **__: (Pace(0, width), np.inf)
    )


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("width", [8, None])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_iterating_on_a_matrix_agrees_with_lapack(directions, iterating, searches, spectrum, width):
    iterating(width)
    matrix = (directions * SPECTRA[spectrum][:SIZE]) @ directions.T
    pca = PCA(20).fit_moments(Moments.from_covariance(matrix, 10**4))
    assert [found for found, _ in searches] == [True]
    expected, vectors = np.linalg.eigvalsh(matrix)[::-1], pca.components_.T
    assert_allclose(pca.explained_variance_, expected[:20], rtol=1e-12, atol=1e-14 * expected[0])
    assert_close(matrix @ vectors, vectors * pca.explained_variance_, 1e-11)
    assert_orthonormal(pca.components_, 1e-13)


@pytest.mark.parametrize("count", [6, 0.6])
@pytest.mark.parametrize(("solver", "shape"), [("covariance", (400, 250)), ("gram", (250, 400))])
def test_both_matrices_in_every_library(library, dtype, iterating, searches, solver, shape, count):
    iterating()
    values = correlated(*shape).astype(dtype)
    values[:, 7] = 3
    pca, (expected, components) = fit_with(solver, library.convert(values), count), svd_pca(values)
    assert [found for found, _ in searches] == [True]
    assert pca.n_components_ == (
        count if count == 6 else np.argmax(expected.cumsum() > 0.6 * expected.sum()) + 1
    )
    assert_eigenvalues(pca, expected)
    assert_close(
        np.abs(to_numpy(pca.components_)),
        np.abs(components[: pca.n_components_]),
        1e-4 if dtype == "float32" else 1e-10,
    )


def test_a_large_matrix_is_iterated_on_by_default_and_a_small_one_is_not(searches):
    for width in (100, 1500):
        values = correlated(1600, width)
        assert_eigenvalues(PCA(5, svd_solver="covariance_eigh").fit(values), 1600 / 1599 / np.arange(1, 6))
    assert [found for found, _ in searches] == [True]


def test_a_graded_spectrum_locks_its_largest_pairs_and_stays_in_float32(rng, monkeypatch):
    values = rng.standard_normal((700, 600), "float32")
    values += rng.standard_normal((700, 4), "float32") @ rng.standard_normal((4, 600), "float32")
    expected = svd_pca(values)[0][:8]
    assert expected[0] > 150 * expected[-1]
    monkeypatch.setattr("arraypca._kernels.Block.widened", None)
    pca = PCA(8, svd_solver=Plan("krylov", "covariance", 100)).fit(values)
    assert pca.solver_ == "krylov"
    assert_allclose(pca.explained_variance_, expected, rtol=1e-5)
    assert_orthonormal(pca.components_, 1e-6)


@pytest.mark.parametrize("copies", [8, 11])
def test_locking_leaves_no_copy_of_a_large_value_behind(copies):
    singular = np.r_[np.full(copies, 15.0), np.linspace(1, 0.5, 200)]
    pca = fit_with("krylov", with_singular_values(singular, 400, 300).astype("float32"), 14, width=8)
    assert_allclose(pca.singular_values_, singular[:14], rtol=1e-5)


@pytest.mark.parametrize("patience", [5, 10])
def test_a_hand_over_comes_within_twice_the_cost_of_the_other_route(rng, searches, patience):
    values = rng.standard_normal((1500, 290))
    pca = PCA(10, svd_solver=Plan("krylov", "covariance", patience)).fit(values)
    ((found, multiplied),) = searches
    assert not found
    assert multiplied <= 2 * patience * 20
    assert_eigenvalues(pca, svd_pca(values)[0])


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_filter_finds_nearly_equal_and_repeated_values(rng, monkeypatch, copies, precision):
    """The graph is in as many equal pieces, so each singular value has that many copies."""
    edges = scipy.sparse.random_array((300, 300), density=0.02, rng=0) != 0
    graph = (edges + edges.T).astype(float)
    scale = scipy.sparse.diags_array(graph.sum(axis=1) ** -0.5)
    piece = scipy.sparse.eye_array(300) - scale @ graph @ scale
    laplacian = scipy.sparse.block_diag([piece] * copies, "csr").astype(precision)
    degrees, chebyshev = set(), eigen._chebyshev
    monkeypatch.setattr(
        eigen,
        "_chebyshev",
        lambda apply, degree, *rest: (degrees.add(degree), chebyshev(apply, degree, *rest))[1],
    )
    pca = PCA(4, center=False, ddof=0, svd_solver=Plan("krylov", width=4, degree=8)).fit(laplacian)
    assert degrees
    expected = np.linalg.svd(laplacian.toarray().astype(float), compute_uv=False)[:4]
    assert_allclose(pca.singular_values_, expected, rtol=1e-5 if precision == "float32" else 1e-10)
    assert_orthonormal(pca.components_, 1e-6 if precision == "float32" else 1e-13)


ROUTES = {
    "rows": lambda values, tol: fit_with("krylov", values, 5, tol=tol).explained_variance_,
    "covariance": lambda values, tol: fit_with("covariance", values, 5, tol=tol).explained_variance_,
    "gram": lambda values, tol: fit_with("gram", values, 5, tol=tol).explained_variance_,
    "stream": lambda values, tol: PCA(5, tol=tol).partial_fit(values).explained_variance_,
    "moments": lambda values, tol: PCA(5, tol=tol).fit_moments(Moments.of(values)).explained_variance_,
    "svd": lambda values, tol: TruncatedSVD(5, tol=tol).fit(values).singular_values_ ** 2 / 399,
    "arpack": lambda values, tol: (
        TruncatedSVD(5, algorithm="arpack", tol=tol**0.5).fit(values).singular_values_ ** 2 / 399
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_tol_saves_work_and_holds_on_every_route(iterating, searches, route):
    iterating()
    values = correlated(400, 350, offset=0)
    for tol, bound in ((0, 1e-8), (1e-3, 1e-3)):
        assert_allclose(ROUTES[route](values, tol), 400 / 399 / np.arange(1, 6), rtol=bound)
    (_, strict), (_, loose) = searches
    assert loose < 0.8 * strict


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
@pytest.mark.parametrize("first_rows", [500, 900])
def test_a_stream_starts_from_its_last_answer(iterating, searches, kind, first_rows):
    iterating()
    values = correlated(first_rows + 5, 600)
    read = kind(5).partial_fit(values[:first_rows])
    assert_eigenvalues(read, svd_pca(values[:first_rows])[0], 1e-8)
    unread = kind(5).partial_fit(values[:first_rows])
    for pca in (read, unread):
        assert_eigenvalues(pca.partial_fit(values[first_rows:]), svd_pca(values)[0], 1e-8)
    assert searches[-2][1] < searches[-1][1]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("first_rows", [500, 900])
@pytest.mark.parametrize("lead", [1.001, 1.1, 50])
def test_a_last_answer_does_not_hide_a_new_direction(iterating, searches, lead, first_rows, precision):
    """The new rows leave every earlier eigenvector as it was, and add one just above the last that is kept."""
    iterating()
    values = np.c_[correlated(first_rows, 599, offset=0), np.zeros(first_rows)]
    further = np.outer([1, -1], np.eye(600)[599]) * np.sqrt(lead * first_rows / 5 / 2)
    values = np.r_[values, further].astype(precision)
    pca = PCA(5).partial_fit(values[:first_rows])
    pca.components_[0] = np.nan  # Whatever the caller has done to it.
    assert_eigenvalues(pca.partial_fit(values[first_rows:]), svd_pca(values)[0], 1e-5)
    assert len(searches) == 2


@pytest.mark.parametrize(
    ("scale", "precision", "tol"), [(1e5, "float32", 0), (1e4, "float64", 1e-3), (100, "float64", 1e-2)]
)
def test_nor_does_it_beside_a_column_in_large_units(rng, iterating, scale, precision, tol):
    iterating()
    values = 0.3 * rng.standard_normal((1302, 600))
    values[:, :16] *= np.linspace(4, 3, 16)
    values[:, 0] *= scale
    values[:, -1] = 0
    values[-2:] = values[:-2].mean(axis=0)
    values[-2:, -1] = [28, -28]
    values = values.astype(precision)
    pca = PCA(16, tol=tol).partial_fit(values[:-2])
    assert not pca.components_[:, -1].any()
    assert_allclose(
        pca.partial_fit(values[-2:]).explained_variance_, svd_pca(values)[0][:16], rtol=tol or 1e-4
    )


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("scale", [1e6, 1e7])
def test_a_column_in_large_units_costs_a_matrix_no_digits(iterating, searches, scale):
    iterating()
    values = correlated(1000, 400, offset=0)
    values[:, 0] *= scale
    values = values.astype("float32")
    pca = PCA(10).partial_fit(values)
    assert_close(np.abs(pca.components_), np.abs(svd_pca(values)[1][:10]), 2e-5)
    assert [found for found, _ in searches] == [True]


def test_a_stream_that_is_taller_than_wide_is_saved_as_its_matrix(tmp_path):
    values = correlated(30, 20).astype("float32")
    pca = PCA(3).partial_fit(values[:15]).partial_fit(values[15:])
    pca.save(tmp_path / "model.npz")
    assert_close(np.load(tmp_path / "model.npz")["moments/covariance"], np.cov(values.T, ddof=0), 1e-5)
    assert_eigenvalues(pca, svd_pca(values)[0])


def test_a_wide_sparse_fit_continues_from_its_own_copy():
    values = np.maximum(correlated(30, 200, offset=0), 0)
    matrix, weights = scipy.sparse.csr_array(values[:20]), np.arange(30.0) % 3
    first = weights[:20].copy()
    pca = PCA(3).fit(matrix, sample_weight=first)
    matrix.data[:], first[:] = 7, 1
    assert_eigenvalues(pca.partial_fit(values[20:], sample_weight=weights[20:]), svd_pca(values, weights)[0])
