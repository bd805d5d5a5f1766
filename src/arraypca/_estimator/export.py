"""A fit as scikit-learn's own classes, for tools and servers that know only those."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from .._backends import as_numpy
from .._core.model import Model, column_deviations, projection, shows_in_scores
from .._sources.digits import LONGEST_EXACT
from .columns import output_of

#: Where scikit-learn defines each class. Patching leaves these modules alone.
DEFINED_IN = {
    "PCA": "sklearn.decomposition._pca",
    "IncrementalPCA": "sklearn.decomposition._incremental_pca",
    "TruncatedSVD": "sklearn.decomposition._truncated_svd",
}
# A mean of more deviations than this costs digits unless it is subtracted before anything is multiplied.
_LARGE_MEAN = 8
# The share of a score's deviation that it may be off by.
_ALLOWED_SHIFT = {"float32": 1e-4, "float64": 1e-10}


def original(name: str) -> Any:
    return getattr(import_module(DEFINED_IN[name]), name)


def exported(estimator: Any, name: str, attributes: dict[str, Any]) -> Any:
    """scikit-learn's class of this name, with the estimator's parameters and these fitted attributes."""
    theirs = original(name)()
    theirs.set_params(**{key: getattr(estimator, key) for key in theirs.get_params()})
    vars(theirs).update(attributes)
    return _with_interface_of(estimator, theirs, theirs)


def exported_pca(estimator: Any, model: Model, name: str) -> Any:
    if model.bounds is not None:
        raise ValueError(
            "scikit-learn has no step that clips as this PCA does. Use projection(), or fit without clip."
        )
    (centre, scale, gain), dtype = model.preparation, model.precision
    mean = centre.mean
    if _could_show(
        model, np.where(np.abs(mean) > LONGEST_EXACT, np.spacing(np.abs(mean)), 0), _ALLOWED_SHIFT["float32"]
    ):
        raise ValueError(
            "scikit-learn reads integers as float64, which would round away what varies in columns this far from 0. "
            "Subtract a typical value from each before the fit, or use projection()."
        )
    # scikit-learn's PCA multiplies first, and then subtracts the mean's scores.
    large = np.where(np.abs(mean) > _LARGE_MEAN * column_deviations(model), mean, 0)
    cancels = _could_show(model, large * np.finfo(dtype).eps, _ALLOWED_SHIFT[dtype] if scale is None else 0)
    if gain is not None:  # A column that is left out has components of 0.
        scale = (1 if scale is None else scale) / np.where(gain > 0, gain, 1)
    deviations = model.score_deviations()
    smallest = deviations.min(where=deviations > 0, initial=1)
    if estimator.whiten and smallest < np.finfo(dtype).eps:
        # scikit-learn would whiten by ε instead. Whitened scores do not depend on the units, so those are changed.
        scale = np.full_like(mean, smallest) * (1 if scale is None else scale)
        model = _in_units_of(model, smallest)
    if scale is None and not cancels:
        return exported(estimator, name, _attributes(estimator, model, mean, name))

    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # A scaler that centres refuses sparse rows, whose means are seldom large.
    scaler, scale = StandardScaler(with_mean=cancels), np.ones_like(mean) if scale is None else scale
    # The scaler subtracts what the rows' type can hold of the mean, which is exact, and the PCA the rest.
    anchor = mean.astype(dtype).astype(np.float64) if cancels else np.zeros_like(mean)
    scaler.mean_, scaler.scale_, scaler.var_ = (
        (anchor if cancels else mean).copy(),
        scale.copy(),
        scale * scale,
    )
    scaler.n_features_in_, scaler.n_samples_seen_ = model.n_columns, model.n_rows
    left = ((centre.anchor - anchor) + centre.offset) / scale
    pca = exported(estimator, name, _attributes(estimator, model, left, name))
    pipeline = _with_interface_of(estimator, make_pipeline(scaler, pca), scaler)
    vars(pca).pop("feature_names_in_", None)
    if output_of(estimator) not in (None, "default"):  # The scaler then hands on a table.
        pca.feature_names_in_ = scaler.get_feature_names_out()
    return pipeline


def _could_show(model: Model, errors: Any, share: float) -> bool:
    """For errors of these sizes in the columns, and any signs."""
    return shows_in_scores(model, np.abs(errors) @ np.abs(projection(model).matrix), share)


def _in_units_of(model: Model, unit: float) -> Model:
    return replace(
        model,
        eigenvalues=model.eigenvalues / unit**2,
        column_variances=model.column_variances / unit**2,
        noise_variance=model.noise_variance / unit**2,
    )


def _attributes(estimator: Any, model: Model, mean: Any, name: str) -> dict[str, Any]:
    components, variances = model.components, model.eigenvalues
    if estimator.whiten:  # Components that are only noise give 0, where scikit-learn would magnify the noise.
        real = model.score_deviations() > 0
        components, variances = components * real[:, None], np.where(real, variances, 1.0)
    arrays = {
        "components_": components,
        "explained_variance_": variances,
        "explained_variance_ratio_": model.ratios,
        "singular_values_": model.singular_values,
        "mean_": mean,
    }
    attributes = {key: np.array(array, model.precision) for key, array in arrays.items()} | {
        "noise_variance_": model.noise_variance,
        "n_components_": model.n_components,
        "n_features_in_": model.n_columns,
    }
    if name == "PCA":
        return attributes | {"n_samples_": model.n_rows}
    return attributes | {
        "var_": np.array(as_numpy(getattr(estimator, "var_", 0.0)), np.float64),
        "n_samples_seen_": model.n_rows,
        "batch_size_": vars(estimator).get("batch_size_", model.n_columns),
    }


def _with_interface_of(estimator: Any, whole: Any, first_step: Any) -> Any:
    """It takes the same columns, and gives the same kind of table."""
    if "feature_names_in_" in vars(estimator):
        first_step.feature_names_in_ = estimator.feature_names_in_.copy()
    return whole.set_output(transform=output_of(estimator))
