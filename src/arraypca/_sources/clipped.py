"""Another source's rows, clipped as they are read."""

from collections.abc import Callable, Generator, Iterator
from functools import partial

from .._backends import Array, backend_of, itemsize, spans
from .._kernels import Block
from .._kernels.clipping import Bounds, clipped, stays_sparse
from .source import Merge, Source, T, fold

_SAME = (
    *("backend", "home", "n_columns", "n_rows", "precision", "resolution", "names", "density"),
    *("rereadable", "in_memory", "has_column_blocks"),
)


class ClippedSource(Source):
    """Its rows are those of `clipped`, so they are relative to the bounds' anchor."""

    def __init__(self, source: Source, bounds: Bounds, multipliers: Array | None = None) -> None:
        vars(self).update({name: getattr(source, name) for name in _SAME})
        self._source, self._clipping = source, (bounds, multipliers)

    def keep_columns(self, columns: Array) -> None:
        raise TypeError("Columns are chosen before they are clipped")

    def reduce(self, work: Callable[[Block], T], merge: Merge[T], result_size: int = 0) -> T | None:
        of_block = partial(_reduced, work, merge, result_size, *self._clipping)
        return self._source.reduce(of_block, merge, result_size)

    def reduce_columns(
        self, work: Callable[[Block, slice], T], merge: Merge[T], result_size: int = 0
    ) -> T | None:
        return self._source.reduce_columns(partial(_of_columns, work, *self._clipping), merge, result_size)

    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        return self._source.map(partial(_mapped, work, *self._clipping), width, checked)

    def map_blocks(self, work: Callable[[Block], Array], width: int) -> Generator[Array, None, None]:
        return self._source.map_blocks(partial(_mapped, work, *self._clipping), width)

    def sample(self, count: int) -> Array | None:
        if (rows := self._source.sample(count)) is None:
            return None
        return clipped(Block(backend_of(rows), rows, self.precision), *self._clipping).values

    def shares_passes(self, result_size: int) -> bool:
        return self._source.shares_passes(result_size)

    def for_many_passes(self) -> Source:
        kept = ClippedSource(self._source.for_many_passes(), *self._clipping)
        kept.resolution = self.resolution
        return kept


def _parts(block: Block, result_size: int, bounds: Bounds, multipliers: Array | None) -> Iterator[Block]:
    """A block that is a view can be most of the data, so it is copied a part at a time."""
    row_values = block.n_columns
    if stays_sparse(block, bounds):
        row_values = 2 * (1 + block.values.nnz // block.n_rows + int((bounds.anchor != 0).sum()))
    size = max(block.backend.copied_block_bytes, 16 * result_size)
    for span in spans(block.n_rows, max(1, size // (row_values * itemsize(block.precision)))):
        part = block.part(span)._replace(
            weights=None if block.weights is None else block.weights[span],
            place=block.place._replace(rows=block.place.rows[span]),
            out=None,
        )
        yield clipped(part, bounds, multipliers)


def _reduced(
    work: Callable[[Block], T],
    merge: Merge[T],
    result_size: int,
    bounds: Bounds,
    multipliers: Array | None,
    block: Block,
) -> T:
    total = fold(map(work, _parts(block, result_size, bounds, multipliers)), merge)
    assert total is not None
    return total


def _of_columns(
    work: Callable[[Block, slice], T], bounds: Bounds, multipliers: Array | None, block: Block, span: slice
) -> T:
    multipliers = None if multipliers is None else multipliers[span]
    return work(clipped(block, bounds.map(lambda vector: vector[span]), multipliers), span)


def _mapped(work: Callable[[Block], Array], bounds: Bounds, multipliers: Array | None, block: Block) -> Array:
    results = [*map(work, _parts(block, 0, bounds, multipliers))]
    return results[0] if len(results) == 1 else block.backend.xp.concat(results)
