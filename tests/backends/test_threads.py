import glob
import operator
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import assert_same_fit, blas_limits
from platforms import needs_blas_control, needs_fork
from threadpoolctl import ThreadpoolController, threadpool_limits

from arraypca import PCA
from arraypca._backends import threads
from arraypca._sources import open_source


def test_overlapping_fits_restore_the_thread_limit(rng):
    values = rng.random((100_000, 20))
    with threadpool_limits(2):
        limits, expected = blas_limits(), PCA(2).fit(values)
        with ThreadPoolExecutor(4) as pool:
            for pca in pool.map(lambda _: PCA(2).fit(values), range(12)):
                assert_same_fit(pca, expected, 1e-12)
        assert blas_limits() == limits


@pytest.mark.parametrize("limit", [1, 2])
@needs_blas_control
def test_the_blas_limit_sets_the_number_of_workers(rng, small_blocks, limit):
    small_blocks(5000)
    running, most = [], []

    def work(block):
        running.append(block)
        time.sleep(0.002)
        most.append(len(running))
        running.pop()
        return threading.current_thread() is threading.main_thread()

    with threadpool_limits(limit):
        on_main_thread = open_source(rng.random((100_000, 20))).reduce(work, operator.and_)
    assert max(most) <= limit
    assert on_main_thread == (limit == 1)


def test_workers_keep_no_settings_of_an_earlier_caller():
    def settings():
        return set(threads.ordered_map(lambda _: np.geterr()["under"], range(8), 2))

    threads._pool.cache_clear()
    with np.errstate(under="raise"):
        settings()
    assert settings() == {"ignore"}


@needs_fork
def test_fitting_in_a_forked_child():
    code = (
        "import multiprocessing, numpy, arraypca; rows = numpy.random.default_rng(0).random((100_000, 20)); "
        "arraypca.Moments.of(rows); pool = multiprocessing.get_context('fork').Pool(1); "
        "print(pool.apply_async(arraypca.Moments.of, [rows]).get(30).count); pool.terminate()"
    )
    assert float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code])) == 100_000


@needs_blas_control
def test_the_limit_is_restored_by_another_thread_than_the_one_that_set_it():
    limits, first, second = blas_limits(), threads.BLAS.one_thread(), threads.BLAS.one_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert blas_limits() == limits
        with threadpool_limits(1):
            assert set(blas_limits()) == {1}


FORK_DURING_A_FIT = """
import os, threading, numpy, threadpoolctl
from arraypca._sources import open_source

def limits():
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]

inside, forked = threading.Event(), threading.Event()
source = open_source(numpy.ones((100_000, 20)))
threading.Thread(target=source.reduce, args=[lambda block: (inside.set(), forked.wait()), max]).start()
inside.wait()
print("fit", set(limits()), flush=True)
if not os.fork():
    print("child", set(limits()), source.reduce(lambda block: block.n_rows, int.__add__), set(limits()), flush=True)
    os._exit(0)
os.wait()
forked.set()
"""


@pytest.mark.skipif(threads.usable_cores() < 2, reason="one core needs no threads")
@needs_fork
@needs_blas_control
def test_a_child_forked_during_a_fit_gets_its_threads_back():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", FORK_DURING_A_FIT], env=environment, text=True, timeout=60
    )
    assert output.splitlines() == ["fit {1}", "child {2} 100000 {2}"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 16),
        ({"VECLIB_MAXIMUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"VECLIB_MAXIMUM_THREADS": "8", "OMP_NUM_THREADS": "5"}, 5),
        ({"VECLIB_MAXIMUM_THREADS": "64", "OMP_NUM_THREADS": "0"}, 16),
    ],
)
def test_limits_of_a_blas_that_threadpoolctl_cannot_see(monkeypatch, settings, expected):
    unseen = ThreadpoolController().select(user_api="none")
    monkeypatch.setattr(threads, "_blas", lambda: unseen)
    monkeypatch.setattr(threads, "usable_cores", lambda: 16)
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, settings.get(name, ""))
    assert threads.BLAS.threads() == expected
    with threads.BLAS.one_thread():
        assert threads.BLAS.threads() == expected


def test_workers_are_no_more_than_the_usable_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 1)
    with threadpool_limits(2):
        assert threads.BLAS.threads() == 1


WITH_OPENMP_BLAS = """
import ctypes, sys, numpy, threadpoolctl
library = ctypes.CDLL(sys.argv[1])
from arraypca._sources import open_source

in_workers = open_source(numpy.ones((100_000, 20))).reduce(lambda block: library.omp_get_max_threads(), max)
print(in_workers, library.omp_get_max_threads())
"""


@pytest.mark.skipif(threads.usable_cores() < 2, reason="one core needs no threads")
def test_a_limit_that_each_thread_has_for_itself_holds_inside_workers():
    found = glob.glob("/usr/lib/*/openblas-openmp/libopenblas.so.0")
    if not found or sys.platform != "linux":
        pytest.skip("needs an OpenBLAS built on OpenMP, such as Debian's libopenblas0-openmp")
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    output = subprocess.check_output(
        [sys.executable, "-c", WITH_OPENMP_BLAS, found[0]], env=environment, text=True
    )
    assert output.split() == ["1", "2"]
