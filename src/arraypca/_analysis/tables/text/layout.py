"""Where the table stands in a file's first records: its first row, its columns and their names."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from statistics import median_low

from ...findings import Finding, UnsettledError, doubt, question
from ..cells import (
    Kind,
    ambiguity,
    column_name,
    decimal_mark,
    grouped_by_custom,
    has_marks,
    holds_nothing,
    is_missing,
    is_number,
    is_word,
    kind_of,
    mark_question,
    shown_mark,
)
from ..messages import listed, quoted
from ..table import DECIMAL_COMMA, ROW_NAMES, ReadOptions, check_width
from ..typed import take_apart
from .header import find_header
from .sample import SPACES, Record, holds_data, is_remark, numeric_fields, usual_rows
from .skipping import skip_flag, spelled

# So many rows show whether a file with the same head as another has the same kinds of cells.
_COMPARED_ROWS = 4


@dataclass(frozen=True)
class Shape:
    """How a record's fields map to columns. Fields beyond `needed` may be absent: they hold no numbers."""

    unit: str
    delimiter: str
    width: int
    needed: int
    joins_surplus: bool
    padding: int
    """How many empty fields the rows have beyond the columns, as a rule."""

    def fit(self, record: Record) -> list[str]:
        """Exactly one cell for each column, or an error: a guess here would shift columns."""
        cells, width = record.cells, self.width
        if len(cells) == width:
            return cells
        if len(cells) > width:
            is_blank = not any(cell.strip() for cell in cells[width:])
            joins = self.joins_surplus and is_word(cells[width - 1])
            # One empty field too many may be the last column's, pushed out by a value such as 1,300.
            if is_blank and (joins or len(cells) <= width + self.padding):
                return cells[:width]
            if joins:
                return [*cells[: width - 1], self.delimiter.join(cells[width - 1 :])]
            other = "delete the separator that ends the line" if is_blank else "name the extra column"
            remedy = f"Put quotes around a value that holds the separator, or {other}."
        elif len(cells) >= self.needed:
            return cells + [""] * (width - len(cells))
        else:
            remedy = "Write NA for a missing value."
        raise ValueError(
            f"{self.unit} {record.line} has {len(cells)} field{'s' * (len(cells) > 1)} where the table has "
            f"{width}: {quoted(self.delimiter.join(cells))}. {remedy}{skip_advice(record)}"
        )


def skip_advice(record: Record) -> str:
    return f" If the line is not data, pass {skip_flag(record.lines)}."


@dataclass(frozen=True)
class Layout:
    shape: Shape
    names: list[str]
    kinds: list[Kind]
    decimal: str | None
    """`None` if the sample does not show it."""
    presumes_point: bool
    """Whether, failing that, the file's look speaks for a point."""
    first_line: int
    has_header: bool
    levels: int
    """How many of the first columns name the rows."""
    reading: list[tuple[str, str]]
    findings: list[Finding]
    subheads: dict[str, dict[Hashable, str]]
    units: dict[Hashable, str]
    """Those that a line of the header gives."""
    unsettled: list[str]
    """Columns that have only blanks and placeholders in the sample, but may hold values further down."""
    head: list[Record]
    """The records above the first row."""


