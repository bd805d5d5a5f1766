"""A file's first records, and which of them look like rows of numbers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..cells import is_missing, is_value, is_word, kind_of

SPACES = " "
SAMPLE_CELLS = 30_000


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def lines(self) -> range:
        """A quoted cell may hold line breaks."""
        return range(self.line, self.line + 1 + "".join(self.cells).count("\n"))


def holds_data(cells: Sequence[str], delimiter: str) -> bool:
    """False for an empty row, and for a `#` remark in a space-separated file."""
    return any(cell.strip() for cell in cells) and not (delimiter == SPACES and cells[0] == "#")


def is_remark(record: Record, width: int) -> bool:
    """Whether it is only words, in fewer cells than a row has: a footnote, a source or the end of a code fence."""
    filled = [cell for cell in record.cells if cell.strip()]
    return len(filled) < width - 1 and is_word(record.cells[0]) and all(map(is_word, filled))


def usual_rows(records: Sequence[Record]) -> list[list[str]]:
    """The rows with numbers that have the commonest number of fields; titles and headers are not among them."""
    rows = [cells for _, cells in records if any(map(is_value, cells))]
    widths = Counter(map(len, reversed(rows)))
    width = widths.most_common(1)[0][0] if rows else 0
    return [cells for cells in rows if len(cells) == width]


def is_blank_table(records: Sequence[Record]) -> bool:
    """Whether records without numbers still make a table, in which missing values stand for them."""
    widths = {len(cells) for _, cells in records}
    return len(widths) == 1 and widths != {1} and any(any(map(is_missing, cells)) for _, cells in records[1:])


def numeric_fields(rows: Sequence[Sequence[str]]) -> list[int]:
    fields = enumerate(zip(*rows[-20:], strict=True))
    return [field for field, cells in fields if kind_of(cells) == "number"]
