"""Where an analysis came from: what was read, what was done to it, and what deserves a second look."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from .how_many import Sample
from .naming import Naming, Rotating
from .tables.table import Skips

Role = Literal["active", "supplementary", "label", "weights", "text", "date", "key", "empty", "unused"]
SET_ASIDE: tuple[Role, ...] = ("text", "date", "key", "empty", "unused")
MISSING_RULES = ("error", "drop", "mean", "iterative", "pairwise")


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


class Imputation(NamedTuple):
    """How the blanks were filled from the components."""

    filled: int
    share: float
    """Of all the active values."""
    n_components: int
    rounds: int
    converged: bool


class Transposition(NamedTuple):
    """In the names of the table before it was transposed."""

    label: Hashable | None
    excluded: list[Hashable]


@dataclass(frozen=True)
class Provenance:
    source: str
    readings: list[tuple[str, list[tuple[str, str]]]]
    """For each file, its name and how it was read, as (phrase, value) pairs."""
    rows_read: int
    rows_used: int
    total_weight: float
    roles: dict[Hashable, Role]
    """Every column, in the table's order."""
    active: list[Hashable]
    """The active columns, in the model's order: the numbers, and then the factors."""
    label: Hashable | None
    """The column that names the rows. It may have another role as well."""
    named_columns: bool
    """False where the table had no header, so that its columns can only be matched by position."""
    named_rows: bool
    """False where the rows are only numbered."""
    logged: list[Hashable]
    missing: str
    missing_counts: dict[Hashable, int]
    """Blanks in each active column that has any."""
    supplementary_blanks: dict[Hashable, int]
    standardize: bool
    ddof: float
    orient: Hashable | None
    backend: str
    notes: list[str]
    rule: str | None = None
    """The rule that chose the number of components, if one did."""
    imputation: Imputation | None = None
    log1p: list[Hashable] = field(default_factory=list)
    na_values: list[str] = field(default_factory=list)
    transposition: Transposition | None = None
    skips: Skips | None = None
    descriptions: dict[Hashable, str] = field(default_factory=dict)
    """The labels that the file gives its columns."""
    supplementary_rows: int = 0
    from_matrix: bool = False
    """Whether only the moments of the rows were given."""
    rotation: Rotating | None = None
    """The one that the analysis was saved with."""
    sample: Sample = field(default_factory=Sample)
    as_is: bool = False
    acts: list[tuple[str, str]] = field(default_factory=list)
    """What was done unasked: each kind in `findings.ACTS`, and what it concerns."""
    rows_left_out: int = 0
    left_out: list[str] = field(default_factory=list)
    """The `fingerprint` of each such row's label: in the column `left_out_by`, or in the index if that is None."""
    left_out_by: Hashable | None = None
    column_codes: dict[Hashable, list[str]] = field(default_factory=dict)
    """The codes for a missing value that hold for single columns."""
    below_limit: str | None = None
    units: dict[Hashable, str] = field(default_factory=dict)
    decimal: str | None = None
    """The mark that the user named."""
    levels: dict[Hashable, list[tuple[Hashable, int]]] = field(default_factory=dict)
    """For each active column of categories, those and their numbers of rows."""
    ranks: bool = False
    smoothed: bool = False
    """Whether pairwise correlations had to be made consistent."""
    naming: Naming = field(default_factory=Naming)
    column_labels: dict[Hashable, str] = field(default_factory=dict)
    """What the user wants the columns to be shown as."""
    scales: dict[Hashable, str] = field(default_factory=dict)
    """The ends of the rating scales that the file labels, as "1 = Never … 5 = Always"."""

    @property
    def numeric(self) -> list[Hashable]:
        """The active columns of numbers."""
        return self.active[: len(self.active) - len(self.levels)]

    @property
    def level_counts(self) -> list[int]:
        return [*map(len, self.levels.values())]

    @property
    def method(self) -> Literal["pca", "famd", "mca"]:
        return "pca" if not self.levels else "famd" if self.numeric else "mca"

    @property
    def rows_incomplete(self) -> int:
        """How many were not used for their blanks."""
        return self.rows_read - self.rows_used - self.supplementary_rows - self.rows_left_out

    @property
    def cells_missing(self) -> int:
        """In the rows used, unless rows with blanks were dropped. A row that was not used had no value at all."""
        return sum(self.missing_counts.values()) - self.rows_incomplete * len(self.active)

    @property
    def codes(self) -> list[str]:
        """All that were read as missing."""
        return [
            *self.na_values,
            *(f"{name}={code}" for name, own in self.column_codes.items() for code in own),
        ]

    @cached_property
    def logarithms(self) -> dict[Hashable, str]:
        return dict.fromkeys(self.logged, "log10") | dict.fromkeys(self.log1p, "log1p")

    def without_paths(self, text: str) -> str:
        """Folders can name people and projects, and mean nothing to a reader elsewhere."""
        for path in sorted((path for path, _ in self.readings), key=len, reverse=True):
            text = text.replace(path, file_name(path))
        return text

    def without_folders(self) -> "Provenance":
        return replace(
            self,
            source=self.without_paths(self.source),
            readings=[(file_name(path), facts) for path, facts in self.readings],
            acts=[(kind, self.without_paths(subject)) for kind, subject in self.acts],
            notes=[*map(self.without_paths, self.notes)],
        )

    def shown(self, name: Hashable) -> Hashable:
        """What a reader should see for a column as it was analysed."""
        label = self.column_labels.get(name, name)
        return f"{self.logarithms[name]}({label})" if name in self.logarithms else label

    def worded(self, name: Hashable) -> Hashable:
        """The same, where there is room for the file's own label too."""
        label = None if name in self.column_labels else self.descriptions.get(name)
        return self.shown(name) if label in (None, name) else f"{self.shown(name)}: {label}"

    def named(self, role: Role) -> list[Hashable]:
        """The columns that have this role."""
        if role == "label":
            return [] if self.label is None else [self.label]
        return self.active if role == "active" else [name for name in self.roles if self.roles[name] == role]
