"""The simulator catches the faults that it is there to catch."""

import os
import subprocess
import sys
from pathlib import Path

import cuda_simulator
import libraries
import numpy as np
import pytest
from oracle import correlated

from arraypca import PCA
from arraypca._backends.base import Backend

FILL = 'extern "C" __global__ void fill(float* values, int shift) { values[int(threadIdx.x) + shift] = 1; }'
ROTATE = """extern "C" __global__ void rotate(float* values) {
  __shared__ float shared[64];
  shared[threadIdx.x] = threadIdx.x;
  BARRIER;
  values[threadIdx.x] = shared[threadIdx.x / 2];
  __syncthreads();
}"""


def test_a_numpy_call_on_a_device_array_fails(simulated, monkeypatch):
    monkeypatch.setenv("ARRAYPCA_KERNELS", "portable")  # Or the check of the fused ones would meet it first.
    monkeypatch.setattr(Backend, "add_up", lambda _, arrays: np.asarray(arrays).sum(axis=0))
    with pytest.raises(TypeError, match="Implicit conversion to a NumPy array"):
        PCA(2).fit(simulated.asarray(correlated(2000, 5), "int64"))


def test_work_that_does_not_enter_its_device_fails(simulated, monkeypatch):
    rows = libraries.find(libraries.SIMULATED).array(correlated(50, 4))
    pca = PCA(2).fit(rows)
    monkeypatch.setattr("arraypca._backends.cupy_.CupyBackend._settings", Backend._settings)
    with pytest.raises(ValueError, match="different from the current device"):
        pca.transform(rows)


def test_a_kernel_on_the_memory_of_another_device_fails(simulated):
    values = simulated.zeros(10, "float32")
    with simulated.cuda.Device(1), pytest.raises(cuda_simulator.Fault, match="on the memory of device 0"):
        simulated.RawKernel(FILL, "fill")((1,), (10,), (values, np.int32(0)))


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_kernel_that_writes_one_value_out_of_bounds_fails(simulated, shift):
    values, fill = simulated.zeros(10, "float32"), simulated.RawKernel(FILL, "fill")
    fill((1,), (10,), (values, np.int32(0)))
    assert values.get().tolist() == [1] * 10
    simulated.get_default_memory_pool().free_all_blocks()
    alone = simulated.zeros(2**20 + 1, "float32")
    with pytest.raises(cuda_simulator.Fault, match="out of bounds"):
        fill((1,), (10,), (alone[:10] if shift < 0 else alone[-10:], np.int32(shift)))


@pytest.mark.parametrize(("barrier", "right"), [("__syncthreads()", [True, True]), ("", [True, False])])
def test_one_order_of_threads_exposes_a_missing_barrier(simulated, barrier, right):
    kernel, values = (
        simulated.RawKernel(ROTATE.replace("BARRIER", barrier), "rotate"),
        simulated.empty(64, "f"),
    )
    for cuda_simulator.settings.backwards, expected in zip((False, True), right, strict=True):
        kernel((1,), (64,), (values,))
        assert np.array_equal(values.get(), np.arange(64) // 2) == expected


def test_float32_subnormals_are_flushed_as_cupy_has_them(simulated):
    assert (simulated.asarray(np.float32([1e-40, 1e-30])) + 0).get().tolist() == [0, np.float32(1e-30)]


def test_bytes_and_waits_are_counted(simulated):
    rows, row = simulated.ones((10_000, 10), "float32"), simulated.ones(10, "float32")
    with cuda_simulator.recording(counts_bytes=True) as record:
        shifted = rows - row
    assert (record.bytes_moved, record.waits) == (2 * rows.nbytes + row.nbytes, 0)
    assert record.peak_bytes == pytest.approx(rows.nbytes, abs=512)
    with cuda_simulator.recording() as record:
        assert float(shifted[0, 0]) == 0
    assert record.waits > 0


def test_a_fault_fails_the_run_which_is_not_called_a_gpu(simulated, tmp_path):
    planted = tmp_path / "test_planted.py"
    planted.write_text(
        "def test_planted(simulated):\n"
        f"    simulated.RawKernel({FILL!r}, 'fill')((1,), (11,), (simulated.zeros(10, 'f'), 0))\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
    command = [sys.executable, "-m", "pytest", "-p", "no:zarr", "-p", "conftest", planted.name]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (pytest.ExitCode.TESTS_FAILED, "")
    assert "out of bounds" in run.stdout
    assert "not a run on a GPU" in run.stdout
    assert "not a GPU" in libraries.find("cupy")
