"""`decompose` of complex arrays, against NumPy's Hermitian covariance."""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from libraries import to_numpy
from oracle import assert_close

from arraypca import PCA, decompose


def field(*shape):
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imaginary) * np.linspace(1, 3, shape[-1]) + (5 - 2j)


def by_numpy(rows, count, weights=None, standardize=False):
    matrix = np.cov(rows.T, fweights=weights)
    scale = np.sqrt(matrix.diagonal().real) if standardize else np.ones(len(matrix))
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    components = vectors.T[::-1][:count]
    largest = components[np.arange(count), np.abs(components).argmax(axis=1), None]
    components = components * np.abs(largest) / largest
    scores = (rows - np.average(rows, axis=0, weights=weights)) / scale @ components.conj().T
    return values[::-1][:count], components, scores


@pytest.mark.parametrize("shape", [(2, 30, 5), (2, 6, 9)])
def test_each_library(library, dtype, shape):
    rows, tolerance = field(*shape), 1e-12 if dtype == np.float64 else 1e-4
    given, weights = library.array(rows, np.result_type(dtype, np.complex64)), np.arange(shape[1]) % 5
    solve = partial(decompose, n_components=2, standardize=True, sample_weight=weights)
    # Step by step, JAX takes seconds to compile them all.
    result = (sys.modules["jax"].jit(solve) if library.name == "jax" else solve)(given)
    values, components, scores = by_numpy(rows[1], 2, weights, standardize=True)
    assert library.holds(result.components)
    assert to_numpy(result.explained_variance).dtype == to_numpy(result.scale).dtype == dtype
    assert_close(to_numpy(result.explained_variance)[1], values, tolerance)
    assert_close(to_numpy(result.components)[1], components, tolerance)
    assert_close(to_numpy(result.transform(given))[1], scores, tolerance)
    kept = np.repeat(np.arange(shape[1]), weights)
    correlations = np.corrcoef(rows[1][kept].T, scores[kept].T)[: shape[2], shape[2] :]
    assert_close(to_numpy(result.loadings)[1], correlations, tolerance)


@pytest.mark.parametrize("times", [8, 50, 5000])
def test_a_travelling_wave_is_one_component(times):
    t, x = np.arange(times)[:, None], np.arange(20)
    wave = np.exp(1j * (0.3 * t - 0.4 * x))
    result = decompose(wave, 2)
    np.testing.assert_allclose(result.explained_variance_ratio, [1, 0], atol=1e-13)
    assert result.rank == 1
    assert result.components[0, 0].imag == 0
    assert_close(result.components[0], np.exp(-0.4j * x) / 20**0.5, 1e-12)
    assert_close(result.transform(wave) @ result.components + result.mean, wave, 1e-12)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_other_containers_and_backends(backend):
    pytest.importorskip(backend)
    rows = field(30, 4).astype("complex64")
    for given in (rows, pd.DataFrame(rows)):
        assert_close(decompose(given, 2, backend=backend).components, by_numpy(rows, 2)[1], 1e-4)


def test_moments_about_zero_are_the_svd():
    rows = field(30, 4)
    assert_close(
        decompose(rows.tolist(), center=False, ddof=0).explained_variance,
        np.linalg.svd(rows)[1] ** 2 / 30,
        1e-13,
    )


def test_torch_gradients_and_tracing():
    torch = pytest.importorskip("torch")
    rows = torch.tensor(field(7, 3), requires_grad=True)
    assert torch.autograd.gradcheck(lambda rows: decompose(rows, 2)[:2], rows, fast_mode=True)
    stack = torch.tensor(field(2, 7, 3))
    stack[0, 0, 0] = torch.nan
    components = torch.vmap(lambda rows: decompose(rows, 2).components)(stack)
    assert components[0].isnan().all()
    assert_close(components[1], by_numpy(stack[1].numpy(), 2)[1], 1e-12)


def test_errors():
    rows = field(30, 4)
    with pytest.raises(ValueError, match=r"Complex data not supported.*arraypca\.decompose"):
        PCA().fit(rows)
    with pytest.raises(ValueError, match="weights must be real"):
        decompose(rows, sample_weight=rows[:, 0])
    with pytest.raises(ValueError, match="takes real"):
        decompose(rows.real).transform(rows)
    rows[4, 1] = complex(0, np.inf)
    with pytest.raises(ValueError, match=r"infinity at index \[4, 1\]"):
        decompose(rows)
