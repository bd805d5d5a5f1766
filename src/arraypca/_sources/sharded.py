"""A JAX array that is divided among devices. Each shard is summarized where it lies."""

from collections.abc import Callable

from .._backends import Array, backend_of
from .._backends.jax_ import row_shards, sharded_like
from .._kernels import Block
from .batches import Batch, BatchSource


class ShardedSource(BatchSource):
    def __init__(self, array: Array, sample_weight: Array, backend: str, in_float64: bool) -> None:
        super().__init__(
            lambda: map(Batch, row_shards(array)),
            backend,
            n_rows=array.shape[0],
            sample_weight=sample_weight,
            in_float64=in_float64,
        )
        self._array, self.home, self._runs_on, self.first_batch_rows = array, backend_of(array), backend, None

    def map(self, work: Callable[[Block], Array], width: int | None, checked: bool = True) -> Array:
        return sharded_like(self._array, [shard.map(work, width, checked) for shard in self.parts()])
