import io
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


def reloaded(thing, path):
    thing.save(path)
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
    pca = reloaded(PCA(3).partial_fit(values[:1]), path).partial_fit(values[1:100])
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


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(arraypca_format=2), "newer arraypca"),
        (lambda header, _: header.update(kind="other"), "unknown to this release"),
        (lambda _, arrays: arrays.pop("model/components"), "damaged"),
        (lambda _, arrays: arrays.update({"model/anchor": np.zeros(2)}), "damaged"),
    ],
)
def test_newer_or_incomplete_file(path, change, message):
    PCA(2).fit(DATA).save(path)
    rewritten(path, change)
    with pytest.raises(ValueError, match=message):
        arraypca.load(path)


def test_every_truncation_and_flipped_byte_is_harmless_or_reported(path):
    pca = PCA(1).fit(DATA[:, :2])
    pca.save(path)
    whole = path.read_bytes()
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="truncated"):
            arraypca.load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            outcome = arraypca.load(path)
        except ValueError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert path.name in outcome
        else:
            assert_same_fit(outcome, pca, 0)


@pytest.mark.parametrize("write", [np.save, np.savez, lambda file, _: file.write(b"a,b\n1,2\n")])
def test_foreign_file(path, write):
    buffer = io.BytesIO()
    write(buffer, DATA)
    path.write_bytes(buffer.getvalue())
    with pytest.raises(ValueError, match="saved by arraypca"):
        arraypca.load(path)


def test_a_failed_write_leaves_the_earlier_file(path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    PCA(2).fit(DATA).save(path)
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left.*model\.npz'"):
        PCA(3).fit(DATA).save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (earlier, [path.name])
