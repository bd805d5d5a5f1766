import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import (
    assert_close,
    assert_eigenvalues,
    assert_same_fit,
    correlated,
    fit_with,
    svd_pca,
    with_singular_values,
)
from sklearn.exceptions import NotFittedError

import arraypca
from arraypca import PCA, AccuracyWarning, Moments
from arraypca._core.solvers import covariance

DATA = correlated(300, 6)


@pytest.mark.parametrize("standardize", [False, True])
def test_partial_fit_equals_one_fit(library, dtype, rng, standardize):
    values = correlated(300, 6, offset=1e4 if dtype == "float32" else 1e9).astype(dtype)
    weights = np.r_[np.ones(3), np.zeros(97), rng.random(200)]
    pca = PCA(3, standardize=standardize)
    for rows in (slice(3, 100), slice(0, 1), slice(1, 3), slice(0, 0), slice(200, 300), slice(100, 200)):
        pca.partial_fit(library.convert(values[rows]), sample_weight=weights[rows])
    assert_eigenvalues(pca, svd_pca(values, weights, standardize=standardize)[0])
    assert library.holds(pca.components_)
    assert pca.n_samples_ == 300


def test_row_by_row():
    values, pca = DATA + 1e9, PCA()
    for row in values:
        pca.partial_fit([row])
    assert_eigenvalues(pca, svd_pca(values)[0])


def test_results_wait_for_enough_rows():
    pca = PCA(3).partial_fit(DATA[:2])
    with pytest.raises(NotFittedError, match="more rows"):
        pca.transform(DATA)
    assert_same_fit(pca.partial_fit(DATA[2:]), PCA(3).fit(DATA), 1e-12)


def test_early_batches_do_not_decide_the_axis():
    values = np.array([[1.1, 0], [-1.1, 0]] * 10 + [[0, 1], [0, -1]] * 100)
    pca = PCA(1)
    for batch in np.split(values, 22):
        pca.partial_fit(batch)
    assert_allclose(pca.components_, [[0, 1]], atol=1e-15)
    assert_allclose(pca.explained_variance_, [200 / 219])


def test_the_eigenproblem_is_solved_once_when_needed(monkeypatch):
    solved, solve = [], covariance.solve
    monkeypatch.setattr(covariance, "solve", lambda *arguments: (solved.append(1), solve(*arguments))[1])
    pca = PCA(2)
    for batch in np.split(DATA, 10):
        pca.partial_fit(batch)
    assert not solved
    before = dict(vars(pca))
    assert pca.transform(DATA).shape == (300, pca.n_components_)
    assert (len(solved), vars(pca)) == (1, before)


@pytest.mark.parametrize("name", ["auto", "full"])
def test_continuing_after_fit_and_starting_afresh(name):
    pca = PCA(3, svd_solver=name).fit(DATA[:100]).partial_fit(DATA[100:])
    assert_same_fit(pca, PCA(3).fit(DATA), 1e-12)
    assert_same_fit(pca.fit(DATA[:50]), PCA(3).fit(DATA[:50]), 1e-12)


@pytest.mark.parametrize("solver", ["gram", "krylov"])
def test_no_continuing_without_a_covariance(solver):
    with pytest.raises(ValueError, match='svd_solver="covariance_eigh"'):
        fit_with(solver, DATA, 2).partial_fit(DATA)


@pytest.mark.parametrize("batch", [DATA[:, :5], DATA * np.nan, DATA * 1e200, np.full((1, 6), 1e200), b"text"])
def test_a_rejected_batch_changes_nothing(batch):
    pca = PCA(2).partial_fit(DATA[:100])
    with pytest.raises((ValueError, TypeError)):
        pca.partial_fit(batch)
    assert_same_fit(pca.partial_fit(DATA[100:]), PCA(2).fit(DATA), 1e-12)


def test_batches_from_different_libraries_and_a_pickle_between(library):
    values = DATA.astype("float32")
    pca = PCA(2).partial_fit(library.convert(values[:100])).partial_fit(values[100:200])
    pca = pickle.loads(pickle.dumps(pca)).partial_fit(library.convert(values[200:]))
    assert_eigenvalues(pca, svd_pca(values)[0])


