"""How the simulated devices behave, and the record of what they did."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

NAME = "CUDA simulator (not a GPU)"
DEVICES = 2


class Fault(BaseException):
    """What would crash or corrupt a real device. Not an Exception, so that no fallback can swallow it."""


@dataclass
class Settings:
    running: bool = False
    memory_bytes: int = 80 * 10**9
    #: Whether the threads of a block take their turns from last to first.
    backwards: bool = False
    #: Without it, kernels and products do nothing, so allocations can be counted at any size.
    arithmetic: bool = True
    #: Whether a product adds its terms one by one, as cuBLAS may. That is slow, and rounds the most.
    term_by_term: bool = False


@dataclass
class Record:
    #: Read or written in device memory. An array that fits a cache counts once for each kernel.
    bytes_moved: int = 0
    bytes_uploaded: int = 0
    bytes_downloaded: int = 0
    #: The most that was in use at once, beyond what was at the start.
    peak_bytes: int = 0
    waits: int = 0
    #: Multiplications in products of matrices.
    multiplications: int = 0
    #: The most terms that one product added up.
    longest_sum: int = 0
    #: Of each launch of one of our own kernels: its name and its stream.
    launches: list = field(default_factory=list)
    counts_bytes: bool = False
    bytes_at_start: int = 0


class _Current(threading.local):
    device = 0


settings, current = Settings(), _Current()
_records = [Record()]


def record():
    return _records[-1]


@contextmanager
def recording(counts_bytes=False):
    """Counting bytes is slower, since CuPy's own kernels are then watched too."""
    from .memory import bytes_in_use

    _records.append(Record(counts_bytes=counts_bytes, bytes_at_start=bytes_in_use()))
    try:
        yield record()
    finally:
        _records.pop()
