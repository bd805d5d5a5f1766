"""A projection as a PyTorch module, and as a JAX pytree."""

import copy
import io
import pickle

import numpy as np
import pytest
from oracle import assert_close, correlated

from arraypca import PCA

ROWS = correlated(60, 6, offset=0.5).astype("float32")
#: Each has other buffers.
CASES = {
    "plain": (ROWS, {"whiten": True}),
    "large mean": (ROWS + np.float32(3000), {}),
    "clipped": (ROWS + np.float32(3000), {"standardize": True, "clip": 1.5}),
    "left out": (np.where(np.arange(6) == 2, np.nan, ROWS), {"column_weights": [1, 2, 0, 1, 1, 1]}),
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=CASES)
def case(request):
    """Rows, their fit, and the scores of a fit in float64."""
    rows, options = CASES[request.param]
    return rows, PCA(3, **options).fit(rows), PCA(3, **options).fit_transform(rows.astype(float))


def test_in_a_torch_network(torch, case):
    rows, pca, scores = case
    module, given = pca.projection().to_torch(), torch.tensor(rows, requires_grad=True)
    network = torch.nn.Sequential(module, torch.nn.Linear(3, 1))
    assert len([*network.parameters()]) == 2
    assert_close(module(given.reshape(4, 15, 6)).detach(), scores.reshape(4, 15, 3), 1e-5)
    restored = module.inverse(torch.tensor(scores).float()).numpy()
    np.testing.assert_allclose(restored, pca.inverse_transform(scores), rtol=1e-5, atol=1e-5)
    module(given).sum().backward()
    unclipped = (
        np.abs(rows - rows.mean(axis=0, dtype=float)) < 1.5 * pca.scale_ if pca.clip else np.ones((60, 6))
    )
    assert_close(given.grad, unclipped * pca.projection().weights.sum(axis=1), 1e-5)
    with pytest.raises((AssertionError, RuntimeError)):
        module(given[:, :1])


def test_state_dict_carries_a_fit_into_any_torch_module_of_its_shape(torch, case):
    rows, pca, scores = case
    torch.save(torch.nn.Sequential(pca.projection().to_torch()).state_dict(), file := io.BytesIO())
    for other_rows, options in CASES.values():
        projection = PCA(3, **options).fit(other_rows[::2]).projection()
        weights, network = projection.weights.copy(), torch.nn.Sequential(projection.to_torch())
        network.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        assert_close(network(torch.tensor(rows)), scores, 1e-5)
        np.testing.assert_array_equal(projection.weights, weights)
    assert b"_estimator" not in pickle.dumps(network)
    for twin in (pickle.loads(pickle.dumps(network)), copy.deepcopy(network)):
        assert_close(twin(torch.tensor(rows)), scores, 1e-5)
    with pytest.raises(RuntimeError, match="size mismatch"):
        PCA(2).fit(ROWS).projection().to_torch().load_state_dict(network[0].state_dict())


def test_torch_compile_and_export_with_a_dynamic_batch(torch, case):
    rows, pca, scores = case
    module, given = pca.projection().to_torch(), torch.tensor(rows)
    exported = torch.export.export(
        module, (given[:4],), dynamic_shapes=({0: torch.export.Dim("batch")},)
    ).module()
    for function in (exported, torch.compile(module, fullgraph=True, dynamic=True, backend="eager")):
        for count in (7, 60):
            assert_close(function(given[:count]), scores[:count], 1e-5)


@pytest.mark.parametrize("options", [{}, {"standardize": True, "clip": 1.5}])
def test_a_narrower_torch_type_keeps_a_large_mean(torch, options):
    rows = (ROWS * 4 + np.float32(1e6)).astype(float)
    pca = PCA(3, **options).fit(rows)
    wide, given = pca.projection().to_torch(), torch.tensor(rows).float()
    assert wide(given).dtype == torch.float32
    loaded = PCA(3).fit(ROWS).projection().to_torch()
    loaded.load_state_dict(wide.state_dict())
    for module in (wide, loaded, copy.deepcopy(wide).float()):
        assert_close(module(given), pca.transform(rows), 1e-6)
    assert module.weight.dtype == loaded.weight.dtype == torch.float32
    assert_close(module.half()(given), pca.transform(rows), 1e-6)  # The mean is beyond float16.
    assert module.to("meta")(given.to("meta")).shape == (60, 3)


def test_half_types_of_torch(torch):
    pca = PCA(3).fit(ROWS)
    for dtype in (torch.float16, torch.bfloat16):
        module, given = pca.projection().to_torch().to(dtype), torch.tensor(ROWS).to(dtype)
        assert module.weight.dtype == module(given).dtype == dtype
        assert_close(module(given).float(), pca.transform(given.float()), 2 * torch.finfo(dtype).eps)


def test_long_integers_of_torch(torch):
    small = (ROWS * 100).astype("int64")
    module = PCA(3).fit(small + 2**60).projection().to_torch()
    assert_close(module(torch.tensor(small + 2**60)), PCA(3).fit_transform(small), 1e-12)


def test_a_torch_module_from_each_library(torch, library):
    module = PCA(3).fit(library.array(ROWS, "float32")).projection().to_torch()
    assert_close(module.cpu()(torch.tensor(ROWS)), PCA(3).fit_transform(ROWS.astype(float)), 1e-5)


def test_jax_pytree(case):
    jax = pytest.importorskip("jax")
    rows, pca, scores = case
    given = jax.numpy.asarray(rows)
    apply = jax.jit(lambda parameters, rows: parameters["pca"](rows))
    for projection in (pca.projection(like=given), pickle.loads(pickle.dumps(pca.projection()))):
        assert_close(apply({"pca": projection}, given), scores, 1e-5)


def test_jax_pytrees_are_stacked_and_differentiated():
    jax = pytest.importorskip("jax")
    given, fits = jax.numpy.asarray(ROWS), [PCA(3).fit(part) for part in np.split(ROWS, 2)]
    projections = [pca.projection(like=given) for pca in fits]
    stacked = jax.tree.map(lambda *leaves: jax.numpy.stack(leaves), *projections)
    assert_close(
        jax.vmap(lambda each: each(given))(stacked), np.stack([pca.transform(ROWS) for pca in fits]), 1e-5
    )
    gradient = jax.grad(lambda each: each(given).sum())(projections[0])
    assert_close(gradient.weights, np.tile((ROWS - fits[0].mean_).sum(axis=0), (3, 1)).T, 1e-5)


@pytest.mark.usefixtures("torch")
def test_a_torch_state_without_one_bound_is_refused():
    module = PCA(2, standardize=True, clip=1).fit(ROWS).projection().to_torch()
    state = {name: value for name, value in module.state_dict().items() if name != "upper"}
    with pytest.raises(RuntimeError, match=r"Missing key.*upper"):
        module.load_state_dict(state)
