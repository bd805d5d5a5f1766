"""Is "auto" close to our best solver? python benchmarks/solver_choice.py [--quick]

Each solver's estimate is printed beside its time, which is how the rates in _costs.py are set.
"""

import sys
from functools import partial

from data import correlated, flat, single_cell, sparse_rows
from harness import describe_machine, in_turn, verdict

from arraypca import _kernels as kernels
from arraypca._backends import HOST
from arraypca._core.fit import fit
from arraypca._core.request import Request
from arraypca._costs import Job, estimate
from arraypca._sources import open_source

# How the data is made, rows, columns, components, type and, for sparse data, density.
JOBS = [
    (correlated, 100_000, 300, 5, "float32"),
    (correlated, 30_000, 1000, 5, "float32"),
    (correlated, 30_000, 1000, 100, "float32"),
    (correlated, 20_000, 2000, 10, "float32"),
    (correlated, 20_000, 2000, 100, "float32"),
    (correlated, 10_000, 1500, 10, "float64"),
    (correlated, 2000, 2000, 20, "float64"),
    (correlated, 2000, 2000, 300, "float32"),
    (correlated, 1200, 1500, None, "float64"),
    (correlated, 1000, 1000, 10, "float64"),
    (correlated, 2000, 10_000, 10, "float32"),
    (correlated, 2000, 10_000, 100, "float32"),
    (correlated, 500, 30_000, 5, "float64"),
    (flat, 30_000, 1100, 10, "float32"),
    (flat, 20_000, 1900, 20, "float32"),
    (flat, 10_000, 1700, 10, "float64"),
    (flat, 8000, 3500, 15, "float32"),
    (flat, 1900, 11_000, 12, "float32"),
    (sparse_rows, 100_000, 300, 20, "float64", 0.01),
    (sparse_rows, 100_000, 500, 20, "float32", 0.1),
    (sparse_rows, 50_000, 1500, 100, "float64", 0.005),
    (sparse_rows, 50_000, 2000, 10, "float32", 0.02),
    (sparse_rows, 60_000, 1200, 30, "float32", 0.05),
    (sparse_rows, 40_000, 2500, 60, "float32", 0.04),
    (sparse_rows, 40_000, 1000, 60, "float64", 0.08),
    (single_cell, 50_000, 2000, 50, "float32", 0.08),
    (single_cell, 20_000, 3000, 30, "float32", 0.1),
    (single_cell, 10_000, 5000, 50, "float32", 0.05),
    (single_cell, 2700, 13_000, 50, "float32", 0.06),
    (single_cell, 30_000, 1500, 40, "float64", 0.25),
]


def solver_used(rows, count, solver):
    return fit(open_source(rows), Request(count, solver=solver))[0].solver


def main(shrink):
    print(describe_machine())
    worst = 1.0
    for make, n_rows, n_columns, count, dtype, *density in JOBS:
        n_rows, n_columns, count = n_rows // shrink, n_columns // shrink, count and max(1, count // shrink)
        rows = make(n_rows, n_columns, dtype, *density)
        job = Job(n_rows, n_columns, count, dtype, *density)
        costs = estimate(job._replace(compiled=kernels.are_compiled(HOST), flat=make in (flat, single_cell)))
        cheapest = min(cost.seconds for cost in costs.values())
        near = [name for name, cost in costs.items() if cost.seconds < 4 * cheapest]
        chosen = solver_used(rows, count, "auto")
        times = in_turn(
            {name: partial(solver_used, rows, count, name) for name in ["auto", *near]}, 0, rest=0.15 / shrink
        )[0]
        ratio = times.pop("auto") / min(times.values())
        worst = max(worst, ratio)
        shown = ", ".join(
            f"{name} {times[name]:.2f} s (estimate {costs[name].seconds:.2f})" for name in sorted(times)
        )
        print(
            f"{make.__name__} {n_rows:,} × {n_columns:,} {dtype} {density} k={count}: {chosen} {ratio:.2f}×; {shown}",
            flush=True,
        )
    print(f"auto over the best solver, at worst: {worst:.2f}× {verdict(worst, 1.3, False)}")


if __name__ == "__main__":
    main(20 if "--quick" in sys.argv else 1)
