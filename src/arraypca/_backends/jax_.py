"""JAX. Imported only when JAX is asked for or a JAX array has been seen."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import jax
import jax.numpy
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .base import MIB, TRACED, Array, Backend, native
from .host import HOST


@contextmanager
def standard_settings() -> Iterator[None]:
    # The default on GPUs and TPUs multiplies float32 with far fewer bits. A program may also have forbidden the
    # broadcasting and promotion that the array API prescribes.
    with (
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


def _without_mesh() -> AbstractContextManager[Any]:
    has_mesh = hasattr(jax, "set_mesh") and not jax.sharding.get_abstract_mesh().empty
    return jax.set_mesh(None) if has_mesh else nullcontext()


class JaxBackend(Backend):
    """Its device may be a mesh, each of whose devices then holds a copy of every array."""

    flushed_types = ("float32", "float64")

    def __init__(self, device: Any) -> None:
        super().__init__("jax", jax.numpy, device, HOST)
        self.accelerated = any(each.platform != "cpu" for each in getattr(device, "device_set", [device]))
        if self.accelerated:
            self.copied_block_bytes = self.resident_block_bytes = 128 * MIB

    @property
    def has_float64(self) -> bool:
        return bool(jax.config.jax_enable_x64)

    @property
    def precise(self) -> Backend:
        # JAX compiles each operation for each new shape, which would take longer than the whole fit.
        return self.host

    @contextmanager
    def _settings(self) -> Iterator[None]:
        # Inside `jit`, even work on concrete arrays would be traced. A program's mesh would claim every array.
        with standard_settings(), jax.ensure_compile_time_eval(), _without_mesh():
            yield

    def to_host(self, array: Array) -> Array:
        values = np.asarray(array)
        return values.astype(np.float32) if values.dtype.kind == "V" else values  # bfloat16 and the like

    def freely_shaped(self, array: Array) -> Array:
        # On a mesh with explicit axes, JAX refuses any step whose sharding it would have to choose.
        if not isinstance(self.device, NamedSharding):
            return array
        mesh = Mesh(self.device.mesh.devices, self.device.mesh.axis_names)
        return jax.device_put(array, NamedSharding(mesh, array.sharding.spec))

    def from_host(self, array: Array) -> Array:
        # Copied, because JAX on the CPU would otherwise share memory that its owner may change.
        with jax.ensure_compile_time_eval():  # Results are kept, and a tracer would not outlive its `jit`.
            return jax.device_put(np.array(native(array)), self.device)


on_device = cache(JaxBackend)


def of(array: Array) -> JaxBackend:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(TRACED)
    if len(array.devices()) > 1 and isinstance(array.sharding, NamedSharding):
        return on_device(NamedSharding(array.sharding.mesh, PartitionSpec()))
    return on_device(min(array.devices(), key=lambda device: device.id))


def row_shards(array: Array) -> Iterator[Array]:
    """Each span of rows in turn, on the device that holds it. If its columns are divided too, they are joined there."""
    if not array.is_fully_addressable:
        raise ValueError(
            "X has shards in other processes. Take Moments.of each process's rows, and add them up."
        )
    pieces: dict[int, dict[int, Array]] = {}
    for shard in array.addressable_shards:
        row, column = (span.start or 0 for span in shard.index)
        pieces.setdefault(row, {}).setdefault(column, shard.data)
    for row in sorted(pieces):
        first, *others = (pieces[row][column] for column in sorted(pieces[row]))
        yield jax.numpy.concat([first, *jax.device_put(others, first.device)], axis=1) if others else first


def sharded_like(array: Array, parts: list[Array]) -> Array:
    """One array from a result for each of `row_shards`, with its rows divided in the same way."""
    starts = [shard.index[0].start or 0 for shard in array.addressable_shards]
    results = dict(zip(sorted(set(starts)), parts, strict=True))
    return jax.make_array_from_single_device_arrays(
        (array.shape[0], *parts[0].shape[1:]),
        NamedSharding(array.sharding.mesh, PartitionSpec(*array.sharding.spec[:1])),
        [
            jax.device_put(results[start], shard.device)
            for start, shard in zip(starts, array.addressable_shards, strict=True)
        ],
    )


def named(device: str) -> JaxBackend:
    return of(jax.numpy.zeros(0))
