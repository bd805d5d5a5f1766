"""The process around a command: its standard streams, and the signals that end it."""

import errno
import io
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TextIO


class Terminated(BaseException):
    """As `KeyboardInterrupt`, for the other signals that ask a process to end. Its argument is the signal."""


def prepare_streams() -> None:
    if sys.stderr is None:  # Closed. `print` would then write our messages among the results.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            # Windows gives files and pipes a code page that holds few alphabets, until Python 3.15.
            if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def require_output() -> None:
    if sys.stdout is None:
        raise ValueError(f"Standard output is closed. To discard the output, send it to {os.devnull}.")


def is_standard_output(name: str) -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        found = os.fstat(0) if name == "-" else os.stat(os.path.expanduser(name))
    except OSError:  # A file that is missing has a message of its own, and a stream may be no file.
        return False
    return stat.S_ISREG(output.st_mode) and os.path.samestat(output, found)


def require_other_output(inputs: Iterable[str]) -> None:
    """The shell may have been told to send the results into one of the inputs."""
    for name in filter(is_standard_output, inputs):
        raise ValueError(f"{name} is an input, and also where the output goes. Send that to another file.")


@contextmanager
def writing_output() -> Iterator[None]:
    """Windows calls a write to a closed pipe an invalid argument."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


def abandon(stream: TextIO) -> None:
    """After a failed write. Python would try the rest again at exit, and print a traceback."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def signals_as_exceptions() -> Iterator[None]:
    """By default these signals end the process at once, which would leave drafts and temporary files behind."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Only the main thread can set handlers; and a signal that is ignored, as under nohup, stays so.
    in_main = threading.current_thread() is threading.main_thread()
    caught = [number for number in numbers if in_main and signal.getsignal(number) is signal.SIG_DFL]

    def terminate(number: int, _: object) -> NoReturn:
        raise Terminated(signal.Signals(number))

    for number in caught:
        signal.signal(number, terminate)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
