"""What the three estimators share: taking rows to scores and back, and being copied."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._set_output import _get_output_config

from .. import _store
from .._backends import HOST, Array, Backend, arrays_in, backend_of, is_array, move
from .._backends.tracing import (
    carries_gradient,
    full_precision,
    is_traced,
    require_untraced,
    uncompiled,
    untraced,
)
from .._core import model
from .._core.clipping import with_clipping
from .._core.weighting import narrow_model, narrow_source
from .._errors import warn
from .._sources import Source, is_few_rows, is_stream, open_source, opened
from .._sources.output import check_output, check_output_shape, fill
from .._sources.overlap import refuse_overlap, without_overlap
from .columns import check_names, output_of
from .parameters import weight_labels, weight_values
from .projection import apply_to_traced


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    #: The kind of its saved files, and the attributes that may be a device's arrays.
    _KIND: ClassVar[str]
    _RESULTS: ClassVar[tuple[str, ...]]
    backend: str | None

    def transform(self, X: Any, out: Any = None) -> Array:
        """Return the scores, of shape (..., n_components), in the library and on the device of X.

        No gradient flows through them, unless X is being traced.

        Parameters
        ----------
        out : array of floats with the scores' shape, optional
            Anything with slice assignment, such as a memory map, an HDF5 dataset or a zarr array. It is filled
            block by block, in its own type, and returned. A score that is too large for that type is an error.
        """
        if out is not None:
            return uncompiled(self._filled)(X, out)
        if is_few_rows(X, self.backend) and "feature_names_in_" not in self.__dict__:
            fitted = self._usable_model().to(HOST)
            if X.shape[1] == fitted.n_columns and fitted.bounds is None:
                with HOST.active():
                    scores = HOST.cast(model.affine(X, *model.projection(fitted, self._whitens)), X.dtype)
                if 0 < scores.size == np.count_nonzero(np.isfinite(scores)):  # Else the long way says why.
                    return scores
        return uncompiled(self._applied)(X, inverse=False)

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows, in the original units, that have the scores X, of shape (..., n_components)."""
        return uncompiled(self._applied)(X, inverse=True)

    def _applied(self, X: Any, inverse: bool) -> Array:
        if is_traced(X):
            with full_precision(X):
                return apply_to_traced(untraced(self._host_model), self._whitens, X, inverse)
        if not inverse and getattr(X, "ndim", 2) > 2 and self._gives_frames:
            raise ValueError(
                f"X has {X.ndim} axes, but set_output asks for a data frame, which has two. Pass "
                'X.reshape(-1, X.shape[-1]), or call set_output(transform="default").'
            )
        return _over_leading_axes(self._rows if inverse else self._scores, X)

    def _filled(self, X: Any, out: Any) -> Any:
        require_untraced(X)
        check_output(out)
        if self._gives_frames:
            raise ValueError(
                'set_output asks for a data frame, so out cannot be returned. Call set_output(transform="default"), '
                "or leave out `out`."
            )
        _warn_of_gradient(X)
        refuse_overlap(out, X := opened(X))
        rows = without_overlap(out, map(opened, X)) if is_stream(X) else _as_rows(X)
        fitted, source = self._model_and(rows)
        leading = tuple(X.shape[:-1]) if _has_leading_axes(X) else (source.n_rows,)
        check_output_shape(out, leading, fitted.n_components)
        fill(out, model.score_blocks(fitted, source, self._whitens), leading)
        return out

    def _rows(self, X: Any) -> Array:
        fitted = self._usable_model()
        scores = _require_rows(open_source(X, None, self.backend, width=fitted.n_columns))
        if scores.n_columns != fitted.n_components:
            raise ValueError(
                f"X has {scores.n_columns} columns, but inverse_transform takes the scores of the "
                f"{fitted.n_components} components."
            )
        return model.inverse_transform(self._model_on(fitted, scores.backend.precise), scores, self._whitens)

    def _usable_model(self) -> model.Model:
        """The model as the public attributes now describe it."""
        raise NotImplementedError

    def _host_model(self) -> model.Model:
        """The same, for whatever is done in NumPy."""
        return self._usable_model().to(HOST)

    def _model_on(self, fitted: model.Model, backend: Backend) -> model.Model:
        """A model on the host is uploaded once, and again only when its values have changed.

        One on another device moves each time, since a copy could not be checked without reading that device.
        """
        if fitted.backend is not HOST or not backend.accelerated:
            return fitted.to(backend)
        uploads, arrays = self.__dict__.get("_uploads", {}), arrays_in(fitted.arrays)
        values, uploaded = uploads.get(backend.name, ([], None))
        if len(values) != len(arrays) or not all(map(np.array_equal, values, arrays)):
            uploaded = fitted.to(backend)
            move(uploaded.eigenvalues, HOST)  # The upload must have ended before another stream can find it.
            uploads[backend.name] = deepcopy(arrays), uploaded
        return cast(model.Model, uploaded)

    @property
    def _whitens(self) -> bool:
        return False

    def _not_fitted(self) -> NotFittedError:
        calls = "'fit' or 'partial_fit'" if hasattr(self, "partial_fit") else "'fit'"
        return NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call {calls} first.")

    def _fit_and_transform(self, fit: Callable[..., Any], X: Any, **arguments: Any) -> Array:
        """`fit` is the class's own: as in scikit-learn, that of a subclass is not called."""
        require_rereadable(X)
        fit(self, X, **arguments)
        _warn_of_gradient(X)
        # The fit has checked every row that has a weight.
        return self._scores(X, checked=arguments.get("sample_weight") is None)

    def _replace_results(
        self, results: dict[str, Any], names: Sequence[str] | None, labels: Sequence[Any] | None
    ) -> Self:
        """`names` are scikit-learn's feature names. Without any, the columns may have `labels` of any type."""
        for name in (*self._RESULTS, "feature_names_in_", "_labels"):
            self.__dict__.pop(name, None)
        self.__dict__.update(results, _uploads={})
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)
        elif labels is not None:
            self._labels = labels
        return self

    def _write(self, path: _store.PathLike, contents: _store.Saved, seed: int) -> None:
        """`seed` is what the fit drew, if `random_state` is a generator."""
        parameters = {name: getattr(self, name) for name in _store.parameter_names(self._KIND)}
        if isinstance(parameters.get("random_state"), np.random.RandomState):
            parameters["random_state"] = seed
        if parameters.get("clip") is None:
            parameters.pop("clip", None)
        if (weights := parameters.pop("column_weights", None)) is not None:
            parameters["column_weights"] = weight_values(weights).tolist()
            if labels := weight_labels(weights):
                contents.header["weight_labels"] = _store.encoded(labels)
        if labels := self.__dict__.get("_labels"):
            contents.header["labels"] = _store.encoded(list(labels))
        names = self.__dict__.get("feature_names_in_")
        contents.header.update(
            names=None if names is None else [*map(str, names)],
            parameters=parameters,
            ran_on=self.backend_,
            output=output_of(self),
        )
        _store.write(path, contents)

    @classmethod
    def _unfitted_from(cls, contents: _store.Saved) -> Self:
        # A parameter that a later format added keeps its default.
        known = _store.parameter_names(cls._KIND)
        made = cls(**{name: value for name, value in contents.header["parameters"].items() if name in known})
        if (labels := contents.header.get("weight_labels")) and find_spec("pandas"):
            pandas = import_module("pandas")
            index = pandas.Index(_store.hashable(labels), tupleize_cols=False)
            made.set_params(column_weights=pandas.Series(made.get_params()["column_weights"], index))
        made.set_output(transform=contents.header["output"])
        return made

    def _scores(self, X: Any, checked: bool = True) -> Array:
        scores = model.transform(*self._model_and(X), self._whitens, checked)
        # The data frame that `set_output` asks for cannot hold a device's array.
        return move(scores, HOST) if is_array(scores) and self._gives_frames else scores

    @property
    def _gives_frames(self) -> bool:
        return bool(_get_output_config("transform", self)["dense"] != "default")

    def _model_and(self, X: Any) -> tuple[model.Model, Source]:
        require_untraced(X)  # Before the model is read, which a trace would record.
        fitted = self._usable_model()
        source = open_source(X, None, self.backend, width=fitted.n_components)
        self._check_columns(source, fitted.n_columns)
        fitted = self._model_on(fitted, source.backend.precise)
        return with_clipping(narrow_model(fitted), narrow_source(_require_rows(source), fitted.kept_columns))

    def _check_columns(self, source: Source, expected: int) -> None:
        check_names(self, source)
        if source.n_columns != expected:
            raise ValueError(
                f"X has {source.n_columns} features, but {type(self).__name__} is expecting {expected} features "
                "as input."
            )

    @property
    def _n_features_out(self) -> int:
        return int(self.components_.shape[0])

    def __getstate__(self) -> dict[str, Any]:
        values = on_host(super().__getstate__(), self._RESULTS)
        values.pop("_uploads", None)
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        super().__setstate__({**values, "_uploads": {}})

    # A copy stays in this process, so unlike a pickle it can keep a device's arrays.

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(deepcopy(self.__dict__, memo))
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.array_api_support = True
        return tags


