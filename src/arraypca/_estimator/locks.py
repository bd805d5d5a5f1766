"""One thread at a time for each estimator. The locks are kept here, since an estimator must pickle."""

import os
import threading
from weakref import WeakValueDictionary


class _Locks:
    def __init__(self) -> None:
        self.forget_holders()

    def forget_holders(self) -> None:
        self._guard = threading.Lock()
        # A lock lives only while some thread holds or awaits it, and so never outlives its estimator.
        self._locks: WeakValueDictionary[int, threading.Lock] = WeakValueDictionary()

    def of(self, estimator: object) -> "threading.Lock":
        with self._guard:
            return self._locks.setdefault(id(estimator), threading.Lock())


LOCKS = _Locks()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=LOCKS.forget_holders)
