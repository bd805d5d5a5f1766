"""Data on which the textbook formulas lose their digits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from libraries import polars as pl
from libraries import to_numpy
from memory import measured_memory
from numpy.testing import assert_allclose
from oracle import (
    BOUND,
    assert_close,
    assert_eigenvalues,
    assert_same_fit,
    correlated,
    exact_eigenvalues_of_flags,
    fit_with,
    svd_pca,
)

from arraypca import PCA

ROWS = 12_000


def offset(rng, dtype):
    return correlated(ROWS, 6, offset=1e4 if dtype == "float32" else 1.7e9), None


def sorted_rows(rng, dtype):
    values = correlated(ROWS, 6, offset=100)
    return values[np.argsort(values[:, 0])], None


def drifting(rng, dtype):
    return np.cumsum(rng.standard_normal((ROWS, 6)), axis=0) + 1e4, None


def outlier_first(rng, dtype):
    values = correlated(ROWS, 6)
    values[0] = 300
    return values, None


def light_outlier_first(rng, dtype):
    values, weights = correlated(ROWS, 6), np.ones(ROWS)
    values[0], weights[0] = 1e9, 1e-20
    return values, weights


def uneven_weights(rng, dtype):
    values, weights = correlated(ROWS, 6), np.full(ROWS, 1e-9)
    values[7000:7050] += 1000
    weights[7000:7050] = rng.random(50) * 1e6
    return values, weights


def two_values(rng, dtype):
    """Equal terms round the same way every time, so their errors add up."""
    return np.where(rng.random((ROWS, 6)) < 0.3, 0.1, 0.7), None


def nearly_equal_flags(rng, dtype):
    """The same, with an eigenvalue near a hundredth of the largest, where the bound is tightest."""
    flags = (rng.random((ROWS, 3)) < 0.3).repeat(2, axis=1) ^ (rng.random((ROWS, 6)) < 0.007)
    return np.where(flags, 0.1, 0.7), None


def neighbouring_floats(rng, dtype):
    base = dtype.type(1e7)
    return np.where(rng.random((ROWS, 6)) < 0.4, base, np.nextafter(base, dtype.type(np.inf))), None


def periodic(rng, dtype):
    """An evenly spaced sample of these rows misjudges their mean."""
    values = correlated(ROWS, 6)
    values[(ROWS // 256) // 2 :: ROWS // 256] += 50
    return values, None


HARD = [offset, sorted_rows, drifting, outlier_first, light_outlier_first, uneven_weights, two_values]
HARD += [nearly_equal_flags, neighbouring_floats, periodic]


@pytest.mark.parametrize("make", HARD)
@pytest.mark.parametrize("block_rows", [3000, ROWS])
def test_eigenvalues_meet_the_bound(library, dtype, rng, small_blocks, make, block_rows):
    small_blocks(block_rows)
    values, weights = make(rng, dtype)
    values = values.astype(dtype)
    for standardize in (
        (False,) if make is neighbouring_floats else (False, True)
    ):  # Rounding is never scaled.
        pca = PCA(standardize=standardize).fit(library.convert(values), sample_weight=weights)
        assert_eigenvalues(pca, svd_pca(values, weights, standardize=standardize)[0])


@pytest.mark.parametrize("make", HARD)
@pytest.mark.parametrize("empty_columns", [0, 200])
@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float64")])
def test_sparse_eigenvalues_meet_the_bound(dtype, rng, make, empty_columns):
    """Among empty columns, the products are those of the stored values alone."""
    values, weights = make(rng, dtype)
    values = values.astype(dtype)
    empty = scipy.sparse.csr_array((len(values), empty_columns), dtype=dtype)
    matrix = scipy.sparse.hstack([scipy.sparse.csr_array(values), empty])
    pca = PCA(values.shape[1], svd_solver="covariance_eigh").fit(matrix, sample_weight=weights)
    assert_eigenvalues(pca, svd_pca(values, weights)[0])


@pytest.mark.parametrize("make", HARD)
def test_offloaded_eigenvalues_meet_the_bound(target, rng, make):
    values, weights = make(rng, np.dtype("float32"))
    values = values.astype("float32")
    pca = PCA(backend=target.backend).fit(values, sample_weight=weights)
    assert_eigenvalues(pca, svd_pca(values, weights)[0])


def test_two_points_far_from_zero(library):
    pca = PCA().fit(library.array([[10001, 10000], [10000, 10001]] * 10, "float32"))
    assert_allclose(to_numpy(pca.explained_variance_), [10 / 19, 0], atol=1e-7)
    assert pca.rank_ == 1


def test_a_million_float32_rows(library, rng):
    values = (rng.standard_normal((10**6, 2)) * [2, 1] + 1000).astype("float32")
    pca = PCA().fit(library.convert(values))
    assert_allclose(to_numpy(pca.mean_), values.mean(axis=0, dtype=float), rtol=1e-7)
    assert_eigenvalues(pca, svd_pca(values)[0], rtol=1e-5)


def test_scores_are_centred_before_multiplying(library, dtype):
    values = correlated(300, 6, offset=1e5 if dtype == "float32" else 1.7e9).astype(dtype)
    pca = PCA(3).fit(library.convert(values))
    centred = values.astype(float) - values[0]
    expected = (centred - centred.mean(axis=0)) @ to_numpy(pca.components_).T
    assert_close(pca.transform(library.convert(values)), expected, BOUND[dtype.name] / 10)


@pytest.mark.parametrize("size", [1e20, 1e-22, 1e-25])
def test_extreme_float32_is_right_or_refused(library, size):
    values = correlated(300, 6, offset=0).astype("float32")
    scaled = library.array(values * size, "float32")
    with pytest.raises(ValueError, match="to fit float32"):
        PCA().fit(scaled)
    pca = PCA(standardize=True).fit(scaled)
    assert_eigenvalues(pca, svd_pca(values, standardize=True)[0])
    assert_close(pca.transform(scaled), PCA(standardize=True).fit_transform(values), 1e-4)


def test_tiny_values_that_cancel_are_not_taken_for_a_constant(library):
    values = correlated(300, 6).astype("float32")
    values[:, 2] = 0
    values[[10, 20], 2] = 1e-25, -1e-25
    pca = PCA(standardize=True).fit(library.convert(values))
    assert_eigenvalues(pca, svd_pca(values, standardize=True)[0])


@pytest.mark.parametrize("size", [1e170, 1e-170])
@pytest.mark.parametrize("standardize", [False, True])
def test_extreme_float64_is_refused(size, standardize):
    with pytest.raises(ValueError, match="to fit float64"):
        PCA(standardize=standardize).fit(correlated(50, 3) * size)


@pytest.mark.parametrize("integer", ["bool", "uint8", "int16", "int32"])
def test_integers_are_cast_not_truncated(library, rng, integer):
    values = rng.integers(0, 2 if integer == "bool" else 200, (300, 6)).astype(integer)
    pca = PCA(standardize=True).fit(library.convert(values))
    assert to_numpy(pca.components_).dtype == library.finest
    assert_eigenvalues(pca, svd_pca(values.astype(float), standardize=True)[0])


def test_int32_beyond_float32(library, rng):
    values = (rng.integers(-50, 50, (300, 6)) + np.array([1, -1, 0, 1, 1, 1]) * 2_000_000_011).astype("int32")
    assert_eigenvalues(PCA().fit(library.convert(values)), svd_pca(values)[0])


@pytest.mark.parametrize("base", [1_700_000_000_000_000_001, -(2**62) - 77, 2**63 - 300])
def test_int64_nanoseconds(target, rng, base):
    small = rng.integers(0, 200, (300, 3)) * [1, 1, 0]
    pca = PCA(2, backend=target.backend)
    if not target.has_float64:
        with pytest.raises(ValueError, match="too many digits"):
            pca.fit(small + base)
        return
    for data in (small + base, target.convert(small + base)):
        assert_close(pca.fit_transform(data), PCA(2).fit_transform(small.astype(float)), 1e-12)
        assert not to_numpy(pca.loadings_)[2].any()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_nanoseconds_beside_floats_in_a_frame(rng, frame):
    ticks, level = rng.integers(0, 200, 300), rng.standard_normal(300) * 50
    scores = PCA().fit_transform(frame({"time": ticks + 1_700_000_000_000_000_001, "level": level}))
    assert_close(scores, PCA().fit_transform(np.column_stack([ticks, level])), 1e-12)


@pytest.mark.parametrize("solver", ["covariance", "qr", "gram", "krylov"])
def test_loadings_of_columns_in_very_different_units(rng, solver):
    values = correlated(80, 60) * np.r_[np.ones(30), 1e17, np.ones(29)]
    pca = fit_with(solver, values, 1)
    assert_allclose(pca.loadings_[:, 0], np.corrcoef(values.T)[30], atol=1e-8)


@pytest.mark.parametrize("large", [3, 12, 40, 200])
@pytest.mark.parametrize("ratio", [1e-2, 1e-4, 1e-6, 1e-10])
def test_krylov_loadings_of_small_float32_columns(large, ratio):
    values = (correlated(500, 300) * np.where(np.arange(300) < large, 1, ratio)).astype("float32")
    scores = values @ svd_pca(values)[1][0]
    expected = np.corrcoef(values.T, scores)[-1, :-1]
    loadings = fit_with("krylov", values, 2).loadings_[:, 0]
    assert_allclose(loadings * np.sign(loadings @ expected), expected, atol=1e-4)


def test_half_precision_computes_in_float32(target):
    values = correlated(300, 6, offset=100).astype("float16")
    for data in (values, target.convert(values)):
        pca = PCA(backend=target.backend).fit(data)
        assert to_numpy(pca.components_).dtype == "float32"
        assert_eigenvalues(pca, svd_pca(values)[0])


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(np.repeat(values, 2, axis=0), 2, axis=1)[::2, ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "big-endian": lambda values: values.astype(values.dtype.newbyteorder(">")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(target, layout):
    values = correlated(ROWS, 6).astype("float32")
    arranged = LAYOUTS[layout](values)
    pca, expected = PCA(3, backend=target.backend).fit(arranged), PCA(3).fit(values)
    assert_same_fit(pca, expected, 1e-5)
    assert_close(pca.transform(arranged), expected.transform(values), 1e-5)
    assert np.array_equal(arranged, values)


@pytest.mark.parametrize("kind", ["map", "fortran", "integer", "frame", "some weights zero"])
def test_no_whole_copy(tmp_path, rng, kind):
    from threadpoolctl import threadpool_limits

    values = rng.integers(0, 100, (600_000, 50)) if kind == "integer" else rng.random((600_000, 50))
    size, weights = values.nbytes, None
    if kind == "map":
        np.save(tmp_path / "rows.npy", values)
        values = np.load(tmp_path / "rows.npy", mmap_mode="r")
    elif kind == "fortran":
        values = np.asfortranarray(values)
    elif kind == "frame":
        values = pd.DataFrame(values).astype({0: "float32"})
    elif kind == "some weights zero":
        weights = np.arange(len(values)) % 100.0
    pca = PCA(2, standardize=True)
    with measured_memory() as memory, threadpool_limits(2):
        pca.fit(values, sample_weight=weights)
    assert memory.peak < size / 3


@pytest.mark.parametrize("solver", ["covariance", "qr", "gram", "krylov"])
def test_tails_that_underflow_do_not_stop_a_fit(rng, solver):
    peaks = np.exp(-0.5 * (np.linspace(0, 40, 60) - rng.normal(5, 1, (100, 1))) ** 2)
    assert_eigenvalues(fit_with(solver, peaks, 2), svd_pca(peaks)[0])
    with pytest.raises(ValueError, match=r"variance of column \d+ is too large or too small"):
        PCA(2, standardize=True).fit(peaks)


@pytest.mark.parametrize("shape", [(1000, 33), (20, 60)])
def test_components_beyond_the_rank_are_orthonormal_beside_faint_columns(rng, shape):
    units = 10.0 ** (rng.uniform(-1, 1, shape[1]) + 17 * rng.choice([-1, 0, 0, 0, 0, 1], shape[1]))
    pca = PCA().fit(rng.standard_normal(shape) * units)
    assert pca.rank_ < pca.n_components_
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(min(shape)), atol=1e-7)


@pytest.mark.parametrize("setting", ["", "portable"])
@pytest.mark.parametrize("width", [6, 140])
def test_subnormal_values_are_not_taken_for_zeros(library, monkeypatch, rng, setting, width):
    """CuPy and JAX flush them in arithmetic."""
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    values = correlated(300, width, offset=0).astype("float32")
    with pytest.raises(ValueError, match="to fit float32"):
        PCA(2).fit(library.convert(values * np.float32(1e-40)))
    flips = rng.choice([-1.0, 1.0], 300)
    for column in (values[:, 2] * 1e-40, flips * 1e-40, 1e-36 + flips * 1e-42):
        values[:, 2] = column
        with pytest.raises(ValueError, match=r"column 2 is too large or too small to fit float32"):
            PCA(2, standardize=True).fit(library.convert(values))
    for constant in (1e-40, flips * 0.0):
        values[:, 2] = constant
        with pytest.warns(UserWarning, match="Column 2 is constant"):
            PCA(2, standardize=True).fit(library.convert(values))


@pytest.mark.parametrize("count", [2, 3])
def test_a_few_very_long_rows_of_two_values(rng, count):
    flags = rng.random((4, 1_000_000)) < 0.3
    assert_eigenvalues(PCA(count).fit(flags.astype(float)), exact_eigenvalues_of_flags(flags))
