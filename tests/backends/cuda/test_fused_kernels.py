"""The fused CUDA kernels against the portable ones, which run on the host in float64."""

import cuda_simulator
import numpy as np
import pytest
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca

from arraypca import PCA
from arraypca._backends import EPSILON, HOST, backend_of
from arraypca._kernels import Block, portable

LAYOUTS = {
    "C": lambda values: values.copy("C"),
    "F": lambda values: values.copy("F"),
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda values: values.repeat(2, 0).repeat(3, 1)[::2, ::3],
}
WIDTHS = [1, 2, 3, 4, 5, 8, 13, 31, 32, 33, 64, 91, 100, 124, 125, 127, 128, 129, 200, 257]
STORED = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "float32", "float64"]


@pytest.fixture(params=["forwards", "backwards"])
def kernels(cupy, request, monkeypatch):
    """With the simulator's threads in each order. The first-use check is bypassed, so that it hides nothing."""
    from arraypca._kernels.cuda import fused

    monkeypatch.setattr(cuda_simulator.settings, "backwards", request.param == "backwards")
    return fused


@pytest.fixture
def unchecked(cupy, monkeypatch):
    """As at the start of a process."""
    from arraypca._kernels.cuda import launching, self_check

    monkeypatch.setattr(self_check, "_passed", set())
    monkeypatch.setattr(self_check, "_failed", set())
    monkeypatch.setattr(launching, "_kernel", launching._kernel.__wrapped__)
    return launching


def assert_agree(cupy, kernels, rng, values, precision, layout="C"):
    n_rows, width = values.shape
    anchor, offset = rng.integers(-8, 8, (2, width)) / 4
    anchor[0] = values[0, 0]
    offset, roots = (offset, rng.random(n_rows)) if rng.random() < 0.5 else (None, None)
    there = Block(HOST, values, "float64", anchor, offset, roots)
    on_device = LAYOUTS[layout](cupy.asarray(values))
    centre = (None if part is None else cupy.asarray(part) for part in (anchor, offset))
    here = Block(backend_of(on_device), on_device, precision, *centre, roots)
    for diagonal in (False, True):
        found, right = kernels.moments(here, diagonal), portable.moments(there, diagonal)
        lengths = np.sqrt(right.products if diagonal else right.products.diagonal())
        # A value is rounded before the offset is taken from it.
        sizes = lengths if offset is None else lengths + abs(offset) * np.linalg.norm(roots)
        allowed = 8 * max(found.rounding, 4 * EPSILON["float64"]) * sizes
        assert (abs(found.total.get() - right.total) <= allowed * np.sqrt(n_rows)).all()
        errors = abs(found.products.get() - right.products)
        assert (errors <= allowed * (sizes if diagonal else sizes[:, None])).all()
        assert np.array_equal(found.nonzero.get(), lengths > 0)
    if width <= 128:
        matrix = rng.standard_normal((width, rng.integers(1, 17))).astype(precision)
        scores = kernels.project(here, cupy.asarray(matrix))
        assert scores.dtype == precision
        assert_close(scores, portable.project(there, matrix.astype(float)), 20 * EPSILON[precision])


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("width", WIDTHS)
def test_awkward_sizes(cupy, kernels, width, precision):
    rng = np.random.default_rng(width)
    for n_rows, layout in zip((1, 17, 333, 2600), rng.permutation(list(LAYOUTS)), strict=True):
        values = rng.standard_normal((n_rows, width)).astype(precision)
        values[:, 0] = values[0, 0] if width > 1 else values[:, 0]
        assert_agree(cupy, kernels, rng, values, precision, layout)


@pytest.mark.parametrize("shape", [(140_001, 3), (20_000, 30)])
def test_several_blocks_of_many_groups(cupy, kernels, rng, shape):
    assert_agree(cupy, kernels, rng, rng.standard_normal(shape).astype("float32"), "float32")


@pytest.mark.parametrize("stored", STORED)
def test_every_type_over_its_whole_range(cupy, kernels, rng, stored):
    bits = np.frombuffer(rng.bytes(500 * 7 * 8), stored)[: 500 * 7].reshape(500, 7)
    if stored in ("bool", "float32", "float64"):
        bits = rng.standard_normal(bits.shape) > 0 if stored == "bool" else rng.random(bits.shape, stored)
    assert_agree(cupy, kernels, rng, np.nan_to_num(bits), "float32" if stored == "float16" else "float64")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(700, 1, 1), (700, 5, 1), (2100, 150, 7)])
