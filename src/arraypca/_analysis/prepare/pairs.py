"""The moments of a table with blanks, from the rows that each pair of columns has."""

import numpy as np

from ..._kernels.block import typical_weight
from ..core import LEAST_FREEDOM, Request, Summary, from_covariance
from ..statistics.pairwise import PairSums
from ..tables.messages import option, quoted
from .rows import PreparedTable

_MOST_COLUMNS = 5000
_ROUNDING = 1e-8
_REMEDY = (
    f"Leave out the emptiest columns with {option('exclude')}, or use {option('missing', 'iterative')} or "
    f"{option('missing', 'mean')}."
)


def pairwise_moments(prepared: PreparedTable, request: Request) -> Summary:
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
    if (smallest := np.linalg.eigvalsh(matrix / deviations[:, None] / deviations)[0]) < -_ROUNDING:
        raise ValueError(
            f"The pairwise matrix is not positive semi-definite: scaled to correlations, it has the eigenvalue "
            f"{smallest:.3g}. Its entries come from different rows, and contradict each other. {_REMEDY}"
        )
    fewest = float(sums.weights.min())
    summary = from_covariance(matrix, fewest / unit, sums.means, request.ddof, "float64")
    return summary._replace(
        n_rows=rows, n_used=rows, weight=fewest, typical_weight=typical, resolution=prepared.resolution
    )
