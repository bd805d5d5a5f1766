"""What a fit moves, allocates and waits for, counted on the simulator. None of it depends on timing."""

import gc

import cuda_simulator
import numpy as np
import pytest
from oracle import (
    assert_close,
    assert_eigenvalues,
    correlated,
    exact_eigenvalues_of_flags,
    fit_with,
    svd_pca,
    with_singular_values,
)

from arraypca import PCA, Moments
from arraypca._backends.cuda import CudaBackend
from arraypca._core import accumulator
from arraypca._core.measure import summarize_block
from arraypca._core.summary import merge
from arraypca._sources import open_source

# Budgets and data shrink together by this factor, so that whole fits can run.
SCALE = 512


def recorded(work, **options):
    work()  # The first use checks the kernels.
    with cuda_simulator.recording(**options) as record:
        work()
    return record


def growth(measure, sizes):
    """For each unit of size, which leaves out what does not grow with the data."""
    small, large = map(measure, sizes)
    return (large - small) / (sizes[1] - sizes[0])


@pytest.fixture
def small_budgets(monkeypatch):
    for name in ("resident_block_bytes", "copied_block_bytes", "chunk_bytes"):
        monkeypatch.setattr(CudaBackend, name, getattr(CudaBackend, name) // SCALE)
    monkeypatch.setattr(accumulator, "_COPIED_BYTES", accumulator._COPIED_BYTES // SCALE)


@pytest.mark.parametrize(
    ("width", "order", "target"),
    [
        *((width, "C", 1.3) for width in (3, 32, 100, 128)),
        (100, "F", 1.3),
        (129, "C", 3.5),
        (255, "F", 3.5),
        (767, "C", 3.5),
        # From here each panel of the triangle reads the rows again, to save two fifths of the arithmetic.
        (768, "C", 7),
    ],
)
def test_memory_moved_in_units_of_the_data(simulated, rng, width, order, target):
    def moved(n_rows):
        rows = simulated.asarray(rng.standard_normal((n_rows, width), "float32"), order=order)
        with cuda_simulator.recording(counts_bytes=True) as record:
            PCA(2, svd_solver="covariance_eigh").fit(rows)
        return record.bytes_moved

    moved(10)
    n_rows = 8192 * max(1, 128 // width)
    passes = growth(moved, (n_rows, 4 * n_rows)) / (4 * width)
    assert 1 <= passes <= target


@pytest.mark.parametrize("setting", ["", "portable"])
@pytest.mark.parametrize(("width", "dtype"), [(768, "float32"), (1030, "float32"), (900, "float64")])
def test_a_wide_covariance_multiplies_little_more_than_its_triangle(
    simulated, monkeypatch, rng, width, dtype, setting
):
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    values = rng.standard_normal((4200, width), dtype)
    rows, found = simulated.asarray(values), []
    assert recorded(lambda: found.append(Moments.of(rows))).multiplications <= 0.65 * len(values) * width**2
    assert_close(found[0].covariance(), np.cov(values.T), 1e-6 if dtype == "float32" else 1e-14)


@pytest.mark.parametrize(
    ("width", "limit"), [(100, 256e6), (128, 256e6), (1, 256e6), (768, 2e9), (6000, 2e9)]
)
@pytest.mark.parametrize("widened", [False, True])
def test_temporaries_of_a_pass_over_a_billion_values(simulated, width, limit, widened):
    from arraypca._kernels.cuda import self_check

    source = open_source(simulated.ones((1, 1), "float32"))
    assert all(self_check.passes(source.backend, "float32", name) for name in ("float32", "float64"))
    cuda_simulator.settings.arithmetic = False
    source = open_source(simulated.empty((10**9 // width, width), "float32"))
    with cuda_simulator.recording() as record:
        source.reduce(lambda block: summarize_block(False, widened, True, block), merge, width**2)
    assert record.peak_bytes - 5 * 8 * width**2 <= limit
    assert record.waits == 0


@pytest.mark.parametrize("setting", ["", "portable"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("solver", "shape"),
    [("covariance", (100_000, 24)), ("qr", (100_000, 24)), ("krylov", (40_000, 60)), ("gram", (24, 100_000))],
)
def test_temporaries_of_every_solver(simulated, small_budgets, monkeypatch, solver, shape, dtype, setting):
    """The spectrum calls for refining, and for measuring the noise from the residuals."""
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    values = with_singular_values(np.geomspace(1, 1e-6, min(shape) - 1), *shape).astype(dtype)
    rows, count = simulated.asarray(values), 3 if solver == "gram" else 16 if solver != "krylov" else 10
    weights = np.linspace(1, 2, len(values))
    record = recorded(lambda: fit_with(solver, rows, count, weights))
    # Vectors and components as long as a wide row are among a solver's matrices.
    matrices = 8 * shape[1] * (6 + 3 * count)
    assert record.peak_bytes - matrices <= 2e9 / SCALE


@pytest.mark.parametrize("setting", ["", "portable"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("dtype", "width"), [("float32", 7), ("float64", 150), ("int64", 7)])
def test_more_blocks_do_not_mean_more_waits(
    simulated, small_blocks, monkeypatch, dtype, width, weighted, setting
):
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    rows = simulated.asarray(100 * correlated(3000, width), dtype)
    weights = np.arange(3000) % 3 if weighted else None

    def waits(blocks):
        small_blocks(3000 // blocks)
        return recorded(lambda: fit_with("covariance", rows, 2, weights).transform(rows)).waits

    assert waits(6) == waits(2) > 0


def test_krylovs_passes_do_not_wait_between_blocks(simulated, small_blocks):
    rows = simulated.asarray(correlated(3000, 60))

    def waits(blocks):
        small_blocks(3000 // blocks)
        return recorded(lambda: fit_with("krylov", rows, 2)).waits

    assert waits(6) == waits(2) > 0


@pytest.mark.parametrize("setting", ["", "portable"])
@pytest.mark.parametrize("shape", [(600_000, 2), (10_000, 200)])
def test_no_float64_sum_is_long(simulated, monkeypatch, rng, shape, setting):
    """cuBLAS may add a sum term by term, which the simulator's BLAS does not."""
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    values = (rng.random(shape) < 0.3).astype(float)
    with cuda_simulator.recording() as record:
        pca = PCA(svd_solver="covariance_eigh").fit(simulated.asarray(values))
    assert record.longest_sum <= 1024
    assert_eigenvalues(pca, svd_pca(values)[0])


@pytest.mark.parametrize("shape", [(1_000_000, 3), (4, 1_000_000)])
def test_two_valued_data_when_products_add_term_by_term(simulated, monkeypatch, rng, shape):
    monkeypatch.setenv("ARRAYPCA_KERNELS", "portable")
    cuda_simulator.settings.term_by_term = True
    flags = rng.random(shape) < 0.3
    assert_eigenvalues(PCA(2).fit(simulated.asarray(flags, float)), exact_eigenvalues_of_flags(flags))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16"])
def test_narrow_types_are_not_widened_outside_the_kernel(simulated, rng, dtype):
    values = rng.integers(0, 2 if dtype == "bool" else 100, (200_000, 8)).astype(dtype)
    rows = simulated.asarray(values)
    assert recorded(lambda: PCA(2).fit(rows)).peak_bytes < values.size
    assert recorded(lambda: PCA(2, backend="cupy").fit(values)).bytes_uploaded < 1.1 * values.nbytes


def test_many_passes_upload_once_if_the_data_fits(simulated, small_budgets):
    values = correlated(40_000, 60).astype("float32")

    def uploads():
        record = recorded(lambda: assert_eigenvalues(fit_with("krylov", values, 2, backend="cupy"), expected))
        return record.bytes_uploaded / values.nbytes

    expected = svd_pca(values)[0]
    assert uploads() < 1.5
    gc.collect()  # What earlier tests left would otherwise be freed later, and make room.
    pool = simulated.get_default_memory_pool()
    pool.free_all_blocks()
    cuda_simulator.settings.memory_bytes = pool.total_bytes() + values.nbytes
    assert uploads() > 3


def test_a_full_card_means_smaller_blocks_then_an_error(simulated):
    values, pool = correlated(100_000, 60).astype("float32"), simulated.get_default_memory_pool()
    PCA(3, backend="cupy").fit(values[:100])
    pool.free_all_blocks()
    cuda_simulator.settings.memory_bytes = pool.total_bytes() + values.nbytes // 4
    assert_eigenvalues(PCA(3, backend="cupy").fit(values), svd_pca(values)[0])
    pool.free_all_blocks()
    cuda_simulator.settings.memory_bytes = pool.total_bytes() + 1000
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ MB.*backend=\"numpy\""):
        PCA(3, backend="cupy").fit(values)
