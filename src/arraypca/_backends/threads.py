"""Worker threads for NumPy, with BLAS held to one thread while they run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import Context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .machine import usable_cores

T = TypeVar("T")
R = TypeVar("R")

# Apple's Accelerate reads the first; joblib sets both.
_LIMIT_VARIABLES = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")


@cache
def _blas() -> Any:
    # Cached because finding the loaded libraries takes milliseconds. NumPy's is loaded by now.
    return ThreadpoolController().select(user_api="blas")


@cache
def _blas_limited_per(scope: str) -> Any:
    """The libraries whose limit holds for the "process", or only for the "thread" that sets it."""
    libraries = _blas().lib_controllers
    local = [
        each
        for each in libraries
        if each.internal_api == "mkl" or each.info().get("threading_layer") == "openmp"
    ]
    return _blas().select(
        filepath=[each.filepath for each in libraries if (each in local) == (scope == "thread")]
    )


class _BlasLimit:
    """Where the limit is process-wide, overlapping fits share one, and the last to leave restores it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._holders: set[object] = set()
        self._limiter: Any = None
        self._allowed = 1

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        holder = object()
        try:
            with self.lock:
                if not self._holders:
                    self._allowed = _allowed_threads()
                    self._limiter = _blas_limited_per("process").limit(limits=1)
                    _yield_control()
                self._holders.add(holder)
            with _blas_limited_per("thread").limit(limits=1):
                yield
        finally:
            self._release({holder})

    def threads(self) -> int:
        """The user's limit, which is not the one in force while a fit holds it."""
        with self.lock:
            return self._allowed if self._holders else _allowed_threads()

    def free_threads(self) -> int:
        """How many a kernel may start: as for BLAS, one while the workers run, since it may be on one of them."""
        with self.lock:
            return 1 if self._holders else _allowed_threads()

    def reset_in_child(self) -> None:
        """The fits that held the limit go on in the parent only."""
        self.lock = threading.RLock()
        self._release(set(self._holders))

    def _release(self, holders: set[object]) -> None:
        with self.lock:
            self._holders -= holders
            if self._limiter is not None and not self._holders:
                self._limiter.restore_original_limits()
                self._limiter = None
                _yield_control()


def _yield_control() -> None:
    """threadpoolctl 3.8 lets only the thread that has set OpenBLAS's limit change it, until that leaves a `with`."""
    with _blas().limit():
        pass


def _allowed_threads() -> int:
    limits = [library.num_threads for library in _blas().lib_controllers]
    if not any(limits):  # threadpoolctl cannot see Accelerate. OpenMP's variable may list nested limits.
        settings = (os.environ.get(name, "").partition(",")[0].strip() for name in _LIMIT_VARIABLES)
        limits = [int(setting) for setting in settings if setting.isdecimal()]
    return min([usable_cores(), *filter(None, limits)])


BLAS = _BlasLimit()


@cache
def _pool() -> ThreadPoolExecutor:
    # Kept, because a new thread faults in its buffers again, which costs as much as a small batch does.
    return ThreadPoolExecutor(os.cpu_count(), "arraypca")


def _after_fork() -> None:
    _pool.cache_clear()  # A child process has none of its parent's threads, and may be given other cores.
    usable_cores.cache_clear()
    BLAS.reset_in_child()


if hasattr(os, "register_at_fork"):
    # The lock is held across a fork, so that the child never inherits a limit that is half set.
    os.register_at_fork(
        before=lambda: BLAS.lock.acquire(),
        after_in_parent=lambda: BLAS.lock.release(),
        after_in_child=_after_fork,
    )


class _Worker(threading.local):
    #: Set once nobody waits for this thread's result any more, such as after Ctrl-C.
    abandoned = threading.Event()


_worker = _Worker()


def spans(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices with their ends clamped, which the array API standard asks for.

    Every long piece of work is a loop over these, so this is also where an abandoned worker stops.
    """
    for start in range(0, length, step):
        if _worker.abandoned.is_set():
            raise CancelledError
        yield slice(start, min(start + step, length))


def ordered_map(work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
    """Results in the order of the tasks, with few enough under way that memory stays bounded."""
    pending: deque[Future[R]] = deque()
    free_workers, abandoned = threading.Semaphore(workers), threading.Event()

    def in_worker(task: T) -> R:
        _worker.abandoned = abandoned
        with _blas_limited_per("thread").limit(limits=1):
            return work(task)

    with BLAS.one_thread():
        try:
            for task in tasks:
                free_workers.acquire()
                # A thread of free-threaded Python would keep its first caller's settings, np.errstate among them.
                pending.append(_pool().submit(Context().run, in_worker, task))
                pending[-1].add_done_callback(lambda _: free_workers.release())
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            wait([future for future in pending if not future.cancel()])
