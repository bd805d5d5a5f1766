"""PyTorch's own types and exports."""

import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca

from arraypca import PCA, decompose

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("dtype", "offset"),
    [
        ("uint16", 60_000),
        ("uint32", 0),
        ("uint32", 2**32 - 200),
        ("uint64", 0),
        ("uint64", 2**63 - 50),
        ("uint64", 2**64 - 200),
    ],
)
def test_unsigned_integers_keep_their_digits(rng, dtype, offset):
    small, weights = rng.integers(0, 100, (60, 4)), np.arange(60) % 3
    rows = torch.from_numpy(small.astype(dtype) + np.array(offset, dtype))
    pca = PCA(3, column_weights=[1, 1, 0, 1]).fit(rows, sample_weight=weights)
    assert_eigenvalues(pca, svd_pca(small[:, [0, 1, 3]], weights)[0])
    assert_close(
        pca.transform(rows), (small - np.average(small, 0, weights)) @ pca.components_.numpy().T, 1e-12
    )
    decomposition = decompose(rows)
    assert_close(decomposition.explained_variance, svd_pca(small)[0], 1e-12)
    assert_close(decomposition.mean, small.mean(axis=0) + float(offset), 1e-14)


@pytest.mark.parametrize("weighted", [False, True])
def test_decompose_exports_with_any_number_of_rows(weighted):
    class Variances(torch.nn.Module):
        def forward(self, rows):
            weights = rows[:, 0].abs() + 1 if weighted else None
            return decompose(rows, 2, sample_weight=weights).explained_variance

    example = torch.tensor(correlated(40, 6), dtype=torch.float32)
    exported = torch.export.export(
        Variances(), (example,), dynamic_shapes=[{0: torch.export.Dim("rows")}]
    ).module()
    for n_rows in (4, 40, 9000):
        values = correlated(n_rows, 6).astype("float32")
        expected = svd_pca(values, np.abs(values[:, 0]) + 1 if weighted else None)[0][:2]
        assert_close(exported(torch.from_numpy(values)), expected, 1e-5)
