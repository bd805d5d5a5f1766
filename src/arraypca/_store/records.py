"""The core's records under the keys of the saved format. A field may be renamed, but its key may not."""

from typing import Any

import numpy as np

from .._backends import EPSILON, HOST, Array
from .._core.accumulator import Accumulator
from .._core.factor import Discarded, Piece, height, orthogonalize_rows
from .._core.model import Model
from .._core.preparation import Preparation
from .._core.request import Request
from .._core.summary import Summary
from .._core.weighting import kept_columns
from .._kernels import Centre
from .._kernels.clipping import Bounds
from .schema import Saved

_MODEL_KEYS = (
    "noise_variance",
    "noise_resolved",
    "rank",
    "n_rows",
    "weight",
    "divisor",
    "precision",
    "solver",
    "typical_weight",
    "rounding_components",
)
_MODEL_ARRAYS = ("components", "eigenvalues")
_MODEL_VECTORS = ("anchor", "offset", "column_variances")
_BOUNDS = ("anchor", "lower", "upper")
_SUMMARY_KEYS = ("n_rows", "n_used", "weight", "precision", "epsilon", "exact", "typical_weight")
_SUMMARY_ARRAYS = ("covariance", "varies")
_REQUEST_KEYS = ("n_components", "standardize", "ddof", "solver", "tol", "seed", "center")


def _put(saved: Saved, group: str, record: Any, keys: tuple[str, ...], arrays: tuple[str, ...] = ()) -> None:
    saved.header[group] = {key: getattr(record, key) for key in keys}
    saved.arrays.update({f"{group}/{name}": getattr(record, name) for name in arrays})


def _get(saved: Saved, group: str, keys: tuple[str, ...], arrays: tuple[str, ...] = ()) -> dict[str, Any]:
    """A key that an older file lacks keeps its field's default."""
    fields = {key: value for key, value in saved.header[group].items() if key in keys}
    return fields | {name: saved.arrays[f"{group}/{name}"] for name in arrays}


