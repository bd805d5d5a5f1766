"""What is asked for, what must hold of that, and how it is to be solved."""

import math
from typing import NamedTuple

from .._backends import Array
from .._sources import Source


class Plan(NamedTuple):
    solver: str
    #: What Krylov hands over to, and what that costs in Krylov rounds.
    fallback: str | None = None
    fallback_rounds: float = math.inf
    #: The most vectors that Krylov multiplies in one pass. None is a whole round's.
    width: int | None = None
    #: The most passes that it makes between two orthogonalizations; 0 if a pass costs far more than one.
    degree: int = 1
    #: Whether to multiply in float64, whatever the type of the data.
    widened: bool = False


class Request(NamedTuple):
    #: A count, a fraction of the variance, "mle", or None for all.
    n_components: int | float | str | None = None
    standardize: bool = False
    ddof: float = 1
    #: One of scikit-learn's `svd_solver` names, or one of our solvers' own.
    solver: str = "auto"
    #: The relative error that an iteration may leave in an eigenvalue; 0 for the default.
    tol: float = 0.0
    seed: int = 0
    #: False takes the moments about 0.
    center: bool = True
    #: One for each column, in float64 on the host. Solvers take only positive ones: see `weighting`.
    column_weights: Array | None = None
    #: Whether to try the leanest solver even if it does not seem to fit: a truncated factor cannot shrink further.
    ignore_memory_limit: bool = False
    #: If given, it is followed whatever it costs.
    plan: Plan | None = None
    #: The components of an earlier fit to most of the same rows, for an iteration to start from.
    guess: Array | None = None
    #: Whether the scores are to be whitened, which only decides a warning.
    whiten: bool = False

    @property
    def tolerance(self) -> float:
        return self.tol**2 if self.solver == "arpack" else self.tol  # SciPy squares it before ARPACK sees it.

    @property
    def fixed_count(self) -> int | None:
        """The number of components, if it is known before solving."""
        return self.n_components if isinstance(self.n_components, int) else None


def check_columns(source: Source) -> None:
    if not source.n_columns:
        raise ValueError(
            f"Found array with 0 feature(s) (shape=({source.n_rows}, 0)) while a minimum of 1 is required by PCA."
        )


def no_rows_error(n_columns: int) -> ValueError:
    return ValueError(f"Found array with 0 sample(s) (shape=(0, {n_columns})), but PCA needs two rows.")


def check_count(request: Request, n_rows: int, n_columns: int) -> None:
    if n_rows < (2 if request.center else 1):
        return  # Too few rows for any count, which has a message of its own.
    if request.n_components == "mle" and n_rows < n_columns:
        raise ValueError(
            f"n_components='mle' is only supported if n_samples >= n_features, and the data has {n_rows} rows "
            f"and {n_columns} columns. Give a count or a fraction instead."
        )
    most = min(n_rows, n_columns)
    if request.fixed_count is not None and request.fixed_count > most:
        raise ValueError(
            f"n_components={request.fixed_count} must be between 0 and min(n_samples, n_features)={most} with "
            f"svd_solver='full' or any other: the data has n_samples={n_rows} and n_features={n_columns}"
            + ("." if request.column_weights is None else ", counting only the columns that have a weight.")
        )
