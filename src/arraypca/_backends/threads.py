"""Worker threads for NumPy, with BLAS held to one thread while they run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


@cache
def _blas() -> Any:
    # Cached because finding the loaded libraries takes milliseconds. NumPy's is loaded by now.
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide, so overlapping fits share one, and the last to leave restores it."""

    def __init__(self) -> None:
        self.forget_holders()

    def forget_holders(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limiter = _blas().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limiter.restore_original_limits()

    def threads(self) -> int:
        """The user's limit, which is not the one in force while a fit holds it."""
        with self._lock:
            if self._holders:
                return int(self._limiter.get_original_num_threads().get("blas") or 1)
            return (
                min((library.num_threads for library in _blas().lib_controllers), default=0) or _unmanaged()
            )


def _unmanaged() -> int:
    # Apple's Accelerate reports no limit, so the variable that joblib sets is the only guide.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdigit() else os.cpu_count() or 1


BLAS = _BlasLimit()


@cache
def _pool() -> ThreadPoolExecutor:
    # Kept, because a new thread faults in its buffers again, which costs as much as a small batch does.
    return ThreadPoolExecutor(os.cpu_count(), "arraypca")


def _after_fork() -> None:
    _pool.cache_clear()  # A child process has none of its parent's threads.
    BLAS.forget_holders()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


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
        return work(task)

    with BLAS.one_thread():
        try:
            for task in tasks:
                free_workers.acquire()
                pending.append(_pool().submit(in_worker, task))
                pending[-1].add_done_callback(lambda _: free_workers.release())
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            wait([future for future in pending if not future.cancel()])
