"""What the GPU command's sections share: the device, its timer, and the comparison of contenders."""

import gc
import math
import os
import statistics
import sys
import time
import warnings
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from unittest import mock

from gpu_runner import ABSENT
from harness import describe_machine, on_portable_kernels, verdict, worst_error

from arraypca._backends import HOST, move, resolve

TESTS = Path(__file__).resolve().parents[1] / "tests"
OURS, COUNT = "arraypca", 10
NARROW, WIDE = [(10**7, 32), (10**7, 100)], [(10**6, 1024)]
DTYPES = ("float32", "float64")
#: Ten times the documented bound in float32, and 100 times in float64, where the reference rounds as much as we do.
WRONG = {"float32": 1e-3, "float64": 1e-10}
#: In the name of a peer that is shown, but is not the one to beat.
APPROXIMATE = "(approximate)"
# Peers hold several copies of their data.
_DEVICE_COPIES = 6
_SIMULATED_BYTES, _SIMULATED_ROOM = 32 * 2**20, 2**19
# A contender runs at least three times and for the first of these, unless that takes longer than the second.
_LEAST_SECONDS, _MOST_SECONDS = 0.1, 1.0


def both_kernels(run, name=OURS):
    return {name: run, f"{name}, portable": partial(on_portable_kernels, run)}


def eigenvalue_error(exact):
    return lambda values: worst_error(move(values, HOST), exact)


def title_of(rows):
    return f"{rows.shape[0]:,} × {rows.shape[1]:,} {str(rows.dtype).removeprefix('torch.')}"


def fastest_exact(peer_times):
    exact = [value for name, value in peer_times.items() if APPROXIMATE not in name]
    return min(exact, default=math.nan)


def against(value, target, at_least=True):
    if math.isnan(value):
        return "not measured"
    return f"{value:.2f} {verdict(value, target, at_least)}" if target else f"{value:.2f}"


def _start_simulator():
    sys.path.append(str(TESTS))
    import cuda_simulator

    cuda_simulator.settings.memory_bytes = _SIMULATED_BYTES
    cuda_simulator.start()


class Bench:
    def __init__(self, report, options):
        self.report, self.record, self.options = report, report.record, options
        self.simulated = options.quick
        if self.simulated:
            _start_simulator()
        self.backend = resolve("cupy", HOST)
        self.cupy = sys.modules["cupy"]
        #: The most bytes in one array.
        self.room = _SIMULATED_ROOM if self.simulated else self.backend.free_bytes() // _DEVICE_COPIES
        report.describe(
            card=self.cupy.cuda.runtime.getDeviceProperties(self.backend.index)["name"].decode(),
            machine=describe_machine("cupy-cuda12x", "cupy-cuda13x", "torch", "cuml"),
        )
        warnings.showwarning = self._keep_warning

    def _keep_warning(self, message, category, *_):
        if "fused CUDA kernels" in str(message):  # The portable ones would be timed under their name.
            self.report.fail(str(message))
        else:
            self.record("warnings", {str(message)[:300]: category.__name__})

    @cached_property
    def torch(self):
        """The module, or None if it cannot use the card. On the simulator it has the CPU."""
        try:
            import torch
        except (ImportError, OSError) as error:
            self.record(ABSENT, {"PyTorch": str(error)})
            return None
        if not (self.simulated or torch.cuda.is_available()):
            self.record(ABSENT, {"PyTorch": f"{torch.__version__} cannot use the card"})
            return None
        torch.set_float32_matmul_precision("highest")
        return torch

    def tensor(self, array):
        return self.torch.from_numpy(array.get()) if self.simulated else self.torch.from_dlpack(array)

    def free(self):
        """CuPy and PyTorch each keep freed memory where the other cannot have it."""
        gc.collect(1)
        self.backend.release_memory()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()

    @contextmanager
    def case(self, *title):
        with self.report.guard(" ".join(map(str, title))):
            self.free()
            yield

    def once(self, run):
        """Milliseconds and the result. The wait is for the whole device, so it covers PyTorch's streams too."""
        wait = self.cupy.cuda.runtime.deviceSynchronize
        wait()
        start = time.perf_counter()
        result = run()
        wait()
        return math.nan if self.simulated else (time.perf_counter() - start) * 1e3, result

    def time(self, run):
        """Median milliseconds and the last result, after a run that compiles kernels and fills the pools."""
        if self.simulated:
            return self.once(run)
        self.once(run)
        times, start = [], time.perf_counter()
        while True:
            milliseconds, result = self.once(run)
            times.append(milliseconds)
            if time.perf_counter() - start > (_LEAST_SECONDS if len(times) >= 3 else _MOST_SECONDS):
                return statistics.median(times), result
            del result  # Or the next run would need new memory.

    def _measure(self, title, name, run, error_of):
        self.free()
        with mock.patch.dict(os.environ):  # A portable run that raises leaves its setting behind.
            milliseconds, result = self.time(run)
        error = error_of(result)
        self.record(title, {name: {"ms": milliseconds, "error": error}})
        return milliseconds, error

    def ours(self, title, contenders, error_of, precision="float32"):
        """Records each one's time and error, and returns the times. A wrong result fails the section."""
        times = dict.fromkeys(contenders, math.nan)
        for name, run in contenders.items():
            with self.report.guard(f"{title}, {name}"):
                milliseconds, error = self._measure(title, name, run, error_of)
                if error <= WRONG[precision]:
                    times[name] = milliseconds
                else:
                    self.report.fail(f"{title}, {name}: wrong result, with an error of {error:.1e}")
        return times

    def peers(self, title, contenders, error_of):
        """The same for others' code, whose errors and failures on a card are only recorded."""
        times = {}
        for name, run in contenders.items():
            try:
                times[name] = self._measure(title, name, run, error_of)[0]
            except Exception as error:
                if self.simulated and not isinstance(error, MemoryError):
                    raise  # The simulator's run is there to find mistakes in these scripts.
                self.record(title, {name: f"cannot run: {type(error).__name__}: {str(error)[:200]}"})
        return times

    def compare(self, title, ours, peers, error_of, precision="float32", target=None):
        """Ours go first, so that they are saved before a peer can hang or poison the context."""
        milliseconds = self.ours(title, ours, error_of, precision)[OURS]
        lead = fastest_exact(self.peers(title, peers, error_of)) / milliseconds
        self.record(title, {"lead over the fastest exact peer": against(lead, target)})
        return milliseconds
