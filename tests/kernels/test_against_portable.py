"""Every compiled kernel gives what the portable one does, on every instruction set.

With ARRAYPCA_TEST_DRIVER set to the command of a build of driver.cpp, the kernels are that program's.
"""

import os

import numpy as np
import pytest
import scipy.sparse
from driver import Driver

from arraypca._backends import EPSILON, HOST
from arraypca._kernels import Block, cpp, extension, portable, portable_sparse, transposed

DRIVER = Driver(command) if (command := os.environ.get("ARRAYPCA_TEST_DRIVER")) else None
# Around the widths of vectors and tiles, and the lengths of pieces, runs and spans.
SIZES = [*range(1, 6), 7, 8, 9, 15, 16, 17, 23, 25, 31, 33, 47, 49, 65, 97, 127, 128, 129, 193, 257, 321, 530]
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
TYPES = [*["float32", "float64"] * 4, "float16", "bool", *INTEGERS]


@pytest.fixture(scope="module", autouse=True)
def closed_driver():
    yield
    if DRIVER:
        DRIVER.close()


@pytest.fixture(params=(DRIVER.instruction_sets if DRIVER else extension.INSTRUCTION_SETS), autouse=True)
def instruction_set(request, monkeypatch):
    monkeypatch.setattr(extension, "INSTRUCTION_SETS", [request.param])
    if DRIVER:
        monkeypatch.setattr(extension, "_compiled", DRIVER)


def unaligned(values):
    memory = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    memory[...] = values
    return memory


def among_nan(values):
    """A read past the end of a row finds something that spoils any sum."""
    larger = np.full(np.add(values.shape, 2), np.nan if values.dtype.kind == "f" else 99, values.dtype)
    larger[1:-1, 1:-1] = values
    return larger[1:-1, 1:-1]


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    among_nan,
    lambda values: among_nan(values.T).T,
    lambda values: values.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    lambda values: values[::-1].copy()[::-1],
    lambda values: np.asfortranarray(values[::-1, ::-1])[::-1, ::-1],
    lambda values: np.broadcast_to(values[:1].copy(), values.shape),
    unaligned,
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng, shape, dtype):
    if dtype == "bool":
        return rng.random(shape) < 0.6
    if "float" in dtype:
        return (rng.standard_normal(shape) + 1).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), shape, dtype, endpoint=True)


def rows_of(rng, values, anchored_share=1.0):
    n_rows, n_columns = values.shape
    narrow = values.dtype.name in ("float32", "float16")
    precision = pick(rng, ["float32", "float32", "float64"]) if narrow else "float64"
    anchored = rng.random(n_columns) < anchored_share
    anchor, offset = (rng.standard_normal((2, n_columns)).astype("float32") * anchored).astype(float)
    roots = rng.uniform(0.2, 2, n_rows)
    return Block(HOST, values, precision, anchor, pick(rng, [offset / 8, None]), pick(rng, [roots, None]))


def assert_kernels_agree(rng, z, definition, whole=True):
    """To a few roundings in the rows' precision, and one in float64 for each term of a sum."""
    values = z.values.astype(float).toarray() if z.is_sparse else z.values.astype(float)
    sizes = (np.abs(values) + np.abs(z.anchor) + (0 if z.offset is None else np.abs(z.offset))) * 2
    exact = z._replace(precision="float64")
    rounding = 8 * EPSILON[z.precision] + sum(values.shape) * EPSILON["float64"]

    def assert_near(actual, expected, terms):
        assert actual.shape == expected.shape
        assert np.all(np.abs(actual - expected) <= rounding * terms)

    for diagonal in (True, False) if whole else (True,):
        actual, expected = cpp.moments(z, diagonal), definition.moments(exact, diagonal)
        assert_near(actual.total, expected.total, sizes.sum(axis=0))
        assert_near(
            actual.products, expected.products, (sizes**2).sum(axis=0) if diagonal else sizes.T @ sizes
        )
        assert np.array_equal(
            actual.nonzero, (expected.products if diagonal else expected.products.diagonal()) > 0
        )
    matrix = pick(rng, LAYOUTS[:2])(
        rng.standard_normal((z.n_columns, pick(rng, SIZES[:-3]))).astype(z.precision)
    )
    scores = cpp.project(z, matrix)
    assert scores.dtype == z.precision
    assert_near(scores, definition.project(exact, matrix.astype(float)), sizes @ np.abs(matrix))
    expected = definition.scatter(exact, matrix.astype(float))
    assert_near(cpp.scatter(z, matrix), expected, sizes.T @ (sizes @ np.abs(matrix)))
    if z.is_sparse:
        return
    factor, left = (
        rng.integers(0, 9, z.n_columns) / 8,
        rng.standard_normal((z.n_rows, matrix.shape[1]), z.precision),
    )
    expected = definition.moments(transposed(exact, factor), diagonal=False).products
    assert_near(cpp.gram(z, factor).products, expected, sizes @ sizes.T)
    expected = definition.project(transposed(exact), left.astype(float))
    assert_near(cpp.project_columns(z, left), expected, sizes.T @ np.abs(left))


