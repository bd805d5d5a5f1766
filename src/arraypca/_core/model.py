"""The fitted result, and what it does to rows."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from .. import _kernels as kernels
from .._backends import HOST, Array, Backend, backend_of, move, move_all, namespace
from .._errors import warn
from .._kernels import Block, Centre
from .._kernels.clipping import Bounds
from .._sources import Source
from . import spectrum
from .preparation import Preparation

_LISTED_COLUMNS = 10


@dataclass
class Model:
    """Arrays are on one backend and float64, but for `components`, which has the precision of the data.

    Variances are those of the prepared rows. Whoever computes with the arrays must have entered their backend.
    """

    preparation: Preparation
    #: Unit eigenvectors, k × d, and their eigenvalues.
    components: Array
    eigenvalues: Array
    column_variances: Array
    #: The mean variance of the directions that were not kept.
    noise_variance: float
    #: How many components there are up to the last that stands above rounding.
    rank: int
    n_rows: int
    #: Σw, and Σw less `ddof` rows' weight.
    weight: float
    divisor: float
    precision: str
    solver: str
    #: False if a single pass left `noise_variance` to rounding.
    noise_resolved: bool = True
    #: The numbers of the columns whose gain is above 0, on the host; or None if all are.
    kept_columns: Array | None = None
    #: Σw²/Σw.
    typical_weight: float = 1.0
    #: The numbers of the components within `rank` that are only rounding, as that of a far larger column can be.
    rounding_components: Sequence[int] = ()
    #: What rows are clipped to before they are prepared. `clipping.with_clipping` applies them to a source.
    bounds: Bounds | None = None

    @property
    def backend(self) -> Backend:
        return backend_of(self.eigenvalues)

    @property
    def n_components(self) -> int:
        return int(self.components.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.components.shape[1])

    @property
    def singular_values(self) -> Array:
        return self.backend.xp.sqrt(self.eigenvalues) * (self.divisor / self.row_weight) ** 0.5

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row."""
        return min(1.0, self.typical_weight)

    @property
    def sample_size(self) -> float:
        return self.weight / self.row_weight

    @property
    def n_resolved(self) -> int:
        """How many components stand above rounding."""
        return self.rank - sum(number < self.rank for number in self.rounding_components)

    # These two wait until they are asked for: loadings take as much memory as the components, and both must follow
    # a model whose components were cut or reversed after the fit.

    @property
    def ratios(self) -> Array:
        return spectrum.ratios(self.eigenvalues, self.column_variances)

    @property
    def loadings(self) -> Array:
        return spectrum.loadings(self.components, self.eigenvalues, self.column_variances)

    def score_deviations(self, inverse: bool = False) -> Array:
        """√λ or its inverse; 0 for components that are only noise."""
        backend = self.backend
        xp = backend.xp
        numbers = xp.arange(self.n_components, device=backend.device)
        real = (numbers < self.rank) & (self.eigenvalues > 0)
        for number in self.rounding_components:
            real &= numbers != number
        deviations = xp.sqrt(xp.where(real, self.eigenvalues, 1.0))
        return xp.where(real, 1 / deviations if inverse else deviations, 0.0)

    @property
    def arrays(self) -> tuple[Preparation, Array, Array, Array]:
        return self.preparation, self.components, self.eigenvalues, self.column_variances

    def to(self, backend: Backend) -> "Model":
        if self.backend is backend:
            return self
        preparation, components, eigenvalues, variances = move_all(self.arrays, backend)
        return replace(
            self,
            preparation=preparation,
            components=components,
            eigenvalues=eigenvalues,
            column_variances=variances,
        )


def affine(rows: Array, anchor: Array, offset: Array, matrix: Array, shift: Array = None) -> Array:
    """``(rows - anchor - offset) @ matrix + shift``, in which None is 0. It reads no value, so it can be traced."""
    rows = rows if anchor is None else rows - anchor
    rows = (rows if offset is None else rows - offset) @ matrix
    return rows if shift is None else rows + shift


class AffineMap(NamedTuple):
    """The arguments of `affine`. `projection` and `inverse` make the two that a model has."""

    anchor: Array
    offset: Array
    matrix: Array
    shift: Array = None

    def of_block(self, block: Block) -> Array:
        """`affine` by the kernels, which never form the centred rows."""
        rows = kernels.project(block.centred(Centre(self.anchor, self.offset)), self.matrix, block.out)
        return rows if self.shift is None else block.backend.shift_rows(rows, block.operand(-self.shift))


def projection(model: Model, whiten: bool = False) -> AffineMap:
    """From rows to scores."""
    matrix = model.preparation.for_centred_rows(model.components.T)
    matrix = matrix * model.score_deviations(inverse=True) if whiten else matrix
    return AffineMap(*model.preparation.centre, matrix)


