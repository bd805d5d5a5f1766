"""Leaving out the lines that the user names. They become blank, so the others keep their numbers."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Sequence

from ...findings import Finding, doubt
from ..cells import is_word
from ..table import Skips

_FIRST_WORD = re.compile(r'"?([^\s,;|"]*)')


class LineSkipper:
    def __init__(self, skips: Skips, source: str, count_lines: Callable[[int | None], int]) -> None:
        """`count_lines` gives the number of the last line that is not blank, and may stop at its argument."""
        self._skips, self._source, lines = skips, source, [*skips.lines, *skips.earlier]
        last = count_lines(None if min(lines) < 0 else max(lines))
        if beyond := [line for line in skips.lines if abs(line) > last]:
            raise ValueError(
                f"--skip-lines {beyond[0]}: {source} ends at line {last:,}. Leave that number out."
            )
        self._asked, self._earlier = (
            {line if line > 0 else last + 1 + line for line in some} for some in (skips.lines, skips.earlier)
        )
        self.numbers = sorted(self._asked | self._earlier)
        self._repeated: set[int] = set()

    def skips(self, number: int, line: str) -> bool:
        if number in self._asked:
            self._skips.marks.add(_mark(line))
        elif number in self._earlier and line and _mark(line) in self._skips.marks:
            self._repeated.add(number)
        return number in self._asked or number in self._repeated

    @property
    def doubts(self) -> list[Finding]:
        """After a pass."""
        doubts = []
        if self._repeated:
            doubts.append(
                f"Skipped in {self._source}, as in the analysis: line {spelled(sorted(self._repeated))}. "
                "To read every line, pass --skip-lines 0."
            )
        if self._earlier - self._repeated and not self._asked:
            doubts.append(
                f"The analysis had {skip_flag(sorted(self._skips.earlier))}, but in {self._source} not every such "
                "line starts as it did then, and those that do not are read. If the file has a total or a note, name "
                "its line with --skip-lines; if not, pass --skip-lines 0."
            )
        return [*map(doubt, doubts)]

    def blanked(self, text: str, first_line: int) -> str:
        later = self.numbers[bisect_left(self.numbers, first_line) :]
        if not later or later[0] > first_line + text.count("\n"):
            return text
        lines = text.split("\n")
        for number in later[: bisect_left(later, first_line + len(lines) - (not lines[-1]))]:
            if self.skips(number, lines[number - first_line]):
                lines[number - first_line] = ""
        return "\n".join(lines)

    @property
    def reading(self) -> list[tuple[str, str]]:
        return [("without lines", spelled(self.numbers))] if self.numbers else []


def _mark(line: str) -> int:
    """A total or a note starts alike in the next export, but a row of data may start with any number."""
    start = _FIRST_WORD.findall(line)[0]
    return zlib.crc32((start if is_word(start) else line.strip()).encode(errors="replace"))


def spelled(lines: Sequence[int]) -> str:
    """Ascending line numbers, as the flag takes them."""
    is_long_run = len(lines) > 3 and lines[-1] - lines[0] == len(lines) - 1
    return f"{lines[0]}:{lines[-1]}" if is_long_run else ",".join(map(str, lines))


def skip_flag(lines: Sequence[int]) -> str:
    return f"--skip-lines {spelled(lines)}"
