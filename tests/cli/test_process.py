"""The command as a process: signals, and standard streams that are closed or full."""

import os
import signal
import subprocess
import sys

import pytest

import arraypca

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell, signals and /dev/full")

TABLE = "id,a,b\n1,1,2\n2,2,1\n3,4,5\n4,3,7\n"
SIGNALLED_WHILE_WRITING = """
import os, signal, sys
from arraypca._cli import main
signal.signal(int(sys.argv[1]), signal.SIG_DFL)  # The tests may be running under nohup.
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))
sys.exit(main(["analyze", "-", "--save", "model.npz"]))
"""


def shell(command, folder):
    (folder / "t.csv").write_text(TABLE)
    return subprocess.run(
        f"'{sys.executable}' -m arraypca {command}", shell=True, cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_draft_and_the_earlier_file(tmp_path, name):
    number = getattr(signal, name)
    arraypca.Moments.of([[0.0], [1.0]]).save(tmp_path / "model.npz")
    earlier = (tmp_path / "model.npz").read_bytes()
    result = subprocess.run(
        [sys.executable, "-c", SIGNALLED_WHILE_WRITING, str(int(number))],
        input=TABLE.replace("id", "c"),
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (128 + number, 1)
    assert name in result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.npz": earlier}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("analyze - <&-", "standard input, which is closed"),
        ("analyze t.csv --label id >&-", "Standard output is closed"),
        ("backends >&-", "Standard output is closed"),
        ("analyze t.csv --label id >/dev/full", "No space left"),
        ("analyze t.csv --label id --json >/dev/full", "No space left"),
    ],
)
def test_an_unusable_stream_is_one_message(tmp_path, command, cause):
    result = shell(command, tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&-"])
def test_a_stream_that_is_not_needed_costs_no_result(tmp_path, redirection):
    # With only one other column, the identifiers draw a warning, so that standard error has something to say.
    expected = shell("analyze t.csv --exclude b --json", tmp_path)
    assert "looks like an ID" in expected.stderr
    result = shell(f"analyze t.csv --exclude b --json {redirection}", tmp_path)
    assert (result.returncode, result.stdout) == (0, expected.stdout)
