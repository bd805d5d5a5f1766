"""Sections in processes of their own, each with a time limit, that add to one JSON file.

Only one process writes at a time: a section while it runs, and the runner between sections.
"""

import json
import os
import signal
import subprocess
import time
import traceback
from contextlib import contextmanager, suppress

PASSED, SKIPPED, FAILED, CRASHED, OUT_OF_TIME = "passed", "skipped", "failed", "crashed", "out of time"
#: The title under which a section says what this machine lacks.
ABSENT = "absent"
_DEADLINE = "ARRAYPCA_SECTION_DEADLINE"
# A killed process takes a while to give back its memory, and one that is stuck in the driver never does.
_SECONDS_TO_DIE = 5


def _write(path, results):
    """Through a draft, so that a process that is killed never leaves half a file."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(results, indent=1, ensure_ascii=False), "utf-8")
    draft.replace(path)


@contextmanager
def editing(path):
    results = json.loads(path.read_text("utf-8"))
    yield results
    _write(path, results)


def _shown(value):
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(item)}" for name, item in value.items())
    return f"{value:.3g}" if isinstance(value, float) else str(value)


class Report:
    """A section's part of the file. Whatever it is told is saved at once."""

    def __init__(self, path, section):
        self.path, self.section = path, section

    def seconds_left(self):
        return float(os.environ[_DEADLINE]) - time.time()

    def describe(self, **facts):
        with editing(self.path) as results:
            results.update(facts)

    def record(self, title, figures):
        # JSON has no NaN, which stands for what was not measured.
        figures = json.loads(json.dumps(figures), parse_constant=lambda _: None)
        with editing(self.path) as results:
            results["sections"][self.section]["results"].setdefault(title, {}).update(figures)
        print(f"{title}: {'; '.join(_shown({name: value}) for name, value in figures.items())}", flush=True)

    def fail(self, reason, status=FAILED):
        with editing(self.path) as results:
            entry = results["sections"][self.section]
            entry["failures"].append(reason)
            entry["status"] = FAILED if entry["status"] == FAILED else status
        print(f"{status.upper()}: {reason}", flush=True)

    @contextmanager
    def guard(self, title):
        """An exception fails the section, which goes on to its next case."""
        try:
            yield
        except Exception:
            self.fail(f"{title}: {traceback.format_exc()[-3000:]}")


def _exit_status(command, seconds):
    """None if the command had to be stopped."""
    if seconds <= 0:
        return None
    environment = {**os.environ, _DEADLINE: str(time.time() + seconds)}
    process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        # The whole group, since workers that outlived their section would hold the card during the next.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_DIE)


def _run_one(name, command, limit, path):
    print(f"\n== {name} (at most {limit:.0f} s)", flush=True)
    with editing(path) as results:
        results["sections"][name] |= {"status": "started", "limit s": round(limit, 1)}
    start = time.monotonic()
    code = _exit_status(command, limit)
    if code is None:
        Report(path, name).fail(f"stopped at its limit of {limit:.0f} s", OUT_OF_TIME)
    elif code:
        Report(path, name).fail(f"the process ended with status {code}", CRASHED)
    with editing(path) as results:
        entry = results["sections"][name]
        entry["took s"] = round(time.monotonic() - start, 1)
        if not entry["failures"]:
            entry["status"] = SKIPPED if list(entry["results"]) == [ABSENT] else PASSED
    return entry


def run_sections(shares, command_of, budget, path):
    """Whether none failed. Each gets its share of the time that is left, so what one saves goes to the rest."""
    end = time.monotonic() + budget
    entries = {name: {"status": "not started", "failures": [], "results": {}} for name in shares}
    _write(path, {"card": None, "budget s": budget, "sections": entries})
    waiting = sum(shares.values())
    for name, share in shares.items():
        limit = max(0, end - time.monotonic()) * share / waiting
        entries[name] = _run_one(name, command_of(name), limit, path)
        waiting -= share
    print(f"\n== {json.loads(path.read_text('utf-8'))['card']}: results are in {path}")
    for name, entry in entries.items():
        print(f"{name:<14}{entry['took s']:>6.1f} s  {entry['status']}")
    return not any(entry["failures"] for entry in entries.values())
