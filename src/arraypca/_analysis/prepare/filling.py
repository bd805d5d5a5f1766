"""What blanks are filled with: the columns' means, or values that the components suggest."""

import numpy as np

from ..._errors import AccuracyWarning, warn
from ..._kernels.block import typical_weight
from ..core import Model, Request
from ..findings import Finding, doubt
from ..how_many import Observed, Sample, Scree
from ..provenance import Imputation
from ..statistics import imputation
from ..statistics.supplementary import PresentMeans
from ..tables.messages import listed, option, quoted
from ..tables.table import Floats, Table
from .roles import Recipe
from .rows import PreparedTable
from .sources import WHOLE_SPECTRUM_COLUMNS, HeldRows, refit


def present_means(prepared: PreparedTable) -> PresentMeans:
    """`prepared` leaves its blanks as NaN, here and below."""
    present, recipe = PresentMeans(), prepared.recipe
    for block in prepared.blocks():
        present.update(block.active, block.frequencies)
    means = present.means if np.ndim(present.counts) else np.full(len(recipe.encoded), np.nan)
    empty = [quoted(name) for name, mean in zip(recipe.encoded, means, strict=True) if not np.isfinite(mean)]
    if empty:
        raise ValueError(
            f"There is no value to take a mean of in {listed(empty)}. Leave it out with {option('exclude')}."
        )
    return present


def observed_share(prepared: PreparedTable, present: PresentMeans) -> float:
    """What the rows count for in correlations to which a blank adds nothing.

    Among independent columns such a correlation has the variance nᵢⱼ / (nᵢ nⱼ), where nᵢⱼ rows have both values.
    That is 1 / n if the blanks fall independently, and more if they fall together.
    """
    width, total, variances = len(prepared.recipe.encoded), 0.0, 0.0
    for block in prepared.blocks():
        shares = ~np.isnan(block.active) / present.counts
        total += float(block.frequencies.sum())
        variances += float(block.frequencies @ (shares.sum(axis=1) ** 2 - (shares * shares).sum(axis=1)))
    return min(1.0, width * (width - 1) / (variances * total)) if variances > 0 else 1.0


def fit_filler(
    prepared: PreparedTable, means: Floats, request: Request, backend: str, sample: Sample
) -> tuple[imputation.Filler, Imputation, Observed | None]:
    """Learn to fill the blanks of a table, which is read into memory."""
    values, weights = HeldRows.of(prepared.blocks(), len(means))
    total = float(weights.sum())
    weights /= sample.row_weight(typical_weight(weights, total))
    most = min(
        len(values) - 2, int(np.count_nonzero(np.nanmax(values, axis=0) > np.nanmin(values, axis=0))) - 1
    )
    if most < 1 or weights.sum() < 3 - 1e-9:
        raise ValueError(
            f"{option('missing', 'iterative')} needs three rows, and two columns that vary. "
            f"Use {option('missing', 'mean')} or {option('missing', 'drop')}."
        )

    def fit(filled: Floats, count: int | None) -> Model:
        return refit(filled, weights, count, request.standardize, backend, prepared.resolution)

    count, unaided = request.fixed_count, np.where(np.isnan(values), means, values)
    first = fit(unaided, None)
    if count is None or count > most:
        # All the components would only give the means back, and the number to keep is not known yet.
        count = min(Scree.of(first, first.eigenvalues, sample).count("parallel"), most)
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
    correlations = None
    if len(means) <= min(WHOLE_SPECTRUM_COLUMNS, len(values) - 1):
        correlations = (first.loadings @ first.loadings.T).clip(-1, 1)
    observed = (
        Observed(first.eigenvalues[: first.rank], first.column_variances, correlations) if blanks else None
    )
    return filler, Imputation(blanks, blanks / values.size, count, rounds, converged), observed


def unfillable(table: Table, recipe: Recipe, *, chosen: bool) -> list[Finding]:
    """A note on the empty columns that were set aside, which the user may have expected to see filled."""
    empty = [quoted(name) for name, kind in table.kinds.items() if kind == "empty"]
    if recipe.missing != "iterative" or chosen or not empty:
        return []
    return [
        doubt(
            f"An empty column cannot be filled, since nothing ties it to the others. Left out: {listed(empty)}."
        )
    ]
