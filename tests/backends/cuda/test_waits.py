"""How often a call waits for the device, and what it moves, counted on the simulator."""

import pickle

import cuda_simulator
import numpy as np
import pytest
import scipy.sparse
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca, with_singular_values

from arraypca import PCA, IncrementalPCA, TruncatedSVD

OPTIONS = [{}, {"standardize": True, "whiten": True}]


def counted(work):
    """Waits, and bytes between host and device, once the kernels have had their first-use check."""
    work()
    with cuda_simulator.recording() as record:
        work()
    return record.waits, record.bytes_uploaded + record.bytes_downloaded


def assert_reads_one_flag(work):
    waits, moved = counted(work)
    assert waits <= 1
    assert moved <= 64


@pytest.mark.parametrize("width", [30, 256])
@pytest.mark.parametrize(
    "estimator", [*(PCA(5, **options) for options in OPTIONS), IncrementalPCA(5), TruncatedSVD(5)], ids=repr
)
def test_transform_and_its_inverse_read_one_flag(simulated, estimator, width):
    rows = simulated.asarray(correlated(600, width), "float32")
    scores = estimator.fit(rows).transform(rows[:9])
    assert_reads_one_flag(lambda: estimator.transform(rows[:9]))
    assert_reads_one_flag(lambda: estimator.inverse_transform(scores))


@pytest.mark.parametrize("batch_rows", [9, 300])
@pytest.mark.parametrize("width", [30, 256])
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
def test_every_batch_reads_one_flag(simulated, kind, start, width, batch_rows):
    """Among them are the batches at which waiting rows join the matrix."""
    values = correlated(900, width).astype("float32")
    rows = simulated.asarray(values)
    for each in (PCA, IncrementalPCA):  # Past the first-use check, of both precisions.
        each(5).partial_fit(rows[:300])
    pca = getattr(kind(5), start)(rows[:300])
    for first in range(300, 900, batch_rows):
        with cuda_simulator.recording() as record:
            pca.partial_fit(rows[first : first + batch_rows])
        # One more flag says whether the attributes that were handed out have been edited.
        assert record.waits <= 1 + (kind is IncrementalPCA and start == "fit" and first == 300)
        assert record.bytes_uploaded + record.bytes_downloaded <= 64
    assert_eigenvalues(pca, svd_pca(values)[0])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("count", [5, 0.9, None])
@pytest.mark.parametrize(("width", "most"), [(30, 6), (256, 8)])
def test_a_fit(simulated, width, most, count, options):
    rows = simulated.asarray(correlated(2000, width), "float32")
    assert counted(lambda: PCA(count, **options).fit(rows))[0] <= most


def test_a_krylov_fit(simulated):
    rows, pca = simulated.asarray(correlated(3000, 1000), "float32"), PCA(9, svd_solver="randomized")
    assert counted(lambda: pca.fit(rows))[0] <= 40
    assert pca.solver_ == "krylov"
    assert_eigenvalues(pca, 3000 / 2999 / np.arange(1, 10))


def test_weights_sparse_rows_and_refinement(simulated):
    """The counts that docs/gpu.md gives."""
    from cupyx.scipy.sparse import csr_matrix

    rows, weights = simulated.asarray(correlated(2000, 30), "float32"), simulated.linspace(1, 2, 2000)
    assert counted(lambda: PCA(5).fit(rows, sample_weight=weights))[0] <= 3
    assert counted(lambda: PCA(5).partial_fit(rows, sample_weight=weights))[0] <= 2
    sparse = csr_matrix(scipy.sparse.random(2000, 256, 0.05, "csr", "float32", random_state=0))
    pca = PCA(5)
    assert counted(lambda: pca.fit(sparse))[0] <= 21
    assert counted(lambda: pca.transform(sparse))[0] <= 16
    for width, most in ((30, 4), (256, 11)):
        graded = simulated.asarray(with_singular_values(np.geomspace(1, 1e-4, width), 2000), "float32")
        assert counted(lambda graded=graded: PCA().fit(graded))[0] <= most


@pytest.mark.parametrize("kind", [PCA, TruncatedSVD])
def test_a_loaded_model_is_uploaded_once_and_again_after_an_edit(simulated, kind):
    values = correlated(300, 40).astype("float32")
    rows, loaded = simulated.asarray(values), pickle.loads(pickle.dumps(kind(3).fit(values)))
    expected = loaded.transform(values)
    assert_reads_one_flag(lambda: loaded.transform(rows))
    loaded.components_[1] *= -1
    assert_close(loaded.transform(rows), expected * [1, -1, 1], 1e-5)
    assert_reads_one_flag(lambda: loaded.transform(rows))
    assert b"cupy" not in pickle.dumps(loaded)
