"""The GPU command's data, and its reference results in float64.

Each set is scaled copies of one tile, since random numbers would take minutes. Sizes shrink to fit the machine.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from data import correlated, single_cell
from gpu_bench import COUNT

from arraypca._backends import HOST, move

# cupy.asarray pins a copy, which its pool rounds up to a power of two.
_HOST_COPIES = 3.5
_SIMULATED_WIDTH = 160
# A gigabyte of host data stands for this on the simulator, which is still enough to be staged.
_SIMULATED_GIGABYTE = 6e5


def _fitting(bench, n_rows, n_columns, dtype):
    n_columns = min(n_columns, _SIMULATED_WIDTH) if bench.simulated else n_columns
    return min(n_rows, bench.room // (n_columns * np.dtype(dtype).itemsize)), n_columns


def _scales(count):
    return (1 + np.arange(count) / count).astype("float32")


def resident_rows(bench, n_rows, n_columns, dtype):
    cupy = bench.cupy
    n_rows, n_columns = _fitting(bench, n_rows, n_columns, dtype)
    tile = cupy.asarray(correlated(min(n_rows, 5 * 10**6 // n_columns), n_columns, dtype))
    rows = cupy.empty((n_rows, n_columns), dtype)
    for start in range(0, n_rows, len(tile)):
        rows[start : start + len(tile)] = tile[: n_rows - start] * (1 + start / n_rows)
    return rows


def exact_eigenvalues(bench, rows, standardize=False):
    """Of resident rows, in two passes. Means are products, since CuPy's sums down tall columns are slow."""
    cupy, step = bench.cupy, 2**24 // rows.shape[1]
    blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
    mean = sum(cupy.ones((1, len(block))) @ block.astype(float) for block in blocks) / len(rows)
    matrix = sum((centred := block - mean).T @ centred for block in blocks).get() / (len(rows) - 1)
    if standardize:
        matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    return np.linalg.eigvalsh(matrix)[::-1][:COUNT]


def score_error(pca, rows):
    """A function of scores: their worst error in rows from first to last, relative to the largest score."""
    step = max(1, len(rows) // 1000)
    chosen = slice((len(rows) - 1) % step, None, step)
    sample, mean, components = (
        move(part, HOST).astype(float) for part in (rows[chosen], pca.mean_, pca.components_)
    )
    exact = (sample - mean) @ components.T
    return lambda scores: float(np.abs(move(scores[chosen], HOST) - exact).max() / np.abs(exact).max())


def _eigenvalues_of_copies(tile, scales, count):
    """From the tile alone. That leaves out the copies' rounding to float32, which is far below our bound."""
    tile, scales = tile.astype(float), scales.astype(float)
    mean = tile.mean(axis=0)
    tile -= mean
    within = (scales @ scales) * (tile.T @ tile)
    between = len(tile) * len(scales) * scales.var() * np.outer(mean, mean)
    return np.linalg.eigvalsh(within + between)[::-1][:count] / (len(tile) * len(scales) - 1)


def host_rows(bench, gigabytes):
    """100 float32 columns, and their eigenvalues."""
    size = gigabytes * (_SIMULATED_GIGABYTE if bench.simulated else 1e9)
    n_rows = int(min(size, psutil.virtual_memory().available / _HOST_COPIES)) // 400
    tile = correlated(min(n_rows, 1000 if bench.simulated else 100_000), 100, "float32")
    scales = _scales(n_rows // len(tile))
    rows = np.empty((len(scales), *tile.shape), "float32")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda scale, copy: np.multiply(tile, scale, out=copy), scales, rows))
    return rows.reshape(-1, 100), _eigenvalues_of_copies(tile, scales, COUNT)


def sparse_counts(bench, n_cells, n_genes, count):
    """A float32 CSR matrix on the device with a tenth of its values stored, and its eigenvalues."""
    from cupyx.scipy.sparse import csr_matrix

    cupy = bench.cupy
    n_cells, n_genes = _fitting(bench, n_cells, n_genes, "float32")  # A peer makes it dense.
    tile = single_cell(min(n_cells // 2, 5000), n_genes, "float32", 0.1)
    scales = _scales(n_cells // tile.shape[0])
    data = cupy.asarray(scales)[:, None] * cupy.asarray(tile.data)
    indices = cupy.tile(cupy.asarray(tile.indices), len(scales))
    starts = np.r_[0, np.tile(np.diff(tile.indptr), len(scales)).cumsum()].astype("int32")
    matrix = csr_matrix((data.ravel(), indices, cupy.asarray(starts)), shape=(len(starts) - 1, n_genes))
    return matrix, _eigenvalues_of_copies(tile.toarray(), scales, count)