def find_layout(
    records: list[Record], source: str, unit: str, delimiter: str, options: ReadOptions, *, complete: bool
) -> Layout:
    """Read the layout off the first non-empty records. `complete` says that the file has no others."""
    if not records:
        raise ValueError(f"{source} is empty.")
    check_width(source, max(len(cells) for _, cells in records))
    written, records = records, [*_without_words(records, options)]
    if options.ragged:
        numbers = [cell.strip() for cell in records[0].cells if is_number(cell)]
        if options.header is None and numbers[1:] and numbers == [str(n + 1) for n in range(len(numbers))]:
            options = replace(options, header=records[0].line)
        widest = max(len(cells) for _, cells in records)
        for _, cells in records:
            # A header may be one name short, above the row names.
            cells += [] if cells[1:] and all(map(is_word, cells[1:])) else [""] * (widest - len(cells))
    head = find_header(records, source, unit, delimiter, options)
    header, start = None if head.names is None else written[head.names], head.start
    body = [record for record in records[start:] if holds_data(record.cells, delimiter)]
    if not body:
        raise ValueError(f"{source} has a header but no rows.")
    first_line = body[0].line

    rows = usual_rows(body) or [body[0].cells]
    names = _names(header, rows, delimiter) if header else [""] * _headless_width(rows, delimiter)
    if header:
        _check_names_have_fields(names, body, f"{unit} {header.line}")
    # The reading finds these again, and says what became of them.
    body = [record for record in body if options.as_is or not is_remark(record, len(names))] or body
    joins = _last_column_takes_surplus(len(names), body)
    if header and _has_unnamed_first_field(
        names, body, delimiter, joins, f"{unit} {header.line}", options.row_names
    ):
        names, joins = ["", *names], False
    padding = max(0, median_low(len(cells) for _, cells in body) - len(names))
    loose = Shape(unit, delimiter, len(names), 0, joins, padding)
    columns = list(zip(*map(loose.fit, body), strict=True))

    if (codes := options.codes.among(names)).by_column:
        columns = [
            tuple(codes.of(name).without_words(cells)) for name, cells in zip(names, columns, strict=True)
        ]
    kinds = [kind_of(cells, as_is=options.as_is) for cells in columns]
    # A separator that ends each line makes a last column without name or values.
    real = len(names) - (not names[-1])
    blank = [] if complete else [field for field in range(real) if holds_nothing(columns[field])]
    has_row_names = options.row_names
    if has_row_names is None:
        has_row_names = header is not None and not names[0] and kinds[0] != "empty"
    levels = 0
    if has_row_names:
        # pandas leaves a blank name for each level of its index.
        unnamed = next((field for field, name in enumerate(names) if name), 0)
        levels = 1 if "empty" in kinds[:unnamed] else max(1, unnamed)
        kinds[:levels] = ["text"] * levels
        if levels == 1:
            names[0] = names[0] or ROW_NAMES
    names = [name or f"V{field + 1}" for field, name in enumerate(names)]

    findings = []
    if not options.as_is and (repeats := _number_repeats(names)):
        findings.append(Finding("repeats", listed([*map(quoted, repeats)])))
    if head.may_be_names:
        findings.append(
            doubt(f"{unit} {first_line} is read as data. If it holds the names, pass --header {first_line}.")
        )
    if head.others:
        findings.append(
            Finding("subheads", f"{unit} {spelled([records[offset].line for offset in head.others])}")
        )

    numeric = [field for field, kind in enumerate(kinds) if kind == "number"]
    decimal, presumed = _decimal(
        [columns[field] for field in numeric],
        [names[field] for field in numeric],
        delimiter,
        lambda row: f"{unit} {body[row].line}",
        options,
    )
    findings += presumed
    reading = [DECIMAL_COMMA] if decimal == "," else []
    if header is None:
        reading.append(("no header", ""))
    if start > (header is not None) + len(head.others):
        reading.append(("starts at line", str(header.line if header else first_line)))
    if header is None and start and options.header is None:
        title = records[start - 1]
        findings.append(
            doubt(
                f"{unit} {title.line} is skipped as a title: it does not have one name for each column "
                f"({quoted(delimiter.join(title.cells))})."
            )
        )
    shape = Shape(
        unit, delimiter, len(names), 1 if options.ragged else max(numeric, default=0) + 1, joins, padding
    )
    unsettled = [names[field] for field in blank if field >= levels]
    return Layout(
        shape,
        names,
        kinds,
        decimal,
        delimiter == "," or any(has_marks(columns[field]) for field in numeric),
        first_line,
        header is not None,
        levels,
        reading,
        findings,
        _groups([written[offset] for offset in head.others], names, numeric),
        {
            names[field]: typed.unit
            for offset in head.others
            for field, cell in enumerate(written[offset].cells)
            if field in numeric and (typed := take_apart(f"1 {cell.strip('()[] ')}")) and typed.unit
        },
        unsettled,
        written[:start],
    )


