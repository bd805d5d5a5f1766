"""A library and a device, with portable code for everything that a library may do better natively."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .dtypes import EPSILON, dtype_name, itemsize
from .machine import free_memory
from .threads import spans

Array: TypeAlias = Any
T = TypeVar("T")
R = TypeVar("R")

MIB = 2**20
# How many rows one float32 product may sum. In a column of few distinct values, equal terms round the
# same way every time, so the error grows with the length of the sum and not with its root.
SHORT_RUN, _LONG_RUN = 128, 4096
# The same holds for float64 on a GPU, whose BLAS may add a whole sum term by term.
LONG_DEVICE_RUN = {"float32": _LONG_RUN, "float64": 1024}
# Rows to a run for each column. The runs' results then take a third of the traffic that their rows do.
_DEVICE_RUN_ASPECT = 6
# The most matrices that one sum adds.
_FAN_IN = 256

TRACED = (
    "An array is being traced, as inside jit, grad or vmap, and this method reads its values. Use arraypca.decompose "
    "there, or fit outside and use transform, inverse_transform or projection()."
)


class Backend:
    """Where arrays live and work runs. One instance exists for each library and device."""

    #: A GPU or similar, whose costs and memory are not the host's.
    accelerated = False
    #: Calls only queue work, so reading a value inside a loop would stall the device.
    queued = False
    #: Whether arrays can be assigned into.
    mutable = False
    #: Whether `sparse` is implemented; otherwise sparse rows are made dense a chunk at a time.
    multiplies_sparse = False
    #: Size of a block that has to be copied, and of one that is a view of rows already here.
    copied_block_bytes = 16 * MIB
    resident_block_bytes = 16 * MIB
    #: On an accelerator, the size of each temporary array in the work on a block.
    chunk_bytes = 256 * MIB
    #: The module of `_kernels` whose native kernels can read its arrays.
    native_kernels: str | None = None
    #: The types whose arithmetic takes a subnormal number for 0. Its arrays must then offer ``view``.
    flushed_types: tuple[str, ...] = ()
    #: The exceptions after which smaller blocks are worth a try.
    memory_errors: tuple[type[BaseException], ...] = ()

    def __init__(self, name: str, xp: Any, device: Any, host: "Backend | None" = None) -> None:
        self.name = name
        self.xp = xp
        self.device = device
        self.host = host or self

    def __repr__(self) -> str:
        return f"<backend {self.name} on {self.device}>"

    @property
    def has_float64(self) -> bool:
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.device)

    @property
    def has_exact_float32(self) -> bool:
        """False while the library is set to multiply float32 with fewer bits (TF32, bfloat16)."""
        return True

    @property
    def precise(self) -> "Backend":
        """Where float64 sums are kept: here if possible, else on the host."""
        return self if self.has_float64 else self.host

    def algebra(self, size: int) -> "Backend":
        """Where the matrices of a problem with `size` columns are decomposed."""
        return self.precise

    @contextmanager
    def active(self) -> Iterator[None]:
        """Enter the device, with the library's settings made safe for exact work."""
        # Overflow, underflow and NaN are found in the results, and reported with their cause.
        with np.errstate(all="ignore"), self._settings():
            yield

    def _settings(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def free_bytes(self) -> int:
        return free_memory()

    def release_memory(self) -> None:
        """Hand cached, unused memory back to the device."""

    # Transfers

    def dtype(self, name: str) -> Any:
        return getattr(self.xp, name)

    def accepts(self, name: str, origin: "Backend") -> bool:
        """Whether rows of this type can come from there as they are, to be cast as they are used."""
        return name in ("bool", "uint8", "int8", "int16", "int32", "float32", "float64")

    def cast(self, array: Array, name: str) -> Array:
        return array if dtype_name(array) == name else self.xp.astype(array, self.dtype(name))

    def zeros(self, shape: int | tuple[int, ...]) -> Array:
        with self.active():
            return self.xp.zeros(shape, dtype=self.xp.float64, device=self.device)

    def to_host(self, array: Array) -> Array:
        return np.from_dlpack(array, device="cpu")

    def to_host_all(self, arrays: list[Array]) -> list[Array]:
        """A device that queues its work is waited for only once."""
        return [self.to_host(array) for array in arrays]

    def from_host(self, array: Array) -> Array:
        return self.xp.asarray(native(array), device=self.device)

    def adopt(self, array: Array, origin: "Backend") -> Array:
        """Bring here an array of another backend."""
        return self.from_host(origin.to_host(array))

    def arrivals(self, blocks: Iterable[Array], origin: "Backend") -> Iterator[Array]:
        """Bring blocks here in turn. Each is valid until the next is asked for."""
        return (block if origin is self else self.adopt(block, origin) for block in blocks)

    def deliver(self, results: Iterable[Array], home: "Backend", n_rows: int) -> Array:
        """Join blocks of result rows, computed here, into one array at `home`."""
        moved = home.arrivals(results, self)
        first = next(moved)
        if first.shape[0] == n_rows:
            list(moved)
            return first
        if not home.mutable:
            return home.xp.concat([first, *moved])
        with home.active():
            joined = home.xp.empty((n_rows, *first.shape[1:]), dtype=first.dtype, device=home.device)
        start, block = 0, first
        while block is not None:
            with home.active():
                joined[start : start + block.shape[0], ...] = block
            start, block = start + block.shape[0], next(moved, None)
        return joined

    def sparse(self, matrix: Any) -> Any:
        """A SciPy CSR matrix, or a `DeviceCsr`, as something here that offers ``@`` and ``.T``."""
        raise TypeError(f"{self!r} has no sparse matrices")

    # Work on blocks

    def freely_shaped(self, array: Array) -> Array:
        """The same values, in a form whose library allows it any reshaping and slicing."""
        return array

    def take(self, array: Array, numbers: Array, axis: int) -> Array:
        """The rows or columns with these numbers, which are on the host."""
        return self.xp.take(array, self.from_host(numbers.astype(np.int32)), axis=axis)

    def workers(self, result_bytes: int) -> int:
        """How many blocks to work on at once, when each gives a result of this size."""
        return 1

    def run(self, work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
        """``map(work, tasks)``, with results in order."""
        return map(work, tasks)

    def chunk_rows(self, row_bytes: int, at_least: int) -> int:
        """How many rows of a block to centre and multiply at a time."""
        return max((self.chunk_bytes if self.accelerated else 4 * MIB) // row_bytes, at_least)

    def subtractor(self, rows: Array, anchor: Array, chunk_rows: int) -> Callable[[Array], Array]:
        """A function giving ``chunk - anchor``, in the anchor's type. Its result is valid until its next call."""
        precision = dtype_name(anchor)
        return lambda chunk: self.cast(chunk, precision) - anchor

    def shift_rows(self, scratch: Array, row: Array) -> Array:
        """Subtract a row from each row of a scratch array, in place where the library allows it."""
        scratch -= row
        return scratch

    def scale_rows(self, scratch: Array, multipliers: Array) -> Array:
        """Multiply each row of a scratch array by its own number, in place where the library allows it."""
        scratch *= multipliers[:, None]
        return scratch

    def multiply(self, left: Array, right: Array) -> Array:
        """``left @ right``, for products with the rows."""
        return left @ right

    def inner(self, left: Array, right: Array) -> Array:
        """``left.T @ right``, without letting one product sum too many rows."""
        xp, n_rows, precision = self.xp, left.shape[0], dtype_name(left)
        run = self.run_length(max(left.shape[1], right.shape[1]), precision)
        if n_rows <= run:
            return self.multiply(left.T, right)

        def of_runs(span: slice) -> Array:
            left_runs = xp.reshape(left[span, :], (-1, run, left.shape[1]))
            right_runs = xp.reshape(right[span, :], (-1, run, right.shape[1]))
            return self.add_up(self.stacked_inner(left_runs, right_runs))

        split = n_rows // run * run
        at_once = max(1, self.chunk_bytes // (left.shape[1] * right.shape[1] * itemsize(precision)))
        total = reduce(operator.iadd, map(of_runs, spans(split, at_once * run)))
        if split < n_rows:
            total += self.multiply(left[split:, :].T, right[split:, :])
        return total

    def stacked_inner(self, left: Array, right: Array) -> Array:
        """``left.mT @ right``, for two stacks of matrices."""
        return self.multiply(left.mT, right)

    def run_length(self, width: int, precision: str) -> int:
        """The most rows that one product sums: as few as is cheap, which depends on the size of its result."""
        if self.accelerated:
            runs = math.ceil(_DEVICE_RUN_ASPECT * width / SHORT_RUN)
            return min(runs * SHORT_RUN, LONG_DEVICE_RUN[precision])
        if precision == "float64":
            return 2**62
        return min(max(SHORT_RUN, 1 << (8 * width).bit_length() >> 1), _LONG_RUN)

    def rounding(self, width: int, precision: str) -> float:
        """The typical relative error of `inner`."""
        # A CPU's BLAS splits a long sum into pieces of a few hundred terms itself.
        return sum_rounding(precision, self.run_length(width, precision) if self.accelerated else SHORT_RUN)

    def add_up(self, arrays: Array) -> Array:
        """The sum along the first axis, in float64 where there is one."""
        xp, count, widest = self.xp, arrays.shape[0], "float64" if self.has_float64 else "float32"
        if count <= _FAN_IN:
            return xp.sum(arrays, axis=0, dtype=self.dtype(widest))
        # In rounds, which keeps each sum short. A GPU also reduces the first axis of a tall array slowly.
        split = count // _FAN_IN * _FAN_IN
        stacks = xp.reshape(arrays[:split, ...], (_FAN_IN, count // _FAN_IN, *arrays.shape[1:]))
        total = self.add_up(self.add_up(stacks))
        return total if split == count else total + self.add_up(arrays[split:, ...])

    def column_squares(self, rows: Array) -> Array:
        ones = self.xp.ones((rows.shape[0], 1), dtype=rows.dtype, device=self.device)
        return self.inner(ones, rows * rows)[0, :]

    # Small matrices

    def between_passes(self, operations: float) -> AbstractContextManager[Any]:
        """Settings for work in which passes over the data alternate with this much algebra."""
        return nullcontext()

    def diagonal(self, matrix: Array) -> Array:
        return self.xp.linalg.diagonal(matrix)

    def leading_eigenpairs(self, matrix: Array, count: int) -> tuple[Array, Array]:
        """The `count` largest eigenvalues of a symmetric matrix and their vectors, in ascending order."""
        values, vectors = self.xp.linalg.eigh(matrix)
        first = matrix.shape[0] - count
        return values[first:], vectors[:, first:]

    def svd(self, matrix: Array) -> tuple[Array, ...]:
        """U, the singular values and Vᵀ, with as many vectors as there are values."""
        return tuple(self.xp.linalg.svd(matrix, full_matrices=False))

    def triangular_factor(self, matrix: Array) -> Array:
        """R of the QR decomposition."""
        return self.xp.linalg.qr(matrix)[1]

    def noise(self, shape: tuple[int, int], seed: int) -> Array:
        """Standard normal float64 values, the same on every backend."""
        return self.from_host(np.random.default_rng(seed).standard_normal(shape))


def sum_rounding(precision: str, terms: float = SHORT_RUN) -> float:
    """The typical relative error of a sum of products: ε, and more for the bias of long sums and of float32."""
    return max(2 if precision == "float32" else 1, terms / SHORT_RUN) * EPSILON[precision]


def native(array: Array) -> Array:
    """A NumPy array in the machine's byte order, which is all that other libraries read."""
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
