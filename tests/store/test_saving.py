import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, assert_same_fit, correlated, fit_with, svd_pca
from sklearn.datasets import load_iris

import arraypca
from arraypca import PCA, Moments

DATA = correlated(300, 6)
RELEASED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(thing, path, **options):
    thing.save(path, **options)
    return arraypca.load(path)


def test_round_trip_from_every_library(library, path):
    data = library.array(DATA + 1e4)
    pca = PCA(np.int64(3), whiten=True, standardize=True, ddof=0, backend=library.backend).fit(data)
    loaded = reloaded(pca, path)
    assert loaded.get_params() == pca.get_params()
    assert type(loaded.components_) is np.ndarray
    assert_same_fit(loaded, pca, 0)
    assert_close(loaded.score_samples(data), pca.score_samples(data), 0)
    for name in ("rank_", "solver_", "backend_", "n_samples_", "n_components_", "n_features_in_"):
        assert getattr(loaded, name) == getattr(pca, name)
    with np.load(path, allow_pickle=False) as archive:
        assert all(archive[name].dtype.kind in "fub" for name in archive)


def test_names_output_and_a_random_state_survive(path):
    frame = pd.DataFrame(DATA, columns=["身長", "=a", "b c", "", "e\0", "f"])
    pca = fit_with("krylov", frame, 2, random_state=np.random.RandomState(0)).set_output(transform="pandas")
    pd.testing.assert_frame_equal(reloaded(pca, path).transform(frame), pca.transform(frame))


def test_continuing_from_a_file(path):
    values = DATA + 1e9
    pca = reloaded(PCA(3).partial_fit(values[:1]), path, resumable=True).partial_fit(values[1:100])
    assert pca.n_components_ == 3
    assert_eigenvalues(reloaded(pca, path).partial_fit(values[100:]), svd_pca(values)[0])
    merged = reloaded(Moments.of(values[:100]), path) + reloaded(Moments.of(values[:0]), path)
    assert_eigenvalues(PCA().fit_moments(merged + Moments.of(values[100:])), svd_pca(values)[0])


def test_format_1_opens():
    iris = load_iris(as_frame=True).data
    expected = [2.9185, 0.9140]
    pca = arraypca.load(RELEASED / "pca-1.npz")
    assert_allclose(pca.transform(iris).var(axis=0, ddof=1), expected, atol=5e-5)
    assert list(pca.feature_names_in_) == list(iris.columns)
    half = arraypca.load(RELEASED / "partial-fit-1.npz")
    assert_allclose(half.partial_fit(iris[75:]).explained_variance_, expected, atol=5e-5)
    assert_allclose(arraypca.load(RELEASED / "moments-1.npz").covariance(), iris.cov())


def test_a_failed_write_leaves_the_earlier_file(path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    PCA(2).fit(DATA).save(path)
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left.*model\.npz'"):
        PCA(3).fit(DATA).save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (earlier, [path.name])


def test_edits_that_could_not_be_loaded_are_not_saved(path):
    pca = PCA(2).fit(DATA)
    pca.scale_ = np.ones(2)
    with pytest.raises(ValueError, match="scale_ has 2 values, but must have 6"):
        pca.save(path)
    assert not path.exists()


def test_components_replaced_by_whole_numbers(path):
    pca = PCA(2).fit(DATA)
    pca.components_ = np.eye(2, 6, dtype=int)
    assert_allclose(reloaded(pca, path).transform(DATA), (DATA - DATA.mean(axis=0))[:, :2], atol=1e-12)


@pytest.mark.parametrize("name", ["pca", "moments", "analysis", "partial-fit"])
def test_saving_what_was_loaded_keeps_every_key_and_array(name, path):
    arraypca.load(RELEASED / f"{name}-1.npz").save(path)
    with np.load(RELEASED / f"{name}-1.npz") as released, np.load(path) as again:
        assert set(released) == set(again)
        for key in set(released) - {"header"}:
            np.testing.assert_array_equal(again[key], released[key], strict=True)
        before, after = (json.loads(archive["header"].tobytes()) for archive in (released, again))
    for key in set(before) - {"written_by", "arraypca_format"}:
        assert (
            before[key].items() <= after[key].items()
            if isinstance(before[key], dict)
            else before[key] == after[key]
        )
