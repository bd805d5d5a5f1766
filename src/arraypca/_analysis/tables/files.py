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
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._sources.files import format_of, split_name
from ..._sources.files.stored import CHOOSER, STANDARD_INPUT, STANDARD_INPUT_PATH, File
from ..._store import drafting
from ..findings import Finding
from .cells import Kind
from .levels import with_joined_levels
from .messages import listed, option, printable, quoted, spelling
from .stored import open_stored
from .surveys import SurveyTable, survey_format
from .table import FORMAT_OPTIONS, ROW_NAMES, ReadOptions, Skips, Table, TableRows, has_decimal_comma
from .text.delimited import Siblings, TextTable

_COMMA_NUMBER = re.compile(r"-?\d+,\d+")


class _Input(NamedTuple):
    file: File
    #: Of the array or the column that was chosen.
    name: str | None
    #: The user's own file, or folder and files. A pipe has none.
    own: list[Path]


class Files:
    """Paths that can be opened again, with other options. A pipe can be read only once, so it goes to a file."""

    def __init__(self, names: Sequence[str | os.PathLike[str]]) -> None:
        self._spools = ExitStack()
        weakref.finalize(self, self._spools.close)
        self._files = [*map(self._located, names)]
        self.paths = [path for each in self._files for path in each.own]
        """Those that no output may replace."""

    @property
    def size(self) -> int:
        return sum(part.path.stat().st_size for each in self._files for part in _files_in(each.file))

    def open(self, options: ReadOptions) -> Table:
        tables: list[Table] = []
        with _warning_of_skips() if len(self._files) > 1 else nullcontext():
            for file, name, own in self._files:
                siblings = Siblings(len(self._files), tables[-1] if tables else None)
                tables.append(table := _open_by_content(file, name, options, siblings))
                table.files, table.origin = own, self
        _check_options_apply(options, tables)
        tables = [*map(with_joined_levels, tables)]
        table = tables[0] if len(tables) == 1 else _StackedTable(tables)
        table.skips = options.skip_lines
        return table

    def _located(self, given: str | os.PathLike[str]) -> _Input:
        path, name = split_name(given)
        called = os.fspath(given).removesuffix("" if name is None else f"{CHOOSER}{name}")
        name = name or None
        if given == "-" or (called == STANDARD_INPUT_PATH and sys.platform == "win32"):
            if sys.stdin is None:
                raise ValueError(
                    "- stands for standard input, which is closed. Pipe the table in, or name a file."
                )
            # Where this name exists, it leads to the file that the shell has opened.
            return _Input(
                File(self._spooled(sys.stdin.buffer), STANDARD_INPUT), name, [Path(STANDARD_INPUT_PATH)]
            )
        file = File(path.absolute(), printable(called))
        if not path.is_dir():
            with file.path.open("rb") as stream:
                if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                    return _Input(file._replace(path=self._spooled(stream)), name, [])
        return _Input(file, name, [*dict.fromkeys(each.path for each in (file, *_files_in(file)))])

    def _spooled(self, stream: BinaryIO) -> Path:
        with ExitStack() as stack:
            spool = stack.enter_context(drafting(Path(tempfile.gettempdir(), "input"), mode=0o600))
            shutil.copyfileobj(stream, spool)
            spool.flush()
            self._spools.push(stack.pop_all())
        return Path(spool.name)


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
    for name in FORMAT_OPTIONS:
        value = getattr(options, name)
        is_given = value is not None and not (isinstance(value, Skips) and not value.lines)
        if is_given and not any(name in table.options for table in tables):
            raise inapplicable_error(name, value, listed([table.source for table in tables], 3))


def inapplicable_error(name: str, value: Any, source: str) -> ValueError:
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    formats = {"sheet": "xlsx", "encoding": "text", "delimiter": "text"}.get(name, "text and xlsx")
    remedy = f", and name the column of row names with {option('label')}" * (value is True)
    return ValueError(f"{name}= ({flag}) applies to {formats} files, not to {source}. Leave it out{remedy}.")


