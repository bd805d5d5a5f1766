"""The plain record of an analysis. The diagnostics and the outputs are functions of it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from .core import Model, Summary
from .how_many import Observed
from .not_applicable import NotApplicableError
from .prepare.rows import PreparedTable
from .provenance import Provenance
from .statistics.imputation import Filler
from .statistics.ranks import Ranks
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
    sizes: Sequence[int] = ()
    """How many rows each category has. Empty if a file was saved without them."""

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
            sizes=[self.sizes[place] for place in kept if self.sizes],
        )


class Turn(NamedTuple):
    """What sets a rotated solution apart."""

    method: str
    #: Between the components.
    correlations: Floats

    @property
    def is_oblique(self) -> bool:
        return self.method != "varimax"


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Nothing here grows with the rows. Results for each row come from reading `rows` again."""

    provenance: Provenance
    model: Model
    """The kept components, which `loadings` and `supplement` cover too."""
    loadings: Floats
    """Of the active numbers. The model's further columns are the categories of the active factors."""
    supplement: Supplement
    eigenvalues: Floats
    """Of every component that was computed, as are the next two."""
    ratios: Floats
    cumulative: Floats
    moments: Summary | None
    """None if there are too many columns to keep their covariance matrix."""
    descriptives: Floats | None
    """For the active numbers and then the supplementary numbers. None if a file was saved without them."""
    filler: Filler | None
    rows: PreparedTable | None
    """None in an analysis that was loaded, or made from a matrix."""
    backend: str | None
    """Where further work runs. None follows the configuration."""
    files: Sequence[Path] = ()
    """Those that were analysed, which no output may replace."""
    observed: Observed | None = None
    """With blanks that were filled from the components. None if a file was saved without it."""
    new_ranks: Sequence[Ranks] = ()
    """With `ranks`, how a new row's value is ranked in each active column of numbers."""
    turn: Turn | None = None
    """For a rotated solution. Its `model` gives scores of variance 1, and its `eigenvalues` are the variances held."""
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def kept(self) -> int:
        return self.model.n_components

    @property
    def names(self) -> list[str]:
        """Of the kept components."""
        return self.provenance.naming.of_first(self.kept)

    @property
    def column_weights(self) -> Floats | None:
        """With active categories."""
        gain = self.model.preparation.gain
        return None if gain is None else gain**2

    @property
    def structure(self) -> Floats:
        """The correlations of the active numbers with the scores."""
        return self.loadings if self.turn is None else self.loadings @ self.turn.correlations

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


def require_numbers_alone(fitted: Fitted, reason: str) -> None:
    if fitted.provenance.levels:
        raise NotApplicableError(reason)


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
