"""What a job costs in seconds and bytes: the one model behind the choice of solver and that of device."""

import math
from collections.abc import Callable
from typing import NamedTuple

from . import _kernels as kernels
from ._backends import HOST, itemsize


class Job(NamedTuple):
    n_rows: int | None
    n_columns: int
    n_components: int | float | str | None
    precision: str = "float64"
    density: float | None = None
    accelerated: bool = False
    rereadable: bool = True
    has_column_blocks: bool = True
    in_memory: bool = True
    free_bytes: float = math.inf
    #: Whether the CPU's kernels are the compiled ones.
    compiled: bool = True
    #: Whether the last component that is kept lies among many of nearly its size, as it does in noise.
    flat: bool = False
    #: Whether the data is on the accelerator already.
    resident: bool = False
    #: Whether an iteration can start from an earlier answer.
    warm: bool = False


class Cost(NamedTuple):
    seconds: float
    memory: float


class Pace(NamedTuple):
    """How many rounds Krylov should take, in passes of `width` vectors. None is a whole block."""

    rounds: float
    width: int | None
    #: The most products between two orthogonalizations, where those cost more; 0 where they cost far less.
    degree: int = 1


class Rates(NamedTuple):
    """Each is per second."""

    #: Bytes read and centred by a kernel; and bytes of an array that the core makes.
    reading: float
    writing: float
    #: float64 operations in a large product. float32 is twice as fast.
    operations: float
    #: Stored values that are read; those times the float32 columns of the other factor; and pairs of them in a row.
    stored: float
    stored_products: float
    stored_pairs: float
    #: size³ of an eigenproblem, solved for a few pairs and for all.
    few_eigenpairs: float
    all_eigenpairs: float
    #: Krylov steps on a problem of no size.
    steps: float
    #: A thin product costs as much as if it had this many more columns. Not a rate.
    thin_columns: int


# Measured on two cores of an AMD EPYC; benchmarks/solver_choice.py prints each estimate beside its time.
_MEASURED_THREADS = 2
COMPILED = Rates(
    reading=2e10,
    writing=8e9,
    operations=9e10,
    stored=6e8,
    stored_products=1.7e10,
    stored_pairs=2e9,
    few_eigenpairs=2.2e10,
    all_eigenpairs=9e9,
    steps=2000,
    thin_columns=10,
)
PORTABLE = COMPILED._replace(
    reading=9e9, operations=7e10, stored=1.5e8, stored_products=3e9, stored_pairs=1e8, thin_columns=40
)
# Estimates from an H100's specifications, not measurements.
GPU = Rates(
    reading=7e11,
    writing=7e11,
    operations=2e13,
    stored=1e10,
    stored_products=2e11,
    stored_pairs=PORTABLE.stored_pairs,  # These are summed on the host.
    few_eigenpairs=2e11,
    all_eigenpairs=2e11,
    steps=125,
    thin_columns=40,
)
# Whether to use a GPU at all is decided for a modest card, which gets its data through PCIe.
_MODEST_GPU = GPU._replace(operations=1.5e12)
_UPLOAD_BYTES_PER_SECOND = 1e10
# Loading CuPy, its context and its libraries; and the fixed cost of any later job.
_GPU_START_SECONDS, _GPU_JOB_SECONDS = 2.0, 0.02
# Memory stops scaling after this many threads.
_READING_THREADS = 6
# How much slower a file or a cluster is read than memory.
_SLOW_READ = 10

