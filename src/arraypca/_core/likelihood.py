"""The Gaussian that a model stands for in probabilistic PCA (Tipping and Bishop, 1999). Models are on the host."""

import math
from functools import partial
from typing import NamedTuple

from .._backends import Array, namespace
from .._errors import AccuracyWarning, warn
from .._kernels import Block
from .._sources import Source
from .model import Model, block_distances
from .preparation import Preparation


class _Gaussian(NamedTuple):
    """Prepared rows have `variances` along `basis`, and `noise` in every other direction."""

    preparation: Preparation
    basis: Array
    variances: Array
    noise: float
    #: Of the covariance in the original units, over the `dimensions` in which it has any.
    log_determinant: float
    dimensions: int


def covariance(model: Model) -> Array:
    xp = namespace(model.eigenvalues)
    basis = xp.astype(model.components.T, xp.float64)
    excess = xp.clip(model.eigenvalues - model.noise_variance, 0.0, None)
    matrix = (basis * excess) @ basis.T + model.noise_variance * xp.eye(model.n_columns)
    return model.preparation.in_original_units(model.preparation.in_original_units(matrix).T).T


def precision(model: Model) -> Array:
    xp = namespace(model.eigenvalues)
    preparation, basis, variances, noise, _, _ = _gaussian(model)
    matrix = (basis / variances) @ basis.T
    if noise:
        matrix += (xp.eye(model.n_columns) - basis @ basis.T) / noise
    return matrix * preparation.multipliers * preparation.multipliers[:, None]


def log_likelihoods(model: Model, source: Source) -> Array:
    return source.map(partial(_block_log_likelihoods, _gaussian(model)), None)


def _block_log_likelihoods(gaussian: _Gaussian, block: Block) -> Array:
    preparation, basis, variances, noise, log_determinant, dimensions = gaussian
    distances = block_distances(preparation, basis, variances**-0.5, noise**-0.5 if noise else 0.0, block)
    return -0.5 * (distances + (log_determinant + dimensions * math.log(2 * math.pi)))


def _gaussian(model: Model) -> _Gaussian:
    xp, size = namespace(model.eigenvalues), model.n_columns
    basis, noise = xp.astype(model.components.T, xp.float64), model.noise_variance
    if not model.noise_resolved:
        warn(
            "The variance outside the kept components is too small to resolve in one pass, so noise_variance_ and "
            "this result may be far off. Keep fewer components, or fit on data that can be read again.",
            AccuracyWarning,
        )
    if noise > 0 or model.n_resolved == size:
        variances = xp.clip(model.eigenvalues, noise, None)
        log_determinant = float(xp.sum(xp.log(variances)) - 2 * xp.sum(xp.log(model.preparation.multipliers)))
        log_determinant += (size - model.n_components) * math.log(noise) if noise else 0.0
        return _Gaussian(model.preparation, basis, variances, noise, log_determinant, size)
    if model.noise_resolved:
        warn(
            f"The model's covariance is singular: it has rank {model.n_resolved} in {size} columns. Its "
            "pseudo-inverse and pseudo-determinant are used, which ignore the other directions. Drop constant or "
            "dependent columns, or keep fewer components.",
            AccuracyWarning,
        )
    # Scaling does not commute with a pseudo-inverse, so the basis is found again in the original units.
    deviations = model.score_deviations()
    root = (basis * deviations / model.preparation.multipliers[:, None])[:, deviations > 0]
    basis, singular, _ = xp.linalg.svd(root, full_matrices=False)
    log_determinant = 2 * float(xp.sum(xp.log(singular)))
    return _Gaussian(
        Preparation(model.preparation.centre), basis, singular * singular, 0.0, log_determinant, root.shape[1]
    )
