"""The GPU command: python benchmarks/gpu.py [--output FILE]

Runs the CUDA tests and NVIDIA's sanitizer, then measures the card's ceilings, the open implementation choices,
and arraypca beside its peers. It needs no network. --quick checks the script on the CUDA simulator, with a few
megabytes of memory; that is not a GPU, so it reports no times.

Targets on an H100 or H200:

- Resident 10⁷ × 32 and 10⁷ × 100: twice as fast as the fastest exact peer, and within twice the longer of one read
  and the bare product.
- Resident 10⁶ × 1,024: no exact peer faster.
- Host data, 8 GB and 40 GB: 60% of the pinned upload rate, 1.5 times as fast as cupy.asarray followed by the fastest
  peer, in at most 2 GB of device memory.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn's dispatch needs it before SciPy is imported.

import numpy as np
import psutil
from data import correlated
from harness import describe_machine, in_turn, on_portable_kernels, verdict, worst_error

from arraypca import PCA
from arraypca._backends import HOST, move, resolve

TESTS = Path(__file__).parents[1] / "tests"
OURS, PORTABLE, COUNT = "arraypca", "arraypca, portable", 10
SHAPES = [(10**7, 32), (10**7, 100), (10**6, 1024)]
DTYPES = ("float32", "float64")
# Peers hold several copies of their data, and cupy.asarray pins more than one on the host.
DEVICE_COPIES, HOST_COPIES = 6, 3.5
SIMULATED_BYTES, SIMULATED_WIDTH = 16 * 2**20, 160


class Bench:
    def __init__(self, simulated, output):
        self.simulated, self.output = simulated, output
        self.backend = resolve("cupy", HOST)
        self.cupy = sys.modules["cupy"]
        #: The most bytes in one array.
        self.room = self.backend.free_bytes() // DEVICE_COPIES
        self.results = {
            "card": self.cupy.cuda.runtime.getDeviceProperties(self.backend.index)["name"].decode(),
            "machine": describe_machine("cupy-cuda12x", "cupy-cuda13x", "torch", "cuml"),
        }
        print(*self.results.values(), sep="\n")

    def record(self, section, title, figures):
        self.results.setdefault(section, {})[title] = figures
        self.output.write_text(json.dumps(self.results, indent=1, ensure_ascii=False))
        shown = (
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in figures.items()
        )
        print(f"{section}, {title}: {'; '.join(shown)}", flush=True)

    def free(self):
        self.backend.release_memory()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()

    def time(self, contenders):
        if self.simulated:
            return dict.fromkeys(contenders, math.nan), {name: run() for name, run in contenders.items()}
        seconds, results = in_turn(contenders, 0.5, self.cupy.cuda.runtime.deviceSynchronize)
        return {name: value * 1e3 for name, value in seconds.items()}, results

    def once(self, run):
        """Seconds, for work that ends on the host."""
        seconds = timeit.timeit(run, number=1)
        return math.nan if self.simulated else seconds

    def resident(self, n_rows, n_columns, dtype):
        """With fewer rows on a small card. Scaled copies of one tile, made on the device."""
        cupy = self.cupy
        n_columns = min(n_columns, SIMULATED_WIDTH) if self.simulated else n_columns
        n_rows = min(n_rows, self.room // (n_columns * np.dtype(dtype).itemsize))
        tile = cupy.asarray(correlated(min(n_rows, 50_000), n_columns, dtype))
        rows = cupy.empty((n_rows, n_columns), dtype)
        for start in range(0, n_rows, len(tile)):
            rows[start : start + len(tile)] = tile[: n_rows - start] * (1 + start / n_rows)
        return rows

    def exact(self, rows, standardize):
        step = max(1, len(rows) // 64)
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
        mean = sum(block.sum(axis=0, dtype=float) for block in blocks) / len(rows)
        matrix = sum((centred := block - mean).T @ centred for block in blocks).get() / (len(rows) - 1)
        if standardize:
            matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
        return np.linalg.eigvalsh(matrix)[::-1][:COUNT]

    def working_peers(self, rows, standardize):
        """The exact ones, and the others."""
        from gpu_peers import APPROXIMATE, peers

        exact, approximate = {}, {}
        for name, run in peers(rows, COUNT, standardize, self.simulated).items():
            try:
                run()
                (approximate if name == APPROXIMATE else exact)[name] = run
            except Exception as error:  # One peer's failure must not end the measurements.
                print(f"{name} cannot run: {str(error)[:120]}")
            self.free()
        return exact, approximate


def ceilings(bench):
    """Returns the rates of the device's memory and of a pinned upload, in GB/s."""
    cupy, values = bench.cupy, bench.resident(2**23, 32, "float32").reshape(-1)
    pinned = bench.backend.link().pinned(values.size, "float32")
    pinned[:] = 1.5
    times = bench.time({"copy": values.copy, "upload": partial(cupy.empty_like(values).set, pinned)})[0]
    figures = {
        "memory GB/s": 2 * values.nbytes / times["copy"] / 1e6,
        "pinned upload GB/s": values.nbytes / times["upload"] / 1e6,
    }
    side = min(8192, math.isqrt(values.size // 2))
    for dtype in DTYPES:
        square = values[: side**2].reshape(side, side).astype(dtype)
        milliseconds = bench.time({0: partial(cupy.matmul, square, square)})[0][0]
        figures[f"{dtype} GEMM TFLOP/s"] = 2 * side**3 / milliseconds / 1e9
    part = square[: side // 2, : side // 2]
    milliseconds = bench.time({0: partial(cupy.linalg.eigh, part @ part.T)})[0][0]
    figures["eigh size³/s"] = len(part) ** 3 / milliseconds * 1e3
    bench.record("ceilings", "card", figures)
    return figures["memory GB/s"], figures["pinned upload GB/s"]


def choices(bench, rows, title):
    from cupy import cublas

    block = rows[: bench.backend.chunk_bytes // rows[0].nbytes]
    square = bench.cupy.zeros((block.shape[1],) * 2, block.dtype)
    ways = {
        "GEMM": lambda: block.T @ block,
        "SYRK": partial(cublas.syrk, "T", block, out=square),
        "in short runs, as ours": partial(bench.backend.inner, block, block),
    }
    bench.record("products, ms for a chunk", title, bench.time(ways)[0])
    for setting, sizes in (("resident_block_bytes", (128, 512, 2048)), ("chunk_bytes", (32, 128, 256))):
        by_size(bench, setting, sizes, rows, title)


def by_size(bench, setting, sizes, rows, title):
    def fit(mebibytes):
        setattr(bench.backend, setting, mebibytes * 2**20)
        try:
            PCA(COUNT, backend=bench.backend.name).fit(rows)
        finally:
            delattr(bench.backend, setting)

    times = bench.time({f"{size} MiB": partial(fit, size) for size in sizes})[0]
    bench.record(f"{setting}, ms for a fit", title, times)


def both_kernels(run):
    return {OURS: run, PORTABLE: partial(on_portable_kernels, run)}


def resident(bench, memory_rate, shape, dtype):
    rows = bench.resident(*shape, dtype)
    title, narrow = f"{len(rows):,} × {rows.shape[1]} {dtype}", rows.shape[1] <= 128
    choices(bench, rows, title)
    floor = max(rows.nbytes / memory_rate / 1e6, bench.time({0: lambda: rows.T @ rows})[0][0])
    for standardize in (False, True):
        pca = PCA(COUNT, standardize=standardize)
        rivals, approximate = bench.working_peers(rows, standardize)
        ours = both_kernels(lambda pca=pca: pca.fit(rows).explained_variance_)
        times, results = bench.time(ours | rivals | approximate)
        exact = bench.exact(rows, standardize)
        errors = {name: worst_error(move(values, HOST), exact) for name, values in results.items()}
        lead, over_floor = min(map(times.get, rivals), default=np.nan) / times[OURS], times[OURS] / floor
        figures = {name: f"{times[name]:.1f} ms, error {errors[name]:.0e}" for name in times}
        figures["lead"] = f"{lead:.2f}× {verdict(lead, 2 if narrow else 1)}"
        figures["floor"] = (
            f"{floor:.1f} ms, {over_floor:.2f}× {verdict(over_floor, 2, False) if narrow else ''}"
        )
        bench.record("resident", f"{title}{', standardized' if standardize else ''}", figures)
        bench.free()
    bench.record("transform, ms", title, bench.time(both_kernels(partial(pca.transform, rows)))[0])
    bench.free()


def host_rows(size):
    """Scaled copies of one tile, since random numbers would take minutes."""
    n_rows = int(min(size, psutil.virtual_memory().available / HOST_COPIES)) // 400
    tile = correlated(min(n_rows, 250_000), 100, "float32")
    rows = np.empty((n_rows // len(tile), *tile.shape), "float32")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda i: np.multiply(tile, 1 + i / len(rows), out=rows[i]), range(len(rows))))
    return rows.reshape(-1, 100)


def from_host(bench, upload_rate, size):
    rows, pca = host_rows(size), PCA(COUNT, backend=bench.backend.name)
    title = f"{rows.nbytes / 1e9:.3g} GB"
    bench.free()
    figures = {"first fit s": bench.once(partial(pca.fit, rows))}
    held = bench.cupy.get_default_memory_pool().total_bytes() / 1e9
    figures["device memory"] = f"{held:.2f} GB {verdict(held, 2, False)}"
    times = bench.time(both_kernels(partial(pca.fit, rows)) | {"transform": partial(pca.transform, rows)})[0]
    share = rows.nbytes / times[OURS] / 1e6 / upload_rate
    figures |= {f"{name} s": value / 1e3 for name, value in times.items()}
    figures["share of the upload rate"] = f"{share:.2f} {verdict(share, 0.6)}"
    on_cpu = PCA(COUNT, backend="numpy")
    figures["CPU fit s"] = bench.once(partial(on_cpu.fit, rows))
    figures["difference from the CPU"] = worst_error(pca.explained_variance_, on_cpu.explained_variance_)
    bench.record("host data", title, figures)
    by_size(bench, "copied_block_bytes", (32, 128, 256), rows[: 2 * 10**7], title)
    bench.free()
    bench.record("host data, peers", title, uploaded_whole(bench, rows, times[OURS]))


def uploaded_whole(bench, rows, our_milliseconds):
    try:
        upload, uploaded = bench.time({0: partial(bench.cupy.asarray, rows)})
    except (MemoryError, RuntimeError) as error:
        return {"asarray": f"failed: {str(error)[:80]}"}
    peers = {}
    for name, run in bench.working_peers(uploaded[0], False)[0].items():
        peers[name] = bench.time({0: run})[0][0]
        bench.free()
    lead = (upload[0] + min(peers.values(), default=np.nan)) / our_milliseconds
    return {"asarray ms": upload[0], **peers, "lead": f"{lead:.2f}× {verdict(lead, 1.5)}"}


def passes(selection, backend, wrapper=()):
    environment = {**os.environ, "ARRAYPCA_TEST_BACKENDS": backend}
    command = [*wrapper, sys.executable, "-m", "pytest", "-q", "-rfE", "--tb=short", *map(str, selection)]
    return subprocess.run(command, env=environment).returncode == 0


def run_tests(bench):
    kernels = TESTS / "backends" / "cuda" / "test_fused_kernels.py"
    if bench.simulated:
        return {"one test": passes([kernels, "-m", "simulated", "-k", "float16_is"], "cupy-simulated")}
    outcomes = {"CUDA tests": passes(["-m", "cuda", "-n", 8, TESTS], "cupy")}
    sanitizer = shutil.which("compute-sanitizer")
    for tool in ("memcheck", "racecheck"):
        ours = "regex=^(centre|moments|project)$"
        wrapper = [sanitizer, "--tool", tool, "--error-exitcode", "1", "--kernel-name", ours]
        selection = [kernels, "-m", "cuda", "-k", "awkward and forwards"]
        outcomes[tool] = passes(selection, "cupy", wrapper) if sanitizer else "not run: no compute-sanitizer"
    return outcomes


def start_simulator():
    sys.path.append(str(TESTS))
    import cuda_simulator

    cuda_simulator.settings.memory_bytes = SIMULATED_BYTES
    cuda_simulator.start()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--output", type=Path, default=Path("gpu-results.json"))
    parser.add_argument("--skip-tests", action="store_true")
    parser.add_argument(
        "--host-gb", type=float, nargs="*", default=[8, 40], help="sizes of the data on the host, at most"
    )
    options = parser.parse_args()
    if options.quick:
        start_simulator()
    bench = Bench(options.quick, options.output)
    outcomes = {} if options.skip_tests else run_tests(bench)
    bench.record("tests", "passed", outcomes)
    memory_rate, upload_rate = ceilings(bench)
    for shape in SHAPES:
        for dtype in DTYPES:
            resident(bench, memory_rate, shape, dtype)
    for gigabytes in options.host_gb:
        from_host(bench, upload_rate, gigabytes * (5e5 if options.quick else 1e9))
    return int(not all(outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
