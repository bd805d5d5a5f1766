"""arraypca beside its peers on the CPU: python benchmarks/cpu.py [--quick] [case ...]"""

import argparse
import importlib.util
import pickle
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse
import sklearn.decomposition
from data import correlated, graded, graph_laplacian, image_cube, noise, single_cell, sparse_rows, tf_idf
from harness import (
    describe_machine,
    exact_eigenvalues,
    floor_seconds,
    in_turn,
    on_portable_kernels,
    peak_megabytes,
    peak_rate,
    read_rate,
    verdict,
    worst_error,
)
from sklearn.preprocessing import StandardScaler

from arraypca import PCA, TruncatedSVD

OURS, THEIRS = "arraypca", "scikit-learn"


class Case(NamedTuple):
    n_rows: int
    n_columns: int
    dtype: str
    count: int | None
    target: float
    make: Callable = correlated
    #: Targets for standardizing and for `transform`. Cases that have them also time the other peers.
    standardized_target: float | None = None
    transform_target: float = 1


CASES = {
    "narrow": Case(4_000_000, 16, "float64", 4, 4.5, standardized_target=10, transform_target=3),
    "fifty": Case(2_000_000, 50, "float32", 10, 3.3),
    "tall": Case(
        1_000_000,
        100,
        "float32",
        10,
        2 if sys.platform == "win32" else 2.2,
        standardized_target=8,
        transform_target=2,
    ),
    "medium": Case(400_000, 256, "float32", 20, 1.6),
    "embeddings": Case(200_000, 768, "float32", 64, 1.3, standardized_target=3.5),
    "small": Case(569, 30, "float64", 2, 1.5, standardized_target=2),
    "many-components": Case(100_000, 1536, "float32", 256, 5),
    "wide": Case(1000, 50_000, "float32", 20, 3),
    "large": Case(20_000, 4096, "float32", 50, 1.3),
    "all-components": Case(5000, 2000, "float64", None, 3),
    "ill-conditioned": Case(1_000_000, 100, "float32", None, 4, graded),
    "image": Case(262_144, 200, "uint16", 10, 2, image_cube),
    "sparse": Case(100_000, 2000, "float32", 50, 3, partial(sparse_rows, density=0.05)),
    "cells-tall": Case(100_000, 2000, "float32", 50, 4, partial(single_cell, density=0.08)),
    "cells-wide": Case(30_000, 20_000, "float32", 50, 2.5, partial(single_cell, density=0.04)),
    "noise-square": Case(9000, 9000, "float32", 12, 0.6, noise),
    "noise-many": Case(6000, 5000, "float32", 50, 0.6, noise),
    "noise-small": Case(1000, 1000, "float32", 12, 1, noise),
}


