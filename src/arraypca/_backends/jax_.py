"""JAX. Imported only when JAX is asked for or a JAX array has been seen."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jax
import jax.numpy
import numpy as np

from .base import MIB, TRACED, Array, Backend, native
from .host import HOST


class JaxBackend(Backend):
    flushed_types = ("float32", "float64")

    def __init__(self, device: Any) -> None:
        super().__init__("jax", jax.numpy, device, HOST)
        self.accelerated = device.platform != "cpu"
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
        # The default on GPUs and TPUs multiplies float32 with far fewer bits. Inside `jit`, even work on concrete
        # arrays would be traced.
        with jax.default_matmul_precision("highest"), jax.ensure_compile_time_eval():
            yield

    def to_host(self, array: Array) -> Array:
        values = np.asarray(array)
        return values.astype(np.float32) if values.dtype.kind == "V" else values  # bfloat16 and the like

    def from_host(self, array: Array) -> Array:
        # Copied, because JAX on the CPU would otherwise share memory that its owner may change.
        with jax.ensure_compile_time_eval():  # Results are kept, and a tracer would not outlive its `jit`.
            return jax.device_put(np.array(native(array)), self.device)


on_device = cache(JaxBackend)


def of(array: Array) -> JaxBackend:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(TRACED)
    return on_device(min(array.devices(), key=lambda device: device.id))


def named(device: str) -> JaxBackend:
    return of(jax.numpy.zeros(0))
