"""Measuring what a piece of code allocates."""

import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace

from arraypca._kernels.extension import take_scratch_peak


@contextmanager
def measured_memory():
    """Afterwards, `peak` is the most bytes that Python and NumPy held, plus the most that the kernels did."""
    memory = SimpleNamespace()
    take_scratch_peak()
    tracemalloc.start()
    try:
        yield memory
        memory.peak = tracemalloc.get_traced_memory()[1] + take_scratch_peak()
    finally:
        tracemalloc.stop()
