"""The GPU command's runner, with sections that need no GPU."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
SECTION = """
import os, signal, subprocess, sys, time
from pathlib import Path

folder, path, name = sys.argv[1:]
sys.path.append(folder)
from gpu_runner import Report

report = Report(Path(path), name)
report.record("before", {"ms": 1.5, "unmeasured": float("nan")})
with report.guard("case"):
    if name == "raises":
        raise ValueError("no such luck")
    if name == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hangs":
        worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        report.record("worker", {"pid": worker.pid})
        time.sleep(100)
report.record("after", {"ms": 2.5})
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The runner uses process groups")


@pytest.fixture
def run(tmp_path):
    def run(shares, budget):
        path = tmp_path / "results.json"
        run_sections = runpy.run_path(BENCHMARKS / "gpu_runner.py")["run_sections"]
        passed = run_sections(
            shares, lambda name: [sys.executable, "-c", SECTION, BENCHMARKS, path, name], budget, path
        )
        return passed, json.loads(path.read_text("utf-8"))["sections"]

    return run


def has_ended(pid):
    try:
        process = psutil.Process(pid)
        psutil.wait_procs([process], 0.5)
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_section_that_raises_crashes_or_hangs_loses_nothing_else(run):
    passed, sections = run({"first": 30, "raises": 30, "crashes": 30, "hangs": 1, "last": 30}, 90)
    assert not passed
    statuses = [entry["status"] for entry in sections.values()]
    assert statuses == ["passed", "failed", "crashed", "out of time", "passed"]
    assert all(entry["results"]["before"] == {"ms": 1.5, "unmeasured": None} for entry in sections.values())
    assert [name for name in sections if "after" in sections[name]["results"]] == ["first", "raises", "last"]
    assert "no such luck" in sections["raises"]["failures"][0]
    assert has_ended(sections["hangs"]["results"]["worker"]["pid"])


def test_time_that_a_section_saves_goes_to_the_rest(run):
    passed, sections = run({"first": 3, "last": 1}, 400)
    assert passed
    assert sections["first"]["limit s"] == pytest.approx(300, abs=5)
    assert 300 < sections["last"]["limit s"] <= 400


def test_an_unknown_section_is_refused_before_anything_runs(tmp_path):
    command = [sys.executable, BENCHMARKS / "gpu.py", "resident", "residnet"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert "no section 'residnet'" in result.stderr
    assert not list(tmp_path.iterdir())
