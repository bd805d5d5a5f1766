"""What is done to a row before it meets the components: centre, scale, weigh."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .. import _kernels as kernels
from .._backends import Array, namespace
from .._kernels import Block, Centre


class Preparation(NamedTuple):
    """A prepared row is ``(row - centre) / scale * gain``. Arrays are float64, and None stands for ones.

    Prepared rows are seldom formed. Kernels centre as they multiply, and the rest is folded into the other operand.
    """

    centre: Centre
    #: The columns' standard deviations, if they are standardized; 1 for a constant column.
    scale: Array | None = None
    #: How much each column counts after that. 0 leaves it out.
    gain: Array | None = None

    @property
    def multipliers(self) -> Array:
        """What each centred column is multiplied by."""
        anchor = self.centre.anchor
        gain = namespace(anchor).ones_like(anchor) if self.gain is None else self.gain
        return gain if self.scale is None else gain / self.scale

    def map(self, function: Callable[[Array], Array]) -> "Preparation":
        """With this done to each of its vectors, such as choosing some columns."""
        scale, gain = (None if vector is None else function(vector) for vector in (self.scale, self.gain))
        return Preparation(Centre(*map(function, self.centre)), scale, gain)

    def for_centred_rows(self, matrix: Array) -> Array:
        """The matrix that does to centred rows what this one does to prepared ones."""
        if self.gain is not None:
            return matrix * self.multipliers[:, None]
        return matrix if self.scale is None else matrix / self.scale[:, None]

    def in_original_units(self, rows: Array) -> Array:
        """Prepared rows as centred ones. A column that is left out gives 0."""
        if self.gain is not None:
            xp = namespace(self.gain)
            rows = rows / xp.where(self.gain > 0, self.gain, xp.inf)
        return rows if self.scale is None else rows * self.scale

    def split(self, block: Block, basis: Array) -> Iterator[tuple[Array, Array]]:
        """For each chunk of prepared rows, its scores on orthonormal columns, and the residual that they leave.

        The residual is formed, since a difference of squared lengths would cancel.
        """
        multipliers, basis = block.operand(self.multipliers), block.operand(basis)
        for chunk in kernels.dense_chunks(block.centred(self.centre)):
            chunk *= multipliers
            scores = block.backend.multiply(chunk, basis)
            chunk -= block.backend.multiply(scores, basis.T)
            yield scores, chunk
