"""The core's records under the keys of the saved format. A field may be renamed, but its key may not."""

from typing import Any

from .._backends import HOST
from .._core.accumulator import Accumulator
from .._core.factor import Discarded, Piece, height, orthogonalize_rows
from .._core.model import Model
from .._core.preparation import Preparation
from .._core.request import Request
from .._core.summary import Summary
from .._core.weighting import kept_columns
from .._kernels import Centre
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
)
_MODEL_ARRAYS = ("components", "eigenvalues", "column_variances")
_SUMMARY_KEYS = ("n_rows", "n_used", "weight", "precision", "epsilon", "exact")
_SUMMARY_ARRAYS = ("covariance", "varies")
_REQUEST_KEYS = ("n_components", "standardize", "ddof", "solver", "tol", "seed", "center")


def _put(saved: Saved, group: str, record: Any, keys: tuple[str, ...], arrays: tuple[str, ...] = ()) -> None:
    saved.header[group] = {key: getattr(record, key) for key in keys}
    saved.arrays.update({f"{group}/{name}": getattr(record, name) for name in arrays})


def _get(saved: Saved, group: str, keys: tuple[str, ...], arrays: tuple[str, ...] = ()) -> dict[str, Any]:
    """A key that an older file lacks keeps its field's default."""
    fields = {key: value for key, value in saved.header[group].items() if key in keys}
    return fields | {name: saved.arrays[f"{group}/{name}"] for name in arrays}


def put_model(saved: Saved, model: Model) -> None:
    model = model.to(HOST)
    _put(saved, "model", model, _MODEL_KEYS, _MODEL_ARRAYS)
    (saved.arrays["model/anchor"], saved.arrays["model/offset"]), scale, _ = model.preparation
    if scale is None:
        saved.header["model"]["scale"] = None
    else:
        saved.arrays["model/scale"] = scale


def get_model(saved: Saved) -> Model | None:
    if "model" not in saved.header:
        return None
    centre, weights = (
        Centre(**_get(saved, "model", (), Centre._fields)),
        saved.arrays.get("request/column_weights"),
    )
    preparation = Preparation(
        centre, saved.arrays.get("model/scale"), None if weights is None else weights**0.5
    )
    fields = _get(saved, "model", _MODEL_KEYS, _MODEL_ARRAYS)
    return Model(preparation, kept_columns=kept_columns(weights), **fields)


def put_summary(saved: Saved, summary: Summary, group: str = "moments") -> None:
    summary = summary.to(HOST)
    keys = (*_SUMMARY_KEYS, "rounding") if summary.has_wider_products else _SUMMARY_KEYS
    _put(saved, group, summary, keys, _SUMMARY_ARRAYS)
    saved.arrays[f"{group}/anchor"], saved.arrays[f"{group}/offset"] = summary.centre


def get_summary(saved: Saved, group: str = "moments") -> Summary | None:
    if group not in saved.header:
        return None
    centre = Centre(**_get(saved, group, (), Centre._fields))
    return Summary(centre=centre, **_get(saved, group, (*_SUMMARY_KEYS, "rounding"), _SUMMARY_ARRAYS))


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