def data_for(case, shrink=1):
    return case.make(case.n_rows // shrink, case.n_columns, case.dtype)


def scanpy_peer(rows, count):
    def scanpy():
        import scanpy

        return scanpy.pp.pca(rows, count, return_info=True)[3]

    return {"scanpy, with scores": scanpy} if importlib.util.find_spec("scanpy") else {}


def other_peers(rows, count):
    """Each gives its eigenvalues with the divisor n - 1."""
    n_rows, n_columns = rows.shape

    def intelex():
        from sklearnex.decomposition import PCA

        return PCA(count).fit(rows).explained_variance_

    def faiss():
        import faiss

        pca = faiss.PCAMatrix(n_columns, count)
        pca.max_points_per_d = n_rows  # By default it trains on a sample.
        pca.train(rows.astype("float32", copy=False))
        return faiss.vector_to_array(pca.eigenvalues) / (n_rows - 1)

    def torch_exact():
        import torch

        return torch.linalg.eigh(torch.cov(torch.from_numpy(rows).T))[0].flip(0).numpy()

    def torch_lowrank():
        import torch

        return torch.pca_lowrank(torch.from_numpy(rows), q=min(count + 6, n_columns))[1].numpy() ** 2 / (
            n_rows - 1
        )

    peers = [("sklearnex", "scikit-learn-intelex", intelex), ("faiss", "faiss", faiss)]
    peers += [("torch", "torch cov + eigh", torch_exact), ("torch", "torch.pca_lowrank", torch_lowrank)]
    return {name: run for module, name, run in peers if importlib.util.find_spec(module)}


def compare(title, contenders, exact, target, seconds, burst=1, before=lambda: None):
    times, results = in_turn(contenders, seconds, rest=0.15 if seconds else 0, burst=burst, before=before)
    print(f"  {title}")
    for name, run in contenders.items():
        is_fit = exact is not None and results[name].ndim == 1
        error = f"error {worst_error(results[name], exact):.0e}" if is_fit else ""
        memory = f"{peak_megabytes(run):7.0f} MB" if name in (OURS, THEIRS) else ""
        ratio = times[name] / times[OURS]
        note = verdict(ratio, target) if name == THEIRS else ""
        print(
            f"    {name:24}{times[name] * 1e3:10.3f} ms {ratio:6.2f}× {memory:11} {error:12}{note}",
            flush=True,
        )
    return times[OURS]


def fits(rows, count, their_solver="auto"):
    theirs = sklearn.decomposition.PCA(count, svd_solver=their_solver, random_state=0)
    return {
        OURS: lambda: PCA(count).fit(rows).explained_variance_,
        THEIRS: lambda: theirs.fit(rows).explained_variance_,
    }


def run_case(name, case, seconds):
    rows, count = data_for(case), case.count
    burst = 100 if seconds and rows.size < 10**6 else 1
    ours, sparse = PCA(count).fit(rows), scipy.sparse.issparse(rows)
    filled = f", {rows.nnz / np.prod(rows.shape):.1%} filled" if sparse else ""
    print(
        f"{name}: {case.n_rows:,} × {case.n_columns:,} {case.dtype}{filled}, k = {count or 'all'} ({ours.solver_})"
    )
    contenders = fits(rows, count, "full" if case.make is graded else "auto")
    contenders[f"{OURS}, portable"] = partial(on_portable_kernels, contenders[OURS])
    if case.standardized_target:
        contenders |= other_peers(rows, count)
    if name.startswith("cells"):
        contenders[f"{OURS}, with scores"] = lambda: PCA(count).fit_transform(rows)
        contenders |= scanpy_peer(rows, count)
    our_seconds = compare("fit", contenders, exact_eigenvalues(rows, count), case.target, seconds, burst)
    if not sparse and ours.solver_ != "krylov":
        floor = floor_seconds(rows)
        print(f"    {'floor':24}{floor * 1e3:10.3f} ms {floor / our_seconds:6.2f}×")
    if not case.standardized_target:
        return
    theirs = sklearn.decomposition.PCA(count, random_state=0).fit(rows)
    transforms = {OURS: lambda: ours.transform(rows), THEIRS: lambda: theirs.transform(rows)}
    compare(
        "transform (memory includes the output)", transforms, None, case.transform_target, seconds / 2, burst
    )
    standardized = {
        OURS: lambda: PCA(count, standardize=True).fit(rows).explained_variance_,
        # StandardScaler divides by n, and PCA by n - 1.
        THEIRS: lambda: (
            theirs.fit(StandardScaler().fit_transform(rows)).explained_variance_ * (1 - 1 / len(rows))
        ),
    }
    exact = exact_eigenvalues(rows, count, standardize=True)
    compare("standardized fit", standardized, exact, case.standardized_target, seconds / 2, burst)


def pipeline(shrink):
    print("pipeline: the tall case straight after a BLAS call, whose idle threads still spin")
    rows, square = data_for(CASES["tall"], shrink), np.ones((500, 500))
    compare("fit", fits(rows, 10), None, 1.5, 6 / shrink, before=lambda: square @ square)


def one_row(shrink):
    print("one-row: the small case")
    rows = data_for(CASES["small"])
    models = {OURS: PCA(2).fit(rows), THEIRS: sklearn.decomposition.PCA(2).fit(rows)}
    transforms = {name: partial(model.transform, rows[:1]) for name, model in models.items()}
    compare("transform", transforms, None, 4, 3 / shrink, burst=1000 // shrink)


def variants(shrink):
    print("variants: time over that of the plain fit, and extra memory")
    for name in ("narrow", "tall", "embeddings"):
        rows, count = data_for(CASES[name], shrink), CASES[name].count
        weights = np.random.default_rng(0).uniform(0.5, 2, len(rows))
        runs_and_targets = {
            "plain": (partial(PCA(count).fit, rows), None),
            "standardized": (partial(PCA(count, standardize=True).fit, rows), 1.1),
            "weighted": (partial(PCA(count).fit, rows, sample_weight=weights), 1.3),
            "F order": (partial(PCA(count).fit, np.asfortranarray(rows)), 1.3),
            "strided": (partial(PCA(count).fit, np.repeat(rows, 2, axis=1)[:, ::2]), None),
            "int64": (partial(PCA(count).fit, (rows * 1000).astype("int64")), None),
        }
        times = in_turn(
            {key: run for key, (run, _) in runs_and_targets.items()}, 10 / shrink, rest=0.15 / shrink
        )[0]
        for variant, (run, target) in runs_and_targets.items():
            ratio, peak = times[variant] / times["plain"], peak_megabytes(run)
            print(
                f"    {name:12}{variant:14}{times[variant] * 1e3:8.0f} ms {ratio:5.2f}× "
                f"{verdict(ratio, target, False) if target else '':24}{peak:4.0f} MB {verdict(peak, 100, False)}"
            )


def scaling(shrink):
    print("scaling: ten times the rows, 100 float32 columns")
    rows = correlated(5_000_000 // shrink, 100, "float32")
    runs = {len(part): lambda part=part: PCA(10).fit(part) for part in (rows[: len(rows) // 10], rows)}
    for n_rows, seconds in in_turn(runs, 3 / shrink)[0].items():
        print(f"    {n_rows:12,} rows{seconds * 1e3:8.0f} ms{peak_megabytes(runs[n_rows]):6.1f} MB")


def huge_sparse(shrink):
    rows = sparse_rows(200_000 // shrink, 100_000 // shrink, "float64", 5e-4 * shrink)
    pca = PCA(20)
    seconds, peak = in_turn({OURS: lambda: pca.fit(rows)}, 0)[0][OURS], peak_megabytes(lambda: pca.fit(rows))
    print(f"huge-sparse: CSR {rows.shape}, {rows.nnz:,} values, k = 20 ({pca.solver_})")
    print(f"    {seconds:.1f} s, {peak:.0f} MB {verdict(peak, 1000, False)}")


def pickles(shrink):
    print("pickles: the size of a wide fit's, over that of scikit-learn's")
    for n_rows, n_columns, dtype, count in (
        (30, 20_000, "float64", 2),
        (30, 20_000, "float32", 2),
        (6000, 5000, "float32", 50),
    ):
        rows = correlated(max(n_rows // shrink, 30), max(n_columns // shrink, 30), dtype)
        ours, theirs = (
            len(pickle.dumps(kind(min(count, 29) if shrink > 1 else count).fit(rows)))
            for kind in (PCA, sklearn.decomposition.PCA)
        )
        size = f"{ours / 1e6:.2f} MB, {ours / theirs:.2f}×"
        print(f"    {rows.shape} {dtype}, k = {count}: {size} {verdict(ours / theirs, 2, False)}")


def text(shrink):
    rows, count = tf_idf(30_000 // shrink, 30_000 // shrink, "float64"), 100 if shrink == 1 else 5
    print(f"text: TruncatedSVD({count}).fit_transform of TF-IDF {rows.shape}, {rows.nnz:,} values")

    def squares(kind, **options):
        svd = kind(count, random_state=0, **options)
        svd.fit_transform(rows)
        return svd.singular_values_**2

    contenders = {
        OURS: partial(squares, TruncatedSVD),
        THEIRS: partial(squares, sklearn.decomposition.TruncatedSVD, algorithm="arpack"),
        f"{THEIRS}, default": partial(squares, sklearn.decomposition.TruncatedSVD),
        f"{OURS}, arpack": partial(squares, TruncatedSVD, algorithm="arpack"),
    }
    compare(
        "beside ARPACK, which also gives the exact values", contenders, contenders[THEIRS](), 2, 6 / shrink
    )


def graph(shrink):
    rows = graph_laplacian(15_000 // shrink)
    print(f"graph: TruncatedSVD(3).fit of a normalized Laplacian {rows.shape}, {rows.nnz:,} values")

    def squares(kind, algorithm):
        return kind(3, algorithm=algorithm, random_state=0).fit(rows).singular_values_ ** 2

    contenders = {
        OURS: partial(squares, TruncatedSVD, "randomized"),
        THEIRS: partial(squares, sklearn.decomposition.TruncatedSVD, "arpack"),
        f"{OURS}, arpack": partial(squares, TruncatedSVD, "arpack"),
    }
    compare("beside ARPACK", contenders, contenders[THEIRS](), 1, 6 / shrink)


OTHERS = {
    "text": text,
    "graph": graph,
    "pipeline": pipeline,
    "one-row": one_row,
    "variants": variants,
    "scaling": scaling,
    "huge-sparse": huge_sparse,
    "pickles": pickles,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join([*CASES, *OTHERS])}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, only to check that the script runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearnex|onedal|daal4py")
    print(describe_machine("scikit-learn-intelex", "faiss-cpu", "torch", "scanpy"))
    print(
        f"Reads {read_rate() / 1e9:.0f} GB/s; multiplies float32 at {peak_rate('float32') / 1e9:.0f} GFLOP/s"
    )
    for name in options.cases or [*CASES, *OTHERS]:
        if name in OTHERS:
            OTHERS[name](100 if options.quick else 1)
        elif options.quick:
            case = CASES[name]
            run_case(name, case._replace(n_rows=min(case.n_rows, 600), n_columns=min(case.n_columns, 300)), 0)
        else:
            run_case(name, CASES[name], 6)
