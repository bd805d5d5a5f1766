"""Sections that run the CUDA tests, plainly and under NVIDIA's compute-sanitizer."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress

import psutil
from gpu_bench import TESTS
from gpu_runner import ABSENT, OUT_OF_TIME

KERNELS = TESTS / "backends" / "cuda" / "test_fused_kernels.py"
ON_SIMULATOR = [KERNELS, "-m", "simulated", "-k", "float16_is and forwards"]
# An interrupted pytest still prints the tracebacks of what has failed, if it is given the time.
_SECONDS_TO_REPORT = 4
# A test's line in verbose output, with xdist and without.
_OUTCOME = re.compile(
    r"^(?:\[gw\d+\] \[.*?\]|\S+::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL)\b.*", re.MULTILINE
)


def tests(bench):
    selection = [TESTS, "-m", "cuda", "--continue-on-collection-errors"]
    if importlib.util.find_spec("xdist"):
        # Most of the time goes to compiling kernels. Each worker needs a CUDA context and its memory.
        workers = min(12, os.cpu_count(), max(1, bench.backend.free_bytes() // (4 * 2**30)))
        selection += ["-n", workers]
    _pytest(bench, "CUDA tests", ON_SIMULATOR if bench.simulated else selection, bench.report.seconds_left())


def sanitizer(bench):
    if bench.simulated:
        _pytest(bench, "without the sanitizer", ON_SIMULATOR, bench.report.seconds_left())
        return
    program = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if not program:
        bench.record(ABSENT, {"compute-sanitizer": "not on the PATH"})
        return
    # The tools are slow, so one width of each kind: tiny, ragged, a full panel, and wider than that.
    selection = [KERNELS, "-m", "cuda", "-k", "awkward and forwards and (-3- or -33- or -128- or -129-)"]
    ours = "regex=^(centre|moments|project)$"
    for tool, share in (("memcheck", 0.5), ("racecheck", 1)):
        wrapper = [program, "--tool", tool, "--error-exitcode", "1", "--kernel-name", ours]
        _pytest(bench, tool, selection, share * bench.report.seconds_left(), wrapper)


def _pytest(bench, title, selection, seconds, wrapper=()):
    command = [*wrapper, sys.executable, "-m", "pytest", "-v", "-rfE", "--tb=short", "--color=no", *selection]
    backends = "cupy-simulated" if bench.simulated else "cupy"
    environment = {**os.environ, "ARRAYPCA_TEST_BACKENDS": backends, "PYTHONUNBUFFERED": "1"}
    code, output = _run(list(map(str, command)), environment, seconds)
    outcomes = list(_OUTCOME.finditer(output))
    counts = Counter(match[1].lower() for match in outcomes)
    bench.record(title, {"passed": 0, **counts, "finished": code is not None})
    failed = [match[0] for match in outcomes if match[1] in ("FAILED", "ERROR")]
    # The sanitizer's exit status is lost if it is stopped, but its findings are not.
    findings = re.findall(r"========= (?:Invalid|Error|Program hit).*", output)
    if failed or findings or code or (code == 0 and not counts["passed"]):
        rest = re.sub(r"(?m)^(\S+::\S+)? *\n", "", _OUTCOME.sub("", output))
        bench.report.fail(
            "\n".join([f"{title}: status {code}", *failed[:200], *findings[:20], rest[-20_000:]])
        )
    if code is None:
        bench.report.fail(f"{title}: stopped after {len(outcomes)} tests", OUT_OF_TIME)


def _run(command, environment, seconds):
    """The exit status, which is None if it had to be stopped, and the output."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, cwd=TESTS.parent)
        try:
            code = process.wait(max(0, seconds - _SECONDS_TO_REPORT - 1))
        except subprocess.TimeoutExpired:
            code = None
            _stop(process)
        log.seek(0)
        return code, log.read().decode(errors="replace")


def _stop(process):
    members = psutil.Process(process.pid).children(recursive=True)
    for member in (process, *members):
        with suppress(psutil.NoSuchProcess):
            member.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_REPORT)
    for member in (process, *members):
        with suppress(psutil.NoSuchProcess):
            member.kill()
