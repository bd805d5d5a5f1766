"""From stored vectors to a network: python benchmarks/vectors.py [--quick] [parquet] [clip] [module]

The Parquet job writes 3.3 GB to the temporary folder, and its peer needs 16 GB of memory. scanpy is an optional peer,
which takes two minutes. Jobs on files run in processes of their own, whose peak memory includes the libraries.
"""

import multiprocessing
import sys
import tempfile
import time
import timeit
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.sparse
from harness import (
    describe_machine,
    exact_eigenvalues,
    in_turn,
    peak_resident_megabytes,
    verdict,
    worst_error,
)


def compare(jobs, arguments, rounds):
    """Each job's median seconds, peak megabytes and eigenvalues."""
    runs = {name: [] for name in jobs}
    for name, job in [*jobs.items()] * rounds:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            runs[name].append(pool.apply(job, arguments))
    medians = {name: sorted(found, key=lambda run: run[0])[rounds // 2] for name, found in runs.items()}
    for name, (seconds, peak, _) in medians.items():
        print(f"    {name:32}{seconds:7.2f} s {peak:7.0f} MB", flush=True)
    return [*medians.values()]


def shrink_by_blocks(folder, count):
    from arraypca import PCA

    start, path = time.perf_counter(), folder / "vectors.parquet"
    pca = PCA(count).fit(path)
    out = np.lib.format.open_memmap(folder / "ours.npy", "w+", "float16", (pca.n_samples_, count))
    pca.transform(path, out=out)
    return time.perf_counter() - start, peak_resident_megabytes(), pca.explained_variance_


def shrink_in_memory(folder, count):
    import pyarrow.parquet
    from sklearn.decomposition import PCA

    start = time.perf_counter()
    column = pyarrow.parquet.read_table(folder / "vectors.parquet", columns=["vector"])["vector"]
    rows = np.concatenate([chunk.flatten().to_numpy().reshape(len(chunk), -1) for chunk in column.chunks])
    del column
    pca = PCA(count)
    np.save(folder / "theirs.npy", pca.fit_transform(rows).astype("float16"))
    return time.perf_counter() - start, peak_resident_megabytes(), pca.explained_variance_


def parquet(shrink):
    import pyarrow.parquet
    from data import correlated

    n_rows, width, count, step = 2_000_000 // shrink**2, 384, 64, 250_000 // shrink**2
    print(f"Parquet: {n_rows:,} × {width} float32 → fit → {count} float16 columns in an npy file")
    schema = pyarrow.schema({"id": pyarrow.int64(), "vector": pyarrow.list_(pyarrow.float32())})
    rows = correlated(n_rows, width, "float32")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with pyarrow.parquet.ParquetWriter(folder / "vectors.parquet", schema) as writer:
            for start in range(0, n_rows, step):
                vectors = pyarrow.FixedSizeListArray.from_arrays(rows[start : start + step].ravel(), width)
                writer.write_table(pyarrow.table([np.arange(start, start + step), vectors], schema=schema))
        exact = exact_eigenvalues(rows, count)
        del rows, vectors
        jobs = {"arraypca": shrink_by_blocks, "pyarrow, then scikit-learn": shrink_in_memory}
        ours, theirs = compare(jobs, (folder, count), 3 if shrink == 1 else 1)
        scores = [np.load(folder / f"{who}.npy")[-1000:, :8].astype(float) for who in ("ours", "theirs")]
    print(
        f"    {theirs[0] / ours[0]:.2f}× as fast {verdict(theirs[0] / ours[0], 1.5)}; MB {verdict(ours[1], 600, False)}"
    )
    errors = "; ".join(f"{worst_error(run[2], exact):.0e}" for run in (ours, theirs))
    print(f"    eigenvalue errors {errors}. The scores differ by {np.ptp(scores, 0).max():.0e}")


def clip_sparse(path, count):
    from arraypca import PCA

    warnings.simplefilter("ignore")  # Of genes that no cell has.
    counts, pca = scipy.sparse.load_npz(path), PCA(count, standardize=True, clip=10)
    start = time.perf_counter()
    pca.fit_transform(counts)
    return time.perf_counter() - start, peak_resident_megabytes(), pca.explained_variance_


def clip_by_scanpy(path, count):
    import scanpy

    warnings.simplefilter("ignore")
    counts = scipy.sparse.load_npz(path)
    for rows in (counts[: 4 * count], counts):  # The first round compiles its kernels.
        cells, start = scanpy.AnnData(rows), time.perf_counter()
        scanpy.pp.scale(cells, max_value=10)
        scanpy.pp.pca(cells, count, svd_solver="arpack")
    return time.perf_counter() - start, peak_resident_megabytes(), cells.uns["pca"]["variance"]


def clip(shrink):
    from data import single_cell

    counts = single_cell(100_000 // shrink, 2000 // min(shrink, 10), "float32", 0.08)
    print(f"clip=10, fit and scores: {counts.shape} float32, {counts.nnz:,} values, k = 50")
    jobs = {"arraypca": clip_sparse}
    if find_spec("scanpy") and shrink == 1:
        jobs["scanpy's scale and pca"] = clip_by_scanpy
    with tempfile.TemporaryDirectory() as folder:
        scipy.sparse.save_npz(path := Path(folder) / "counts.npz", counts, compressed=False)
        ours, *peers = compare(jobs, (path, 50), 1)
    for theirs in peers:
        speed, memory = theirs[0] / ours[0], ours[1] / theirs[1]
        print(
            f"    {speed:.1f}× as fast {verdict(speed, 5)}; {memory:.2f} of the memory {verdict(memory, 0.25, False)}"
        )
        print(f"    eigenvalues differ by {worst_error(ours[2], theirs[2]):.0e}")


def module(shrink):
    import torch
    from data import correlated

    from arraypca import PCA

    linear, ordinary = torch.nn.Linear(384, 64), torch.from_numpy(correlated(4096, 384, "float32"))
    for kind, rows in {"ordinary means": ordinary, "means of 1,000 deviations": ordinary + 100}.items():
        ours = PCA(64).fit(rows).projection().to_torch()
        for n_rows, calls in ((1, 2000 // shrink), (4096, 50 // shrink)):
            contenders = {
                name: partial(timeit.timeit, partial(layer, rows[:n_rows]), number=calls)
                for name, layer in {"module": ours, "nn.Linear": linear}.items()
            }
            with torch.inference_mode():
                mine, theirs = (1e6 * each / calls for each in in_turn(contenders, 2)[0].values())
            print(
                f"the module, {n_rows:,} × 384 → 64, {kind}: {mine:.1f} µs, nn.Linear {theirs:.1f} µs; "
                f"{mine / theirs:.2f}× as long {verdict(mine / theirs, 1.5, False)}"
            )


if __name__ == "__main__":
    print(describe_machine("pyarrow", "torch", "scanpy"))
    parts = {"parquet": parquet, "clip": clip, "module": module}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name](50 if "--quick" in sys.argv else 1)
