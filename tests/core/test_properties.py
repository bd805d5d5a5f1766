import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_close, assert_same_fit, correlated

from arraypca import PCA, Moments
from arraypca._config import limited

tables = st.builds(correlated, st.integers(12, 80), st.integers(1, 6), st.integers(0, 1000))
seeds = st.integers(0, 1000).map(np.random.default_rng)


@given(tables, st.integers(-(2**30), 2**30))
def test_shift_changes_only_the_mean(values, shift):
    values = np.round(values * 2**20) / 2**20  # So that adding the shift is exact.
    plain, shifted = PCA().fit(values), PCA().fit(values + shift)
    assert_close(shifted.explained_variance_, plain.explained_variance_, 1e-13)
    assert_close(shifted.transform(values + shift), plain.transform(values), 1e-11)


@given(tables, st.floats(1e-100, 1e100))
def test_scale_multiplies_the_variances(values, factor):
    plain, scaled = PCA().fit(values), PCA().fit(values * factor)
    assert_close(scaled.explained_variance_, plain.explained_variance_ * factor**2, 1e-12)
    assert_close(scaled.loadings_, plain.loadings_, 1e-11)


@given(tables, seeds)
def test_standardizing_removes_each_columns_unit(values, rng):
    units = 10.0 ** rng.uniform(-50, 50, values.shape[1])
    plain, scaled = PCA(standardize=True).fit(values), PCA(standardize=True).fit(values * units)
    assert_close(scaled.explained_variance_, plain.explained_variance_, 1e-12)
    assert_close(scaled.scale_ / units, values.std(axis=0, ddof=1), 1e-12)


@given(tables, seeds, st.integers(1, 40))
def test_row_order_and_block_size_do_not_matter(values, rng, block_rows):
    expected = PCA().fit(values)
    with limited(block_length=block_rows):
        pca = PCA().fit(rng.permutation(values))
        assert_close(pca.transform(values), expected.transform(values), 1e-11)
    assert_same_fit(pca, expected, 1e-11)


@given(tables, seeds, st.booleans(), st.integers(1, 40))
def test_weights_equal_repeated_rows(values, rng, standardize, block_rows):
    weights = np.r_[np.ones(8, int), rng.integers(0, 4, len(values) - 8)]
    expected = PCA(standardize=standardize).fit(np.repeat(values, weights, axis=0))
    values[weights == 0] = np.nan
    with limited(block_length=block_rows):
        pca = PCA(standardize=standardize).fit(values, sample_weight=weights)
    assert_close(pca.explained_variance_, expected.explained_variance_, 1e-12)
    assert_close(pca.get_covariance(), expected.get_covariance(), 1e-12)
    assert_close(pca.mean_, expected.mean_, 1e-13)


@given(tables, seeds, st.sampled_from([0, 1e9]))
def test_merging_is_associative_and_commutative(values, rng, offset):
    values = np.round(values * 2**20) / 2**20
    weights = rng.random(len(values)) * (rng.random(len(values)) < 0.9) + np.eye(len(values))[:3].sum(axis=0)
    cuts = np.sort(rng.choice([0, 1, 5, len(values) // 2, len(values)], 2))  # Parts are often empty.
    a, b, c = map(Moments.of, np.split(values + offset, cuts), np.split(weights, cuts))
    divided_by_sum = np.atleast_2d(np.cov(values.T, aweights=weights, ddof=0))
    for merged in ((a + b) + c, a + (b + c), c + (b + a), sum([b, c, a])):
        assert_close(merged.covariance(ddof=0), divided_by_sum, 1e-13)
        assert_close(merged.mean, np.average(values, axis=0, weights=weights) + offset, 1e-15)
        assert_close(np.array(merged.count), weights.sum(), 1e-15)
