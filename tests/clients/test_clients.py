"""Other libraries that take the place of a user's program. Each test is skipped without its library."""

import numpy as np
import pytest
import scipy.sparse
import sklearn
from oracle import assert_close, correlated
from sklearn.datasets import load_wine

import arraypca
from arraypca import PCA, IncrementalPCA, TruncatedSVD

pytestmark = pytest.mark.filterwarnings("ignore")
WINE = load_wine().data.astype("float32")


@pytest.fixture
def with_and_without(passes):
    def compare(program, tolerance):
        expected = program()
        assert not passes
        arraypca.patch_sklearn()
        try:
            assert_close(program(), expected, tolerance)
        finally:
            arraypca.unpatch_sklearn()
        assert passes

    return compare


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    "options", [{}, {"zero_center": False, "svd_solver": "arpack"}, {"chunked": True, "chunk_size": 300}]
)
def test_scanpy(with_and_without, kind, options):
    scanpy = pytest.importorskip("scanpy")

    def program():
        cells = scanpy.AnnData(kind(np.maximum(correlated(300, 40, offset=0), 0)))
        scanpy.pp.pca(cells, 5, **options)
        return np.vstack([cells.obsm["X_pca"], cells.varm["PCs"], cells.uns["pca"]["variance_ratio"]])

    with_and_without(program, 1e-6)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_matrix])
def test_clip_is_scanpys_scale_and_pca(kind, rng):
    scanpy = pytest.importorskip("scanpy")
    rates = rng.gamma(0.3, 1, (1500, 6)) @ rng.gamma(0.2, 0.3, (6, 120))
    counts = np.column_stack([rng.poisson(rates), rng.poisson(900, 1500) * (np.arange(1500) > 2)])
    cells = scanpy.AnnData(kind(counts.astype("float32")))
    pca = PCA(5, standardize=True, clip=10)
    scores = pca.fit_transform(cells)
    scanpy.pp.scale(cells, max_value=10)
    assert (cells.X.min(), cells.X.max()) == (-10, 10)
    scanpy.pp.pca(cells, 5, svd_solver="arpack")
    assert_close(scores, cells.obsm["X_pca"], 1e-4)
    assert_close(pca.components_.T, cells.varm["PCs"], 1e-4)
    np.testing.assert_allclose(pca.explained_variance_, cells.uns["pca"]["variance"], rtol=1e-4)
    np.testing.assert_allclose(pca.explained_variance_ratio_, cells.uns["pca"]["variance_ratio"], rtol=1e-4)


def test_pyod(with_and_without):
    models = pytest.importorskip("pyod.models.pca")
    with_and_without(lambda: models.PCA(5).fit(correlated(200, 8)).decision_scores_, 1e-10)


@pytest.mark.parametrize(
    "estimator",
    [
        PCA(5, standardize=True, whiten=True),
        PCA(3, standardize=True, center=False),
        PCA(2, whiten=True),
        IncrementalPCA(3),
        TruncatedSVD(3),
    ],
    ids=repr,
)
def test_onnx(estimator):
    skl2onnx, onnxruntime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    ours = sklearn.clone(estimator).fit(WINE)
    graph = skl2onnx.to_onnx(ours.to_sklearn(), WINE[:1]).SerializeToString()
    (scores,) = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, {"X": WINE})
    assert_close(scores, ours.transform(WINE), 1e-5)


def test_mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    flavour = pytest.importorskip("mlflow.sklearn")
    ours = PCA(5, standardize=True, whiten=True).fit(WINE)
    flavour.save_model(ours.to_sklearn(), "model", pip_requirements=["scikit-learn"])
    assert_close(flavour.load_model("model").transform(WINE), ours.transform(WINE), 1e-5)
