"""The estimator's parameters, checked and turned into a request for the core."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils._param_validation import InvalidParameterError

from .._config import backend_name
from .._core.problem import Request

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


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "n_components": (_is_n_components, "a count, a fraction between 0 and 1, 'mle' or None"),
    "copy": (_is_flag, "True or False"),
    "whiten": (_is_flag, "True or False"),
    "svd_solver": (lambda value: _is_one_of(value, *_SOLVERS), f"one of {_SOLVERS}"),
    "tol": (_is_size, "a number that is not negative"),
    "iterated_power": (lambda value: _is_count(value) or _is_one_of(value, "auto"), "a count or 'auto'"),
    "n_oversamples": (lambda value: _is_count(value) and value > 0, "a positive count"),
    "power_iteration_normalizer": (lambda value: _is_one_of(value, *_NORMALIZERS), f"one of {_NORMALIZERS}"),
    "random_state": (_is_random_state, "an integer from 0 to 2**32 - 1, a RandomState or None"),
    "standardize": (_is_flag, "True or False"),
    "ddof": (_is_size, "a number that is not negative"),
}
NAMES = (*_RULES, "backend")


def request_of(estimator: Any) -> Request:
    for name, (is_valid, expected) in _RULES.items():
        value = getattr(estimator, name)
        if not is_valid(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of PCA must be {expected}. Got {value!r} instead."
            )
    backend_name(estimator.backend)
    wanted, state = estimator.n_components, estimator.random_state
    if isinstance(wanted, _NUMBERS):
        wanted = int(wanted) if isinstance(wanted, _INTEGERS) else float(wanted)
    seed = state.randint(2**31) if isinstance(state, np.random.RandomState) else state or 0
    return Request(
        wanted,
        bool(estimator.standardize),
        float(estimator.ddof),
        estimator.svd_solver,
        float(estimator.tol),
        int(seed),
    )
