"""What a reader of our files can learn of the rows."""

import copy
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose
from oracle import assert_eigenvalues, correlated, svd_pca

import arraypca
from arraypca import PCA, IncrementalPCA, Moments, analyze
from arraypca._config import limited

GENOTYPES = np.random.default_rng(0).binomial(2, 0.3, (30, 2000)).astype(float)


def arrays_in_pickle(thing):
    found = []

    class Watcher(pickle.Pickler):
        def reducer_override(self, item):
            if isinstance(item, np.ndarray) and item.dtype.kind in "fiu":
                found.append(item)
            return NotImplemented

    Watcher(io.BytesIO()).dump(thing)
    return found


def arrays_in_file(thing, folder, **options):
    thing.save(folder / "shared.npz", **options)
    with np.load(folder / "shared.npz") as archive:
        return [archive[name] for name in archive if name != "header"]


def rows_given_away(arrays, rows):
    """How many rows lie in the span of all the vectors that are as long as one."""
    vectors = np.vstack(
        [array.reshape(-1, rows.shape[1]) for array in arrays if rows.shape[1] in array.shape]
    )
    left = rows.T - vectors.T @ np.linalg.lstsq(vectors.T.astype(float), rows.T)[0]
    return np.count_nonzero(
        np.linalg.norm(left, axis=0) < 0.2 * np.linalg.norm(rows - rows.mean(axis=0), axis=1)
    )


def truncated():
    with limited(memory_budget=2_500_000):
        return IncrementalPCA(2).partial_fit(GENOTYPES[:15]).partial_fit(GENOTYPES[15:])


FITS = {
    "fit": lambda: PCA(2).fit(GENOTYPES),
    "covariance": lambda: PCA(2, svd_solver="covariance_eigh").fit(GENOTYPES[:, :500]),
    "iterator": lambda: PCA(2).fit(iter(np.split(GENOTYPES, 30))),
    "sparse": lambda: PCA(2).fit(scipy.sparse.csr_array(GENOTYPES)),
    "moments": lambda: PCA(2).fit_moments(Moments.of(GENOTYPES[:, :500])),
    "incremental fit": lambda: IncrementalPCA(2).fit(GENOTYPES),
    "incremental": lambda: IncrementalPCA(2).partial_fit(GENOTYPES[:1]).partial_fit(GENOTYPES[1:]),
    "truncated": truncated,
    "analysis": lambda: analyze(GENOTYPES[:, :500], 2),
}


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("name", FITS)
def test_a_model_of_wide_data_holds_no_row(name, tmp_path):
    fitted = FITS[name]()
    rows = GENOTYPES[:, : getattr(fitted, "n_features_in_", 500)]
    assert rows_given_away(arrays_in_pickle(fitted), rows) == 0
    assert rows_given_away(arrays_in_file(fitted, tmp_path), rows) == 0
    for loaded in (arraypca.load(tmp_path / "shared.npz"), pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(loaded.transform(rows), fitted.transform(rows))


def test_a_resumable_file_does_give_the_rows_away(tmp_path):
    pca = PCA(2).fit(GENOTYPES[:20])
    assert rows_given_away(arrays_in_file(pca, tmp_path, resumable=True), GENOTYPES[:20]) == 20
    for resumed in (arraypca.load(tmp_path / "shared.npz"), copy.deepcopy(pca)):
        assert_eigenvalues(resumed.partial_fit(GENOTYPES[20:]), svd_pca(GENOTYPES)[0])
    with pytest.raises(ValueError, match="resumable=True"):
        pickle.loads(pickle.dumps(pca)).partial_fit(GENOTYPES[20:])


def test_a_wide_stream_is_not_dropped_in_silence(tmp_path):
    pca = PCA(2).partial_fit(GENOTYPES[:20])
    with pytest.raises(ValueError, match=r"resumable=True.*resumable=False"):
        pca.save(tmp_path / "asks.npz")
    assert rows_given_away(arrays_in_file(pca, tmp_path, resumable=False), GENOTYPES[:20]) == 0
    assert_eigenvalues(pickle.loads(pickle.dumps(pca)).partial_fit(GENOTYPES[20:]), svd_pca(GENOTYPES)[0])


@pytest.mark.filterwarnings("ignore::arraypca.AccuracyWarning")
@pytest.mark.parametrize("first", [1, 20])
def test_a_pickled_incremental_pca_continues_as_scikit_learns(first):
    ours = pickle.loads(pickle.dumps(IncrementalPCA(2).partial_fit(GENOTYPES[:first]))).partial_fit(
        GENOTYPES[first:]
    )
    theirs = sklearn.decomposition.IncrementalPCA(2)
    for batch in np.split(GENOTYPES, [first] if first > 1 else []):
        theirs.partial_fit(batch)
    for name in ("explained_variance_", "explained_variance_ratio_", "mean_", "var_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(30, 20_000), (1200, 1100)])
def test_a_pickle_is_within_twice_the_size_of_scikit_learns(rng, dtype, shape):
    rows, count = 5 + rng.standard_normal(shape, dtype), 2
    ours, theirs = (len(pickle.dumps(kind(count).fit(rows))) for kind in (PCA, sklearn.decomposition.PCA))
    assert ours < 2 * theirs


def test_no_anchor_is_a_row(tmp_path):
    rows = correlated(50, 4, offset=100)
    stream, moments = PCA(2), sum(Moments.of(row[None]) for row in rows)
    for row in rows:
        stream.partial_fit(row[None])
    stream.transform(rows)
    for thing in (stream, moments, PCA(2).fit(rows, sample_weight=np.r_[1e3, np.ones(49)])):
        for array in (*arrays_in_pickle(thing), *arrays_in_file(thing, tmp_path)):
            assert not np.isin(array, rows).any()


@pytest.fixture
def people(rng):
    table = pd.DataFrame(correlated(100, 4), [f"person {number}!" for number in range(100)], [*"wxyz"])
    return table.assign(
        secret=rng.random(100), name=table.index, town=["hamlet", *["village"] * 9, *["city"] * 90]
    )


def test_an_analysis_holds_no_row_and_no_folder(people, tmp_path):
    (tmp_path / "client").mkdir()
    people.to_csv(tmp_path / "client" / "people.csv")
    result = analyze(tmp_path / "client" / "people.csv", 2, exclude="secret", supplementary=["name", "town"])
    rotation, scores = result.rotate(), result.scores.to_numpy()
    rotated = rotation.scores
    for arrays in (arrays_in_file(result, tmp_path), arrays_in_pickle(result), arrays_in_pickle(rotation)):
        assert all(100 not in array.shape and not np.isin(array, scores).any() for array in arrays)
    for written in (pickle.dumps(result), pickle.dumps(rotation), (tmp_path / "shared.npz").read_bytes()):
        assert not any(word in written for word in (b"person", b"client", b"hamlet", b"arraypca._"))
    with np.load(tmp_path / "shared.npz") as archive:
        # With the village's mean as well, the hamlet's would follow from the sum of all scores being 0.
        assert json.loads(archive["header"].tobytes())["categories"] == [["town", "city"]]
    assert_allclose(pickle.loads(pickle.dumps(rotation)).transform(people), rotated)
    assert_allclose(copy.deepcopy(result).scores, scores)


@pytest.mark.usefixtures("one_pair")
def test_a_report_holds_only_the_names_that_it_shows(people):
    result = analyze(people, 2, exclude="secret", supplementary="name")
    page, whole = result.to_html(), result.to_html(labels="all")
    assert "<title>person" not in page
    assert sum(name in page for name in people.index) < 30
    assert all(name in whole for name in people.index)
