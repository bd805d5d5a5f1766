from concurrent.futures import ThreadPoolExecutor

import numpy as np
from oracle import assert_eigenvalues, correlated, svd_pca

from arraypca import PCA


def test_threads_that_share_an_estimator_lose_no_rows():
    values, pca = correlated(100_000, 20), PCA(3)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(pca.partial_fit, np.split(values, 200)))
    assert pca.n_samples_ == 100_000
    assert_eigenvalues(pca, svd_pca(values)[0])
