"""`decompose`, `projection` and `transform` under PyTorch's and JAX's transformations."""

import dataclasses
import pickle
from functools import partial

import numpy as np
import pytest
from libraries import to_numpy
from numpy.testing import assert_allclose
from oracle import assert_close, correlated, svd_pca

from arraypca import PCA, decompose
from arraypca._backends import backend_of

ROWS = correlated(100, 6).astype("float32")
BATCHES = {
    shape: np.stack([correlated(*size, seed) for seed in range(3)])
    for shape, size in {"tall": (12, 5), "wide": (6, 9)}.items()
}
# The libraries' own tracers and compilers warn of their own deprecations.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def pca():
    return PCA(2, standardize=True, whiten=True).fit(ROWS)


def expected_scores(pca, rows=ROWS):
    return (
        (rows - ROWS.mean(axis=0))
        / ROWS.std(axis=0, ddof=1)
        @ pca.components_.T
        / pca.explained_variance_**0.5
    )


def with_constants(values):
    """Two constant columns, and two rows of padding. Either gives equal eigenvalues that are not kept."""
    values = np.concatenate([values, np.full_like(values[:, :2], np.nan)], axis=1)
    return np.concatenate([values, np.ones_like(values[..., :2])], axis=2), np.isfinite(values[..., 0])


def loss(values, weights=None, standardize=True):
    result = decompose(values, standardize=standardize, sample_weight=weights)
    parts = (result.components[..., :2, :] ** 3, result.loadings[..., :2], result.explained_variance[..., :2])
    return sum(part.sum() for part in parts) + result.explained_variance_ratio[..., 0].sum()


def slope(function, values, direction):
    return (function(values + 1e-6 * direction) - function(values - 1e-6 * direction)) / 2e-6


@pytest.mark.parametrize("shape", BATCHES)
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_gradients_agree_with_finite_differences(shape, standardize, framework, rng):
    library = pytest.importorskip(framework)
    values, mask = with_constants(BATCHES[shape])
    function = partial(loss, weights=mask, standardize=standardize)
    if framework == "torch":
        tensor = library.tensor(values, requires_grad=True)
        gradient, bound = library.autograd.grad(function(tensor), tensor)[0].numpy(), 1e-6
    else:
        gradient, bound = np.asarray(library.jit(library.grad(function))(values.astype("float32"))), 3e-3
    assert np.isfinite(gradient).all()
    direction = rng.standard_normal(values.shape) * (np.arange(values.shape[-1]) < values.shape[-1] - 2)
    assert (gradient * direction).sum() == pytest.approx(slope(function, values, direction), rel=bound)


def test_torch_gradient_of_the_weights(torch, rng):
    values, weights, direction = BATCHES["tall"], rng.uniform(1, 2, 12), rng.standard_normal(12)
    tensor = torch.tensor(weights, requires_grad=True)
    loss(torch.tensor(values), tensor).backward()
    assert tensor.grad.numpy() @ direction == pytest.approx(slope(partial(loss, values), weights, direction))


def check_traced(function, convert, values):
    values = values.astype("float32")
    values[1, 2, 3] = np.nan
    result = function(convert(values))
    for item in (0, 2):
        assert_allclose(to_numpy(result.explained_variance)[item], svd_pca(values[item])[0][:2], rtol=1e-4)
    assert all(np.isnan(to_numpy(field)[1]).all() for field in result[:-1])
    assert to_numpy(result.rank).tolist() == [2, 0, 2]


@pytest.mark.parametrize("shape", BATCHES)
@pytest.mark.parametrize("how", ["jit", "vmap"])
def test_decompose_under_jax(jax, how, shape):
    check_traced(getattr(jax, how)(lambda values: decompose(values, 2)), jax.numpy.asarray, BATCHES[shape])


@pytest.mark.parametrize("shape", BATCHES)
@pytest.mark.parametrize("how", ["compile", "vmap"])
def test_decompose_under_torch(torch, how, shape):
    wrap = torch.vmap if how == "vmap" else partial(torch.compile, fullgraph=True, backend="aot_eager")
    weights = torch.ones(BATCHES[shape].shape[1])
    check_traced(
        wrap(lambda values: decompose(values, 2, sample_weight=weights)), torch.tensor, BATCHES[shape]
    )


def test_torch_settings_do_not_cost_digits(torch):
    values = correlated(300, 40).astype("float32")
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16):
            result = decompose(torch.tensor(values), 3)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert result.explained_variance.dtype == torch.float32
    assert_allclose(result.explained_variance, svd_pca(values)[0][:3], rtol=1e-5)