# Smaller Krylov blocks can miss a member of a cluster and still meet the stopping rule.
EXTRA_VECTORS = 10
# How many times a whole block is multiplied, where the spectrum falls and where it is flat.
_FALLING_ROUNDS = {"float32": 7, "float64": 11}
_FLAT_ROUNDS = {"float32": 26, "float64": 40}
# The rounds fall with the width of a pass, in a straight line to this share of those.
_NARROWEST_SHARE = 0.45
_NARROW_WIDTHS = (4, 8, 16, 32, 64)
# The share of the rounds that are left after an earlier answer; and the further rounds of a matrix's tolerance.
_WARM_SHARE, _MATRIX_SHARE = 0.6, 1.3
_HIGHEST_DEGREE = 12
# Kernels multiply whole vectors of about this many values.
_LANES = 8
# In blocks. A longer basis saves few passes, and a shorter one costs many.
_LONGEST_BASIS, _SHORTEST_BASIS, _AVERAGE_BASIS = 8, 4, 5
_BASIS_BYTES = 2**28
# Products with the basis in a step, and arrays the size of a block that it makes.
_BASIS_PRODUCTS, _STEP_ARRAYS = 5, 30
# A matrix is iterated on if a falling spectrum would take this much less than a dense solver, since it may be flat.
_WORTH_TRYING, _SMALLEST_ITERATED = 1.5, 300
# The count that stands in for one that is not known yet.
_USUAL_COUNT = 40
# Slicing sparse columns and transposing them, in both passes, takes as long as reading them this often.
_TRANSPOSING_READS = 80
# Rows for each column, for a stream of unknown length.
_USUAL_ASPECT = 100
# Householder's QR takes as long as this many symmetric products, and an SVD as this many eigenproblems.
_QR_PRODUCTS, _SVD_EIGENPROBLEMS = 12, 3
# How many float64 copies a solver holds at its peak: of its square matrix, of R, of a basis, of the components.
_SQUARES, _FACTORS, _BASES, _COMPONENTS = 5, 8, 2, 3


def krylov_pace(job: Job) -> Pace:
    return _Work(job, _rates_of(job)).passes().pace()


def matrix_pace(
    size: int, count: int, wanted: int, precision: str, accelerated: bool
) -> tuple[Pace, float] | None:
    """For `count` pairs of a matrix, with what `wanted` would cost a dense solver, in rounds; None if that is less."""
    if size < _SMALLEST_ITERATED:
        return None
    work = _Work(
        Job(size, size, wanted, precision, accelerated=accelerated), GPU if accelerated else COMPILED
    )
    iteration = work.on_matrix(size, count)
    pace, dense = iteration.pace(), work.dense_eigenproblem(size)
    seconds = iteration.seconds(pace)
    return (pace, dense / seconds * pace.rounds) if _WORTH_TRYING * seconds < dense else None


def _rates_of(job: Job) -> Rates:
    return GPU if job.accelerated else COMPILED if job.compiled else PORTABLE


def basis_limit(n_columns: int, block_size: int) -> int:
    """The most vectors in Krylov's basis."""
    fitting = _BASIS_BYTES // (8 * n_columns)
    return max(_SHORTEST_BASIS * block_size, min(_LONGEST_BASIS * block_size, fitting))


def basis_bytes(n_columns: int, count: int) -> int:
    return _BASES * 8 * n_columns * basis_limit(n_columns, count + EXTRA_VECTORS)


def usual_basis(count: int) -> int:
    """The size of the eigenproblem that Krylov solves in each round."""
    return _AVERAGE_BASIS * (count + EXTRA_VECTORS)


def square_bytes(size: int) -> int:
    """What a solver holds at its peak for a matrix of products of this size."""
    return _SQUARES * 8 * size**2


def estimate(job: Job, rates: Rates | None = None) -> dict[str, Cost]:
    """The cost of each solver that the source supports."""
    work = _Work(job, rates or _rates_of(job))
    costs = {"covariance": work.covariance()}
    if job.rereadable:
        costs["qr"] = work.qr()
        if job.has_column_blocks:
            costs["gram"] = work.gram()
        # The basis needs room to grow beyond its first block.
        if isinstance(job.n_components, int | float) and 3 * work.block <= work.smaller:
            costs["krylov"] = work.krylov()
    return costs


