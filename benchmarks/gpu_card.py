"""Sections on the card itself: its ceilings, and the implementation choices that depend on it."""

import math
from functools import partial
from itertools import product
from unittest import mock

from gpu_bench import COUNT, DTYPES, NARROW, WIDE, eigenvalue_error, title_of
from gpu_data import exact_eigenvalues, host_rows, resident_rows

from arraypca import PCA


def _gibibyte(bench):
    """Far larger than the card's cache."""
    return bench.cupy.ones(min(2**30, bench.room) // 4, "float32")


def memory_rate(bench):
    """GB/s, read and written."""
    values = _gibibyte(bench)
    return 2 * values.nbytes / bench.time(values.copy)[0] / 1e6


def upload_rate(bench):
    """GB/s, from pinned memory."""
    values = _gibibyte(bench)
    pinned = bench.backend.link().pinned(values.size, "float32")
    pinned[:] = 1.5
    return values.nbytes / bench.time(partial(values.set, pinned))[0] / 1e6


def ceilings(bench):
    cupy = bench.cupy
    bench.record("card", {"memory GB/s": memory_rate(bench), "pinned upload GB/s": upload_rate(bench)})
    side = min(8192, math.isqrt(bench.room // 8))
    values = resident_rows(bench, side**2 // 32 + 1, 32, "float32").reshape(-1)
    for dtype in DTYPES:
        square = values[: side**2].reshape(side, side).astype(dtype)
        milliseconds = bench.time(partial(cupy.matmul, square, square))[0]
        bench.record("card", {f"{dtype} GEMM TFLOP/s": 2 * side**3 / milliseconds / 1e9})
    part = square[: side // 2, : side // 2]
    milliseconds = bench.time(partial(cupy.linalg.eigh, part @ part.T))[0]
    bench.record("card", {"eigh size³/s": len(part) ** 3 / milliseconds * 1e3})


def choices(bench):
    with bench.case("host data"):
        _by_size(bench, "copied_block_bytes", (32, 128, 256), *host_rows(bench, 4))
    for dtype, shape in product(DTYPES, NARROW + WIDE):
        with bench.case(shape, dtype):
            _resident_choices(bench, resident_rows(bench, *shape, dtype))


def _resident_choices(bench, rows):
    from cupy import cublas

    block = rows[: bench.backend.chunk_bytes // rows[0].nbytes]
    square = bench.cupy.zeros((block.shape[1],) * 2, block.dtype)
    ways = {
        "GEMM": lambda: block.T @ block,
        "SYRK": partial(cublas.syrk, "T", block, out=square),
        "in short runs, as ours": partial(bench.backend.inner, block, block),
    }
    times = {name: bench.time(run)[0] for name, run in ways.items()}
    bench.record(f"{title_of(rows)}, ms for a chunk's product", times)
    exact = exact_eigenvalues(bench, rows)
    _by_size(bench, "resident_block_bytes", (128, 512, 2048), rows, exact)
    _by_size(bench, "chunk_bytes", (32, 128, 256), rows, exact)


def _by_size(bench, setting, sizes, rows, exact):
    def fit():
        return PCA(COUNT, backend=bench.backend.name).fit(rows).explained_variance_

    title = f"{title_of(rows)}, {setting}"
    for size in sizes:
        with mock.patch.object(bench.backend, setting, size * 2**20):
            bench.ours(title, {f"{size} MiB": fit}, eigenvalue_error(exact), rows.dtype.name)
