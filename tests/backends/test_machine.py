"""A container's limits, from files laid out as the kernel's documentation of control groups has them."""

import os
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from arraypca import PCA
from arraypca._backends import machine

GB = 10**9
VERSION_1 = "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n1:name=systemd:/docker/abc"


@pytest.fixture
def container(tmp_path, monkeypatch):
    """On a machine with 64 cores and 500 GB free."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB, total=512 * GB))
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")

    def enter(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    yield enter
    machine.usable_cores.cache_clear()


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"membership": "0::/", "cpu.max": "max 100000"}, 64),
        ({"membership": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"membership": "0::/", "cpu.max": "1000 100000"}, 1),
        ({"membership": "0::/job/step", "job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        ({"membership": VERSION_1, "cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 2),
        ({"membership": VERSION_1, "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_cores(container, files, cores):
    container(files)
    machine.usable_cores.cache_clear()
    assert machine.usable_cores() == cores


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 500),
        ({"membership": "0::/", "memory.max": "max", "memory.current": GB}, 500),
        (
            {
                "membership": "0::/",
                "memory.max": 8 * GB,
                "memory.current": 7 * GB,
                "memory.stat": f"anon 1\ninactive_file {GB}\nactive_file {3 * GB}",
            },
            5,
        ),
        ({"membership": "0::/job/step", "job/memory.max": 8 * GB, "job/memory.current": 2 * GB}, 6),
        (
            {
                "membership": VERSION_1,
                "memory/memory.limit_in_bytes": 4 * GB,
                "memory/memory.usage_in_bytes": GB,
            },
            3,
        ),
        (
            {
                "membership": VERSION_1,
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "memory/memory.usage_in_bytes": GB,
            },
            500,
        ),
    ],
)
def test_memory(container, files, free):
    container(files)
    assert machine.free_memory() == free * GB


def test_a_job_beyond_the_limit_is_refused_before_it_starts(container):
    container({"membership": "0::/", "memory.max": 2 * GB, "memory.current": GB})
    with pytest.raises(MemoryError, match=r"1\.0 GB is free"):
        PCA(2, svd_solver="covariance_eigh").fit(np.eye(3, 20_000))
