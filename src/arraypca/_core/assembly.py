"""From a solver's eigenpairs to the model: count, rank, signs and units."""

import math

from .._backends import HOST, HUGE, TINY, in_c_order, move_all
from .._sources import Source
from . import spectrum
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
    count = spectrum.how_many(problem, values, floor)
    solved = min(count, values.shape[0])
    values, vectors = values[:solved], vectors[:, :solved]
    rank = spectrum.rank(values, floor[:solved])
    noise, resolved = noise_variance(problem, values, vectors, source) if rank == solved else (0.0, True)
    eigenvalues = HOST.xp.zeros(count)
    eigenvalues[:solved] = values * problem.unit
    if (
        rank
        and not TINY[summary.precision] <= eigenvalues[rank - 1] <= eigenvalues[0] <= HUGE[summary.precision]
    ):
        raise out_of_range_error(summary.precision)
    components = backend.cast(spectrum.completed(vectors, count, backend).T, summary.precision)
    gain = None if (weights := problem.request.column_weights) is None else backend.from_host(weights**0.5)
    return Model(
        preparation=problem.preparation._replace(gain=gain),
        components=in_c_order(components * spectrum.signs(components)[:, None]),
        eigenvalues=backend.from_host(eigenvalues),
        column_variances=problem.variances * problem.unit,
        noise_variance=noise * problem.unit,
        rank=rank,
        n_rows=summary.n_rows,
        weight=summary.weight,
        divisor=problem.divisor,
        precision=summary.precision,
        solver=solver,
        noise_resolved=resolved,
    )
