"""The moments of a table with blanks, from the rows that each pair of columns has."""

from collections.abc import Hashable

import numpy as np

from ..._kernels.block import typical_weight
from ..core import LEAST_FREEDOM, Request, Summary, from_covariance
from ..findings import Finding, doubt
from ..statistics.pairwise import PairSums, smoothed
from ..statistics.ranks import pairwise_correlations
from ..tables.messages import option, quoted
from ..tables.table import Floats
from .rows import PreparedTable
from .sources import HeldRows

_MOST_COLUMNS = 5000
_ROUNDING = 1e-8
_REMEDY = (
    f"Leave out the emptiest columns with {option('exclude')}, or use {option('missing', 'iterative')} or "
    f"{option('missing', 'mean')}."
)


def pairwise_moments(prepared: PreparedTable, request: Request) -> tuple[Summary, list[Finding]]:
    """Its weight is that of the pair with the fewest rows, so that no test claims more than that pair knows."""
    names = prepared.recipe.active
    if len(names) > _MOST_COLUMNS:
        raise ValueError(f"Pairwise correlations are limited to {_MOST_COLUMNS:,} columns. {_REMEDY}")
    sums, rows, total, typical = PairSums(len(names)), 0, 0.0, 0.0
    for block in prepared.blocks():
        sums.update(block.active, block.frequencies)
        rows += int(np.count_nonzero(block.frequencies))
        if weight := float(block.frequencies.sum()):
            total += weight
            typical += (typical_weight(block.frequencies, weight) - typical) * (weight / total)
    unit = min(1.0, typical or 1.0)
    # Only a correlation needs its columns to vary.
    for undefined, fault in (
        (sums.weights * (1 - LEAST_FREEDOM) <= request.ddof * unit, "too few rows have both"),
        (sums.flat & request.standardize, "the first is constant in the rows that have both"),
    ):
        if undefined.any():
            one, other = (quoted(names[field]) for field in np.argwhere(undefined)[0])
            raise ValueError(f"Columns {one} and {other} have no correlation: {fault}. {_REMEDY}")
    matrix = (sums.scaled_correlation if request.standardize else sums.covariance)(request.ddof * unit)
    deviations = np.sqrt(np.where(np.diagonal(matrix) > 0, np.diagonal(matrix), 1.0))
    scales = deviations[:, None] * deviations
    correlations, varies, findings = matrix / scales, np.ix_(*[np.diagonal(matrix) > 0] * 2), []
    if prepared.recipe.ranks:
        correlations[varies] = pairwise_correlations(*HeldRows.of(prepared.blocks(), len(names)))[varies]
        matrix = correlations * scales
    if (values := np.linalg.eigvalsh(correlations))[0] < -_ROUNDING:
        repaired = correlations.copy()
        repaired[varies] = smoothed(correlations[varies])
        matrix, findings = repaired * scales, [_repair(values, np.abs(repaired - correlations), names)]
    fewest = float(sums.weights.min())
    summary = from_covariance(matrix, fewest / unit, sums.means, request.ddof, "float64")
    summary = summary._replace(
        n_rows=rows, n_used=rows, weight=fewest, typical_weight=typical, resolution=prepared.resolution
    )
    return summary, findings


def _repair(eigenvalues: Floats, changes: Floats, names: list[Hashable]) -> Finding:
    one, other = (quoted(names[field]) for field in sorted(divmod(int(changes.argmax()), len(names))))
    return doubt(
        "The pairwise correlations come from different rows, and contradict each other, so their matrix was smoothed: "
        f"its negative eigenvalues ({np.count_nonzero(eigenvalues < -_ROUNDING)}, down to {eigenvalues[0]:.3g}) were "
        f"set to 0, which changed no correlation by more than {changes.max():.3g} (that of {one} and {other})."
    )
