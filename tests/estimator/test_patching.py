import importlib
import pickle
import sys

import pytest
import sklearn.decomposition
import sklearn.manifold
from oracle import assert_close, correlated
from sklearn.decomposition import PCA

import arraypca

NAMES = ("PCA", "IncrementalPCA", "TruncatedSVD")
DATA = correlated(40, 5)


@pytest.fixture(autouse=True)
def unpatched():
    yield
    arraypca.unpatch_sklearn()


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def module(source):
        names.append(f"client_{len(names)}")
        (tmp_path / f"{names[-1]}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(names[-1])

    yield module
    for name in names:
        del sys.modules[name]


def test_libraries_imported_before_and_after(imported):
    theirs = [getattr(sklearn.decomposition, name) for name in NAMES]
    before = imported("from sklearn.decomposition import PCA as Reducer")
    arraypca.patch_sklearn()
    arraypca.patch_sklearn()
    after = imported("from sklearn.decomposition import PCA as Reducer  # Not arraypca.")
    by_choice = imported("import sklearn.decomposition\nfrom arraypca import PCA as Reducer")
    assert all(getattr(sklearn.decomposition, name) is getattr(arraypca, name) for name in NAMES)
    assert before.Reducer is after.Reducer is arraypca.PCA is not PCA
    arraypca.unpatch_sklearn()
    assert [getattr(sklearn.decomposition, name) for name in NAMES] == theirs
    assert before.Reducer is after.Reducer is PCA
    assert by_choice.Reducer is arraypca.PCA is not PCA


def test_a_subclass_keeps_its_base(imported):
    module = imported(
        "from sklearn.decomposition import PCA\nclass Doubled(PCA):\n    def fit(self, X): return PCA.fit(self, 2 * X)"
    )
    arraypca.patch_sklearn()
    assert_close(module.Doubled(2).fit(DATA).mean_, 2 * DATA.mean(axis=0), 1e-14)


def test_scikit_learns_own_models_still_pickle_and_are_still_exported():
    earlier = pickle.dumps(PCA(2).fit(DATA))
    arraypca.patch_sklearn()
    assert type(pickle.loads(earlier)) is PCA
    assert type(pickle.loads(pickle.dumps(arraypca.PCA(2).fit(DATA).to_sklearn()))) is PCA


def test_tsne_starts_from_our_pca(passes):
    # With the smallest step, the embedding stays where it started.
    tsne = sklearn.manifold.TSNE(
        perplexity=5, max_iter=250, learning_rate=1e-30, method="exact", random_state=0
    )
    expected = tsne.fit_transform(DATA)
    assert not passes
    arraypca.patch_sklearn()
    assert_close(tsne.fit_transform(DATA), expected, 1e-5)
    assert passes
