"""The kernels as a user meets them: which run, on what sizes, and how they stop."""

import os
import platform
import signal
import subprocess
import sys
import sysconfig
import time

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracle import assert_close, assert_eigenvalues, correlated, fit_with, svd_pca
from platforms import needs_sparse_files

from arraypca import PCA
from arraypca import _kernels as kernels
from arraypca._backends import HOST
from arraypca._backends.threads import BLAS
from arraypca._cli import main
from arraypca._config import limited
from arraypca._kernels import Block, cpp, extension

needs_compiled = pytest.mark.skipif(not kernels.are_compiled(HOST), reason="only the portable kernels run")


@pytest.fixture
def calls(monkeypatch):
    """The names of the compiled kernels that have run."""
    names, run = set(), extension.run
    monkeypatch.setattr(
        extension, "run", lambda name, *rest, **options: (names.add(name), run(name, *rest, **options))
    )
    return names


@needs_compiled
def test_fits_and_transforms_run_on_the_compiled_kernels(calls):
    PCA(2).fit_transform(correlated(500, 20))
    assert {"dense_moments", "dense_project"} <= calls
    PCA(2, svd_solver="arpack").fit_transform(scipy.sparse.random_array((2000, 3000), density=0.01, rng=0))
    assert {"sparse_squares", "sparse_scatter", "sparse_project"} <= calls


@needs_compiled
@pytest.mark.parametrize(("threads", "fused"), [(2, True), (16, False)])
def test_a_total_too_large_for_each_thread_is_left_to_blas(calls, monkeypatch, threads, fused):
    monkeypatch.setattr(BLAS, "threads", lambda: threads)
    kernels.moments(Block(HOST, np.ones((3, 1100)), "float64", np.zeros(1100)), diagonal=False)
    assert ("dense_moments" in calls) == (fused and extension.INSTRUCTION_SETS[0].startswith("avx"))


@needs_compiled
def test_the_command_names_the_instruction_set(capsys):
    main(["backends"])
    assert f"CPU kernels: compiled ({extension.INSTRUCTION_SETS[0]})" in capsys.readouterr().out


def test_the_portable_kernels_can_be_forced(monkeypatch, calls, capsys):
    monkeypatch.setenv("ARRAYPCA_KERNELS", "portable")
    values = correlated(500, 20)
    assert_allclose(PCA(2).fit(values).explained_variance_, svd_pca(values)[0][:2], rtol=1e-12)
    main(["backends"])
    assert "CPU kernels: portable" in capsys.readouterr().out
    assert not calls


@needs_compiled
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="only x86 has a choice")
def test_the_instruction_sets_are_those_that_numpy_finds():
    from numpy._core._multiarray_umath import __cpu_features__ as has

    expected = ["avx2"] * (has["AVX2"] and has["FMA3"]) + ["baseline"]
    # macOS reports the wide registers only to a thread that has used them.
    if has["AVX512_SKX"] and sys.platform != "darwin":
        expected.insert(0, "avx512")
    assert extension.INSTRUCTION_SETS[-len(expected) :] == expected
    assert has["AVX512_SKX"] or "avx512" not in extension.INSTRUCTION_SETS


@needs_compiled
def test_scratch_space_is_counted_and_given_back():
    extension.take_scratch_peak()
    PCA(2).fit(correlated(500, 20))
    assert (extension.take_scratch_peak() > 0, extension.take_scratch_peak()) == (True, 0)


WITHOUT_THE_EXTENSION = """
import sys, warnings
sys.modules["arraypca._kernels._compiled"] = None
from arraypca import PCA
warnings.simplefilter("always")
for _ in range(2):
    print(PCA().fit([[0.0], [2.0]]).explained_variance_[0])
"""


@pytest.mark.parametrize(("setting", "warnings"), [("", 1), ("portable", 0)])
def test_a_build_without_the_compiled_kernels_says_so_once(setting, warnings):
    environment = os.environ | {"ARRAYPCA_KERNELS": setting}
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_EXTENSION], env=environment, capture_output=True, text=True
    )
    assert [*map(float, result.stdout.split())] == pytest.approx([2, 2], rel=1e-12)
    assert result.stderr.count("<string>:7: UserWarning: arraypca's CPU kernels are portable") == warnings
    assert result.stderr.count("Warning") == warnings


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python")
def test_free_threaded_python_stays_free():
    code = "import arraypca, sys; arraypca.PCA().fit([[0.0], [2.0]]); print(sys._is_gil_enabled())"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"False"


