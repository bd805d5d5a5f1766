"""The GPU command: tests a card, and measures arraypca beside its peers, within a time budget.

Each section runs in its own process and saves its results as they come. The exit status is 1 if one raised,
crashed, ran out of time or found a wrong result of ours. A missed speed target is only reported. It needs no
network. --quick checks the script on the CUDA simulator; that is not a GPU, so it reports no times.

Targets on an H100 or H200:

- Resident 10⁷ × 32 and 10⁷ × 100: twice as fast as the fastest exact peer, and within twice the longer of one read
  and the bare product.
- Resident 10⁶ × 1,024: no exact peer faster.
- Host data: 60% of the pinned upload rate, 1.5 times as fast as cupy.asarray followed by the fastest peer, in at
  most 2 GB of device memory.
"""

import argparse
import faulthandler
import os
import pkgutil
import signal
import sys
from pathlib import Path

from gpu_runner import Report, run_sections

#: Percent of the budget, and the function, most telling first. The first also pays for cold caches.
SECTIONS = {
    "resident": (13, "gpu_fits:resident"),
    "host": (8, "gpu_host:usual"),
    "tests": (23, "gpu_checks:tests"),
    "tensors": (5, "gpu_uses:tensors"),
    "small": (4, "gpu_uses:small"),
    "transform": (5, "gpu_uses:transform"),
    "streams": (5, "gpu_uses:streams"),
    "sparse": (6, "gpu_uses:sparse"),
    "wide": (4, "gpu_fits:wide"),
    "ceilings": (3, "gpu_card:ceilings"),
    "standardized": (7, "gpu_fits:standardized"),
    "host-large": (7, "gpu_host:large"),
    "choices": (5, "gpu_card:choices"),
    "sanitizer": (5, "gpu_checks:sanitizer"),
}
# On the simulator the budget only catches a hang, and must leave g++ the time to compile every kernel.
BUDGET, SIMULATED_BUDGET = 470, 3600
ENVIRONMENT = {
    "SCIPY_ARRAY_API": "1",  # scikit-learn's dispatch needs it before SciPy is imported.
    # With TF32 no peer would be exact. NVIDIA's containers switch it on.
    "CUPY_TF32": "0",
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0",
}


def positive(text):
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def parse():
    listed = "\n".join(f"  {name:<14}{share:>3}%" for name, (share, _) in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections, with their shares of the budget:\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="only these, in this order, share the budget")
    add("--output", type=Path, default=Path("gpu-results.json"), metavar="FILE", help="default: %(default)s")
    add("--budget", type=positive, metavar="SECONDS", help=f"for the whole command; default: {BUDGET}")
    add("--host-gb", type=positive, default=8, metavar="GB", help="at most, in host; default: 8")
    add("--large-host-gb", type=positive, default=16, metavar="GB", help="in host-large; default: 16")
    add("--quick", action="store_true", help="run on the CUDA simulator")
    add("--inside", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    return options


def run_here(name, options):
    faulthandler.enable()
    report = Report(options.output, name)
    with report.guard(name):
        from gpu_bench import Bench

        # Before the section's own imports, since the simulator must start ahead of CuPy.
        bench = Bench(report, options)
        pkgutil.resolve_name(SECTIONS[name][1])(bench)


def main():
    options = parse()
    if options.inside:
        run_here(options.inside, options)
        return 0
    os.environ.update(ENVIRONMENT)
    for name in ("ARRAYPCA_BACKEND", "ARRAYPCA_KERNELS"):  # They would change what a contender's name means.
        os.environ.pop(name, None)
    # As an exception, it stops the running section too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    passed = run_sections(
        {name: SECTIONS[name][0] for name in options.sections or SECTIONS},
        lambda name: [sys.executable, __file__, "--inside", name, *sys.argv[1:]],
        options.budget or (SIMULATED_BUDGET if options.quick else BUDGET),
        options.output,
    )
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
