import numpy as np
import pytest
import scipy.sparse
from libraries import to_numpy
from numpy.testing import assert_allclose, assert_array_equal
from oracle import BOUND, assert_close, assert_orthonormal, correlated, svd_pca

from arraypca import PCA, decompose

SHAPES = {"tall": (40, 6), "wide": (7, 20)}


def batch(shape, leading=(2, 3)):
    items = [correlated(*SHAPES[shape], seed) for seed in range(np.prod(leading, dtype=int))]
    return np.reshape(items, (*leading, *SHAPES[shape]))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [{}, {"standardize": True, "ddof": 0}, {"center": False}],
    ids=["plain", "standardized", "uncentred"],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_each_item_is_its_own_pca(library, dtype, shape, options, weighted, rng):
    values = batch(shape).astype(dtype)
    weights = rng.uniform(0.5, 2, (2, 1, values.shape[-2])) * (np.arange(values.shape[-2]) > 0)
    weights = weights if weighted else np.ones_like(weights)
    given = library.array(np.where(weights[..., None] > 0, values, np.nan), dtype)
    result = decompose(given, 3, sample_weight=weights if weighted else None, **options)
    assert all(library.holds(field) for field in result)
    scores, bound = to_numpy(result.transform(library.array(values, dtype))), 30 * BOUND[dtype.name]
    for item in np.ndindex(2, 3):
        rows, shares = values[item], weights[item[0], 0]
        expected = svd_pca(rows, shares, **options)[0]
        assert_allclose(to_numpy(result.explained_variance)[item], expected[:3], rtol=BOUND[dtype.name])
        pca = PCA(3, **options).fit(rows.astype(float), sample_weight=shares)
        for name in ("components", "explained_variance_ratio", "loadings", "mean"):
            assert_close(to_numpy(getattr(result, name))[item], getattr(pca, name + "_"), bound)
        assert_close(scores[item], pca.transform(rows.astype(float)), bound)
    assert_array_equal(to_numpy(result.rank), np.full((2, 3), 3))


def test_offloaded(target):
    values = batch("tall").astype("float32")
    result = decompose(values, 2, backend=target.backend, sample_weight=np.ones(40))
    assert all(type(field) is np.ndarray for field in result)
    assert_allclose(result.explained_variance[1, 2], svd_pca(values[1, 2])[0][:2], rtol=1e-4)


def test_many_items_share_the_threads(rng):
    values = rng.standard_normal((1, 501, 30, 7))
    weights = rng.integers(1, 4, (1, 501, 30))
    result = decompose(values, sample_weight=weights)
    for item in (0, 250, 251, 500):
        assert_allclose(result.explained_variance[0, item], svd_pca(values[0, item], weights[0, item])[0])


@pytest.mark.parametrize("leading", [(), (0,), (1, 1, 1)])
def test_any_leading_axes(leading):
    result = decompose(batch("tall", leading), 2)
    assert [field.shape[len(leading) :] for field in result] == [(2, 6), (2,), (2,), (6, 2), (6,), (6,), ()]
    assert all(field.shape[: len(leading)] == leading for field in result)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kind", "offset"),
    [("float32", 1e6), ("float64", 1e14), ("int64", -(2**62)), ("uint64", 2**63), ("uint8", 0)],
)
def test_any_offset(shape, kind, offset, rng):
    small = rng.integers(0, 200, SHAPES[shape])
    result = decompose(small.astype(kind) + np.array(offset, kind), 3)
    assert_allclose(result.explained_variance, svd_pca(small)[0][:3], rtol=BOUND[result.mean.dtype.name])
    assert_allclose(result.mean, small.mean(axis=0) + offset, rtol=1e-6)


@pytest.mark.parametrize("standardize", [False, True])
def test_rank_and_what_lies_beyond_it(library, dtype, standardize, rng):
    for n_rows, n_columns in ((30, 8), (8, 30)):
        values = rng.standard_normal((3, n_rows, 3)) @ rng.standard_normal((3, 3, n_columns)) + 5
        values[1, :, :2], values[2] = 0.1, 7.3
        result = decompose(library.array(values, dtype), standardize=standardize)
        assert to_numpy(result.rank).tolist() == [3, 3, 0]
        for components in to_numpy(result.components):
            assert_orthonormal(components, BOUND[dtype.name])
        assert not to_numpy(result.loadings)[1, :2].any()
        assert not to_numpy(result.explained_variance_ratio)[2].any()