def test_a_mistyped_setting_is_refused(monkeypatch):
    monkeypatch.setenv("ARRAYPCA_KERNELS", "portible")
    with pytest.raises(ValueError, match="Set it to 'portable', or unset it"):
        PCA(2).fit(correlated(50, 4))


@needs_compiled
@needs_sparse_files
def test_values_more_than_2_to_the_32_bytes_apart(tmp_path):
    memory = np.memmap(tmp_path / "holes", np.uint8, "w+", shape=(3, 2**31 + 5))
    small = np.array([[1, 2, 9], [4, 0, 6], [7, 8, 3]], float)
    memory[:, -3:] = small
    for values, expected in [(memory[:, -3:], small), (memory[:, -3:].T, small.T)]:
        z = Block(HOST, np.asarray(values), "float64", np.zeros(3))
        assert np.array_equal(cpp.moments(z, False).products, expected.T @ expected)
        assert np.array_equal(cpp.project(z, np.eye(3)), expected)


@needs_compiled
@needs_sparse_files
def test_sparse_values_beyond_the_first_2_to_the_31(tmp_path):
    first = 2**31 + 3
    matrix = scipy.sparse.csr_array((2, 3))
    matrix.data = np.memmap(tmp_path / "data", np.float32, "w+", shape=first + 3)
    matrix.indices = np.memmap(tmp_path / "indices", np.int64, "w+", shape=first + 3)
    matrix.data[first:], matrix.indices[first:] = [5, 6, 7], [0, 2, 1]
    matrix.indptr = first + np.array([0, 2, 3])
    scores = cpp.project(Block(HOST, matrix, "float64", np.zeros(3)), np.eye(3))
    assert np.array_equal(scores, [[5, 0, 6], [0, 7, 0]])


