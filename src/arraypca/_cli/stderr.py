"""Standard error: messages, and a count of the rows while a long file is read."""

import sys
import time

from .process import abandon

# Windows' console prints an escape sequence as it stands, so the count is overwritten with spaces.
_ERASE_LINE = f"\r{' ' * 40}\r"
_SECONDS_BEFORE_PROGRESS = 1.0


def say(kind: str, message: str) -> None:
    # A library's message may quote a file name or a cell as it stands.
    text = "".join(
        char if char.isprintable() or char in "\n\u3000" else ascii(char)[1:-1] for char in message
    )
    _write(f"{_ERASE_LINE if sys.stderr.isatty() else ''}arraypca: {kind}: {text}\n")


def _write(text: str) -> None:
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:  # A message that nobody can read is no reason to lose the results.
        abandon(sys.stderr)


class RowCounter:
    """Shows how far a pass has come, on a terminal only, once the command has run for a second."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._shown = False

    def __call__(self, rows: int) -> None:
        if sys.stderr.isatty() and time.monotonic() - self._start >= _SECONDS_BEFORE_PROGRESS:
            _write(f"{_ERASE_LINE}arraypca: {rows:,} rows read")
            self._shown = True

    def erase(self) -> None:
        if self._shown:
            _write(_ERASE_LINE)
