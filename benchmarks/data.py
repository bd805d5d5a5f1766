"""Simulated data of the kinds that users have."""

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import kneighbors_graph


def correlated(n_rows, n_columns, dtype, *, deviations=None, seed=0):
    """Correlated columns whose principal variances fall as 1/rank, around means that are not 0."""
    rng = np.random.default_rng(seed)
    if deviations is None:
        deviations = np.arange(1, n_columns + 1) ** -0.5
    # Reflections mix the columns at the cost of a thin product, even when there are 50,000 of them.
    mirrors = np.linalg.qr(rng.standard_normal((n_columns, min(64, max(1, n_columns // 2)))))[0].astype(dtype)
    means = rng.uniform(1, 3, n_columns).astype(dtype) * deviations.mean().astype(dtype)
    rows = np.empty((n_rows, n_columns), dtype)
    step = max(1, 2**22 // n_columns)
    for start in range(0, n_rows, step):
        block = rng.standard_normal(rows[start : start + step].shape, dtype) * deviations.astype(dtype)
        rows[start : start + step] = block - 2 * (block @ mirrors) @ mirrors.T + means
    return rows


def graded(n_rows, n_columns, dtype):
    """Singular values from 1 down to 1e-3."""
    return correlated(n_rows, n_columns, dtype, deviations=np.geomspace(1, 1e-3, n_columns))


def flat(n_rows, n_columns, dtype):
    """Five components stand out of noise, in which all the others lie."""
    deviations = np.r_[np.geomspace(6, 3, 5), np.ones(n_columns)][:n_columns]
    return correlated(n_rows, n_columns, dtype, deviations=deviations)


def noise(n_rows, n_columns, dtype):
    """Standard normal values, plus 0.3 times a product of rank 8. In wide data those eight stand far above the rest."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((n_rows, n_columns), dtype)
    rows += 0.3 * rng.standard_normal((n_rows, 8), dtype) @ rng.standard_normal((8, n_columns), dtype)
    return rows


def graph_laplacian(n_points, neighbours=12):
    """The normalized Laplacian of a graph of nearest neighbours, whose largest singular values are nearly equal."""
    graph = kneighbors_graph(np.random.default_rng(0).standard_normal((n_points, 10)), neighbours)
    graph = graph.maximum(graph.T)
    scale = scipy.sparse.diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
    return (scipy.sparse.identity(n_points) - scale @ graph @ scale).tocsr()


def image_cube(n_rows, n_columns, dtype):
    """The pixels of a spectral image: six sources and a sensor's noise, with λ₁/λ₁₀ near 6e5."""
    deviations = np.r_[np.geomspace(3900, 100, 6), np.full(n_columns, 5.0)][:n_columns]
    return np.rint(correlated(n_rows, n_columns, "float32", deviations=deviations) + 20_000).astype(dtype)


def sparse_rows(n_rows, n_columns, dtype, density):
    """Evenly scattered values, in columns whose variances fall as 1/rank."""
    matrix = scipy.sparse.random_array((n_rows, n_columns), density=density, format="csr", dtype=dtype, rng=0)
    matrix.data *= (matrix.indices + 1.0) ** -0.5
    return matrix


def single_cell(n_cells, n_genes, dtype, density):
    """Counts with log-normal gene means and 20 cell types, scaled to 10,000 a cell, then log(1 + x)."""
    rng = np.random.default_rng(0)
    markers = rng.random((20, n_genes)) < 0.1
    means = rng.lognormal(0, 1.5, n_genes) * np.where(markers, rng.lognormal(0, 1, markers.shape), 1)
    depths = np.geomspace(1e-4, 10, 400)
    filled = [-np.expm1(-depth * means).mean() for depth in depths]
    means *= np.interp(density, filled, depths)
    parts, step = [], max(1, 2**23 // n_genes)
    for start in range(0, n_cells, step):
        size = min(step, n_cells - start)
        counts = rng.poisson(means[rng.integers(0, 20, size)] * rng.lognormal(0, 0.3, (size, 1)))
        part = scipy.sparse.csr_matrix(counts, dtype=dtype)
        part.data = np.log1p(part.data * 1e4 / np.repeat(counts.sum(axis=1), np.diff(part.indptr))).astype(
            dtype
        )
        parts.append(part)
    return scipy.sparse.vstack(parts, format="csr")


def tf_idf(n_documents, n_words, dtype):
    """Documents of about 200 words, each from a few of 200 topics that reweigh Zipf's law, as TF-IDF rows."""
    rng = np.random.default_rng(0)
    topics = rng.lognormal(0, 1.5, (200, n_words)) / (np.arange(n_words) + 30)
    topics /= topics.sum(axis=1, keepdims=True)
    shares = rng.dirichlet(0.1 * np.arange(1, 201) ** -0.5, n_documents)
    counts = rng.poisson(shares * rng.lognormal(5, 0.8, (n_documents, 1)))
    documents = np.concatenate([np.repeat(np.arange(n_documents), column) for column in counts.T])
    words = np.concatenate(
        [rng.choice(n_words, size, p=topic) for size, topic in zip(counts.sum(axis=0), topics, strict=True)]
    )
    matrix = scipy.sparse.csr_matrix((np.ones(len(words), dtype), (documents, words)), (n_documents, n_words))
    return TfidfTransformer().fit_transform(matrix)
