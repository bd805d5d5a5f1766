"""The names of columns, with scikit-learn's errors and warnings where it has any."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._sources import Source
from .._sources.names import difference


class _Interchange(NamedTuple):
    """Names in the data frame interchange protocol: scikit-learn 1.6 finds those of polars only so, and polars 2
    no longer offers it."""

    names: Sequence[str]

    def __dataframe__(self) -> Self:
        return self

    def column_names(self) -> Sequence[str]:
        return self.names


def feature_names(source: Source) -> Sequence[str] | None:
    return None if source.header is None else _names_in(source.header) or textual(source.names)


def check_names(estimator: BaseEstimator, source: Source) -> None:
    """Against those of the fit. scikit-learn's rules cover only the text names of a data frame."""
    header, own = source.header, vars(estimator)
    is_covered = "feature_names_in_" in own and header is not None and textual(source.names)
    expected = own.get("feature_names_in_", own.get("_labels"))
    if not is_covered and (fault := difference(expected, source.names)):
        raise ValueError(
            f"The feature names should match those that were passed during fit, but {fault} Feature names must "
            "be in the same order as they were in fit. Select the columns in that order, or pass an array."
        )
    if header is None:
        if "feature_names_in_" not in vars(estimator):
            return
        header = np.empty((0, source.n_columns))
    elif (names := textual(source.names)) and not _names_in(header):
        header = _Interchange(names)
    validate_data(estimator, header, reset=False, skip_check_array=True, ensure_2d=False)


def output_of(estimator: BaseEstimator) -> str | None:
    """What its `set_output` was given."""
    output: str | None = getattr(estimator, "_sklearn_output_config", {}).get("transform")
    return output


def textual(names: Sequence[Any] | None) -> Sequence[str] | None:
    return names if names is not None and all(isinstance(name, str) for name in names) else None


def _names_in(frame: Any) -> list[str]:
    """Found on a scratch estimator, so that a failed fit changes nothing."""
    scratch = BaseEstimator()
    validate_data(scratch, frame, skip_check_array=True, ensure_2d=False)
    return list(getattr(scratch, "feature_names_in_", ()))
