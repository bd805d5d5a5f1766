"""The fitted result, and what it does to rows."""

from dataclasses import dataclass
from functools import partial

from .._backends import HOST, Array, move, namespace
from .._sources import Block, Centre, Source
from .preparation import Preparation


@dataclass(frozen=True)
class Model:
    """Arrays are on the host and float64, but for `components`, which has the precision of the data.

    Variances are those of the prepared rows.
    """

    preparation: Preparation
    #: Unit eigenvectors, k × d, and their eigenvalues.
    components: Array
    eigenvalues: Array
    column_variances: Array
    #: The mean variance of the directions that were not kept.
    noise_variance: float
    rank: int
    n_rows: int
    #: Σw, and Σw − ddof.
    weight: float
    divisor: float
    precision: str
    solver: str
    #: False if a single pass left `noise_variance` to rounding.
    noise_resolved: bool = True

    @property
    def n_components(self) -> int:
        return int(self.components.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.components.shape[1])

    @property
    def singular_values(self) -> Array:
        return namespace(self.eigenvalues).sqrt(self.eigenvalues) * self.divisor**0.5

    def score_deviations(self, inverse: bool = False) -> Array:
        """√λ or its inverse; 0 for components that are only noise."""
        xp = namespace(self.eigenvalues)
        real = (xp.arange(self.n_components) < self.rank) & (self.eigenvalues > 0)
        deviations = xp.sqrt(xp.where(real, self.eigenvalues, 1.0))
        return xp.where(real, 1 / deviations if inverse else deviations, 0.0)


def project(model: Model, source: Source, whiten: bool = False, checked: bool = True) -> Array:
    """The scores of the source's rows. Unless `checked`, those of a row that is not finite are NaN."""
    work = partial(
        block_times if checked else _times_or_nan, model.preparation.centre, projection(model, whiten)
    )
    return source.map(work, model.n_components, checked)


def project_few(model: Model, rows: Array, whiten: bool = False) -> Array | None:
    """`project` for float rows on the host that are too few to be worth a source. None if a score is not finite."""
    with HOST.active():
        anchor, offset = model.preparation.centre
        centred = (rows - anchor) - offset
        scores = HOST.cast(centred @ projection(model, whiten), rows.dtype)
    return scores if HOST.xp.count_nonzero(HOST.xp.isfinite(scores)) == scores.size else None


def projection(model: Model, whiten: bool = False) -> Array:
    """The d × k matrix that takes centred rows to scores."""
    matrix = model.preparation.for_centred_rows(model.components.T)
    return matrix * model.score_deviations(inverse=True) if whiten else matrix


def reconstruct(model: Model, scores: Source, whiten: bool = False) -> Array:
    """The rows, in their original units, that have these scores."""
    xp, gain = namespace(model.eigenvalues), model.preparation.gain
    origin = xp.zeros_like(model.eigenvalues)
    work = partial(
        _reconstruct_block,
        Centre(origin, origin),
        reconstruction(model, whiten),
        model.preparation.centre.mean,
    )
    rows = scores.map(work, model.n_columns)
    if gain is not None and not xp.all(gain > 0):
        with scores.home.active():
            rows += move(xp.where(gain > 0, 0.0, xp.nan), scores.home, scores.precision)
    return rows


def reconstruction(model: Model, whiten: bool = False) -> Array:
    """The k × d matrix that takes scores to centred rows."""
    matrix = model.preparation.in_original_units(model.components)
    return matrix * model.score_deviations()[:, None] if whiten else matrix


def hotelling_t2(model: Model, source: Source) -> Array:
    """Each row's squared distance from the centre within the kept components, in standard deviations."""
    return source.map(
        partial(_squared_lengths, model.preparation.centre, projection(model, whiten=True)), None
    )


def reconstruction_error(model: Model, source: Source) -> Array:
    """Each row's squared distance from the kept components, Q."""
    return source.map(partial(block_distances, model.preparation, model.components.T, None, 1.0), None)


def block_times(centre: Centre, matrix: Array, block: Block) -> Array:
    return block.times(centre, matrix, block.room)


def _times_or_nan(centre: Centre, matrix: Array, block: Block) -> Array:
    scores = block_times(centre, matrix, block)
    xp = namespace(scores)
    return xp.where(xp.isfinite(scores), scores, xp.nan)


def block_distances(
    preparation: Preparation, basis: Array, inside: Array | None, outside: float, block: Block
) -> Array:
    """‖inside · y‖² + ‖outside · r‖² for each prepared row, which is ``basis @ y + r``."""
    inside = None if inside is None else block.operand(inside)
    parts = []
    for scores, residuals in preparation.split(block, basis):
        residuals *= outside
        squares = _row_squares(residuals)
        parts.append(squares if inside is None else squares + _row_squares(scores * inside))
    return _joined(parts)


def _reconstruct_block(origin: Centre, matrix: Array, mean: Array, block: Block) -> Array:
    return block.backend.shift_rows(block_times(origin, matrix, block), block.operand(-mean))


def _squared_lengths(centre: Centre, matrix: Array, block: Block) -> Array:
    return _row_squares(block.times(centre, matrix))


def _row_squares(rows: Array) -> Array:
    return namespace(rows).sum(rows * rows, axis=1)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts)
