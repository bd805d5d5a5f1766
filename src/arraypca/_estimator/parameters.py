"""The estimators' parameters, checked and turned into a request for the core."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils._param_validation import InvalidParameterError

from .._backends import Array, with_mask
from .._config import check_backend_name
from .._core.request import Plan, Request
from .._sources.containers import index_of
from .._sources.names import difference, spelling
from .._sources.weights import without_negative_zeros

_INTEGERS, _NUMBERS = (int, np.integer), (int, float, np.integer, np.floating)
_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
_NORMALIZERS = ("auto", "QR", "LU", "none")


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_count(value: Any) -> bool:
    return isinstance(value, _INTEGERS) and not isinstance(value, bool) and int(value) >= 0


def _is_size(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and 0 <= float(value) < math.inf


def _is_one_of(value: Any, *names: str) -> bool:
    return isinstance(value, str) and value in names


def _is_n_components(value: Any) -> bool:
    return (
        value is None or _is_count(value) or _is_one_of(value, "mle") or (_is_size(value) and 0 < value < 1)
    )


def _is_random_state(value: Any) -> bool:
    return value is None or isinstance(value, np.random.RandomState) or (_is_count(value) and value < 2**32)


_Rule = tuple[Callable[[Any], bool], str]
_FLAG: _Rule = (_is_flag, "True or False")
_SIZE: _Rule = (_is_size, "a number that is not negative")
_POSITIVE: _Rule = (lambda value: _is_count(value) and value > 0, "a positive count")
_POSITIVE_OR_NONE: _Rule = (lambda value: value is None or _POSITIVE[0](value), "a positive count or None")
_RANDOMIZED: dict[str, _Rule] = {
    "tol": _SIZE,
    "n_oversamples": _POSITIVE,
    "power_iteration_normalizer": (lambda value: _is_one_of(value, *_NORMALIZERS), f"one of {_NORMALIZERS}"),
    "random_state": (_is_random_state, "an integer from 0 to 2**32 - 1, a RandomState or None"),
}
_RULES: dict[str, dict[str, _Rule]] = {
    "PCA": {
        "n_components": (_is_n_components, "a count, a fraction between 0 and 1, 'mle' or None"),
        "copy": _FLAG,
        "whiten": _FLAG,
        # A plan of the core's own is how tests and benchmarks run a solver where it would not be chosen.
        "svd_solver": (
            lambda value: _is_one_of(value, *_SOLVERS) or isinstance(value, Plan),
            f"one of {_SOLVERS}",
        ),
        "iterated_power": (lambda value: _is_count(value) or _is_one_of(value, "auto"), "a count or 'auto'"),
        **_RANDOMIZED,
        "standardize": _FLAG,
        "center": _FLAG,
        "clip": (
            lambda value: value is None or (_is_size(value) and not _is_flag(value) and value > 0),
            "a positive number of standard deviations, or None",
        ),
        "ddof": _SIZE,
    },
    "IncrementalPCA": {
        "n_components": _POSITIVE_OR_NONE,
        "copy": _FLAG,
        "whiten": _FLAG,
        "batch_size": _POSITIVE_OR_NONE,
    },
    "TruncatedSVD": {
        "n_components": (
            lambda value: _POSITIVE[0](value) or (_is_size(value) and 0 < value < 1),
            "a positive count, or a fraction between 0 and 1",
        ),
        "algorithm": (lambda value: _is_one_of(value, "arpack", "randomized"), "'arpack' or 'randomized'"),
        "n_iter": (_is_count, "a count"),
        **_RANDOMIZED,
    },
}


def check_parameters(estimator: Any, kind: str, defaults: Mapping[str, Any] | None = None) -> None:
    """`defaults` are passed over, since checking them all is a noticeable part of a small fit."""
    defaults = defaults or {}
    for name, (is_valid, expected) in _RULES[kind].items():
        value = getattr(estimator, name)
        if value is not defaults.get(name, defaults) and not is_valid(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {kind} must be {expected}. Got {value!r} instead."
            )
    if estimator.backend is not None:
        check_backend_name(estimator.backend)


def seed_of(state: Any) -> int:
    return int(state.randint(2**31) if isinstance(state, np.random.RandomState) else state or 0)


def weight_values(given: Any) -> Array:
    # A masked weight belongs to a masked column.
    return np.ma.filled(with_mask(given), 0)


def weight_labels(given: Any) -> list[Any] | None:
    return None if (index := index_of(given)) is None else index.tolist()


def column_weights_of(pca: Any, n_columns: int, names: Sequence[Any] | None) -> Array | None:
    given = pca.column_weights
    if given is None:
        return None
    subject = "The 'column_weights' parameter of PCA"
    weights = weight_values(given)
    if weights.dtype.kind not in "biuf" or weights.shape != (n_columns,):
        raise InvalidParameterError(
            f"{subject} must hold one number for each of the {n_columns} columns of X. Got "
            f"{weights.dtype} values of the shape {weights.shape} instead."
        )
    labels = weight_labels(given)
    if names and labels and difference(names, labels) and {*map(spelling, labels)} & {*map(spelling, names)}:
        raise InvalidParameterError(
            f"{subject} is labelled with column names, but not with those of X in their order. "
            "Pass column_weights[X.columns], or for an AnnData column_weights[X.var_names]."
        )
    weights = without_negative_zeros(weights.astype(np.float64))
    faults = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if faults.size or not weights.any():
        found = f"{weights[faults[0]]} for column {faults[0]}" if faults.size else "only zeros"
        raise InvalidParameterError(
            f"{subject} must be finite and not negative, with at least one above 0. Got {found} instead."
        )
    return weights


def request_of(pca: Any, defaults: Mapping[str, Any]) -> Request:
    """Without the column weights, which are checked against the data."""
    check_parameters(pca, "PCA", defaults)
    if pca.clip is not None and not pca.standardize:
        raise InvalidParameterError(
            "The 'clip' parameter of PCA counts standard deviations, so it needs standardize=True."
        )
    wanted = pca.n_components
    if isinstance(wanted, _NUMBERS):
        wanted = int(wanted) if isinstance(wanted, _INTEGERS) else float(wanted)
    plan = pca.svd_solver if isinstance(pca.svd_solver, Plan) else None
    return Request(
        n_components=wanted,
        standardize=bool(pca.standardize),
        ddof=float(pca.ddof),
        solver=pca.svd_solver if plan is None else plan.solver,
        plan=plan,
        tol=float(pca.tol),
        seed=seed_of(pca.random_state),
        center=bool(pca.center),
        whiten=bool(pca.whiten),
    )
