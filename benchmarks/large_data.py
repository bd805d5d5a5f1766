"""Streams and Dask: python benchmarks/large_data.py [--quick] [batches] [wide] [file] [dask]

The file benchmark writes 10 GB to the temporary folder.
"""

import multiprocessing
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from data import correlated, noise
from harness import (
    describe_machine,
    exact_eigenvalues,
    in_turn,
    peak_megabytes,
    peak_resident_megabytes,
    verdict,
    worst_error,
)
from sklearn.decomposition import IncrementalPCA

import arraypca
from arraypca import PCA

BATCH_ROWS, COLUMNS, COUNT = 10_000, 100, 10


def report(contenders, exact, target):
    times, results = in_turn(contenders, 0, rest=0.1)
    ours, theirs = times.values()
    for name, seconds in times.items():
        print(f"    {name:24}{seconds:7.2f} s  error {worst_error(results[name], exact):.0e}")
    print(f"    {theirs / ours:.1f}× {verdict(theirs / ours, target)}", flush=True)


def streamed(kind, rows, batch_rows, reads=False):
    pca = kind(COUNT)
    for start in range(0, len(rows), batch_rows):
        pca.partial_fit(rows[start : start + batch_rows])
        if reads:
            pca.explained_variance_ratio_.sum()
    return pca.explained_variance_


def stream(kind, n_batches, batch_rows, n_columns, target, reads=False, make=correlated):
    rows = make(n_batches * batch_rows, n_columns, "float32")
    reading = ", reading the ratios after each" if reads else ""
    batches = f"{n_batches} batches of {batch_rows:,} × {n_columns:,} float32"
    print(f"{kind.__name__}.partial_fit: {batches}, {make.__name__}{reading}")
    ours, theirs = (partial(streamed, each, rows, batch_rows, reads) for each in (kind, IncrementalPCA))
    report({"arraypca": ours, "IncrementalPCA": theirs}, exact_eigenvalues(rows, COUNT), target)
    peak = peak_megabytes(ours)
    print(f"    {peak:.0f} MB {verdict(peak, 3000, False)}")


def batches(shrink):
    stream(PCA, 100 // shrink, BATCH_ROWS, COLUMNS, 15)


def wide(shrink):
    stream(PCA, 40, 32, 4096 // shrink, 1)
    stream(PCA, 8, 64, 2048 // shrink, 1, reads=True)
    stream(arraypca.IncrementalPCA, 20, 64, 150_528 // shrink**2, 1.5)
    # These go past the point where the rows outnumber the columns, and where the factor is truncated.
    stream(PCA, 200, 32, 4096 // shrink, 2)
    for make in (correlated, noise):
        stream(PCA, 50, 56, 1900 // shrink, 0.5, reads=True, make=make)
    stream(arraypca.IncrementalPCA, 40, 128, 20_000 // shrink, 1)


def fit_file(path, n_batches):
    """Seconds and the process's peak resident megabytes."""
    start = time.perf_counter()
    with open(path, "rb") as file:
        reads = (
            np.fromfile(file, "float32", BATCH_ROWS * COLUMNS).reshape(-1, COLUMNS) for _ in range(n_batches)
        )
        PCA(COUNT).fit(reads)
    return time.perf_counter() - start, peak_resident_megabytes()


def file(shrink):
    print("a file read as a stream of batches")
    batch, n_batches = correlated(BATCH_ROWS, COLUMNS, "float32"), 2500 // shrink
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.bin"
        with open(path, "wb") as output:
            for number in range(n_batches):
                (batch * np.float32(1 + number / n_batches)).tofile(output)
        for count in (n_batches // 10, n_batches):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, peak = pool.apply(fit_file, (path, count))
            print(
                f"    {count * batch.nbytes / 1e9:5.2f} GB {seconds:6.1f} s {peak:5.0f} MB {verdict(peak, 500, False)}"
            )


def dask(shrink):
    import dask.array as da
    import distributed

    rows = correlated(4_000_000 // shrink, COLUMNS, "float32")
    print(f"Dask, two worker processes: {rows.shape} float32 in 16 chunks, already on the workers")
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        parts = np.split(rows, 16)
        data = da.concatenate(
            [da.from_delayed(part, parts[0].shape, rows.dtype) for part in client.scatter(parts)]
        )
        contenders = {
            "arraypca": lambda: PCA(COUNT).fit(data).explained_variance_,
            "dask.array.linalg.svd": lambda: (
                da.linalg.svd(data - data.mean(axis=0))[1].compute() ** 2 / (len(rows) - 1)
            ),
        }
        report(contenders, exact_eigenvalues(rows, COUNT), 10)


if __name__ == "__main__":
    print(describe_machine("dask"))
    parts = {"batches": batches, "wide": wide, "file": file, "dask": dask}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name](50 if "--quick" in sys.argv else 1)
