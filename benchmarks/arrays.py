"""Batches, projections, masks and cells on disk: python benchmarks/arrays.py [--quick] [batches] [row] [disk] [mask]

The disk benchmark needs anndata and writes 1.3 GB to the temporary folder. scanpy is an optional peer,
which takes seven minutes.
"""

import multiprocessing
import sys
import tempfile
import time
import timeit
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from data import correlated, single_cell
from harness import (
    describe_machine,
    exact_eigenvalues,
    in_turn,
    peak_megabytes,
    peak_resident_megabytes,
    verdict,
    worst_error,
)

from arraypca import PCA, decompose

COUNT = 50


def show(times, ours, theirs, target):
    for name, seconds in times.items():
        print(f"    {name:32}{1e3 * seconds:12.4f} ms")
    print(f"    {ours / theirs:.2f}× as long {verdict(ours / theirs, target, False)}", flush=True)


def by_hand(rows):
    centred = rows - rows.mean(axis=-2, keepdims=True)
    values, vectors = np.linalg.eigh(centred.mT @ centred / (rows.shape[-2] - 1))
    return values[..., ::-1], vectors[..., ::-1]


def batches(shrink):
    jobs = [(2000, 50, 3, 2), (72, 2048, 64, 1.2), (500, 197, 24, 2)]
    for (items, n_rows, n_columns, target), dtype in (
        (job, t) for job in jobs for t in ("float32", "float64")
    ):
        rows = correlated(max(2, items // shrink) * n_rows, n_columns, dtype).reshape(-1, n_rows, n_columns)
        print(f"decompose: {rows.shape} {dtype}")
        contenders = {"arraypca": partial(decompose, rows), "batched NumPy by hand": partial(by_hand, rows)}
        times, results = in_turn(contenders, 2 / shrink, rest=0.1 / shrink, burst=5)
        print(
            f"    error {worst_error(results['arraypca'].explained_variance[0], exact_eigenvalues(rows[0], 3)):.0e}"
        )
        show(times, *times.values(), target)


def row(shrink):
    import torch

    rows = torch.from_numpy(correlated(2000, 768, "float32"))
    pca, one = PCA(32, backend="numpy").fit(rows), rows[:1]
    projection = pca.projection()
    mean, weights = projection.mean, projection.weights
    print("one PyTorch row of 768 columns, k = 32")
    contenders = {
        "projection()": lambda: projection(one),
        "(x - mean) @ weights": lambda: (one - mean) @ weights,
        "transform": lambda: pca.transform(one),
    }
    calls = 2000 // shrink
    times = in_turn({name: partial(timeit.timeit, run, number=calls) for name, run in contenders.items()}, 1)[
        0
    ]
    times = {name: seconds / calls for name, seconds in times.items()}
    show(times, times["projection()"], times["(x - mean) @ weights"], 2)


def fit_file(path, how):
    """Seconds, the process's peak resident megabytes before the fit and after it, and the eigenvalues."""
    import anndata

    if how == "scanpy, chunked":
        import scanpy
    start = time.perf_counter()
    cells = anndata.read_h5ad(path, backed=None if how == "read, then fit in memory" else "r")
    opened = peak_resident_megabytes()
    if how == "scanpy, chunked":
        scanpy.pp.pca(cells, COUNT, chunked=True, chunk_size=10_000)
        values = cells.uns["pca"]["variance"]
    else:
        values = PCA(COUNT).fit(cells).explained_variance_
    return time.perf_counter() - start, opened, peak_resident_megabytes(), values


def disk(shrink):
    import anndata

    matrix = single_cell(500_000 // shrink**2, 2000 // min(shrink, 10), "float32", 0.08)
    print(f"a backed h5ad file: {matrix.shape} float32, {matrix.nnz:,} values, k = {COUNT}")
    jobs = [("csr", "backed"), ("csr", "read, then fit in memory"), ("csc", "backed")]
    jobs = jobs * (3 if shrink == 1 else 1) + [("csr", "scanpy, chunked")] * bool(
        find_spec("scanpy") and shrink == 1
    )
    runs = {job: [] for job in jobs}
    with tempfile.TemporaryDirectory() as folder:
        for layout in ("csr", "csc"):
            anndata.AnnData(matrix.asformat(layout)).write_h5ad(Path(folder) / f"{layout}.h5ad")
        for layout, how in jobs:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                runs[layout, how].append(pool.apply(fit_file, (Path(folder) / f"{layout}.h5ad", how)))
    exact = exact_eigenvalues(matrix, COUNT)
    medians = {job: sorted(found, key=lambda run: run[0])[len(found) // 2] for job, found in runs.items()}
    for (layout, how), (seconds, opened, peak, values) in medians.items():
        memory = f"{peak:6.0f} MB, {opened:5.0f} of them before the fit"
        print(f"    {layout} {how:28}{seconds:7.2f} s {memory}  error {worst_error(values, exact):.0e}")
    (ours, _, peak, _), (theirs, *_) = medians[jobs[0]], medians[jobs[1]]
    print(
        f"    {ours / theirs:.2f}× as long {verdict(ours / theirs, 1.5, False)}; MB {verdict(peak, 500, False)}"
    )


def mask(shrink):
    jobs = {
        "sparse": single_cell(30_000 // shrink, 20_000 // shrink, "float32", 0.04),
        "dense": correlated(20_000 // shrink, 5_000 // shrink, "float32"),
    }
    for kind, rows in jobs.items():
        kept = np.random.default_rng(0).permutation(rows.shape[1]) < rows.shape[1] // 10
        count = min(COUNT, int(kept.sum()))
        print(f"column_weights: {kind} {rows.shape} float32, {kept.sum():,} columns kept, k = {count}")
        weighted = partial(PCA(count, column_weights=kept).fit, rows)
        sliced = partial(lambda pca, rows, kept: pca.fit(rows[:, kept]), PCA(count), rows, kept)
        times = in_turn({"column_weights": weighted, "slicing first": sliced}, 4 / shrink, rest=0.1 / shrink)[
            0
        ]
        show(times, *times.values(), 1.3)
        print(f"    {peak_megabytes(weighted):.0f} MB; slicing first {peak_megabytes(sliced):.0f} MB")


if __name__ == "__main__":
    print(describe_machine("torch", "anndata", "scanpy"))
    parts = {"batches": batches, "row": row, "disk": disk, "mask": mask}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name](50 if "--quick" in sys.argv else 1)
