"""The fitted result, and what it does to rows."""

from dataclasses import dataclass
from functools import cached_property, partial

from .._backends import HOST, Array, namespace
from .._sources import Block, Centre, Source


@dataclass(frozen=True)
class Model:
    """Arrays are on the host and float64, but for `components`, which has the precision of the data.

    Variances are those of the scaled columns when there is a `scale`.
    """

    centre: Centre
    scale: Array | None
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

    @cached_property
    def ratios(self) -> Array:
        total = float(namespace(self.eigenvalues).sum(self.column_variances))
        return self.eigenvalues / (total or 1.0)

    @property
    def cumulative_ratios(self) -> Array:
        return namespace(self.eigenvalues).cumulative_sum(self.ratios)

    @property
    def singular_values(self) -> Array:
        return namespace(self.eigenvalues).sqrt(self.eigenvalues) * self.divisor**0.5

    @property
    def loadings(self) -> Array:
        """The correlation of each column with each score, d × k."""
        xp = namespace(self.eigenvalues)
        deviations = xp.sqrt(xp.where(self.column_variances > 0, self.column_variances, xp.inf))
        return xp.clip(self.components.T * xp.sqrt(self.eigenvalues) / deviations[:, None], -1.0, 1.0)

    @property
    def factor(self) -> Array:
        """What each centred column is multiplied by."""
        xp = namespace(self.eigenvalues)
        return xp.ones_like(self.column_variances) if self.scale is None else 1 / self.scale

    def score_deviations(self, inverse: bool = False) -> Array:
        """√λ or its inverse; 0 for components that are only noise."""
        xp = namespace(self.eigenvalues)
        real = (xp.arange(self.n_components) < self.rank) & (self.eigenvalues > 0)
        deviations = xp.sqrt(xp.where(real, self.eigenvalues, 1.0))
        return xp.where(real, 1 / deviations if inverse else deviations, 0.0)


def project(model: Model, source: Source, whiten: bool = False) -> Array:
    """The scores of the source's rows."""
    return source.map(partial(block_times, model.centre, projection(model, whiten)), model.n_components)


def project_few(model: Model, rows: Array, whiten: bool = False) -> Array | None:
    """`project` for float rows on the host that are too few to be worth a source. None if a score is not finite."""
    with HOST.active():
        centred = (rows - model.centre.anchor) - model.centre.offset
        scores = HOST.cast(centred @ projection(model, whiten), rows.dtype)
    return scores if HOST.xp.count_nonzero(HOST.xp.isfinite(scores)) == scores.size else None


def projection(model: Model, whiten: bool = False) -> Array:
    """The d × k matrix that takes centred rows to scores."""
    matrix = model.components.T
    if model.scale is not None:
        matrix = matrix / model.scale[:, None]
    return matrix * model.score_deviations(inverse=True) if whiten else matrix


def reconstruct(model: Model, scores: Source, whiten: bool = False) -> Array:
    """The rows, in their original units, that have these scores."""
    matrix = model.components if model.scale is None else model.components * model.scale
    if whiten:
        matrix = matrix * model.score_deviations()[:, None]
    origin = namespace(model.eigenvalues).zeros_like(model.eigenvalues)
    work = partial(_reconstruct_block, Centre(origin, origin), matrix, model.centre.mean)
    return scores.map(work, model.n_columns)


def hotelling_t2(model: Model, source: Source) -> Array:
    """Each row's squared distance from the centre within the kept components, in standard deviations."""
    return source.map(partial(_squared_lengths, model.centre, projection(model, whiten=True)), None)


def reconstruction_error(model: Model, source: Source) -> Array:
    """Each row's squared distance from the kept components, Q."""
    return source.map(
        partial(block_distances, model.centre, model.factor, model.components.T, None, 1.0), None
    )


def block_times(centre: Centre, matrix: Array, block: Block) -> Array:
    return block.times(centre, matrix, block.room)


def block_distances(
    centre: Centre, factor: Array, basis: Array, inside: Array | None, outside: float, block: Block
) -> Array:
    """‖inside · y‖² + ‖outside · r‖² for each scaled row, which is ``basis @ y + r``.

    The residual r is formed, not found as a difference of squared lengths, which would cancel.
    """
    factor, basis = block.operand(factor), block.operand(basis)
    inside = None if inside is None else block.operand(inside)
    parts = []
    for chunk in block.dense(centre):
        chunk *= factor
        scores = block.backend.multiply(chunk, basis)
        chunk -= block.backend.multiply(scores, basis.T)
        chunk *= outside
        parts.append(
            _row_squares(chunk) if inside is None else _row_squares(chunk) + _row_squares(scores * inside)
        )
    return _joined(parts)


def _reconstruct_block(origin: Centre, matrix: Array, mean: Array, block: Block) -> Array:
    return block.backend.shift_rows(block_times(origin, matrix, block), block.operand(-mean))


def _squared_lengths(centre: Centre, matrix: Array, block: Block) -> Array:
    return _row_squares(block.times(centre, matrix))


def _row_squares(rows: Array) -> Array:
    return namespace(rows).sum(rows * rows, axis=1)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts)