def gpu_gains(job: Job, width: int | None, threads: int, started: bool) -> bool:
    """Whether a GPU would finish sooner: a fit of host data, or else its product with `width` columns."""
    cpu = COMPILED if job.compiled else PORTABLE
    cpu = cpu._replace(
        reading=cpu.reading * min(threads, _READING_THREADS) / _MEASURED_THREADS,
        operations=cpu.operations * threads / _MEASURED_THREADS,
    )

    def seconds(rates: Rates) -> float:
        if width is not None:
            work = _Work(job, rates)
            return work.read() + work.thin_product(width)
        return min(cost.seconds for cost in estimate(job._replace(n_components=_USUAL_COUNT), rates).values())

    upload = _Work(job, cpu).dense_bytes / _UPLOAD_BYTES_PER_SECOND
    return seconds(cpu) > max(upload, seconds(_MODEST_GPU)) + (
        _GPU_JOB_SECONDS if started else _GPU_START_SECONDS
    )


class _Work:
    """The seconds that each step of a job takes at some rates, and the solvers as sums of those."""

    def __init__(self, job: Job, rates: Rates) -> None:
        self.job, self.rates = job, rates
        self.columns = job.n_columns
        self.rows = _USUAL_ASPECT * job.n_columns if job.n_rows is None else job.n_rows
        self.smaller = min(self.rows, self.columns)
        self.count = job.n_components if isinstance(job.n_components, int) else self.smaller
        self.block = (job.n_components if isinstance(job.n_components, int) else _USUAL_COUNT) + EXTRA_VECTORS
        self.value_bytes = itemsize(job.precision)
        self.dense_bytes = self.rows * self.columns * self.value_bytes
        self.stored = self.rows * self.columns * (job.density or 1)
        self.kept_bytes = (
            _COMPONENTS * 8 * self.columns * (1 if isinstance(job.n_components, float) else self.count)
        )

    def read(self) -> float:
        sparse = self.job.density is not None
        seconds = self.stored / self.rates.stored if sparse else self.dense_bytes / self.rates.reading
        return seconds * (1 if self.job.in_memory else _SLOW_READ)

    def copy(self) -> float:
        """Forming Z, dense."""
        return self.read() + self.dense_bytes / self.rates.writing

    def dense_product(self, operations_a_value: float) -> float:
        return self.dense_bytes / 8 * operations_a_value / self.rates.operations

    def thin_product(self, width: int) -> float:
        """Z times `width` columns, or its transpose times as many, without the read."""
        if self.job.density is None:
            return self.dense_product(2 * (width + self.rates.thin_columns))
        scores = self.rows * width * self.value_bytes / self.rates.writing
        return self.stored * width * self.value_bytes / 8 / self.rates.stored_products + scores

    def eigenproblem(self, size: int) -> float:
        dense, iteration = self.dense_eigenproblem(size), self.on_matrix(size, self.count)
        return dense if size < _SMALLEST_ITERATED else min(dense, iteration.seconds(iteration.pace()))

    def dense_eigenproblem(self, size: int) -> float:
        few = HOST.solves_few_eigenpairs(size, self.count)
        return size**3 / (self.rates.few_eigenpairs if few else self.rates.all_eigenpairs)

    def covariance(self) -> Cost:
        job, compiled = self.job, self.job.compiled and not self.job.accelerated
        products = self.dense_product(self.columns)
        if job.density is None:
            seconds = self.read() + products
        elif not job.resident and kernels.has_sparse_moments(job.density, job.precision, compiled):
            seconds = 2 * self.read() + self.stored * self.columns * job.density / 2 / self.rates.stored_pairs
        else:
            seconds = self.read() + self.copy() + products
        square = square_bytes(self.columns)
        return Cost(
            seconds + 2 * square / self.rates.writing + self.eigenproblem(self.columns),
            square + self.kept_bytes,
        )

    def gram(self) -> Cost:
        job, square = self.job, square_bytes(self.rows)
        if (
            job.density
            and not job.accelerated
            and kernels.has_sparse_moments(job.density, job.precision, job.compiled)
        ):
            pairs = self.stored * self.rows * job.density / 2
            seconds = (
                _TRANSPOSING_READS * self.read()
                + pairs / self.rates.stored_pairs
                + self.thin_product(self.count)
            )
        else:
            seconds = 2 * self.copy() + self.dense_product(self.rows + 2 * self.count)
        seconds += 2 * square / self.rates.writing + self.eigenproblem(self.rows)
        # The components are made orthonormal by two products and an SVD.
        seconds += 3 * self.columns * self.count**2 / self.rates.operations + self.svd(self.count)
        return Cost(seconds, square + self.kept_bytes)

    def qr(self) -> Cost:
        factoring = _QR_PRODUCTS * self.rows * self.columns * self.smaller / self.rates.operations
        seconds = self.read() + self.copy() + factoring + self.svd(self.smaller)
        return Cost(seconds, _FACTORS * 8 * self.smaller * self.columns + self.kept_bytes)

    def svd(self, size: int) -> float:
        return _SVD_EIGENPROBLEMS * size**3 / self.rates.all_eigenpairs

    def krylov(self) -> Cost:
        memory = basis_bytes(self.columns, self.block - EXTRA_VECTORS) + self.kept_bytes
        iteration = self.passes()
        return Cost(self.read() + iteration.seconds(iteration.pace()), memory)

    def rounds(self) -> float:
        rounds = (_FLAT_ROUNDS if self.job.flat else _FALLING_ROUNDS)[self.job.precision]
        return rounds * (_WARM_SHARE if self.job.warm else 1)

    def passes(self) -> "_Iteration":
        def product(width: int) -> float:
            return self.read() + 2 * self.thin_product(math.ceil(width / _LANES) * _LANES)

        # Each pass over a file or a cluster has costs that are not known.
        return _Iteration(self.rates, self.columns, self.block, self.rounds(), product, self.job.in_memory)

    def on_matrix(self, size: int, count: int) -> "_Iteration":
        def product(width: int) -> float:
            return size**2 * (8 / self.rates.reading + 2 * width / self.rates.operations)

        return _Iteration(
            self.rates, size, count + EXTRA_VECTORS, _MATRIX_SHARE * self.rounds(), product, True
        )


