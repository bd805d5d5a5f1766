"""Compiling fused.cu, sharing rows out among its blocks and threads, and launching it."""

import math
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, cast

import numpy as np

from ..._backends.base import LONG_DEVICE_RUN, Array
from ..._backends.choice import backend_of
from ..._backends.cuda import CudaBackend
from ..._backends.dtypes import dtype_name, itemsize
from ..block import Block

TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "float16": "Half",
    "bfloat16": "Bfloat",
    "float32": "float",
    "float64": "double",
}
#: The most columns whose products one block forms, and the side of a thread's tile.
PANEL, QUAD = 128, 4
#: Whole warps, with a thread for each of the 528 tiles in a panel's triangle.
THREADS = 544
# What each thread has on its way from memory. Shared memory holds as much for all of them, 26 kB. More would spill.
_LOADED_BYTES = 48
# Enough for a block's sums to be a few percent of what it reads. It does not depend on the card, so neither
# does a result.
_BLOCK_VALUES = 2**18
# A lane writes sums of its own, so it gets at least this many rows.
_LANE_ROWS = 16


class Launch(NamedTuple):
    """The last fields of fused.cu's `Rows`, which explains them."""

    block_rows: int
    width: int
    lanes: int
    pitch: int

    @classmethod
    def of(cls, z: Block, widest: int) -> "Launch":
        quads = math.ceil(z.n_columns / math.ceil(z.n_columns / widest) / QUAD)
        # An odd number of quads puts the rows of a column in different banks of shared memory.
        width, pitch = QUAD * quads, QUAD * (quads | 1)
        lanes = min(THREADS // pitch, math.ceil(z.n_rows / _LANE_ROWS))
        block_rows = _BLOCK_VALUES // width
        if z.precision == "float64":
            block_rows = min(block_rows, LONG_DEVICE_RUN["float64"] * tiles_and_groups(width)[1])
        return cls(block_rows, width, lanes, pitch)

    def spans(self, z: Block) -> int:
        return math.ceil(z.n_rows / self.block_rows)


def tiles_and_groups(width: int) -> tuple[int, int]:
    """How many threads hold the triangle of a panel's products, and how many such groups a block has."""
    tiles = math.comb(width // QUAD + 1, 2)
    return tiles, THREADS // tiles


def source() -> str:
    from ..._backends.cupy_ import WIDENING

    return WIDENING + files(__package__).joinpath("fused.cu").read_text("utf-8")


def options(stored: str, precision: str) -> tuple[str, ...]:
    sizes = {"THREADS": THREADS, "QUAD": QUAD, "LOADS": _LOADED_BYTES // itemsize(precision)}
    definitions = {"STORED": TYPES[stored], "REAL": TYPES[precision], **sizes}
    return ("--std=c++17", *(f"-D{name}={value}" for name, value in definitions.items()))


def memory_of(array: Array) -> Any:
    return cast(CudaBackend, backend_of(array)).memory_of(array)


class _Stream(NamedTuple):
    """Any library's, by CUDA's stream protocol."""

    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


@cache
def _kernel(name: str, stored: str, precision: str) -> Any:
    import cupy

    return cupy.RawKernel(source(), name, options(stored, precision))


def launch(name: str, z: Block, layout: Launch, *arguments: Array | int | None) -> None:
    """Arrays go by their addresses, on the stream of their own library. Those in `arguments` are in C order."""
    import cupy  # Here, so that one which cannot be imported fails the self-check, and not a fit of tensors.

    backend = cast(CudaBackend, z.backend)

    def word(value: Array | int | None) -> int:
        return value or 0 if value is None or isinstance(value, int) else memory_of(value)[0]

    vectors = [
        vector if vector is None or (memory_of(vector) or ())[1:] == (1,) else vector * 1
        for vector in (z.anchor, z.offset, z.operand(z.roots))
    ]
    address, *strides = memory_of(z.values)
    fields = [address, *map(word, vectors), *z.values.shape, *strides, *layout]
    # CuPy passes a NumPy array of one record by value, as a struct.
    rows = np.array([(fields,)], [("fields", np.int64, len(fields))])
    blocks = layout.spans(z) * math.ceil(z.n_columns / layout.width)
    words = (np.int64(word(argument)) for argument in arguments)
    with cupy.cuda.Device(backend.index):
        stream = cupy.cuda.Stream.from_external(_Stream(backend.stream_handle()))
        _kernel(name, dtype_name(z.values), z.precision)((blocks,), (THREADS,), (rows, *words), stream=stream)
