"""Timing, checking and reporting shared by the benchmarks."""

import os
import platform
import statistics
import sys
import time
import timeit
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from arraypca import _kernels as kernels


def exact_eigenvalues(rows, count, standardize=False):
    """From a two-pass float64 covariance, or from the Gram matrix of wide data."""
    n_rows, n_columns = rows.shape
    mean = np.asarray(rows.astype(np.float64).mean(axis=0)).ravel()
    if min(n_rows, n_columns) > 5000:  # Too large to decompose whole.
        rows = scipy.sparse.linalg.aslinearoperator(rows.astype(np.float64))
        ones = scipy.sparse.linalg.aslinearoperator(np.ones((n_rows, 1)))
        centred = rows - ones @ scipy.sparse.linalg.aslinearoperator(mean[None])
        return scipy.sparse.linalg.eigsh(centred.T @ centred, count, tol=1e-10)[0][::-1] / (n_rows - 1)
    if n_rows < n_columns:
        centred = rows - mean
        matrix = centred @ centred.T / (n_rows - 1)
    else:
        matrix, step = 0.0, max(4096, 2**22 // n_columns)
        for start in range(0, n_rows, step):
            centred = rows[start : start + step] - mean
            matrix += centred.T @ centred / (n_rows - 1)
        if standardize:
            matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    return scipy.linalg.eigvalsh(matrix)[::-1][:count]


def worst_error(values, exact):
    return float(np.max(np.abs(np.asarray(values, float)[: len(exact)] / exact - 1)))


def in_turn(contenders, seconds, wait=lambda: None, rest=0.0, burst=1, before=lambda: None):
    """Median seconds and last result of each function, run in rotation so that drift affects all alike.

    `rest` lets one library's idle threads stop spinning before the next library starts. A function too
    short to warm the processor after that is called `burst` times a turn. `before` starts each turn, untimed.
    """
    times, results = {name: [] for name in contenders}, {}
    is_quick = "--quick" in sys.argv  # One round shows that a script runs.
    deadline = None
    while deadline is None or min(map(len, times.values())) < 3 or time.perf_counter() < deadline:
        for name, run in contenders.items():
            time.sleep(rest)
            before()
            for _ in range(burst):
                results.pop(name, None)
                wait()
                start = time.perf_counter()
                results[name] = run()
                wait()
                times[name].append(time.perf_counter() - start)
        if is_quick:
            break
        if deadline is None:  # The first round warms up, and counts only if it is too slow to repeat.
            deadline = time.perf_counter() + seconds
            times = {name: [value for value in values if value > 2] for name, values in times.items()}
    return {name: statistics.median(values) for name, values in times.items()}, results


def on_portable_kernels(run):
    setting, os.environ["ARRAYPCA_KERNELS"] = os.environ.get("ARRAYPCA_KERNELS", ""), "portable"
    result = run()
    os.environ["ARRAYPCA_KERNELS"] = setting
    return result


def peak_megabytes(run):
    """What Python, NumPy and our kernels allocate; what another C++ library takes for itself is not seen."""
    kernels.extension.take_scratch_peak()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1] + kernels.extension.take_scratch_peak()
    tracemalloc.stop()
    return peak / 1e6


def peak_resident_megabytes():
    """Of this process, interpreter and libraries included. getrusage's would include what its parent held."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3


@cache
def read_rate():
    """Bytes a second, with every core reading."""
    parts = np.array_split(np.ones(2**27, np.float32), os.cpu_count())
    with ThreadPoolExecutor(len(parts)) as pool:
        return 2**29 / min(timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=9))


@cache
def peak_rate(precision):
    """Operations a second in a large product by BLAS."""
    left, right = np.ones((2, 2048, 2048), precision)
    return 2 * 2048**3 / min(timeit.repeat(lambda: left @ right, number=1, repeat=7))


def floor_seconds(rows):
    """The longer of one read of dense data and of one symmetric product at the peak rate."""
    precision = "float32" if rows.dtype == np.float32 else "float64"
    return max(rows.nbytes / read_rate(), rows.size * min(rows.shape) / peak_rate(precision))


def verdict(value, target, at_least=True):
    if np.isnan(value):
        return "(not measured)"
    met = value >= target if at_least else value <= target
    return f"(target {'≥' if at_least else '≤'} {target:g}: {'met' if met else 'MISSED'})"


def describe_machine(*packages):
    versions = []
    for package in ("arraypca", "numpy", "scipy", "scikit-learn", *packages):
        try:
            versions.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            continue
    return f"{platform.machine()}, {os.cpu_count()} cores; kernels: {kernels.status()}; {', '.join(versions)}"