@pytest.mark.parametrize("seed", range(150))
def test_dense(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(cpp, "_CALL_ROWS", pick(rng, [100, 2**16]))
    values = numbers(rng, (pick(rng, SIZES), pick(rng, SIZES)), TYPES[seed % len(TYPES)])
    values[:, 0] = 0
    z = rows_of(rng, pick(rng, LAYOUTS)(values), anchored_share=0.8)
    assert_kernels_agree(rng, z, portable)


def sparse_values(rng, shape, density, dtype, tidy):
    lengths = rng.binomial(shape[1], density, shape[0]) * (rng.random(shape[0]) < 0.9)
    columns = [rng.choice(shape[1], length, replace=not tidy) for length in lengths]
    matrix = scipy.sparse.csr_array(shape, dtype=dtype)
    index_type = pick(rng, ["int32", "int64"])
    matrix.indices = np.concatenate([np.sort(row) if tidy else row for row in columns]).astype(index_type)
    matrix.indptr = np.r_[0, np.cumsum(lengths)].astype(index_type)
    matrix.data = numbers(rng, lengths.sum(), dtype)
    if not tidy:  # Repeated entries then have the same sum in either precision, and none is 0.
        matrix.data = np.ceil(np.abs(matrix.data) * 1024) / 1024
    return matrix


@pytest.mark.parametrize("seed", range(80))
def test_sparse(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(cpp, "_CALL_ROWS", pick(rng, [100, 2**16]))
    dtype = pick(rng, [name for name in TYPES if name != "float16"])
    tidy = "float" not in dtype or rng.random() < 0.5
    values = sparse_values(
        rng, (pick(rng, SIZES), pick(rng, SIZES)), pick(rng, [0, 0.02, 0.3, 1]), dtype, tidy
    )
    assert_kernels_agree(rng, rows_of(rng, values, pick(rng, [0, 0.1, 1])), portable_sparse)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("shape", "density"), [((4500, 70), 0.9), ((1100, 5000), 0.03), ((3, 20_000), 0.5)])
def test_sparse_over_several_runs_and_bands(rng, shape, density, dtype):
    values = sparse_values(rng, shape, density, dtype, tidy=dtype == "float32")
    assert_kernels_agree(rng, rows_of(rng, values, 0.001), portable_sparse, whole=shape[1] < 100)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_that_share_a_triangle_change_no_digit(rng, monkeypatch, threads):
    z = rows_of(rng, sparse_values(rng, (700, 61), 0.3, "float64", tidy=False), 0.1)
    alone = cpp.moments(z, diagonal=False)
    monkeypatch.setattr(cpp, "_NARROWEST_SHARED", 1)
    monkeypatch.setattr(cpp.BLAS, "free_threads", lambda: threads)
    assert_kernels_agree(rng, z, portable_sparse)
    np.testing.assert_equal(cpp.moments(z, diagonal=False), alone)


def test_every_half_precision_value():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    scores = cpp.project(Block(HOST, halves, "float32", np.zeros(1)), np.ones((1, 1), "float32"))
    np.testing.assert_array_equal(scores, halves.astype("float32"))


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize(
    ("array", "place", "value"),
    [
        ("indices", 3, 9),
        ("indices", 0, -1),
        ("indices", 5, 2**31 - 1),
        ("indptr", 0, -2),
        ("indptr", 2, 1),
        ("indptr", 4, 37),
    ],
)
def test_the_kernels_trust_no_index(array, place, value, index_type):
    values = scipy.sparse.csr_array(np.ones((4, 9)))
    values.indices, values.indptr = values.indices.astype(index_type), values.indptr.astype(index_type)
    getattr(values, array)[place] = value
    z, matrix = Block(HOST, values, "float64", np.zeros(9)), np.ones((9, 2))
    for kernel, argument in [("moments", True), ("moments", False), ("project", matrix), ("scatter", matrix)]:
        with pytest.raises(ValueError, match="The sparse matrix has"):
            getattr(cpp, kernel)(z, argument)
