"""The cores and memory that this process may use, which in a container are fewer than the machine has."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Linux's control groups. psutil reads none of their limits, and joblib, which reads the one on cores, takes
# longer to import than a small analysis takes to run.
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Version 2 and then version 1: the files with the limit and the use, and the keys of the cache that can be dropped.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)


@cache
def usable_cores() -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        # A quota of "max" or -1 is none.
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(
            group / "cpu.cfs_period_us"
        )
        if len(words) == 2 and words[0].isdecimal():
            cores.append(math.ceil(int(words[0]) / int(words[1])))
    return max(1, min(cores))


def free_memory() -> int:
    import psutil

    memory = psutil.virtual_memory()
    free = [int(memory.available)]
    for group in _groups("memory"):
        for limit_file, use_file, cache_keys in _MEMORY_FILES:
            limit = _words(group / limit_file)
            # No limit is written as "max", or as a huge number.
            binds = limit and limit[0].isdecimal() and int(limit[0]) < memory.total
            if binds and (use := _words(group / use_file)):
                statistics = _words(group / "memory.stat")
                sizes = dict(zip(statistics[::2], statistics[1::2], strict=False))
                droppable = sum(int(sizes.get(key, 0)) for key in cache_keys)
                free.append(max(0, int(limit[0]) - int(use[0]) + droppable))
    return min(free)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, any of which may set a limit."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = _GROUPS / controller if controllers else _GROUPS, Path(name.lstrip("/"))
            yield from (root / folder for folder in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