def test_an_iterator_of_batches(library, rng):
    weights = rng.integers(0, 3, 300)
    batches = [library.array(batch) for batch in np.split(DATA, [100, 100, 200])]
    pca = PCA(3, standardize=True).fit(iter(batches), sample_weight=weights)
    assert_eigenvalues(pca, svd_pca(DATA, weights, standardize=True)[0])
    assert pca.n_samples_ == 300
    assert_close(pca.transform(iter(batches)), pca.transform(DATA), 1e-5)


def test_batches_may_reuse_a_buffer_and_are_not_kept():
    alive = []

    def batches(buffer):
        for batch in np.split(DATA, 10):
            buffer[:] = batch
            view = buffer[:]
            assert sum(reference() is not None for reference in alive) <= 2
            alive.append(weakref.ref(view))
            yield view

    assert_same_fit(PCA().fit(batches(np.empty((30, 6)))), PCA().fit(DATA), 1e-12)


def test_batches_of_frames_and_sparse_matrices():
    frame = pd.DataFrame(DATA, columns=list("abcdef"))
    assert list(PCA().fit(iter([frame[:10], frame[10:]])).feature_names_in_) == list("abcdef")
    with pytest.raises(ValueError, match="same columns in the same order"):
        PCA().fit(iter([frame, frame[list("bacdef")]]))
    assert_same_fit(PCA().fit(map(scipy.sparse.csr_array, np.split(DATA, 3))), PCA().fit(DATA), 1e-12)


def test_faults_in_a_stream_are_located():
    with pytest.raises(ValueError, match="row 300, column 0"):
        PCA().fit(iter([DATA, DATA * np.nan]))
    with pytest.raises(ValueError, match="Batch 1, counting from 0, has 5 columns"):
        PCA().fit(iter([DATA, DATA[:, :5]]))
    for count in (299, 301):
        with pytest.raises(ValueError, match=f"sample_weight has {count} values"):
            PCA().fit(iter([DATA]), sample_weight=np.ones(count))


def test_fit_transform_refuses_an_iterator_unread():
    batches = iter([DATA])
    with pytest.raises(TypeError, match="read once"):
        PCA().fit_transform(batches)
    assert next(batches) is DATA


def test_one_pass_warns_of_what_it_cannot_resolve():
    values = with_singular_values(np.array([1, 1e-1, 1e-5]), 300).astype("float32")
    with pytest.warns(AccuracyWarning, match="1 of the kept components"):
        assert PCA().fit(iter([values])).rank_ == 2
    with pytest.warns(AccuracyWarning, match="one pass"):
        PCA().partial_fit(values).transform(values)
    assert_eigenvalues(PCA(2).fit(iter([values])), svd_pca(values)[0])


@pytest.mark.parametrize("store", ["h5py", "zarr"])
@pytest.mark.parametrize("shape", [(300, 6), (20, 3000)])
def test_arrays_on_disk(tmp_path, small_blocks, store, shape):
    small_blocks(70)
    values, module = correlated(*shape), pytest.importorskip(store)
    group = module.File(tmp_path / "rows", "w") if store == "h5py" else module.open_group(tmp_path / "rows")
    group["rows"] = values
    assert_close(PCA(3).fit_transform(group["rows"]), PCA(3).fit_transform(values), 1e-11)


def test_row_slicing_is_enough_and_is_done_in_blocks(small_blocks):
    small_blocks(5)
    values = correlated(20, 3000)

    class Rows:
        shape = values.shape

        def __getitem__(self, rows):
            if not isinstance(rows, slice):
                raise TypeError("rows only")
            assert len(values[rows]) <= 5
            return values[rows]

    assert_eigenvalues(PCA().fit(Rows()), svd_pca(values)[0])


