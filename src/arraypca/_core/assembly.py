"""From a solver's eigenpairs to the model: count, rank, signs and units."""

import math

from .._backends import HOST, HUGE, TINY, Array, Backend, in_c_order, move_all
from .._errors import AccuracyWarning, warn
from .._kernels import Centre
from .._sources import Source
from . import spectrum
from .accuracy import WARNING_LEVEL, rounding_floor
from .model import Model
from .noise import noise_variance
from .standardize import Eigenpairs
from .summary import out_of_range_error


def assemble(pairs: Eigenpairs, source: Source | None) -> Model:
    """The vectors stay where they were found. All that is decided here comes from one download."""
    problem, values, vectors, floor, solver = pairs
    backend, summary, xp = problem.backend, problem.summary, problem.backend.xp
    checksum = xp.sum(vectors @ values)
    if backend is not HOST:
        values, floor, checksum = move_all((values, floor, checksum), HOST)
    if not math.isfinite(checksum):
        raise ArithmeticError(f'The eigensolver of backend {backend.name!r} failed. Try backend="numpy".')
    data_floor = HOST.xp.maximum(floor, rounding_floor(problem, values, vectors))
    count = spectrum.how_many(problem, values, data_floor)
    solved = min(count, values.shape[0])
    values, vectors = values[:solved], vectors[:, :solved]
    rank = spectrum.rank(values, data_floor[:solved])
    rounding_components = HOST.xp.nonzero(values[:rank] <= data_floor[:rank])[0].tolist()
    if problem.request.whiten:
        _warn_if_lost(float(values[values <= data_floor[:solved]].sum()) / (problem.trace or 1))
    has_noise = not solved or values[-1] > floor[solved - 1]
    noise, resolved = noise_variance(problem, values, vectors, source) if has_noise else (0.0, True)
    eigenvalues = HOST.xp.zeros(count)
    eigenvalues[:solved] = values * problem.unit
    if (
        rank
        and not TINY[summary.precision] <= eigenvalues[rank - 1] <= eigenvalues[0] <= HUGE[summary.precision]
    ):
        raise out_of_range_error(summary.precision)
    components = backend.cast(spectrum.completed(vectors, count, backend).T, summary.precision)
    components = in_c_order(components * spectrum.signs(components)[:, None])
    centre, variances = problem.preparation.centre, problem.variances * problem.unit
    if summary.precision == "float32" and not summary.exact:  # So that they are saved in half the space.
        variances, anchor = _shortened(variances, backend), _shortened(centre.anchor, backend)
        centre = Centre(anchor, _shortened((centre.anchor - anchor) + centre.offset, backend))
    gain = None if (weights := problem.request.column_weights) is None else backend.from_host(weights**0.5)
    return Model(
        preparation=problem.preparation._replace(centre=centre, gain=gain),
        components=components,
        eigenvalues=backend.from_host(eigenvalues),
        column_variances=variances,
        noise_variance=noise * problem.unit,
        rank=rank,
        n_rows=summary.n_rows,
        weight=summary.weight,
        divisor=problem.divisor,
        precision=summary.precision,
        solver=solver,
        noise_resolved=resolved,
        typical_weight=summary.typical_weight,
        rounding_components=rounding_components,
    )


def _warn_if_lost(share: float) -> None:
    if share > WARNING_LEVEL:
        warn(
            f"Components that hold {share:.0%} of the variance lie within the rounding of the data's type, so "
            "whitening gives 0 for them. If that variation is real, pass integers or a wider type.",
            AccuracyWarning,
        )


def _shortened(vector: Array, backend: Backend) -> Array:
    """With the digits of float32, where that has the range."""
    is_small = abs(vector) < TINY["float32"]
    return backend.xp.where(is_small, vector, backend.cast(vector, "float32"))
