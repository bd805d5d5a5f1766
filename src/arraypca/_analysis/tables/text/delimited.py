"""Delimited text files, plain or gzipped, read a chunk of lines at a time."""

import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, filterfalse, islice
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from ...._backends import HOST
from ...findings import doubt
from ..cells import is_number, is_word
from ..messages import option
from ..table import ReadOptions, Table, TableRows, check_width, codec_name
from .layout import find_layout, layout_like
from .lines import Lines
from .records import RecordTable, take_sample
from .sample import SAMPLE_CELLS, SPACES, Record
from .skipping import LineSkipper
from .splitting import find_delimiter, lines_of, split

if TYPE_CHECKING:
    from .tidy import TidyParser

CHUNK = 1 << 21
# One thread decodes the text, and cannot feed more parsers than this.
_MOST_WORKERS = 4
# Below this many characters, importing Arrow takes longer than parsing without it.
ARROW_FROM = 1 << 18
# Below this many, so does a call to it.
_SMALLEST_ARROW_CHUNK = 1 << 12

GZIP_MAGIC = b"\x1f\x8b"
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": SPACES, "pipe": "|"}
# It may settle a decimal mark that the first rows leave open.
_QUOTED_COMMA = re.compile(rb'"[-+\d.]+,\d')
_ENCODING_SAMPLE = 1 << 20
# Left to choose among all codecs, the detector takes a short header for Chinese or Thai.
_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp932",
    "euc-jp",
    "cp1252",
    "cp1250",
    "cp1251",
]
_BEYOND_ASCII = re.compile(rb"(?<![^\r\n])[^\r\n\x80-\xff]*+[^\r\n]++[\r\n]?")


class _Chunk(NamedTuple):
    first_line: int
    text: str
    parse: Callable[[], TableRows | None] | None


@dataclass(frozen=True)
class Siblings:
    """The files that make one table. They mostly look alike, and working each out afresh is slow."""

    count: int = 1
    previous: Table | None = None


