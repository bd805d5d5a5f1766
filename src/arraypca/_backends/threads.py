"""Worker threads for NumPy, with BLAS held to one thread while they run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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


def ordered_map(work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
    """Results in the order of the tasks, with few enough under way that memory stays bounded."""
    pending: deque[Future[R]] = deque()
    with BLAS.one_thread(), ThreadPoolExecutor(workers, "arraypca") as pool:
        try:
            for task in tasks:
                pending.append(pool.submit(work, task))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
