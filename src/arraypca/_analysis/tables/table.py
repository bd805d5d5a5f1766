"""What every kind of table offers: named columns, and its rows in blocks, as often as asked."""

import codecs
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import with_mask
from ..._sources.containers import is_sparse
from ..findings import Finding
from .cells import Kind
from .codes import NO_CODES, MissingCodes
from .messages import quoted
from .numbers import NumberReader

MAX_COLUMNS = 250_000
CELLS_PER_BLOCK = 1 << 19
ROW_NAMES = "(row names)"
DECIMAL_COMMA = ("decimal comma", "")
_NARROW = ("float32", "float16", "bfloat16")

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Skips:
    """Lines to leave out, counted from 1, or from -1 at the last that is not blank."""

    lines: Sequence[int]
    marks: set[int] = field(default_factory=set)
    """A checksum of how each starts, filled in as they are met."""
    earlier: Sequence[int] = ()
    """Those that an analysis left out. Such a line is left out again only if it has one of the marks."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about the files. `None` leaves a point to be worked out."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    row_names: bool | None = None
    sheet: str | None = None
    skip_lines: Skips | None = None
    codes: MissingCodes = NO_CODES
    ragged: bool = False
    """Whether lines may end early, as those of a triangle do."""
    expected: Sequence[Hashable] = ()
    """The names of the columns that an earlier analysis needs."""
    units: Mapping[Hashable, str] = field(default_factory=dict)
    """Those in which that analysis found its columns."""
    customary_mark: str | None = None
    """The decimal mark that it was told, which holds where no value shows another."""
    needs_scale: bool = False
    """Whether the result would differ if a column were a thousand times larger."""
    as_is: bool = False
    below_limit: str | None = None
    columns: Sequence[Hashable] | None = None
    """As the user gave them. With `with_other_roles`, they choose among columns of vectors."""
    with_other_roles: Sequence[Hashable] = ()

    def among(self, names: Sequence[Hashable]) -> "ReadOptions":
        """For a table with these columns."""
        return replace(self, codes=self.codes.among(names))

    def number_reader(self) -> NumberReader:
        return NumberReader(as_is=self.as_is, below_limit=self.below_limit, units=self.units)


#: The fields of `ReadOptions` that only some formats have a use for.
FORMAT_OPTIONS = ("encoding", "delimiter", "decimal", "header", "row_names", "sheet", "skip_lines")


@dataclass(frozen=True)
class TableRows:
    """A run of rows. `numbers` has NaN for a missing value; `texts` has `None`."""

    numbers: Floats
    texts: list[NDArray[Any]]
    positions: NDArray[np.int64]
    unit: str
    coded: Floats | None = None
    """The numbers with their codes for a missing value still in them, if there are such codes."""

    def at(self, rows: Any) -> "TableRows":
        texts, coded = [cells[rows] for cells in self.texts], None if self.coded is None else self.coded[rows]
        return TableRows(self.numbers[rows], texts, self.positions[rows], self.unit, coded)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"


class Table(ABC):
    """A table that can be read again.

    `row_names` is the column that names the rows without being asked to. `named` is false where the column
    names are made up. `reading` holds the facts for the summary, as (phrase, value) pairs, and `found`
    what was found in opening it. `subheads` are the further lines of the header that put its columns in groups.
    `files` are those that no output may replace. `levels` are the columns
    that name the rows together, as those of a pandas MultiIndex do. `descriptions` are the labels that the file
    gives its columns, and `coded` the numeric columns in which it labels every value. `orders` are the categories
    of a column that declares them, and `missing_labels` its labels for the user's codes of missing values.
    `value_labels` are all that it gives to numbers, and `nominal` the columns of numbers that it declares so.
    `vectors` are the columns into which each column of vectors was spread, `narrow_types` those of floats shorter
    than float64, and `arrow_types` the types in an Arrow or Parquet table.
    """

    options: frozenset[str] = frozenset()
    """The fields of `ReadOptions` that apply to this format."""

    origin: Any = None
    """What must last as long as the table does, such as the owner of a temporary file."""

    is_indexed = False
    """Whether `row_labels` gives a pandas index that the table came with."""

    def __init__(
        self,
        source: str,
        names: Sequence[Hashable],
        kinds: Sequence[Kind],
        reading: Sequence[tuple[str, str]] = (),
        *,
        row_names: Hashable | None = None,
        named: bool = True,
    ) -> None:
        self.source = source
        self.names = list(names)
        self.kinds = dict(zip(names, kinds, strict=True))
        self.row_names = row_names
        self.named = named
        self.readings = [(source, list(reading))]
        self.found: list[Finding] = []
        self.subheads: dict[str, dict[Hashable, str]] = {}
        self.number_readers: list[NumberReader] = []
        self.files: list[Path] = []
        self.vectors: dict[Hashable, list[Hashable]] = {}
        self.arrow_types: dict[Hashable, Any] = {}
        self.narrow_types: dict[Hashable, str] = {}
        self.levels: list[Hashable] = []
        #: The columns whose values are the names of folders.
        self.partitions: Sequence[str] = ()
        self.skips: Skips | None = None
        self.descriptions: dict[Hashable, str] = {}
        self.orders: dict[Hashable, list[Any]] = {}
        self.missing_labels: dict[Hashable, set[str]] = {}
        self.coded: set[Hashable] = set()
        self.nominal: list[Hashable] = []
        self.value_labels: dict[Hashable, dict[Any, str]] = {}
        if len(self.kinds) < len(names):
            name, count = Counter(names).most_common(1)[0]
            raise ValueError(f"{source} has {count} columns named {quoted(name)}. Give each its own name.")

    @abstractmethod
    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        """The rows, with the first columns parsed as numbers and the second as they stand."""

    @property
    def findings(self) -> list[Finding]:
        """Of the reading so far."""
        return [*self.found, *(finding for reader in self.number_readers for finding in reader.findings)]

    @property
    def measurements(self) -> list[Hashable]:
        """The columns to analyse unless others are named. Beside vectors, numbers are IDs and labels."""
        if self.vectors:
            return [name for names in self.vectors.values() for name in names]
        return [name for name in self.names if self.kinds[name] == "number"]

    @property
    def units(self) -> dict[Hashable, str]:
        return {
            name: unit
            for reader in self.number_readers
            for name, unit in (reader.declared | reader.units).items()
        }

    def distrust_point(self) -> None:  # noqa: B027
        """A related file has decimal commas, so 1.200 in this one must not pass for 1.2 by custom alone."""

    def lines_to_skip(self, positions: Sequence[int], at_end: bool) -> list[int]:
        """What `skip_lines` takes to leave out these first or last rows, if it can."""
        return []

    @property
    def has_index(self) -> bool:
        """Whether `row_labels` holds the user's own names, and not just numbers."""
        return False

    def row_labels(self, offsets: NDArray[np.int64]) -> Any:
        """What to call rows without a label column. A file's count from 1, and those in memory from 0."""
        return offsets + bool(self.files)

    def own_labels(self, offsets: NDArray[np.int64]) -> NDArray[Any]:
        """As `row_labels`, but None where those are only numbers."""
        return np.asarray(self.row_labels(offsets)) if self.has_index else np.full(len(offsets), None)

    def settle_kinds(
        self, names: Sequence[Hashable], kind_of: Callable[[Hashable, NDArray[Any]], Kind]
    ) -> None:
        """Read on until these columns, blank in the sample, show what they hold."""
        blank = set(names)
        if not blank:
            return
        for rows in self.read([], names):
            for name, cells in zip(names, rows.texts, strict=True):
                if name in blank and (kind := kind_of(name, cells)) != "empty":
                    self.kinds[name] = kind
                    blank.remove(name)
            if not blank:
                return

    def is_nameless_end(self, name: Hashable) -> bool:
        """Whether it is the last column, without name or values, that a separator at the end of each line makes."""
        return name == f"V{len(self.names)}" and self.kinds[name] == "empty"

    def offsets_of(self, names: Sequence[Hashable]) -> list[int]:
        offsets = {name: offset for offset, name in enumerate(self.names)}
        return [offsets[name] for name in names]

    @property
    def rows_per_block(self) -> int:
        return max(16, CELLS_PER_BLOCK // max(1, len(self.names)))


def narrow_types(names: Iterable[Hashable], dtypes: Iterable[Any]) -> dict[Hashable, str]:
    """For `Table.narrow_types`, from the types of any library."""
    spelled = (str(getattr(dtype, "numpy_dtype", dtype)).rpartition(".")[2] for dtype in dtypes)
    return {name: dtype for name, dtype in zip(names, spelled, strict=False) if dtype in _NARROW}


def has_decimal_comma(readings: Sequence[tuple[str, Sequence[tuple[str, str]]]]) -> bool:
    return any(DECIMAL_COMMA in facts for _, facts in readings)


def to_numpy(values: Any) -> NDArray[Any]:
    """Some rows of any library's array. A masked array keeps its mask."""
    array: NDArray[Any] = with_mask(values.toarray() if is_sparse(values) else values)
    # bfloat16 and its kin come from an extension of NumPy, which gives them no kind.
    return array.astype(np.float32) if array.dtype.kind == "V" and "float" in array.dtype.name else array


def check_width(source: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or pass an array to arraypca.PCA."
        )


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(
            f"--encoding {encoding}: no such encoding. Try utf-8, utf-16, cp932 or cp1252."
        ) from None
    return codecs.lookup(encoding).name
