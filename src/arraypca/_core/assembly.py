"""From a solver's eigenpairs to the model: count, rank, signs and units."""

import math

from .._backends import EPSILON, HOST, HUGE, TINY, Array, Backend, in_c_order, move_all
from .._kernels import Centre
from .._sources import Source
from . import spectrum
from .accuracy import rounding_floor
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
    gain = None if (weights := problem.request.column_weights) is None else backend.from_host(weights**0.5)
    centre, variances = problem.preparation.centre, problem.variances * problem.unit
    if summary.precision == "float32" and not summary.exact:  # So that they are saved in half the space.
        anchor, variances = _shortened(centre.anchor, backend), _shortened(variances, backend)
        centre = Centre(anchor, _shortened((centre.anchor - anchor) + centre.offset, backend))
    return Model(
        preparation=problem.preparation._replace(centre=centre, gain=gain),
        components=in_c_order(components * spectrum.signs(components)[:, None]),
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


def _shortened(vector: Array, backend: Backend) -> Array:
    """With the digits of float32, where that has the range."""
    short = backend.cast(backend.cast(vector, "float32"), "float64")
    return backend.xp.where(abs(short - vector) <= EPSILON["float32"] * abs(vector), short, vector)
