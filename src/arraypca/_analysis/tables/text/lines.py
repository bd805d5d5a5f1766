"""A text stream, taken in whole lines."""

import io
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from .skipping import LineSkipper
from .splitting import lines_of

MAX_LINE = 1 << 24
_FIRST_STEP, _LARGEST_STEP = 1 << 11, 1 << 21


class Lines:
    """The lines of a text stream, counted, each checked for its length and for undecodable bytes."""

    def __init__(self, stream: TextIO, unit: str, skipper: LineSkipper | None) -> None:
        self._skipper = skipper
        self._stream = stream
        self._unit = unit
        self._returned = io.StringIO()
        self.count = 0

    def __iter__(self) -> Iterator[str]:
        while line := self.take(0)[0]:
            yield line

    def put_back(self, text: str, first_line: int) -> None:
        """Return the lines last taken, which start at `first_line`."""
        self._returned = io.StringIO(text + self._returned.read())
        self.count = first_line - 1

    def take(self, size: int) -> tuple[str, bytes]:
        """About `size` characters, up to the end of a line: as text and as UTF-8."""
        text = self._returned.read(size) + self._returned.readline()
        if not text or len(text) < size:
            text += self._stream.read(size - len(text)) + self._stream.readline(MAX_LINE + 1)
        if not self.count:
            text = text.removeprefix("\ufeff")
        if len(text) - text.rfind("\n", 0, -1) - 1 > MAX_LINE:
            line = self.count + text.count("\n", 0, -1) + 1
            raise ValueError(
                f"{self._unit} {line} is longer than the limit of {MAX_LINE:,} characters. "
                "A table has one row to a line."
            )
        if text and self._skipper:
            text = self._skipper.blanked(text, self.count + 1) or "\n"
        try:
            encoded = text.encode()
        except UnicodeEncodeError as error:
            line = self.count + text.count("\n", 0, error.start) + 1
            raise ValueError(
                f"{self._unit} {line} is not {self._stream.encoding} text. Name the encoding with --encoding."
            ) from None
        # NumPy counts several times faster than bytes.count.
        breaks = np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n")) if size else text.count("\n")
        self.count += int(breaks) + (bool(text) and text[-1] != "\n")
        return text, encoded

    def read_ahead(self) -> Iterator[str]:
        """The lines as `lines_of` gives them, for a caller that does not mind if more are taken."""
        return (line for _, text in self._steps() for line in lines_of(text))

    def pass_to(self, line: int) -> None:
        """Take the lines before this one."""
        for first, text in self._steps() if line > 1 else ():
            if self.count >= line:
                self.put_back(text.split("\n", line - first)[-1], line)
                break

    def last_filled(self, enough: int | None) -> int:
        """The number of the last line that has more than separators, or of one at `enough` or beyond."""
        last = 0
        for first, text in self._steps():
            if filled := text.rstrip(" \t\n,;|"):
                last = first + filled.count("\n")
            if enough is not None and last >= enough:
                break
        return last

    def _steps(self) -> Iterator[tuple[int, str]]:
        """Ever longer stretches, each with the number of its first line."""
        size = _FIRST_STEP
        while (first := self.count + 1) and (text := self.take(size)[0]):
            yield first, text
            size = min(2 * size, _LARGEST_STEP)
