"""Data, timing and reporting shared by the benchmarks."""

import os
import platform
import statistics
import time
import tracemalloc
from importlib import metadata

import numpy as np
import scipy.linalg


def correlated(n_rows, n_columns, dtype, *, deviations=None, seed=0):
    """Correlated columns whose principal variances fall as 1/rank, around means that are not 0."""
    rng = np.random.default_rng(seed)
    if deviations is None:
        deviations = np.arange(1, n_columns + 1) ** -0.5
    # Reflections mix the columns at the cost of a thin product, even when there are 50,000 of them.
    mirrors = np.linalg.qr(rng.standard_normal((n_columns, min(64, max(1, n_columns // 2)))))[0].astype(dtype)
    means = rng.uniform(1, 3, n_columns).astype(dtype) * deviations.mean().astype(dtype)
    rows = np.empty((n_rows, n_columns), dtype)
    step = max(1, 2**22 // n_columns)
    for start in range(0, n_rows, step):
        block = rng.standard_normal(rows[start : start + step].shape, dtype) * deviations.astype(dtype)
        rows[start : start + step] = block - 2 * (block @ mirrors) @ mirrors.T + means
    return rows


def exact_eigenvalues(rows, count, standardize=False):
    """From a two-pass float64 covariance, or from the Gram matrix of wide data."""
    n_rows, n_columns = rows.shape
    mean = np.asarray(rows.mean(axis=0, dtype=np.float64)).ravel()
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


def in_turn(contenders, seconds, wait=lambda: None, rest=0.0, burst=1):
    """Median seconds and last result of each function, run in rotation so that drift affects all alike.

    `rest` lets one library's idle threads stop spinning before the next library starts. A function too
    short to warm the processor after that is called `burst` times a turn.
    """
    times, results = {name: [] for name in contenders}, {}
    deadline = None
    while deadline is None or min(map(len, times.values())) < 3 or time.perf_counter() < deadline:
        for name, run in contenders.items():
            time.sleep(rest)
            for _ in range(burst):
                results.pop(name, None)
                wait()
                start = time.perf_counter()
                results[name] = run()
                wait()
                times[name].append(time.perf_counter() - start)
        if deadline is None:  # The first round warms up, and counts only if it is too slow to repeat.
            deadline = time.perf_counter() + seconds
            times = {name: [value for value in values if value > 2] for name, values in times.items()}
    return {name: statistics.median(values) for name, values in times.items()}, results


def peak_megabytes(run):
    """What Python and NumPy allocate; memory that a C++ library takes for itself is not seen."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def verdict(value, target, at_least=True):
    met = value >= target if at_least else value <= target
    return f"(target {'≥' if at_least else '≤'} {target:g}: {'met' if met else 'MISSED'})"


def describe_machine(*packages):
    versions = []
    for package in ("arraypca", "numpy", "scipy", "scikit-learn", *packages):
        try:
            versions.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            continue
    return f"{platform.machine()}, {os.cpu_count()} cores; {', '.join(versions)}"
