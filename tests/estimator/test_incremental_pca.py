import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse
import sklearn.decomposition
from libraries import to_numpy
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca, with_singular_values

import arraypca
from arraypca import AccuracyWarning, IncrementalPCA
from arraypca._backends import HOST
from arraypca._config import limited

Theirs = sklearn.decomposition.IncrementalPCA


def truncated(values, rows=10):
    """Streamed with too little memory for the matrix: the factor is cut to about 16 rows, once it has about 32."""
    with limited(memory_budget=(1600 + 16 * rows) * values.shape[1]):
        pca = streamed(IncrementalPCA(4), values, rows)
    assert pca._state.accumulator.discarded is not None
    return pca


def streamed(pca, values, rows=10):
    for start in range(0, values.shape[0], rows):
        pca.partial_fit(values[start : start + rows, :])
    return pca


def worst_error(pca, values):
    variances = to_numpy(pca.explained_variance_)
    return np.abs(variances / svd_pca(values)[0][: len(variances)] - 1).max()


@pytest.mark.parametrize("shape", [(100, 8), (30, 90)])
@pytest.mark.parametrize("fit", [IncrementalPCA.fit, streamed])
def test_exact_where_that_is_affordable(library, dtype, shape, fit):
    values = correlated(*shape, offset=100).astype(dtype)
    pca = fit(IncrementalPCA(3, batch_size=10), library.convert(values))
    assert_eigenvalues(pca, svd_pca(values)[0])
    assert_close(pca.var_, values.astype(float).var(axis=0), 1e-5 if dtype == "float32" else 1e-13)
    assert library.holds(pca.var_)
    assert (pca.n_samples_seen_, pca.batch_size_) == (len(values), 10)


@pytest.mark.parametrize("shape", [(100, 8), (30, 90)])
@pytest.mark.parametrize("batch_size", [None, 6])
@pytest.mark.parametrize("fit", [lambda pca, values: pca.fit(values), streamed])
def test_no_count_keeps_as_many_as_scikit_learn(shape, batch_size, fit):
    ours, theirs = (fit(kind(batch_size=batch_size), correlated(*shape)) for kind in (IncrementalPCA, Theirs))
    assert ours.components_.shape == theirs.components_.shape


def test_sparse_batches_and_a_first_one_that_is_small():
    values = np.maximum(correlated(40, 20, offset=0), 0)
    assert_eigenvalues(streamed(IncrementalPCA(5), scipy.sparse.csr_array(values), 2), svd_pca(values)[0])


