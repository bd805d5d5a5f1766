"""The plain record of an analysis. The diagnostics and the outputs are functions of it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from .core import Model, Summary
from .how_many import Observed
from .not_applicable import NotApplicableError
from .prepare.rows import PreparedTable
from .provenance import Provenance
from .statistics.imputation import Filler
from .tables.table import Floats

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Supplement:
    """Where the supplementary columns lie among the kept components."""

    numbers: list[Hashable]
    loadings: Floats
    categories: list[tuple[Hashable, Hashable]]
    """(column, category) pairs."""
    scores: Floats
    v_tests: Floats
    eta2: Floats | None
    """For each column in `categories`. None if a file was saved without it."""
    guide: Floats | None = None
    """The loadings of the column that orients the components, if it has no other role."""
    revealing: frozenset[int] = frozenset()
    """The places of the categories whose means would give a single row away."""

    @property
    def texts(self) -> list[Hashable]:
        return list(dict.fromkeys(name for name, _ in self.categories))

    def shareable(self) -> "Supplement":
        """Without the revealing categories."""
        kept = [place for place in range(len(self.categories)) if place not in self.revealing]
        names = {self.categories[place][0] for place in kept}
        return replace(
            self,
            categories=[self.categories[place] for place in kept],
            scores=self.scores[kept],
            v_tests=self.v_tests[kept],
            eta2=None if self.eta2 is None else self.eta2[[name in names for name in self.texts]],
            revealing=frozenset(),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Nothing here grows with the rows. Results for each row come from reading `rows` again."""

    provenance: Provenance
    model: Model
    """The kept components, which `loadings` and `supplement` cover too."""
    loadings: Floats
    supplement: Supplement
    eigenvalues: Floats
    """Of every component that was computed, as are the next two."""
    ratios: Floats
    cumulative: Floats
    moments: Summary | None
    """None if there are too many columns to keep their covariance matrix."""
    descriptives: Floats | None
    """For the active columns and then the supplementary numbers. None if a file was saved without them."""
    filler: Filler | None
    rows: PreparedTable | None
    """None in an analysis that was loaded, or made from a matrix."""
    backend: str | None
    """Where further work runs. None follows the configuration."""
    files: Sequence[Path] = ()
    """Those that were analysed, which no output may replace."""
    observed: Observed | None = None
    """With blanks that were filled from the components. None if a file was saved without it."""
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def kept(self) -> int:
        return self.model.n_components

    @property
    def row_weight(self) -> float:
        """The weight that counts as one observation. If it is not known, this and the next do not apply."""
        return self.provenance.sample.row_weight(self.model.typical_weight)

    @property
    def sample_size(self) -> float:
        return self.provenance.sample.size(self.model)


def rows_of(fitted: Fitted) -> PreparedTable:
    if fitted.rows is None:
        raise NotApplicableError("only_matrix" if fitted.provenance.from_matrix else "no_rows")
    return fitted.rows


def remembered(compute: Callable[Concatenate[Fitted, P], T]) -> Callable[Concatenate[Fitted, P], T]:
    """Keep a costly function's results with the record, for every output to share. Callers must not change them."""

    @wraps(compute)
    def recall(fitted: Fitted, /, *arguments: P.args, **options: P.kwargs) -> T:
        key = (compute.__module__, compute.__name__, arguments, *options.items())
        if key not in fitted.memo:
            fitted.memo[key] = compute(fitted, *arguments, **options)
        result: T = fitted.memo[key]
        return result

    return recall