def test_torch_gradient_is_not_lost_to_a_backend(torch, monkeypatch):
    tensor = torch.tensor(BATCHES["tall"], requires_grad=True)
    monkeypatch.setenv("ARRAYPCA_BACKEND", "numpy")
    assert decompose(tensor).components.requires_grad
    with pytest.raises(ValueError, match="would lose"):
        decompose(tensor, backend="numpy")


def test_projection_in_every_library(library, dtype, pca):
    rows = library.array(ROWS.reshape(4, 25, 6), dtype)
    projection = pca.projection(like=rows)
    assert library.holds(projection.weights)
    assert projection.mean.dtype == projection.weights.dtype == rows.dtype
    with backend_of(rows).active():  # As for any expression of CuPy's, the arrays' device must be current.
        scores = projection(rows)
        restored = projection.inverse(scores)
    assert_close(scores, expected_scores(pca).reshape(4, 25, 2), 1e-5)
    assert_close(restored, pca.inverse_transform(pca.transform(rows)), 1e-5)
    assert_close(pca.transform(rows), scores, 1e-5)


def test_a_projection_is_frozen(pca):
    projection, expected = pca.projection(), expected_scores(pca)
    pca.components_ *= -1
    assert_close(pickle.loads(pickle.dumps(projection))(ROWS[0]), expected[0], 1e-5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        projection.mean = 0
    with pytest.raises(ValueError, match="1 columns"):
        projection(ROWS[:, :1])
    with pytest.raises(TypeError, match="like must be an array"):
        pca.projection(like="cuda")


@pytest.mark.filterwarnings("ignore:Converting a tensor to a Python", "ignore:torch.tensor results")
@pytest.mark.parametrize("method", ["projection", "transform"])
@pytest.mark.parametrize("how", ["trace", "vmap", "export", "compile"])
def test_inside_a_torch_model(torch, pca, method, how):
    rows = torch.tensor(ROWS)
    function = pca.transform if method == "transform" else pca.projection(like=rows)

    class Model(torch.nn.Module):
        def forward(self, values):
            return function(values)

    if how == "export":
        traced = torch.export.export(
            Model(), (rows[:4],), dynamic_shapes=[{0: torch.export.Dim("n")}]
        ).module()
    elif how == "compile":
        traced = torch.compile(Model(), fullgraph=method == "projection", backend="aot_eager")
    else:
        traced = torch.jit.trace(Model(), rows[:4]) if how == "trace" else torch.vmap(Model())
    assert_close(traced(rows), expected_scores(pca), 1e-5)


def test_torch_gradient_flows_through_a_projection_and_transform_says_so(torch, pca):
    rows = torch.tensor(ROWS, requires_grad=True)
    pca.projection(like=rows)(rows)[:, 0].sum().backward()
    assert_close(rows.grad[0], (expected_scores(pca, ROWS.mean(axis=0) + np.eye(6)))[:, 0], 1e-5)
    with pytest.warns(UserWarning, match="projection"):
        assert not pca.transform(rows).requires_grad
    with torch.no_grad():
        assert_close(pca.transform(rows), expected_scores(pca), 1e-5)


def test_inside_jax(jax, pca):
    rows = jax.numpy.asarray(ROWS)
    for function in (pca.transform, pca.projection(like=rows)):
        assert_close(jax.jit(function)(rows), expected_scores(pca), 1e-5)
        assert_close(jax.vmap(function)(rows), expected_scores(pca), 1e-5)
    scores = pca.transform(rows)
    assert_close(jax.jit(pca.inverse_transform)(scores), pca.inverse_transform(scores), 1e-5)


def test_gradient_with_respect_to_a_constant_column(torch, rng):
    rows = torch.tensor(rng.normal(size=(20, 4)) * [3, 2, 1, 0], requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: decompose(values, 1).components, rows)


def test_a_gradient_is_kept_beside_numpy_data(torch):
    rows, weights = BATCHES["tall"], torch.ones(3, 12, dtype=torch.float64, requires_grad=True)
    assert decompose(rows, sample_weight=weights).explained_variance.requires_grad
    scores = decompose(rows).transform(torch.tensor(rows, requires_grad=True))
    assert scores.requires_grad
    assert_allclose(scores.detach(), decompose(rows).transform(rows), atol=1e-12)


def test_an_item_with_too_few_rows_spoils_no_gradient(jax):
    rows, weights = jax.numpy.asarray(BATCHES["tall"], "float32"), np.arange(12) < np.array([[12], [1], [12]])
    gradient = jax.jit(
        jax.grad(lambda s: decompose(rows * s, 1, sample_weight=weights).explained_variance[0, 0])
    )
    assert_allclose(gradient(1.0), 2 * svd_pca(BATCHES["tall"][0])[0][0], rtol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "offset", "unit"),
    [("int64", 1_700_000_000, 1), ("float32", 1e7, 1), ("bfloat16", 100, 1), ("float16", 0, 1e-6)],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_traced_transform_is_as_exact_as_the_eager_one(torch, rng, dtype, offset, unit, method):
    rows = torch.tensor((rng.integers(0, 9, (50, 4)) * [4, 3, 2, 1] + offset) * unit).to(
        getattr(torch, dtype)
    )
    pca, exact = getattr(PCA(2, whiten=True), method)(rows), rows.double().numpy()
    values, vectors = svd_pca(exact)
    expected = (exact - exact.mean(axis=0)) @ vectors[:2].T / np.sqrt(values[:2])
    assert_allclose(torch.vmap(pca.transform)(rows).abs(), np.abs(expected), atol=1e-4)


def test_a_fit_to_tensors_can_be_traced(torch):
    rows = torch.tensor(ROWS)
    pca = PCA(2).partial_fit(rows)
    gradient = torch.func.grad(lambda values: pca.transform(values).sum())(rows)
    assert_allclose(gradient[0], pca.components_.sum(axis=0), atol=1e-6)
    with pytest.raises(TypeError, match="being traced"):
        torch.jit.trace(pca.reconstruction_error, rows[:4])


def test_a_projection_refuses_what_it_would_misread(pca):
    import pandas as pd

    for rows in (np.ma.masked_less(ROWS, 0), pd.DataFrame(ROWS)):
        with pytest.raises(TypeError, match="Use transform"):
            pca.projection()(rows)


def test_concrete_arrays_inside_jax_jit(jax, pca):
    rows, batches = jax.numpy.asarray(ROWS), jax.numpy.asarray(ROWS.reshape(4, 25, 6))
    scores, batched, variances = jax.jit(
        lambda: (pca.transform(rows), pca.transform(batches), decompose(rows).explained_variance)
    )()
    assert_close(scores, expected_scores(pca), 1e-5)
    assert_close(batched, expected_scores(pca).reshape(4, 25, 2), 1e-5)
    assert_allclose(variances[:2], svd_pca(ROWS)[0][:2], rtol=1e-5)
    assert "HIGHEST" in str(jax.make_jaxpr(pca.transform)(rows))


def test_torch_autocast_does_not_reach_a_traced_transform(torch, pca):
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(torch.vmap(pca.transform)(torch.tensor(ROWS)), expected_scores(pca), 1e-5)


def test_torch_compiles_decompose_once_for_all_sizes(torch):
    graphs = []
    function = torch.compile(
        lambda values, mask: decompose(values, 2, sample_weight=mask).explained_variance,
        fullgraph=True,
        dynamic=True,
        backend=lambda graph, _: (graphs.append(graph), graph.forward)[1],
    )
    for items, length in ((2, 10), (4, 12), (5, 17)):
        values = ROWS[: items * length].reshape(items, length, 6)
        variances = function(torch.tensor(values), torch.ones(length))
        assert_allclose(variances[1], svd_pca(values[1])[0][:2], rtol=1e-4)
    assert len(graphs) == 1


def test_torch_weight_of_0_has_no_gradient(torch):
    weights = torch.tensor([0.0] + [1.0] * 11, dtype=torch.float64, requires_grad=True)
    loss(torch.tensor(BATCHES["tall"]), weights).backward()
    assert weights.grad[0] == 0
    assert weights.grad[1:].all()


def test_a_list_of_torch_activations_keeps_its_gradient(torch):
    items = [torch.tensor(item, requires_grad=True) for item in BATCHES["tall"]]
    for given in (items, [BATCHES["tall"][0], *items[1:]], [list(item) for item in items]):
        variances = decompose(given).explained_variance
        assert variances.requires_grad
        assert_allclose(variances[2].detach(), svd_pca(BATCHES["tall"][2])[0])


def test_a_fit_under_torch_vmap_points_to_decompose(torch):
    with pytest.raises(TypeError, match=r"Use arraypca\.decompose"):
        torch.vmap(PCA(2).fit_transform)(torch.tensor(BATCHES["tall"]))


def test_leading_axes_do_not_fit_a_frame(pca):
    with pytest.raises(ValueError, match="set_output asks for a data frame"):
        pca.set_output(transform="pandas").transform(ROWS.reshape(4, 25, 6))


def test_a_stream_that_is_first_solved_inside_jax_jit(jax):
    rows = jax.numpy.asarray(ROWS)
    pca = PCA(2, standardize=True, whiten=True).partial_fit(rows)
    scores = jax.jit(lambda: pca.transform(rows))()
    assert_close(scores, expected_scores(pca), 1e-5)