def with_value(value):
    values = batch("tall")
    values[1, 2, 5, 3] = value
    return values


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (with_value(np.nan), {}, r"NaN at index \[1, 2, 5, 3\]"),
        (with_value(np.inf), {}, r"infinity at index \[1, 2, 5, 3\]"),
        (np.ma.masked_equal(with_value(-999), -999), {}, r"at index \[1, 2, 5, 3\]"),
        (with_value(1e200), {}, r"X\[1, 2\].*Change the units"),
        (batch("wide") * 1e-200, {}, "Change the units"),
        (batch("tall") * np.r_[1e-200, np.ones(5)], {"standardize": True}, "Change the units"),
        (batch("tall"), {"sample_weight": np.arange(-1, 39)}, r"weight of row \[0, 0, 0\] is -1"),
        (batch("tall"), {"sample_weight": np.arange(3)[:, None]}, r"X\[0, 0\] count as 0"),
        (batch("tall"), {"sample_weight": np.ones((2, 40))}, r"mask\[:, None, :\]"),
        (batch("tall"), {"n_components": 7}, "from 1 to"),
        (batch("tall"), {"n_components": 0.9}, "use PCA"),
        (batch("tall"), {"ddof": -1}, "ddof"),
        (batch("tall"), {"center": "no"}, "True or False"),
        (batch("tall").astype(str), {}, "takes numbers"),
        (np.ones(5), {}, "shape"),
        (np.ones((4, 1, 3)), {}, "two rows"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(ValueError, match=message):
        decompose(values, **options)


def test_a_fault_is_found_in_every_library(library):
    with pytest.raises(ValueError, match=r"NaN at index \[1, 2, 5, 3\]"):
        decompose(library.array(with_value(np.nan)))


def test_sparse_data_is_pointed_to_pca():
    with pytest.raises(TypeError, match="use PCA"):
        decompose(scipy.sparse.eye_array(3))


def test_pca_of_three_axes_names_each_reading():
    with pytest.raises(ValueError, match=r"X.shape\[-1\].*len\(X\), -1.*decompose"):
        PCA().fit(batch("tall", (2,)))


def test_wide_components_beside_a_dominant_column(rng):
    rows = rng.normal(size=(64, 768)).astype("float32")
    rows[:, 0] *= 2000
    cosines = np.abs(decompose(rows, 3).components @ svd_pca(rows.astype(float))[1][:3].T).diagonal()
    assert cosines.min() > 0.9


def test_long_sums_and_an_outlying_first_row(library, rng):
    rows = rng.normal(size=(200_000, 3)).astype("float32")
    rows[:, 2] = 0.7 * (rows[:, 2] > 0)
    exact = svd_pca(rows.astype(float))[0]
    assert_allclose(to_numpy(decompose(library.array(rows, "float32")).explained_variance), exact, rtol=1e-4)
    rows[0, 0] = 1e4
    result = decompose(library.array(rows, "float32"), 1)
    assert_allclose(to_numpy(result.mean), rows.mean(axis=0, dtype=float), atol=2e-3)
    assert_allclose(to_numpy(result.explained_variance), svd_pca(rows.astype(float))[0][:1], rtol=1e-4)


def test_masks_and_byte_order(rng):
    rows = rng.normal(size=(9, 3))
    masked = np.ma.masked_equal(np.where(np.arange(9)[:, None] == 4, -9999, rows), -9999)
    with pytest.raises(ValueError, match=r"NaN at index \[1, 4, 0\]"):
        decompose([np.ma.array(rows), masked])
    with pytest.raises(ValueError, match=r"weight of row \[4\]"):
        decompose(rows, sample_weight=np.abs(masked[:, 0]))
    assert np.isnan(decompose(rows).transform(masked)[4]).all()
    assert_allclose(decompose(rows.astype(">f8")).explained_variance, svd_pca(rows)[0])


def test_scores_of_integers_too_long_for_the_mean_are_refused():
    steps = np.array([[0, 0], [3, 4], [6, 8]])
    with pytest.raises(ValueError, match="Subtract a typical value"):
        decompose(steps + 17 * 10**17, 1).transform(steps + 17 * 10**17)
    assert_allclose(decompose(steps + 10**15, 1).transform(steps + 10**15), [[-5], [0], [5]], atol=1e-12)
