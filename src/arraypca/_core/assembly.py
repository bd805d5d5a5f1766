"""From a solver's eigenpairs to the model: count, rank, signs and units."""

import math

from .._backends import HOST, HUGE, TINY, move, move_all
from .._sources import Source
from . import spectrum
from .model import Model
from .moments import out_of_range_error
from .noise import noise_variance
from .preparation import Preparation
from .problem import Eigenpairs


def assemble(pairs: Eigenpairs, source: Source | None) -> Model:
    problem, values, vectors, floor, solver = pairs
    backend, summary, xp = problem.backend, problem.summary, problem.backend.xp
    if not math.isfinite(float(xp.sum(vectors @ values))):
        raise ArithmeticError(f'The eigensolver of backend {backend.name!r} failed. Try backend="numpy".')
    count = spectrum.how_many(problem, values, floor)
    solved = min(count, values.shape[0])
    values, vectors = values[:solved], vectors[:, :solved]
    rank = spectrum.rank(values, floor[:solved])
    noise, noise_resolved = (
        noise_variance(problem, values, vectors, source) if rank == solved else (0.0, True)
    )
    components = backend.cast(spectrum.completed(vectors, count, backend).T, summary.precision)
    components = components * spectrum.signs(components)[:, None]
    eigenvalues = HOST.xp.concat([move(values, HOST) * problem.unit, HOST.xp.zeros(count - solved)])
    if (
        rank
        and not TINY[summary.precision] <= eigenvalues[rank - 1] <= eigenvalues[0] <= HUGE[summary.precision]
    ):
        raise out_of_range_error(summary.precision)
    centre, scale = move_all((problem.preparation.centre, problem.preparation.scale), HOST)
    weights = problem.request.column_weights
    return Model(
        preparation=Preparation(centre, scale, None if weights is None else HOST.xp.sqrt(weights)),
        components=HOST.xp.asarray(move(components, HOST), order="C"),
        eigenvalues=eigenvalues,
        column_variances=move(problem.variances, HOST) * problem.unit,
        noise_variance=noise * problem.unit,
        rank=rank,
        n_rows=summary.n_rows,
        weight=summary.weight,
        divisor=problem.divisor,
        precision=summary.precision,
        solver=solver,
        noise_resolved=noise_resolved,
    )