def test_products_in_runs_of_every_layout(cupy, rng, layout, shape):
    left, right = (rng.standard_normal((shape[0], width)) for width in shape[1:])
    for dtype, other in (("float32", "C"), ("float64", "F")):
        first, second = LAYOUTS[layout](cupy.asarray(left, dtype)), LAYOUTS[other](cupy.asarray(right, dtype))
        assert_close(backend_of(first).inner(first, second), left.T @ right, 100 * EPSILON[dtype])


def test_every_float16_is_decoded_exactly(cupy, kernels):
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    on_device = cupy.asarray(values)
    scores = kernels.project(Block(backend_of(on_device), on_device, "float32"), cupy.ones((1, 1), "float32"))
    assert np.array_equal(scores.get(), values, equal_nan=True)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("width", [100, 150])
def test_equal_terms_do_not_pile_up_their_rounding(cupy, rng, width, precision):
    flags = (rng.random((9000, width // 2)) < 0.3).repeat(2, axis=1) ^ (rng.random((9000, width)) < 0.009)
    values = np.where(flags, 0.1, 0.7).astype(precision)
    assert_eigenvalues(PCA().fit(cupy.asarray(values)), svd_pca(values)[0])


def test_results_do_not_depend_on_the_order_of_threads(cupy, monkeypatch):
    rows = cupy.asarray(correlated(6000, 50), "float32")
    first = PCA(5).fit_transform(rows).get()
    monkeypatch.setattr(cuda_simulator.settings, "backwards", True)
    assert np.array_equal(PCA(5).fit_transform(rows).get(), first)


@pytest.mark.parametrize(
    ("setting", "expected"), [("", {"centre", "moments", "project", "unpack"}), ("portable", set())]
)
def test_the_setting_chooses_the_kernels(cupy, monkeypatch, setting, expected):
    from arraypca._kernels.cuda import fused

    values, names, launch = correlated(500, 20), set(), fused.launch
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    PCA(2).fit(cupy.asarray(values))  # Past the first-use check.
    monkeypatch.setattr(fused, "launch", lambda name, *rest: (names.add(name), launch(name, *rest)))
    pca = PCA(2)
    pca.fit_transform(cupy.asarray(values))
    assert names == expected
    assert_eigenvalues(pca, svd_pca(values)[0])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("left.at[i], right", "left.at[0], right"),
        ("target[j] = sum.at[j]", "target[j] = sum.at[0]"),
        ("sums[2 * z.n_columns] = squares", "sums[2 * z.n_columns] = total"),
    ],
)
def test_kernels_that_disagree_are_dropped_with_one_warning(cupy, unchecked, monkeypatch, right, wrong):
    source = unchecked.source()
    assert right in source
    monkeypatch.setattr(unchecked, "source", lambda: source.replace(right, wrong))
    assert_falls_back(cupy, "disagree with the portable ones")


def test_kernels_that_do_not_compile_are_dropped_with_one_warning(cupy, unchecked, monkeypatch):
    def refuse(*_):
        raise cupy.cuda.compiler.CompileException("no such architecture", "", "fused.cu", (), "nvrtc")

    monkeypatch.setattr(unchecked, "_kernel", refuse)
    assert_falls_back(cupy, "no such architecture")


def assert_falls_back(cupy, cause):
    values = correlated(500, 20)
    with pytest.warns(RuntimeWarning, match=cause) as warnings:
        fits = [PCA(2).fit(cupy.asarray(values, dtype)) for dtype in ("float32", "float64")]
    assert len(warnings) == 1
    for pca in fits:
        assert_eigenvalues(pca, svd_pca(values)[0])
    assert_close(fits[1].transform(cupy.asarray(values)), PCA(2).fit_transform(values), 1e-12)


def test_running_out_of_memory_in_the_check_is_not_held_against_the_kernels(cupy, unchecked, monkeypatch):
    from arraypca._kernels.cuda import fused, self_check

    rows = cupy.asarray(correlated(500, 20))
    with monkeypatch.context() as patch:
        patch.setattr(fused, "launch", lambda *_: cupy.empty(2**40))
        with pytest.raises(MemoryError):
            PCA(2).fit(rows)
    assert self_check.passes(backend_of(rows), "float64", "float64")
