"""Which of a file's first records, if any, holds the column names."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...findings import UnsettledError, question
from ..cells import holds_nothing, is_date, is_value, is_word
from ..messages import quoted, spelling
from ..table import ReadOptions
from .sample import SPACES, Record, holds_data, is_blank_table, numeric_fields, usual_rows
from .series import is_at_home, is_series, is_sorted, is_uneven_series, is_unlike
from .skipping import skip_flag

# So many lines may describe the columns, above their names.
_MOST_DETAILS = 30


class Head(NamedTuple):
    """Offsets of records."""

    names: int | None
    #: Of the first of data.
    start: int
    #: The further lines of the header, with units or groups.
    others: Sequence[int] = ()
    #: Whether the first record of data runs as names do.
    may_be_names: bool = False


def find_header(records: list[Record], source: str, unit: str, delimiter: str, options: ReadOptions) -> Head:
    if (line := options.header) == 0:
        return Head(None, 0)
    if line is not None:
        for offset, record in enumerate(records):
            if record.line == line:
                return Head(offset, offset + 1)
        raise ValueError(f"--header {line}: {unit} {line} is empty, skipped or too far down to be a header.")

    rows = usual_rows(records)
    numeric = numeric_fields(rows)
    if not numeric:
        if len(records) > 1 and not rows and not is_blank_table(records):
            raise ValueError(
                f"{source} holds no numbers; it ends with {quoted(delimiter.join(records[-1].cells))}. "
                "If its fields are not told apart, name the separator with --delimiter."
            )
        return Head(0, 1)

    def count(record: Record) -> int:
        return sum(field < len(record.cells) and is_value(record.cells[field]) for field in numeric)

    is_row = [holds_data(r.cells, delimiter) and 2 * count(r) > len(numeric) for r in records]
    details = _details(records, numeric)
    first = is_row.index(True, details) if True in is_row[details:] else len(records) - 1
    if not options.as_is:
        _ask_of_series(records[first:], numeric, unit)
    headers = [offset for offset in range(details, first) if _could_name(records[offset].cells, numeric)]
    if headers:
        # A short first row with a stray word also has more words than numbers; a line with none wins.
        wordy = [offset for offset in headers if not count(records[offset])] or headers
        wordy = [offset for offset in wordy if not _is_named_blank(records[offset].cells, numeric)] or wordy
        top = last = wordy[-1]
        while top - 1 in wordy and _are_twins(records[top - 1], records[top], numeric, delimiter):
            top -= 1
        if top < last:
            return _among_twins(records, range(top, last + 1), unit, options)
        chosen = _header_above(records, headers, last, numeric, unit)
        return Head(chosen, chosen + 1)

    start = next(
        (o for o in range(first) if len(records[o].cells) > numeric[-1] and count(records[o])), first
    )
    if _has_names(records[start:], options.expected, unit):
        return Head(start, start + 1)
    return _header_of_numbers(records, start, numeric, unit, as_is=options.as_is)


def _is_named_blank(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    """A row with a name and only placeholders is an observation. Without the name, it is a rule or a row of units."""
    return holds_nothing(cells[numeric[0] :]) and not holds_nothing(cells)


def _details(records: Sequence[Record], numeric: Sequence[int]) -> int:
    """The offset of a header that follows lines such as "Multiplier:,1,1,1", or 0."""
    last = max(
        (o for o, (_, cells) in enumerate(records[:_MOST_DETAILS]) if cells[0].strip().endswith(":")),
        default=None,
    )
    if last is None or last + 2 >= len(records) or not _could_name(records[last + 1].cells, numeric):
        return 0
    return last + 1


def _among_twins(records: Sequence[Record], twins: range, unit: str, options: ReadOptions) -> Head:
    """Whichever of these lines of words names the columns, the values are the same. The others are units or groups."""
    upper, lower = records[twins[0]], records[twins[-1]]
    if options.as_is:
        lines = (
            f"{upper.line} and {lower.line} could both"
            if len(twins) == 2
            else f"{upper.line} to {lower.line} could each"
        )
        below = range(records[twins[1]].line, lower.lines.stop)
        text = (
            f"{unit}s {lines} be the header. For the names in the first, pass --header {upper.line} "
            f"{skip_flag(below)}; for those in the last, --header {lower.line}."
        )
        raise UnsettledError([question(text, header=upper.line, skip_lines=[*below])])
    expected = {*map(spelling, options.expected)}

    def merit(offset: int) -> tuple[int, int, int]:
        """Names are distinct and not in brackets, and as a rule longer than units or codes."""
        names = {cell.strip() for cell in records[offset].cells if cell.strip()[:1] not in "([（"}
        return len(names & expected), len(names), len("".join(names).encode(errors="replace"))

    chosen = max(twins, key=merit)
    return Head(chosen, twins.stop, [offset for offset in twins if offset != chosen])


def _ask_of_series(rows: Sequence[Record], numeric: Sequence[int], unit: str) -> None:
    """Several lines of terms or wavelengths can head a table. They have words where its rows have dates."""
    count = next((offset for offset, row in enumerate(rows[:5]) if is_date(row.cells[0])), 0)
    lines = rows[:count]
    if lines[1:] and all(
        is_series([row.cells[field] for field in numeric if field < len(row.cells)]) for row in lines
    ):
        first, below = lines[0].line, range(lines[1].line, lines[-1].lines.stop)
        text = (
            f"{unit}s {first} to {lines[-1].line} hold numbers that run like names of columns. Which is the header? "
            f"For the first, pass --header {first} {skip_flag(below)}; for the last, --header {lines[-1].line}."
        )
        raise UnsettledError([question(text, header=first, skip_lines=[*below])])


def _has_names(records: Sequence[Record], expected: Sequence[Hashable], unit: str) -> bool:
    """Whether the first record holds most of the names that are expected, numbers though they are."""
    names = {*map(spelling, expected)}

    def known(record: Record) -> int:
        return len(names.intersection(map(spelling, record.cells)))

    if 2 * known(records[0]) <= len(names):
        return False
    # Ratings from 1 to 5 are also the names of five numbered questions.
    if any(2 * known(other) > len(names) for other in records[1:21]):
        if known(records[0]) < len(names):
            return False
        raise _names_or_data_error(records[0], unit, records[0].line)
    return True


def _names_or_data_error(first: Record, unit: str, likelier: int) -> ValueError:
    text = (
        f"{unit} {first.line} could be column names or data: {quoted(', '.join(first.cells))}. "
        f"Pass --header {first.line} for names, or --header 0 for data."
    )
    return UnsettledError([question(text, header=likelier)])


def _header_above(
    records: list[Record], candidates: Sequence[int], chosen: int, numeric: Sequence[int], unit: str
) -> int:
    """The true header, if the chosen line is only a row of stray words further down its table."""

    def names_all(cells: Sequence[str]) -> bool:
        return all(is_word(cells[field]) for field in numeric if 0 < field < len(cells))

    lower = records[chosen]
    for offset in reversed([offset for offset in candidates if offset < chosen]):
        line, cells = records[offset]
        if cells[0].startswith("#") or len(lower.cells) - len(cells) not in (0, 1) or not names_all(cells):
            continue
        if not names_all(lower.cells):
            return offset
        rows = records[offset + 1 : chosen]
        unbroken = lower.line - line == chosen - offset
        if rows and unbroken and all(len(row.cells) == len(lower.cells) for row in rows):
            text = (
                f"{unit}s {line} and {lower.line} could both be the header. "
                f"Pass --header {line} or --header {lower.line}."
            )
            raise UnsettledError([question(text, header=line, skip_lines=[*lower.lines])])
    return chosen


def _could_name(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    # R writes one name fewer than there are fields.
    if len(cells) == numeric[-1]:
        return all(map(is_word, cells)) and (len(cells) > 1 or len(numeric) == 1)
    return len(cells) > numeric[-1] and 2 * sum(is_word(cells[field]) for field in numeric) >= len(numeric)


def _are_twins(above: Record, below: Record, numeric: Sequence[int], delimiter: str) -> bool:
    """Whether the upper record also has a name for every numeric column."""
    # Above a blank line it is a title, unless separators, which a title lacks, give each column a word.
    has_names = delimiter != SPACES and all(is_word(cell) for cell in above.cells[numeric[0] :])
    return (
        (has_names or above.line == below.line - 1)
        and len(above.cells) == len(below.cells)
        and not above.cells[0].startswith("#")
        and all(cell.strip() for cell in above.cells[numeric[0] + 1 : numeric[-1] + 1])
        and sum(bool(cell.strip()) for cell in above.cells) > 1
    )


def _header_of_numbers(
    records: list[Record], start: int, numeric: Sequence[int], unit: str, *, as_is: bool
) -> Head:
    """Decide on a first record that is mostly numbers: data, unless they look like years or positions."""
    first, others = records[start], records[start + 1 : start + 21]

    def values(record: Record) -> list[str]:
        return [record.cells[field] for field in numeric if field < len(record.cells)]

    cells = [cell.strip() for cell in values(first) if cell.strip()]
    series = is_series(cells) and 2 * sum(is_series(values(other)) for other in others) < len(others)
    starts = [other.cells[0].strip() for other in others]
    labelled = numeric[0] > 0
    series = series or is_uneven_series(cells, [*map(values, others)], labelled=labelled)
    blank_corner = not first.cells[0].strip() and all(starts)
    counts_rows = len(starts) > 2 and starts == [*map(str, range(len(starts)))]
    above_labels = blank_corner and len(others) > 1 and (labelled or counts_rows)
    whole_above_fractions = (
        len(cells) > 1
        and len(others) > 1
        and all(cell.isdecimal() for cell in cells)
        and all(int(before) < int(after) for before, after in pairwise(cells))
        and not any(cell.strip().isdecimal() for other in others for cell in values(other)[-len(cells) :])
    )
    # pandas numbers the columns of a frame that has no names.
    numbered = cells == [str(field) for field in range(len(cells))] and len(cells) > 1
    if (blank_corner and (series or numbered)) or (numbered and whole_above_fractions):
        return Head(start, start + 1)
    if above_labels and len(cells) > 2 and is_sorted(cells):
        return Head(start, start + 1)
    series = series or (not as_is and is_unlike(values(first), [*map(values, others)]))
    if (
        series
        and not (as_is or above_labels or whole_above_fractions)
        and is_at_home(values(first), [*map(values, others)])
    ):
        return Head(None, start, may_be_names=True)
    if series or above_labels or whole_above_fractions:
        raise _names_or_data_error(first, unit, first.line)
    if not holds_nothing(cell for cell in cells if is_word(cell)):
        raise _names_or_data_error(first, unit, first.line if is_word(cells[0]) else 0)
    return Head(None, start)