def layout_like(other: Layout, records: Iterable[Record], unit: str, options: ReadOptions) -> Layout | None:
    """The layout of another file, if this one has the same head and its first rows are of the same kinds.

    A `ValueError` means the same as None: the whole sample may settle what these few rows do not.
    """
    shape, filled = other.shape, (record for record in records if any(map(str.strip, record.cells)))
    if not other.has_header or any(finding.kind != "repeats" for finding in other.findings):
        return None
    if list(islice(filled, len(other.head))) != other.head:
        return None
    body = [*_without_words(islice(filled, _COMPARED_ROWS), options)]
    if {len(cells) for _, cells in body} != {shape.width + shape.padding}:
        return None
    numeric, unsettled = [], []
    columns = zip(other.names, other.kinds, zip(*(cells for _, cells in body), strict=True), strict=False)
    for name, kind, cells in islice(columns, other.levels, None):
        if any(map(is_word, cells)) if kind == "number" else kind_of(cells, as_is=options.as_is) != kind:
            return None
        if kind == "number":
            numeric.append(cells)
        elif holds_nothing(cells):
            unsettled.append(name)
    decimal = options.decimal or decimal_mark(numeric, shape.delimiter, lambda *_: unit)
    marked, by_commas = any(map(has_marks, numeric)), shape.delimiter == ","
    agrees = decimal == other.decimal and (decimal is not None or not marked)
    if not agrees and not (by_commas and "," not in (decimal, other.decimal)):
        return None
    return replace(
        other,
        shape=replace(shape, unit=unit),
        decimal=decimal,
        presumes_point=by_commas or marked,
        first_line=body[0].line,
        unsettled=unsettled,
    )


def _number_repeats(names: list[str]) -> list[str]:
    """Make them distinct in place, as pandas does, and give the new ones."""
    taken, seen, new = set(names), set(), []
    for field, name in enumerate(names if len(taken) < len(names) else ()):
        if name in seen:
            names[field] = next(numbered for n in count(1) if (numbered := f"{name}.{n}") not in taken)
            taken.add(names[field])
            new.append(names[field])
        seen.add(name)
    return new


def _decimal(
    columns: Sequence[Sequence[str]],
    names: Sequence[str],
    delimiter: str,
    place: Callable[[int], str],
    options: ReadOptions,
) -> tuple[str | None, list[Finding]]:
    """The decimal mark, if it is known, and what had to be presumed if not."""

    def cell_place(column: int, row: int) -> str:
        return f"{place(row)}, column {quoted(names[column])}"

    if options.decimal or options.customary_mark:
        return options.decimal or shown_mark(columns) or options.customary_mark, []
    mark = decimal_mark(columns, delimiter, cell_place)
    grouped = [] if mark or options.as_is else grouped_by_custom(columns)
    if grouped and options.needs_scale:
        column, row = grouped[0]
        return mark, [mark_question(ambiguity(cell_place(column, row), columns[column][row]), ".")]
    return mark, [Finding("thousands", listed([quoted(names[column]) for column, _ in grouped]))] * bool(
        grouped
    )


def _groups(
    subheads: Sequence[Record], names: Sequence[str], numeric: Sequence[int]
) -> dict[str, dict[Hashable, str]]:
    """The lines of the header in which the columns of numbers share words."""
    groups: dict[str, dict[Hashable, str]] = {}
    for line, cells in subheads:
        words: dict[Hashable, str] = {
            names[field]: cells[field].strip() for field in numeric if field < len(cells)
        }
        if 1 < len(set(words.values())) < len(words) and all(words.values()):
            groups[(column_name(cells[0]) if 0 not in numeric else "") or f"line {line}"] = words
    return groups


