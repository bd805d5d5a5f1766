"""The GPU command: python benchmarks/gpu.py [--output FILE]

Runs the CUDA tests, then measures the card's ceilings, the open implementation choices, and arraypca beside
its peers. It needs no network. --quick runs the same steps on PyTorch's CPU, only to check the script.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn's dispatch needs it before SciPy is imported.

import numpy as np
import sklearn
import sklearn.decomposition
from data import correlated
from harness import describe_machine, in_turn, verdict, worst_error
from sklearn.preprocessing import StandardScaler

from arraypca import PCA
from arraypca._backends import HOST, move, resolve

OURS, APPROXIMATE, COUNT = "arraypca", "torch.pca_lowrank", 10
SHAPES = [(10**7, 32), (10**7, 100), (10**6, 1024)]
DTYPES = ("float32", "float64")


class Bench:
    def __init__(self, quick, output):
        self.quick, self.output = quick, output
        self.backend = resolve("torch" if quick else "cupy", HOST)
        self.xp, self.cupy = self.backend.xp, None if quick else sys.modules["cupy"]
        self.shrink = 1000 if quick else 1
        card = (
            "none: quick mode on the CPU"
            if quick
            else self.cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        )
        self.results = {
            "card": card,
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

    def wait(self):
        if self.cupy:
            self.cupy.cuda.runtime.deviceSynchronize()

    def free(self):
        self.backend.release_memory()
        if self.cupy and "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()

    def time(self, contenders):
        seconds, results = in_turn(contenders, 0 if self.quick else 0.5, self.wait)
        return {name: value * 1e3 for name, value in seconds.items()}, results

    def resident(self, n_rows, n_columns, dtype):
        """Made on the device, which is far faster than uploading."""
        xp, n_rows = self.xp, n_rows // self.shrink
        shape = (n_rows, n_columns)
        noise = (
            self.cupy.random.default_rng(0).standard_normal(shape, dtype)
            if self.cupy
            else self.backend.noise(shape, 0)
        )
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((n_columns, n_columns)))[0]
        mixing = move(turn / np.sqrt(np.arange(1, n_columns + 1))[:, None], self.backend, dtype)
        rows = xp.astype(noise, mixing.dtype, copy=False) @ mixing
        rows += 0.5
        return rows

    def exact(self, rows, standardize):
        xp, step = self.xp, 2**18
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]

        def widened(block):
            return move(block, self.backend, "float64")

        mean = sum(xp.sum(widened(block), axis=0) for block in blocks) / len(rows)
        matrix = move(sum((centred := widened(block) - mean).T @ centred for block in blocks), HOST) / (
            len(rows) - 1
        )
        if standardize:
            matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
        return np.linalg.eigvalsh(matrix)[::-1][:COUNT]

    def working_peers(self, rows, standardize):
        working = {}
        for name, run in self.peers(rows, standardize).items():
            try:
                run()
                working[name] = run
            except Exception as error:  # One peer's failure must not end the measurements.
                print(f"{name} cannot run: {str(error)[:120]}")
            self.free()
        return working

    def peers(self, rows, standardize):
        """Each gives its eigenvalues with the divisor n - 1."""
        xp, n_rows = self.xp, len(rows)

        def scaled(data):
            return (data - data.mean(0)) / data.std(0) if standardize else data

        def dispatched(data):
            with sklearn.config_context(array_api_dispatch=True):
                data = StandardScaler().fit_transform(data) if standardize else data
                values = (
                    sklearn.decomposition.PCA(COUNT, svd_solver="covariance_eigh")
                    .fit(data)
                    .explained_variance_
                )
            return values * (1 - 1 / n_rows) if standardize else values

        def cumls_algorithm():
            data = rows.T.reshape(-1).reshape(rows.shape[::-1])  # A column-major copy, seen as its transpose.
            if not bool(xp.all(xp.isfinite(data))):
                raise ValueError("not finite")
            mean = xp.mean(data, axis=1, keepdims=True)
            data -= mean
            if standardize:
                data /= xp.sqrt(xp.sum(data * data, axis=1, keepdims=True) / (n_rows - 1))
            values = xp.linalg.eigh(data @ data.T / (n_rows - 1))[0]
            data += mean
            return xp.flip(values)

        def cuml():
            from cuml import PCA, preprocessing

            data = preprocessing.StandardScaler().fit_transform(rows) if standardize else rows
            return PCA(n_components=COUNT).fit(data).explained_variance_ * (1 - standardize / n_rows)

        found = {"scikit-learn on CuPy": partial(dispatched, rows)} if self.cupy else {}
        if importlib.util.find_spec("torch"):
            import torch

            if self.quick or torch.cuda.is_available():
                tensor = torch.from_dlpack(rows)
                found["scikit-learn on PyTorch"] = partial(dispatched, tensor)
                found[APPROXIMATE] = lambda: (
                    torch.pca_lowrank(scaled(tensor), q=COUNT + 6)[1] ** 2 / (n_rows - 1)
                )
        if self.cupy and importlib.util.find_spec("cuml"):
            return found | {"cuML": cuml}
        return found | {f"cuML's algorithm in {'CuPy' if self.cupy else 'PyTorch'}": cumls_algorithm}


def ceilings(bench):
    """Returns the rates of a copy on the device and of a pinned upload, in GB/s."""
    xp, size, side = bench.xp, 2**28 // bench.shrink, 256 if bench.quick else 8192
    values = bench.resident(2**28 // 32, 32, "float32").reshape(-1)[:size]
    if bench.cupy:
        pinned = bench.backend.link().pinned(size, "float32")
        pinned[:] = 1.5
        upload = partial(xp.empty_like(values).set, pinned)
    else:
        upload = partial(xp.asarray, np.ones(size, "float32"), copy=True)
    times = bench.time({"copy": partial(xp.asarray, values, copy=True), "upload": upload})[0]
    figures = {
        "copy GB/s": 8 * size / times["copy"] / 1e6,
        "pinned upload GB/s": 4 * size / times["upload"] / 1e6,
    }
    for dtype in DTYPES:
        square = xp.astype(values[: side**2].reshape(side, side), getattr(xp, dtype))
        figures[f"{dtype} GEMM TFLOP/s"] = (
            2 * side**3 / bench.time({0: partial(xp.matmul, square, square)})[0][0] / 1e9
        )
    bench.record("ceilings", "card", figures)
    return figures["copy GB/s"], figures["pinned upload GB/s"]


def choices(bench, rows, title):
    backend, xp = bench.backend, bench.xp
    block = rows[: 2**30 // rows[0].nbytes // 4096 * 4096] if bench.cupy else rows
    ones = xp.ones(len(block), dtype=block.dtype)
    ways = {
        "centre": lambda: block - block[0],
        "GEMM": lambda: block.T @ block,
        "ours (batched in float32)": lambda: backend.inner(block, block),
        "sum over axis 0": lambda: xp.sum(block, axis=0),
        "ones @ block": lambda: ones @ block,
    }
    if bench.cupy:
        from cupy import cublas

        ways["SYRK"] = partial(
            cublas.syrk, "T", block, out=xp.zeros((block.shape[1],) * 2, dtype=block.dtype)
        )
        ways["batched without CuPy's transposed copy"] = partial(strided_batches, bench, block)
    bench.record("choices, ms for a block", title, bench.time(ways)[0])
    bench.record(
        "block size, ms for a fit",
        title,
        by_block_size(bench, "resident_block_bytes", (128, 512, 2048), rows),
    )


def strided_batches(bench, block):
    """cuBLAS called directly, since CuPy's batched product first makes a transposed operand contiguous."""
    from cupy_backends.cuda.libs import cublas

    width, dtype = block.shape[1], block.dtype
    run = bench.backend.run_length(width, "float32")
    products = bench.xp.empty((len(block) // run, width, width), dtype=dtype)
    one, zero = np.ones(1, dtype), np.zeros(1, dtype)
    gemm = cublas.sgemmStridedBatched if dtype == "float32" else cublas.dgemmStridedBatched
    handle, rows = bench.cupy.cuda.device.get_cublas_handle(), (block.data.ptr, width, run * width)
    sizes = (cublas.CUBLAS_OP_N, cublas.CUBLAS_OP_T, width, width, run)
    gemm(
        handle,
        *sizes,
        one.ctypes.data,
        *rows,
        *rows,
        zero.ctypes.data,
        products.data.ptr,
        width,
        width**2,
        len(products),
    )
    return bench.backend.add_up(products)


def by_block_size(bench, setting, sizes, rows):
    def fit(mebibytes):
        setattr(bench.backend, setting, mebibytes * 2**20 // bench.shrink)
        try:
            PCA(COUNT, backend=bench.backend.name).fit(rows)
        finally:
            delattr(bench.backend, setting)

    return bench.time({f"{size} MiB": partial(fit, size) for size in sizes})[0]


def resident(bench, copy_rate, shape, dtype):
    xp, rows = bench.xp, bench.resident(*shape, dtype)
    title = f"{len(rows):,} × {shape[1]} {dtype}"
    choices(bench, rows, title)
    matrix = xp.astype(rows.T @ rows, xp.float64)
    parts = bench.time({"product": lambda: rows.T @ rows, "eigh": lambda: xp.linalg.eigh(matrix)})[0]
    floor = max(3 * rows.nbytes / copy_rate / 1e6, parts["product"]) + parts["eigh"]
    for standardize in (False, True):
        pca = PCA(COUNT, standardize=standardize)
        times, results = bench.time(
            {
                OURS: lambda pca=pca: pca.fit(rows).explained_variance_,
                **bench.working_peers(rows, standardize),
            }
        )
        exact = bench.exact(rows, standardize)
        errors = {name: worst_error(move(values, HOST), exact) for name, values in results.items()}
        rivals = [times[name] for name in times if name not in (OURS, APPROXIMATE)]
        lead, over_floor = min(rivals, default=np.nan) / times[OURS], times[OURS] / floor
        figures = {name: f"{times[name]:.1f} ms, error {errors[name]:.0e}" for name in times}
        figures["lead"] = f"{lead:.2f}× {verdict(lead, 2 if standardize else 1)}"
        figures["floor"] = f"{floor:.1f} ms, {over_floor:.2f}× {verdict(over_floor, 1.5, False)}"
        bench.record("resident", f"{title}{', standardized' * standardize}", figures)
        bench.free()


def from_host(bench, upload_rate, gigabytes):
    n_rows, tile = (
        int(gigabytes * 1e9) // 400 // bench.shrink,
        correlated(250_000 // bench.shrink, 100, "float32"),
    )
    rows = np.empty((n_rows // len(tile), *tile.shape), "float32")
    with ThreadPoolExecutor() as pool:  # Scaled copies of one tile: random numbers would take minutes.
        list(pool.map(lambda i: np.multiply(tile, 1 + i / len(rows), out=rows[i]), range(len(rows))))
    rows, title = rows.reshape(-1, 100), f"{rows.nbytes / 1e9:.3g} GB"
    pca = PCA(COUNT, backend=bench.backend.name)
    bench.free()
    start = time.perf_counter()
    pca.fit(rows)
    figures = {"first fit s": time.perf_counter() - start}
    if bench.cupy:
        held = bench.cupy.get_default_memory_pool().total_bytes() / 1e9
        figures["device memory"] = f"{held:.2f} GB {verdict(held, 2, False)}"
    times = bench.time({"fit": partial(pca.fit, rows), "transform": partial(pca.transform, rows)})[0]
    share = rows.nbytes / times["fit"] / 1e6 / upload_rate
    figures |= {"fit s": times["fit"] / 1e3, "transform s": times["transform"] / 1e3}
    figures["share of the upload rate"] = f"{share:.2f} {verdict(share, 0.6)}"
    start = time.perf_counter()
    on_cpu = PCA(COUNT, backend="numpy").fit(rows)
    figures["CPU fit s"] = time.perf_counter() - start
    figures["difference from the CPU"] = worst_error(pca.explained_variance_, on_cpu.explained_variance_)
    bench.record("host data", title, figures)
    if gigabytes <= 8:
        bench.record(
            "block size, ms for a fit",
            title,
            by_block_size(bench, "copied_block_bytes", (32, 128, 256), rows),
        )
    try:
        upload, uploaded = bench.time({0: partial(bench.xp.asarray, rows)})
    except (MemoryError, RuntimeError) as error:
        against = {"asarray": f"failed: {str(error)[:80]}"}
    else:
        peers = {}
        for name, run in bench.working_peers(uploaded[0], False).items():
            peers[name] = bench.time({0: run})[0][0]
            bench.free()
        fastest = min((value for name, value in peers.items() if name != APPROXIMATE), default=None)
        against = {"asarray ms": upload[0], **peers}
        if fastest is not None:
            lead = (upload[0] + fastest) / times["fit"]
            against["lead"] = f"{lead:.2f}× {verdict(lead, 1.5)}"
    bench.record("host data, peers", title, against)


def cuda_tests(quick):
    tests = Path(__file__).parents[1] / "tests" / "core"
    selection = [str(tests / "test_offload.py")] if quick else ["-m", "cuda", "-n", "8", str(tests)]
    environment = {**os.environ, "ARRAYPCA_TEST_BACKENDS": "torch" if quick else "cupy"}
    command = [sys.executable, "-m", "pytest", "-q", "-rfE", "--tb=short", *selection]
    try:
        return subprocess.run(command, env=environment, timeout=300).returncode
    except subprocess.TimeoutExpired:
        return 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--output", type=Path, default=Path("gpu-results.json"))
    parser.add_argument("--skip-tests", action="store_true")
    parser.add_argument(
        "--host-gb", type=float, nargs="*", default=[8, 40], help="sizes of the data on the host"
    )
    options = parser.parse_args()
    bench = Bench(options.quick, options.output)
    status = 0
    if not options.skip_tests:
        status = cuda_tests(options.quick)
        bench.record("tests", "CUDA", {"passed": status == 0})
    copy_rate, upload_rate = ceilings(bench)
    for shape in SHAPES:
        for dtype in DTYPES:
            resident(bench, copy_rate, shape, dtype)
    for gigabytes in options.host_gb:
        from_host(bench, upload_rate, gigabytes)
    return status


if __name__ == "__main__":
    sys.exit(main())