def test_moments(library):
    merged = Moments.of(library.array(DATA[:100])) + Moments.of(library.array(DATA[100:]), np.ones(200))
    tolerance = 1e-13 if library.has_float64 else 1e-6
    assert merged.count == 300
    assert library.holds(merged.mean)
    assert_close(merged.mean, DATA.mean(axis=0), tolerance)
    assert_close(merged.covariance(), np.cov(DATA.T), tolerance)
    assert_close(pickle.loads(pickle.dumps(merged)).covariance(ddof=0), np.cov(DATA.T, ddof=0), tolerance)
    pca = PCA(3, standardize=True).fit_moments(merged)
    assert library.holds(pca.components_)
    assert_eigenvalues(pca, svd_pca(DATA, standardize=True)[0])
    assert_eigenvalues(
        pca.partial_fit(DATA[:50]), svd_pca(np.vstack([DATA, DATA[:50]]), standardize=True)[0], 1e-5
    )
    assert to_numpy(merged.mean).shape == (6,)
    assert merged.count == 300


def test_moments_merge_only_like_columns():
    frame = pd.DataFrame(DATA, columns=list("abcdef"))
    assert list(PCA().fit_moments(Moments.of(DATA) + Moments.of(frame)).feature_names_in_) == list("abcdef")
    with pytest.raises(ValueError, match="same order"):
        Moments.of(frame) + Moments.of(frame[list("bacdef")])
    with pytest.raises(ValueError, match="has 5 columns, but 6 were expected"):
        Moments.of(DATA) + Moments.of(DATA[:, :5])
    with pytest.raises(ValueError, match="0 sample"):
        Moments.of(DATA[:0]).covariance()


def test_from_a_published_matrix():
    assert_allclose(
        PCA().fit_moments(Moments.from_covariance([[1, 0.6], [0.6, 1]], 50)).explained_variance_, [1.6, 0.4]
    )
    published = Moments.from_covariance(np.cov(DATA[:100].T), 100, DATA[:100].mean(axis=0))
    assert_same_fit(PCA().fit_moments(published + Moments.of(DATA[100:])), PCA().fit(DATA), 1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0], [0.5, 1]], 10), "not symmetric"),
        (([[1, 2], [2, 1]], 10), "No data has this covariance"),
        (([[-1]], 10), "negative variance"),
        (([[np.nan]], 10), "NaN"),
        (([[1, 0]], 10), "square"),
        (([[1]], 1), "at least 2"),
        (([[1]], 10, [0, 0]), "mean has shape"),
    ],
)
def test_bad_published_matrix(arguments, message):
    with pytest.raises(ValueError, match=message):
        Moments.from_covariance(*arguments)


def test_columns_labelled_by_numbers_must_agree_too():
    frame = pd.DataFrame(DATA)
    reversed_frame = frame[frame.columns[::-1]]
    for pool in (
        lambda: PCA().partial_fit(DATA).partial_fit(frame).partial_fit(reversed_frame),
        lambda: PCA().fit(iter([DATA, frame, reversed_frame])),
        lambda: Moments.of(frame) + Moments.of(reversed_frame),
        lambda: Moments.from_covariance(frame.cov(), 300, reversed_frame.mean()),
    ):
        with pytest.raises(ValueError, match="same order"):
            pool()


def test_batches_that_are_pairs():
    with pytest.raises(TypeError, match="only the rows"):
        PCA().fit(iter([(DATA, DATA[:, 0])]))


def test_a_noise_variance_that_one_pass_cannot_resolve_warns_when_used():
    values = with_singular_values(np.array([3, 2, 1, 1e-4, 1e-4, 1e-4]), 300).astype("float32")
    pca = PCA(3).partial_fit(values)
    assert pca.transform(values).shape == (300, 3)
    with pytest.warns(AccuracyWarning, match="too small to resolve in one pass"):
        pca.score(values)


def test_edits_after_partial_fit_survive_saving_and_pickling(tmp_path):
    assigned, changed_in_place = PCA(2).partial_fit(DATA), PCA(2).partial_fit(DATA)
    assigned.mean_ = np.zeros(6)
    changed_in_place.mean_[:] = 0
    for pca in (assigned, changed_in_place):
        pca.save(tmp_path / "model.npz")
        for copy in (arraypca.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(pca))):
            assert_close(copy.transform(DATA), DATA @ PCA(2).fit(DATA).components_.T, 1e-12)