def _files_in(file: File) -> list[File]:
    if not file.path.is_dir():
        return [file]
    if format_of(file.path) is None:
        raise ValueError(f"{file} is a zarr store. In Python, open it with zarr.open, and pass its array.")
    from ..._sources.files.parquet import files_in

    return files_in(file)


def _open_by_content(file: File, name: str | None, options: ReadOptions, siblings: Siblings) -> Table:
    path, source = file
    if (format_ := format_of(path)) == "Parquet":
        from .arrow import open_parquet  # pyarrow is slow to import.

        return open_parquet(file, name, options)
    if format_ is not None:
        return open_stored(file, name, format_)
    if name is not None:
        raise ValueError(
            f"{source} holds no named arrays, so leave out {CHOOSER}{printable(name)}. Columns are chosen with "
            f"{option('columns')}, and a worksheet with {option('sheet')}."
        )
    with path.open("rb") as stream:
        start = stream.read(8)
    if start.startswith(b"PK\x03\x04"):
        from .workbooks import SheetTable

        return SheetTable(path, source, options)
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
        precedence: list[Kind] = ["number", "text", "date", "empty"]
        kinds = [min((table.kinds[name] for table in tables), key=precedence.index) for name in names]
        source = listed([table.source for table in tables], 3)
        row_names = first.row_names if first.row_names in names else None
        super().__init__(source, names, kinds, row_names=row_names, named=first.named)
        self.readings = [reading for table in tables for reading in table.readings]
        self.number_readers = [reader for table in tables for reader in table.number_readers]
        self.files = [file for table in tables for file in table.files]
        self.descriptions, self.coded, self.subheads = first.descriptions, first.coded, first.subheads
        self.nominal, self.value_labels, self.vectors = first.nominal, first.value_labels, first.vectors
        self._is_mixed = len({(type(table), has_decimal_comma(table.readings)) for table in tables}) > 1
        self.arrow_types = {
            name: kind
            for name, kind in first.arrow_types.items()
            if not self._is_mixed and all(table.arrow_types.get(name) == kind for table in tables)
        }
        for table in tables:
            self.narrow_types |= table.narrow_types
            for name, labels in table.missing_labels.items():
                self.missing_labels.setdefault(name, set()).update(labels)
        self._tables = tables
        if has_decimal_comma(self.readings):
            self.distrust_point()

    @property
    def findings(self) -> list[Finding]:
        return [finding for table in self._tables for finding in table.findings]

    def distrust_point(self) -> None:
        for table in self._tables:
            table.distrust_point()

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        with _warning_of_skips():
            for table in self._tables:
                has_comma = has_decimal_comma(table.readings)
                for rows in table.read(numbers, texts):
                    if self._is_mixed:
                        rows = replace(rows, texts=[_as_written(cells, has_comma) for cells in rows.texts])
                    yield rows
        for name, unit in self.units.items():
            first = next(table for table in self._tables if table.units.get(name) == unit)
            for table in self._tables if name in numbers else ():
                # Without its sign, 0.5 could be on either scale.
                if (own := table.units.get(name)) != unit and (
                    own or (unit in "%‰" and table.kinds[name] != "empty")
                ):
                    raise ValueError(
                        f"Column {quoted(name)} is {f'in {own}' if own else 'without a unit'} in {table.source}, and "
                        f"in {unit} in {first.source}. Write them all in one unit."
                    )


def _as_written(cells: NDArray[Any], has_comma: bool) -> NDArray[Any]:
    """Labels and categories as one text, whether a file holds them as text or as truth values, dates or numbers."""

    def written(cell: Any) -> str | None:
        text = spelling(cell.replace(",", ".") if has_comma and _COMMA_NUMBER.fullmatch(str(cell)) else cell)
        return None if cell is None else text.capitalize() if text.lower() in ("true", "false") else text

    values = cells.tolist()
    return np.fromiter(map({cell: written(cell) for cell in set(values)}.get, values), object, len(values))