class _Iteration(NamedTuple):
    """For vectors of `size` entries. `product` gives the seconds that multiplying so many takes."""

    rates: Rates
    size: int
    block: int
    #: Of a whole block.
    rounds: float
    product: Callable[[int], float]
    may_narrow: bool

    def pace(self) -> Pace:
        narrow = [
            Pace(self.rounds * (_NARROWEST_SHARE + (1 - _NARROWEST_SHARE) * width / self.block), width)
            for width in _NARROW_WIDTHS
            if width < self.block and self.may_narrow and (width > 4 or self.block - EXTRA_VECTORS <= 4)
        ]
        pace = min([Pace(self.rounds, None), *narrow], key=self.seconds)
        width = pace.width or self.block
        return pace._replace(degree=int(min(3 * self._algebra(width) / self.product(width), _HIGHEST_DEGREE)))

    def seconds(self, pace: Pace) -> float:
        width, basis = pace.width or self.block, usual_basis(self.block - EXTRA_VECTORS)
        step = self.product(width) + self._algebra(width)
        return pace.rounds * (step * self.block / width + basis**3 / self.rates.all_eigenpairs)

    def _algebra(self, width: int) -> float:
        rates, basis = self.rates, usual_basis(self.block - EXTRA_VECTORS)
        products = 2 * _BASIS_PRODUCTS * self.size * basis * width / rates.operations
        return products + _STEP_ARRAYS * 8 * self.size * width / rates.writing + 1 / rates.steps