def encoded(value: Any) -> Any:
    """As JSON can hold it. Other names, such as dates, become their text, by which columns still match."""
    if isinstance(value, dict | list | tuple):
        return [encoded(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, np.floating | np.integer | np.bool_):
        return value.item()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def hashable(value: Any) -> Any:
    """With tuples for lists, which cannot be names."""
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def get_names(saved: Saved) -> list[Any] | None:
    """The columns' names, of whatever type."""
    names = saved.header["names"] or saved.header.get("labels")
    return names and [*hashable(names)]


def _at_mean(centre: Centre, precision: str, kept: Array = False) -> Centre:
    """The same mean, with an anchor that tells no more than it does. That of a stream may be its first row."""
    anchor, offset = centre
    nearest = np.where(
        kept | (np.abs(offset) <= 4 * EPSILON[precision] * np.abs(anchor)), anchor, centre.mean
    )
    return Centre(nearest, (anchor - nearest) + offset)


def _narrowed(vector: Array) -> Array:
    """In float32, if that loses nothing."""
    with HOST.active():
        short = vector.astype(np.float32)
    return short if np.array_equal(short, vector) else vector


def put_model(saved: Saved, model: Model) -> None:
    model = model.to(HOST)
    _put(saved, "model", model, _MODEL_KEYS, _MODEL_ARRAYS)
    saved.header["model"]["rounding_components"] = [*model.rounding_components]
    centre, scale, _ = model.preparation
    vectors = (*_at_mean(centre, model.precision, kept=centre.anchor == 0), model.column_variances)
    for name, vector in zip(_MODEL_VECTORS, vectors, strict=True):
        saved.arrays[f"model/{name}"] = _narrowed(vector) if model.precision == "float32" else vector
    if scale is None:
        saved.header["model"]["scale"] = None
    else:
        saved.arrays["model/scale"] = scale
    if model.bounds is not None:
        saved.header["model"]["clipped"] = True
        saved.arrays.update(
            {f"clip/{name}": vector for name, vector in zip(_BOUNDS, model.bounds, strict=True)}
        )


def get_model(saved: Saved) -> Model | None:
    if "model" not in saved.header:
        return None
    anchor, offset, variances = (saved.arrays[f"model/{name}"].astype(np.float64) for name in _MODEL_VECTORS)
    centre, weights = Centre(anchor, offset), saved.arrays.get("request/column_weights")
    preparation = Preparation(
        centre, saved.arrays.get("model/scale"), None if weights is None else weights**0.5
    )
    fields = _get(saved, "model", _MODEL_KEYS, _MODEL_ARRAYS)
    _require_positive(fields.get("typical_weight", 1))
    fields["rounding_components"] = [*map(int, fields.get("rounding_components", ()))]
    if saved.header["model"].get("clipped") is not None:
        fields["bounds"] = Bounds(*(saved.arrays[f"clip/{name}"].astype(np.float64) for name in _BOUNDS))
    return Model(preparation, column_variances=variances, kept_columns=kept_columns(weights), **fields)


def put_summary(saved: Saved, summary: Summary, group: str = "moments") -> None:
    summary = summary.to(HOST)
    keys = (*_SUMMARY_KEYS, "rounding") if summary.has_wider_products else _SUMMARY_KEYS
    _put(saved, group, summary, keys, _SUMMARY_ARRAYS)
    saved.arrays[f"{group}/anchor"], saved.arrays[f"{group}/offset"] = _at_mean(summary.centre, "float64")
    resolutions = np.unique(summary.resolution)
    saved.header[group]["resolution"] = (
        summary.resolution.tolist() if len(resolutions) > 1 else float(resolutions[0])
    )


def get_summary(saved: Saved, group: str = "moments") -> Summary | None:
    if group not in saved.header:
        return None
    centre = Centre(**_get(saved, group, (), Centre._fields))
    fields = _get(saved, group, (*_SUMMARY_KEYS, "rounding", "resolution"), _SUMMARY_ARRAYS)
    _require_positive(fields.get("typical_weight", 1))
    if isinstance(resolution := fields.get("resolution"), list):
        fields["resolution"] = np.array(resolution, np.float64).reshape(centre.anchor.shape)
    return Summary(centre=centre, **fields)


def _require_positive(typical_weight: float) -> None:
    if not typical_weight > 0:
        raise KeyError("typical_weight")


def put_accumulator(saved: Saved, accumulator: Accumulator) -> None:
    # A factor with more rows than columns is kept only for speed.
    if accumulator.folded is not None or (
        accumulator.discarded is None and height(accumulator.waiting) >= accumulator.summary.n_columns
    ):
        put_summary(saved, accumulator.whole())
        return
    put_summary(saved, accumulator.summary, "factor")
    if accumulator.waiting:
        saved.arrays["factor/rows"], saved.header["factor"]["row_weight"] = orthogonalize_rows(
            accumulator.waiting, accumulator.summary.precision
        )
    if accumulator.discarded is not None:
        saved.arrays["factor/sketch"], saved.header["factor"]["discarded"] = accumulator.discarded


def get_accumulator(saved: Saved) -> Accumulator | None:
    if whole := get_summary(saved):
        return Accumulator.of_matrix(whole)
    summary = get_summary(saved, "factor")
    if summary is None:
        return None
    keys, arrays = saved.header["factor"], saved.arrays
    return Accumulator(
        summary,
        waiting=(Piece(arrays["factor/rows"], keys["row_weight"]),) if summary.n_used else (),
        discarded=Discarded(arrays["factor/sketch"], keys["discarded"]) if "discarded" in keys else None,
    )


def put_request(saved: Saved, request: Request) -> None:
    _put(saved, "request", request, _REQUEST_KEYS)
    if request.column_weights is not None:
        saved.header["request"]["weighted"] = True
        saved.arrays["request/column_weights"] = request.column_weights


def get_request(saved: Saved) -> Request:
    return Request(
        column_weights=saved.arrays.get("request/column_weights"), **_get(saved, "request", _REQUEST_KEYS)
    )
