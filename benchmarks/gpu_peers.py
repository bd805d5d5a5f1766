"""Other ways to do our work on a GPU. Each fit gives its eigenvalues, largest first, with the divisor n - 1."""

import importlib.util
from functools import partial

import cupy
import sklearn
import sklearn.decomposition
from gpu_bench import APPROXIMATE, COUNT
from gpu_runner import ABSENT
from sklearn.preprocessing import StandardScaler

PYTORCH, LOW_RANK = "PyTorch", f"torch.pca_lowrank {APPROXIMATE}"


def dense_peers(bench, rows, standardize=False):
    """Every fit of a CuPy array that this machine has. scikit-learn on CuPy can take seconds, so it is last."""
    found = {}
    if bench.torch:
        tensor = bench.tensor(rows)
        found[PYTORCH] = partial(torch_fit, tensor, standardize)
        found["scikit-learn on PyTorch"] = partial(dispatched, tensor, standardize)
        found[LOW_RANK] = partial(low_rank, tensor, COUNT, standardize)
    if not bench.simulated and importlib.util.find_spec("cuml"):
        found["cuML"] = partial(cuml, rows, standardize)
    else:
        bench.record(ABSENT, {"cuML": "its algorithm in CuPy stands in"})
        found["cuML's algorithm in CuPy"] = partial(cumls_algorithm, rows, standardize)
    return found | {"scikit-learn on CuPy": partial(dispatched, rows, standardize)}


def torch_fit(tensor, standardize=False):
    """The covariance and `eigh`, which also finds the components."""
    import torch

    tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    centred = tensor - tensor.mean(0)
    matrix = centred.T @ centred / (len(tensor) - 1)
    if standardize:
        deviations = matrix.diagonal().sqrt()
        matrix = matrix / torch.outer(deviations, deviations)
    return torch.linalg.eigh(matrix).eigenvalues.flip(0)


def torch_transform(tensor, mean, components):
    return (tensor - mean) @ components.T


def torch_stream(batches):
    """Running sums about 0, in float64 so that taking the mean away at the end loses little."""
    import torch

    count = total = products = 0
    for batch in batches:
        batch = batch.double()
        count, total, products = count + len(batch), total + batch.sum(0), products + batch.T @ batch
    matrix = (products - torch.outer(total, total) / count) / (count - 1)
    return torch.linalg.eigh(matrix).eigenvalues.flip(0)


def low_rank(tensor, count, standardize=False):
    import torch

    tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    tensor = (tensor - tensor.mean(0)) / tensor.std(0) if standardize else tensor
    return torch.pca_lowrank(tensor, q=count + 6)[1] ** 2 / (len(tensor) - 1)


def dispatched(rows, standardize):
    with sklearn.config_context(array_api_dispatch=True):
        rows = StandardScaler().fit_transform(rows) if standardize else rows
        pca = sklearn.decomposition.PCA(COUNT, svd_solver="covariance_eigh").fit(rows)
    return pca.explained_variance_ * (1 - standardize / len(rows))


def cuml(rows, standardize):
    from cuml import PCA, preprocessing

    rows = preprocessing.StandardScaler().fit_transform(rows) if standardize else rows
    return PCA(n_components=COUNT).fit(rows).explained_variance_ * (1 - standardize / len(rows))


def cumls_algorithm(rows, standardize):
    columns = rows.T.copy()
    if not cupy.isfinite(columns).all():
        raise ValueError("not finite")
    mean = columns.mean(axis=1, keepdims=True)
    columns -= mean
    if standardize:
        columns /= cupy.sqrt((columns * columns).sum(axis=1, keepdims=True) / (len(rows) - 1))
    values = cupy.linalg.eigh(columns @ columns.T / (len(rows) - 1))[0]
    columns += mean
    return values[::-1]
