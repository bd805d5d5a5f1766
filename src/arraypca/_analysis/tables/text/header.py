"""Which of a file's first records, if any, holds the column names."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

from ..cells import is_number, is_word
from ..messages import quoted, spelling
from .sample import SPACES, Record, holds_data, is_blank_table, numeric_fields, usual_rows
from .series import is_series, is_sorted, is_uneven_series
from .skipping import skip_flag


def find_header(
    records: list[Record],
    source: str,
    unit: str,
    delimiter: str,
    line: int | None,
    expected: Sequence[Hashable] = (),
) -> tuple[Record | None, int]:
    """The header, if any, and the offset of the first record of data."""
    if line == 0:
        return None, 0
    if line is not None:
        for offset, record in enumerate(records):
            if record.line == line:
                return record, offset + 1
        raise ValueError(f"--header {line}: {unit} {line} is empty, skipped or too far down to be a header.")

    rows = usual_rows(records)
    numeric = numeric_fields(rows)
    if not numeric:
        if len(records) > 1 and not rows and not is_blank_table(records):
            raise ValueError(
                f"{source} holds no numbers; it ends with {quoted(delimiter.join(records[-1].cells))}. "
                "If its fields are not told apart, name the separator with --delimiter."
            )
        return records[0], 1

    def count(record: Record) -> int:
        return sum(field < len(record.cells) and is_number(record.cells[field]) for field in numeric)

    is_row = [holds_data(r.cells, delimiter) and 2 * count(r) > len(numeric) for r in records]
    first = is_row.index(True) if True in is_row else len(records) - 1
    headers = [offset for offset in range(first) if _could_name(records[offset].cells, numeric)]
    if headers:
        # A short first row with a stray word also has more words than numbers; a line with none wins.
        wordy = [offset for offset in headers if not count(records[offset])] or headers
        chosen = wordy[-1]
        top = chosen
        while top - 1 in wordy and _are_twins(records[top - 1], records[top], numeric, delimiter):
            top -= 1
        if top < chosen:
            upper, lower = records[top].line, records[chosen].line
            lines = (
                f"{upper} and {lower} could both" if top == chosen - 1 else f"{upper} to {lower} could each"
            )
            below = range(records[top + 1].line, lower + 1 + "".join(records[chosen].cells).count("\n"))
            raise ValueError(
                f"{unit}s {lines} be the header. For the names in the first, pass --header {upper} "
                f"{skip_flag(below)}; for those in the last, --header {lower}."
            )
        chosen = _header_above(records, headers, chosen, numeric, unit)
        return records[chosen], chosen + 1

    start = next(
        (o for o in range(first) if len(records[o].cells) > numeric[-1] and count(records[o])), first
    )
    if _has_names(records[start:], expected, unit):
        return records[start], start + 1
    return _header_of_numbers(records, start, numeric, unit)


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
        raise _names_or_data_error(records[0], unit)
    return True


def _names_or_data_error(first: Record, unit: str) -> ValueError:
    return ValueError(
        f"{unit} {first.line} could be column names or data: {quoted(', '.join(first.cells))}. "
        f"Pass --header {first.line} for names, or --header 0 for data."
    )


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
            raise ValueError(
                f"{unit}s {line} and {lower.line} could both be the header. "
                f"Pass --header {line} or --header {lower.line}."
            )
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
    records: list[Record], start: int, numeric: Sequence[int], unit: str
) -> tuple[Record | None, int]:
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
        return first, start + 1
    if above_labels and len(cells) > 2 and is_sorted(cells):
        return first, start + 1
    if series or above_labels or whole_above_fractions or any(map(is_word, cells)):
        raise _names_or_data_error(first, unit)
    return None, start