@needs_compiled
def test_a_fit_of_more_than_2_to_the_31_values():
    """Each row is the one before it moved along by one, so the memory is that of one column."""
    n_rows, n_columns = 2**27 + 2, 16
    alternating = np.tile(np.array([0, 1], np.uint8), n_rows // 2 + n_columns // 2)
    values = np.lib.stride_tricks.sliding_window_view(alternating, n_columns)[:n_rows]
    pca = PCA(1, ddof=0).fit(values)
    assert (pca.n_samples_, pca.explained_variance_[0]) == (n_rows, pytest.approx(n_columns / 4, rel=1e-12))


@needs_compiled
def test_a_few_full_rows_among_sparse_ones_do_not_make_one_long_call(monkeypatch):
    full, thin = np.ones((900, 3000)), scipy.sparse.eye_array(99_000, 3000)
    matrix, pairs = scipy.sparse.vstack([scipy.sparse.csr_array(full), thin], format="csr"), []

    def count(name, *arrays, **_):
        if name == "sparse_moments" and arrays[-1][0]:  # Once for the threads that share a call.
            pairs.append((np.diff(arrays[2]) ** 2.0).sum() / 2)

    monkeypatch.setattr(extension, "run", count)
    cpp.moments(Block(HOST, matrix, "float64", np.zeros(3000)), diagonal=False)
    assert sum(pairs) == (900 * 3000**2 + 3000) / 2
    assert max(pairs) < 3e8


def test_krylov_leaves_blas_its_threads_when_the_passes_need_them(monkeypatch):
    held, scatter = [], kernels.scatter
    monkeypatch.setattr(HOST, "shares_out", lambda _: False)
    monkeypatch.setattr(
        kernels, "scatter", lambda *given: (held.append(len(BLAS._holders)), scatter(*given))[1]
    )
    PCA(2, svd_solver="arpack").fit(correlated(300, 200))
    assert set(held) == {0}


LONG_FIT = """
import numpy as np, os, scipy.sparse, signal, sys, threading
from arraypca import PCA
rng = np.random.default_rng(0)
if sys.argv[1] == "dense":
    values = np.lib.stride_tricks.sliding_window_view(rng.random(10**7, "float32"), 700)
else:
    values = scipy.sparse.vstack([scipy.sparse.random_array((100, 2500), density=0.12, format="csr", rng=0)] * 1000)
pca = PCA(2, svd_solver="covariance_eigh")
if sys.platform == "win32":  # There Ctrl-C goes to a whole console, which raises the signal on a thread like this.
    threading.Thread(target=lambda: (sys.stdin.read(), signal.raise_signal(signal.SIGINT)), daemon=True).start()
try:
    print(os.getpid(), flush=True)
    while True:
        pca.fit(values)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_ctrl_c_stops_a_fit_within_a_second_of_work(kind):
    """Counted in the processor's time, which a busy machine does not stretch."""
    import psutil

    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    with subprocess.Popen(
        [sys.executable, "-c", LONG_FIT, kind],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
    ) as child:
        process = psutil.Process(int(child.stdout.readline()))  # On Windows the child is only a launcher.
        time.sleep(0.6)
        before = process.cpu_times().user
        if sys.platform == "win32":
            child.stdin.close()
        else:
            child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        assert process.cpu_times().user - before < 2


@pytest.mark.parametrize("setting", ["", "portable"])
def test_long_float32_sparse_rows_score_as_dense_ones_do(rng, monkeypatch, setting):
    monkeypatch.setenv("ARRAYPCA_KERNELS", setting)
    values = (rng.random((20, 500_000)) < np.linspace(0.1, 0.6, 20)[:, None]) * np.float32(0.1)
    pca = PCA(3).fit(values)
    expected = (values - values.mean(axis=0, dtype=float)) @ pca.components_.T.astype(float)
    assert_close(pca.transform(scipy.sparse.csr_array(values)), expected, 1e-4)


@pytest.mark.parametrize("index", [-1, 6, 2**30])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr"])
def test_an_index_out_of_range_is_refused(form, index):
    good = scipy.sparse.csr_array(correlated(6, 6))
    bad = good.tobsr((1, 1), copy=True) if form == "bsr" else good.asformat(form, copy=True)
    (bad.col if form == "coo" else bad.indices)[7] = index
    pca = PCA(2).fit(good)
    for method in (PCA(2).fit, PCA(2).partial_fit, pca.transform, pca.score_samples):
        with pytest.raises(ValueError, match=f"index {index}, which is out of the range 0 to 5"):
            method(bad)


@pytest.mark.parametrize(("place", "value"), [(0, 1), (2, 1), (6, 99)])
def test_row_starts_that_do_not_rise_are_refused(place, value):
    bad = scipy.sparse.csr_array(correlated(6, 6))
    bad.indptr[place] = value
    with pytest.raises(ValueError, match="indptr does not rise"):
        PCA(2).fit(bad)


@pytest.mark.parametrize("index_type", ["uint32", "int16", ">i4", "uint64", "float64"])
@pytest.mark.parametrize("form", ["csr", "csc"])
def test_indices_of_any_type_are_read(form, index_type):
    matrix = scipy.sparse.random_array((200, 30), density=0.1, format=form, rng=1)
    expected = svd_pca(matrix.toarray())[0][:3]
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    assert_allclose(PCA(3).fit(matrix).explained_variance_, expected, rtol=1e-12)
    assert matrix.indices.dtype == index_type


def test_an_index_that_is_not_whole_is_refused():
    matrix = scipy.sparse.csr_array(correlated(6, 6))
    matrix.indices = matrix.indices + 0.5
    with pytest.raises(ValueError, match=r"malformed: it holds the index 0\.5"):
        PCA(2).fit(matrix)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_gram_matrix_of_sparse_rows_comes_from_their_stored_values(monkeypatch, standardize, weighted):
    rng = np.random.default_rng(0)
    dense = rng.exponential(size=(60, 900)) * (rng.random((60, 900)) < 0.004)
    dense[0], dense[:, :3] = 1, 1e6 + rng.standard_normal((60, 3))
    weights = rng.integers(1, 4, 60) if weighted else None
    monkeypatch.delattr("arraypca._kernels.portable_sparse.densified")
    with limited(block_length=450):
        pca = fit_with("gram", scipy.sparse.csr_array(dense), 5, weights, standardize=standardize)
    assert_eigenvalues(pca, svd_pca(dense, weights, standardize=standardize)[0])
