"""Is "auto" close to our best solver? python benchmarks/solver_choice.py [--quick]

Each solver's estimate is printed beside its time, which is how the rates in solvers/choice.py are set.
"""

import sys
from functools import partial

from cpu import sparse_rows
from harness import correlated, describe_machine, in_turn, verdict

from arraypca._core import pipeline
from arraypca._core.problem import Request
from arraypca._core.solvers.choice import Job, estimate
from arraypca._sources import open_source

# Rows, columns, components, type and, for sparse data, density.
JOBS = [
    (100_000, 300, 5, "float32", None),
    (30_000, 1000, 5, "float32", None),
    (30_000, 1000, 100, "float32", None),
    (20_000, 2000, 10, "float32", None),
    (20_000, 2000, 100, "float32", None),
    (10_000, 1500, 10, "float64", None),
    (2000, 2000, 20, "float64", None),
    (2000, 2000, 300, "float32", None),
    (1200, 1500, None, "float64", None),
    (1000, 1000, 10, "float64", None),
    (2000, 10_000, 10, "float32", None),
    (2000, 10_000, 100, "float32", None),
    (500, 30_000, 5, "float64", None),
    (100_000, 300, 20, "float64", 0.01),
    (100_000, 500, 20, "float32", 0.1),
    (50_000, 1500, 100, "float64", 0.005),
    (50_000, 2000, 10, "float32", 0.02),
    (60_000, 1200, 30, "float32", 0.05),
    (40_000, 2500, 60, "float32", 0.04),
    (40_000, 1000, 60, "float64", 0.08),
]


def fit(rows, count, solver):
    return pipeline.fit(open_source(rows), Request(count, solver=solver)).model.solver


def main(shrink):
    print(describe_machine())
    worst = 1.0
    for n_rows, n_columns, count, dtype, density in JOBS:
        n_rows, n_columns, count = n_rows // shrink, n_columns // shrink, count and max(1, count // shrink)
        rows = (
            sparse_rows(n_rows, n_columns, density, dtype)
            if density
            else correlated(n_rows, n_columns, dtype)
        )
        costs = estimate(Job(n_rows, n_columns, count, dtype, density))
        cheapest = min(cost.seconds for cost in costs.values())
        near = [name for name, cost in costs.items() if cost.seconds < 4 * cheapest]
        chosen = fit(rows, count, "auto")
        times = in_turn({name: partial(fit, rows, count, name) for name in {*near, chosen}}, 0)[0]
        ratio = times[chosen] / min(times.values())
        worst = max(worst, ratio)
        shown = ", ".join(
            f"{name} {times[name]:.2f} s (estimate {costs[name].seconds:.2f})" for name in sorted(times)
        )
        print(
            f"{n_rows:,} × {n_columns:,} {dtype} k={count} density={density}: {chosen} {ratio:.2f}×; {shown}",
            flush=True,
        )
    print(f"auto over the best solver, at worst: {worst:.2f}× {verdict(worst, 1.3, False)}")


if __name__ == "__main__":
    main(20 if "--quick" in sys.argv else 1)