def _without_words(records: Iterable[Record], options: ReadOptions) -> Iterable[Record]:
    return (Record(line, [*options.codes.without_words(cells)]) for line, cells in records)


def _names(header: Record, rows: Sequence[Sequence[str]], delimiter: str) -> list[str]:
    names = [column_name(cell) for cell in header.cells]
    if names[0].startswith("# "):
        names[0] = names[0][1:].strip()
    elif delimiter == SPACES and names[0].startswith("#"):
        # A lone # marks the header, unless the rows need it as the name of their first column.
        is_name = len(names) == len(rows[0]) and not all(map(is_word, rows[0][-2:]))
        if names[0] != "#":
            names[0] = names[0][1:]
        elif not is_name:
            del names[0]
    return names


def _check_names_have_fields(names: Sequence[str], body: Sequence[Record], place: str) -> None:
    """A name that holds the separator would put every later name on the wrong column."""
    widest = max(len(cells) for _, cells in body)
    if any(names[widest:]):
        raise ValueError(
            f"{place} has {len(names)} names, but the rows have {widest} fields. "
            "Put quotes around a name that holds the separator, or delete the name that has no column."
        )


def _headless_width(rows: Sequence[Sequence[str]], delimiter: str) -> int:
    """The width of the usual row; the words that end a space-separated one make a single column."""
    numeric = numeric_fields(rows)
    return min(len(rows[0]), numeric[-1] + 2) if delimiter == SPACES and numeric else len(rows[0])


def _last_column_takes_surplus(width: int, body: Sequence[Record]) -> bool:
    """Only a text column right after a numeric one: after another text column, either might own the field."""
    rows = [cells for _, cells in body if len(cells) >= width]
    return (
        width > 1
        and kind_of(cells[width - 1] for cells in rows) in ("text", "date")
        and kind_of(cells[width - 2] for cells in rows) == "number"
    )


def _has_unnamed_first_field(
    names: Sequence[str], body: Sequence[Record], delimiter: str, joins: bool, place: str, told: bool | None
) -> bool:
    """Whether each row starts with a name that the header has no field for, as R's write.table has it."""
    width = len(names)
    longer = [cells for _, cells in body if len(cells) > width]
    if told is False or len(longer) < len(body) or all(not cells[width].strip() for cells in longer):
        return False
    firsts = [cells[0].strip() for cells in longer]
    if told:
        return True
    could_name = (
        len(set(firsts)) == len(firsts)
        and all(cell.isdigit() or not is_number(cell) for cell in firsts)
        and (any(map(is_word, firsts)) or not any(map(is_missing, firsts)))
    )
    is_uneven = any(len(cells) > width + 1 for cells in longer)
    if not could_name:
        if joins or is_uneven:
            return False
        other = "else name the extra column, or put quotes around values that hold the separator"
    elif joins:
        if is_uneven:
            return False
        other = f"--no-row-names if the last two fields make up {quoted(names[-1])}"
    elif delimiter == "," and _may_be_one_number(firsts, [cells[1] for cells in longer]):
        other = f"put quotes around numbers such as {firsts[0]},{longer[0][1]}"
    else:
        return True
    text = (
        f"{place} has {width} names, and the rows have {width + 1} fields. "
        f"Pass --row-names if each row starts with its name, or {other}."
    )
    raise UnsettledError([question(text, row_names=True) if could_name and joins else question(text)])


def _may_be_one_number(firsts: Sequence[str], seconds: Sequence[str]) -> bool:
    """Whether each pair of fields could be a number cut at its thousands separator."""
    counts_rows = list(firsts) == [str(row + 1) for row in range(len(firsts))]
    groups = all(
        a.isdecimal() and b.isdecimal() and len(b) == 3 for a, b in zip(firsts, seconds, strict=True)
    )
    return groups and not counts_rows
