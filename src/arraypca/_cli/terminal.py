"""Standard error: messages, and a count of the rows while a long file is read."""

import sys
import time

_ERASE_LINE = "\r\x1b[K"
_SECONDS_BEFORE_PROGRESS = 1.0


def say(kind: str, message: str) -> None:
    # A library's message may quote a file name or a cell as it stands.
    text = "".join(
        char if char.isprintable() or char in "\n\u3000" else ascii(char)[1:-1] for char in message
    )
    print(f"{_ERASE_LINE * sys.stderr.isatty()}arraypca: {kind}: {text}", file=sys.stderr)


class RowCounter:
    """Shows how far a pass has come, on a terminal only, once the command has run for a second."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._shown = False

    def __call__(self, rows: int) -> None:
        if sys.stderr.isatty() and time.monotonic() - self._start >= _SECONDS_BEFORE_PROGRESS:
            print(f"{_ERASE_LINE}arraypca: {rows:,} rows read", end="", file=sys.stderr, flush=True)
            self._shown = True

    def erase(self) -> None:
        if self._shown:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