class TestTruncated:
    def test_more_accurate_than_scikit_learn(self, library, dtype):
        values = with_singular_values(np.arange(1.0, 150) ** -1, 200, 150).astype(dtype) + 1
        pca = truncated(library.convert(values), 20)
        assert 1e-6 < worst_error(pca, values) < worst_error(streamed(Theirs(4), values, 20), values) / 10
        total = values.astype(float).var(axis=0, ddof=1).sum()
        assert_close(pca.explained_variance_ratio_, to_numpy(pca.explained_variance_) / total, 1e-5)

    def test_data_of_low_rank_stays_exact(self):
        values = with_singular_values(np.array([9.0, 3, 1]), 200, 150) + 1e3
        pca = truncated(values)
        assert pca.rank_ == 3
        assert_allclose(pca.singular_values_[:3], [9, 3, 1], rtol=1e-11)

    @pytest.mark.parametrize("seed", range(4))
    def test_no_error_of_one_percent_is_silent(self, seed):
        outcomes = set()
        for fall in (0, 0.2, 0.4, 0.6, 0.8, 1, 1.5):
            values = with_singular_values(np.arange(1.0, 200) ** -fall, 300, 200, seed)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                error = worst_error(truncated(values), values)
            outcomes.add((bool(caught), error > 0.01))
        assert outcomes - {(True, False)} == {(True, True), (False, False)}

    def test_a_direction_that_is_always_discarded_is_reported(self, rng):
        # Twenty directions start large, and another is added too slowly ever to pass them.
        first = np.vstack([np.eye(20, 100), -np.eye(20, 100)]) * np.linspace(5, 6, 100)
        later = np.outer(rng.choice([-1.0, 1.0], 400), np.eye(100)[99])
        pca = truncated(np.vstack([first, later]))
        with pytest.warns(AccuracyWarning, match="over 1% too low"):
            pca.transform(first)

    def test_what_was_discarded_is_saved(self, rng, tmp_path):
        values = rng.standard_normal((100, 80))
        truncated(values).save(tmp_path / "model.npz", resumable=True)
        loaded = arraypca.load(tmp_path / "model.npz")
        assert_allclose(loaded.var_, values.var(axis=0))
        with pytest.warns(AccuracyWarning, match="discarded"):
            loaded.partial_fit(values[:1]).transform(values)

    @pytest.mark.parametrize("shape", [(400, 300), (340, 400)])
    @pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
    def test_fit_is_still_exact_and_can_continue(self, shape, kind):
        values = with_singular_values(np.arange(1.0, 200) ** -1, *shape)
        with limited(memory_budget=10_000 * shape[1]):
            pca = IncrementalPCA(4, batch_size=10).fit(kind(values[:-10]))
        assert pca._state.accumulator.discarded is not None
        assert worst_error(pca, values[:-10]) < 1e-8
        assert worst_error(pca.partial_fit(values[-10:]), values) < 1e-3

    def test_fit_takes_batches_if_no_exact_solver_has_the_memory(self):
        values = with_singular_values(np.arange(1.0, 50) ** -1, 200, 120)
        with limited(memory_budget=220_000):
            pca = IncrementalPCA(4, batch_size=10).fit(scipy.sparse.coo_array(values))
        assert 1e-8 < worst_error(pca, values) < 1e-3


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("allowance", [1, 1.5, 3])
@pytest.mark.parametrize(("batch_rows", "n_columns"), [(32, 10_000), (100, 2000)])
def test_it_runs_in_the_memory_that_scikit_learn_needs(monkeypatch, batch_rows, n_columns, allowance):
    values = correlated(8 * batch_rows, n_columns)

    def run(kind):
        with measured_memory() as memory:
            variances = streamed(kind(4), values, batch_rows).explained_variance_
        return variances, memory.peak

    theirs, peak = run(Theirs)
    monkeypatch.setattr(HOST, "free_bytes", lambda: allowance * peak - tracemalloc.get_traced_memory()[0])
    ours, exact = run(IncrementalPCA)[0], svd_pca(values)[0][:4]
    assert np.abs(ours / exact - 1).max() <= np.abs(theirs / exact - 1).max()


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
def test_it_runs_in_three_copies_of_scikit_learns_stack():
    # Its stack of k + b + 1 float64 rows, LAPACK's copy of that, and the singular vectors.
    values = correlated(200, 2000)
    with limited(memory_budget=3 * (4 + 10 + 1) * 2000 * 8):
        pca = streamed(IncrementalPCA(4), values)
        assert pca._state.accumulator.discarded is not None
        assert worst_error(pca, values) <= worst_error(streamed(Theirs(4), values), values)


@pytest.mark.parametrize("batch_rows", [5, 100])
def test_small_components_of_float32_batches(batch_rows):
    values = with_singular_values(np.geomspace(1, 1e-4, 8), 500, 8).astype("float32")
    assert (
        worst_error(streamed(IncrementalPCA(8 if batch_rows < 8 else None), values, batch_rows), values)
        < 1e-4
    )


def test_no_count_with_an_iterator_follows_the_first_batch():
    assert IncrementalPCA().fit(iter(np.split(correlated(60, 200), [25]))).n_components_ == 25


def test_it_continues_from_attributes_as_scikit_learn_does():
    values = with_singular_values(np.array([9, 5, 0.1, 0.1]), 100, 6) + 3
    theirs, ours = Theirs(2).fit(values[:50]), IncrementalPCA(2)
    vars(ours).update({name: value for name, value in vars(theirs).items() if name.endswith("_")})
    for pca in (ours, theirs):
        pca.partial_fit(values[50:])
    for name in ("n_samples_seen_", "mean_", "var_", "singular_values_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    ours.n_samples_seen_ = 5
    with pytest.raises(ValueError, match="changed from 100 to 5"):
        ours.partial_fit(values)


@pytest.mark.parametrize("kind", [IncrementalPCA, arraypca.PCA])
def test_a_batch_that_is_too_large_leaves_the_earlier_fit(kind):
    values = correlated(40, 5).astype("float32")
    pca = kind(2).partial_fit(values)
    with pytest.raises(ValueError, match="Change the units"):
        pca.partial_fit(values * np.float32(1e25))
    assert_eigenvalues(pca, svd_pca(values)[0])