class TextTable(RecordTable):
    options = frozenset(["encoding", "delimiter", "decimal", "header", "row_names", "skip_lines"])

    def __init__(self, path: Path, source: str, options: ReadOptions, siblings: Siblings) -> None:
        self._path = path
        self._swallowed, self._telling = False, b""
        self.source = source
        self._unit = f"{source}, line"
        self._arrow_from = min(ARROW_FROM, max(ARROW_FROM // siblings.count, _SMALLEST_ARROW_CHUNK))
        previous = siblings.previous if isinstance(siblings.previous, TextTable) else None
        with self._bytes() as stream:
            start = stream.read(_ENCODING_SAMPLE)
        self._encoding = self._find_encoding(start, options.encoding, previous)
        self._skipper: LineSkipper | None = None
        if options.skip_lines:
            with self._lines() as lines:
                self._skipper = LineSkipper(options.skip_lines, source, lines.last_filled)
        layout = None
        if previous:
            with self._sampled(previous.layout.shape.delimiter) as records, suppress(ValueError):
                layout = layout_like(previous.layout, records, self._unit, options)
        if layout is None or (layout.decimal is None and _QUOTED_COMMA.search(start)):
            delimiter = options.delimiter or find_delimiter(self._first_lines(), ragged=options.ragged)
            with self._sampled(delimiter) as records:
                sample, complete = take_sample(records)
            layout = find_layout(sample, source, self._unit, delimiter, options, complete=complete)
        name = next((name for name, char in DELIMITERS.items() if char == layout.shape.delimiter), None)
        separator = (f"{name}-separated", "") if name else ("separated by", layout.shape.delimiter)
        skipped = self._skipper.reading if self._skipper else []
        super().__init__(source, layout, [("encoding", self._encoding), separator, *skipped], options)

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        @cache
        def parser() -> "TidyParser":
            from .tidy import TidyParser

            return TidyParser(
                self.layout.shape, self.offsets_of(numbers), self.offsets_of(texts), self.reading.codes.words
            )

        workers = min(HOST.workers(0), _MOST_WORKERS)
        ahead: deque[_Chunk] = deque()

        def rest() -> Iterator[str]:
            # A quoted line break straddles two chunks, so those read ahead were cut in the wrong place.
            if ahead:
                lines.put_back("".join(chunk.text for chunk in ahead), ahead[0].first_line)
                ahead.clear()
            yield from lines

        with self._lines() as lines, ThreadPoolExecutor(workers) as pool:
            lines.pass_to(self.layout.first_line)
            while True:
                while len(ahead) <= workers and (chunk := self._next_chunk(lines, pool, parser)):
                    ahead.append(chunk)
                if not ahead:
                    doubts = self._skipper.doubts if self._skipper else ()
                    self.found += [finding for finding in doubts if finding not in self.found]
                    return
                first_line, text, parse = ahead.popleft()
                if parse and (rows := parse()):
                    yield rows
                    continue
                records = self._records(text, first_line, rest())
                while block := list(islice(records, self.rows_per_block)):
                    yield self.rows_from(block, numbers, texts)

    def last_line(self) -> int:
        with self._lines(skipping=False) as lines:
            return lines.last_filled(None)

    def _next_chunk(self, lines: Lines, pool: Executor, parser: Callable[[], "TidyParser"]) -> _Chunk | None:
        first_line = lines.count + 1
        # Arrow's cost for each column of a chunk must be spread over enough rows.
        text, encoded = lines.take(CHUNK * min(1 + len(self.names) // 256, 8))
        if len(text) < self._arrow_from or not text or text.isspace():
            return _Chunk(first_line, text, None) if text else None
        parse = partial(parser().parse, encoded, self.decimal, range(first_line, lines.count + 1))
        return _Chunk(first_line, text, parse if len(text) < ARROW_FROM else pool.submit(parse).result)

    def _records(self, text: str, first_line: int, rest: Iterator[str]) -> Iterator[Record]:
        """The chunk's records. The last may hold a quoted line break, and so run on into `rest`."""
        unread, has_quotes = iter([*lines_of(text)]), '"' in text
        for record in split(chain(unread, rest), self.layout.shape.delimiter, first_line, self._unit):
            if has_quotes and not self._swallowed:
                self._note_swallowed_rows(record)
            yield record
            if not length_hint(unread):
                return

    def _note_swallowed_rows(self, record: Record) -> None:
        """Two ditto marks, or inch signs, quote the lines between them: legal, but hardly meant."""
        shape = self.layout.shape
        lines = shape.delimiter.join(record.cells).split("\n")
        if len(lines) == 1:
            return
        numeric = [field for field, kind in enumerate(self.layout.kinds) if kind == "number"]
        whole = [cells for line in lines if len(cells := line.split(shape.delimiter)) >= shape.width]
        rows = [[cells[field] for field in numeric] for cells in whole]
        if sum(any(map(is_number, row)) and not any(map(is_word, row)) for row in rows) > 1:
            self._swallowed = True
            self.found.append(
                doubt(
                    f"{self._unit}s {record.line} to {record.line + len(lines) - 1} are read as one row, because "
                    'quotes join them, but look like several. If a " there is a ditto mark, replace it.'
                )
            )

    def _first_lines(self) -> list[str]:
        first: list[str] = []
        size = 0
        with self._lines() as lines:
            for line in islice(filterfalse(str.isspace, lines.read_ahead()), 200):
                check_width(self.source, max(map(line.count, ",;\t")) + 1)
                first.append(line)
                size += len(line)
                if size > 4 * SAMPLE_CELLS and len(first) > 3:
                    break
        return first

    def _find_encoding(self, sample: bytes, given: str | None, previous: "TextTable | None") -> str:
        if given is not None:
            return codec_name(given)
        # Numbers say nothing of an encoding, and would drown the few words that do.
        self._telling = (
            sample
            if b"\0" in sample
            else b"".join(_BEYOND_ASCII.findall(sample) if not sample.isascii() else ())
        )
        if not self._telling:
            return "utf-8"
        if previous and self._telling == previous._telling:  # noqa: SLF001
            return previous._encoding  # noqa: SLF001
        import chardet

        found = chardet.detect(self._telling, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        if found is None:
            raise ValueError(
                f"{self.source} is not text in UTF-8, UTF-16 or a common code page, nor an xlsx, Parquet, npy, "
                f"SPSS or Stata file. If it is text, name its encoding with {option('encoding')}."
            )
        return codec_name(found).removesuffix("-sig")

    @contextmanager
    def _sampled(self, delimiter: str) -> Iterator[Iterator[Record]]:
        with self._lines() as lines:
            yield split(lines.read_ahead(), delimiter, 1, self._unit)

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        with self._path.open("rb") as file:
            try:
                yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == GZIP_MAGIC else file
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{self.source} is a damaged gzip file ({error}). Copy it again.") from None

    @contextmanager
    def _lines(self, *, skipping: bool = True) -> Iterator[Lines]:
        # Undecodable bytes pass as surrogates, so that the error can name their line.
        with self._bytes() as raw, io.TextIOWrapper(raw, self._encoding, "surrogateescape") as stream:
            try:
                yield Lines(stream, self._unit, self._skipper if skipping else None)
            except UnicodeError as error:
                raise ValueError(
                    f"{self.source} is not {self._encoding} text ({error}). Name the encoding with --encoding."
                ) from None
