"""JAX's own settings and containers. CI runs these with float64 and without."""

from contextlib import nullcontext

import numpy as np
import pytest
from memory import measured_memory
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca

from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD, analyze, decompose

jax = pytest.importorskip("jax")
VALUES = correlated(240, 12).astype("float32")


def sharded(values, *axes):
    if jax.device_count() < 2:
        pytest.skip("needs two devices")
    mesh = jax.sharding.Mesh(jax.devices()[:2], ("x",))
    return jax.device_put(values, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes)))


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_float64(solver):
    with jax.enable_x64():
        values = correlated(90, 60)
        assert_eigenvalues(fit_with(solver, jax.numpy.asarray(values), 2), svd_pca(values)[0], 1e-8)


def test_each_shard_is_summarized_where_it_lies(monkeypatch):
    from arraypca import _kernels as kernels

    rows, read, moments = sharded(VALUES, "x"), set(), kernels.moments
    monkeypatch.setattr(
        kernels,
        "moments",
        lambda z, diagonal: (read.add((z.values.device, z.n_rows)), moments(z, diagonal))[1],
    )
    assert_eigenvalues(PCA(3).fit(rows), svd_pca(VALUES)[0])
    assert read == {(device, 120) for device in jax.devices()[:2]}


@pytest.mark.parametrize("axes", [("x",), (None, "x"), ()])
def test_results_of_sharded_rows_can_be_used_with_them(axes):
    rows, weights = sharded(VALUES, *axes), np.arange(240) % 3
    pca = PCA(3).fit(rows, sample_weight=sharded(weights, "x"))
    assert_eigenvalues(pca, svd_pca(VALUES, weights)[0])
    scores = pca.transform(rows)
    assert [shard.data.shape[0] for shard in scores.addressable_shards] == [
        120 if axes == ("x",) else 240
    ] * 2
    assert_close(scores, (rows - pca.mean_) @ pca.components_.T, 1e-5)
    assert_close(pca.projection()(rows), scores, 1e-5)
    residuals = rows - pca.inverse_transform(scores)
    assert_close(pca.reconstruction_error(rows), (residuals**2).sum(axis=1), 1e-4)


def test_every_entry_takes_sharded_rows():
    rows, expected = sharded(VALUES, "x"), svd_pca(VALUES)[0]
    for pca in (IncrementalPCA(3).fit(rows), PCA(3).partial_fit(rows), PCA(3).fit_moments(Moments.of(rows))):
        assert_eigenvalues(pca, expected)
    assert_close(TruncatedSVD(2).fit(rows).singular_values_, np.linalg.svd(VALUES)[1][:2], 1e-5)
    assert_close(decompose(rows, 3).explained_variance, expected[:3], 1e-4)
    assert_close(analyze(rows, standardize=False).summary["eigenvalue"].to_numpy()[:3], expected[:3], 1e-4)
    spoiled = VALUES.copy()
    spoiled[200, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 200, column 3"):
        PCA().fit(sharded(spoiled, "x"))


def test_strict_promotion_settings_do_not_apply_to_our_work():
    rows, expected = jax.numpy.asarray(VALUES), svd_pca(VALUES, standardize=True)[0][:3]
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        pca, decomposition = PCA(3, standardize=True).fit(rows), decompose(rows, 3, standardize=True)
        routes = (pca.transform, jax.jit(pca.transform), pca.projection(), decomposition.transform)
        scores = [route(rows) for route in routes]
        restored = [route(scores[0]) for route in (pca.inverse_transform, pca.projection().inverse)]
        narrow = PCA(2, column_weights=np.arange(12)).fit(rows).projection()
        assert np.isnan(narrow.inverse(narrow(rows))).any(axis=0).tolist() == [True] + [False] * 11
    for each in scores:
        assert_close(np.var(np.asarray(each), axis=0, ddof=1), expected, 1e-4)
    assert_close(*restored, 1e-5)


def test_a_sparse_matrix_is_refused_with_a_remedy_that_works():
    import scipy.sparse
    from jax.experimental.sparse import BCOO

    X = BCOO.fromdense(VALUES)
    for entry in (PCA(2).fit, PCA(2).fit(VALUES).transform, Moments.of, decompose, analyze):
        with pytest.raises(TypeError, match="sparse"):
            entry(X)
    assert_eigenvalues(PCA(2).fit(scipy.sparse.coo_array((X.data, X.indices.T), X.shape)), svd_pca(VALUES)[0])


def test_a_mesh_with_explicit_axes():
    sharded(VALUES)  # Skips without two devices.
    mesh, spec, expected = jax.make_mesh((2,), ("x",)), jax.sharding.PartitionSpec, svd_pca(VALUES)[0][:3]
    rows = jax.device_put(VALUES, jax.sharding.NamedSharding(mesh, spec("x")))
    stack = jax.device_put(VALUES.reshape(3, 80, 12), jax.sharding.NamedSharding(mesh, spec(None, "x")))
    for context in (nullcontext, lambda: jax.set_mesh(mesh)):
        with context():
            pca = PCA(3).fit(rows)
            results = pca.transform(rows), pca.transform(stack), decompose(rows, 3).explained_variance
            others = PCA(3).fit(iter([rows])), PCA(3).fit(jax.device_put(VALUES, jax.devices()[0]))
        for fit in (pca, *others):
            assert_eigenvalues(fit, expected)
        assert_close(np.reshape(np.asarray(results[1]), (240, 3)), results[0], 1e-5)
        assert_close(results[2], expected, 1e-4)


def test_rows_are_not_copied_on_their_way_to_numpy():
    rows = jax.numpy.asarray(np.tile(VALUES, (1000, 1)))
    with measured_memory() as memory:
        PCA(2, backend="numpy").fit(rows)
    assert memory.peak < rows.nbytes / 3