def inverse(model: Model, whiten: bool = False) -> AffineMap:
    """From scores to rows in their original units."""
    matrix = model.preparation.in_original_units(model.components)
    matrix = matrix * model.score_deviations()[:, None] if whiten else matrix
    origin = model.backend.zeros(model.n_components)
    return AffineMap(origin, origin, matrix, model.preparation.centre.mean)


def column_deviations(model: Model) -> Array:
    """In the original units, of a model on the host."""
    return model.preparation.in_original_units(model.column_variances**0.5)


def shows_in_scores(model: Model, shifts: Array, share: float) -> bool:
    """Whether any of these shifts, one for each score, is over this share of its deviation. On the host."""
    deviations = model.score_deviations()
    # Of a model that was put together by hand, no deviation is known.
    return bool(((abs(shifts) > share * deviations) & ((deviations > 0) | (model.n_rows == 0))).any())


def transform(model: Model, source: Source, whiten: bool = False, checked: bool = True) -> Array:
    """The scores of the source's rows. Unless `checked`, those of a row that is not finite are NaN."""
    with model.backend.active():
        to_scores = projection(model, whiten)
    work = to_scores.of_block if checked else partial(_or_nan, to_scores)
    return source.map(work, model.n_components, checked)


def score_blocks(model: Model, source: Source, whiten: bool = False) -> Generator[Array, None, None]:
    """The same scores, a block of rows at a time."""
    with model.backend.active():
        to_scores = projection(model, whiten)
    return source.map_blocks(to_scores.of_block, model.n_components)


def inverse_transform(model: Model, scores: Source, whiten: bool = False) -> Array:
    """The rows that have these scores, with NaN in a column that is left out."""
    with model.backend.active():
        to_rows = inverse(model, whiten)
    rows = scores.map(to_rows.of_block, model.n_columns)
    if model.kept_columns is not None:
        blanks = HOST.xp.full(model.n_columns, HOST.xp.nan)
        blanks[model.kept_columns] = 0.0
        with scores.home.active():
            rows += move(blanks, scores.home, scores.precision)
    return rows


def hotelling_t2(model: Model, source: Source) -> Array:
    """Each row's squared distance from the centre within the kept components, in standard deviations."""
    with model.backend.active():
        to_scores = projection(model, whiten=True)
    return source.map(partial(_squared_lengths, to_scores), None)


def reconstruction_error(model: Model, source: Source) -> Array:
    """Each row's squared distance from the kept components, Q."""
    return source.map(partial(block_distances, model.preparation, model.components.T, None, 1.0), None)


def warn_of_constant_columns(model: Model, names: Sequence[Any] | None, centred: bool = True) -> None:
    if model.preparation.scale is None:
        return
    variances, gain = move_all((model.column_variances, model.preparation.gain), HOST)
    constant = (variances == 0) & (gain is None or gain > 0)
    columns = [int(column) for column in HOST.xp.nonzero(constant)[0]]
    if columns:
        listed = ", ".join(
            repr(column if names is None else names[column]) for column in columns[:_LISTED_COLUMNS]
        )
        more = f" and {len(columns) - _LISTED_COLUMNS} more" if len(columns) > _LISTED_COLUMNS else ""
        subject = f"Column {listed} is" if len(columns) == 1 else f"Columns {listed}{more} are"
        fault = "constant" if centred else "0 in every row"
        warn(
            f"{subject} {fault} and cannot be standardized, so the scale is 1 and the loadings are 0. "
            "Variation within the rounding of the data's type counts as none."
        )


def block_distances(
    preparation: Preparation, basis: Array, inside: Array | None, outside: float, block: Block
) -> Array:
    """‖inside · y‖² + ‖outside · r‖² for each prepared row, which is ``basis @ y + r``."""
    inside, parts = block.operand(inside), []
    for scores, residuals in preparation.split(block, basis):
        residuals *= outside
        squares = _row_squares(residuals)
        parts.append(squares if inside is None else squares + _row_squares(scores * inside))
    return parts[0] if len(parts) == 1 else block.backend.xp.concat(parts)


def _or_nan(to_scores: AffineMap, block: Block) -> Array:
    scores, xp = to_scores.of_block(block), block.backend.xp
    return xp.where(xp.isfinite(scores), scores, xp.nan)


def _squared_lengths(to_scores: AffineMap, block: Block) -> Array:
    return _row_squares(to_scores.of_block(block._replace(out=None)))


def _row_squares(rows: Array) -> Array:
    return namespace(rows).sum(rows * rows, axis=1)
