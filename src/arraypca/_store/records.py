"""The core's records under the keys of the saved format. The fields may be renamed; the keys may not."""

from .._backends import HOST, Array
from .._core.accumulator import Accumulator
from .._core.factor import Discarded, Piece, orthogonalize_rows
from .._core.model import Model
from .._core.preparation import Preparation
from .._core.request import Request
from .._core.summary import Summary
from .._core.weighting import kept_columns
from .._kernels import Centre
from .schema import Saved


def put_model(saved: Saved, model: Model) -> None:
    model = model.to(HOST)
    centre, scale, _ = model.preparation
    saved.header["model"] = {
        "noise_variance": model.noise_variance,
        "noise_resolved": model.noise_resolved,
        "rank": model.rank,
        "n_rows": model.n_rows,
        "weight": model.weight,
        "divisor": model.divisor,
        "precision": model.precision,
        "solver": model.solver,
    }
    saved.arrays.update(
        {
            "model/anchor": centre.anchor,
            "model/offset": centre.offset,
            "model/components": model.components,
            "model/eigenvalues": model.eigenvalues,
            "model/column_variances": model.column_variances,
        }
    )
    if scale is None:
        saved.header["model"]["scale"] = None
    else:
        saved.arrays["model/scale"] = scale


def get_model(saved: Saved) -> Model | None:
    if "model" not in saved.header:
        return None
    keys, arrays, weights = saved.header["model"], saved.arrays, _column_weights(saved)
    return Model(
        preparation=Preparation(
            Centre(arrays["model/anchor"], arrays["model/offset"]),
            arrays.get("model/scale"),
            None if weights is None else weights**0.5,
        ),
        components=arrays["model/components"],
        eigenvalues=arrays["model/eigenvalues"],
        column_variances=arrays["model/column_variances"],
        noise_variance=keys["noise_variance"],
        noise_resolved=keys.get("noise_resolved", True),
        rank=keys["rank"],
        n_rows=keys["n_rows"],
        weight=keys["weight"],
        divisor=keys["divisor"],
        precision=keys["precision"],
        solver=keys["solver"],
        kept_columns=kept_columns(weights),
    )


def put_summary(saved: Saved, summary: Summary, group: str = "moments") -> None:
    summary = summary.to(HOST)
    saved.header[group] = {
        "n_rows": summary.n_rows,
        "n_used": summary.n_used,
        "weight": summary.weight,
        "precision": summary.precision,
        "epsilon": summary.epsilon,
        "exact": summary.exact,
    }
    if summary.has_wider_products:
        saved.header[group]["rounding"] = summary.rounding
    saved.arrays.update(
        {
            f"{group}/anchor": summary.centre.anchor,
            f"{group}/offset": summary.centre.offset,
            f"{group}/covariance": summary.covariance,
            f"{group}/varies": summary.varies,
        }
    )


def get_summary(saved: Saved, group: str = "moments") -> Summary | None:
    if group not in saved.header:
        return None
    keys, arrays = saved.header[group], saved.arrays
    return Summary(
        n_rows=keys["n_rows"],
        n_used=keys["n_used"],
        weight=keys["weight"],
        centre=Centre(arrays[f"{group}/anchor"], arrays[f"{group}/offset"]),
        covariance=arrays[f"{group}/covariance"],
        varies=arrays[f"{group}/varies"],
        precision=keys["precision"],
        epsilon=keys["epsilon"],
        exact=keys["exact"],
        rounding=keys.get("rounding", 0.0),
    )


def put_accumulator(saved: Saved, accumulator: Accumulator) -> None:
    if accumulator.folded is not None:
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
    saved.header["request"] = {
        "n_components": request.n_components,
        "standardize": request.standardize,
        "ddof": request.ddof,
        "solver": request.solver,
        "tol": request.tol,
        "seed": request.seed,
        "center": request.center,
    }
    if request.column_weights is not None:
        saved.header["request"]["weighted"] = True
        saved.arrays["request/column_weights"] = request.column_weights


def get_request(saved: Saved) -> Request:
    keys = saved.header["request"]
    return Request(
        n_components=keys["n_components"],
        standardize=keys["standardize"],
        ddof=keys["ddof"],
        solver=keys["solver"],
        tol=keys["tol"],
        seed=keys["seed"],
        center=keys.get("center", True),
        column_weights=_column_weights(saved),
    )


def _column_weights(saved: Saved) -> Array | None:
    return saved.arrays.get("request/column_weights")
