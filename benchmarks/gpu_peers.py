"""Other ways to fit a CuPy array. Each gives its eigenvalues with the divisor n - 1."""

import importlib.util
from functools import partial

import cupy
import sklearn
import sklearn.decomposition
from sklearn.preprocessing import StandardScaler

APPROXIMATE = "torch.pca_lowrank"


def peers(rows, count, standardize, simulated):
    found = {"scikit-learn on CuPy": partial(dispatched, rows, count, standardize)}
    if importlib.util.find_spec("torch"):
        import torch

        if simulated or torch.cuda.is_available():
            tensor = torch.from_numpy(rows.get()) if simulated else torch.from_dlpack(rows)
            found["scikit-learn on PyTorch"] = partial(dispatched, tensor, count, standardize)
            found[APPROXIMATE] = partial(low_rank, tensor, count, standardize)
    if importlib.util.find_spec("cuml"):
        return found | {"cuML": partial(cuml, rows, count, standardize)}
    return found | {"cuML's algorithm in CuPy": partial(cumls_algorithm, rows, standardize)}


def dispatched(rows, count, standardize):
    with sklearn.config_context(array_api_dispatch=True):
        rows = StandardScaler().fit_transform(rows) if standardize else rows
        pca = sklearn.decomposition.PCA(count, svd_solver="covariance_eigh").fit(rows)
    return pca.explained_variance_ * (1 - standardize / len(rows))


def low_rank(tensor, count, standardize):
    import torch

    tensor = (tensor - tensor.mean(0)) / tensor.std(0) if standardize else tensor
    return torch.pca_lowrank(tensor, q=count + 6)[1] ** 2 / (len(tensor) - 1)


def cuml(rows, count, standardize):
    from cuml import PCA, preprocessing

    rows = preprocessing.StandardScaler().fit_transform(rows) if standardize else rows
    return PCA(n_components=count).fit(rows).explained_variance_ * (1 - standardize / len(rows))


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
