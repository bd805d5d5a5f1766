"""Opening files, told apart by their first bytes, and several files as one table."""

import os
import re
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..._store import drafting
from .arrays import open_npy
from .arrow import open_parquet
from .cells import Kind
from .levels import with_joined_levels
from .messages import listed, printable, quoted, spelling
from .surveys import SurveyTable, survey_format
from .table import ROW_NAMES, ReadOptions, Skips, Table, TableRows, has_decimal_comma
from .text.delimited import Siblings, TextTable

_COMMA_NUMBER = re.compile(r"-?\d+,\d+")


def open_files(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Table:
    tables: list[Table] = []
    with _warning_of_skips() if len(paths) > 1 else nullcontext():
        for path in paths:
            tables.append(_open_file(path, options, Siblings(len(paths), tables[-1] if tables else None)))
    _check_options_apply(options, tables)
    tables = [*map(with_joined_levels, tables)]
    table = tables[0] if len(tables) == 1 else _StackedTable(tables)
    table.skips = options.skip_lines
    return table


@contextmanager
def _warning_of_skips() -> Iterator[None]:
    """A file's own advice does not know of the other files."""
    try:
        yield
    except ValueError as error:
        if "--skip-lines" in str(error):
            error.add_note(
                "But that flag skips the line in every file: unless all have the like, delete it instead."
            )
        raise


def _check_options_apply(options: ReadOptions, tables: Sequence[Table]) -> None:
    for name, value in vars(options).items():
        is_given = (
            name not in ("codes", "ragged", "expected")
            and value is not None
            and not (isinstance(value, Skips) and not value.lines)
        )
        if is_given and not any(name in table.options for table in tables):
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            formats = {"sheet": "xlsx", "encoding": "text", "delimiter": "text"}.get(name, "text and xlsx")
            remedy = ", and name the column of row names with --label" * (value is True)
            raise ValueError(
                f"{flag} applies to {formats} files, not to {listed([table.source for table in tables], 3)}. "
                f"Leave it out{remedy}."
            )


def _open_file(name: str | os.PathLike[str], options: ReadOptions, siblings: Siblings) -> Table:
    if name == "-":
        if sys.stdin is None:
            raise ValueError(
                "- stands for standard input, which is closed. Pipe the table in, or name a file."
            )
        table = _open_spooled(sys.stdin.buffer, "standard input", options, siblings)
        # Where this name exists, it leads to the file that the shell has opened.
        table.files = [Path("/dev/stdin")]
        return table
    path, source = Path(name).expanduser().absolute(), printable(os.fspath(name))
    with path.open("rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return _open_spooled(file, source, options, siblings)
    table = _open_by_content(path, source, options, siblings)
    table.files = [path]
    return table


def _open_spooled(stream: BinaryIO, source: str, options: ReadOptions, siblings: Siblings) -> Table:
    """A pipe can be read only once, so it goes to a file that lasts as long as the table."""
    with ExitStack() as stack:
        spool = stack.enter_context(drafting(Path(tempfile.gettempdir(), "input"), mode=0o600))
        shutil.copyfileobj(stream, spool)
        spool.flush()
        table = _open_by_content(Path(spool.name), source, options, siblings)
        weakref.finalize(table, stack.pop_all().close)
    return table


def _open_by_content(path: Path, source: str, options: ReadOptions, siblings: Siblings) -> Table:
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        from .workbooks import SheetTable

        return SheetTable(path, source, options)
    if start.startswith(b"PAR1\x15"):
        return open_parquet(path, source, options.codes)
    if start.startswith(b"\x93NUMPY"):
        return open_npy(path, source)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(
            f"{source} is an old or password-protected Excel file. Save it as plain xlsx or CSV."
        )
    if program := survey_format(start):
        return SurveyTable(path, source, program, options)
    return TextTable(path, source, options, siblings)


class _StackedTable(Table):
    """Tables one below the other, their columns matched by name."""

    def __init__(self, tables: Sequence[Table]) -> None:
        first = tables[0]
        for table in tables[1:]:
            for one, other in ((first, table), (table, first)):
                needed = [name for name, kind in one.kinds.items() if kind != "empty" and name != ROW_NAMES]
                absent = [name for name in needed if name not in other.kinds]
                if absent:
                    raise ValueError(
                        f"{other.source} lacks {listed([*map(quoted, absent)])}, which {one.source} has. "
                        "Files that make one table need the same columns."
                    )
        names = [name for name in first.names if all(name in table.kinds for table in tables)]
        # Numbers in any file make the column numeric, so that words in another are reported.
        precedence: list[Kind] = ["number", "amount", "text", "date", "empty"]
        kinds = [min((table.kinds[name] for table in tables), key=precedence.index) for name in names]
        source = listed([table.source for table in tables], 3)
        row_names = first.row_names if first.row_names in names else None
        super().__init__(source, names, kinds, row_names=row_names, named=first.named)
        self.readings = [reading for table in tables for reading in table.readings]
        self.doubts = [doubt for table in tables for doubt in table.doubts]
        self.files = [file for table in tables for file in table.files]
        self.descriptions, self.coded = first.descriptions, first.coded
        for table in tables:
            self.narrow_types |= table.narrow_types
            for name, labels in table.missing_labels.items():
                self.missing_labels.setdefault(name, set()).update(labels)
        self._tables = tables
        self._is_mixed = len({(type(table), has_decimal_comma(table.readings)) for table in tables}) > 1
        if has_decimal_comma(self.readings):
            self.distrust_point()

    def distrust_point(self) -> None:
        for table in self._tables:
            table.distrust_point()

    def how_to_skip(self, unit: str, positions: Sequence[int], at_end: bool) -> str:
        own = max(
            (table for table in self._tables if unit.startswith(table.source)),
            key=lambda table: len(table.source),
        )
        plain, advice = super().how_to_skip(unit, positions, at_end), own.how_to_skip(unit, positions, at_end)
        return plain if advice == plain else f"{plain}, or if every file has the like, {advice}"

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        with _warning_of_skips():
            for table in self._tables:
                has_comma = has_decimal_comma(table.readings)
                for rows in table.read(numbers, texts):
                    if self._is_mixed:
                        rows = replace(rows, texts=[_as_written(cells, has_comma) for cells in rows.texts])
                    yield rows
        # Some arise only in reading.
        self.doubts = [doubt for table in self._tables for doubt in table.doubts]


def _as_written(cells: NDArray[Any], has_comma: bool) -> NDArray[Any]:
    """Labels and categories as one text, whether a file holds them as text or as truth values, dates or numbers."""

    def written(cell: Any) -> str | None:
        text = spelling(cell.replace(",", ".") if has_comma and _COMMA_NUMBER.fullmatch(str(cell)) else cell)
        return None if cell is None else text.capitalize() if text.lower() in ("true", "false") else text

    values = cells.tolist()
    return np.fromiter(map({cell: written(cell) for cell in set(values)}.get, values), object, len(values))