def require_rereadable(X: Any) -> None:
    if is_stream(X):
        raise TypeError(
            "fit_transform reads the data twice, and an iterator can be read once. Call fit, then transform "
            "each batch."
        )


def on_host(values: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Device arrays cannot be unpickled without their device."""
    return values | {name: move(values[name], HOST) for name in names if is_array(values.get(name))}


def _over_leading_axes(of_rows: Callable[[Any], Array], X: Any) -> Array:
    _warn_of_gradient(X)
    if not _has_leading_axes(X):
        return of_rows(X)
    home = backend_of(X)
    with home.active():
        rows = of_rows(_as_rows(X))
        return move(home.xp.reshape(rows, (*X.shape[:-1], rows.shape[-1])), home)


def _has_leading_axes(X: Any) -> bool:
    return is_array(X) and X.ndim > 2


def _as_rows(X: Any) -> Any:
    if not _has_leading_axes(X):
        return X
    with (home := backend_of(X)).active():
        return home.xp.reshape(home.freely_shaped(X), (math.prod(X.shape[:-1]), X.shape[-1]))


def _warn_of_gradient(X: Any) -> None:
    if carries_gradient(X):
        warn(
            "X requires a gradient, and this result is detached from it. To differentiate, use the function "
            "that PCA.projection(like=X) returns. If you need no gradient, pass X.detach()."
        )


def _require_rows(source: Source) -> Source:
    if source.n_rows == 0:
        raise ValueError(
            f"Found array with 0 sample(s) (shape=(0, {source.n_columns})), but at least 1 is required."
        )
    return source
