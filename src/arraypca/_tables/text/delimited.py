"""Delimited text files, plain or gzipped, read a chunk of lines at a time."""

import codecs
import gzip
import io
import zlib
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO, cast

import charset_normalizer
import numpy as np

from ..._backends import HOST
from ..cells import is_number, is_word
from ..table import ReadOptions, TableRows, check_width
from .layout import find_layout
from .records import RecordTable, take_sample
from .sample import SAMPLE_CELLS, SPACES, Record
from .splitting import find_delimiter, split

MAX_LINE = 1 << 24
CHUNK = 1 << 21
# One thread decodes the text, and cannot feed more parsers than this.
_MOST_WORKERS = 4
# Below this many characters, importing Arrow takes longer than parsing without it.
ARROW_FROM = 1 << 18

GZIP_MAGIC = b"\x1f\x8b"
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": SPACES, "pipe": "|"}
_ENCODING_SAMPLE = 1 << 20
# Left to choose among all codecs, the detector takes a short Japanese header for Arabic or Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp932", "cp1252"]


class _Chunk(NamedTuple):
    first_line: int
    text: str
    parsed: Future[TableRows | None] | None


class _Lines:
    """The lines of a text stream, counted, each checked for its length and for undecodable bytes."""

    def __init__(self, stream: TextIO, unit: str) -> None:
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
        text = text or self._stream.read(size) + self._stream.readline(MAX_LINE + 1)
        if not self.count:
            text = text.removeprefix("\ufeff")
        if len(text) - text.rfind("\n", 0, -1) - 1 > MAX_LINE:
            line = self.count + text.count("\n", 0, -1) + 1
            raise ValueError(
                f"{self._unit} {line} is longer than the limit of {MAX_LINE:,} characters. "
                "A table has one row to a line."
            )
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


class TextTable(RecordTable):
    options = frozenset(["encoding", "delimiter", "decimal", "header", "row_names"])

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        self._path = path
        self._swallowed = False
        self.source = source
        self._unit = f"{source}, line"
        self._encoding = self._find_encoding(options.encoding)
        delimiter = options.delimiter or find_delimiter(self._first_lines())
        with self._lines() as lines:
            sample, complete = take_sample(split(lines, delimiter, 1, self._unit))
        layout = find_layout(sample, source, self._unit, delimiter, options, complete=complete)
        name = next((name for name, char in DELIMITERS.items() if char == delimiter), None)
        separator = (f"{name}-separated", "") if name else ("separated by", delimiter)
        super().__init__(source, layout, [("encoding", self._encoding), separator])

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        fields = self.offsets_of(numbers), self.offsets_of(texts)
        workers = min(HOST.workers(0), _MOST_WORKERS)
        ahead: deque[_Chunk] = deque()

        def rest() -> Iterator[str]:
            # A quoted line break straddles two chunks, so those read ahead were cut in the wrong place.
            if ahead:
                lines.put_back("".join(chunk.text for chunk in ahead), ahead[0].first_line)
                ahead.clear()
            yield from lines

        with self._lines() as lines, ThreadPoolExecutor(workers) as pool:
            for _ in islice(lines, self.layout.first_line - 1):
                pass
            while True:
                while len(ahead) <= workers and (chunk := self._next_chunk(lines, pool, fields)):
                    ahead.append(chunk)
                if not ahead:
                    return
                first_line, text, parsed = ahead.popleft()
                if parsed and (rows := parsed.result()):
                    yield rows
                    continue
                records = self._records(text, first_line, rest())
                while block := list(islice(records, self.rows_per_block)):
                    yield self.rows_from(block, numbers, texts)

    def _next_chunk(
        self, lines: _Lines, pool: Executor, fields: tuple[list[int], list[int]]
    ) -> _Chunk | None:
        first_line = lines.count + 1
        # Arrow's cost for each column of a chunk must be spread over enough rows.
        text, encoded = lines.take(CHUNK * min(1 + len(self.names) // 256, 8))
        if len(text) < ARROW_FROM or not text:
            return _Chunk(first_line, text, None) if text else None
        from .tidy import read_tidy

        numbered = range(first_line, lines.count + 1)
        parsed = pool.submit(read_tidy, encoded, self.layout.shape, self.decimal, numbered, *fields)
        return _Chunk(first_line, text, parsed)

    def _records(self, text: str, first_line: int, rest: Iterator[str]) -> Iterator[Record]:
        """The chunk's records. The last may hold a quoted line break, and so run on into `rest`."""
        chunk, has_quotes = io.StringIO(text), '"' in text
        for record in split(chain(chunk, rest), self.layout.shape.delimiter, first_line, self._unit):
            if has_quotes and not self._swallowed:
                self._note_swallowed_rows(record)
            yield record
            if chunk.tell() == len(text):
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
            self.doubts.append(
                f"{self._unit}s {record.line} to {record.line + len(lines) - 1} are read as one row, because "
                'quotes join them, but look like several. If a " there is a ditto mark, replace it.'
            )

    def _first_lines(self) -> list[str]:
        first: list[str] = []
        size = 0
        with self._lines() as lines:
            for line in islice(lines, 200):
                check_width(self.source, max(map(line.count, ",;\t")) + 1)
                first.append(line)
                size += len(line)
                if size > 4 * SAMPLE_CELLS and len(first) > 3:
                    break
        return first

    def _find_encoding(self, given: str | None) -> str:
        if given is None:
            with self._bytes() as stream:
                sample = stream.read(_ENCODING_SAMPLE)
            if len(sample) == _ENCODING_SAMPLE:
                # An even offset beside a line feed is between two characters in each of the encodings.
                sample = sample[: (sample.rfind(b"\n") + 1) & ~1 or None]
            matches = charset_normalizer.from_bytes(
                sample, threshold=1.0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
            )
            # Text is valid UTF-8 by design, and valid cp932 by accident.
            match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
            if match is None:
                raise ValueError(
                    f"{self.source} is not text in UTF-8, UTF-16, cp932 or cp1252, nor an xlsx, Parquet or npy "
                    "file. If it is text, name its encoding with --encoding."
                )
            given = match.encoding
        try:
            "".encode(given)
        except LookupError:
            raise ValueError(
                f"--encoding {given}: no such encoding. Try utf-8, utf-16, cp932 or cp1252."
            ) from None
        return codecs.lookup(given).name

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        with self._path.open("rb") as file:
            try:
                yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == GZIP_MAGIC else file
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{self.source} is a damaged gzip file ({error}). Copy it again.") from None

    @contextmanager
    def _lines(self) -> Iterator[_Lines]:
        # Undecodable bytes pass as surrogates, so that the error can name their line.
        with self._bytes() as raw, io.TextIOWrapper(raw, self._encoding, "surrogateescape") as stream:
            try:
                yield _Lines(stream, self._unit)
            except UnicodeError as error:
                raise ValueError(
                    f"{self.source} is not {self._encoding} text ({error}). Name the encoding with --encoding."
                ) from None
