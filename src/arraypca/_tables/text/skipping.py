"""Leaving out the lines that the user names. They become blank, so the others keep their numbers."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Sequence

from ..cells import is_word
from ..table import Skips

_FIRST_FIELD = re.compile(r"[^,;\t|]*")


class LineSkipper:
    def __init__(self, skips: Skips, source: str, count_lines: Callable[[int | None], int]) -> None:
        """`count_lines` gives the number of the last line that is not blank, and may stop at its argument."""
        self._skips = skips
        last = count_lines(None if min(skips.lines, default=0) < 0 else max(skips.lines, default=0))
        beyond = [line for line in skips.lines if abs(line) > last]
        if beyond and not skips.repeated:
            raise ValueError(
                f"--skip-lines {beyond[0]}: {source} ends at line {last:,}. Leave that number out."
            )
        self.numbers = sorted({line if line > 0 else last + 1 + line for line in skips.lines})

    def skips(self, number: int, line: str) -> bool:
        place = bisect_left(self.numbers, number)
        if self.numbers[place : place + 1] != [number]:
            return False
        # A total or a note starts alike in the next export, but a row of data may start with any number.
        start = _FIRST_FIELD.findall(line)[0]
        mark = zlib.crc32((start if is_word(start) else line).strip().encode(errors="replace"))
        if not self._skips.repeated:
            self._skips.marks.add(mark)
        return mark in self._skips.marks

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


def spelled(lines: Sequence[int]) -> str:
    """Ascending line numbers, as the flag takes them."""
    is_long_run = len(lines) > 3 and lines[-1] - lines[0] == len(lines) - 1
    return f"{lines[0]}:{lines[-1]}" if is_long_run else ",".join(map(str, lines))


def skip_flag(lines: Sequence[int]) -> str:
    return f"--skip-lines {spelled(lines)}"
