"""arraypca beside its peers on the CPU: python benchmarks/cpu.py [--quick] [case ...]"""

import argparse
import importlib.util
import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse
import sklearn.decomposition
from harness import (
    correlated,
    describe_machine,
    exact_eigenvalues,
    in_turn,
    peak_megabytes,
    verdict,
    worst_error,
)
from sklearn.preprocessing import StandardScaler

from arraypca import PCA

OURS, THEIRS = "arraypca", "scikit-learn"


class Case(NamedTuple):
    n_rows: int
    n_columns: int
    dtype: str
    count: int | None
    target: float
    #: The target when standardizing. Cases that have one also time `transform` and the other peers.
    standardized_target: float | None = None
    kind: str = "dense"


CASES = {
    "narrow": Case(4_000_000, 16, "float64", 4, 1.8, 10),
    "tall": Case(1_000_000, 100, "float32", 10, 1.6, 8),
    "embeddings": Case(200_000, 768, "float32", 64, 1.2, 3.5),
    "small": Case(569, 30, "float64", 2, 1, 2),
    "many-components": Case(100_000, 1536, "float32", 256, 5),
    "wide": Case(1000, 50_000, "float32", 20, 3),
    "large": Case(20_000, 4096, "float32", 50, 1.3),
    "all-components": Case(5000, 2000, "float64", None, 3),
    "ill-conditioned": Case(1_000_000, 100, "float32", None, 4, kind="graded"),
    "sparse": Case(100_000, 2000, "float32", 50, 1.5, kind="sparse"),
}


def sparse_rows(n_rows, n_columns, density, dtype):
    matrix = scipy.sparse.random_array((n_rows, n_columns), density=density, format="csr", dtype=dtype, rng=0)
    matrix.data *= (matrix.indices + 1.0) ** -0.5
    return matrix


def data_for(case):
    if case.kind == "sparse":
        return sparse_rows(case.n_rows, case.n_columns, 0.05, case.dtype)
    deviations = np.geomspace(1, 1e-3, case.n_columns) if case.kind == "graded" else None
    return correlated(case.n_rows, case.n_columns, case.dtype, deviations=deviations)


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


def compare(title, contenders, exact, target, seconds, burst):
    times, results = in_turn(contenders, seconds, rest=0.15 if seconds else 0, burst=burst)
    print(f"  {title}")
    for name, run in contenders.items():
        error = (
            ""
            if exact is None or results[name].ndim > 1
            else f"error {worst_error(results[name], exact):.0e}"
        )
        memory = f"{peak_megabytes(run):7.0f} MB" if name in (OURS, THEIRS) else ""
        ratio = times[name] / times[OURS]
        note = verdict(ratio, target) if name == THEIRS else ""
        print(
            f"    {name:22}{times[name] * 1e3:10.2f} ms {ratio:6.2f}× {memory:11} {error:12}{note}",
            flush=True,
        )


def run_case(name, case, seconds):
    rows, count = data_for(case), case.count
    burst = 100 if seconds and rows.size < 10**6 else 1
    solver = PCA(count).fit(rows).solver_
    print(f"{name}: {case.n_rows:,} × {case.n_columns:,} {case.dtype}, k = {count or 'all'} ({solver})")
    their_solver = "full" if case.kind == "graded" else "auto"
    theirs = sklearn.decomposition.PCA(count, svd_solver=their_solver, random_state=0)
    contenders = {
        OURS: lambda: PCA(count).fit(rows).explained_variance_,
        THEIRS: lambda: theirs.fit(rows).explained_variance_,
    }
    if case.standardized_target:
        contenders |= {**other_peers(rows, count), "floor: X.T @ X": lambda: rows.T @ rows}
    compare("fit", contenders, exact_eigenvalues(rows, count), case.target, seconds, burst)
    if not case.standardized_target:
        return
    ours = PCA(count).fit(rows)
    transforms = {OURS: lambda: ours.transform(rows), THEIRS: lambda: theirs.transform(rows)}
    compare("transform (memory includes the output)", transforms, None, 1, seconds / 2, burst)
    standardized = {
        OURS: lambda: PCA(count, standardize=True).fit(rows).explained_variance_,
        # StandardScaler divides by n, and PCA by n - 1.
        THEIRS: lambda: (
            theirs.fit(StandardScaler().fit_transform(rows)).explained_variance_ * (1 - 1 / len(rows))
        ),
    }
    exact = exact_eigenvalues(rows, count, standardize=True)
    compare("standardized fit", standardized, exact, case.standardized_target, seconds / 2, burst)


def layouts(shrink):
    print("layouts: extra memory of a fit")
    for case in list(CASES.values())[:3]:
        rows = correlated(case.n_rows // shrink, case.n_columns, case.dtype)
        arrangements = {
            "C": np.asarray,
            "F": np.asfortranarray,
            "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
            "int64": lambda rows: (rows * 1000).astype("int64"),
        }
        for layout, arrange in arrangements.items():
            data, pca = arrange(rows), PCA(case.count)
            seconds = in_turn({OURS: lambda data=data, pca=pca: pca.fit(data)}, 0)[0][OURS]
            peak = peak_megabytes(lambda data=data, pca=pca: pca.fit(data))
            print(
                f"    {data.shape!s:16}{layout:8}{seconds * 1e3:8.0f} ms{peak:6.0f} MB {verdict(peak, 100, False)}"
            )


def scaling(shrink):
    print("scaling: ten times the rows, 100 float32 columns")
    rows = correlated(5_000_000 // shrink, 100, "float32")
    fits = {len(part): lambda part=part: PCA(10).fit(part) for part in (rows[: len(rows) // 10], rows)}
    for n_rows, seconds in in_turn(fits, 3 / shrink)[0].items():
        print(f"    {n_rows:12,} rows{seconds * 1e3:8.0f} ms{peak_megabytes(fits[n_rows]):6.1f} MB")


def huge_sparse(shrink):
    rows = sparse_rows(200_000 // shrink, 100_000 // shrink, 5e-4 * shrink, "float64")
    pca = PCA(20)
    seconds, peak = in_turn({OURS: lambda: pca.fit(rows)}, 0)[0][OURS], peak_megabytes(lambda: pca.fit(rows))
    print(f"huge-sparse: CSR {rows.shape}, {rows.nnz:,} values, k = 20 ({pca.solver_})")
    print(f"    {seconds:.1f} s, {peak:.0f} MB {verdict(peak, 1000, False)}")


OTHERS = {"layouts": layouts, "scaling": scaling, "huge-sparse": huge_sparse}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join([*CASES, *OTHERS])}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, only to check that the script runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearnex|onedal|daal4py")
    print(describe_machine("scikit-learn-intelex", "faiss-cpu", "torch"))
    for name in options.cases or [*CASES, *OTHERS]:
        if name in OTHERS:
            OTHERS[name](100 if options.quick else 1)
        elif options.quick:
            case = CASES[name]
            run_case(name, case._replace(n_rows=min(case.n_rows, 600), n_columns=min(case.n_columns, 300)), 0)
        else:
            run_case(name, CASES[name], 6)
