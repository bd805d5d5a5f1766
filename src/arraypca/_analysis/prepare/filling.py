"""What blanks are filled with: the columns' means, or values that the components suggest."""

import numpy as np

from ..._errors import AccuracyWarning, warn
from ..._kernels.block import typical_weight
from ..core import Model, Request
from ..how_many import Scree
from ..provenance import Imputation
from ..statistics import imputation
from ..statistics.supplementary import PresentMeans
from ..tables.messages import listed, option, quoted
from ..tables.table import Floats, Table
from .roles import Recipe
from .rows import PreparedTable
from .sources import HeldRows, refit


def present_means(table: Table, recipe: Recipe) -> Floats:
    present = PresentMeans()
    for block in PreparedTable(table, recipe).blocks():
        present.update(block.active, block.frequencies)
    means = present.means if np.ndim(present.counts) else np.full(len(recipe.active), np.nan)
    empty = [quoted(name) for name, mean in zip(recipe.active, means, strict=True) if not np.isfinite(mean)]
    if empty:
        raise ValueError(
            f"There is no value to take a mean of in {listed(empty)}. Leave it out with {option('exclude')}."
        )
    return np.asarray(means)


def fit_filler(
    prepared: PreparedTable, means: Floats, request: Request, backend: str
) -> tuple[imputation.Filler, Imputation]:
    """Learn to fill the blanks of a table, which is read into memory. `prepared` leaves them as NaN."""
    values, weights = HeldRows.of(prepared.blocks(), len(means))
    most = min(
        len(values) - 2, int(np.count_nonzero(np.nanmax(values, axis=0) > np.nanmin(values, axis=0))) - 1
    )
    total = float(weights.sum())
    if most < 1 or total / min(1.0, typical_weight(weights, total)) < 3 - 1e-9:
        raise ValueError(
            f"{option('missing', 'iterative')} needs three rows, and two columns that vary. "
            f"Use {option('missing', 'mean')} or {option('missing', 'drop')}."
        )

    def fit(filled: Floats, count: int | None) -> Model:
        return refit(filled, weights, count, request.standardize, backend, prepared.resolution)

    count = request.fixed_count
    if count is None or count > most:
        # All the components would only give the means back, and the number to keep is not known yet.
        first = fit(np.where(np.isnan(values), means, values), None)
        count = min(Scree.of(first, first.eigenvalues).count("parallel"), most)
    filler, rounds, change = imputation.iterate(values, means, count, fit)
    converged = change <= imputation.TOLERANCE
    if not converged:
        fewer = f"keep fewer than {count} components, " * (count > 1)
        warn(
            f"Filling the blanks did not converge in {rounds:,} rounds: values still move by {change:.1g} "
            f"standard deviations a round, so the result depends on where it stopped. To settle it, {fewer}"
            f"leave out the emptiest columns, or use {option('missing', 'drop')}.",
            AccuracyWarning,
        )
    blanks = int(np.isnan(values).sum())
    return filler, Imputation(blanks, blanks / values.size, count, rounds, converged)


def unfillable(table: Table, recipe: Recipe, *, chosen: bool) -> list[str]:
    """A note on the empty columns that were set aside, which the user may have expected to see filled."""
    empty = [quoted(name) for name, kind in table.kinds.items() if kind == "empty"]
    if recipe.missing != "iterative" or chosen or not empty:
        return []
    return [
        f"An empty column cannot be filled, since nothing ties it to the others. Left out: {listed(empty)}."
    ]
