"""The worst case: random jobs beside scikit-learn. python benchmarks/sweep.py [--seed N] [--jobs N] [--quick] [job ...]

Targets: no slower than its fastest exact solver, and no slower than its default. Where that default is over 1% wrong,
half its speed is enough.
"""

import argparse
import math
import statistics
import time
from typing import NamedTuple

import numpy as np
import sklearn.decomposition
from data import correlated, noise, single_cell, sparse_rows
from harness import describe_machine, verdict, worst_error

from arraypca import PCA

# The largest job: its values, dense or stored; and the shorter side, if a share calls for every eigenvalue.
MOST_VALUES, MOST_STORED, LONGEST_SIDE_FOR_SHARE = 5e7, 1e7, 3000
# An exact solver of scikit-learn's is left out where its operations are this many times those of another.
HOPELESS = 6


class Job(NamedTuple):
    n_rows: int
    n_columns: int
    dtype: str
    spectrum: str
    density: float | None
    count: int | float

    def __str__(self):
        kind = "dense" if self.density is None else f"{self.density:.1%} filled"
        return f"{self.n_rows:,} × {self.n_columns:,} {self.dtype}, {kind}, {self.spectrum}, k = {self.count}"

    def data(self):
        if self.density is None:
            return (correlated if self.spectrum == "falling" else noise)(*self[:3])
        return (sparse_rows if self.spectrum == "falling" else single_cell)(*self[:3], self.density)


def draw(rng, shrink):
    def log_uniform(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    while True:
        n_rows, n_columns = int(log_uniform(200, 10**6)), int(log_uniform(20, 50_000))
        dtype, spectrum = str(rng.choice(["float32", "float64"])), str(rng.choice(["falling", "flat"]))
        density = log_uniform(0.005, 0.1) if rng.random() < 0.3 else None
        smaller, values = min(n_rows, n_columns), n_rows * n_columns * shrink
        count = int(log_uniform(2, min(smaller / 2, 200)))
        if rng.random() < 0.2:
            count = float(rng.choice([0.5, 0.8, 0.95]))
            # scikit-learn takes a share of sparse data only through the covariance.
            if (smaller if density is None else n_columns) > LONGEST_SIDE_FOR_SHARE:
                continue
        fits = (
            values <= MOST_VALUES
            if density is None
            else values * density <= MOST_STORED and values <= 6 * MOST_VALUES
        )
        if fits and (density is None or density * n_columns >= 2):
            return Job(n_rows, n_columns, dtype, spectrum, density, count)


def exact_solvers(job):
    """Those of scikit-learn's that take the job, and might be its fastest. The costs are rough, and in its favour."""
    n, d, stored = job.n_rows, job.n_columns, job.n_rows * job.n_columns * (job.density or 1)
    costs = {"covariance_eigh": stored * d * (1 if job.density is None else 200 * job.density) + 8 * d**3}
    if job.density is None:
        costs["full"] = 8 * n * d * min(n, d) + 12 * min(n, d) ** 3
    if isinstance(job.count, int):
        costs["arpack"] = (50 + 6 * job.count) * (
            stored * (40 if job.density is None else 300) + 50 * min(n, d) * job.count
        )
    return [name for name, cost in costs.items() if cost <= HOPELESS * min(costs.values())]


def timed(fit, seconds):
    """The median of the calls that fit into this time, after a first one that counts only if it takes all of it."""
    time.sleep(seconds / 3)  # Until the last library's idle threads have stopped.
    times = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        fitted = fit()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), fitted


def run(job, seconds):
    """Our speed over that of the fastest exact solver and of the default; and whether that was over 1% wrong."""
    rows = job.data()

    def theirs(solver):
        return timed(
            lambda: sklearn.decomposition.PCA(job.count, svd_solver=solver, random_state=0).fit(rows), seconds
        )

    our_seconds, ours = timed(lambda: PCA(job.count).fit(rows), seconds)
    peers = {name: theirs(name) for name in exact_solvers(job)}
    fastest = min(peers, key=lambda name: peers[name][0])
    has_default = job.density is None or isinstance(job.count, int)
    default_seconds, default = theirs("auto") if has_default else peers[fastest]
    kept = min(ours.n_components_, *(fit.n_components_ for fit in (default, peers[fastest][1])))
    difference, error = (
        worst_error(fit.explained_variance_, ours.explained_variance_[:kept])
        for fit in (peers[fastest][1], default)
    )
    ratios = peers[fastest][0] / our_seconds, default_seconds / our_seconds
    missed = ratios[0] < 1 or ratios[1] < (0.5 if error > 0.01 else 1)
    print(
        f"{job!s:66}{ours.solver_:11}{our_seconds * 1e3:8.1f} ms;{ratios[0]:6.2f}× {fastest} ({difference:.0e});"
        f"{ratios[1]:6.2f}× default ({error:.0e}){'  MISSED' if missed else ''}",
        flush=True,
    )
    return *ratios, error > 0.01


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="the numbers of the jobs to run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=60)
    parser.add_argument(
        "--quick", action="store_true", help="a few tiny jobs, only to check that the script runs"
    )
    options = parser.parse_args()
    print(describe_machine())
    print("In brackets: the largest relative difference from our eigenvalues.")
    rng = np.random.default_rng(options.seed)
    jobs = [draw(rng, 1000 if options.quick else 1) for _ in range(6 if options.quick else options.jobs)]
    results = []
    for number in options.only or range(len(jobs)):
        print(f"{number:2} ", end="")
        results.append(run(jobs[number], 0 if options.quick else 0.4))
    for title, ratios, target in (
        ("its fastest exact solver", [exact for exact, _, _ in results], 1),
        ("its default, where that is right", [ratio for _, ratio, wrong in results if not wrong], 1),
        ("its default, where that is over 1% wrong", [ratio for _, ratio, wrong in results if wrong], 0.5),
    ):
        if ratios:
            summary = f"median {statistics.median(ratios):.2f}×, worst {min(ratios):.2f}×"
            print(f"Beside {title}, in {len(ratios)} jobs: {summary} {verdict(min(ratios), target)}")


if __name__ == "__main__":
    main()
