"""Whether the spectrum is flat where it is cut, judged from a few rows. Krylov is then three times as slow."""

from ..._backends import HOST, backend_of, dtype_name, move
from ..._costs import EXTRA_VECTORS
from ..._sources import Source
from ..request import Request
from ..spectrum import sorted_eigenpairs

_ROWS_A_VECTOR, _FEWEST_ROWS = 4, 160
# From the cut to twice as far. Noise gives 1, and variances that fall as 1/rank give more than 3.
_LEAST_FALL = 1.7


def looks_flat(source: Source, request: Request, count: int) -> bool:
    """True also if there is no telling, since Krylov is then not worth the risk."""
    block = count + EXTRA_VECTORS
    size = max(_ROWS_A_VECTOR * block, _FEWEST_ROWS)
    rows = source.sample(2 * size)
    if rows is None or not count:
        return True
    backend = backend_of(rows)
    xp = backend.xp
    rows = rows - xp.mean(rows, axis=0)
    sizes = xp.max(rows, axis=0) - xp.min(rows, axis=0)
    sizes = sizes if request.standardize else xp.max(sizes)
    rows /= xp.where(sizes > 0, sizes, 1.0)
    if request.standardize:
        rows /= xp.where(sizes > 0, xp.linalg.vector_norm(rows, axis=0), 1.0)
    if request.column_weights is not None:
        rows *= move(
            (request.column_weights / request.column_weights.max()) ** 0.5, backend, dtype_name(rows)
        )
    # A sample's own eigenvalues fall even in pure noise. So half of it gives directions, and half their variances.
    with backend.between_passes(2 * size * size * source.n_columns):
        xp, products = HOST.xp, move(rows @ rows[0::2, :].T, HOST, "float64")
        if not xp.all(xp.isfinite(products)):
            return True
        values, left = sorted_eigenpairs(products[0::2, :], 3 * block)
        scores = products[1::2, :] @ left
    variances = xp.sum(scores * scores, axis=0) / xp.where(values > 0, values, xp.inf)
    at_cut, beyond = xp.mean(variances[3 * count // 4 : count]), xp.mean(variances[2 * block :])
    return not bool(at_cut > _LEAST_FALL * beyond)
