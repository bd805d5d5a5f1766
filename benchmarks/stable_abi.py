"""What the stable ABI costs: python benchmarks/stable_abi.py [--quick] [case ...]

It builds the extension again for this Python alone, and lets the two take turns on the cases of cpu.py. The stable
build runs twice, and the difference between those is the noise.
"""

import argparse
import importlib.util
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, permutations
from pathlib import Path

from cpu import CASES, data_for
from harness import describe_machine, verdict

from arraypca import PCA
from arraypca._kernels import extension


def build_for_this_python(folder):
    command = ["setup.py", "-q", "build_ext", "--undef", "Py_LIMITED_API", "-b", folder, "-t", folder]
    project = Path(__file__).parents[1]
    subprocess.run([sys.executable, *command], cwd=project, check=True, stdout=subprocess.DEVNULL)
    spec = importlib.util.spec_from_file_location("_compiled", next(Path(folder).rglob("_compiled.*")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def compare(name, run, builds, seconds):
    """Ratios within each round, in every order, since the machine drifts by more than the target."""
    rounds, deadline = [], time.perf_counter() + seconds
    run()
    for order in cycle(permutations(builds)):
        rounds.append({})
        for build in order:
            extension._compiled = builds[build]
            start = time.perf_counter()
            run()
            rounds[-1][build] = time.perf_counter() - start
        if len(rounds) % 6 == 0 and time.perf_counter() > deadline:
            break
    cost, noise = (
        statistics.median(times["stable"] / times[other] for times in rounds) for other in ("own", "again")
    )
    print(
        f"{name:28}{len(rounds):7} rounds {cost:7.3f}× {verdict(cost, 1.03, False)}; noise {noise:.3f}×",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--quick", action="store_true", help="one tiny case, to check that the script runs")
    parser.add_argument("--seconds", type=float, default=15, help="for each case; more gives less noise")
    options = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        stable = extension._compiled
        builds = {"stable": stable, "own": build_for_this_python(folder), "again": stable}
        seconds = 0 if options.quick else options.seconds
        for name in options.cases or (["small"] if options.quick else CASES):
            rows, pca = data_for(CASES[name]), PCA(CASES[name].count)
            compare(f"{name}, fit", partial(pca.fit, rows), builds, seconds)
            if CASES[name].standardized_target:
                compare(f"{name}, transform", partial(pca.transform, rows), builds, seconds / 2)
